"""Captions in a table with a header, as spreadsheets save them. An error's message starts with its line."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from skycaption.errors import InvalidInputError
from skycaption.imagery.storage.formats import IMAGE_SUFFIXES
from skycaption.text.tokeniser import tokenise

IMAGE_NAMES = (
    *("image", "imagepath", "imagefile", "imagefilename", "imagename", "filename", "file", "path", "filepath"),
    *("img", "photo", "picture", "imageid"),
)
CAPTION_NAME = re.compile(r"(caption|sentence|description|text)s?\d*")

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 30


def field_name(written: str) -> str:
    return "".join(tokenise(written))


def table_entries(text: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each row's place, and its cells by the names of their columns."""
    lines = list(io.StringIO(text, newline=None))
    header, separator, names = _find_header(lines)
    reader = csv.reader(lines[header + 1 :], delimiter=separator, skipinitialspace=True)
    start = header + 1
    try:
        for cells in reader:
            place, end = f"line {start + 1}", header + 1 + reader.line_num
            if any("\n" in cell for cell in cells) or (end == len(lines) and lines[-1].count('"') == 1):
                _check_quotes(place, lines[start:end], separator, names)
            start = end
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InvalidInputError(
                    f"{place}: {len(cells)} cells under a header of {len(names)}. "
                    f"Put quotes round a caption that holds {separator!r}."
                )
            if len(cells) == 1 and cells[0].strip():
                raise InvalidInputError(f"{place}: there is no {separator!r} between cells. Mend or remove the line.")
            # Files that were joined end to end repeat their header.
            if any(cell.strip() for cell in cells) and [field_name(cell) for cell in cells] != names:
                yield place, list(zip(names, cells, strict=False))
    except csv.Error as error:
        raise InvalidInputError(f"line {start + 1}: {error}. Check its quotes.") from None


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's index, separator and names. It is the first line that names both an image and a caption."""
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            names = [field_name(cell) for cell in next(csv.reader([line[:10_000]], delimiter=separator), [])]
            if set(names) & set(IMAGE_NAMES) and any(map(CAPTION_NAME.fullmatch, names)):
                return index, separator, names
    raise InvalidInputError(
        "line 1: found neither JSON nor a header with the columns 'image' and 'caption'. Add such a header."
    )


def _check_quotes(place: str, lines: Sequence[str], separator: str, names: Sequence[str]) -> None:
    """Refuses a row whose quote is open at the end of a line, unless a cell really goes on in the next."""
    column = next(names.index(name) for name in IMAGE_NAMES if name in names)
    try:
        list(csv.reader([*lines[:-1], lines[-1].rstrip()], delimiter=separator, skipinitialspace=True, strict=True))
        # Two stray quotes can make valid CSV, as when a later row ends in 12".
        stray = sum(_is_row(line.split(separator), column, len(names)) for line in lines) > 1
    except csv.Error:
        stray = True
    if stray:
        raise InvalidInputError(
            f"{place}: a quote is never closed in this row, so it would swallow what follows. Close or remove it."
        )


def _is_row(cells: Sequence[str], image_column: int, columns: int) -> bool:
    """Whether a line names an image: by a file's name, or by an id such as port_17 in the images' column."""
    plain = [cell.strip().strip('"') for cell in cells]
    if len(plain) > 1 and any(PurePath(cell).suffix.lower() in IMAGE_SUFFIXES for cell in plain):
        return True
    return len(plain) >= columns and re.fullmatch(r"\S*[\d_/]\S*", plain[image_column]) is not None
