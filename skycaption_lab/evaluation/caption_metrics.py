"""BLEU, ROUGE-L and CIDEr-D, from 0 upwards and not multiplied by 100."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from skycaption.text.tokeniser import Sentence

ORDERS = (1, 2, 3, 4)
_SMOOTHING = 0.1
_ROUGE_BETA = 1.2
_CIDER_SIGMA = 6.0


@lru_cache(maxsize=1 << 17)
def _grams(sentence: Sentence, order: int) -> Counter[Sentence]:
    return Counter(sentence[start : start + order] for start in range(len(sentence) - order + 1))


def bleu_counts(candidate: Sentence, references: Sequence[Sentence]) -> list[int]:
    """What BLEU is made of: four counts of matched n-grams, four of all n-grams, and the closest reference length."""
    matches = [
        sum(
            min(count, max(_grams(reference, order)[gram] for reference in references))
            for gram, count in _grams(candidate, order).items()
        )
        for order in ORDERS
    ]
    closest = min((len(reference) for reference in references), key=lambda n: (abs(n - len(candidate)), n))
    return [*matches, *(max(len(candidate) - order + 1, 0) for order in ORDERS), closest]


def bleu(counts: NDArray[np.int64] | NDArray[np.float64], smoothing: float = 1e-15) -> NDArray[np.float64]:
    """BLEU-1 to BLEU-4 (Papineni et al. 2002) along the last axis. Sum `bleu_counts` first for a corpus score."""
    matches, totals = counts[..., :4], counts[..., 4:8].clip(1)
    precisions = np.where(matches > 0, matches, smoothing) / totals
    brevity = np.exp(np.minimum(0, 1 - counts[..., 8:] / totals[..., :1]))
    scores: NDArray[np.float64] = brevity * np.exp(np.log(precisions).cumsum(-1) / ORDERS) * (matches[..., :1] > 0)
    return scores


def sentence_bleu(pairs: Sequence[tuple[Sentence, Sentence]]) -> NDArray[np.float64]:
    """BLEU-1 to BLEU-4 of each (candidate, reference), with the first smoothing method of Chen and Cherry (2014)."""
    return bleu(np.array([bleu_counts(candidate, [reference]) for candidate, reference in pairs]), _SMOOTHING)


def _longest_common_subsequence(first: Sentence, second: Sentence) -> int:
    above = [0] * (len(second) + 1)
    for word in first:
        row = [0]
        for column, other in enumerate(second):
            row.append(above[column] + 1 if word == other else max(row[-1], above[column + 1]))
        above = row
    return above[-1]


def rouge_l(candidate: Sentence, references: Sequence[Sentence]) -> float:
    """ROUGE-L (Lin 2004) as COCO scores it: from the best precision and the best recall over the references."""
    common = [_longest_common_subsequence(candidate, reference) for reference in references]
    if not any(common):
        return 0.0
    precision = max(common) / len(candidate)
    recall = max(length / len(reference) for length, reference in zip(common, references, strict=True))
    return (1 + _ROUGE_BETA**2) * precision * recall / (recall + _ROUGE_BETA**2 * precision)


def cider(candidates: Sequence[Sentence], references: Sequence[Sequence[Sentence]]) -> NDArray[np.float64]:
    """CIDEr-D (Vedantam et al. 2015) of each candidate. The rarity of n-grams comes from these references."""
    pictures = Counter(
        gram for group in references for gram in {g for sentence in group for n in ORDERS for g in _grams(sentence, n)}
    )

    def weigh(sentence: Sentence, order: int) -> dict[Sentence, float]:
        return {
            gram: count * math.log(len(references) / max(pictures[gram], 1))
            for gram, count in _grams(sentence, order).items()
        }

    def likeness(candidate: Sentence, reference: Sentence, order: int) -> float:
        ours, theirs = weigh(candidate, order), weigh(reference, order)
        overlap = sum(min(weight, theirs[gram]) * theirs[gram] for gram, weight in ours.items() if gram in theirs)
        norms = math.hypot(*ours.values()) * math.hypot(*theirs.values())
        return overlap / (norms or 1) * math.exp(-(((len(candidate) - len(reference)) / _CIDER_SIGMA) ** 2) / 2)

    return 10 * np.array(
        [
            np.mean([likeness(candidate, reference, order) for reference in group for order in ORDERS])
            for candidate, group in zip(candidates, references, strict=True)
        ]
    )
