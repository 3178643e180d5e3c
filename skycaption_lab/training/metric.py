"""Learns how far apart two dates' cells are, after KISSME (Koestinger et al. 2012)."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from captioner_svc.embedding.cells import CellCoder
from encoder_svc.contrast.metric import Metric, name_of
from skycaption.errors import InvalidInputError
from skycaption.model import ModelFolder
from skycaption.model.ground import Ground
from skycaption.model.linalg import Matrix
from skycaption_lab.data.features import Features
from skycaption_lab.data.pairs import CHANGED_SHARE, Pair

_AXES = 32
# Towards plain distance, in mean variances. It keeps what the pairs lack from counting for nothing.
_SHRINKAGE = 1.5


def learn_metric(folder: ModelFolder, features: Features, pairs: Sequence[Pair]) -> Metric:
    """The axes come from the 'train' pairs, and the odds from the 'val' pairs. Each picture is one tile."""
    if not (ground := Ground.of(folder.config.ground, folder.part("captioner"))):
        raise InvalidInputError(f"The model '{folder.name}' keeps no cells. Name one that does.")
    train, val = (
        _cells(folder, ground, features, [pair for pair in pairs if pair.split == split]) for split in ("train", "val")
    )
    # A pair that changed all over shows one kind of change, and must not outweigh many that show others.
    counts = np.broadcast_to(train[2].sum(1, keepdims=True), train[2].shape)
    axes = telling_axes(train[1] - train[0], train[2].ravel(), counts[train[2]] ** -0.5)
    before, after = val[0] @ axes, val[1] @ axes
    apart, first, second = (np.linalg.norm(each, axis=1) for each in (after - before, before, after))
    odds = LogisticRegression().fit(np.log(np.column_stack([apart, first + second]) + 1e-12), val[2].ravel())
    for_apart, for_size = odds.coef_[0]
    return Metric(name_of(folder.config.backbone), ground.axes @ axes, for_apart, for_size, odds.intercept_[0])


def telling_axes(differences: Matrix, changed: NDArray[np.bool_], weights: NDArray[np.float64]) -> Matrix:
    """`weights` are those of the changed rows.

    Let differences be Gaussian, with one spread where the ground changed and another where not. The log of the ratio
    of their likelihoods is then half the square of a difference's length along these axes, plus a constant.
    """
    same = differences[~changed].T @ differences[~changed] / (~changed).sum()
    other = differences[changed].T * weights @ differences[changed] / weights.sum()
    even = _SHRINKAGE * np.trace(same) / len(same) * np.eye(len(same))
    ratios, axes = linalg.eigh(other + even, same + even)
    telling: Matrix = (axes * np.sqrt((1 - 1 / ratios).clip(0)))[:, ::-1][:, :_AXES].astype(np.float32)
    return telling


def _cells(
    folder: ModelFolder, ground: Ground, features: Features, pairs: Sequence[Pair]
) -> tuple[Matrix, Matrix, NDArray[np.bool_]]:
    """A row for each cell before and after, along the ground's axes, and for each pair which of them changed."""
    if not pairs:
        raise InvalidInputError("It needs pairs marked 'train' and pairs marked 'val'. Give each a 'split'.")
    coder, dates, masks = CellCoder(ground, torch.device("cpu")), [], []
    for pair in pairs:
        pictures = pair.pictures()
        cells = coder.code(torch.from_numpy(features.raw_cells(folder.config.backbone, pictures)).float())
        dates.append([(each.codes * ground.steps)[..., :-1] for each in cells])
        mask = Image.fromarray(pair.changed(pictures[1].shape).astype(np.float32))
        masks.append(np.asarray(mask.resize(cells[0].codes.shape[:2], Image.Resampling.BOX)) >= CHANGED_SHARE)
    before, after = np.moveaxis(np.array(dates), 1, 0).reshape(2, -1, ground.axes.shape[1])
    return before, after, np.reshape(masks, (len(pairs), -1))
