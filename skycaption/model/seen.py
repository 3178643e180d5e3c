"""What an image tower gives."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor


class Seen(NamedTuple):
    """What a network sees in a batch of pictures. Nothing is normalised.

    `cells` has the shape (pictures, rows, columns, width), and lies in the same space as `vectors` and as sentences.
    `layers` are the patches at the config's `texture_layers`.
    """

    vectors: Tensor
    cells: Tensor | None = None
    layers: Sequence[Tensor] = ()
