"""Whether a query names ground or objects, and how large those are: by its words, or phrases close to it."""

from typing import NamedTuple

import numpy as np

from encoder_svc.things.names import Name, cover_of, listed, name_of
from skycaption.model.ground import Ground
from skycaption.model.linalg import softmax
from skycaption.values import Query, Vector

_SHARPNESS = 20
# A query that is less like any phrase than this is something else, of whose size nothing is known.
_ALIKE = 0.6
_SAME = 0.72


class Kind(NamedTuple):
    """`extended` says that it is like words for ground, and `cover` is the kind of cover that it is a name for.

    "trees" are both, and are also a thing that `is_counted`.
    """

    name: Name
    extended: bool
    is_counted: bool
    cover: str | None
    like_cover: str | None
    """The kind of cover that it means much the same as, which will do for telling changes."""


class Kinds:
    def __init__(self, ground: Ground) -> None:
        self._ground = ground
        self._phrases = ground.centred(ground.glossary)
        self._extended = np.isin(ground.phrases, listed()["extended"])

    def of(self, text: str, hybrid: Query, sentence: Vector) -> Kind:
        likeness = self._phrases @ self._ground.centred(sentence)
        nearest, name = int(likeness.argmax()), name_of(text)
        near, is_same = name_of(self._ground.phrases[nearest]), likeness[nearest] >= _SAME
        is_translated = is_same and hybrid.calibration and hybrid.calibration.foreign
        like_cover = cover_of(text) or (cover_of(self._ground.phrases[nearest]) if is_same else None)
        cover = like_cover if is_translated else cover_of(text)
        if not name.usual_metres and is_translated and near.kind and not cover_of(text):
            name = near
        is_counted = bool(name.usual_metres)
        if not is_counted and likeness[nearest] >= _ALIKE:
            name = name._replace(usual_metres=near.usual_metres, most_metres=2 * near.most_metres)
        extended = bool(softmax(_SHARPNESS * likeness) @ self._extended > 0.5 or (cover and not is_counted))
        return Kind(name, extended, is_counted, cover, like_cover)
