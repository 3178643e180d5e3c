"""The values that pass between the captioner, the encoder and the matcher."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
"""An RGB picture, of shape (height, width, 3)."""

Vector: TypeAlias = NDArray[np.float32]
WordVectors: TypeAlias = Mapping[str, Vector]


@dataclass(frozen=True, slots=True)
class GeneratedCaption:
    """A sentence that the captioner wrote, and its chance of naming the right subject, if the model can tell.

    A detail is a phrase that can match a query by itself. The other captions count by their mean.
    """

    text: str
    confidence: float | None = None
    detail: bool = False


@dataclass(frozen=True, slots=True)
class Description:
    """What the captioner makes of one picture: captions, best first, the backbone's unit vector, and its traits."""

    captions: tuple[GeneratedCaption, ...]
    vector: Vector
    traits: Vector = field(default_factory=lambda: np.empty(0, np.float32))

    @property
    def joined(self) -> Vector:
        """What is stored, and what a query's vector is multiplied by."""
        return np.concatenate([self.vector, self.traits])


@dataclass(frozen=True, slots=True)
class Bag:
    """Distinct words of a sentence, sorted, and their shares, which are positive and sum to one."""

    words: tuple[str, ...]
    weights: NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Query:
    """An encoded query. An item's score is `vector . item's joined vector - wmd_weight * WMD(bag, item's captions)`.

    `wmd` mode has no vector and a weight of one, and `visual` mode has a weight of zero. `with_details` lets
    an item's details match it.
    """

    bag: Bag | None
    word_vectors: WordVectors
    vector: Vector | None
    wmd_weight: float
    with_details: bool = False
