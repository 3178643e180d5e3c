"""Tiles and words, stored ahead of being published."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from matcher_svc.catalog.captions import store_generated
from matcher_svc.catalog.cells import cell_columns
from matcher_svc.catalog.database import Write
from matcher_svc.catalog.rows import IMAGE_FLOAT, Box, in_chunks, insert_columns
from matcher_svc.catalog.schema import cells, items, previews, tiles, words
from skycaption.common.v1.archive_pb2 import Place
from skycaption.common.v1.encoding_pb2 import Description
from skycaption.matcher.v1.matcher_pb2 import DescribedTile
from skycaption.rpc import wire
from skycaption.values import Bag, WordVectors

_ABANDONED_AFTER_MICROSECONDS = 30 * 24 * 3600 * 10**6
_TILES_OF = sa.select(*tiles.c["key", "x", "y", "width", "height"]).where(tiles.c.content_hash == sa.bindparam("hash"))
_TILES_AT = _TILES_OF.where(
    tiles.c.x.in_(sa.bindparam("xs", expanding=True)), tiles.c.y.between(sa.bindparam("top"), sa.bindparam("bottom"))
)
_DROP_ABANDONED = sa.delete(tiles).where(tiles.c.staged_at < sa.bindparam("before"))
_LAST_KEY = sa.select(sa.func.max(tiles.c.key))
_KEYS_AFTER = sa.select(tiles.c.key).where(tiles.c.key > sa.bindparam("last")).order_by(tiles.c.key)


def held_tiles(connection: sa.Connection, content_hash: str, boxes: Iterable[Box]) -> dict[Box, int]:
    """The keys of those of these tiles that are stored, whether staged or published by any source."""
    wanted = set(boxes)
    held, tops = {}, {box.y for box in wanted}
    for xs in in_chunks({box.x for box in wanted}):
        among = {"hash": content_hash, "xs": xs, "top": min(tops), "bottom": max(tops)}
        for key, x, y, width, height in connection.execute(_TILES_AT, among).all():
            if (box := Box(x, y, width, height)) in wanted:
                held[box] = key
    return held


def store_words(write: Write, vectors: WordVectors) -> None:
    for chunk in in_chunks(vectors):
        known = set(write.connection.scalars(sa.select(words.c.word).where(words.c.word.in_(chunk))))
        if new := [word for word in chunk if word not in known]:
            rows = [{"word": w, "revision": write.revision, "vector": wire.pack_vector(vectors[w])} for w in new]
            write.connection.execute(sa.insert(words), rows)


class Staged:
    """Described tiles as the catalog's columns. Making it needs no lock, so that writers wait less for each other."""

    def __init__(self, described: Sequence[DescribedTile], bags: Mapping[str, Bag]) -> None:
        self._rows: dict[str, dict[Box, int]] = defaultdict(dict)
        hashes, boxes = [tile.content_hash for tile in described], [Box.of(tile.window) for tile in described]
        for row, (content_hash, box) in enumerate(zip(hashes, boxes, strict=True)):
            self._rows[content_hash][box] = row
        if not described:
            return
        descriptions = [tile.description for tile in described]
        self._tiles: dict[str, Sequence[Any]] = {
            "content_hash": hashes,
            **dict(zip(Box._fields, zip(*boxes, strict=True), strict=True)),
            "whole": [tile.whole for tile in described],
            **place_columns([tile.place for tile in described]),
            **_description_columns(descriptions, bags),
        }
        self._beside: dict[sa.Table, dict[str, Sequence[bytes]]] = {
            previews: {"jpeg": [tile.preview for tile in described]}
        }
        if descriptions[0].cells.side:
            self._beside[cells] = cell_columns([each.cells for each in descriptions])

    def store(self, write: Write) -> None:
        """Stores the tiles that are not stored already, and drops those that a run left behind a month ago."""
        connection, now = write.connection, time.time_ns() // 1000
        connection.execute(_DROP_ABANDONED, {"before": now - _ABANDONED_AFTER_MICROSECONDS})
        new: list[int] = []
        for content_hash, rows in self._rows.items():
            held = held_tiles(connection, content_hash, rows)
            new += [row for box, row in rows.items() if box not in held]
        if not new:
            return

        def of_new(columns: Mapping[str, Sequence[Any]]) -> dict[str, Sequence[Any]]:
            return {name: [values[row] for row in new] for name, values in columns.items()}

        # No other writer is at work, so the keys after the last are these tiles', in order.
        last = connection.scalar(_LAST_KEY) or 0
        insert_columns(connection, tiles, of_new(self._tiles) | {"staged_at": [now] * len(new)})
        keys = connection.scalars(_KEYS_AFTER, {"last": last}).all()
        for table, columns in self._beside.items():
            insert_columns(connection, table, of_new(columns) | {"tile": keys})


def place_columns(places: Sequence[Place]) -> dict[str, Sequence[Any]]:
    from skycaption.ingest.footprints import bounds_of

    footprints = [place.footprint for place in places]
    return {
        "time": [place.time.ToMicroseconds() if place.HasField("time") else None for place in places],
        **dict(zip(("west", "south", "east", "north"), bounds_of(footprints), strict=True)),
        "approximate": [place.approximate for place in places],
        "footprint": [each or None for each in footprints],
    }


def drop_unused(write: Write, content_hashes: Iterable[str]) -> None:
    """Drops the once-published tiles of these contents that no source shows any more."""
    unused = tiles.c.staged_at.is_(None) & ~sa.exists().where(items.c.tile == tiles.c.key)
    for chunk in in_chunks(set(content_hashes)):
        write.connection.execute(sa.delete(tiles).where(tiles.c.content_hash.in_(chunk), unused))


def _description_columns(descriptions: Sequence[Description], bags: Mapping[str, Bag]) -> dict[str, Sequence[Any]]:
    captions = (map(wire.unpack_caption, each.captions) for each in descriptions)
    joined = wire.unpack_vectors([each.vector + each.traits for each in descriptions])
    return {
        "captions": [to_json([store_generated(each, bags[each.text]) for each in own]).decode() for own in captions],
        "vector": [row.tobytes() for row in joined.astype(IMAGE_FLOAT)],
    }
