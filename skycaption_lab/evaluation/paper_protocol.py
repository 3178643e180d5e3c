"""The experiment of Hoxha, Melgani and Demir (2020), section IV.

Everything is trained on the split's training pictures. These and the validation pictures are the archive, and test
pictures are the queries.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from encoder_svc.model import TextModel
from encoder_svc.words.lexicon import Lexicon
from encoder_svc.words.training import fasttext_table, glove_table
from skycaption.model import ModelFolder, Part
from skycaption.model.config import LexiconConfig
from skycaption.model.folder import PartName
from skycaption.model.progress import Stages
from skycaption.model.training_data import Embeddings
from skycaption.modes import Mode
from skycaption.values import Description
from skycaption_lab.data.collection import Sample
from skycaption_lab.data.features import Features
from skycaption_lab.data.splits import Split
from skycaption_lab.evaluation.caption_metrics import ORDERS
from skycaption_lab.evaluation.multilabel import (
    by_hamming_distance,
    f_score,
    label_matrix,
    label_overlap,
    predict_labels,
)
from skycaption_lab.evaluation.paper_judge import BleuJudge
from skycaption_lab.evaluation.ranking import ItemIndex, Ranking, Searcher, as_item, describe
from skycaption_lab.evaluation.tables import Estimate, Table
from skycaption_lab.training.recipes import Recipe
from skycaption_lab.training.trainer import Trainer, examples_of

RETRIEVED = (1, 5, 10, 15, 20)

_LABEL_MEASURES: dict[str, Callable[[NDArray[np.float64]], float]] = {
    "precision": lambda mean: float(mean[0]),
    "recall": lambda mean: float(mean[1]),
    "F1": lambda mean: f_score(float(mean[0]), float(mean[1]), 1),
    "F2": lambda mean: f_score(float(mean[0]), float(mean[1]), 2),
}


@dataclass(slots=True)
class PaperProtocol:
    """Add each recipe to compare, then ask for the tables. Models are saved in `out`."""

    samples: Sequence[Sample]
    split: Split
    features: Features
    stages: Stages
    out: Path
    seed: int
    _rankings: dict[str, Ranking] = field(default_factory=dict)
    _judge_words: Lexicon | None = None
    _glove_note: str = ""

    @property
    def _archive(self) -> list[int]:
        return sorted([*self.split.train, *self.split.val])

    def add(self, recipe: Recipe, embeddings: Embeddings, source: str, glove: Path | None) -> None:
        """`embeddings` are the recipe's backbone's, for all samples."""
        name = recipe.config.recipe
        train = examples_of(self.samples, embeddings, self.split.train)
        self._judge_words = self._judge_words or Lexicon(
            "fasttext", LexiconConfig(), fasttext_table(train, self.seed).part()
        )
        glove_words = glove_table(glove, train) if glove and name == "paper" else None
        trainer = Trainer(recipe, self.features, self.stages)
        model = trainer.train(self.samples, embeddings, self.split, self.out / name, [source]).folder
        archive = describe(model, embeddings[self._archive], self.stages("Captioning the archive"))
        queries = describe(model, embeddings[self.split.test], self.stages("Captioning the queries"))
        if name == "default":
            searcher = Searcher(model, archive, self.features, self.stages)
            rankings = searcher.by_image(queries, max(RETRIEVED), list(Mode))
            self._rankings |= {f"default, {way}": ranking for way, ranking in rankings.items()}
            return
        self._add_paper("fastText", model, archive, queries)
        if glove_words:
            config = model.config.model_copy(update={"name": "paper-glove", "words": "glove"})
            parts: dict[PartName, Part] = {"captioner": model.part("captioner"), "encoder": glove_words.part()}
            card = "# paper-glove\n\nThe model in ../paper, with GloVe's word vectors.\n"
            self._add_paper("GloVe", ModelFolder.write(self.out / config.name, config, parts, card), archive, queries)
            used = {word for sample in self.samples for sentence in sample.sentences for word in sentence}
            lacking = len(used - set(glove_words.words))
            self._glove_note = (
                f" GloVe lacks {lacking:,} of the captions' {len(used):,} distinct words, and skips them."
            )
        if (labels := label_matrix(self.samples)).size:
            predicted = predict_labels(
                embeddings.vectors, labels, self.split, self.seed, self.stages("Training the label head")
            )
            ranking = by_hamming_distance(predicted[self.split.test], predicted[self._archive], max(RETRIEVED))
            self._rankings["multi-label baseline"] = ranking

    def tables(self) -> list[Table]:
        note = (
            f"{len(self.split.test):,} test pictures ask, in an archive of "
            f"{len(self._archive):,}. Means over the first k retrieved."
        )
        return [*self._bleu_tables(note + self._glove_note), *self._label_tables(note)]

    def _add_paper(
        self, words: str, model: ModelFolder, archive: Sequence[Description], queries: Sequence[Description]
    ) -> None:
        searcher = Searcher(model, archive, self.features, self.stages)
        self._rankings[f"paper, {words}"] = searcher.by_image(queries, max(RETRIEVED), [Mode.WMD])[Mode.WMD]
        # The upper bound: one true caption of each picture, picked at random, stands in for the generated one.
        rng, encoder = np.random.default_rng(self.seed), TextModel(model)
        picked = [sample.record.captions[rng.integers(len(sample.sentences))] for sample in self.samples]
        index = ItemIndex(
            encoder, [as_item(picked[row], item.vector) for row, item in zip(self._archive, archive, strict=True)]
        )
        asked = [encoder.text_query(picked[row], Mode.WMD) for row in self.split.test]
        report = self.stages("Searching, true captions")
        self._rankings[f"true captions, {words}"] = index.rank(asked, max(RETRIEVED), report)

    def _bleu_tables(self, note: str) -> list[Table]:
        if not self._judge_words:
            return []
        queries, items = ([self.samples[row].sentences for row in rows] for rows in (self.split.test, self._archive))
        judge = BleuJudge(self._judge_words, queries, items)
        scores = {name: judge.scores(rows, self.stages(f"Scoring {name}")) for name, rows in self._rankings.items()}
        return [
            _curve(f"BLEU-{order}", note, {name: each[..., order - 1] for name, each in scores.items()}, float)
            for order in ORDERS
        ]

    def _label_tables(self, note: str) -> list[Table]:
        labels = label_matrix(self.samples)
        if not labels.size:
            return []
        asked, held = labels[self.split.test], labels[self._archive]
        overlaps = {name: label_overlap(asked, held[ranking]) for name, ranking in self._rankings.items()}
        return [_curve(f"Labels: {name}", note, overlaps, measure) for name, measure in _LABEL_MEASURES.items()]


def _curve(
    title: str, note: str, scores: dict[str, NDArray[np.float64]], measure: Callable[[NDArray[np.float64]], float]
) -> Table:
    rows = {
        name: {f"k = {k}": Estimate.of(values[:, :k].mean(1), measure) for k in RETRIEVED}
        for name, values in scores.items()
    }
    return Table(title, note, rows, curve=True)
