"""Keeps several views of one spot from crowding a list."""

from collections.abc import Iterable

from matcher_svc.catalog.rows import Box

SAME_SPOT = 0.1
"""Two tiles show the same spot if they share this much of the smaller one."""


class Spots:
    """The tiles of one source that are in the list. Offer tiles best first."""

    def __init__(self, earlier: Iterable[Box] = ()) -> None:
        self._listed: list[Box] = []
        for box in earlier:
            self.take(box)

    def take(self, box: Box) -> bool:
        """Lists the tile, unless a listed one shows the same spot."""
        if any(_same_spot(box, other) for other in self._listed):
            return False
        self._listed.append(box)
        return True


def _same_spot(a: Box, b: Box) -> bool:
    width = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    height = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    return width > 0 and height > 0 and width * height >= SAME_SPOT * min(a.width * a.height, b.width * b.height)
