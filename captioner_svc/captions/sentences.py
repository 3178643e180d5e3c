"""The decoder's sentences about pictures."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from captioner_svc.captions.consensus import Consensus
from captioner_svc.captions.decoders import BOUNDARY, build_decoder
from captioner_svc.captions.drafting import Drafter
from skycaption.model import Part
from skycaption.model.config import DecoderConfig
from skycaption.model.linalg import Matrix
from skycaption.text.tokeniser import Sentence


@dataclass(frozen=True, slots=True)
class Drafts:
    """A picture's drafts as drawn, their order by how far the others agree with each, and that for the best."""

    drawn: list[Sentence]
    order: list[int]
    agreement: float

    @property
    def best(self) -> Sentence:
        return self.drawn[self.order[0]]

    def texts(self, count: int) -> list[str]:
        """The best, and then plain samples: a ranking by the mean over captions wants their true spread."""
        return [" ".join(sentence) for sentence in (self.best, *self.drawn[1:count])]


class SentenceWriter:
    def __init__(self, config: DecoderConfig, part: Part, device: torch.device | None = None) -> None:
        self._vocabulary = part.lists["vocabulary"]
        weights = {name: torch.tensor(array) for name, array in part.under("decoder").items()}
        decoder = build_decoder(config, len(weights["centre"]), len(self._vocabulary))
        decoder.load_state_dict(weights)
        self._drafter = Drafter(decoder, config, len(self._vocabulary), device or torch.device("cpu"))
        self._consensus = Consensus(**part.under("consensus")) if config.drafts > 1 else None

    def draft(self, inputs: Matrix) -> list[Drafts]:
        tokens = self._drafter.draft(inputs)
        scores = self._consensus.scores(tokens) if self._consensus else np.zeros(tokens.shape[:2])
        # Rounded, as equal drafts' sums differ in their last bits.
        orders = np.argsort(-scores.round(9), axis=1, kind="stable").tolist()
        return [
            Drafts(list(map(self._words, drafts)), order, max(score[order[0]], 0))
            for drafts, score, order in zip(tokens, scores, orders, strict=True)
        ]

    def _words(self, tokens: NDArray[np.int64]) -> Sentence:
        return tuple(self._vocabulary[token] for token in tokens.tolist() if token != BOUNDARY)
