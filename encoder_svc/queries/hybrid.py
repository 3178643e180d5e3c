"""`hybrid` queries: the tile, its best cell and its words as one score. docs/contributors/design.md has the formula."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from encoder_svc.queries.adapter import TextAdapter
from encoder_svc.queries.dry_land import DryLand
from encoder_svc.queries.languages import Translation, Translator
from encoder_svc.words.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.config import ModelConfig
from skycaption.model.ground import Ground
from skycaption.model.linalg import unit
from skycaption.model.traits import direction_of, query_traits
from skycaption.values import Calibration, Description, Emphasis, Query, Vector


class Hybrid:
    """Each method takes the query of the words alone, and adds the rest. With a ground, a score is log-odds."""

    def __init__(self, config: ModelConfig, part: Part, lexicon: Lexicon, captioner: Callable[[], Part]) -> None:
        self._ranking = config.ranking
        self._ground = Ground.of(config.ground, part)
        self._translator = Translator(self._ground, part) if self._ground else None
        self._adapter = TextAdapter(config.ranking.adapter, part, lexicon, self._ground) if config.traits else None
        dry_land = config.ranking.dry_land
        self._dry_land = DryLand(dry_land, self._ground, captioner()) if dry_land and self._ground else None

    def read(self, vector: Vector) -> Translation:
        return self._translator.translate(vector) if self._translator else Translation(vector)

    def sentence(self, words: Query, tokens: Sequence[str], vector: Vector) -> Query:
        ranking, weights, ground = self._ranking, self._ranking.sentence, self._ground
        read = self.read(vector)
        # A long sentence tells of a whole scene, which no one cell shows and the traits know best.
        length = 1 - min(1.0, ranking.length.short_words / len(words.word_vectors))
        for_tile = weights.tile * read.vector
        if self._adapter:
            direction = weights.traits * (1 + ranking.length.traits * length) * self._adapter.direction(tokens, read)
            for_tile = np.concatenate([for_tile, query_traits(direction, level=-weights.tile)])
        query = replace(
            words,
            vector=for_tile.astype(np.float32),
            wmd_weight=weights.words,
            emphasis=Emphasis(ranking.supplied, ranking.unrelated),
        )
        if not ground:
            return query
        (for_cells,), (cell_offset,) = ground.cell_queries(read.vector[None])
        cell_weight = weights.cell * (1 - length)
        offset = (
            weights.bias
            + cell_weight * cell_offset
            + weights.words * ranking.unrelated
            + weights.ordinary * ground.ordinariness(read.vector[None])[0]
            + weights.strange * read.strange
            + ranking.length.bias * length
        )
        spots = ground.config.spot_odds, ground.config.spot_slope / cell_weight
        leeway = ranking.leeway.sentence + ranking.leeway.ground * float(ground.groundness(read.vector[None])[0])
        calibration = Calibration(*spots, foreign=read.foreign >= 0.5, leeway=min(leeway, ranking.leeway.most))
        needs = self._dry_land.needed_by(read.vector, len(for_tile)) if self._dry_land else ()
        return replace(
            query, cell_vector=cell_weight * for_cells, offset=float(offset), calibration=calibration, feedback=needs
        )

    def picture(self, words: Query, description: Description) -> Query:
        weights = self._ranking.picture
        vector = weights.tile * unit(description.vector)
        if self._adapter:
            vector = np.concatenate([vector, query_traits(weights.traits * direction_of(description.traits), level=0)])
        calibration = Calibration(leeway=self._ranking.leeway.picture) if self._ground else None
        return replace(words, vector=vector, wmd_weight=weights.words, offset=weights.bias, calibration=calibration)
