"""Queries in other languages. The backbone reads them, but places them less well than their English."""

from typing import NamedTuple

import numpy as np

from skycaption.model import Part
from skycaption.model.ground import Ground
from skycaption.model.linalg import sigmoid, softmax, unit
from skycaption.values import Vector


class Translation(NamedTuple):
    """The query's unit vector, the chance that it is not English, and the chance that it is nothing known either."""

    vector: Vector
    foreign: float = 0.0
    strange: float = 0.0


class Translator:
    """Takes the marks of its language off a foreign query, and draws it to the English phrases that it is close to."""

    def __init__(self, ground: Ground, part: Part) -> None:
        self._ground, self._config = ground, ground.config.translation
        self._arrays = part.under("languages")
        self._phrases = unit(self._unmarked(ground.centred(ground.glossary)))

    def translate(self, vector: Vector) -> Translation:
        config, arrays, centre = self._config, self._arrays, self._ground.text_centre
        foreign = float(sigmoid(arrays["weight"] @ vector + arrays["bias"][0]))
        unmarked = self._unmarked(vector - centre)
        likeness = self._phrases @ unit(unmarked)
        chances = softmax(config.sharpness * (likeness - arrays["hubs"]))
        known = float(sigmoid(config.sharpness * (chances @ likeness - config.close)))
        english = centre + unmarked + config.pull * known * unit(chances @ self._ground.glossary)
        return Translation(unit(vector + foreign * (english - vector)), foreign, foreign * (1 - known))

    def _unmarked(self, vectors: Vector) -> Vector:
        axes = self._arrays["axes"]
        unmarked: Vector = vectors - np.dot(vectors @ axes.T, axes)
        return unmarked
