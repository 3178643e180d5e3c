"""The encoder: captions to bags, and the parts of a search to one query."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from encoder_svc.contrast.encoding import contrast_of
from encoder_svc.queries.combining import by_direction, by_odds, not_example, not_text
from skycaption.errors import InvalidInputError
from skycaption.model.formats.second_config import SecondConfig
from skycaption.modes import Mode
from skycaption.runtime.lazy import Lazy
from skycaption.runtime.settings import Settings
from skycaption.values import Bag, Description, Feedback, Query, Vector

if TYPE_CHECKING:
    from encoder_svc.model import TextModel
    from encoder_svc.things.service import Things

# Each page of a search would otherwise run the text model again.
_RECENT_QUERIES = 256
# Each block of tiles brings much the same captions.
_RECENT_CAPTIONS = 2048


class Encoder:
    """Loads its model on first use."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = folder = settings.model_folder
        self.contrast = Lazy(lambda: contrast_of(folder))
        self._model = Lazy(self._load)
        self._text_query = lru_cache(_RECENT_QUERIES)(lambda text, mode: self._model.get().text_query(text, mode))
        self._bag = lru_cache(_RECENT_CAPTIONS)(lambda text: self._model.get().bag(text))
        self._word_vector = lru_cache(_RECENT_CAPTIONS)(lambda word: self._model.get().word_vectors([word])[word])
        self._things = Lazy(self._load_things)

    @property
    def things(self) -> "Things":
        return self._things.get()

    def encode(self, text: str) -> tuple[Bag, dict[str, Vector]]:
        bag = self._bag(text)
        return bag, {word: self._word_vector(word) for word in bag.words}

    def query(
        self, wanted: Sequence[str | Description], avoided: Sequence[str | Description], mode: Mode | None
    ) -> Query:
        """A sentence, if there is one, is the first of the wanted parts."""
        mode = mode or self._folder.default_mode
        if not wanted:
            raise InvalidInputError("The query is empty. Give a sentence, such as 'boats in a harbour', or an image.")
        if len(wanted) == 1 and not avoided:
            return self._part(wanted[0], mode)
        if mode is Mode.WMD:
            raise InvalidInputError(
                "wmd mode takes one sentence or one image, and cannot avoid things, as 'without' or 'no' asks it to. "
                "Use hybrid mode to combine or avoid, or put such words in double quotes."
            )
        config, parts = self._folder.config, [self._part(part, mode) for part in wanted]
        only_text = mode is Mode.VISUAL and all(isinstance(part, str) for part in wanted)

        def weight(part: str | Description) -> float:
            share = config.ranking.picture_against_text if only_text and not isinstance(part, str) else 1
            return config.ranking.avoid * share / len(avoided)

        def rejecting(mode: Mode, weight: float) -> tuple[Feedback, ...]:
            pictures = (part for part in avoided if not isinstance(part, str))
            return tuple(not_example(self._part(part, mode), part, weight) for part in pictures)

        if mode is Mode.VISUAL or isinstance(config, SecondConfig):
            query = by_direction(parts, [(weight(part), self._part(part, mode)) for part in avoided])
            return replace(query, feedback=rejecting(Mode.VISUAL, 0.0))
        sentence, examples = (parts[0], parts[1:]) if isinstance(wanted[0], str) else (None, parts)
        query = by_odds(sentence, examples, config.ranking.beside_words)
        texts = tuple(not_text(self._part(part, mode)) for part in avoided if isinstance(part, str))
        return replace(query, feedback=query.feedback + texts + rejecting(mode, config.ranking.avoid))

    def unprompted(self, text: str) -> Query:
        return self._model.get().unprompted(text)

    def warm(self) -> None:
        self.query(["an airport"], [], None)

    def _part(self, part: str | Description, mode: Mode) -> Query:
        if not isinstance(part, str):
            return self._model.get().image_query(part, mode)
        # A wmd query is cheap to make, and must not push out those that are not.
        return self._model.get().text_query(part, mode) if mode is Mode.WMD else self._text_query(part, mode)

    def _load_things(self) -> "Things":
        from encoder_svc.things.service import Things

        return Things(self._settings, lru_cache(_RECENT_QUERIES)(lambda text: self._model.get().read(text)))

    def _load(self) -> "TextModel":
        from encoder_svc.model import TextModel

        return TextModel(self._folder)
