"""Reading the three data sets: prepositions, captioned photos, and saved pages."""

import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
from pydantic import BaseModel, Field, PositiveFloat, ValidationError

from captioner_svc.relations.geometry import Pairs
from captioner_svc.relations.training import Triples
from skycaption.errors import InvalidInputError

Row = TypeVar("Row", bound=BaseModel)


class PrepositionRow(BaseModel):
    """Boxes are left, top, right and bottom in pixels."""

    split: str
    image: str
    width: PositiveFloat
    height: PositiveFloat
    subject: str
    subject_box: tuple[float, float, float, float]
    object: str
    object_box: tuple[float, float, float, float]
    preposition: str


class CaptionsRow(BaseModel):
    image: str
    captions: Annotated[list[str], Field(min_length=1)]


class _Object(BaseModel):
    label: str


class PhotoRow(CaptionsRow):
    split: str
    objects: list[_Object]

    @property
    def kinds(self) -> int:
        return len({each.label for each in self.objects})


class PageRow(BaseModel):
    """`page` is the path of the HTML, `text` its true main text, and `boilerpipe` what that extractor made of it."""

    page: str
    text: str
    boilerpipe: str


def read_bytes(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def read_rows(folder: Path, name: str, kind: type[Row]) -> list[Row]:
    """The rows of `name`.jsonl or `name`.jsonl.gz in the folder."""
    path = next(filter(Path.is_file, (folder / f"{name}.jsonl", folder / f"{name}.jsonl.gz")), None)
    if path is None:
        raise InvalidInputError(f"{folder} has no {name}.jsonl. See docs/contributors/describing.md for the layout.")
    rows = []
    for number, line in enumerate(read_bytes(path).splitlines(), start=1):
        try:
            rows += [kind.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            problem = error.errors()[0]
            field = "".join(f" '{part}'" for part in problem["loc"][:1])
            raise InvalidInputError(f"Line {number} of {path} has a bad{field or ' form'}: {problem['msg']}.") from None
    if not rows:
        raise InvalidInputError(f"{path} is empty. See docs/contributors/describing.md for the layout.")
    return rows


def of_split(rows: Sequence[PrepositionRow], split: str) -> list[PrepositionRow]:
    if chosen := [row for row in rows if row.split == split]:
        return chosen
    raise InvalidInputError(f"No row has the split '{split}'. Mark some as 'train' and some as 'test'.")


def triples_of(rows: Sequence[PrepositionRow]) -> Triples:
    sizes = np.array([(row.width, row.height) * 2 for row in rows])
    subjects, objects = np.array([row.subject_box for row in rows]), np.array([row.object_box for row in rows])
    return Triples(
        subjects=[row.subject for row in rows],
        prepositions=[row.preposition for row in rows],
        objects=[row.object for row in rows],
        pairs=Pairs(subjects / sizes, objects / sizes, sizes[:, 0] / sizes[:, 1]),
    )
