"""The adapters of a model of format 2, which give a query its part for the items' traits."""

from collections.abc import Sequence

import numpy as np

from encoder_svc.queries.formats.sentences import ParaphrasingReader
from encoder_svc.queries.sentences import run_head, weights_under
from encoder_svc.words.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.formats.second_traits import SHARPNESS, query_traits, unscaled
from skycaption.model.linalg import unit
from skycaption.values import Description, Vector

EXAMPLE_SCALE = 4.0

# In a small data set, fewer pictures make a word known.
_HALF_KNOWN_SHARE, _HALF_KNOWN_MOST = 0.004, 20
# How many times more the backbone counts for a sentence that the captions do not cover at all.
_UNCOVERED_BACKBONE = 2.4
_POPULARITY_WEIGHT = -0.8
_CLUSTER_BACKBONE_LOGITS = 60.0
_OWN_DIRECTION_LOGITS = 1.0


def from_words(reader: ParaphrasingReader, tokens: Sequence[str]) -> tuple[Vector, float]:
    """The direction that the words give, scaled by how far they are trusted, and that trust."""
    trust = reader.coverage(tokens, float(np.clip(_HALF_KNOWN_SHARE * reader.lexicon.pictures, 1, _HALF_KNOWN_MOST)))
    return trust * SHARPNESS * unit(reader.read(tokens)), trust


class TextAdapter:
    def __init__(self, part: Part, lexicon: Lexicon, backbone_logits: float) -> None:
        self._backbone_logits = backbone_logits
        self._reader = ParaphrasingReader(part, lexicon)
        self._clusters = weights_under(part, "clusters")

    def adapt(self, tokens: Sequence[str], vector: Vector) -> Vector:
        """The query's unit vector, from its words and the backbone's unit vector of them."""
        centred = self._reader.centred(vector)
        direction, trust = from_words(self._reader, tokens)
        direction += (1 - trust) * self._reader.guess(vector)
        direction += (1 - trust) * np.linalg.norm(direction) * self._nearest_clusters(direction, centred)
        backbone = self._backbone_logits * (trust + (1 - trust) * _UNCOVERED_BACKBONE) * centred
        return unit(np.concatenate([backbone, query_traits(np.append(direction, _POPULARITY_WEIGHT))]))

    def _nearest_clusters(self, direction: Vector, vector: Vector) -> Vector:
        """A guess lies between kinds of scene, where odd pictures match it best. This draws it to typical ones."""
        clusters = self._clusters
        logits = clusters["directions"] @ direction + _CLUSTER_BACKBONE_LOGITS * (clusters["vectors"] @ vector)
        chances = np.exp(logits - logits.max())
        mean: Vector = chances @ clusters["directions"] / chances.sum()
        return mean


class ImageAdapter:
    def __init__(self, part: Part, backbone_logits: float) -> None:
        self._backbone_logits = backbone_logits
        self._weights = weights_under(part, "example")

    def adapt(self, picture: Description) -> Vector:
        """The query's unit vector, which points to pictures that would be described alike."""
        weights, traits = self._weights, unscaled(picture.traits)
        alike = EXAMPLE_SCALE * run_head(weights, traits)
        alike[:-1] += _OWN_DIRECTION_LOGITS * traits[:-1]
        # Whitening brings out what is particular to this picture, so that the picture itself still comes first.
        particular = unit(weights["precision"] @ (unit(picture.vector) - weights["centre"]))
        return unit(np.concatenate([self._backbone_logits * particular, query_traits(alike)]))
