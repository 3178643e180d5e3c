"""Stages a tile as a copy of one that is stored under another content hash, with a new place, time and mask."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from matcher_svc.catalog.database import Write
from matcher_svc.catalog.rows import Box
from matcher_svc.catalog.schema import cells, previews, tiles
from matcher_svc.catalog.write.staging import held_tiles
from skycaption.common.v1.archive_pb2 import Place
from skycaption.ingest.tiles import split_hashes
from skycaption.matcher.v1.matcher_pb2 import DescribedTile


def reuse_tiles(write: Write, wanted: Sequence[DescribedTile]) -> None:
    """One whose original is gone is passed over, so that publishing finds it missing."""
    connection, now = write.connection, time.time_ns() // 1000
    for tile in wanted:
        box, (content_hash, earlier) = Box.of(tile.window), split_hashes(tile.content_hash)
        original = held_tiles(connection, earlier, [box]).get(box)
        if original is None or held_tiles(connection, content_hash, [box]):
            continue
        row = connection.execute(sa.select(tiles).where(tiles.c.key == original)).one()._asdict()
        row |= _place(tile.place) | {"content_hash": content_hash, "whole": tile.whole, "staged_at": now}
        del row["key"]
        key = connection.scalar(sa.insert(tiles).returning(tiles.c.key), row)
        for table in (previews, cells):
            columns = (sa.literal(key, sa.BigInteger) if each.name == "tile" else each for each in table.c)
            copy = sa.select(*columns).where(table.c.tile == original)
            connection.execute(sa.insert(table).from_select(table.c.keys(), copy))
        if tile.preview:
            connection.execute(sa.update(previews).where(previews.c.tile == key).values(jpeg=tile.preview))


def _place(place: Place) -> dict[str, object]:
    import shapely

    bounds = shapely.from_geojson(place.footprint).bounds if place.footprint else (None,) * 4
    return dict(zip(("west", "south", "east", "north"), bounds, strict=True)) | {
        "time": place.time.ToMicroseconds() if place.HasField("time") else None,
        "approximate": place.approximate,
        "footprint": place.footprint or None,
    }
