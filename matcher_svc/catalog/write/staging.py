"""Tiles and words, stored ahead of being published."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from matcher_svc.catalog.captions import store_generated
from matcher_svc.catalog.cells import store_cells
from matcher_svc.catalog.database import Write
from matcher_svc.catalog.rows import IMAGE_FLOAT, Box, in_chunks
from matcher_svc.catalog.schema import cells, items, previews, tiles, words
from skycaption.matcher.v1.matcher_pb2 import DescribedTile
from skycaption.rpc import wire
from skycaption.values import Bag, Description, WordVectors

_ABANDONED_AFTER_MICROSECONDS = 30 * 24 * 3600 * 10**6
_TILES_OF = sa.select(*tiles.c["key", "x", "y", "width", "height"]).where(tiles.c.content_hash == sa.bindparam("hash"))
_TILES_AT = _TILES_OF.where(tiles.c.x.in_(sa.bindparam("xs", expanding=True)))


def held_tiles(connection: sa.Connection, content_hash: str, boxes: Iterable[Box]) -> dict[Box, int]:
    """The keys of those of these tiles that are stored, whether staged or published by any source."""
    wanted = set(boxes)
    held = {}
    for xs in in_chunks({box.x for box in wanted}):
        for row in connection.execute(_TILES_AT, {"hash": content_hash, "xs": xs}):
            if (box := Box.of(row)) in wanted:
                held[box] = row.key
    return held


def store_words(write: Write, vectors: WordVectors) -> None:
    for chunk in in_chunks(vectors):
        known = set(write.connection.scalars(sa.select(words.c.word).where(words.c.word.in_(chunk))))
        if new := [word for word in chunk if word not in known]:
            rows = [{"word": w, "revision": write.revision, "vector": wire.pack_vector(vectors[w])} for w in new]
            write.connection.execute(sa.insert(words), rows)


def stage(write: Write, described: Sequence[DescribedTile], bags: Mapping[str, Bag]) -> None:
    """Stores the tiles that are not stored already, and drops those that a run left behind a month ago."""
    now = time.time_ns() // 1000
    write.connection.execute(sa.delete(tiles).where(tiles.c.staged_at < now - _ABANDONED_AFTER_MICROSECONDS))
    by_content: dict[str, dict[Box, DescribedTile]] = defaultdict(dict)
    for tile in described:
        by_content[tile.content_hash][Box.of(tile.window)] = tile
    new = []
    for content_hash, by_box in by_content.items():
        held = held_tiles(write.connection, content_hash, by_box)
        new += [tile for box, tile in by_box.items() if box not in held]
    if new:
        descriptions = [wire.unpack_description(tile.description) for tile in new]
        rows = [_row(*pair, bags) | {"staged_at": now} for pair in zip(new, descriptions, strict=True)]
        keys = write.connection.scalars(
            sa.insert(tiles).returning(tiles.c.key, sort_by_parameter_order=True), rows
        ).all()
        jpegs = [{"tile": key, "jpeg": tile.preview} for key, tile in zip(keys, new, strict=True)]
        write.connection.execute(sa.insert(previews), jpegs)
        pairs = zip(keys, descriptions, strict=True)
        if stored := [{"tile": key, **store_cells(each.cells)} for key, each in pairs if each.cells]:
            write.connection.execute(sa.insert(cells), stored)


def drop_unused(write: Write, content_hashes: Iterable[str]) -> None:
    """Drops the once-published tiles of these contents that no source shows any more."""
    unused = tiles.c.staged_at.is_(None) & ~sa.exists().where(items.c.tile == tiles.c.key)
    for chunk in in_chunks(set(content_hashes)):
        write.connection.execute(sa.delete(tiles).where(tiles.c.content_hash.in_(chunk), unused))


def _row(tile: DescribedTile, description: Description, bags: Mapping[str, Bag]) -> dict[str, Any]:
    return {
        "content_hash": tile.content_hash,
        **Box.of(tile.window)._asdict(),
        "whole": tile.whole,
        "time": tile.place.time.ToMicroseconds() if tile.place.HasField("time") else None,
        **dict(zip(("west", "south", "east", "north"), _bounds(tile.place.footprint), strict=True)),
        "approximate": tile.place.approximate,
        "footprint": tile.place.footprint or None,
        "captions": [store_generated(each, bags[each.text]) for each in description.captions],
        "vector": description.joined.astype(IMAGE_FLOAT).tobytes(),
    }


def _bounds(footprint: str) -> tuple[float | None, ...]:
    if not footprint:
        return (None,) * 4
    import shapely

    return tuple(shapely.from_geojson(footprint).bounds)
