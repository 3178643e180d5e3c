"""The predictor of the preposition between two objects. It needs only numpy."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from captioner_svc.relations.geometry import Pairs, extended
from skycaption.errors import InvalidInputError, ModelError
from skycaption.model.linalg import Matrix

SHIPPED = Path(__file__).with_name("predictor")

_WORDS, _WEIGHTS = "words.json", "weights.safetensors"


@dataclass(frozen=True, slots=True)
class Predictor:
    """The mean of a few small networks over the boxes' geometry and both labels' word vectors.

    `arrays` holds `labels` (a vector a label), the geometry's `mean` and `deviation`, and for each layer from 0
    `weights.N` of shape (networks, inputs, outputs) and `biases.N` of shape (networks, 1, outputs).
    """

    labels: Sequence[str]
    prepositions: Sequence[str]
    arrays: Mapping[str, Matrix]

    @classmethod
    def load(cls, folder: Path = SHIPPED) -> Self:
        try:
            words = json.loads((folder / _WORDS).read_bytes())
            arrays = {name: array.astype(np.float32) for name, array in load_file(folder / _WEIGHTS).items()}
            return cls(words["labels"], words["prepositions"], arrays)
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise ModelError(
                f"{folder} holds no preposition predictor, or a damaged one. Copy it again, or train a new one."
            ) from error

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        words = {"labels": self.labels, "prepositions": self.prepositions}
        (folder / _WORDS).write_text(json.dumps(words) + "\n", encoding="utf-8")
        arrays = {name: array.astype(np.float16, order="C") for name, array in self.arrays.items()}
        (folder / _WEIGHTS).write_bytes(save(arrays))

    def inputs(self, subjects: Sequence[str], objects: Sequence[str], pairs: Pairs) -> Matrix:
        rows = {label: row for row, label in enumerate(self.labels)}
        if unknown := {*subjects, *objects} - rows.keys():
            raise InvalidInputError(
                f"The preposition predictor does not know the label {min(unknown)!r}. Train one on data that has it."
            )
        geometry = (extended(pairs) - self.arrays["mean"]) / self.arrays["deviation"]
        words = (self.arrays["labels"][[rows[label] for label in labels]] for labels in (subjects, objects))
        return np.column_stack([geometry, *words]).astype(np.float32)

    def chances(self, subjects: Sequence[str], objects: Sequence[str], pairs: Pairs) -> Matrix:
        """A row for each pair, with a column for each preposition. Each row sums to one."""
        values = self.inputs(subjects, objects, pairs)
        for layer in range(sum(name.startswith("weights.") for name in self.arrays)):
            active = np.maximum(values, 0) if layer else values
            values = active @ self.arrays[f"weights.{layer}"] + self.arrays[f"biases.{layer}"]
        odds = np.exp(values - values.max(-1, keepdims=True))
        chances: Matrix = (odds / odds.sum(-1, keepdims=True)).mean(0)
        return chances

    def predict(self, subjects: Sequence[str], objects: Sequence[str], pairs: Pairs) -> list[str]:
        return [self.prepositions[column] for column in self.chances(subjects, objects, pairs).argmax(1)]
