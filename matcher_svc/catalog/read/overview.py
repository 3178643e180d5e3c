"""What an archive is about, at a glance."""

import json
from collections import Counter
from collections.abc import Iterator

import sqlalchemy as sa

from matcher_svc.catalog.captions import StoredCaption
from matcher_svc.catalog.schema import items, tiles
from skycaption.captions import CaptionKind
from skycaption.common.v1 import archive_pb2 as pb

_SAMPLE = 2000
_SUBJECTS = 24
_PHRASE_WORDS = 3
_CELLS_ACROSS = 48
_DAY = 86_400_000_000
_BOUNDS = (sa.func.min(tiles.c.west), sa.func.min(tiles.c.south), sa.func.max(tiles.c.east), sa.func.max(tiles.c.north))


def overview(connection: sa.Connection) -> pb.Overview:
    shown = items.join(tiles)
    result = pb.Overview()
    count, first, last = connection.execute(
        sa.select(sa.func.count(), sa.func.min(tiles.c.time), sa.func.max(tiles.c.time)).select_from(shown)
    ).one()
    if first is not None:
        result.first_time.FromMicroseconds(first)
        result.last_time.FromMicroseconds(last)
        result.days.extend(_days(connection, shown, first - first % _DAY))
    # Ids are hashes, so the lowest are a fair sample.
    sample = connection.execute(
        sa.select(items.c.id, tiles.c.captions).select_from(shown).order_by(items.c.id).limit(_SAMPLE)
    ).all()
    by_confidence = sorted(sample, key=lambda row: row.captions[0].get("confidence", 0))
    examples = {_subject(row.captions): row.id for row in by_confidence}
    for text, seen in Counter(_subject(row.captions) for row in sample).most_common(_SUBJECTS):
        result.subjects.add(text=text, items=round(seen * count / len(sample)), example=examples[text].hex())
    result.coverage.extend([*_coverage(connection, shown), *_split_coverage(connection, shown)])
    return result


def _subject(captions: list[StoredCaption]) -> str:
    """The likeliest thing, or else the first bare phrase, such as "bare ground", or else the best sentence."""
    if things := [caption["text"] for caption in captions if caption.get("kind") == CaptionKind.THING]:
        return str(things[0])
    texts: list[str] = [caption["text"] for caption in captions]
    return next((text for text in texts if len(text.split()) <= _PHRASE_WORDS), texts[0])


def _days(connection: sa.Connection, shown: sa.Join, start: int) -> Iterator[pb.Day]:
    # Counted from the first day, as SQL would round a time before 1970 up.
    number = ((tiles.c.time - start) // _DAY).label("number")
    query = sa.select(number, sa.func.count(), sa.func.count(tiles.c.west), *_BOUNDS).select_from(shown)
    rows = connection.execute(query.where(tiles.c.time.is_not(None)).group_by("number").order_by("number"))
    for days, count, placed, west, south, east, north in rows:
        coverage = pb.Coverage(west=west, south=south, east=east, north=north, items=placed) if placed else None
        day = pb.Day(items=count, coverage=coverage)
        day.start.FromMicroseconds(start + days * _DAY)
        yield day


def _coverage(connection: sa.Connection, shown: sa.Join) -> list[pb.Coverage]:
    """The bounds of the items in each cell of a grid over them all."""
    # The bounds of a tile that is split at the antimeridian go round the whole world.
    query = sa.select(*_BOUNDS, sa.func.count()).select_from(shown).where(tiles.c.east - tiles.c.west < 180)
    west, south, east, north, count = list(connection.execute(query).one())
    if not count:
        return []
    side = max(east - west, north - south, 1e-6) / _CELLS_ACROSS
    cell = (sa.cast((tiles.c.west - west) / side, sa.Integer), sa.cast((tiles.c.south - south) / side, sa.Integer))
    rows = connection.execute(query.group_by(*cell).order_by(*_BOUNDS))
    return [pb.Coverage(west=row[0], south=row[1], east=row[2], north=row[3], items=row[4]) for row in rows]


def _split_coverage(connection: sa.Connection, shown: sa.Join) -> Iterator[pb.Coverage]:
    """The bounds of each part of the first items that the antimeridian splits. An item counts in its first part."""
    query = sa.select(tiles.c.footprint).select_from(shown).where(tiles.c.east - tiles.c.west >= 180)
    for text in connection.execute(query.limit(_CELLS_ACROSS)).scalars():
        footprint = json.loads(text)
        for index, part in enumerate(footprint["coordinates"] if footprint["type"] == "MultiPolygon" else ()):
            xs, ys = ([point[axis] for point in part[0]] for axis in (0, 1))
            yield pb.Coverage(west=min(xs), south=min(ys), east=max(xs), north=max(ys), items=int(not index))
