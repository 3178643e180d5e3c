"""Keeps several views of one thing from crowding a list."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from matcher_svc.catalog.rows import Box
from matcher_svc.search.calibration import Calibrated, Spot

SAME_GROUND = 0.5
"""A tile is another view of a listed one if they share this much of it."""

SAME_THING = 0.15
"""Two tiles' spots are on one thing if they are this close, as a share of the smaller tile's side: two cells."""


class View(NamedTuple):
    """A tile, and the spots at which it shows what was asked for, if that is known."""

    box: Box
    spots: tuple[Spot, ...]

    @classmethod
    def of(cls, box: Box, calibrated: Calibrated) -> "View":
        return cls(box, () if calibrated.is_low else calibrated.spots)


class Listed:
    """The tiles of one source that are in the list. Offer tiles best first.

    The user has seen all that lies in the `rejected` tiles, and wants none of it.
    """

    def __init__(self, earlier: Iterable[View] = (), rejected: Sequence[Box] = ()) -> None:
        self._views: list[View] = []
        self._rejected = rejected
        for view in earlier:
            self.take(view)

    def take(self, view: View) -> bool:
        """Lists the tile, unless listed or rejected ones show all that it does."""
        touching = [(other, share) for other in self._views if (share := _share(view.box, other.box))]
        if view.spots:
            spots = (spot for spot in view.spots if not any(_holds(box, spot) for box in self._rejected))
            shown = all(any(_shows(other, share, spot, view.box) for other, share in touching) for spot in spots)
        else:
            shares = (*(share for _, share in touching), *(_share(view.box, box) for box in self._rejected))
            shown = any(share >= SAME_GROUND for share in shares)
        if not shown:
            self._views.append(view)
        return not shown


def _share(box: Box, other: Box) -> float:
    """How much of the box lies in the other."""
    width = min(box.x + box.width, other.x + other.width) - max(box.x, other.x)
    height = min(box.y + box.height, other.y + other.height) - max(box.y, other.y)
    return max(width, 0) * max(height, 0) / (box.width * box.height)


def _holds(box: Box, spot: Spot) -> bool:
    return box.x <= spot.x < box.x + box.width and box.y <= spot.y < box.y + box.height


def _shows(listed: View, share: float, spot: Spot, of_box: Box) -> bool:
    box = listed.box
    if not _holds(box, spot):
        return False
    reach = SAME_THING * min(box.width, box.height, of_box.width, of_box.height)
    return share >= SAME_GROUND or any(math.hypot(spot.x - own.x, spot.y - own.y) <= reach for own in listed.spots)
