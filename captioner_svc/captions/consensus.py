"""Choosing among a picture's drafts: the best is the one that shares most with the others.

This is minimum Bayes risk decoding, with a CIDEr-like cosine between weighted n-grams as the gain.
"""

from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from captioner_svc.captions.decoders import BOUNDARY

LONGEST = 4
# torch has no sums without a sign, and these wrap round to the same bits.
_MULTIPLIER = 0x9E3779B97F4A7C15 - 2**64
_LENGTH_TOLERANCE = 6.0


def _distinct_grams(tokens: Tensor, length: int) -> Tensor:
    """Along the last axis, the hash of each distinct n-gram, and zero in the places that are left."""
    windows = tokens.unfold(-1, length, 1)
    hashes = torch.zeros_like(windows[..., 0])
    for position in range(length):
        hashes = (hashes + windows[..., position]) * _MULTIPLIER
    hashes = hashes.masked_fill(windows[..., -1] == BOUNDARY, 0).sort(-1).values
    return hashes.masked_fill(hashes == functional.pad(hashes[..., :-1], (1, 0)), 0)


class Consensus:
    """The sorted hashes of the training captions' n-grams, and how rare each is, as a share of an unseen one's."""

    def __init__(
        self, grams: NDArray[np.uint64], rarity: NDArray[np.float16], device: torch.device | None = None
    ) -> None:
        self.grams, self.rarity = grams, rarity
        self._grams, order = torch.tensor(grams.view(np.int64), device=device).sort()
        self._rarity = torch.tensor(rarity, device=device).double()[order]

    @classmethod
    def learn(cls, tokens: NDArray[np.int64], pictures: NDArray[np.int64]) -> Self:
        """From the training captions, and the picture of each."""
        found = []
        for length in range(1, LONGEST + 1):
            hashes = _distinct_grams(torch.tensor(tokens), length).numpy().view(np.uint64)
            grams, owners = hashes[hashes != 0], pictures[hashes.nonzero()[0]].astype(np.uint64)
            found.append(grams[np.unique(grams + owners, return_index=True)[1]])
        grams, counts = np.unique(np.concatenate(found), return_counts=True)
        keep = counts >= min(3, counts.max())
        return cls(grams[keep], (1 - np.log(counts[keep]) / np.log(pictures.max() + 2)).astype(np.float16))

    def scores(self, drafts: Tensor) -> Tensor:
        """For tokens of shape (pictures, drafts, words), each draft's mean likeness to the picture's other drafts."""
        total = torch.stack([self._shared(_distinct_grams(drafts, 1 + extra)) for extra in range(LONGEST)]).sum(0)
        lengths = (drafts != BOUNDARY).sum(-1).double()
        alike = (-(((lengths[:, :, None] - lengths[:, None]) / _LENGTH_TOLERANCE) ** 2) / 2).exp().mean(-1)
        return total * alike / (LONGEST * max(drafts.shape[1] - 1, 1))

    def _shared(self, grams: Tensor) -> Tensor:
        """The sum of each draft's cosines with the others."""
        grams = grams.contiguous()
        places = torch.searchsorted(self._grams, grams).clamp(max=len(self._grams) - 1)
        weights = self._rarity[places].where(self._grams[places] == grams, 1)
        weights = functional.normalize(weights * (grams != 0), dim=2)
        # Once a picture's grams are sorted, the weights of each lie side by side.
        ordered, order = grams.flatten(1).sort(1)
        running = functional.pad(weights.flatten(1).gather(1, order).cumsum(1), (1, 0))
        starts, ends = (torch.searchsorted(ordered, grams.flatten(1), right=right) for right in (False, True))
        others = (running.gather(1, ends) - running.gather(1, starts)).view_as(weights) - weights
        return (weights * others).sum(2)
