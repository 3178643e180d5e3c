"""How well the main text of real pages is found."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gateway.describe.page_text import main_text, read_html
from skycaption.text.tokeniser import tokenise
from skycaption_lab.evaluation.describing.data import PageRow, read_bytes
from skycaption_lab.evaluation.tables import Estimate, Table

_SHINGLE = 4


def precision_and_recall(found: str, truth: str) -> tuple[float, float]:
    """Of runs of four words, so that order counts and common words earn nothing by chance."""
    ours, theirs = _shingles(found), _shingles(truth)
    shared = (ours & theirs).total()
    return shared / max(ours.total(), 1), shared / max(theirs.total(), 1)


def score_extraction(folder: Path, rows: Sequence[PageRow]) -> Table:
    extracted = {
        "boilerpipe": [row.boilerpipe for row in rows],
        "ours (trafilatura)": [main_text(read_html(read_bytes(folder / row.page))) for row in rows],
    }
    cells = {}
    for name, texts in extracted.items():
        pairs = np.array([precision_and_recall(text, row.text) for text, row in zip(texts, rows, strict=True)])
        cells[name] = {
            "precision": Estimate.of(pairs[:, 0]),
            "recall": Estimate.of(pairs[:, 1]),
            "F1": Estimate.of(pairs, _f1),
        }
    return Table("Main text", f"Runs of four words against the true text, as means over {len(rows)} real pages.", cells)


def _shingles(text: str) -> Counter[tuple[str, ...]]:
    words = tokenise(text)
    return Counter(tuple(words[start : start + _SHINGLE]) for start in range(len(words) - _SHINGLE + 1))


def _f1(means: NDArray[np.float64]) -> float:
    return float(2 * means.prod() / (means.sum() or 1))
