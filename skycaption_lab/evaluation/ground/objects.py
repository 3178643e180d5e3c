"""How well a ranking of tiles agrees with labelled boxes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skycaption.client.results.records import Hit
from skycaption_lab.evaluation.ground.scenes import Box

LEAST_SHARE = 0.5
"""A tile is right if it holds this much of an object, wrong if it holds no part of one, and otherwise left out."""

POINTING_MARGIN = 12
MATCH_CUT_OFF = 0.5
_CUT_OFFS_TRIED = 2000

Counts: TypeAlias = NDArray[np.float64]
"""How many times each scene counts: once, or as often as a bootstrap drew it."""


@dataclass(frozen=True, slots=True)
class Ranking:
    """One query's right and wrong tiles, best first. Each measure is NaN where it cannot be taken."""

    scene: NDArray[np.intp]
    right: NDArray[np.bool_]
    score: NDArray[np.float64]
    match: NDArray[np.float64] | None
    pointed: NDArray[np.bool_] | None
    found: bool
    """Whether the best hit of all is anything but `nothing close`."""

    @classmethod
    def judged(cls, hits: Sequence[Hit], objects: Mapping[str, Sequence[Box]], rows: Mapping[str, int]) -> Self:
        """`objects` has the boxes that were asked for, in each scene that is scored. `rows` numbers the scenes."""
        shares = [
            (hit, max((box.share_in(hit.window) for box in objects[hit.source]), default=0))
            for hit in hits
            if hit.source in objects
        ]
        shares = [(hit, share) for hit, share in shares if not 0 < share < LEAST_SHARE]
        kept = [hit for hit, _ in shares]
        has_spots, has_match = any(hit.spots for hit in hits), all(hit.match is not None for hit in hits)
        return cls(
            scene=np.array([rows[hit.source] for hit in kept], dtype=np.intp),
            right=np.array([share > 0 for _, share in shares], dtype=bool),
            score=np.array([hit.score for hit in kept]),
            match=np.array([hit.match for hit in kept]) if has_match else None,
            pointed=np.array([_points(hit, objects[hit.source]) for hit in kept], dtype=bool) if has_spots else None,
            found=hits[0].matched_by != "nothing close",
        )

    def average_precision(self, counts: Counts) -> float:
        tiles = counts[self.scene].astype(np.intp)
        ranks = np.flatnonzero(np.repeat(self.right, tiles)) + 1
        return _share((np.arange(1, len(ranks) + 1) / ranks).sum(), len(ranks))

    def pointing(self, counts: Counts) -> float:
        """Among right tiles, how often the best spot is on an object."""
        right = counts[self.scene] * self.right
        return np.nan if self.pointed is None else _share(right[self.pointed].sum(), right.sum())

    def f1(self, counts: Counts) -> float:
        return np.nan if self.match is None else self._f1(self.match >= MATCH_CUT_OFF, counts)

    def f1_above(self, cut_off: float, counts: Counts) -> float:
        return self._f1(self.strength >= cut_off, counts)

    @property
    def strength(self) -> NDArray[np.float64]:
        return self.score if self.match is None else self.match

    def _f1(self, taken: NDArray[np.bool_], counts: Counts) -> float:
        tiles = counts[self.scene]
        right = tiles * self.right
        return _share(2 * right[taken].sum(), right.sum() + tiles[taken].sum()) if right.any() else np.nan


def best_cut_off(rankings: Sequence[Ranking]) -> float:
    """The one cut-off that gives the highest mean F1: on `match`, or without it on the score."""
    strengths = np.concatenate([ranking.strength[ranking.right] for ranking in rankings])
    tried = np.unique(np.quantile(strengths, np.linspace(0, 1, _CUT_OFFS_TRIED), method="nearest"))
    total = np.zeros(len(tried))
    for ranking in rankings:
        taken, right = (
            len(values) - np.searchsorted(np.sort(values), tried)
            for values in (ranking.strength, ranking.strength[ranking.right])
        )
        total += 2 * right / (ranking.right.sum() + taken)
    return float(tried[total.argmax()])


def _points(hit: Hit, boxes: Iterable[Box]) -> bool:
    return any(box.holds(spot.x, spot.y, POINTING_MARGIN) for spot in hit.spots[:1] for box in boxes)


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
