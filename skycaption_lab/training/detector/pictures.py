"""The labelled pictures that the detector is trained on, from the folders that sets.toml names."""

import json
import tomllib
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image

from captioner_svc.detection.augmenting import Boxes
from encoder_svc.things.names import listed
from skycaption.errors import InvalidInputError
from skycaption_lab.training.detector.windows import Patch, Picture, windows_of

RECIPE = tomllib.loads(Path(__file__).with_name("sets.toml").read_text(encoding="utf-8"))

_DRAWN, _CHECKED = (Path(__file__).with_name(name) for name in ("drawn.jsonl", "checked.jsonl"))
_HELD = 0.15
_KINDS = {"house": "building"}


def all_windows(data: Path) -> Iterator[tuple[Image.Image, list[Patch]]]:
    """They are the same in every run."""
    checked = {data / row["image"]: row for row in rows_of(_CHECKED)}
    for window, patches in _windows(data):
        for at, patch in enumerate(patches):
            if row := checked.get(patch.picture.path):
                patches[at] = replace(patch, picture=_with_checks(patch.picture, row))
        yield window, patches


def _windows(data: Path) -> Iterator[tuple[Image.Image, list[Patch]]]:
    drawn = {row["image"]: row for row in rows_of(_DRAWN)}
    sets = {name: _labelled(data, name, recipe, drawn) for name, recipe in RECIPE["labelled"].items()}
    labelled, bare = [picture for pictures in sets.values() for picture in pictures], list(_bare(data))
    scenes = list(_scenes(data, [row for name, row in drawn.items() if not name.startswith(tuple(sets))]))
    for name, pictures in sets.items():
        yield from windows_of(pictures, labelled, RECIPE["labelled"][name]["windows"], zlib.crc32(name.encode()))
    yield from windows_of(scenes, labelled + bare, RECIPE["drawn"]["windows"], 1)
    yield from windows_of(bare, bare, RECIPE["bare"]["windows"], 2)
    for seed, recipe in enumerate(RECIPE["mixed"], 3):
        own = sets.get(recipe["set"]) or _unlabelled(data, recipe["set"], recipe["classes"], drawn)
        pictures = [replace(each, subjects=(), length=recipe["length"]) for each in own]
        yield from windows_of(pictures, pictures, recipe["windows"], seed)


def window_count() -> int:
    parts = *RECIPE["labelled"].values(), RECIPE["drawn"], RECIPE["bare"], *RECIPE["mixed"]
    return sum(each["windows"] for each in parts)


def _labelled(data: Path, name: str, recipe: Mapping[str, Any], drawn: Mapping[str, Any]) -> list[Picture]:
    """Its training split. Neighbouring pictures can show one site, so those that validate are a run at its end."""
    rows = [row for row in rows_of(data / name / "objects.jsonl") if row["split"] == recipe.get("split", "train")]
    labels = sorted({each["label"] for row in rows for each in row["objects"]})
    pictures = []
    for number, row in enumerate(rows):
        boxes = {
            _KINDS.get(label, label): _boxes([each["box"] for each in row["objects"] if each["label"] == label])
            for label in labels
        }
        more = drawn.get(f"{name}/{row['image']}", {"boxes": {}, "maybe": []})
        extra = {kind: _boxes(own) for kind, own in more["boxes"].items() if kind not in boxes}
        maybe = frozenset(recipe["maybe"] + more["maybe"]) - extra.keys()
        held = number >= (1 - _HELD) * len(rows)
        polygons = {
            tuple(_boxes(each["box"])[0].tolist()): shapely.make_valid(shapely.Polygon(each["polygon"]))
            for each in row["objects"]
            if "polygon" in each
        }
        picture = Picture(data / name / row["image"], name, held, boxes | extra, maybe, (*boxes.values(),))
        pictures.append(replace(picture, polygons=polygons))
    return pictures


def _scenes(data: Path, rows: list[dict[str, Any]]) -> Iterator[Picture]:
    """A crowded one comes more often. Every other one is never shrunk so far that its edge would frame an object."""
    for number, row in enumerate(rows):
        boxes = {kind: _boxes(own) for kind, own in row["boxes"].items()}
        count, name = sum(map(len, boxes.values())), row["image"].partition("/")[0]
        maybe, least = frozenset(row["maybe"]), 224 if number % 2 else 140
        picture = Picture(data / row["image"], name, number % 8 == 7, boxes, maybe, (*boxes.values(),), least)
        yield from [picture] * (1 + (count >= 8) + 3 * (count >= 30))


def _bare(data: Path) -> Iterator[Picture]:
    maybe = RECIPE["bare"]["maybe"]
    for name in ("ucm", "rsicd"):
        for row in rows_of(data / name / "captions.jsonl")[::7]:
            if row["split"] == "train" and row["class"] in maybe:
                yield Picture(data / name / row["image"], name, False, {}, frozenset(maybe[row["class"]]), (), 224)


def _unlabelled(data: Path, name: str, classes: Collection[str], drawn: Collection[str]) -> Iterator[Picture]:
    anything = frozenset(listed()["objects"])
    for row in rows_of(data / name / "captions.jsonl"):
        if row["split"] == "train" and row["class"] in classes and f"{name}/{row['image']}" not in drawn:
            yield Picture(data / name / row["image"], name, False, {}, anything, (), 224)


def _with_checks(picture: Picture, row: Mapping[str, Any]) -> Picture:
    """A "yes" does not say that the picture has no others."""
    yes = {kind: np.vstack([picture.boxes.get(kind, _boxes([])), _boxes(own)]) for kind, own in row["yes"].items()}
    mistakes = {kind: _boxes(own) for kind, own in row["no"].items()}
    return replace(picture, boxes=picture.boxes | yes, maybe=picture.maybe.union(yes), mistakes=mistakes)


def _boxes(rows: list[list[float]]) -> Boxes:
    return np.array(rows, np.float32).reshape(-1, 4)


def rows_of(path: Path) -> list[dict[str, Any]]:
    if not path.is_file():
        raise InvalidInputError(f"There is no {path}. Name the folder of the sets of docs/contributors/detector.md.")
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
