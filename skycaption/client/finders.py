"""A finder, and the file that holds it."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from google.protobuf import json_format

from skycaption.client.results.things import Thing
from skycaption.client.samples import Square
from skycaption.common.v1 import things_pb2
from skycaption.errors import InvalidInputError, disk_errors
from skycaption.layers.marks import Mark

FORMAT = 3

_KIND = "skycaption_finder"
_MOST_BYTES = 64 * 2**20


@dataclass(frozen=True, slots=True, repr=False)
class Finder:
    """Words, marks with their small pictures, and what one model learnt from them."""

    message: things_pb2.Finder

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        with disk_errors(), Path(path).open("rb") as file:
            data = file.read(_MOST_BYTES)
        try:
            document = json.loads(data)
        except (ValueError, RecursionError):
            document = None
        return cls.from_json(document, os.fspath(path))

    @classmethod
    def from_json(cls, document: Any, name: str = "The finder") -> Self:
        version = document.get(_KIND) if isinstance(document, dict) else None
        if not isinstance(version, int):
            raise InvalidInputError(f"{name} is not a whole finder. Name a file that 'skycaption teach' made.")
        if version > FORMAT:
            raise InvalidInputError(
                f"{name} has format {version}, and this release reads up to {FORMAT}. Upgrade skycaption."
            )
        fields = {field: value for field, value in document.items() if field != _KIND}
        if version < FORMAT and isinstance(learnt := fields.get("learnt"), dict):
            # It is learnt again from its marks, and stays a finder of objects or of areas.
            fields["learnt"] = {"extended": learnt.get("extended", False)}
        try:
            return cls(json_format.ParseDict(fields, things_pb2.Finder()))
        except (json_format.ParseError, TypeError):
            raise InvalidInputError(f"{name} is damaged. Copy it again, or teach a new one.") from None

    def to_json(self) -> dict[str, Any]:
        """What its file holds."""
        return {_KIND: FORMAT, **json_format.MessageToDict(self.message, preserving_proto_field_name=True)}

    def write(self, path: str | os.PathLike[str]) -> None:
        """An earlier file stays whole until the new one is."""
        from skycaption.client.files import replacing

        with replacing(Path(path)) as draft:
            draft.write_text(json.dumps(self.to_json()) + "\n", encoding="utf-8")

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def marks(self) -> list[Mark]:
        return [
            Mark(m.yes, each.source, m.x, m.y, None, m.width or None, m.height or None, m.checked, m.duplicate)
            for each in self.message.lessons
            for m in each.marks
        ]

    def without_pictures(self) -> things_pb2.Finder:
        """All that `Find` needs."""
        message = things_pb2.Finder()
        message.CopyFrom(self.message)
        for lesson in message.lessons:
            lesson.ClearField("jpeg")
        return message

    def __repr__(self) -> str:
        return f"Finder({self.text!r}, {len(self.marks)} marks)"


@dataclass(frozen=True, slots=True)
class Quality:
    """Of the marks that were held out in turn: `found` of `yes` were found, and `passed_over` of `no` were not."""

    yes: int
    found: int
    no: int
    passed_over: int

    def to_json(self) -> dict[str, int]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Taught:
    """`questions` are the places whose answers would teach it most. `unplaced` marks lie in no tile.

    `sample` has the squares to check, if some were asked for.
    """

    finder: Finder
    quality: Quality
    questions: tuple[Thing, ...]
    unplaced: tuple[Mark, ...]
    sample: tuple[Square, ...] = ()
