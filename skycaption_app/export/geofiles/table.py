"""Rows as a table, for formats whose columns come before the first row."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO, Any, TypeAlias

import shapely
from shapely.geometry import shape

Row: TypeAlias = Mapping[str, Any]

FOOTPRINT = "footprint"

_NESTED = (list, tuple, dict)


class Placed(dict[str, Any]):
    """A row that has its shapely geometry beside its cells, so that a user's column may have any name."""

    def __init__(self, cells: Row, geometry: Any) -> None:
        super().__init__(cells)
        self.geometry = geometry

    @classmethod
    def of(cls, row: Row) -> "Placed":
        """Any other has GeoJSON under "footprint"."""
        if isinstance(row, Placed):
            return row
        cells = {name: value for name, value in row.items() if name != FOOTPRINT}
        return cls(cells, shape(row[FOOTPRINT]) if row.get(FOOTPRINT) else None)


@dataclass(slots=True)
class Table:
    """Rows kept on disk, since the last of a million may be the first with a time. Lists and dicts become JSON."""

    file: IO[str]
    kinds: dict[str, set[type]] = field(default_factory=dict)
    shapes: set[str] = field(default_factory=set)
    count: int = 0
    is_ascii: bool = True

    def append(self, row: Row) -> None:
        placed = Placed.of(row)
        cells = {
            name: json.dumps(value, ensure_ascii=False) if isinstance(value, _NESTED) else value
            for name, value in placed.items()
        }
        for name, value in cells.items():
            kinds = self.kinds.setdefault(name, set())
            if value is not None:
                kinds.add(type(value))
        if (geometry := placed.geometry) is not None:
            self.shapes.add(geometry.geom_type)
        line = json.dumps([cells, None if geometry is None else geometry.wkb.hex()], ensure_ascii=False)
        self.file.write(line + "\n")
        self.is_ascii &= line.isascii()
        self.count += 1

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Any]]:
        """Each row's cells, and its shapely geometry or None."""
        self.file.seek(0)
        for line in self.file:
            cells, wkb = json.loads(line)
            yield cells, shapely.from_wkb(bytes.fromhex(wkb)) if wkb else None


@contextmanager
def tabulate(rows: Iterable[Row]) -> Iterator[Table]:
    with TemporaryFile("w+", encoding="utf-8") as file:
        table = Table(file)
        for row in rows:
            table.append(row)
        yield table
