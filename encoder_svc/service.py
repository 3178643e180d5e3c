"""The encoder: captions to bags, and the parts of a search to one query."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from skycaption.errors import InvalidInputError
from skycaption.model import ModelFolder
from skycaption.modes import Mode
from skycaption.runtime.lazy import Lazy
from skycaption.values import Bag, Description, Query, Vector

if TYPE_CHECKING:
    from encoder_svc.model import TextModel

_AVOID_WEIGHT = 0.5
# The backbone's cosines with a picture spread three times as widely as with a sentence, and would drown it.
_PICTURE_AGAINST_TEXT = 0.3
# Each page of a search would otherwise run the text model again.
_RECENT_QUERIES = 256


class Encoder:
    """Loads its model on first use."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder
        self._model = Lazy(self._load)
        self._text_query = lru_cache(_RECENT_QUERIES)(lambda text, mode: self._model.get().text_query(text, mode))

    def encode(self, text: str) -> tuple[Bag, dict[str, Vector]]:
        model = self._model.get()
        bag = model.bag(text)
        return bag, model.word_vectors(bag.words)

    def query(
        self, wanted: Sequence[str | Description], avoided: Sequence[str | Description], mode: Mode | None
    ) -> Query:
        """The first part gives the words. The vector is the parts' mean, moved away from those to avoid."""
        mode = mode or self._folder.default_mode
        if not wanted:
            raise InvalidInputError("The query is empty. Give a sentence, such as 'boats in a harbour', or an image.")
        if len(wanted) == 1 and not avoided:
            return self._part(wanted[0], mode)
        if mode is Mode.WMD:
            raise InvalidInputError("wmd mode takes one sentence or one image. Use hybrid mode to combine or avoid.")
        parts = [self._part(part, mode) for part in wanted]
        vector = _mean_vector(parts)
        if avoided:
            only_text = mode is Mode.VISUAL and all(isinstance(part, str) for part in wanted)
            for part in avoided:
                weight = _PICTURE_AGAINST_TEXT if only_text and not isinstance(part, str) else 1
                vector = vector - _AVOID_WEIGHT * weight / len(avoided) * _mean_vector([self._part(part, mode)])
        return replace(parts[0], vector=vector / np.linalg.norm(vector))

    def warm(self) -> None:
        self.query(["an airport"], [], None)

    def _part(self, part: str | Description, mode: Mode) -> Query:
        if not isinstance(part, str):
            return self._model.get().image_query(part, mode)
        # A wmd query is cheap to make, and must not push out those that are not.
        return self._model.get().text_query(part, mode) if mode is Mode.WMD else self._text_query(part, mode)

    def _load(self) -> "TextModel":
        from encoder_svc.model import TextModel

        return TextModel(self._folder)


def _mean_vector(queries: Sequence[Query]) -> Vector:
    total: Vector = np.sum([query.vector for query in queries if query.vector is not None], axis=0)
    return total / np.linalg.norm(total)
