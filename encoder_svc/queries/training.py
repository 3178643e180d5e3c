"""Training the text adapter, together with the network that gives pictures their directions."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from encoder_svc.queries.sentences import gist, terms_of
from encoder_svc.words.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.fitting import Schedule, export_weights, fit, shuffled_batches, warm_start
from skycaption.model.linalg import Matrix, clusters, unit
from skycaption.model.networks import Head
from skycaption.model.progress import Report
from skycaption.model.training_data import CaptionedImages

_SHARPNESS = 15.0
_WIDTH = 192
_RIVALS = 256
_LEAST_USES = {1: 2, 2: 8}
_MOST_TERMS = 64


class _TextTower(nn.Module):
    def __init__(self, terms: int, word_dimensions: int, directions: int) -> None:
        super().__init__()
        self.terms = nn.EmbeddingBag(terms + 1, _WIDTH, mode="sum", padding_idx=0)
        nn.init.normal_(self.terms.weight, std=0.02)
        self.gist = nn.Linear(word_dimensions, _WIDTH, bias=False)
        self.head = Head(_WIDTH, directions, dropout=0.2)

    def forward(self, terms: Tensor, gists: Tensor, lengths: Tensor) -> Tensor:
        if self.training:
            terms = terms * (torch.rand(terms.shape) > 0.2)
        return functional.normalize(self.head(self.terms(terms) * 2 / lengths[:, None].sqrt() + 4 * self.gist(gists)))


@dataclass(frozen=True, slots=True)
class Pictures:
    """A network that gives unit vectors of `directions` numbers, and the pictures' inputs."""

    tower: nn.Module
    directions: int
    train: Tensor
    val: Tensor


class _Captions(NamedTuple):
    """The row of each caption's picture, and the text tower's inputs."""

    owners: NDArray[np.int64]
    inputs: tuple[Tensor, Tensor, Tensor]


class _Pair(nn.Module):
    """Each caption must pick out its picture, and each picture its caption."""

    def __init__(self, text: _TextTower, tower: nn.Module, pictures: Tensor, captions: _Captions) -> None:
        super().__init__()
        self.text, self.tower = text, tower
        self._pictures, self._captions = pictures, captions

    def learn(
        self,
        validation_loss: Callable[[], float],
        schedule: Schedule,
        rng: np.random.Generator,
        report: Report,
    ) -> None:
        owners, inputs = self._captions

        def loss(rows: NDArray[np.int64]) -> Tensor:
            shown = np.concatenate([owners[rows], rng.permutation(len(self._pictures))[:_RIVALS]])
            logits = _SHARPNESS * self.text(*(tensor[rows] for tensor in inputs)) @ self.tower(self._pictures[shown]).T
            own = torch.arange(len(rows))
            return (functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T[own], own)) / 2

        fit(
            self,
            lambda: shuffled_batches(len(owners), schedule.batch_size, rng),
            loss,
            validation_loss,
            schedule,
            report,
        )

    def log_rank(self, pictures: Tensor, captions: _Captions) -> float:
        """Of each caption's own picture. Cross-entropy would rise with confidence while ranks still improve."""
        logits = self.text(*captions.inputs) @ self.tower(pictures).T
        return float((logits >= logits.gather(1, torch.from_numpy(captions.owners)[:, None])).sum(1).log().mean())


@dataclass(frozen=True, slots=True)
class TextAdapterTraining:
    """`earlier` is an encoder's part to start from."""

    lexicon: Lexicon
    schedule: Schedule
    earlier: Part | None

    def run(
        self,
        train: CaptionedImages,
        val: CaptionedImages,
        pictures: Pictures,
        rng: np.random.Generator,
        report: Report,
    ) -> Part:
        """The encoder's part. The pictures' tower is trained in place."""
        counts = Counter(term for sentence in train.pairs()[1] for term in terms_of(sentence))
        common = sorted(term for term, count in counts.items() if count >= _LEAST_USES[len(term.split())])
        terms = list(dict.fromkeys([*(self.earlier.lists["terms"] if self.earlier else ()), *common]))
        captions, val_captions = _read(train, terms, self.lexicon), _read(val, terms, self.lexicon)
        text = _TextTower(len(terms), captions.inputs[1].shape[1], pictures.directions)
        if self.earlier:
            warm_start(text, self.earlier.under("text"))
        pair = _Pair(text, pictures.tower, pictures.train, captions)
        pair.learn(partial(pair.log_rank, pictures.val, val_captions), self.schedule, rng, report)
        with torch.no_grad():
            directions = pictures.tower(pictures.train).numpy()
        return Part({"terms": terms}, export_weights(text, "text")) | self._clusters(train.vectors, directions, rng)

    def _clusters(self, vectors: Matrix, directions: Matrix, rng: np.random.Generator) -> Part:
        centres, members = clusters(directions, rng)
        found = {"directions": centres, "vectors": unit(np.stack([vectors[rows].sum(0) for rows in members]))}
        for name, kept in (self.earlier.under("clusters") if self.earlier else {}).items():
            found[name] = np.concatenate([kept, found[name]])
        return Part(arrays={f"clusters.{name}": array.astype(np.float16) for name, array in found.items()})


def _read(examples: CaptionedImages, terms: Sequence[str], lexicon: Lexicon) -> _Captions:
    owners, sentences = examples.pairs()
    index = {term: row for row, term in enumerate(terms, start=1)}
    rows = np.zeros((len(sentences), _MOST_TERMS), dtype=np.int64)
    for row, sentence in zip(rows, sentences, strict=True):
        found = [index[term] for term in terms_of(sentence) if term in index][:_MOST_TERMS]
        row[: len(found)] = found
    gists = {sentence: gist(lexicon, sentence) for sentence in set(sentences)}
    lengths = torch.tensor([float(len(sentence)) for sentence in sentences])
    means = torch.from_numpy(np.stack([gists[sentence] for sentence in sentences]))
    return _Captions(owners, (torch.from_numpy(rows), means, lengths))
