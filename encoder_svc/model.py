"""The encoder's model: sentences to weighted words, and sentences or described pictures to queries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from encoder_svc.queries.adapters import ImageAdapter, TextAdapter
from encoder_svc.queries.formats.linear_adapters import LinearImageAdapter, LinearTextAdapter
from encoder_svc.words.lexicon import Lexicon
from skycaption.errors import InvalidInputError
from skycaption.model import ModelFolder
from skycaption.model.linalg import Matrix, unit
from skycaption.modes import Mode
from skycaption.runtime.lazy import Lazy
from skycaption.text.phrases import details_of
from skycaption.text.tokeniser import tokenise
from skycaption.values import Bag, Description, Query, Vector

if TYPE_CHECKING:
    from encoder_svc.queries.text_tower import TextTower

# Below this confidence, an example picture is more and more searched for by its plain appearance.
_SURE = 0.5


class TextModel:
    """Loads torch only when a sentence's vector is first needed. `embed_texts` can stand in, to use a cache."""

    def __init__(self, folder: ModelFolder, embed_texts: Callable[[Sequence[str]], Matrix] | None = None) -> None:
        self._config = folder.config
        part = folder.part("encoder")
        self._lexicon = Lexicon(self._config.words, part)
        ranking = folder.config.ranking
        for_text = TextAdapter if folder.config.traits else LinearTextAdapter
        for_images = ImageAdapter if folder.config.traits else LinearImageAdapter
        self._text_adapter = Lazy(lambda: for_text(part, self._lexicon, ranking.text_backbone_logits))
        self._image_adapter = Lazy(lambda: for_images(part, ranking.image_backbone_logits))
        self._tower = Lazy(self._load_tower)
        self._embed_texts = embed_texts or (lambda texts: self._tower.get().embed(texts))

    def bag(self, text: str) -> Bag:
        return self._lexicon.bag(_words_of(text))

    def word_vectors(self, words: Iterable[str]) -> dict[str, Vector]:
        return {word: self._lexicon.vector(word) for word in words}

    def text_query(self, text: str, mode: Mode) -> Query:
        tokens = _words_of(text)
        bag = self._lexicon.bag(tokens)
        if mode is Mode.WMD:
            return self._query(bag, None, 1.0)
        if not self._config.backbone.reads_text:
            raise InvalidInputError(
                f"The model '{self._config.name}' has no text model, so a sentence works only in wmd mode. "
                "Use that mode, or search by image."
            )
        vector = unit(self._embed_texts([" ".join(tokens)])[0])
        if mode is Mode.VISUAL:
            return self._query(bag, self._without_traits(vector), 0.0)
        if self._config.ranking.adapters:
            vector = self._text_adapter.get().adapt(tokens, vector)
        query = self._query(bag, vector, self._config.ranking.wmd_weight_for(len(bag.words)))
        # For any other query, a short phrase would be nearer than a mean of sentences just by being short.
        return replace(query, with_details=any(details_of(tuple(tokens))))

    def image_query(self, description: Description, mode: Mode) -> Query:
        """The words are those of all the picture's captions, each caption with an equal share."""
        bag = _mean_bag([self.bag(caption.text) for caption in description.captions])
        if mode is Mode.WMD:
            return self._query(bag, None, 1.0)
        vector = self._without_traits(unit(description.vector))
        if mode is Mode.VISUAL:
            return self._query(bag, vector, 0.0)
        if self._config.ranking.adapters:
            trust = min(1.0, (description.captions[0].confidence or 0.0) / _SURE)
            vector = unit(trust * self._image_adapter.get().adapt(description) + (1 - trust) * vector)
        return self._query(bag, vector, self._config.ranking.image_wmd_weight)

    def _without_traits(self, vector: Vector) -> Vector:
        """A query's vector that meets an item's backbone vector alone."""
        return np.pad(vector, (0, self._config.traits))

    def _query(self, bag: Bag, vector: Vector | None, wmd_weight: float) -> Query:
        return Query(bag, self.word_vectors(bag.words), vector, wmd_weight)

    def _load_tower(self) -> "TextTower":
        from encoder_svc.queries.text_tower import TextTower

        return TextTower(self._config.backbone)


def _words_of(text: str) -> list[str]:
    if tokens := tokenise(text):
        return tokens
    raise InvalidInputError("The text has no words. Give a sentence, such as 'boats in a harbour'.")


def _mean_bag(bags: Sequence[Bag]) -> Bag:
    shares: dict[str, float] = defaultdict(float)
    for bag in bags:
        for word, weight in zip(bag.words, bag.weights, strict=True):
            shares[word] += weight / len(bags)
    words = tuple(sorted(shares))
    return Bag(words, np.array([shares[word] for word in words]))
