"""What judges said, as JSON Lines. Lines are only added, and a judge's latest word on a question counts."""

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


def _with_zone(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)


class Scores(BaseModel):
    """From 1, strongly disagree, to 5, strongly agree."""

    grammar: _Point
    main_aspects: _Point
    correctness: _Point
    order: _Point
    human_likeness: _Point


class _Judgment(BaseModel):
    judge: Annotated[str, AfterValidator(judge_of)]
    time: Annotated[datetime, AfterValidator(_with_zone)] = datetime.min.replace(tzinfo=UTC)


class Preference(_Judgment):
    """`better` is the system on the left or the right, or None if the judge saw no difference."""

    kind: Literal["comparison"] = "comparison"
    query: str
    left: str
    right: str
    better: str | None
    shown: str | None = None
    """A hash of the two rankings that the judge saw, by their pictures' names."""

    seen: str | None = None
    """The same by their content."""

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
    content: str = ""
    """A hash of the picture's file."""

    caption: str
    systems: list[str] = Field(min_length=1)
    scores: Scores

    @property
    def identity(self) -> str:
        return self.content or self.source

    @property
    def key(self) -> tuple[str, ...]:
        return (self.kind, self.identity, self.caption)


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
    """By their times, whatever the order of the lines. A rating has all systems known to give its caption."""
    last: dict[tuple[str, tuple[str, ...]], Judgment] = {}
    writers: dict[tuple[str, ...], set[str]] = defaultdict(set)
    # Of two lines of one time, the one that was marked later with what was shown.
    for each in sorted(judgments, key=lambda each: (each.time, isinstance(each, Preference) and bool(each.shown))):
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
