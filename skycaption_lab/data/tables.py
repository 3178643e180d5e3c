"""Captions in a table with a header. An error's message starts with its line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from skycaption.errors import InvalidInputError
from skycaption.imagery.storage.formats import IMAGE_SUFFIXES
from skycaption.layers.tables import Columns, table_rows

IMAGE_NAMES = (
    *("image", "imagepath", "imagefile", "imagefilename", "imagename", "filename", "file", "path", "filepath"),
    *("img", "photo", "picture", "imageid"),
)
CAPTION_NAME = re.compile(r"(caption|sentence|description|text)s?\d*")


def table_entries(text: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each row's place, and its cells with the names of their columns."""
    for place, cells in table_rows(text, Columns("the columns 'image' and 'caption'", _is_header, _is_row)):
        if len(cells) == 1:
            raise InvalidInputError(f"{place}: it has one cell, and needs an image and a caption. Mend or remove it.")
        yield place, cells


def _is_header(names: Sequence[str]) -> bool:
    return bool(set(names) & set(IMAGE_NAMES)) and any(map(CAPTION_NAME.fullmatch, names))


def _is_row(names: Sequence[str], cells: Sequence[str]) -> bool:
    """Whether a line names an image: by a file's name, or by an id such as port_17 in the images' column."""
    if len(cells) > 1 and any(PurePath(cell).suffix.lower() in IMAGE_SUFFIXES for cell in cells):
        return True
    column = next(names.index(name) for name in IMAGE_NAMES if name in names)
    return len(cells) >= len(names) and re.fullmatch(r"\S*[\d_/]\S*", cells[column]) is not None
