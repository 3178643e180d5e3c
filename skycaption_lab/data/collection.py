"""A data set's records joined to their image files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from skycaption.errors import InvalidInputError
from skycaption.text.decoding import read_text
from skycaption.text.tokeniser import Sentence, tokenise
from skycaption_lab.data.datasets import Record, read_records

_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp", ".jp2"}
_USUAL_FILES = ("captions.jsonl", "captions.csv", "captions.json", "dataset*.json", "dataset*.json.gz")
_RSICD_CLASSES = "txtclasses_rsicd"


@dataclass(frozen=True, slots=True)
class Sample:
    """A captioned image. `sentences` are its captions as words, repeats and all."""

    record: Record
    path: Path
    sentences: tuple[Sentence, ...]


@dataclass(frozen=True, slots=True)
class Collection:
    """The samples of one file of captions. `rows` are their positions among all the images that it names."""

    path: Path
    samples: list[Sample]
    rows: list[int]
    named: int


def load_collection(path: Path, images: Path | None = None, group_by: str | None = None) -> Collection:
    """`path` is a file of captions, or a folder with one. Images are looked for under `images`, or beside the file.

    `group_by` is a field's name, or a regular expression whose first bracket picks the group out of an image's name.
    """
    if path.is_dir():
        path = _captions_in(path)
    by_pattern = group_by is not None and "(" in group_by
    records = read_records(path, None if by_pattern else group_by)
    if group_by and by_pattern:
        records = _group_by_pattern(records, group_by, path)
    finder, classes = ImageFinder(images or path.parent), _published_classes(path.parent)
    rows = [row for row, record in enumerate(records) if record.captions]
    samples = [
        Sample(
            replace(record, category=record.category or classes.get(record.image)),
            finder.find(record, path),
            tuple(tuple(tokenise(caption)) for caption in record.captions),
        )
        for record in (records[row] for row in rows)
    ]
    return Collection(path, samples, rows, len(records))


def _captions_in(folder: Path) -> Path:
    found = next((file for pattern in _USUAL_FILES for file in sorted(folder.glob(pattern))), None)
    if not found:
        raise InvalidInputError(f"{folder} has no captions.jsonl, captions.csv or dataset.json. Name the file itself.")
    return found


def _published_classes(folder: Path) -> dict[str, str]:
    """RSICD is published with a list of file names for each class."""
    lists = sorted((folder / _RSICD_CLASSES).glob("*.txt"))
    return {name: file.stem for file in lists for name in read_text(file).split()}


def _group_by_pattern(records: Sequence[Record], pattern: str, path: Path) -> list[Record]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise InvalidInputError(f"The pattern {pattern!r} is not valid ({error}). Try one like '(.*)_\\d+'.") from None
    grouped = []
    for record in records:
        if not (match := expression.search(record.image)):
            raise InvalidInputError(f"{path}, {record.place}: {record.image} does not fit {pattern!r}. Widen it.")
        grouped.append(replace(record, group=match[min(1, expression.groups)]))
    return grouped


class ImageFinder:
    """Published sets often name a file without its folder, or with the suffix that it had before conversion."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for file in sorted(self._root.rglob("*")):
            if file.suffix.lower() in _IMAGE_SUFFIXES:
                files[file.stem.casefold()].append(file)
        return files

    def find(self, record: Record, listed_in: Path) -> Path:
        name = PurePosixPath(record.image.replace("\\", "/"))
        if (self._root / name).is_file():
            return self._root / name
        stem = name.stem if name.suffix.lower() in _IMAGE_SUFFIXES else name.name
        alike = self._by_stem.get(stem.casefold(), [])
        matches = [file for file in alike if file.name.casefold() == name.name.casefold()] or alike
        where = f"{listed_in}, {record.place}"
        if not matches:
            raise InvalidInputError(f"{where}: {name} is not under {self._root}. Name its folder with --images.")
        if len(matches) > 1:
            raise InvalidInputError(f"{where}: {name} could be {matches[0]} or {matches[1]}. Give its whole path.")
        return matches[0]
