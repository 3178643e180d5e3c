"""Stages a tile as a copy of one that is stored under another content hash, with a new place, time and mask."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from matcher_svc.catalog.database import Write
from matcher_svc.catalog.rows import Box
from matcher_svc.catalog.schema import cells, previews, tiles
from matcher_svc.catalog.write.staging import held_tiles, place_columns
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
        row |= {name: value for name, (value,) in place_columns([tile.place]).items()}
        row |= {"content_hash": content_hash, "whole": tile.whole, "staged_at": now}
        del row["key"]
        key = connection.scalar(sa.insert(tiles).returning(tiles.c.key), row)
        for table in (previews, cells):
            columns = (sa.literal(key, sa.BigInteger) if each.name == "tile" else each for each in table.c)
            copy = sa.select(*columns).where(table.c.tile == original)
            connection.execute(sa.insert(table).from_select(table.c.keys(), copy))
        if tile.preview:
            connection.execute(sa.update(previews).where(previews.c.tile == key).values(jpeg=tile.preview))
