"""From words, or from what a finder learnt, to what the matcher reads cells by."""

from dataclasses import replace

import numpy as np

from encoder_svc.things.kinds import Kind, Kinds
from skycaption.model import Part
from skycaption.model.ground import CellQueries, Ground
from skycaption.model.linalg import Matrix
from skycaption.values import CELL_WIDTH, Query, ThingQuery, Vector

NO_RIVALS = np.zeros((1, CELL_WIDTH + 1), np.float32)


class ThingQueries:
    """`captioner` is the part of the model that has the probe for kinds of cover. `width` is an item's vector's."""

    def __init__(self, ground: Ground, captioner: Part, width: int) -> None:
        self._ground, self._config, self.width = ground, ground.config.finding, width
        self.kinds = Kinds(ground)
        self._cover, probe = captioner.lists["cover"], captioner.under("cover")
        self._probe, self._probed = _rows(CellQueries(probe["weight"], probe["bias"])), probe["kinds"].argmax(1)

    def of_words(self, hybrid: Query, sentence: Vector, extended: bool | None) -> ThingQuery:
        """`hybrid` is the search for the same words, and `sentence` their unit vector."""
        ground, config, kind = self._ground, self._config, self.kinds.of(sentence)
        # No cell beats ordinary ground for its own name, so the words that are like the query are no rivals of it.
        unlike = ground.centred(ground.ordinary) @ ground.centred(sentence) < config.alike
        rivals = _rows(ground.cell_queries(ground.ordinary[unlike])) if unlike.any() else NO_RIVALS
        query = ThingQuery(by_look(hybrid), config.least_tile_score, _rows(ground.cell_queries(sentence[None])), rivals)
        if not (kind.extended if extended is None else extended):
            return replace(
                query, cell_weight=config.cell, tile_weight=config.tile, bias=config.bias, metres=kind.metres
            )
        query = replace(query, least_tile_score=config.least_helped_score, tile_weight=config.area_tile, extended=True)
        if kind.cover in self._cover:
            # The probe was taught these kinds on masks, and draws them far better than their names do.
            own = self._probed == self._cover.index(kind.cover)
            return replace(query, wanted=self._probe[own], rivals=self._probe[~own])
        return replace(query, cell_weight=config.area_cell, bias=config.area_bias)

    def of_finder(
        self, weights: Vector, object_weights: Vector, tile_weights: Vector, kind: Kind, hybrid: Query | None
    ) -> ThingQuery:
        """`hybrid` is the search for its words, if they fit its marks. Else a tile's best key cell stands in."""
        config, vector = self._config, np.zeros(self.width, np.float32)
        tile = by_look(hybrid) if hybrid else Query(None, {}, vector, 0, cell_vector=weights[:-1], offset=weights[-1])
        query = ThingQuery(
            tile, config.least_key_strength, weights[None], NO_RIVALS, config.cell, object_weights=object_weights
        )
        if not kind.extended and tile.vector is not None:
            tile = replace(tile, vector=tile.vector + tile_weights[:-1], offset=tile.offset + tile_weights[-1])
            query = replace(
                query, tile=tile, least_tile_score=config.least_taught_score, tile_weight=config.taught_tile
            )
        return replace(query, bias=config.taught_bias, extended=kind.extended, metres=kind.metres)


def by_look(hybrid: Query) -> Query:
    """Captions' words say nothing of where a thing is, so they count as if none were close."""
    offset = hybrid.offset - hybrid.wmd_weight * hybrid.emphasis.unrelated
    return Query(None, {}, hybrid.vector, 0.0, cell_vector=hybrid.cell_vector, offset=offset)


def _rows(queries: CellQueries) -> Matrix:
    return np.column_stack(queries).astype(np.float32)
