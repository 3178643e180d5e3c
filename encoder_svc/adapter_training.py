"""Training the query adapters. Each learns to rank the training pictures by a dot product with their vectors."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from encoder_svc.adapters import OUTPUT_SCALE, TextAdapter, gist, terms_of
from encoder_svc.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.examples import Examples, Matrix, Report, Sentence, unit, whitening
from skycaption.model.fitting import Schedule, export_weights, fit, seeded, shuffled_batches, warm_start

_AXES = 256
_WIDTH = 192
_RIVALS = 1024
_NOISE = 0.6
_LEAST_USES = {1: 2, 2: 8}
_MOST_TERMS = 64
_RIDGE = 1.0
_WORDING_BUCKETS = 1024
_WORDING_TEMPERATURE = 0.08


def _off_centre(pictures: Matrix) -> Matrix:
    """The vectors without their mean's direction. An ordinary picture then scores zero, whatever the query."""
    centre = unit(pictures.mean(0))
    return pictures - np.outer(pictures @ centre, centre)


class _Head(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(inputs, 512)
        self.output = nn.Linear(512, outputs, bias=False)
        self.direct = nn.Linear(inputs, outputs, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        hidden = functional.dropout(self.hidden(features).relu(), 0.2, self.training)
        queries: Tensor = OUTPUT_SCALE * (self.output(hidden) + self.direct(features))
        return queries


class _Adapter(nn.Module):
    """Works on partly whitened vectors. That step is linear, so it folds into the query."""

    def __init__(self, pictures: Matrix) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.from_numpy(pictures.mean(0)))
        self.projection = nn.Buffer(
            torch.from_numpy(whitening(_off_centre(pictures), min(_AXES, pictures.shape[1] - 1), power=0.5))
        )

    def whiten(self, pictures: Matrix) -> Tensor:
        return (torch.from_numpy(pictures) - self.centre) @ self.projection


class _TextAdapter(_Adapter):
    def __init__(self, pictures: Matrix, terms: int, word_dimensions: int, text_centre: Matrix) -> None:
        super().__init__(pictures)
        self.text_centre = nn.Buffer(torch.tensor(text_centre))
        self.terms = nn.EmbeddingBag(terms + 1, _WIDTH, mode="sum", padding_idx=0)
        nn.init.normal_(self.terms.weight, std=0.02)
        self.gist = nn.Linear(word_dimensions, _WIDTH, bias=False)
        self.head = _Head(_WIDTH, self.projection.shape[1])

    def forward(self, terms: Tensor, gists: Tensor, lengths: Tensor) -> Tensor:
        if self.training:
            terms = terms * (torch.rand(terms.shape) > 0.2)
        queries: Tensor = self.head(self.terms(terms) * 2 / lengths[:, None].sqrt() + 4 * self.gist(gists))
        return queries


class _ImageAdapter(_Adapter):
    def __init__(self, pictures: Matrix) -> None:
        super().__init__(pictures)
        whole = whitening(_off_centre(pictures), pictures.shape[1] - 1, power=1.0)
        precision = whole @ whole.T
        self.precision = nn.Buffer(torch.from_numpy(precision / np.abs(precision).max()))
        self.head = _Head(self.projection.shape[1], self.projection.shape[1])


@dataclass(frozen=True, slots=True)
class AdapterTraining:
    """`earlier` is the encoder's part of a model to start from."""

    train: Examples
    val: Examples
    schedule: Schedule
    earlier: Part | None
    seed: int

    def text(self, lexicon: Lexicon, text_centre: Matrix, report: Report) -> Part:
        """Each caption must pick out its picture among others."""
        (owners, sentences), (val_owners, val_sentences) = self.train.pairs(), self.val.pairs()
        counts = Counter(term for sentence in sentences for term in terms_of(sentence))
        common = sorted(term for term, count in counts.items() if count >= _LEAST_USES[len(term.split())])
        terms = list(dict.fromkeys([*(self.earlier.lists["terms"] if self.earlier else ()), *common]))
        inputs, val_inputs = _read(sentences, terms, lexicon), _read(val_sentences, terms, lexicon)
        with seeded(self.seed) as rng:
            network = _TextAdapter(self.train.vectors, len(terms), inputs[1].shape[1], text_centre)
            if self.earlier:
                warm_start(network, self.earlier.under("text"))
            pictures, val_pictures = network.whiten(self.train.vectors), network.whiten(self.val.vectors)

            def loss(rows: NDArray[np.int64]) -> Tensor:
                queries = network(*(tensor[rows] for tensor in inputs))
                candidates = torch.cat([pictures[owners[rows]], pictures[torch.randperm(len(pictures))[:_RIVALS]]])
                # The second term is what noise on the pictures would cost on average, without drawing any.
                missed = functional.cross_entropy(queries @ candidates.T, torch.arange(len(rows)))
                total: Tensor = missed + _NOISE**2 / 2 * queries.square().sum(1).mean()
                return total

            def validation_loss() -> float:
                # The log of the right picture's rank. Cross-entropy rises with confidence while ranks still improve.
                logits = network(*val_inputs) @ val_pictures.T
                return float((logits >= logits.gather(1, torch.from_numpy(val_owners)[:, None])).sum(1).log().mean())

            size = self.schedule.batch_size
            fit(network, lambda: shuffled_batches(len(owners), size, rng), loss, validation_loss, self.schedule, report)
        return Part({"terms": terms}, export_weights(network, "text"))

    def image(self, report: Report) -> Part:
        """Each picture must pick out the others that people described in the same words."""
        wordings, val_wordings = _wordings(self.train), _wordings(self.val)
        with seeded(self.seed) as rng:
            network = _ImageAdapter(self.train.vectors)
            if self.earlier:
                warm_start(network, self.earlier.under("image"))
            pictures, val_pictures = network.whiten(self.train.vectors), network.whiten(self.val.vectors)
            val_rivals = torch.randperm(len(pictures))[:_RIVALS]

            def loss(rows: NDArray[np.int64]) -> Tensor:
                rivals = torch.randperm(len(pictures))[:_RIVALS]
                itself = -1e4 * (torch.from_numpy(rows)[:, None] == rivals)
                queries = network.head(pictures[rows] + _NOISE * torch.randn_like(pictures[rows]))
                return _disagreement(
                    queries @ pictures[rivals].T + itself, wordings[rows] @ wordings[rivals].T + itself
                )

            def validation_loss() -> float:
                logits = network.head(val_pictures) @ pictures[val_rivals].T
                return float(_disagreement(logits, val_wordings @ wordings[val_rivals].T))

            size, count = self.schedule.batch_size, len(pictures)
            fit(network, lambda: shuffled_batches(count, size, rng), loss, validation_loss, self.schedule, report)
        return Part(arrays=export_weights(network, "image"))


def learn_paraphrases(adapter: TextAdapter, sentences: Sequence[Sentence], vectors: Matrix) -> Part:
    """A linear map from the backbone's vector of a sentence to what the adapter makes of its words.

    The backbone knows that "yachts at a marina" are "boats in a port". The map lends the adapter that knowledge, for
    words that the captions lack. As its targets are free of noise, a thousand sentences are enough to fit it.
    """
    targets = np.stack([adapter.from_words(sentence)[0] for sentence in sentences])
    centre, bias = vectors.mean(0), targets.mean(0)
    inputs = unit(vectors - centre)
    weight = np.linalg.solve(inputs.T @ inputs + _RIDGE * np.eye(len(centre)), inputs.T @ (targets - bias))
    arrays = {"centre": centre, "weight": weight, "bias": bias - inputs.mean(0) @ weight}
    return Part(arrays={f"paraphrase.{name}": array.astype(np.float16) for name, array in arrays.items()})


def _read(sentences: Sequence[Sentence], terms: Sequence[str], lexicon: Lexicon) -> tuple[Tensor, Tensor, Tensor]:
    index = {term: row for row, term in enumerate(terms, start=1)}
    rows = np.zeros((len(sentences), _MOST_TERMS), dtype=np.int64)
    for row, sentence in zip(rows, sentences, strict=True):
        found = [index[term] for term in terms_of(sentence) if term in index][:_MOST_TERMS]
        row[: len(found)] = found
    gists = {sentence: gist(lexicon, sentence) for sentence in set(sentences)}
    lengths = torch.tensor([float(len(sentence)) for sentence in sentences])
    return torch.from_numpy(rows), torch.from_numpy(np.stack([gists[sentence] for sentence in sentences])), lengths


def _wordings(examples: Examples) -> Tensor:
    """A vector for each picture, such that a dot product says how many phrases two pictures' captions share."""
    owners, sentences = examples.pairs()
    wordings = np.zeros((len(examples.captions), _WORDING_BUCKETS), dtype=np.float32)
    for owner, sentence in zip(owners, sentences, strict=True):
        phrases = (sentence[start : start + n] for n in (1, 2, 3) for start in range(len(sentence) - n + 1))
        hashes = np.array([zlib.crc32(" ".join(phrase).encode()) for phrase in phrases])
        signed = np.bincount(hashes % _WORDING_BUCKETS, np.where(hashes >> 31, 1, -1), _WORDING_BUCKETS)
        wordings[owner] += unit(signed.astype(np.float32)) / len(examples.captions[owner])
    return torch.from_numpy(wordings / np.sqrt(np.linalg.norm(wordings, axis=1, keepdims=True).clip(1e-6)))


def _disagreement(logits: Tensor, likeness: Tensor) -> Tensor:
    return functional.cross_entropy(logits, (likeness / _WORDING_TEMPERATURE).softmax(1))
