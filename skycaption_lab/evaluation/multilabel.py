"""The paper's baseline: predict a picture's labels, and retrieve by Hamming distance between predictions."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from skycaption.model.fitting import Schedule, fit, seeded, shuffled_batches
from skycaption.model.linalg import Matrix
from skycaption.model.progress import Report
from skycaption_lab.data.collection import Sample
from skycaption_lab.data.splits import Split
from skycaption_lab.evaluation.ranking import Ranking, best_of

_SCHEDULE = Schedule(epochs=30, learning_rate=1e-3, batch_size=64, patience=10)
_THRESHOLD = 0.5


def label_matrix(samples: Sequence[Sample]) -> NDArray[np.bool_]:
    names = sorted({label for sample in samples for label in sample.record.labels})
    return np.array([[name in sample.record.labels for name in names] for sample in samples], dtype=bool)


def predict_labels(
    vectors: Matrix, labels: NDArray[np.bool_], split: Split, seed: int, report: Report
) -> NDArray[np.bool_]:
    """Every picture's labels, from a sigmoid head that is trained on the split's training pictures."""
    centred = vectors - vectors[split.train].mean(0)
    inputs, targets = torch.from_numpy(centred / (centred[split.train].std() + 1e-6)), torch.from_numpy(labels).float()
    train = np.array(split.train)
    with seeded(seed) as rng:
        head = nn.Sequential(
            nn.Dropout(0.5), nn.Linear(inputs.shape[1], 256), nn.ReLU(), nn.Linear(256, labels.shape[1])
        )

        def loss(rows: NDArray[np.int64]) -> Tensor:
            return functional.binary_cross_entropy_with_logits(head(inputs[rows]), targets[rows])

        def epoch() -> list[NDArray[np.int64]]:
            return [train[rows] for rows in shuffled_batches(len(train), _SCHEDULE.batch_size, rng)]

        fit(head, epoch, loss, lambda: float(loss(np.array(split.val))), _SCHEDULE, report)
    predicted: NDArray[np.bool_] = (head(inputs).sigmoid() > _THRESHOLD).numpy()
    return predicted


def by_hamming_distance(queries: NDArray[np.bool_], items: NDArray[np.bool_], k: int) -> Ranking:
    # With labels as plus and minus one, a dot product is their number less twice the Hamming distance.
    return best_of((2.0 * queries - 1) @ (2.0 * items - 1).T, k)


def label_overlap(queries: NDArray[np.bool_], retrieved: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Precision and recall, along the last axis, of labels of shape (queries, labels) and (queries, k, labels)."""
    shared = (queries[:, None] & retrieved).sum(-1)
    overlap: NDArray[np.float64] = np.stack(
        [shared / retrieved.sum(-1).clip(1), shared / queries.sum(-1).clip(1)[:, None]], axis=-1
    )
    return overlap


def f_score(precision: float, recall: float, beta: float) -> float:
    return (1 + beta**2) * precision * recall / (beta**2 * precision + recall or 1)
