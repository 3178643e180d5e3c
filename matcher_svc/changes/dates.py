"""Chooses each date's tiles and the plane that they meet on, or says why they cannot be compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.read import dated
from matcher_svc.catalog.rows import Row
from matcher_svc.grid.extents import DAY
from matcher_svc.grid.projection import Tiles
from skycaption.common.v1.changes_pb2 import Compared
from skycaption.common.v1.search_pb2 import Filter
from skycaption.errors import InvalidInputError
from skycaption.rpc.pages import chunks

_NAMES = ("before", "after")
_MOST_DAYS = 6
_ROWS_AT_ONCE = 5000
_BY_NAME = "give each date as its file or folder instead"


@dataclass(frozen=True, slots=True)
class Dates:
    """The tiles are slim, and `compared` has only what is known before any cell is read."""

    before: Tiles
    after: Tiles
    on_earth: bool
    compared: Compared


def choose(connection: sa.Connection, before: Filter, after: Filter, narrowed: Filter) -> Dates:
    compared, keys, placed = Compared(), list[NDArray[np.int64]](), list[Tiles]()
    for name, wanted in zip(_NAMES, (before, after), strict=True):
        is_timed = any(each.HasField(end) for each in (wanted, narrowed) for end in ("since", "before"))
        undated = dated.undated(connection, wanted, narrowed) if is_timed else 0
        getattr(compared, name).left_out.without_time = undated
        parts = [
            (np.array([row.key for row in rows]), Tiles.of(rows, on_earth=True).slim())
            for rows in chunks(dated.passing(connection, wanted, narrowed), _ROWS_AT_ONCE)
        ]
        if not parts:
            raise InvalidInputError(_why_empty(connection, name, wanted, undated))
        keys.append(np.concatenate([own for own, _ in parts]))
        placed.append(Tiles.joined([tiles for _, tiles in parts]))
    keys[0], placed[0] = np.setdiff1d(keys[0], keys[1]), placed[0][~np.isin(placed[0].keys, keys[1])]
    if not len(keys[0]):
        raise InvalidInputError(f"'before' has no imagery that is not also 'after'. {_days(connection)}")
    compared.before.items, compared.after.items = map(len, keys)

    if all(placed):
        for used, tiles in zip((compared.before, compared.after), placed, strict=True):
            used.left_out.without_place = used.items - len(tiles)
        return Dates(placed[0], placed[1], True, compared)
    rows = [dated.by_key(connection, own.tolist()) for own in keys]
    _check_pair(
        rows, lacking=" and ".join(f"'{name}'" for name, tiles in zip(_NAMES, placed, strict=True) if not tiles)
    )
    earlier, later = (Tiles.of(own, on_earth=False).slim() for own in rows)
    return Dates(earlier, later, False, compared)


def _check_pair(rows: Sequence[Sequence[Row]], lacking: str) -> None:
    problem = f"The imagery of {lacking} has no exact place, so only two pictures of one size can be compared"
    counts = [len({(row.namespace, row.source) for row in own}) for own in rows]
    if max(counts) > 1:
        raise InvalidInputError(
            f"{problem}, and there are {counts[0]:,} before and {counts[1]:,} after. Name one file for each date, or "
            "index georeferenced imagery, such as an orthomosaic."
        )
    sizes = [f"{max(row.x + row.width for row in own)} by {max(row.y + row.height for row in own)}" for own in rows]
    if sizes[0] != sizes[1]:
        raise InvalidInputError(
            f"{problem}. These are {sizes[0]} and {sizes[1]} pixels. Cut them to one size, or georeference them."
        )


def _why_empty(connection: sa.Connection, name: str, wanted: Filter, undated: int) -> str:
    if any(dated.passing(connection, wanted)):
        return f"The filters leave nothing of '{name}'. Widen them."
    if wanted.sources and not any(dated.passing(connection, Filter(sources=wanted.sources))):
        return (
            f"'{name}' is {wanted.sources[0]!r}, which is neither a date nor a source in the archive. "
            "Index it first, or write a date such as 2022, 2022-06 or 2021..2022."
        )
    lacking = f" {undated:,} tiles have no date: to compare those, {_BY_NAME}." if undated else ""
    if undated and not dated.times(connection):
        return f"No imagery in the archive has a date. Tag the files with ACQUISITION_DATE, or {_BY_NAME}."
    return f"The archive has no imagery for '{name}'. {_days(connection)}{lacking}"


def _days(connection: sa.Connection) -> str:
    days = [str(date(1970, 1, 1) + timedelta(day)) for day in sorted({time // DAY for time in dated.times(connection)})]
    if len(days) < 2:
        return f"{f'It has only one date, {days[0]}. ' if days else ''}Index two dates, and name each."
    if len(days) <= _MOST_DAYS:
        return f"Choose two of its dates: {', '.join(days)}."
    return f"Choose two of its {len(days):,} dates, which run from {days[0]} to {days[-1]}."
