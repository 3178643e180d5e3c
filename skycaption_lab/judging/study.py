"""A folder of saved results, read as questions for a judge.

SYSTEM/QUERY.json    what `search --format json` printed
QUERY.jpg            the query's picture, if it was one (or .png, .webp, .tif)
SYSTEM.json          what `caption --format json` or `describe --format json` printed
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, TypeAlias

from skycaption.errors import InvalidInputError
from skycaption.imagery.storage.urls import is_url
from skycaption.imagery.types import Window

MOST_HITS = 20
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff")


@dataclass(frozen=True, slots=True)
class Picture:
    source: str
    window: Window | None = None


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two systems' rankings for one query, cut to the same length so that length gives nothing away."""

    query: str
    example: Picture | None
    systems: tuple[str, str]
    rankings: tuple[tuple[Picture, ...], tuple[Picture, ...]]
    example_hash: bytes

    @property
    def key(self) -> tuple[str, ...]:
        return ("comparison", self.query, *sorted(self.systems))

    @property
    def pictures(self) -> list[Picture]:
        return [*self.rankings[0], *self.rankings[1], *([self.example] if self.example else ())]

    @property
    def shown(self) -> str:
        """It changes with what the judge sees, and not when the pictures all move to another folder."""
        sources = [each.source for ranking in self.rankings for each in ranking]
        shared = os.path.commonprefix(sources).rfind("/") + 1  # noqa: RUF071 - some may be URLs
        rankings = {
            system: [(each.source[shared:], each.window and astuple(each.window)) for each in ranking]
            for system, ranking in zip(self.systems, self.rankings, strict=True)
        }
        digest = hashlib.sha256(json.dumps(rankings, sort_keys=True).encode())
        digest.update(self.example_hash)
        return digest.hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Rating:
    """A caption, asked about once however many systems wrote it."""

    picture: Picture
    caption: str
    systems: tuple[str, ...]

    @property
    def key(self) -> tuple[str, ...]:
        return ("rating", self.picture.source, self.caption)

    @property
    def pictures(self) -> list[Picture]:
        return [self.picture]


Question: TypeAlias = Comparison | Rating
_Rows: TypeAlias = list[tuple[Picture, str]]
_Read: TypeAlias = Callable[..., _Rows]


def read_study(folder: Path) -> list[Question]:
    """Raises unless all of it can be put to a judge."""
    if not folder.is_dir():
        raise InvalidInputError(f"{folder} is not a folder. Name the folder that holds the saved results.")

    def read(path: Path, *kind: str) -> _Rows:
        rows = _rows(path, folder, *kind)
        for source in (picture.source for picture, _ in rows):
            if not (is_url(source) or Path(source).is_file()):
                raise InvalidInputError(f"{path} names {source}, which is not a file here. Judge where the images are.")
        return rows

    rankings = _rankings(folder, read)
    for query, (system, *others) in rankings.items():
        if not others:
            raise InvalidInputError(
                f"Only '{system}' has results for '{query}'. Save another system's under the same name."
            )
    questions: list[Question] = [*_comparisons(folder, rankings), *_ratings(folder, read)]
    if not questions:
        raise InvalidInputError(
            f"{folder} has nothing to judge. Save 'search --format json' as SYSTEM/QUERY.json in it, for two systems, "
            "or 'caption --format json' as SYSTEM.json."
        )
    return questions


def saved_questions(folder: Path) -> list[Question]:
    """Whatever questions a folder holds, for summing up: that needs no pictures, and other files are no obstacle."""

    def read(path: Path, *kind: str) -> _Rows:
        with suppress(InvalidInputError, OSError):
            return _rows(path, folder, *kind)
        return []

    return [*_comparisons(folder, _rankings(folder, read)), *_ratings(folder, read)]


def _rankings(folder: Path, read: _Read) -> dict[str, dict[str, tuple[Picture, ...]]]:
    """By query, and then by system."""
    by_query: dict[str, dict[str, tuple[Picture, ...]]] = defaultdict(dict)
    for path in sorted(folder.glob("[!.]*/[!.]*.json")):
        if rows := read(path, "search", "hits"):
            by_query[path.stem][path.parent.name] = tuple(picture for picture, _ in rows)
    return by_query


def _comparisons(folder: Path, by_query: dict[str, dict[str, tuple[Picture, ...]]]) -> list[Comparison]:
    examples = {path.stem: path for path in sorted(folder.iterdir()) if path.suffix.lower() in _PICTURE_SUFFIXES}
    found = []
    for query, rankings in by_query.items():
        example, example_hash = None, b""
        if query in examples:
            with examples[query].open("rb") as file:
                example, example_hash = Picture(str(examples[query])), hashlib.file_digest(file, "sha256").digest()
        for (one, ours), (other, theirs) in combinations(rankings.items(), 2):
            length = min(len(ours), len(theirs), MOST_HITS)
            found.append(Comparison(query, example, (one, other), (ours[:length], theirs[:length]), example_hash))
    return found


def _ratings(folder: Path, read: _Read) -> list[Rating]:
    writers: dict[tuple[Picture, str], dict[str, None]] = defaultdict(dict)
    for path in sorted(folder.glob("[!.]*.json")):
        for captioned in read(path, "caption", "captions", "descriptions"):
            writers[captioned][path.stem] = None
    return [Rating(picture, caption, tuple(systems)) for (picture, caption), systems in writers.items()]


def _rows(path: Path, folder: Path, command: str, *names: str) -> _Rows:
    try:
        document = json.loads(path.read_bytes())
        rows = next(document[name] for name in names if name in document)
        found = [(_picture(row, folder), str(row["caption" if "caption" in row else "text"])) for row in rows]
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
        raise InvalidInputError(
            f"{path} is not what '{command} --format json' prints. Save it again, or move it out of {folder}."
        ) from None
    if not found:
        raise InvalidInputError(f"{path} has no results. Save it again, or move it out of {folder}.")
    return found


def _picture(row: dict[str, Any], folder: Path) -> Picture:
    source = row["source"]
    window = None if row.get("whole", True) else Window(**{side: int(size) for side, size in row["window"].items()})
    if is_url(source):
        return Picture(source, window)
    for file in (Path(source), folder / source):
        if file.is_file():
            return Picture(str(file.resolve()), window)
    return Picture(source, window)
