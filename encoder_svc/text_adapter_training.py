"""Training the text adapter, together with the network that gives pictures their directions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from encoder_svc.adapters import from_words
from encoder_svc.lexicon import Lexicon
from encoder_svc.sentences import SentenceReader, gist, terms_of
from skycaption.model import Part
from skycaption.model.examples import Examples, Matrix, Report, Sentence, clusters, unit
from skycaption.model.fitting import Schedule, export_weights, fit, shuffled_batches, warm_start
from skycaption.model.networks import Head
from skycaption.model.traits import SHARPNESS

_WIDTH = 192
_RIVALS = 256
_LEAST_USES = {1: 2, 2: 8}
_MOST_TERMS = 64
_RIDGE = 1.5


class _TextTower(nn.Module):
    def __init__(self, terms: int, word_dimensions: int, directions: int, text_centre: Matrix) -> None:
        super().__init__()
        self.text_centre = nn.Buffer(torch.tensor(text_centre))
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
    """A network that gives unit vectors of `directions` numbers, and its inputs for each set of pictures."""

    tower: nn.Module
    directions: int
    train: Tensor
    val: Tensor


@dataclass(frozen=True, slots=True)
class TextAdapterTraining:
    """`text_centre` is the backbone's mean vector of a sentence. `earlier` is an encoder's part to start from."""

    lexicon: Lexicon
    text_centre: Matrix
    schedule: Schedule
    earlier: Part | None

    def run(
        self, train: Examples, val: Examples, pictures: Pictures, rng: np.random.Generator, report: Report
    ) -> tuple[Part, Matrix]:
        """Each caption must pick out its picture, and each picture its caption. Also gives the captions' directions."""
        (owners, sentences), (val_owners, val_sentences) = train.pairs(), val.pairs()
        counts = Counter(term for sentence in sentences for term in terms_of(sentence))
        common = sorted(term for term, count in counts.items() if count >= _LEAST_USES[len(term.split())])
        terms = list(dict.fromkeys([*(self.earlier.lists["terms"] if self.earlier else ()), *common]))
        inputs, val_inputs = _read(sentences, terms, self.lexicon), _read(val_sentences, terms, self.lexicon)
        text = _TextTower(len(terms), inputs[1].shape[1], pictures.directions, self.text_centre)
        if self.earlier:
            warm_start(text, self.earlier.under("text"))

        def loss(rows: NDArray[np.int64]) -> Tensor:
            shown = np.concatenate([owners[rows], rng.permutation(len(pictures.train))[:_RIVALS]])
            logits = SHARPNESS * text(*(tensor[rows] for tensor in inputs)) @ pictures.tower(pictures.train[shown]).T
            own = torch.arange(len(rows))
            return (functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T[own], own)) / 2

        def validation_loss() -> float:
            # The log of the right picture's rank. Cross-entropy rises with confidence while ranks still improve.
            logits = text(*val_inputs) @ pictures.tower(pictures.val).T
            return float((logits >= logits.gather(1, torch.from_numpy(val_owners)[:, None])).sum(1).log().mean())

        both, size = nn.ModuleList([text, pictures.tower]), self.schedule.batch_size
        fit(both, lambda: shuffled_batches(len(owners), size, rng), loss, validation_loss, self.schedule, report)
        with torch.no_grad():
            captions, directions = text(*inputs).numpy(), pictures.tower(pictures.train).numpy()
        part = Part({"terms": terms}, export_weights(text, "text")) | self._clusters(train.vectors, directions, rng)
        return part, captions

    def _clusters(self, vectors: Matrix, directions: Matrix, rng: np.random.Generator) -> Part:
        centres, members = clusters(directions, rng)
        found = {"directions": centres, "vectors": unit(np.stack([vectors[rows].sum(0) for rows in members]))}
        for name, kept in (self.earlier.under("clusters") if self.earlier else {}).items():
            found[name] = np.concatenate([kept, found[name]])
        return Part(arrays={f"clusters.{name}": array.astype(np.float16) for name, array in found.items()})


def learn_paraphrases(reader: SentenceReader, sentences: Sequence[Sentence], vectors: Matrix) -> Part:
    """A linear map from the backbone's vector of a sentence to what the adapter makes of its words.

    The backbone knows that "yachts at a marina" are "boats in a port". The map lends the adapter that knowledge, for
    words that the captions lack. As its targets are free of noise, a thousand sentences are enough to fit it.
    """
    targets = np.stack([from_words(reader, sentence)[0] for sentence in sentences])
    centre = vectors.mean(0)
    inputs = unit(vectors - centre)
    weight = np.linalg.solve(inputs.T @ inputs + _RIDGE * np.eye(len(centre)), inputs.T @ targets)
    return Part(arrays={"paraphrase.centre": centre, "paraphrase.weight": weight.astype(np.float16)})


def _read(sentences: Sequence[Sentence], terms: Sequence[str], lexicon: Lexicon) -> tuple[Tensor, Tensor, Tensor]:
    index = {term: row for row, term in enumerate(terms, start=1)}
    rows = np.zeros((len(sentences), _MOST_TERMS), dtype=np.int64)
    for row, sentence in zip(rows, sentences, strict=True):
        found = [index[term] for term in terms_of(sentence) if term in index][:_MOST_TERMS]
        row[: len(found)] = found
    gists = {sentence: gist(lexicon, sentence) for sentence in set(sentences)}
    lengths = torch.tensor([float(len(sentence)) for sentence in sentences])
    return torch.from_numpy(rows), torch.from_numpy(np.stack([gists[sentence] for sentence in sentences])), lengths
