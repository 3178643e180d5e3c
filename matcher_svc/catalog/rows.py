"""How values are kept in the catalog's rows."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.captions import caption_message, read_generated
from matcher_svc.catalog.schema import items, sources, tiles
from skycaption.common.v1 import archive_pb2 as pb

T = TypeVar("T")
Row: TypeAlias = sa.Row[*tuple[Any, ...]]

DEFAULT_NAMESPACE = "default"
IMAGE_FLOAT = np.dtype("<f2")
# Well under every database's limit on the values of one statement.
_VALUES_AT_ONCE = 2000

ITEM_COLUMNS = (
    *items.c["key", "id"],
    items.c.source.label("source_key"),
    sources.c.id.label("source"),
    sources.c.captions.label("supplied"),
    *sources.c["namespace", "metadata", "revision", "item_count"],
    *tiles.c["x", "y", "width", "height", "whole", "time", "approximate", "footprint", "captions"],
)


class Box(NamedTuple):
    """A window that can be a dictionary's key."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def of(cls, window: pb.Window | Row) -> "Box":
        return cls(window.x, window.y, window.width, window.height)


def item_id(namespace: str, source: str, box: Box) -> bytes:
    return hashlib.sha256(json.dumps([namespace, source, *box]).encode()).digest()[:16]


def vector_of(data: bytes) -> NDArray[np.float16]:
    return np.frombuffer(data, dtype=IMAGE_FLOAT)


def source_message(row: Row) -> pb.Source:
    return pb.Source(
        id=row.id,
        namespace=row.namespace,
        metadata=row.metadata,
        captions=[caption["text"] for caption in row.captions],
        items=row.item_count,
        revision=row.revision,
        version=pb.SourceVersion(content_hash=row.content_hash, stamp=row.stamp, settings=row.settings),
    )


def fill_item(item: pb.Item, row: Row) -> pb.Item:
    """From a row of `ITEM_COLUMNS`."""
    item.id, item.source, item.namespace, item.whole = row.id.hex(), row.source, row.namespace, row.whole
    window = item.window
    window.x, window.y, window.width, window.height = row.x, row.y, row.width, row.height
    if row.footprint:
        item.place.footprint, item.place.approximate = row.footprint, row.approximate
    if row.time is not None:
        item.place.time.FromMicroseconds(row.time)
    if row.metadata:
        item.metadata.update(row.metadata)
    item.captions.extend(map(caption_message, [*row.supplied, *read_generated(row.captions)]))
    return item


def insert_columns(connection: sa.Connection, table: sa.Table, columns: Mapping[str, Sequence[Any]]) -> None:
    """Hands the values straight to the driver, past SQLAlchemy's work on each row. So JSON must be text already."""
    names = ", ".join(map(connection.dialect.identifier_preparer.quote, columns))
    marks = ", ".join(["?" if connection.dialect.paramstyle == "qmark" else "%s"] * len(columns))
    if rows := list(zip(*columns.values(), strict=True)):
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", rows)


def in_chunks(values: Iterable[T]) -> Iterator[Sequence[T]]:
    listed = list(values)
    return (listed[start : start + _VALUES_AT_ONCE] for start in range(0, len(listed), _VALUES_AT_ONCE))
