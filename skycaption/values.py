"""The values that pass between the captioner, the encoder and the matcher."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
"""An RGB picture, of shape (height, width, 3)."""

Vector: TypeAlias = NDArray[np.float32]
WordVectors: TypeAlias = Mapping[str, Vector]


@dataclass(frozen=True, slots=True)
class GeneratedCaption:
    """A sentence that the captioner wrote, and its chance of naming the right subject, if the model can tell."""

    text: str
    confidence: float | None = None


@dataclass(frozen=True, slots=True)
class Description:
    """What the captioner makes of one picture: captions, best first, and the backbone's vector at unit length."""

    captions: tuple[GeneratedCaption, ...]
    vector: Vector


@dataclass(frozen=True, slots=True)
class Bag:
    """Distinct words of a sentence, sorted, and their shares, which are positive and sum to one."""

    words: tuple[str, ...]
    weights: NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Query:
    """An encoded query. An item's score is `vector . item's vector - wmd_weight * WMD(bag, item's captions)`.

    `wmd` mode has no vector and a weight of one, and `visual` mode has a weight of zero.
    """

    bag: Bag | None
    word_vectors: WordVectors
    vector: Vector | None
    wmd_weight: float
