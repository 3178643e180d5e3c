"""Training the image adapter: each picture must pick out the others that people described in the same words."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from encoder_svc.queries.adapters import EXAMPLE_SCALE
from skycaption.model import Part
from skycaption.model.fitting import Schedule, export_weights, fit, shuffled_batches, warm_start
from skycaption.model.linalg import Matrix, unit, whitening
from skycaption.model.networks import Head
from skycaption.model.progress import Report
from skycaption.model.training_data import CaptionedImages
from skycaption.model.traits import unscaled

_RIVALS = 1024
_NOISE = 0.04
_WORDING_BUCKETS = 1024
_WORDING_TEMPERATURE = 0.08


class _ImageAdapter(nn.Module):
    def __init__(self, vectors: Matrix, traits: int) -> None:
        super().__init__()
        # Without the mean's direction, so that an ordinary picture scores zero, whatever the query.
        mean = unit(vectors.mean(0))
        whole = whitening(vectors - np.outer(vectors @ mean, mean), vectors.shape[1] - 1, power=1.0)
        precision = whole @ whole.T
        self.centre = nn.Buffer(torch.from_numpy(vectors.mean(0)))
        self.precision = nn.Buffer(torch.from_numpy(precision / np.abs(precision).max()))
        self.head = Head(traits, traits, dropout=0.2)

    def forward(self, asking: Tensor, rivals: Tensor) -> Tensor:
        if self.training:
            asking = asking + _NOISE * torch.randn_like(asking)
        logits: Tensor = EXAMPLE_SCALE * self.head(asking) @ rivals.T
        return logits


@dataclass(frozen=True, slots=True)
class ImageAdapterTraining:
    """`earlier` is an encoder's part to start from."""

    schedule: Schedule
    earlier: Part | None

    def run(
        self,
        train: CaptionedImages,
        val: CaptionedImages,
        traits: tuple[Matrix, Matrix],
        rng: np.random.Generator,
        report: Report,
    ) -> Part:
        """`traits` are those of the training and the validation pictures."""
        wordings, val_wordings = _wordings(train), _wordings(val)
        pictures, val_pictures = (torch.from_numpy(unscaled(each)) for each in traits)
        network = _ImageAdapter(train.vectors, pictures.shape[1])
        if self.earlier:
            warm_start(network, self.earlier.under("example"))
        val_rivals = torch.randperm(len(pictures))[:_RIVALS]

        def loss(rows: NDArray[np.int64]) -> Tensor:
            rivals = torch.randperm(len(pictures))[:_RIVALS]
            itself = -1e4 * (torch.from_numpy(rows)[:, None] == rivals)
            logits = network(pictures[rows], pictures[rivals])
            return _disagreement(logits + itself, wordings[rows] @ wordings[rivals].T + itself)

        def validation_loss() -> float:
            logits = network(val_pictures, pictures[val_rivals])
            return float(_disagreement(logits, val_wordings @ wordings[val_rivals].T))

        size = self.schedule.batch_size
        fit(network, lambda: shuffled_batches(len(pictures), size, rng), loss, validation_loss, self.schedule, report)
        return Part(arrays=export_weights(network, "example"))


def _wordings(examples: CaptionedImages) -> Tensor:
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
