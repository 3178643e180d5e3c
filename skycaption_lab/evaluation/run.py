"""One run of `skycaption evaluate`, from a data set to saved tables."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skycaption.model import ModelFolder
from skycaption.model.config import BackboneConfig
from skycaption.model.progress import Stages
from skycaption.model.training_data import Embeddings
from skycaption_lab.data.collection import Collection
from skycaption_lab.data.features import Features
from skycaption_lab.data.splits import Split
from skycaption_lab.evaluation.class_queries import class_name_queries, read_class_queries
from skycaption_lab.evaluation.paper_protocol import PaperProtocol
from skycaption_lab.evaluation.plot import draw
from skycaption_lab.evaluation.ranking import Searcher, describe
from skycaption_lab.evaluation.scoring import Scoring
from skycaption_lab.evaluation.tables import Table, as_markdown
from skycaption_lab.training.recipes import Recipe


@dataclass(frozen=True, slots=True)
class Evaluation:
    """`supplied` is a .npy file of vectors. At most `max_queries` pictures, picked at random, ask or are asked for."""

    collection: Collection
    features: Features
    supplied: Path | None
    stages: Stages
    max_queries: int | None
    seed: int

    def score(self, model: ModelFolder, rows: Sequence[int], queries: Path | None) -> list[Table]:
        """How well a trained model captions and finds the given samples."""
        samples = [self.collection.samples[row] for row in rows]
        judged = read_class_queries(queries, samples) if queries else class_name_queries(samples)
        embeddings = self._embeddings(model.config.backbone, rows, self.supplied)
        descriptions = describe(model, embeddings, self.stages("Captioning"))
        scoring = Scoring(samples, descriptions, Searcher(model, descriptions, self.features, self.stages))
        tables = [
            scoring.captions(),
            scoring.confidence(),
            *scoring.recall(self._some(range(len(samples)))),
            scoring.precision("Class queries", judged),
            *scoring.details(),
        ]
        return [table for table in tables if table]

    def paper_protocol(self, recipes: Sequence[Recipe], split: Split, glove: Path | None, out: Path) -> list[Table]:
        """Train each recipe on the split, and compare them. Supplied vectors are the last recipe's."""
        rows = [*split.train, *split.val, *self._some(split.test)]
        train, val, test = np.split(np.arange(len(rows)), np.cumsum([len(split.train), len(split.val)]))
        samples = [self.collection.samples[row] for row in rows]
        used = Split(train.tolist(), val.tolist(), test.tolist())
        protocol = PaperProtocol(samples, used, self.features, self.stages, out, self.seed)
        # The last first, so that a file of the wrong vectors is refused at once.
        embeddings = [
            self._embeddings(recipe.config.backbone, rows, self.supplied if recipe is recipes[-1] else None)
            for recipe in reversed(recipes)
        ]
        for recipe, seen in zip(recipes, reversed(embeddings), strict=True):
            protocol.add(recipe, seen, self.collection.path.name, glove)
        return protocol.tables()

    def _embeddings(self, backbone: BackboneConfig, rows: Sequence[int], supplied: Path | None) -> Embeddings:
        if supplied:
            return Embeddings.of_vectors(self.features.supplied(backbone, self.collection, supplied)[list(rows)])
        return self.features.pictures(backbone, [self.collection.samples[row] for row in rows])

    def _some(self, rows: Sequence[int]) -> list[int]:
        picked = np.random.RandomState(self.seed).permutation(len(rows))[: self.max_queries]
        return sorted(rows[index] for index in picked)


def save_results(tables: Sequence[Table], facts: dict[str, Any], out: Path) -> dict[str, Any]:
    """Write the tables as Markdown, JSON and a plot, and return the JSON."""
    results = facts | {"tables": [table.as_json() for table in tables]}
    (out / "results.json").write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")
    (out / "results.md").write_text(as_markdown(tables) + "\n", encoding="utf-8")
    draw([table for table in tables if table.plotted], out / "results.png")
    return results
