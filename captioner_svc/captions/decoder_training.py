"""Teaching a decoder to write the training captions."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from captioner_svc.captions.decoders import BOUNDARY, UNKNOWN, Decoder
from skycaption.model.fitting import Schedule, fit
from skycaption.model.progress import Report
from skycaption.model.training_data import CaptionedImages
from skycaption.text.tokeniser import Sentence

_SPECIAL_TOKENS = ["<boundary>", "<unknown>"]
_CAPTIONS_PER_REQUIRED_USE = 5000


def choose_vocabulary(examples: CaptionedImages, earlier: Sequence[str] = ()) -> list[str]:
    """The earlier words, then the new ones. In a large data set the rarest words are mostly typos, and are left out."""
    _, sentences = examples.pairs()
    counts = Counter(word for sentence in sentences for word in sentence)
    least = min(1 + len(sentences) // _CAPTIONS_PER_REQUIRED_USE, 4)
    common = sorted(word for word, count in counts.items() if count >= least)
    return list(dict.fromkeys([*_SPECIAL_TOKENS, *earlier, *common]))


def to_tokens(sentences: Sequence[Sentence], vocabulary: Sequence[str], max_words: int) -> NDArray[np.int64]:
    """A row of `max_words` tokens for each sentence, padded with BOUNDARY."""
    index = {word: token for token, word in enumerate(vocabulary)}
    tokens = np.full((len(sentences), max_words), BOUNDARY, dtype=np.int64)
    for row, sentence in zip(tokens, sentences, strict=True):
        row[: len(sentence)] = [index.get(word, UNKNOWN) for word in sentence[:max_words]]
    return tokens


class CaptionSet:
    """Captions as tokens, each beside its picture's vector."""

    def __init__(self, examples: CaptionedImages, vocabulary: Sequence[str], max_words: int) -> None:
        self._pictures, sentences = examples.pairs()
        self._vectors = torch.from_numpy(examples.vectors)
        tokens = to_tokens(sentences, vocabulary, max_words)
        self._lengths = (tokens != BOUNDARY).sum(1)
        self._tokens = torch.from_numpy(np.pad(tokens, ((0, 0), (1, 1)), constant_values=BOUNDARY))

    def batches(self, size: int, rng: np.random.Generator) -> list[NDArray[np.int64]]:
        """Batches of captions of about one length, as padding would otherwise be half the work."""
        order = np.argsort(self._lengths + 3 * rng.random(len(self._lengths)))
        batches = np.array_split(order, math.ceil(len(order) / size))
        return [batches[index] for index in rng.permutation(len(batches))]

    def loss(self, decoder: Decoder, rows: NDArray[np.int64]) -> Tensor:
        """The negative log-likelihood of the captions, over the number of words in as many captions of mean length."""
        tokens = self._tokens[rows, : self._lengths[rows].max() + 2]
        logits, _ = decoder.read(tokens[:, :-1], decoder.start(self._vectors[self._pictures[rows]]))
        padding = torch.arange(logits.shape[1]) > torch.from_numpy(self._lengths[rows])[:, None]
        targets = tokens[:, 1:].masked_fill(padding, -1)
        total = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=-1, reduction="sum")
        return total / (len(rows) * float(self._lengths.mean() + 1))


def train_decoder(
    decoder: Decoder, train: CaptionSet, val: CaptionSet, schedule: Schedule, rng: np.random.Generator, report: Report
) -> float:
    """Returns the validation loss, in nats a word."""
    held_out = val.batches(schedule.batch_size, rng)

    def validation_loss() -> float:
        losses = [float(val.loss(decoder, rows)) for rows in held_out]
        return float(np.average(losses, weights=[len(rows) for rows in held_out]))

    return fit(
        decoder,
        lambda: train.batches(schedule.batch_size, rng),
        lambda rows: train.loss(decoder, rows),
        validation_loss,
        schedule,
        report,
    )
