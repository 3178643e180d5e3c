"""The linear algebra that the models share."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Matrix: TypeAlias = NDArray[np.float32]
"""Vectors, one a row."""

_MOST_CLUSTERS = 256
_PICTURES_PER_CLUSTER = 8


def unit(vectors: NDArray[np.floating]) -> Matrix:
    """Vectors scaled to length one along the last axis. A zero vector stays zero."""
    wide = vectors.astype(np.float32)
    scaled: Matrix = wide / np.maximum(np.linalg.norm(wide, axis=-1, keepdims=True), np.float32(1e-12))
    return scaled


def sigmoid(logits: ArrayLike) -> NDArray[np.float64]:
    chances: NDArray[np.float64] = np.exp(-np.logaddexp(0, -np.asarray(logits, dtype=np.float64)))
    return chances


def log_sum_exp(logits: NDArray[np.floating]) -> NDArray[np.float64]:
    """Along the last axis."""
    most = logits.max(-1)
    total: NDArray[np.float64] = most + np.log(np.exp(logits - most[..., None], dtype=np.float64).sum(-1))
    return total


def softmax(logits: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.exp(logits - log_sum_exp(logits)[..., None])


def whitening(vectors: Matrix, size: int, power: float) -> Matrix:
    """A projection of centred vectors onto their first `size` principal axes, with a mean variance of one.

    Each axis is divided by its deviation to the given power: 0 keeps the proportions, and 1 evens them out.
    """
    variances, axes = np.linalg.eigh(np.cov(vectors, rowvar=False, bias=True))
    variances, axes = variances[::-1][:size].clip(0), axes[:, ::-1][:, :size]
    # With fewer pictures than dimensions the last axes are empty, and must not be blown up.
    scales = (variances + 1e-4 * variances[0] + 1e-12) ** (-power / 2)
    projection: Matrix = (axes * scales / np.sqrt(np.mean(variances * scales**2) + 1e-6)).astype(np.float32)
    return projection


def clusters(vectors: Matrix, rng: np.random.Generator) -> tuple[Matrix, list[NDArray[np.int64]]]:
    """k-means of unit vectors: the centres, at unit length, and the rows in each cluster."""
    from sklearn.cluster import KMeans

    count = min(_MOST_CLUSTERS, 1 + len(np.unique(vectors, axis=0)) // _PICTURES_PER_CLUSTER)
    nearest = KMeans(count, init="random", n_init=1, max_iter=10, random_state=rng.integers(2**31)).fit_predict(vectors)
    members = [np.flatnonzero(nearest == cluster) for cluster in np.unique(nearest)]
    return unit(np.stack([vectors[rows].sum(0) for rows in members])), members
