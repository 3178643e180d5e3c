"""Things seen from above that the training captions may never name, recognised by the backbone's own text model."""

from collections.abc import Callable, Sequence
from importlib.resources import files

import numpy as np

from skycaption.model import Part
from skycaption.model.linalg import Matrix, unit

_PROMPTS = ("aerial view of {}", "a satellite image of {}")
# Some phrases score high for any overhead picture. Taking all of that away would also hide what is truly common.
_BIAS_REMOVED = 0.25


def learn_concepts(pictures: Matrix, embed_texts: Callable[[Sequence[str]], Matrix]) -> Part:
    names = files("captioner_svc.captions").joinpath("concepts.txt").read_text(encoding="utf-8").splitlines()
    prompts = embed_texts([prompt.format(name) for name in names for prompt in _PROMPTS])
    vectors = unit(prompts.reshape(len(names), len(_PROMPTS), -1).sum(1))
    bias = _BIAS_REMOVED * vectors @ pictures.mean(0)
    return Part({"concepts": names}, {"concepts.vectors": vectors.astype(np.float16), "concepts.bias": bias})


class Concepts:
    def __init__(self, part: Part) -> None:
        self._names = part.lists["concepts"]
        self._vectors = part.arrays["concepts.vectors"].astype(np.float64)
        self._bias = part.arrays["concepts.bias"]

    def likeliest(self, pictures: Matrix, count: int) -> list[list[str]]:
        order = np.argsort(self._bias - pictures @ self._vectors.T, axis=1, kind="stable")
        return [[self._names[index] for index in row[:count]] for row in order]
