"""`hybrid` queries for models of formats 1 and 2, whose scores are cosines less a weight times WMD."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from encoder_svc.queries.formats.adapters import ImageAdapter, TextAdapter
from encoder_svc.queries.formats.linear_adapters import LinearImageAdapter, LinearTextAdapter
from encoder_svc.words.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.formats.second_config import SecondConfig
from skycaption.model.linalg import unit
from skycaption.runtime.lazy import Lazy
from skycaption.text.phrases import details_of
from skycaption.values import Description, Query, Vector

# Below this confidence, an example picture is more and more searched for by its plain appearance.
_SURE = 0.5


class SecondHybrid:
    def __init__(self, config: SecondConfig, part: Part, lexicon: Lexicon) -> None:
        self._ranking, self._traits = config.ranking, config.traits
        for_text = TextAdapter if config.traits else LinearTextAdapter
        for_images = ImageAdapter if config.traits else LinearImageAdapter
        self._text_adapter = Lazy(lambda: for_text(part, lexicon, config.ranking.text_backbone_logits))
        self._image_adapter = Lazy(lambda: for_images(part, config.ranking.image_backbone_logits))

    def sentence(self, words: Query, tokens: Sequence[str], vector: Vector) -> Query:
        ranking, count = self._ranking, len(words.word_vectors)
        return replace(
            words,
            vector=self._text_adapter.get().adapt(tokens, vector) if ranking.adapters else vector,
            # A long sentence gives the adapter enough to go on, and generated captions then add mostly their errors.
            wmd_weight=ranking.text_wmd_weight * min(1.0, (ranking.short_query_words or count) / count) ** 3,
            # For any other query, a short phrase would be nearer than a mean of sentences just by being short.
            with_details=any(details_of(tuple(tokens))),
        )

    def picture(self, words: Query, description: Description) -> Query:
        vector = np.pad(unit(description.vector), (0, self._traits))
        if self._ranking.adapters:
            trust = min(1.0, (description.captions[0].confidence or 0.0) / _SURE)
            vector = unit(trust * self._image_adapter.get().adapt(description) + (1 - trust) * vector)
        return replace(words, vector=vector, wmd_weight=self._ranking.image_wmd_weight)
