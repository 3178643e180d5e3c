"""Choosing among a picture's drafts: the best is the one that shares most with the others.

This is minimum Bayes risk decoding, with a CIDEr-like cosine between weighted n-grams as the gain.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from captioner_svc.captions.decoders import BOUNDARY

LONGEST = 4
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LENGTH_TOLERANCE = 6.0


def _distinct_grams(tokens: NDArray[np.int64], length: int) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
    """The hash of each distinct n-gram in each row of tokens, and that row."""
    windows = np.lib.stride_tricks.sliding_window_view(tokens.astype(np.uint64), length, axis=1)
    hashes = np.zeros(windows.shape[:2], dtype=np.uint64)
    for position in range(length):
        hashes = (hashes + windows[..., position]) * _MULTIPLIER
    hashes[windows[..., -1] == BOUNDARY] = 0
    hashes.sort(axis=1)
    rows, columns = np.nonzero(np.diff(hashes, axis=1, prepend=np.uint64(0)))
    return rows, hashes[rows, columns]


def _pair_keys(owners: NDArray[np.int64], grams: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return grams + owners.astype(np.uint64)


@dataclass(frozen=True, slots=True)
class Consensus:
    """The sorted hashes of the training captions' n-grams, and how rare each is, as a share of an unseen one's."""

    grams: NDArray[np.uint64]
    rarity: NDArray[np.float16]

    @classmethod
    def learn(cls, tokens: NDArray[np.int64], pictures: NDArray[np.int64]) -> Self:
        """From the training captions, and the picture of each."""
        found = []
        for length in range(1, LONGEST + 1):
            rows, grams = _distinct_grams(tokens, length)
            found.append(grams[np.unique(_pair_keys(pictures[rows], grams), return_index=True)[1]])
        grams, counts = np.unique(np.concatenate(found), return_counts=True)
        keep = counts >= min(3, counts.max())
        return cls(grams[keep], (1 - np.log(counts[keep]) / np.log(pictures.max() + 2)).astype(np.float16))

    def scores(self, drafts: NDArray[np.int64]) -> NDArray[np.float64]:
        """For tokens of shape (pictures, drafts, words), each draft's mean likeness to the picture's other drafts."""
        pictures, count, words = drafts.shape
        tokens = drafts.reshape(-1, words)
        total = np.zeros(len(tokens))
        for length in range(1, LONGEST + 1):
            rows, grams = _distinct_grams(tokens, length)
            places = np.searchsorted(self.grams, grams).clip(max=len(self.grams) - 1)
            weights = np.where(self.grams[places] == grams, self.rarity[places], 1).astype(np.float64)
            weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
            shared = np.unique(_pair_keys(rows // count, grams), return_inverse=True)[1]
            others = np.bincount(shared, weights)[shared] - weights
            total += np.bincount(rows, weights * others, minlength=len(tokens))
        lengths = (drafts != BOUNDARY).sum(-1)
        alike = np.exp(-(((lengths[:, :, None] - lengths[:, None]) / _LENGTH_TOLERANCE) ** 2) / 2).mean(-1)
        scores: NDArray[np.float64] = total.reshape(pictures, count) * alike / (LONGEST * max(count - 1, 1))
        return scores
