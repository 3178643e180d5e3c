"""The labelled pictures that the detector is trained on, from the folders that sets.toml names."""

import json
import tomllib
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from captioner_svc.detection.augmenting import Boxes
from skycaption.errors import InvalidInputError
from skycaption_lab.training.detector.windows import Patch, Picture, windows_of

RECIPE = tomllib.loads(Path(__file__).with_name("sets.toml").read_text(encoding="utf-8"))

_DRAWN = Path(__file__).with_name("drawn.jsonl")
_HELD = 0.15
_KINDS = {"house": "building"}


def all_windows(data: Path) -> Iterator[tuple[Image.Image, list[Patch]]]:
    """They are the same in every run."""
    drawn = {row["image"]: row for row in rows_of(_DRAWN)}
    sets = {name: _labelled(data, name, recipe, drawn) for name, recipe in RECIPE["labelled"].items()}
    labelled, bare = [picture for pictures in sets.values() for picture in pictures], list(_bare(data))
    scenes = list(_scenes(data, [row for name, row in drawn.items() if not name.startswith(tuple(sets))]))
    for name, pictures in sets.items():
        yield from windows_of(pictures, labelled, RECIPE["labelled"][name]["windows"], zlib.crc32(name.encode()))
    yield from windows_of(scenes, labelled + bare, RECIPE["drawn"]["windows"], 1)
    yield from windows_of(bare, bare, RECIPE["bare"]["windows"], 2)


def window_count() -> int:
    return sum(each["windows"] for each in (*RECIPE["labelled"].values(), RECIPE["drawn"], RECIPE["bare"]))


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
        pictures.append(Picture(data / name / row["image"], name, held, boxes | extra, maybe, tuple(boxes)))
    return pictures


def _scenes(data: Path, rows: list[dict[str, Any]]) -> Iterator[Picture]:
    """A crowded one comes more often. Every other one is never shrunk so far that its edge would frame an object."""
    for number, row in enumerate(rows):
        boxes = {kind: _boxes(own) for kind, own in row["boxes"].items()}
        count, name = sum(map(len, boxes.values())), row["image"].partition("/")[0]
        least = 224 if number % 2 else 140
        picture = Picture(data / row["image"], name, number % 8 == 7, boxes, frozenset(row["maybe"]), (*boxes,), least)
        yield from [picture] * (1 + (count >= 8) + 3 * (count >= 30))


def _bare(data: Path) -> Iterator[Picture]:
    maybe = RECIPE["bare"]["maybe"]
    for name in ("ucm", "rsicd"):
        for row in rows_of(data / name / "captions.jsonl")[::7]:
            if row["split"] == "train" and row["class"] in maybe:
                yield Picture(data / name / row["image"], name, False, {}, frozenset(maybe[row["class"]]), (), 224)


def _boxes(rows: list[list[float]]) -> Boxes:
    return np.array(rows, np.float32).reshape(-1, 4)


def rows_of(path: Path) -> list[dict[str, Any]]:
    if not path.is_file():
        raise InvalidInputError(f"There is no {path}. Name the folder of the sets of docs/contributors/detector.md.")
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
