"""The paper's Table 1, and the training and scoring of the predictor that ships."""

import random
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from captioner_svc.relations import geometry
from captioner_svc.relations.detectors import LABELS
from captioner_svc.relations.prepositions import Predictor
from captioner_svc.relations.training import Schedule, Triples, reduced, train
from skycaption.model.progress import Stages
from skycaption.values import Vector
from skycaption_lab.data.features import Features
from skycaption_lab.evaluation.describing.data import PrepositionRow, of_split, read_rows, triples_of
from skycaption_lab.evaluation.tables import Estimate, Table
from skycaption_lab.training.recipes import MINILM

WORD_DIMENSIONS = 48
SVM_ROWS = 3000
_TREES = 50
_LEAF_ROWS = 3
_GEOMETRIES = {
    "Ramisa et al.": geometry.ramisa,
    "Muscat and Belz": geometry.muscat_belz,
    "All geometric features": geometry.union,
}

LabelCodes = Mapping[str, NDArray[np.floating]]


def label_vectors(rows: Sequence[PrepositionRow], features: Features) -> dict[str, Vector]:
    """For the labels of these rows, and for all of the detectors'."""
    labels = sorted({*LABELS.values(), *(row.subject for row in rows), *(row.object for row in rows)})
    return dict(zip(labels, reduced(features.words(MINILM, labels), WORD_DIMENSIONS), strict=True))


def train_predictor(data: Path, features: Features, schedule: Schedule, stages: Stages) -> Predictor:
    rows = of_split(read_rows(data, "prepositions", PrepositionRow), "train")
    return train(triples_of(rows), label_vectors(rows, features), schedule, stages("Training"))


def evaluate(data: Path, predictor: Predictor, features: Features, stages: Stages, seed: int) -> list[Table]:
    rows = read_rows(data, "prepositions", PrepositionRow)
    training, test = of_split(rows, "train"), of_split(rows, "test")
    random.Random(seed).shuffle(training)
    return [
        score_predictor(predictor, training, test),
        *grid(triples_of(training), test, label_vectors(rows, features), stages, seed),
    ]


def score_predictor(predictor: Predictor, training: Sequence[PrepositionRow], test: Sequence[PrepositionRow]) -> Table:
    commonest = Counter(row.preposition for row in training).most_common(1)[0][0]
    labels = set(predictor.labels)
    known = [number for number, row in enumerate(test) if {row.subject, row.object} <= labels]
    guesses = {}
    if known:
        asked = triples_of([test[number] for number in known])
        guesses = dict(zip(known, predictor.predict(asked.subjects, asked.objects, asked.pairs), strict=True))
    return Table(
        "The predictor that describe uses",
        f"Accuracy on {len(test):,} test rows. A row with a label that it lacks ({len(test) - len(known):,} here) is "
        "wrong. Intervals resample images.",
        {
            f'always "{commonest}"': {"accuracy": _accuracy(test, [commonest] * len(test))},
            "predictor": {"accuracy": _accuracy(test, [guesses.get(number, "") for number in range(len(test))])},
        },
        percent=True,
    )


def grid(
    training: Triples, test: Sequence[PrepositionRow], vectors: Mapping[str, Vector], stages: Stages, seed: int
) -> list[Table]:
    """A table for each set of geometric features. `training` is in random order, as the SVM takes its first rows."""
    encodings: dict[str, LabelCodes] = {
        "LE": dict(zip(vectors, np.arange(len(vectors), dtype=float)[:, None], strict=True)),
        "IV": dict(zip(vectors, np.eye(len(vectors)), strict=True)),
        "W2V": vectors,
        "GF": dict.fromkeys(vectors, np.empty(0)),
    }
    classifiers, asked = _classifiers(seed), triples_of(test)
    report, done = stages("Training classifiers"), 0
    tables = []
    for title, measure in _GEOMETRIES.items():
        cells: dict[str, dict[str, Estimate]] = {name: {} for name in classifiers}
        scaler = StandardScaler().fit(measure(training.pairs))
        for encoding, codes in encodings.items():
            inputs, questions = (
                _inputs(each, scaler.transform(measure(each.pairs)), codes) for each in (training, asked)
            )
            for name, make in classifiers.items():
                rows = slice(SVM_ROWS if name == "SVM" else None)
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    classifier = make(encoding).fit(inputs[rows], training.prepositions[rows])
                cells[name][encoding] = _accuracy(test, classifier.predict(questions))
                report(done := done + 1, len(_GEOMETRIES) * len(encodings) * len(classifiers), "")
        note = (
            f"Accuracy. Labels as integers (LE), indicator vectors (IV), {WORD_DIMENSIONS}-d word vectors (W2V) or not "
            f"at all (GF). Trained on {len(training.subjects):,} rows, but the SVM on at most {SVM_ROWS:,}."
        )
        tables.append(Table(title, note, cells, percent=True))
    return tables


def _classifiers(seed: int) -> dict[str, Callable[[str], Any]]:
    """Each is made for an encoding of the labels. None is tuned."""

    def scaled(classifier: Any, encoding: str) -> Any:
        # Integers up to the number of labels would drown the geometry. The other encodings are in scale already.
        return make_pipeline(StandardScaler(), classifier) if encoding == "LE" else classifier

    return {
        "SVM": lambda encoding: scaled(SVC(), encoding),
        "Decision tree": lambda _: DecisionTreeClassifier(random_state=seed),
        "Random forest": lambda _: RandomForestClassifier(_TREES, min_samples_leaf=_LEAF_ROWS, random_state=seed),
        "Logistic regression": lambda encoding: scaled(LogisticRegression(), encoding),
    }


def _inputs(triples: Triples, measures: NDArray[np.float64], codes: LabelCodes) -> NDArray[np.float32]:
    labels = (np.stack([codes[label] for label in labels]) for labels in (triples.subjects, triples.objects))
    return np.column_stack([measures, *labels]).astype(np.float32)


def _accuracy(rows: Sequence[PrepositionRow], guesses: Sequence[str]) -> Estimate:
    """The rows of one image are alike, so images are what is resampled."""
    _, images = np.unique([row.image for row in rows], return_inverse=True)
    right = [row.preposition == guess for row, guess in zip(rows, guesses, strict=True)]
    counts = np.column_stack([np.bincount(images, right), np.bincount(images)])
    return Estimate.of(counts, lambda means: float(means[0] / means[1]))
