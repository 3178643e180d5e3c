"""An Excel workbook, in which text stays text: 007 keeps its zeros, and =A1 is no formula."""

import math
from datetime import date
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from skycaption.client.files import replacing
from skycaption.errors import InvalidInputError
from skycaption.layers.vectors import WKT_COLUMN
from skycaption_app.export.geofiles.table import Table
from skycaption_app.export.layers import Layer

_MOST_ROWS, _MOST_LETTERS, _MOST_LINKS = 1_048_575, 32_767, 65_000
# Excel keeps fifteen digits, and shows twelve or more as a power of ten.
_LONGEST_NUMBER, _LONGEST_PLAIN = 10**15, 10**11
_FIRST_DAY = "1900-03-01"
_WIDTHS = 9, 42
_SAMPLED_ROWS = 200


def write_workbook(table: Table, out: Path, layer: Layer) -> None:
    """The rows are on the first sheet, and how they were made on the second."""
    if table.count > _MOST_ROWS:
        raise InvalidInputError(f"A workbook holds {_MOST_ROWS:,} rows, and there are {table.count:,}. Write a .gpkg.")
    with replacing(out, ".xlsx") as draft:
        try:
            with xlsxwriter.Workbook(draft, {"constant_memory": True, "tmpdir": draft.parent}) as book:
                _Sheet(book, layer).write(table)
                if layer.about:
                    _write_about(book, layer)
        except FileCreateError as error:
            raise error.args[0] from None


class _Sheet:
    def __init__(self, book: Any, layer: Layer) -> None:
        self._sheet, self._layer, self._links = book.add_worksheet(layer.name[:31]), layer, 0
        self._text, self._whole, self._day, self._share = (
            book.add_format({"num_format": form}) for form in ("@", "0", "yyyy-mm-dd", "0.0%")
        )
        self._heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#eef0f3", "num_format": "@"})
        self._shares = {layer.called(name) for name in ("share", "searched_share")} if layer.zones else set()
        self._pictures = {layer.called("picture"), *["before_picture"] * (not layer.zones)} if layer.pictured else set()

    def write(self, table: Table) -> None:
        # Polygons stay in the layer that they came from. A result's shape is what makes it a mark, or known.
        has_shapes = not self._layer.zones
        names = [*table.kinds, *[WKT_COLUMN] * has_shapes]
        widths = [len(name) + 3 for name in names]
        for column, name in enumerate(names):
            self._sheet.write_string(0, column, name, self._heading)
        for row, (cells, geometry) in enumerate(table, 1):
            if has_shapes and geometry:
                cells[WKT_COLUMN] = _fitting_wkt(geometry)
            for column, name in enumerate(names):
                if (value := cells.get(name)) is not None:
                    self._write_cell(row, column, name, value)
                    if row <= _SAMPLED_ROWS:
                        widths[column] = max(widths[column], len(str(value)) + 1)
        for column, width in enumerate(widths):
            self._sheet.set_column(column, column, min(max(width, _WIDTHS[0]), _WIDTHS[1]))
        self._sheet.freeze_panes(1, 0)
        self._sheet.autofilter(0, 0, table.count, len(names) - 1)

    def _write_cell(self, row: int, column: int, name: str, value: Any) -> None:
        sheet = self._sheet
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, float) and math.isfinite(value):
            sheet.write_number(row, column, value, self._share if name in self._shares else None)
        elif isinstance(value, int) and abs(value) < _LONGEST_NUMBER:
            sheet.write_number(row, column, value, self._whole if abs(value) >= _LONGEST_PLAIN else None)
        elif name in self._layer.days and value >= _FIRST_DAY:
            sheet.write_datetime(row, column, date.fromisoformat(value), self._day)
        elif len(text := str(value)) > _MOST_LETTERS:
            raise InvalidInputError(f"Row {row:,} has more under {name!r} than a workbook's cell holds. Write a .gpkg.")
        elif name in self._pictures and self._links < _MOST_LINKS and "#" not in text:
            self._links += 1
            sheet.write_url(row, column, f"external:{text}", string=text)
        else:
            sheet.write_string(row, column, text, self._text)


def _fitting_wkt(geometry: Any) -> str:
    tolerance, text = 1e-7, str(geometry.wkt)
    while len(text) > _MOST_LETTERS:
        tolerance *= 2
        text = geometry.simplify(tolerance, preserve_topology=False).wkt
    return text


def _write_about(book: Any, layer: Layer) -> None:
    sheet = book.add_worksheet("How it was made")
    bold, wrapped = (book.add_format({"valign": "top", "num_format": "@", way: True}) for way in ("bold", "text_wrap"))
    sheet.set_column(0, 0, 16)
    sheet.set_column(1, 1, 110)
    lines = [*(("result", each) for each in layer.summary), *(("note", each) for each in layer.notes)]
    for row, (name, value) in enumerate([*lines, *layer.about.items()]):
        sheet.write_string(row, 0, name, bold)
        sheet.write_string(row, 1, str(value), wrapped)
