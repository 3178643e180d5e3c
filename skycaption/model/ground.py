"""What the captioner and the encoder both know of real ground: a glossary, and the axes that cells are stored on."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skycaption.model.config import GroundConfig
from skycaption.model.folder import Part
from skycaption.model.linalg import Matrix, unit


class CellQueries(NamedTuple):
    """A sentence's logit for a cell, above that of ordinary ground, is `vector . stored cell + offset`."""

    vectors: Matrix
    offsets: Matrix


class Ground:
    """`glossary` has the backbone's unit vector of each of the `phrases`."""

    def __init__(self, config: GroundConfig, part: Part) -> None:
        self.config, self.part = config, part.only("ground")
        arrays = {name: array.astype(np.float32) for name, array in part.under("ground").items()}
        self.phrases = part.lists["ground.glossary"]
        self.glossary = unit(arrays["glossary"])
        self.ordinary = self.glossary[self.rows("ordinary")]
        self.text_centre: Matrix = self.glossary.mean(0)
        self.axes, self.centre, self.steps = arrays["axes"], arrays["centre"], arrays["steps"]
        self._mean_cell = arrays["mean_cell"]

    @classmethod
    def of(cls, config: GroundConfig | None, part: Part) -> Self | None:
        return cls(config, part) if config else None

    @property
    def fingerprint(self) -> str:
        """Of all that decides a stored cell."""
        settings = np.array([self.config.logit_scale, self.config.blur, self.config.key_cells])
        arrays = (settings, self.ordinary, self.text_centre, self.axes, self.centre, self.steps)
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def rows(self, section: str) -> list[int]:
        """Where the phrases of one section of the glossary are."""
        return [self.phrases.index(phrase) for phrase in self.part.lists[f"ground.{section}"]]

    def cell_queries(self, sentences: Matrix) -> CellQueries:
        own = self.config.logit_scale * (sentences - self.text_centre)
        along = np.concatenate([own @ self.axes, np.ones((len(own), 1), np.float32)], axis=1)
        return CellQueries(along * self.steps, own @ self._mean_cell + self.centre[-1])

    def ordinariness(self, sentences: Matrix) -> Matrix:
        """How like a word for ordinary ground each sentence is. No cell can beat that for it, so it is made up for."""
        likeness: Matrix = (self.centred(sentences) @ self.centred(self.ordinary).T).max(1)
        return likeness

    def groundness(self, sentences: Matrix) -> Matrix:
        """How much more like the words for ordinary ground each sentence is, than like those for other pictures."""
        ordinary, elsewhere = (
            self.centred(self.glossary[self.rows(each)]).mean(0) for each in ("ordinary", "elsewhere")
        )
        likeness: Matrix = self.centred(sentences) @ (ordinary - elsewhere)
        return likeness

    def names_for(self, kinds: Sequence[str]) -> NDArray[np.bool_]:
        """For each phrase and kind of cover, whether it is another name for that, as "forest" is for trees."""
        phrases = self.centred(self.glossary)
        return phrases @ phrases[[self.phrases.index(kind) for kind in kinds]].T >= self.config.captions.same_cover

    def centred(self, sentences: Matrix) -> Matrix:
        return unit(sentences - self.text_centre)
