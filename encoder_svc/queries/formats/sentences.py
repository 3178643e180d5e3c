"""How the adapters of formats 1 and 2 read the backbone's vector of a sentence."""

from encoder_svc.queries.sentences import SentenceReader, weights_under
from encoder_svc.words.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.linalg import unit
from skycaption.values import Vector

# All text vectors share a direction that favours a few pictures, whatever the words.
_TEXT_CENTRING = 0.4


class ParaphrasingReader(SentenceReader):
    def __init__(self, part: Part, lexicon: Lexicon) -> None:
        super().__init__(part, lexicon)
        self._paraphrase = weights_under(part, "paraphrase")

    def guess(self, vector: Vector) -> Vector:
        """What the adapter would make of a sentence in the captions' words, from the backbone's vector of it."""
        weights = self._paraphrase
        guess: Vector = unit(vector - weights["centre"]) @ weights["weight"]
        return guess

    def centred(self, vector: Vector) -> Vector:
        return unit(vector - _TEXT_CENTRING * self.weights["text_centre"])
