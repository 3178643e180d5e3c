"""The chance that a caption names its picture's subject.

A caption goes wrong in two ways: the picture is of a kind that training never showed, or the decoder mistakes one
known kind for another. Each has a logistic curve, fitted on validation pictures, and the chance is their product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skycaption.model import Part
from skycaption.model.linalg import Matrix, clusters, sigmoid, unit
from skycaption.model.training_data import CaptionedImages, word_profiles
from skycaption.text.tokeniser import Sentence

SAME_SUBJECT = 0.6
"""The least cosine between two sets of words' profiles at which they count as having one subject."""

_NOVEL_SHARE = 0.15
_RELATED_SUBJECT = 0.4


@dataclass(frozen=True, slots=True)
class Subjects:
    """Places sentences by what their words look like, so that "planes" and "airport" have one subject."""

    profiles: dict[str, NDArray[np.float32]]

    @classmethod
    def learn(cls, examples: CaptionedImages) -> Self:
        words, profiles, _ = word_profiles(examples, size=48, least=3)
        return cls(dict(zip(words, profiles * np.linalg.norm(profiles, axis=1, keepdims=True), strict=True)))

    def of(self, groups: Sequence[Sequence[Sentence]]) -> Matrix:
        """A unit vector for each group of sentences."""
        nothing = np.zeros_like(next(iter(self.profiles.values())))
        words = ([word for sentence in group for word in sentence] for group in groups)
        return unit(np.stack([sum((self.profiles.get(word, nothing) for word in group), nothing) for group in words]))

    def right(self, written: Sequence[Sentence], true: Sequence[Sequence[Sentence]]) -> NDArray[np.bool_]:
        """Whether each written caption has the subject of its picture's true captions."""
        right: NDArray[np.bool_] = (self.of([[caption] for caption in written]) * self.of(true)).sum(1) >= SAME_SUBJECT
        return right


@dataclass(frozen=True, slots=True)
class Confidence:
    """Centres of the training pictures' clusters, and the two curves' coefficients, with the intercept last."""

    prototypes: NDArray[np.float16]
    known: NDArray[np.float64]
    correct: NDArray[np.float64]

    @classmethod
    def learn(
        cls,
        train: CaptionedImages,
        val: CaptionedImages,
        written: Sequence[Sentence],
        agreement: NDArray[np.float64],
        earlier: "Confidence | None",
        rng: np.random.Generator,
    ) -> Self:
        """From the captions written for the validation pictures, and their drafts' agreement."""
        prototypes, members = clusters(train.vectors, rng)
        subjects = Subjects.learn(train)
        likeness = val.vectors @ prototypes.T
        familiarity = likeness.max(1)
        # Validation holds no new kind of picture. One is simulated by hiding the clusters with the picture's subject.
        themes = subjects.of([[caption for row in rows for caption in train.captions[row]] for rows in members])
        hidden = subjects.of(val.captions) @ themes.T >= _RELATED_SUBJECT
        as_novel = np.where(hidden, likeness.min(), likeness).max(1)
        is_known = np.arange(2 * len(familiarity)) < len(familiarity)
        known = _fit_logistic(np.concatenate([familiarity, as_novel]), is_known, np.where(is_known, 1.0, _NOVEL_SHARE))
        right = subjects.right(written, val.captions)
        correct = _fit_logistic(np.sqrt(agreement), right, np.ones(len(right)))
        if earlier:
            prototypes = np.concatenate([earlier.prototypes, prototypes])
        return cls(prototypes.astype(np.float16), known, correct)

    @classmethod
    def stored_in(cls, part: Part) -> Self | None:
        arrays = part.under("confidence")
        return cls(**arrays) if arrays else None

    def part(self) -> Part:
        return Part(arrays={f"confidence.{name}": getattr(self, name) for name in ("prototypes", "known", "correct")})

    def familiar(self, nearest: NDArray[np.float64]) -> NDArray[np.float64]:
        """The chance that each picture is of a kind that training showed, by its best cosine with a prototype."""
        return sigmoid(self.known[0] * nearest + self.known[1])

    def right_if_familiar(self, agreement: NDArray[np.float64]) -> NDArray[np.float64]:
        return sigmoid(self.correct[0] * np.sqrt(agreement) + self.correct[1])


def _fit_logistic(
    feature: NDArray[np.floating], outcomes: NDArray[np.bool_], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The slope and the intercept. One made-up case of each outcome keeps them finite when all the others are alike."""
    from sklearn.linear_model import LogisticRegression

    mean, spread = feature.mean(), feature.std() + 1e-6
    fitted = LogisticRegression().fit(
        np.append((feature - mean) / spread, [0, 0])[:, None], [*outcomes, False, True], [*weights, 0.5, 0.5]
    )
    slope = fitted.coef_[0, 0] / spread
    return np.array([slope, fitted.intercept_[0] - slope * mean], dtype=np.float64)
