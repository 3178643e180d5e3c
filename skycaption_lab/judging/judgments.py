"""What judges said, as JSON Lines. Lines are only added, and a judge's last word on a question counts."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError, model_validator

from skycaption.errors import InvalidInputError

FILE_NAME = "judgments.jsonl"

_Point = Annotated[int, Field(ge=1, le=5, strict=True)]


def judge_of(name: str) -> str:
    """One judge, however their name was typed: "Ann  Lee" is "ann lee"."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Scores(BaseModel):
    """From 1, strongly disagree, to 5, strongly agree."""

    grammar: _Point
    main_aspects: _Point
    correctness: _Point
    order: _Point
    human_likeness: _Point


class _Judgment(BaseModel):
    judge: Annotated[str, AfterValidator(judge_of)]
    time: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))


class Preference(_Judgment):
    """`better` is the system on the left or the right, or None if the judge saw no difference."""

    kind: Literal["comparison"] = "comparison"
    query: str
    left: str
    right: str
    better: str | None
    shown: str | None = None
    """A hash of the two rankings that the judge saw."""

    @model_validator(mode="after")
    def _names_one_of_the_two(self) -> Self:
        if self.better not in (self.left, self.right, None):
            raise ValueError("'better' is neither 'left' nor 'right'")
        return self

    @property
    def key(self) -> tuple[str, ...]:
        return (self.kind, self.query, *sorted((self.left, self.right)))


class Marks(_Judgment):
    kind: Literal["rating"] = "rating"
    source: str
    caption: str
    systems: list[str] = Field(min_length=1)
    scores: Scores

    @property
    def key(self) -> tuple[str, ...]:
        return (self.kind, self.source, self.caption)


Judgment: TypeAlias = Preference | Marks

_LINE: TypeAdapter[Judgment] = TypeAdapter(Annotated[Judgment, Field(discriminator="kind")])


def read_judgments(path: Path) -> list[Judgment]:
    judgments = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            judgments += [_LINE.validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise InvalidInputError(
                f"Line {number} of {path} is not a judgment ({error.errors()[0]['msg']}). Mend or delete that line."
            ) from None
    return latest(judgments)


def latest(judgments: Iterable[Judgment]) -> list[Judgment]:
    """A rating counts once for every system that is known to have written its caption."""
    last: dict[tuple[str, tuple[str, ...]], Judgment] = {}
    writers: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for each in judgments:
        last[each.judge, each.key] = each
        if isinstance(each, Marks):
            writers[each.key].update(each.systems)
    return [
        each.model_copy(update={"systems": sorted(writers[each.key])}) if isinstance(each, Marks) else each
        for each in last.values()
    ]


def append_judgment(path: Path, judgment: Judgment) -> None:
    """It is on disk when this returns, as a person's time is the dearest thing here."""
    with path.open("ab+") as file:
        # An editor may have left the last line without its end.
        file.seek(max(file.tell() - 1, 0))
        start = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(start + judgment.model_dump_json().encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
