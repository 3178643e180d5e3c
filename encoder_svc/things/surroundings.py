"""Learns what the tiles round a finder's things look like, as water does for ships."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skycaption.model.config import FindingConfig
from skycaption.model.linalg import Matrix
from skycaption.values import Vector


class Surroundings(NamedTuple):
    """`weights` are for a tile's vector, and then an offset. `held_out` is each picture's score, learnt without it."""

    weights: Vector
    held_out: NDArray[np.float64]


def surroundings_of(pictures: Matrix, marked: NDArray[np.bool_], others: Matrix, config: FindingConfig) -> Surroundings:
    """Tiles score by how far they lie from the `others` towards the `marked` pictures.

    That counts as much as it tells a marked picture that was held out from the others. So it counts nothing for things
    that are found anywhere.
    """
    if marked.sum() < 2 or len(others) < 2:
        return Surroundings(np.zeros(pictures.shape[1] + 1, np.float32), np.zeros(len(pictures)))
    centre = others.mean(0)
    moved = (pictures - centre).astype(np.float64)
    total, own = moved[marked].sum(0), marked * (moved**2).sum(1)
    direction, along = total / marked.sum(), (moved @ total - own) / (marked.sum() - marked)
    usual, spread = max(float(np.median(along[marked])), 1e-9), float((others @ direction).std()) + 1e-6
    # This is half of what two normal distributions would give, as marks are few and alike.
    apart = min((usual / spread) ** 2 / 2, config.surroundings) / config.taught_tile
    slope, offset = apart / usual, -apart * config.usual_held_out
    weights = np.append(slope * direction, offset - slope * direction @ centre)
    return Surroundings(weights.astype(np.float32), slope * along + offset)
