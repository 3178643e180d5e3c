"""Rows as a table, for formats whose columns come before the first row."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO, Any, TypeAlias

Row: TypeAlias = Mapping[str, Any]

FOOTPRINT = "footprint"


@dataclass(slots=True)
class Table:
    """Rows kept on disk, since the last of a million may be the first with a time. Lists and dicts become JSON."""

    file: IO[str]
    kinds: dict[str, set[type]] = field(default_factory=dict)
    shapes: set[str] = field(default_factory=set)
    count: int = 0
    is_ascii: bool = True

    def append(self, row: Row) -> None:
        cells = {
            name: json.dumps(value, ensure_ascii=False) if isinstance(value, list | tuple | dict) else value
            for name, value in row.items()
            if name != FOOTPRINT
        }
        for name, value in cells.items():
            self.kinds.setdefault(name, set()).update(() if value is None else [type(value)])
        if footprint := row.get(FOOTPRINT):
            self.shapes.add(footprint["type"])
        line = json.dumps([cells, footprint], ensure_ascii=False)
        self.file.write(line + "\n")
        self.is_ascii &= line.isascii()
        self.count += 1

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Any]]:
        """Each row's cells, and its shapely geometry or None."""
        from shapely.geometry import shape

        self.file.seek(0)
        for line in self.file:
            cells, footprint = json.loads(line)
            yield cells, shape(footprint) if footprint else None


@contextmanager
def tabulate(rows: Iterable[Row]) -> Iterator[Table]:
    with TemporaryFile("w+", encoding="utf-8") as file:
        table = Table(file)
        for row in rows:
            table.append(row)
        yield table
