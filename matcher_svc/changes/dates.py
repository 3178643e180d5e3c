"""Chooses each date's tiles and the plane that they meet on, or says why they cannot be compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import sqlalchemy as sa

from matcher_svc.catalog.read import dated
from matcher_svc.catalog.rows import Row
from matcher_svc.grid.extents import DAY
from matcher_svc.grid.projection import Tiles
from skycaption.common.v1.changes_pb2 import Compared
from skycaption.common.v1.search_pb2 import Filter
from skycaption.errors import InvalidInputError

_NAMES = ("before", "after")
_MOST_DAYS = 6
_BY_NAME = "give each date as its file or folder instead"


@dataclass(frozen=True, slots=True)
class Dates:
    """`compared` has only what is known before any cell is read."""

    before: Tiles
    after: Tiles
    on_earth: bool
    compared: Compared


def choose(connection: sa.Connection, before: Filter, after: Filter, narrowed: Filter) -> Dates:
    rows = [dated.passing(connection, wanted, narrowed) for wanted in (before, after)]
    compared = Compared()
    for name, wanted, own in zip(_NAMES, (before, after), rows, strict=True):
        is_timed = any(each.HasField(end) for each in (wanted, narrowed) for end in ("since", "before"))
        undated = dated.undated(connection, wanted, narrowed) if is_timed else 0
        getattr(compared, name).left_out.without_time = undated
        if not own:
            raise InvalidInputError(_why_empty(connection, name, wanted, undated))
    later = {row.key for row in rows[1]}
    rows[0] = [row for row in rows[0] if row.key not in later]
    if not rows[0]:
        raise InvalidInputError(f"'before' has no imagery that is not also 'after'. {_days(connection)}")
    compared.before.items, compared.after.items = map(len, rows)

    placed = list(map(Tiles.on_earth, rows))
    if all(placed):
        for used, tiles in zip((compared.before, compared.after), placed, strict=True):
            used.left_out.without_place = used.items - len(tiles)
        return Dates(placed[0], placed[1], True, compared)
    _check_pair(
        rows, lacking=" and ".join(f"'{name}'" for name, tiles in zip(_NAMES, placed, strict=True) if not tiles)
    )
    return Dates(Tiles.in_pixels(rows[0]), Tiles.in_pixels(rows[1]), False, compared)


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
    if dated.passing(connection, wanted):
        return f"The filters leave nothing of '{name}'. Widen them."
    if wanted.sources and not dated.passing(connection, Filter(sources=wanted.sources)):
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
