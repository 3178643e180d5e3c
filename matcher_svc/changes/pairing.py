"""Whether the two tiles that show a place may be compared: by their times, and by their colours."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, partial

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.read.colourings import colouring_of
from matcher_svc.grid.extents import DAY
from matcher_svc.grid.projection import Tiles
from skycaption.errors import InvalidInputError
from skycaption.imagery.colouring import Colouring
from skycaption.matcher.v1.matcher_pb2 import Tally, Unlike


class Pairing:
    """With `mixed_colours`, any two colourings are compared."""

    def __init__(self, connection: sa.Connection, *, mixed_colours: bool) -> None:
        self._colouring = cache(partial(colouring_of, connection))
        self._mixed_colours = mixed_colours

    def preference(self, tiles: Tiles) -> NDArray[np.int64]:
        """Where tiles overlap, the greatest is used: the latest day's, and of a day's the one in natural colour."""
        natural = [self._colouring(row.source_key) is Colouring.NATURAL for row in tiles.rows]
        return 2 * tiles.days + np.array(natural, np.int64)

    def comparable(
        self, dates: tuple[Tiles, Tiles], earlier: NDArray[np.intp], later: NDArray[np.intp], area: float, into: Tally
    ) -> NDArray[np.bool_]:
        """For squares of that area that these tiles of each date show. Dates in the wrong order are refused."""
        numbers, of_square, counts = np.unique(earlier * len(dates[1]) + later, return_inverse=True, return_counts=True)
        alike, unlike = np.ones(len(numbers), np.bool_), Counter[tuple[Colouring, Colouring]]()
        for position, number in enumerate(numbers.tolist()):
            before, after = (date.rows[at] for date, at in zip(dates, divmod(number, len(dates[1])), strict=True))
            _check_order(before.time, after.time)
            colourings = self._colouring(before.source_key), self._colouring(after.source_key)
            if colourings[0] != colourings[1] and not self._mixed_colours:
                alike[position] = False
                unlike[colourings] += counts[position]
        into.unlike.extend(Unlike(before=was, after=now, area=count * area) for (was, now), count in unlike.items())
        return alike[of_square]


def unlike_note(unlike: Sequence[Unlike], share: float) -> str:
    """On that share of the common ground, which was left out."""
    widest = max(unlike, key=lambda each: each.area)
    before, after = Colouring(widest.before), Colouring(widest.after)
    part = "The" if share == 1 else f"{min(max(share, 0.01), 0.99):.0%} of the"
    return (
        f"{part} ground that both dates show was not compared, "
        f"as there 'before' is {_in_words(before)} and 'after' {_in_words(after)}. Things such as pools would seem "
        "to come or go. Index both dates in the same bands, or compare them all the same with --mixed-colours."
    )


def _check_order(before: int | None, after: int | None) -> None:
    # Midnight is what a day with no hour is stored as.
    if before is not None and after is not None and before >= after + (1 if after % DAY else DAY):
        earlier, later = (datetime.fromtimestamp(0, UTC) + timedelta(microseconds=each) for each in (before, after))
        raise InvalidInputError(
            f"'before' is later than 'after': it was taken on {earlier:%Y-%m-%d at %H:%M}, and 'after' on "
            f"{later:%Y-%m-%d at %H:%M}. Swap them, or correct the files' dates and index them again."
        )


def _in_words(colouring: Colouring) -> str:
    return "in natural colour" if colouring is Colouring.NATURAL else colouring
