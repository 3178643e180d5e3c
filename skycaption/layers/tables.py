"""The rows of a table, as people and spreadsheets save it. An error's message starts with its line."""

import csv
import io
import json
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from skycaption.errors import InvalidInputError, needing
from skycaption.text.decoding import read_text
from skycaption.text.tokeniser import tokenise

WORKBOOKS = (".xlsx", ".ods")

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 30
_LONGEST_HEADER = 100_000

# One cell may hold the outline of a forest.
csv.field_size_limit(2**31 - 1)


class NoHeaderError(InvalidInputError):
    """No line names the columns that were looked for."""


@dataclass(frozen=True, slots=True)
class Columns:
    """What one kind of table looks like. Both tests take the header's field names.

    `is_row` also takes a line cut at every separator, and tells a row from the rest of a note that runs over lines.
    """

    wanted: str
    is_header: Callable[[Sequence[str]], bool]
    is_row: Callable[[Sequence[str], Sequence[str]], bool]


@lru_cache(maxsize=1024)
def field_name(written: str) -> str:
    """A column's name, whatever its letter case, spaces and punctuation."""
    return "".join(tokenise(written))


def table_text(path: Path) -> str:
    """A text file's text, or a workbook's first sheet as CSV."""
    if path.suffix.lower() not in WORKBOOKS:
        return read_text(path)
    with needing("pyogrio"):
        from pyogrio import raw
        from pyogrio.errors import DataLayerError, DataSourceError
    try:
        with warnings.catch_warnings(action="ignore"):
            *_, columns = raw.read(path.absolute(), layer=0, HEADERS="DISABLE", FIELD_TYPES="STRING")
    except (DataLayerError, DataSourceError):
        raise InvalidInputError(f"{path} is not a workbook that can be read. Save it as CSV.") from None
    csv.writer(text := io.StringIO()).writerows(zip(*columns, strict=True))
    return text.getvalue()


def is_json(text: str) -> bool:
    return bool(re.match(r'[\s\x1e]*(\{|\[\s*[\[\]{"])', text))


def json_values(text: str) -> Iterator[tuple[str, Any]]:
    """Each value of a file of JSON Lines, or the one value of a JSON file, with the line on which it starts."""
    decoder, start, line, end = json.JSONDecoder(), 0, 1, 0
    content = re.compile(r"\S")
    while found := content.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # An unclosed line of JSON Lines is noticed only on the line after it.
            at = line if text[error.pos - 1 : error.pos + 1] == "\n{" or error.pos == len(text) else error.lineno
            raise InvalidInputError(f"line {at}: not valid JSON ({error.msg}). Mend or remove it.") from None
        yield f"line {line}", value


def table_rows(text: str, columns: Columns) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each row's place, and its cells with the names of their columns as they are written."""
    lines = list(io.StringIO(text, newline=None))
    header, separator, written = _find_header(lines, columns)
    names = list(map(field_name, written))
    reader = csv.reader(lines[header + 1 :], delimiter=separator, skipinitialspace=True)
    start = header + 1
    try:
        for cells in reader:
            place, end = f"line {start + 1}", header + 1 + reader.line_num
            runs_on = any("\n" in cell for cell in cells) or (end == len(lines) and lines[-1].count('"') == 1)
            if runs_on and _swallows_rows(lines[start:end], separator, names, columns):
                raise InvalidInputError(
                    f"{place}: a quote is never closed in this row, so it would swallow what follows. Check its quotes."
                )
            start = end
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InvalidInputError(
                    f"{place}: {len(cells)} cells do not fit the header of {len(names)}. "
                    f"Put quotes round a cell that holds {separator!r}."
                )
            if len(cells) == 1 < len(names) and any(cells[0].count(each) >= len(names) - 1 for each in _SEPARATORS):
                raise InvalidInputError(f"{place}: there is no {separator!r} between cells. Mend or remove the line.")
            if any(cell.strip() for cell in cells) and not _repeats(cells, names):
                yield place, list(zip(written, cells, strict=False))
    except csv.Error as error:
        raise InvalidInputError(f"line {start + 1}: {error}. Check its quotes.") from None


def _find_header(lines: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """Its index, separator and names. Titles and Excel's `sep=` may stand above it, and a title may be one word."""
    found = []
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), [])
            if columns.is_header([field_name(cell) for cell in cells]):
                # In a table of one column, commas belong to the cells.
                found.append((index, separator if cells[1:] else "\t", [cell.strip() for cell in cells]))
    if not found:
        raise NoHeaderError(f"line 1: there is no header with {columns.wanted}. Add one.")
    return min(found, key=lambda header: len(header[2]) == 1)


def _repeats(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Files that were joined end to end repeat their header."""
    return len(cells) == len(names) and all(field_name(cell) == name for cell, name in zip(cells, names, strict=True))


def _swallows_rows(lines: Sequence[str], separator: str, names: Sequence[str], columns: Columns) -> bool:
    """For a row whose quote is open at the end of a line. A cell may really go on in the next."""
    try:
        list(csv.reader([*lines[:-1], lines[-1].rstrip()], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # Two stray quotes can make valid CSV, as when a later row ends in 12".
    return sum(columns.is_row(names, [cell.strip().strip('"') for cell in line.split(separator)]) for line in lines) > 1
