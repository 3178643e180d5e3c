"""How a tile's cells are kept: the key cells apart, as the index reads no others, and no cell twice."""

from collections.abc import Iterable, Sequence

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.rows import Box, in_chunks, vector_of
from matcher_svc.catalog.schema import cells, items, tiles
from skycaption.common.v1 import encoding_pb2
from skycaption.rpc import wire
from skycaption.values import CELL_WIDTH, Cells, Description

_POSITION = np.dtype("<u2")
_CELLS_OF = (
    sa.select(items.c.key, cells.c.key_cells, cells.c.other_cells)
    .join(cells, cells.c.tile == items.c.tile)
    .where(items.c.key.in_(sa.bindparam("keys", expanding=True)))
)
_DESCRIBED = sa.select(tiles.c.vector, cells.c.key_cells, cells.c.other_cells).select_from(cells.join(tiles))


def cell_columns(of_tiles: Sequence[encoding_pb2.Cells]) -> dict[str, Sequence[bytes]]:
    """`other_cells` starts with the key cells' positions."""
    positions = np.array([each.keys[:] for each in of_tiles], _POSITION)
    is_other = np.ones((len(of_tiles), of_tiles[0].side ** 2), np.bool_)
    np.put_along_axis(is_other, positions, False, axis=1)
    others = is_other.nonzero()[1].reshape(len(of_tiles), -1)
    key_cells, other_cells = [], []
    # A tile at a time stays in the processor's cache.
    for each, keys, rest in zip(of_tiles, positions, others, strict=True):
        codes = codes_of(each.codes)
        key_cells.append(codes.take(keys, axis=0).tobytes())
        other_cells.append(b"".join((keys.data, codes.take(rest, axis=0).data)))
    return {"key_cells": key_cells, "other_cells": other_cells}


def store_cells(of_tile: Cells) -> dict[str, bytes]:
    return {name: value for name, (value,) in cell_columns([wire.pack_cells(of_tile)]).items()}


def codes_of(stored: bytes, offset: int = 0) -> NDArray[np.int8]:
    return np.frombuffer(stored, np.int8, offset=offset).reshape(-1, CELL_WIDTH)


def cells_by_key(database: Database, keys: Iterable[int]) -> dict[int, Cells]:
    """For those of the items that exist."""
    rows = (row for chunk in in_chunks(keys) for row in database.rows(_CELLS_OF, {"keys": chunk}))
    return {key: read_cells(key_cells, other_cells) for key, key_cells, other_cells in rows}


def described_window(connection: sa.Connection, content_hash: str, box: Box) -> Description | None:
    """Its joined vector and cells, if the catalog has that tile of that content, whichever sources hold it."""
    window = (tiles.c[name] == value for name, value in box._asdict().items())
    row = connection.execute(_DESCRIBED.where(tiles.c.content_hash == content_hash, *window)).first()
    return _described(*row) if row else None


def spread_tiles(connection: sa.Connection, count: int) -> list[Description]:
    """The same for up to `count` items, evenly spaced in the order in which they were published."""
    first, last = (connection.scalar(sa.select(end(items.c.key))) for end in (sa.func.min, sa.func.max))
    starts = np.unique(np.linspace(first, last, count).astype(int)).tolist() if first else []
    keys = {connection.scalar(sa.select(sa.func.min(items.c.key)).where(items.c.key >= start)) for start in starts}
    query = _DESCRIBED.join(items, items.c.tile == tiles.c.key).where(items.c.key.in_(keys)).order_by(items.c.key)
    return [_described(*row) for row in connection.execute(query)]


def _described(vector: bytes, key_cells: bytes, other_cells: bytes) -> Description:
    return Description((), vector_of(vector).astype(np.float32), cells=read_cells(key_cells, other_cells))


def read_cells(key_cells: bytes, other_cells: bytes) -> Cells:
    key_codes = codes_of(key_cells)
    positions = np.frombuffer(other_cells, _POSITION, len(key_codes))
    others = codes_of(other_cells, positions.nbytes)
    codes = np.empty((len(key_codes) + len(others), CELL_WIDTH), np.int8)
    codes[positions] = key_codes
    codes[np.delete(np.arange(len(codes)), positions)] = others
    side = round(len(codes) ** 0.5)
    return Cells(codes.reshape(side, side, CELL_WIDTH), tuple(positions.tolist()))
