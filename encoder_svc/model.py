"""The encoder's model: sentences to weighted words, and sentences or described pictures to queries."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from encoder_svc.queries.combining import judged_by
from encoder_svc.queries.formats.hybrid import SecondHybrid
from encoder_svc.queries.hybrid import Hybrid
from encoder_svc.words.lexicon import Lexicon
from skycaption.errors import InvalidInputError
from skycaption.model import ModelFolder
from skycaption.model.backbones import backbone_of
from skycaption.model.formats.second_config import SecondConfig
from skycaption.model.linalg import Matrix, unit
from skycaption.modes import Mode
from skycaption.runtime.lazy import Lazy
from skycaption.text.bags import mixture
from skycaption.text.opposites import SPELT
from skycaption.text.tokeniser import as_spoken, tokenise
from skycaption.values import Bag, Description, Query, Vector


class TextModel:
    """Loads the text tower when a sentence first needs it. `embed_texts` can stand in, to use a cache."""

    def __init__(self, folder: ModelFolder, embed_texts: Callable[[Sequence[str]], Matrix] | None = None) -> None:
        self._config = config = folder.config
        part = folder.part("encoder")
        self._lexicon = Lexicon(config.words, config.lexicon, part)
        self._hybrid = Lazy[Hybrid | SecondHybrid](
            lambda: (
                SecondHybrid(config, part, self._lexicon)
                if isinstance(config, SecondConfig)
                else Hybrid(config, part, self._lexicon, lambda: folder.part("captioner"))
            )
        )
        self._tower = Lazy(lambda: backbone_of(config.backbone).text_tower(config.backbone))
        self._embed_texts = embed_texts or (lambda texts: self._tower.get().embed(texts))

    def bag(self, text: str) -> Bag:
        return self._lexicon.bag(self._words_of(text))

    def word_vectors(self, words: Iterable[str]) -> dict[str, Vector]:
        return {word: self._lexicon.vector(word) for word in words}

    def as_read(self, text: str) -> str:
        """What the backbone is given for a query."""
        if ground := self._config.ground:
            return ground.prompt.format(" ".join(self._spelt(as_spoken(text).split())))
        return " ".join(self._words_of(text))

    def text_query(self, text: str, mode: Mode) -> Query:
        tokens = self._words_of(text)
        words = self._words_alone(self._lexicon.bag(tokens))
        if mode is Mode.WMD:
            return words
        vector = self._vector_of(self.as_read(text))
        return self._in_mode(mode, words, vector, lambda: self._hybrid.get().sentence(words, tokens, vector))

    def read(self, text: str) -> tuple[Query, Vector]:
        """The `hybrid` query, and the unit vector that it was made from."""
        tokens, vector, hybrid = self._words_of(text), self._vector_of(self.as_read(text)), self._hybrid.get()
        query = hybrid.sentence(self._words_alone(self._lexicon.bag(tokens)), tokens, vector)
        return query, hybrid.read(vector).vector if isinstance(hybrid, Hybrid) else vector

    def image_query(self, description: Description, mode: Mode) -> Query:
        """The words are those of all the picture's captions, by their weights."""
        bags, weights = zip(*((self.bag(each.text), each.weight) for each in description.captions), strict=True)
        words = self._words_alone(mixture(bags, weights))
        if mode is Mode.WMD:
            return words
        return self._in_mode(
            mode, words, unit(description.vector), lambda: self._hybrid.get().picture(words, description)
        )

    def unprompted(self, text: str) -> Query:
        """The backbone's vector of a sentence that need not be about imagery from above."""
        return Query(None, {}, np.pad(self._vector_of(" ".join(self._words_of(text))), (0, self._config.traits)), 0.0)

    def _in_mode(self, mode: Mode, words: Query, vector: Vector, hybrid: Callable[[], Query]) -> Query:
        if mode is Mode.HYBRID:
            return hybrid()
        visual = replace(words, vector=np.pad(vector, (0, self._config.traits)), wmd_weight=0.0)
        return judged_by(hybrid(), visual) if self._config.ground else visual

    def _vector_of(self, text: str) -> Vector:
        if not self._config.backbone.reads_text:
            raise InvalidInputError(
                f"The model '{self._config.name}' has no text model, so a sentence works only in wmd mode. "
                "Use that mode, or search by image."
            )
        return unit(self._embed_texts([text])[0])

    def _words_alone(self, bag: Bag) -> Query:
        return Query(bag, self.word_vectors(bag.words), None, 1.0)

    def _words_of(self, text: str) -> list[str]:
        if tokens := tokenise(text):
            return self._spelt(tokens)
        raise InvalidInputError("The text has no words. Give a sentence, such as 'boats in a harbour'.")

    def _spelt(self, words: list[str]) -> list[str]:
        return [SPELT.get(word, word) for word in words] if self._config.lexicon.spell_numbers else words
