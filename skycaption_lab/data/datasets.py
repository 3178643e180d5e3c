"""Data sets of captioned images, read from JSON Lines, CSV, a workbook, Karpathy JSON or COCO JSON."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from skycaption.errors import InvalidInputError
from skycaption.layers.tables import table_text
from skycaption_lab.data.layouts import Row, read_rows


@dataclass(frozen=True, slots=True)
class Record:
    """All that a file says of one image. `place` is where it first does, such as "line 7"."""

    image: str
    place: str
    captions: tuple[str, ...] = ()
    split: str | None = None
    category: str | None = None
    group: str | None = None
    labels: tuple[str, ...] = ()


def read_records(path: Path, group_by: str | None = None) -> list[Record]:
    """One record for each image, in the file's order. `group_by` names the field that says which belong together."""
    text = table_text(path)
    try:
        records = _merge(read_rows(text, group_by))
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}, {error}") from None
    if not any(record.captions for record in records):
        raise InvalidInputError(f"{path} has no captions. Give each image a 'caption', or a list of 'captions'.")
    return records


def read_captions(path: Path) -> dict[str, list[str]]:
    """The captions of each image that has any, by its name as the file writes it."""
    return {record.image: list(record.captions) for record in read_records(path) if record.captions}


def _merge(rows: Iterable[Row]) -> list[Record]:
    records: dict[str, Record] = {}
    for row in rows:
        known = records.get(row.image) or Record(row.image, row.place)
        if known.split and row.split and known.split != row.split:
            raise InvalidInputError(
                f"{row.place}: {row.image} is in '{row.split}' here and in '{known.split}' at {known.place}. "
                "Keep an image in one split."
            )
        records[row.image] = replace(
            known,
            captions=(*known.captions, *row.captions),
            split=known.split or row.split,
            category=known.category or row.category,
            group=known.group or row.group,
            labels=tuple(dict.fromkeys([*known.labels, *row.labels])),
        )
    return list(records.values())
