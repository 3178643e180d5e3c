"""A finder in the making: what was loaded, and a person's answers since."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from urllib.parse import urlencode

from qgis.PyQt.QtCore import QLockFile

from ..server.api import Api, Json
from .files import write_file


@dataclass(eq=False)
class Answer:
    """The marks of one click, one question or one square, which are taken back together.

    `footprint` is the ground that it speaks of. `when` is the period in which a click's imagery is still to be found.
    """

    marks: list[Json]
    footprint: Json | None
    when: str = ""

    def settle_date(self, api: Api, longitude: float, latitude: float) -> None:
        """Names the source, so that other dates in the panel cannot move it. It has no marks if there is none."""
        place = urlencode({"longitude": longitude, "latitude": latitude, "when": self.when})
        source = api.call(f"thing-at?{place}").get("source")
        self.marks, self.when = [{**mark, "source": source} for mark in self.marks if source], ""


@dataclass(frozen=True)
class Draft:
    """The `answers` are kept apart from the `loaded` finder, so that any of them can be taken back.

    `sampled` is the filter under which its latest squares were drawn.
    """

    text: str = ""
    name: str = ""
    loaded: Json | None = None
    answers: tuple[Answer, ...] = ()
    sampled: Json | None = None
    identity: object = field(default_factory=object)

    @property
    def title(self) -> str:
        return self.text or self.name or "marked things"

    @property
    def is_blank(self) -> bool:
        return not (self.loaded or self.answers)

    def asked(self) -> Json:
        """As a part of a request."""
        marks = [mark for answer in self.answers for mark in answer.marks]
        return {"marks": marks, **({"finder": self.loaded} if self.loaded else {"text": self.text})}

    def starts_with(self, answers: tuple[Answer, ...]) -> bool:
        return self.answers[: len(answers)] == answers


class Shelf:
    """Keeps a draft on disk until it is saved. Each open QGIS has a file of its own, and takes one that was left."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for self._path in chain(sorted(folder.glob("*.json")), _numbered(folder)):
            self._lock = QLockFile(str(self._path.with_suffix(".lock")))
            self._lock.setStaleLockTime(0)
            if self._lock.tryLock(0) or self._lock.error() != QLockFile.LockError.LockFailedError:
                break

    def take(self) -> Draft:
        try:
            fields = json.loads(self._path.read_bytes())
            return Draft(**{**fields, "answers": tuple(Answer(**each) for each in fields["answers"])})
        except (OSError, ValueError, TypeError, KeyError):
            return Draft()

    def keep(self, draft: Draft) -> None:
        fields = {name: getattr(draft, name) for name in ("text", "name", "loaded", "sampled")}
        write_file(self._path, json.dumps({**fields, "answers": list(map(vars, draft.answers))}).encode())

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)

    def close(self) -> None:
        self._lock.unlock()


def _numbered(folder: Path) -> Iterator[Path]:
    return (folder / f"unsaved-{number}.json" for number in count(1))
