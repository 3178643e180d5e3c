"""The layout of an item's traits in a model of format 2.

Traits are a unit vector, the picture's direction, and then one number, its popularity. Both are scaled to vary about
as much as the backbone's numbers do, which keeps the matcher's int8 bounds tight.
"""

import numpy as np

from skycaption.model.linalg import Matrix

SHARPNESS = 15.0
"""The logit between a sentence and a picture that have the same direction."""

_DIRECTION_SCALE = 0.3
_POPULARITY_SCALE = 0.04


def item_traits(directions: Matrix, popularity: Matrix) -> Matrix:
    return np.column_stack([_DIRECTION_SCALE * directions, _POPULARITY_SCALE * popularity]).astype(np.float32)


def unscaled(traits: Matrix) -> Matrix:
    """The direction and the popularity that `item_traits` was given, end to end."""
    return np.concatenate([traits[..., :-1] / _DIRECTION_SCALE, traits[..., -1:] / _POPULARITY_SCALE], axis=-1)


def query_traits(weights: Matrix) -> Matrix:
    """What to multiply an item's traits by, to give its direction and popularity these weights."""
    return unscaled(weights)
