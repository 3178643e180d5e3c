"""The frozen networks that turn pictures and sentences into vectors.

Each is one module of this package that meets `Backbone`, and a model's config names it by the module's name.
"""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from torch import Tensor, nn

    from skycaption.model.config import BackboneConfig
    from skycaption.model.linalg import Matrix
    from skycaption.model.seen import Seen


class ImageTower(Protocol):
    """`network` is all of its weights. `trunk` is the part that is known to bear int8, if any is."""

    side: int
    network: nn.Module
    trunk: nn.Module | None

    def see(self, pixels: Tensor) -> Seen:
        """`pixels` has the shape (pictures, 3, side, side), and values up to 255."""


class TextTower(Protocol):
    def embed(self, texts: Sequence[str]) -> Matrix:
        """A vector for each lower-case text, not normalised."""


class Backbone(Protocol):
    def image_tower(self, config: BackboneConfig) -> ImageTower: ...

    def text_tower(self, config: BackboneConfig) -> TextTower: ...


def backbone_of(config: BackboneConfig) -> Backbone:
    return cast("Backbone", importlib.import_module(f"{__name__}.{config.architecture}"))
