"""The layout of an item's traits, which the captioner writes and the encoder's queries meet.

Traits are a unit vector, the picture's direction, and then its level: how well the glossary as a whole fits it, as a
cosine. A sentence has to beat that. It is zero if the model has no ground.
"""

import numpy as np
from numpy.typing import NDArray

from skycaption.model.linalg import Matrix
from skycaption.values import Vector

# It cancels in a score. So scaled, a direction varies as the backbone's numbers do, which keeps the int8 bounds tight.
_DIRECTION_SCALE = 0.3


def item_traits(directions: Matrix, levels: NDArray[np.floating]) -> Matrix:
    return np.column_stack([_DIRECTION_SCALE * directions, levels]).astype(np.float32)


def direction_of(traits: Vector) -> Vector:
    return traits[:-1] / _DIRECTION_SCALE


def query_traits(direction: Vector, level: float) -> Vector:
    """What to multiply an item's traits by, to give its direction and its level these weights."""
    return np.append(direction / _DIRECTION_SCALE, level).astype(np.float32)
