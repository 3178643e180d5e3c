"""Whether a query names ground or objects, and how large those are, going by the phrases that it is closest to."""

import tomllib
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from skycaption.model.ground import Ground
from skycaption.model.linalg import softmax
from skycaption.values import Vector

_SHARPNESS = 20
# A query that is less like any phrase than this is something else, of whose size nothing is known.
_ALIKE = 0.6
_SAME = 0.72


class Kind(NamedTuple):
    """`metres` is zero if it is not known. `cover` is the kind of cover that the query is just another name for."""

    extended: bool
    metres: float
    cover: str | None = None


class Kinds:
    def __init__(self, ground: Ground) -> None:
        known = tomllib.loads(files(__package__).joinpath("kinds.toml").read_text(encoding="utf-8"))
        metres = {phrase: float(length) for length, phrases in known["metres"].items() for phrase in phrases}
        covers = {phrase: kind for kind, phrases in known["cover"].items() for phrase in phrases}
        self._ground = ground
        self._covers = [covers.get(phrase) for phrase in ground.phrases]
        self._phrases = ground.centred(ground.glossary)
        self._extended = np.isin(ground.phrases, known["extended"])
        self._metres = [metres.get(phrase, 0.0) for phrase in ground.phrases]

    def of(self, sentence: Vector) -> Kind:
        likeness = self._phrases @ self._ground.centred(sentence)
        extended = bool(softmax(_SHARPNESS * likeness) @ self._extended > 0.5)
        nearest = int(likeness.argmax())
        metres = self._metres[nearest] if likeness[nearest] >= _ALIKE and not extended else 0.0
        return Kind(extended, metres, self._covers[nearest] if likeness[nearest] >= _SAME else None)
