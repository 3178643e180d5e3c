"""How likely a hit is to be what was asked for, and where in it."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from matcher_svc.catalog.rows import Box
from skycaption.limits import SPOTS
from skycaption.model.linalg import sigmoid
from skycaption.rpc.verdicts import LOW_MATCH
from skycaption.values import Calibration, Cells, Vector


class Spot(NamedTuple):
    """A point in the source's pixels, and the flat position of its cell."""

    x: float
    y: float
    match: float
    cell: int


class Calibrated(NamedTuple):
    """`spots` are best first. `may_lead` is as the function of that name says."""

    match: float | None = None
    spots: tuple[Spot, ...] = ()
    may_lead: bool = False

    @property
    def is_low(self) -> bool:
        return self.match is not None and self.match < LOW_MATCH


def may_lead(match: float, unspoilt: float, calibration: Calibration) -> bool:
    """Whether a search whose first hit is this one is spared "Nothing matches well".

    That is wrong at a greater cost than a hit is, so the match has leeway. It has none where the hit probably shows
    something to avoid: `unspoilt` is the chance that it does not.
    """
    return match >= LOW_MATCH or (unspoilt >= LOW_MATCH and match >= float(sigmoid(-calibration.leeway)))


def spots_in(
    cells: Cells, window: Box, cell_vector: Vector, match: float, calibration: Calibration
) -> tuple[Spot, ...]:
    """The best cell, and the other local peaks that are likelier right than wrong."""
    scores = cells.codes @ cell_vector.astype(np.float64)
    side = len(scores)
    around = sliding_window_view(np.pad(scores, 1, constant_values=-np.inf), (3, 3))
    chances = match * sigmoid(calibration.spot_odds + calibration.spot_slope * (scores - scores.max()))
    # Of equal neighbours, the first is the peak.
    peaks = np.flatnonzero(around.reshape(side, side, 9).argmax(2) == 4)
    spots: list[Spot] = []
    for cell in peaks[np.argsort(-scores.flat[peaks], kind="stable")][:SPOTS].tolist():
        row, column = divmod(cell, side)
        if spots and chances[row, column] < LOW_MATCH:
            break
        # A thing seldom lies in the middle of a cell, and its neighbours' scores tell which way it is.
        pull = np.exp(around[row, column] - scores[row, column])
        down, across = (float(pull.sum(axis) @ (-1, 0, 1) / pull.sum()) for axis in (1, 0))
        x = window.x + (column + across + 0.5) * window.width / side
        y = window.y + (row + down + 0.5) * window.height / side
        spots.append(Spot(round(x, 1), round(y, 1), float(chances[row, column]), cell))
    return tuple(spots)
