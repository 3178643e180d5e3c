"""From words, or from what a finder learnt, to what the matcher reads cells by."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skycaption.model import Part
from skycaption.model.ground import CellQueries, Ground
from skycaption.model.linalg import Matrix
from skycaption.values import CELL_WIDTH, Query, ThingQuery, Vector

NO_RIVALS = np.zeros((1, CELL_WIDTH + 1), np.float32)


class ThingQueries:
    """`captioner` is the part of the model that has the probe for kinds of cover. `width` is an item's vector's."""

    def __init__(self, ground: Ground, captioner: Part, width: int) -> None:
        self._ground, self._config, self.width = ground, ground.config.finding, width
        self._cover, probe = captioner.lists["cover"], captioner.under("cover")
        self._probe, self._probed = _rows(CellQueries(probe["weight"], probe["bias"])), probe["kinds"].argmax(1)

    def of_words(self, hybrid: Query, sentence: Vector, cover: Sequence[str], *, extended: bool) -> ThingQuery:
        """`hybrid` is the search for the same words, `sentence` their unit vector, and `cover` the kinds they name."""
        ground, config = self._ground, self._config
        # No cell beats ordinary ground for its own name, so the words that are like the query are no rivals of it.
        unlike = ground.centred(ground.ordinary) @ ground.centred(sentence) < config.alike
        rivals = _rows(ground.cell_queries(ground.ordinary[unlike])) if unlike.any() else NO_RIVALS
        query = ThingQuery(by_look(hybrid), config.least_tile_score, _rows(ground.cell_queries(sentence[None])), rivals)
        is_probed = bool(cover) and {*cover} <= {*self._cover}
        if not (extended or is_probed):
            return replace(query, cell_weight=config.cell, tile_weight=config.tile, bias=config.bias)
        least = config.least_helped_score
        query = replace(query, least_tile_score=least, tile_weight=config.area_tile, extended=extended)
        if is_probed:
            # The probe was taught these kinds on masks, and tells them far better than their names do.
            own = np.isin(self._probed, [self._cover.index(kind) for kind in cover])
            return replace(query, wanted=self._probe[own], rivals=self._probe[~own])
        return replace(query, cell_weight=config.area_cell, bias=config.area_bias)

    def of_finder(self, weights: Vector, *, extended: bool) -> ThingQuery:
        """A tile's score is that of its best key cell."""
        config, vector = self._config, np.zeros(self.width, np.float32)
        tile = Query(None, {}, vector, 0, cell_vector=weights[:-1], offset=weights[-1])
        return ThingQuery(
            tile, config.least_key_strength, weights[None], NO_RIVALS, config.cell, 0, config.taught_bias, extended
        )


def by_look(hybrid: Query) -> Query:
    """Captions' words say nothing of where a thing is, so they count as if none were close."""
    offset = hybrid.offset - hybrid.wmd_weight * hybrid.emphasis.unrelated
    return Query(None, {}, hybrid.vector, 0.0, cell_vector=hybrid.cell_vector, offset=offset)


def _rows(queries: CellQueries) -> Matrix:
    return np.column_stack(queries).astype(np.float32)
