"""Scoring a trained model on pictures that it has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from captioner_svc.captions.confidence import Subjects
from skycaption.model.training_data import CaptionedImages, Embeddings
from skycaption.modes import Mode
from skycaption.text.tokeniser import Sentence, tokenise
from skycaption.values import Description, GeneratedCaption
from skycaption_lab.data.collection import Sample
from skycaption_lab.evaluation.caption_metrics import ORDERS, bleu, bleu_counts, cider, rouge_l
from skycaption_lab.evaluation.details import JudgedQuery, detail_queries
from skycaption_lab.evaluation.ranking import WITHOUT_WMD, Ranking, Searcher
from skycaption_lab.evaluation.tables import Estimate, Table

_K = 10
_RECALL_AT = (1, 5, 10)
_CONFIDENCE_BANDS = {"under .5": (0.0, 0.5), ".5 to .8": (0.5, 0.8), ".8 and over": (0.8, 1.1), "all": (0.0, 1.1)}


@dataclass(frozen=True, slots=True)
class Scoring:
    """`descriptions` and `sentences` are the model's of `samples`, and `searcher` holds the descriptions."""

    samples: Sequence[Sample]
    descriptions: Sequence[Description]
    sentences: Sequence[GeneratedCaption]
    searcher: Searcher

    def captions(self) -> Table:
        written, true = self._written(), [sample.sentences for sample in self.samples]
        counts = np.array([bleu_counts(*pair) for pair in zip(written, true, strict=True)])

        def corpus_bleu(order: int) -> Estimate:
            return Estimate.of(counts, lambda mean: float(bleu(mean * len(counts))[order - 1]))

        row = {f"BLEU-{order}": corpus_bleu(order) for order in ORDERS}
        row["ROUGE-L"] = Estimate.of([rouge_l(*pair) for pair in zip(written, true, strict=True)])
        row["CIDEr"] = Estimate.of(cider(written, true))
        note = f"The decoder's best sentence for {len(written):,} pictures against all their true ones, times 100."
        return Table("Captions", note, {"first caption": row}, percent=True)

    def confidence(self) -> Table | None:
        if self.sentences[0].confidence is None:
            return None
        stated = np.array([sentence.confidence for sentence in self.sentences])
        true = [sample.sentences for sample in self.samples]
        vectors = np.stack([description.vector for description in self.descriptions])
        right = Subjects.learn(CaptionedImages(Embeddings.of_vectors(vectors), true)).right(self._written(), true)
        rows: dict[str, dict[str, Estimate]] = {"share of pictures": {}, "mean confidence": {}, "right subject": {}}
        for band, (low, high) in _CONFIDENCE_BANDS.items():
            if (within := (low <= stated) & (stated < high)).any():
                for row, values in zip(rows.values(), (within, stated[within], right[within]), strict=True):
                    row[band] = Estimate.of(values)
        note = "By that sentence's confidence. Its subject is right if its words look like the true captions' words."
        return Table("Confidence", note, rows)

    def recall(self, pictures: Sequence[int]) -> list[Table]:
        """The true captions of the given pictures are the sentences."""
        owners = np.array([row for row in pictures for _ in self.samples[row].sentences])
        texts = [text for row in pictures for text in self.samples[row].record.captions]
        sizes = f"{len(texts):,} true captions and {len(self.samples):,} pictures, in per cent."

        def table(title: str, hits: Mapping[str, NDArray[np.bool_]], askers: NDArray[np.int64]) -> Table:
            # Pictures are resampled and not captions, as one picture's captions succeed or fail together.
            def share(found: NDArray[np.bool_]) -> Estimate:
                tallies = np.column_stack([np.bincount(askers, found), np.bincount(askers)])[list(pictures)]
                return Estimate.of(tallies, lambda mean: float(mean[0] / mean[1]))

            rows = {name: {f"R@{k}": share(hit[:, :k].sum(1) > 0) for k in _RECALL_AT} for name, hit in hits.items()}
            return Table(title, sizes, rows, percent=True, curve=True)

        askers = np.array(pictures)
        forward, backward = self.searcher.by_text(texts, _K), self.searcher.texts_by_image(texts, _K)
        return [
            table("Text to image", {name: rows == owners[:, None] for name, rows in forward.items()}, owners),
            table(
                "Image to text", {n: owners[rows[askers]] == askers[:, None] for n, rows in backward.items()}, askers
            ),
        ]

    def precision(self, title: str, queries: Sequence[JudgedQuery]) -> Table | None:
        if not queries:
            return None
        rankings = self.searcher.by_text([query.text for query in queries], _K)
        scores = {name: _precisions(ranking, queries) for name, ranking in rankings.items()}
        return _by_kind(f"{title}: precision at {_K}", f"Over {len(self.samples):,} pictures.", scores, queries)

    def details(self) -> list[Table | None]:
        queries = detail_queries([sample.sentences for sample in self.samples])
        return [self.precision("Counts, colours and relations", queries), self._contrasts(queries)]

    def _contrasts(self, queries: Sequence[JudgedQuery]) -> Table | None:
        if not (queries := [query for query in queries if query.rivals]):
            return None
        scores = {}
        for name, ranking in self.searcher.by_text([query.text for query in queries], len(self.samples)).items():
            places = zip(ranking.argsort(1), queries, strict=True)
            scores[name] = np.array(
                [(place[list(query.relevant), None] < place[list(query.rivals)]).mean() for place, query in places]
            )
        note = 'How often a picture with "two tennis courts" ranks above one with another number of them. Chance is .5.'
        return _by_kind("Counts and colours: right against rival", note, scores, queries)

    def _written(self) -> list[Sentence]:
        return [tuple(tokenise(sentence.text)) for sentence in self.sentences]


def _precisions(ranking: Ranking, queries: Sequence[JudgedQuery]) -> NDArray[np.float64]:
    return np.array([np.isin(rows, list(query.relevant)).mean() for rows, query in zip(ranking, queries, strict=True)])


def _by_kind(title: str, note: str, scores: dict[str, NDArray[np.float64]], queries: Sequence[JudgedQuery]) -> Table:
    kinds = np.array([query.kind for query in queries])
    groups = {kind: kinds == kind for kind in dict.fromkeys(kinds.tolist())}
    if len(groups) > 1:
        groups["all"] = np.ones(len(kinds), dtype=bool)
    if WITHOUT_WMD in scores:
        scores = scores | {"gain from WMD": scores[Mode.HYBRID] - scores[WITHOUT_WMD]}
    rows = {
        name: {f"{kind} ({within.sum()})": Estimate.of(values[within]) for kind, within in groups.items()}
        for name, values in scores.items()
    }
    return Table(title, f"{note} Each column's heading has its number of queries.", rows)
