"""The values that pass between the captioner, the encoder and the matcher."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from skycaption.captions import CaptionKind

Pixels: TypeAlias = NDArray[np.uint8]
"""An RGB picture, of shape (height, width, 3)."""

Vector: TypeAlias = NDArray[np.float32]
WordVectors: TypeAlias = Mapping[str, Vector]


def is_one_colour(picture: Pixels) -> bool:
    """The first row settles it for nearly all."""
    return bool((picture[0] == picture[0, 0]).all() and (picture == picture[0]).all())


CELL_WIDTH = 128
"""The numbers of a stored cell: two cache lines."""


@dataclass(frozen=True, slots=True)
class GeneratedCaption:
    """What the captioner says of a picture, and the chance that it is right, if the model can tell.

    `weight` is how much its words count beside the other captions'. `where` has a bit for each cell that shows it.
    """

    text: str
    confidence: float | None = None
    kind: CaptionKind = CaptionKind.SENTENCE
    weight: float = 1.0
    where: bytes = b""


@dataclass(frozen=True, slots=True)
class Cells:
    """A picture's cells, of shape (side, side, `CELL_WIDTH`), and the flat positions of those that ranking reads."""

    codes: NDArray[np.int8]
    keys: tuple[int, ...]

    @property
    def key_codes(self) -> NDArray[np.int8]:
        return self.codes.reshape(-1, CELL_WIDTH)[list(self.keys)]


@dataclass(frozen=True, slots=True)
class Description:
    """What the captioner makes of one picture: captions, best first, the backbone's unit vector, traits and cells."""

    captions: tuple[GeneratedCaption, ...]
    vector: Vector
    traits: Vector = field(default_factory=lambda: np.empty(0, np.float32))
    cells: Cells | None = None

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
class Emphasis:
    """A supplied caption counts `factor` times as much as generated ones, as far as it is nearer than `unrelated`."""

    factor: float = 1.0
    unrelated: float = 0.0

    def on(self, distance: float) -> float:
        return distance - (self.factor - 1) * max(self.unrelated - distance, 0)


@dataclass(frozen=True, slots=True)
class Calibration:
    """How to tell the chance that a hit, or a spot in it, is what was asked for. encoding.proto explains the fields."""

    spot_odds: float = 0.0
    spot_slope: float = 0.0
    foreign: bool = False
    judge: "Query | None" = None
    leeway: float = 0.0


class Role(IntEnum):
    """What a part of a search's feedback is. The numbers are those of search.proto."""

    EXAMPLE = 1
    NOT_TEXT = 2
    NOT_EXAMPLE = 3
    DRY_LAND = 4


@dataclass(frozen=True, slots=True)
class Feedback:
    """An example, which is already in the query's vector, or something to avoid or require. See encoding.proto."""

    role: Role
    query: "Query"
    weight: float
    same_from: float = math.inf


@dataclass(frozen=True, slots=True)
class Query:
    """An encoded query. An item's score is

        offset + vector . item's joined vector + best of (cell_vector . key cell) - wmd_weight * WMD(bag, captions)

    `wmd` mode has no vector and a weight of one, and `visual` mode has a weight of zero. `with_details` lets
    an item's details match it. What its `feedback` avoids then lowers that score.
    """

    bag: Bag | None
    word_vectors: WordVectors
    vector: Vector | None
    wmd_weight: float
    with_details: bool = False
    cell_vector: Vector | None = None
    offset: float = 0.0
    emphasis: Emphasis = Emphasis()
    calibration: Calibration | None = None
    feedback: tuple[Feedback, ...] = ()

    def score_by_look(self, picture: Description) -> float:
        """The score without its words and feedback, for a picture that no index holds."""
        score = self.offset + (0.0 if self.vector is None else float(self.vector @ picture.joined))
        if self.cell_vector is not None and picture.cells:
            score += float((picture.cells.key_codes @ self.cell_vector).max())
        return score


@dataclass(frozen=True, slots=True)
class ThingQuery:
    """What `find` looks for, in the tiles whose score for `tile` is at least `least_tile_score`. A place's log-odds are

        bias + cell_weight * (log-sum-exp of `wanted` - log-sum-exp of `rivals`) + tile_weight * its tile's score

    Each row of those two has a weight for each of a cell's codes, and then an offset.
    """

    tile: Query
    least_tile_score: float
    wanted: NDArray[np.float32]
    rivals: NDArray[np.float32]
    cell_weight: float = 1.0
    tile_weight: float = 0.0
    bias: float = 0.0
    extended: bool = False
