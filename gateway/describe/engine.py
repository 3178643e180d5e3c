"""What describing needs of the three inner services."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from skycaption.model.linalg import Matrix
from skycaption.rpc.scenes import Scene
from skycaption.values import Pixels


class Engine(Protocol):
    """Vectors are the backbone's own, at unit length and one a row. No sequence may be empty."""

    @property
    def reads_text(self) -> bool:
        """Whether the model has `text_vectors`."""

    def scene(self, photo: Pixels, min_score: float) -> Scene: ...

    def picture_vectors(self, pictures: Sequence[Pixels]) -> Matrix: ...

    def text_vectors(self, texts: Sequence[str]) -> Matrix: ...

    def distances(self, text: str, others: Sequence[str]) -> NDArray[np.float64]:
        """Word Mover's Distance from the text to each of the others."""
