"""Sources that releases up to 0.2.0 read. They did not record the defaults that cut them."""

from collections.abc import Iterable, Sequence

from skycaption.imagery.types import Defaults, Window

READER = 1
DEFAULTS = Defaults(
    metres=128, overlap=0.0, least_pixels=224, unscaled_pixels=512, unscaled_whole_pixels=1024, slack=1.25
)


def refitted(windows: Sequence[Window], size: tuple[int, int], grids: Iterable[Sequence[Window]]) -> list[Window]:
    """A source's windows, with those of its grids that were dropped because they were wrongly read as empty.

    There are none if they were of another picture: a thumbnail, or one that is no longer turned.
    """
    own = set(windows)
    added = [window for grid in grids if own.intersection(grid) for window in grid]
    first = windows[0]
    was_smaller = len(own) == 1 and not (added or first.x or first.y) and (first.width, first.height) != size
    if was_smaller or any(each.x + each.width > size[0] or each.y + each.height > size[1] for each in own):
        return []
    return list(dict.fromkeys([*windows, *added]))
