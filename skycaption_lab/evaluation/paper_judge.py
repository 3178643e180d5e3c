"""The paper's measure of a retrieved picture: BLEU between its true captions and the query's (section IV-D)."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from encoder_svc.words.lexicon import Lexicon
from matcher_svc.index import transport
from skycaption.model.progress import Report
from skycaption.text.tokeniser import Sentence
from skycaption_lab.evaluation.caption_metrics import sentence_bleu
from skycaption_lab.evaluation.ranking import Ranking


class BleuJudge:
    """Each caption of the query is paired with the retrieved picture's caption that is closest to it by WMD."""

    def __init__(
        self, lexicon: Lexicon, queries: Sequence[Sequence[Sentence]], items: Sequence[Sequence[Sentence]]
    ) -> None:
        self._lexicon = lexicon
        self._queries = queries
        self._items = [tuple(dict.fromkeys(captions)) for captions in items]
        self._encode = cache(self._points)

    def scores(self, ranking: Ranking, report: Report) -> NDArray[np.float64]:
        """BLEU-1 to BLEU-4, of shape (queries, retrieved, 4)."""
        scores = []
        for captions, rows in zip(self._queries, ranking, strict=True):
            retrieved = [self._items[row] for row in rows]
            closest = {caption: self._closest(caption, retrieved) for caption in set(captions)}
            bleus = {caption: sentence_bleu([(each, caption) for each in found]) for caption, found in closest.items()}
            scores.append(np.mean([bleus[caption] for caption in captions], axis=0))
            report(len(scores), len(ranking), "")
        return np.array(scores)

    def _points(self, sentence: Sentence) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        bag = self._lexicon.bag(sentence)
        return bag.weights, np.array([self._lexicon.vector(word) for word in bag.words], dtype=np.float64)

    def _closest(self, caption: Sentence, pictures: Sequence[Sequence[Sentence]]) -> list[Sentence]:
        weights, points = self._encode(caption)

        @cache
        def distance(other: Sentence) -> float:
            other_weights, other_points = self._encode(other)
            gaps = points[:, None] - other_points
            return transport(weights, other_weights, np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps)))[0]

        return [min(options, key=distance) if len(options) > 1 else options[0] for options in pictures]
