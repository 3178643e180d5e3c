"""From what two dates show at a place to the log-odds that it changed. docs/changes.md explains both formulas."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from matcher_svc.catalog.read.dated import Appearance
from skycaption.common.v1 import changes_pb2 as pb
from skycaption.matcher.v1.matcher_pb2 import CompareRequest
from skycaption.model.linalg import Matrix, log_sum_exp
from skycaption.rpc import wire
from skycaption.values import CELL_WIDTH, ThingQuery

_TINY = np.float32(1e-12)
# Cells that differ only as much as those of unchanged ground usually do are about this far under even odds.
_ANY_DIFFERENCE = 3.0
_WEAK = "Without words this is a rough guide: it misses much, and takes some season for change. Name what to look for."
_NOT_LEARNT = "Nothing was learnt about change for this model's backbone, so a match only ranks, and is no true chance."


class Scorer:
    """A cell's values are its vector and then, for a query, its own and its tile's parts of its log-odds."""

    def __init__(self, request: CompareRequest) -> None:
        self._contrast = contrast = request.contrast
        self._axes, self._things, self._cover = (
            wire.unpack_vector(rows).reshape(-1, CELL_WIDTH + 1)
            for rows in (contrast.axes, contrast.things, contrast.cover)
        )
        self._query = wire.unpack_thing_query(request.query) if request.HasField("query") else None
        self.names = [] if self._query else [*contrast.thing_names, *contrast.cover_names]
        self.notes = [] if self._query else [_WEAK if contrast.learnt else _NOT_LEARNT]

    def values(self, looks: Sequence[Appearance], codes: Matrix) -> Matrix:
        """`codes` has a row for each cell of the looks."""
        vectors = _applied(self._axes, codes)
        return np.column_stack([vectors, _presence(self._query, looks, codes)]) if self._query else vectors

    def vectors(self, values: Matrix) -> Matrix:
        return values[..., : len(self._axes)]

    def odds(self, before: Matrix, after: Matrix) -> tuple[Matrix, NDArray[np.int8]]:
        """With the kind of change that they are for."""
        contrast, earlier, later = self._contrast, self.vectors(before), self.vectors(after)
        apart, size = _length(later - earlier), _length(earlier) + _length(later)
        odds = contrast.bias + contrast.apart * np.log(apart + _TINY) + contrast.size * np.log(size + _TINY)
        if not self._query:
            return odds, np.full(odds.shape, pb.CHANGE_KIND_CHANGED, np.int8)
        # Both get the better tile's part, as a thing must not vanish only because its surroundings changed.
        was, now = (each[..., -2] + np.maximum(before[..., -1], after[..., -1]) for each in (before, after))
        # It is there on one date, it is not on the other, and the place looks different at all.
        terms = np.maximum(was, now), -np.minimum(was, now), odds + _ANY_DIFFERENCE
        log_chance = -np.logaddexp(0, np.negative(terms)).sum(0) - _TINY
        kinds = np.where(now > was, pb.CHANGE_KIND_APPEARED, pb.CHANGE_KIND_VANISHED).astype(np.int8)
        return log_chance - np.log(-np.expm1(log_chance)), kinds

    def named(self, codes: Matrix, other: Matrix) -> NDArray[np.intp]:
        """What each cell shows, as a position in `names`: a thing, or the cover that sets it apart from the other date.

        A new house in a garden is more grass than building. So a kind counts by its part of the dates' divergence.
        """
        things = _applied(self._things, codes)
        own, theirs = (log_softmax(_applied(self._cover, each), axis=1) for each in (codes, other))
        cover = (np.exp(own) * (own - theirs)).argmax(1)
        named: NDArray[np.intp] = np.where(things.max(1) > 0, things.argmax(1), len(self._things) + cover)
        return named


def _presence(query: ThingQuery, looks: Sequence[Appearance], codes: Matrix) -> Matrix:
    strengths = log_sum_exp(_applied(query.wanted, codes)) - log_sum_exp(_applied(query.rivals, codes))
    tile, scores = query.tile, np.full(len(looks), query.tile.offset)
    if query.tile_weight and tile.vector is not None and tile.cell_vector is not None:
        scores += [look.vector @ tile.vector + (look.cells.key_codes @ tile.cell_vector).max() for look in looks]
    by_tile = np.repeat(query.tile_weight * scores, len(codes) // len(looks))
    return np.column_stack([query.bias + query.cell_weight * strengths, by_tile]).astype(np.float32)


def _applied(rows: Matrix, codes: Matrix) -> Matrix:
    return codes @ rows[:, :-1].T + rows[:, -1]


def _length(vectors: Matrix) -> Matrix:
    length: Matrix = np.sqrt(np.einsum("...w,...w->...", vectors, vectors))
    return length
