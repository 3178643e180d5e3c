"""The adapters of a model of format 1. Its items have no traits, so these add to the backbone's vector instead."""

from collections.abc import Sequence

from encoder_svc.queries.formats.sentences import ParaphrasingReader
from encoder_svc.queries.sentences import run_head, weights_under
from encoder_svc.words.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.linalg import unit
from skycaption.values import Description, Vector

_OUTPUT_SCALE = 0.1


class LinearTextAdapter:
    def __init__(self, part: Part, lexicon: Lexicon, backbone_logits: float) -> None:
        self._backbone_logits = backbone_logits
        self._reader = ParaphrasingReader(part, lexicon)
        self._bias = weights_under(part, "paraphrase")["bias"]

    def adapt(self, tokens: Sequence[str], vector: Vector) -> Vector:
        reader = self._reader
        trust = min(1.0, 0.15 + reader.coverage(tokens, half_known=3))
        from_words = _OUTPUT_SCALE * (reader.weights["projection"] @ reader.read(tokens))
        adapted = trust * from_words + (1 - trust) * (reader.guess(vector) + self._bias)
        return unit(self._backbone_logits * reader.centred(vector) + adapted)


class LinearImageAdapter:
    def __init__(self, part: Part, backbone_logits: float) -> None:
        self._backbone_logits = backbone_logits
        self._weights = weights_under(part, "image")

    def adapt(self, picture: Description) -> Vector:
        weights = self._weights
        centred = unit(picture.vector) - weights["centre"]
        adapted = _OUTPUT_SCALE * (weights["projection"] @ run_head(weights, centred @ weights["projection"]))
        return unit(adapted + self._backbone_logits * unit(weights["precision"] @ centred))
