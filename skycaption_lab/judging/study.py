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
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any, TypeAlias

from skycaption.errors import InvalidInputError
from skycaption.imagery.storage.urls import is_url
from skycaption.imagery.types import Window
from skycaption_lab.judging.content import content_of

MOST_HITS = 20
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff")


@dataclass(frozen=True, slots=True)
class Picture:
    """`content` is a hash of its file. It is empty for a URL, and for a file that is not there."""

    source: str
    window: Window | None = None
    content: str = ""

    @property
    def identity(self) -> str:
        return self.content or self.source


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
        """A hash of the rankings by their pictures' names, without the folder that they share."""
        sources = [each.source for ranking in self.rankings for each in ranking]
        shared = os.path.commonprefix(sources).rfind("/") + 1  # noqa: RUF071 - some may be URLs
        return self._digest(lambda each: each.source[shared:])

    @property
    def seen(self) -> str | None:
        """The same by their content, which is what the judge sees. It needs the files."""
        are_here = all(each.content or is_url(each.source) for each in self.pictures)
        return self._digest(lambda each: each.identity) if are_here else None

    def _digest(self, name: Callable[[Picture], str]) -> str:
        rankings = {
            system: [(name(each), each.window and astuple(each.window)) for each in ranking]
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
        return ("rating", self.picture.identity, self.caption)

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

    read = partial(_rows_here, folder)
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


def ready_questions(folder: Path) -> list[Question]:
    """Those that can be put to a judge now, while other results may be half saved."""
    return _questions(folder, partial(_rows_here, folder))


def saved_questions(folder: Path) -> list[Question]:
    """For summing up. That needs no pictures, and is the same from any working folder."""
    return _questions(folder, partial(_rows, folder, _bases(folder)))


def state_of(folder: Path) -> list[tuple[Path, int, int]]:
    """It changes when a result or a query's picture is saved."""
    found = []
    for path in sorted([*folder.glob("[!.]*/[!.]*.json"), *folder.iterdir()]):
        with suppress(OSError):
            if path.suffix.lower() in (".json", *_PICTURE_SUFFIXES):
                found.append((path, (status := path.stat()).st_size, status.st_mtime_ns))
    return found


def _questions(folder: Path, read: _Read) -> list[Question]:
    """A file that cannot be read is no obstacle to the others."""

    def read_or_pass(path: Path, *kind: str) -> _Rows:
        with suppress(InvalidInputError, OSError):
            return read(path, *kind)
        return []

    return [*_comparisons(folder, _rankings(folder, read_or_pass)), *_ratings(folder, read_or_pass)]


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
                example_hash = hashlib.file_digest(file, "sha256").digest()
            example = Picture(str(examples[query]), None, example_hash.hex())
        for (one, ours), (other, theirs) in combinations(rankings.items(), 2):
            length = min(len(ours), len(theirs), MOST_HITS)
            found.append(Comparison(query, example, (one, other), (ours[:length], theirs[:length]), example_hash))
    return found


def _ratings(folder: Path, read: _Read) -> list[Rating]:
    pictures: dict[str, Picture] = {}
    writers: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for path in sorted(folder.glob("[!.]*.json")):
        for picture, caption in read(path, "caption", "captions", "descriptions"):
            pictures.setdefault(picture.identity, picture)
            writers[picture.identity, caption][path.stem] = None
    return [Rating(pictures[identity], caption, tuple(systems)) for (identity, caption), systems in writers.items()]


def _bases(folder: Path) -> list[Path]:
    """Where a relative name is looked for. Results are usually saved from the folder above the study."""
    return [folder.resolve(), folder.resolve().parent]


def _rows_here(folder: Path, path: Path, *kind: str) -> _Rows:
    rows = _rows(folder, [*_bases(folder), Path.cwd()], path, *kind)
    for picture, _ in rows:
        if not (picture.content or is_url(picture.source)):
            raise InvalidInputError(
                f"{path} names {picture.source}, which is not a file here. Judge where the images are."
            )
    return rows


def _rows(folder: Path, bases: list[Path], path: Path, command: str, *names: str) -> _Rows:
    try:
        document = json.loads(path.read_bytes())
        rows = next(document[name] for name in names if name in document)
        found = [(_picture(row, bases), str(row["caption" if "caption" in row else "text"])) for row in rows]
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
        raise InvalidInputError(
            f"{path} is not what '{command} --format json' prints. Save it again, or move it out of {folder}."
        ) from None
    if not found:
        raise InvalidInputError(f"{path} has no results. Save it again, or move it out of {folder}.")
    return found


def _picture(row: dict[str, Any], bases: list[Path]) -> Picture:
    source = row["source"]
    window = None if row.get("whole", True) else Window(**{side: int(size) for side, size in row["window"].items()})
    if is_url(source):
        return Picture(source, window)
    for file in (base / source for base in bases):
        if content := content_of(file):
            return Picture(str(file.resolve()), window, content)
    return Picture(source, window)
