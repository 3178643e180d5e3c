"""A folder of saved results, read as questions for a judge.

SYSTEM/QUERY.json    what `search --format json` printed
QUERY.jpg            the query's picture, if it was one (or .png, .webp, .tif)
SYSTEM.json          what `caption --format json` or `describe --format json` printed
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, TypeAlias

from skycaption.errors import InvalidInputError
from skycaption.imagery.types import Window
from skycaption.imagery.urls import is_url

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

    @property
    def key(self) -> tuple[str, ...]:
        return ("comparison", self.query, *sorted(self.systems))

    @property
    def pictures(self) -> list[Picture]:
        return [*self.rankings[0], *self.rankings[1], *([self.example] if self.example else ())]


@dataclass(frozen=True, slots=True)
class Rating:
    """A caption, asked about once however many systems wrote it."""

    picture: Picture
    caption: str
    systems: tuple[str, ...]

    @property
    def key(self) -> tuple[str, ...]:
        return ("rating", self.picture.source, self.caption, *self.systems)

    @property
    def pictures(self) -> list[Picture]:
        return [self.picture]


Question: TypeAlias = Comparison | Rating


def read_study(folder: Path) -> list[Question]:
    if not folder.is_dir():
        raise InvalidInputError(f"{folder} is not a folder. Name the folder that holds the saved results.")
    questions: list[Question] = [*_comparisons(folder), *_ratings(folder)]
    if not questions:
        raise InvalidInputError(
            f"{folder} has nothing to judge. Save 'search --format json' as SYSTEM/QUERY.json in it, for two systems, "
            "or 'caption --format json' as SYSTEM.json."
        )
    return questions


def _comparisons(folder: Path) -> list[Comparison]:
    by_query: dict[str, dict[str, tuple[Picture, ...]]] = defaultdict(dict)
    for path in sorted(folder.glob("[!.]*/[!.]*.json")):
        by_query[path.stem][path.parent.name] = tuple(picture for picture, _ in _rows(path, folder, "search", "hits"))
    examples = {path.stem: Picture(str(path)) for path in folder.iterdir() if path.suffix.lower() in _PICTURE_SUFFIXES}
    found = []
    for query, rankings in by_query.items():
        if len(rankings) == 1:
            raise InvalidInputError(
                f"Only '{next(iter(rankings))}' has results for '{query}'. Save another system's under the same name."
            )
        for (one, ours), (other, theirs) in combinations(rankings.items(), 2):
            length = min(len(ours), len(theirs), MOST_HITS)
            found.append(Comparison(query, examples.get(query), (one, other), (ours[:length], theirs[:length])))
    return found


def _ratings(folder: Path) -> list[Rating]:
    writers: dict[tuple[Picture, str], dict[str, None]] = defaultdict(dict)
    for path in sorted(folder.glob("[!.]*.json")):
        for captioned in _rows(path, folder, "caption", "captions", "descriptions"):
            writers[captioned][path.stem] = None
    return [Rating(picture, caption, tuple(systems)) for (picture, caption), systems in writers.items()]


def _rows(path: Path, folder: Path, command: str, *names: str) -> list[tuple[Picture, str]]:
    try:
        document = json.loads(path.read_bytes())
        rows = next(document[name] for name in names if name in document)
        found = [(_picture(row, folder, path), str(row["caption" if "caption" in row else "text"])) for row in rows]
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
        raise InvalidInputError(
            f"{path} is not what '{command} --format json' prints. Save it again, or move it out of {folder}."
        ) from None
    if not found:
        raise InvalidInputError(f"{path} has no results. Save it again, or move it out of {folder}.")
    return found


def _picture(row: dict[str, Any], folder: Path, path: Path) -> Picture:
    source = row["source"]
    window = None if row.get("whole", True) else Window(**{side: int(size) for side, size in row["window"].items()})
    if is_url(source):
        return Picture(source, window)
    for file in (Path(source), folder / source):
        if file.is_file():
            return Picture(str(file.resolve()), window)
    raise InvalidInputError(f"{path} names {source}, which is not a file here. Judge where the images are.")
