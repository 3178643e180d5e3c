"""What the file that an output is about to replace holds, and how much of that must stay."""

import json
import os
import re
import sqlite3
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Self

from pyogrio.errors import DataLayerError, DataSourceError

from skycaption.errors import InvalidInputError
from skycaption.layers.answers import answer_of
from skycaption.layers.areas import area_features
from skycaption.layers.fields import Fields
from skycaption.layers.tables import WORKBOOKS, NoHeaderError
from skycaption.layers.vectors import STYLES, file_and_layer, read_rows, result_layers

_SQLITE = b"SQLite format 3\0"
_REPORT = b"<!doctype html>"
_BLOCK_BYTES = 2**20
_HOUSEKEEPING = re.compile(rf"(gpkg|rtree|sqlite)_.*|{STYLES}")


@dataclass(frozen=True, slots=True)
class Contents:
    """A GeoPackage's tables, in lower case. `replaceable` are our own results, in which nobody has typed."""

    tables: frozenset[str] = frozenset()
    replaceable: frozenset[str] = frozenset()

    @classmethod
    def of(cls, path: Path, read_layers: Collection[str] = ()) -> Self:
        """The layers that the command reads are not replaceable."""
        if not is_database(path):
            return cls()
        try:
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
                listed = database.execute("SELECT lower(name) FROM sqlite_master WHERE type IN ('table', 'view')")
                tables = frozenset(name for (name,) in listed if not _HOUSEKEEPING.fullmatch(name))
                results = result_layers(path) if _has_vectors(database) else {}
                untouched = {name for name, about in results.items() if not _was_typed_in(database, name, about)}
        except (sqlite3.Error, DataLayerError, DataSourceError):
            raise InvalidInputError(f"{path} is a database, and not a sound GeoPackage. Name another file.") from None
        return cls(tables, frozenset(name.lower() for name in untouched.difference(read_layers)))

    @property
    def is_replaceable(self) -> bool:
        """Whether the whole file is."""
        return len(self.tables) <= 1 and self.tables <= self.replaceable

    def name_for(self, wanted: str) -> str:
        """That name, or the first numbered one under which nothing would be lost."""
        names = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
        return next(name for name in names if name.lower() not in self.tables - self.replaceable)


def is_database(path: Path) -> bool:
    return _start_of(path).startswith(_SQLITE)


def require_closed(path: Path) -> None:
    """SQLite would replay the old file's log into the new one."""
    if any(os.access(f"{os.path.realpath(path)}-{log}", os.F_OK) for log in ("wal", "journal")):
        raise InvalidInputError(f"{path} is open in another program. Close it there, or name another file.")


def require_replaceable(path: Path) -> None:
    """For a file that would be replaced whole."""
    if is_database(path):
        if not Contents.of(path).is_replaceable:
            raise InvalidInputError(f"{path} has layers that would be lost. Name another file, or add --format gpkg.")
    elif re.match(rb'\s*\{\s*"skycaption_finder"', _start_of(path)):
        raise InvalidInputError(f"{path} is a finder, whose marks would be lost. Name another file.")
    elif path.name.endswith("judgments.jsonl") and _start_of(path):
        raise InvalidInputError(f"{path} has judgments in it, which would be lost. Name another file.")
    elif _has_answers(path):
        raise InvalidInputError(
            f"{path} has answers in it, which would be lost. Name another file, or delete it once they are taught."
        )


def layers_read(named: Path, *, as_area: bool) -> set[str]:
    """Those of a GeoPackage that an option reads."""
    path, layer = file_and_layer(named)
    if layer:
        return {layer}
    return {each.layer for each in (area_features(path) if as_area else read_rows(path))}


def _has_vectors(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT 1 FROM gpkg_contents WHERE data_type = 'features'").fetchone())


def _was_typed_in(database: sqlite3.Connection, table: str, about: Fields) -> bool:
    """Whether anything stands under `answer`, or in a column that someone has added to our layer."""
    ours = json.loads(about["columns"]) if "columns" in about else about["fields"]
    typed = [_quoted(name) for name in about["fields"] if name.strip().lower() == "answer" or name not in ours]
    filled = " OR ".join(f"trim({column}) <> ''" for column in typed)
    return bool(typed and database.execute(f"SELECT 1 FROM {_quoted(table)} WHERE {filled}").fetchone())


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _has_answers(path: Path) -> bool:
    if _start_of(path).startswith(_REPORT):
        return False
    if not (path.is_file() and (path.suffix.lower() in WORKBOOKS or _mentions_answers(path))):
        return False
    try:
        return any(map(answer_of, read_rows(path)))
    except NoHeaderError:
        return False
    except InvalidInputError:
        # A slip in one row makes the others' answers no less precious.
        return True


def _mentions_answers(path: Path) -> bool:
    """In any encoding. It spares parsing an export of gigabytes."""
    with path.open("rb") as file:
        end = b""
        for block in iter(partial(file.read, _BLOCK_BYTES), b""):
            if b"answer" in (letters := end + block.replace(b"\0", b"").lower()):
                return True
            end = letters[-5:]
    return False


def _start_of(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(100)
