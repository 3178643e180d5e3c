"""The decoder's sentences about pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from captioner_svc.captions.consensus import Consensus
from captioner_svc.captions.decoders import BOUNDARY, build_decoder
from captioner_svc.captions.drafting import Drafter
from skycaption.model import Part
from skycaption.model.config import DecoderConfig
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
    """The decoder runs on `device`, and the choice among its drafts on `wide`, which has float64."""

    def __init__(
        self, config: DecoderConfig, part: Part, device: torch.device | None = None, wide: torch.device | None = None
    ) -> None:
        self._vocabulary = part.lists["vocabulary"]
        weights = {name: torch.tensor(array) for name, array in part.under("decoder").items()}
        decoder = build_decoder(config, len(weights["centre"]), len(self._vocabulary))
        decoder.load_state_dict(weights)
        self._drafter = Drafter(decoder, config, len(self._vocabulary), device or torch.device("cpu"))
        self._consensus = Consensus(**part.under("consensus"), device=wide) if config.drafts > 1 else None

    def ranked(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The parts of `Drafts`, with a row for each picture and with tokens for words."""
        tokens = self._drafter.draft(inputs)
        scores = self._consensus.scores(tokens) if self._consensus else torch.zeros_like(tokens[..., 0]).double()
        # Rounded, as equal drafts' sums differ in their last bits.
        orders = scores.round(decimals=9).argsort(dim=1, descending=True, stable=True)
        return tokens, orders, scores.gather(1, orders[:, :1])[:, 0].clamp(min=0)

    def draft(self, inputs: Tensor) -> list[Drafts]:
        rows = zip(*(each.tolist() for each in self.ranked(inputs)), strict=True)
        return [Drafts(list(map(self.words, drafts)), order, agreement) for drafts, order, agreement in rows]

    def words(self, tokens: Sequence[int]) -> Sentence:
        return tuple([self._vocabulary[token] for token in tokens if token != BOUNDARY])
