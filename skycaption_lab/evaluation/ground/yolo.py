"""YOLO's data sets: a list of classes, and for each image a text file of boxes in shares of its size."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from skycaption.errors import InvalidInputError
from skycaption.imagery.storage.formats import SUFFIXES
from skycaption.text.decoding import read_text
from skycaption.text.tokeniser import tokenise
from skycaption_lab.data.layouts import SPLITS
from skycaption_lab.evaluation.ground.scenes import Box, Scene, split_in

# Labelling tools let a box stick out of its image a little. More than this is a number in pixels.
_LARGEST_SHARE = 1.5
_ROBOFLOW_SPLIT = re.compile(r"/(train|valid|test)/images$")


def read_yolo(path: Path, images: Path | None) -> Iterator[Scene]:
    """`path` is a data.yaml, or a classes.txt with the images beside or below it."""
    root = (images or path.parent).absolute()
    found: list[tuple[str | None, Path]]
    if path.suffix.lower() in (".yaml", ".yml"):
        settings = _settings(path)
        names = settings["names"]
        if not images and (stated := root / str(settings.get("path") or "")).is_dir():
            root = stated
        listed = [(SPLITS[key], settings[key]) for key in SPLITS if settings.get(key)]
        entries = [(split, str(each)) for split, own in listed for each in (own if isinstance(own, list) else [own])]
        places = {entry: _place(root, entry) for _, entry in entries}
        for entry, place in places.items():
            # Roboflow lists all three splits, even one that it has no images for.
            if not (place or (any(places.values()) and _ROBOFLOW_SPLIT.search(entry))):
                raise InvalidInputError(f"{path} lists {entry}, which is not in {root}. Name the root with --images.")
        found = [(split, image) for split, entry in entries if (place := places[entry]) for image in _listed(place)]
    else:
        names = [line.strip() for line in read_text(path).strip().splitlines()]
        found = [(split_in(image.relative_to(root)), image) for image in _images_in(root)]
    classes = {str(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    # Where several splits list the same images, as is usual for a small set, the last of them has the image.
    for image, split in {image: split for split, image in found}.items():
        scene = Scene.of(image, split)
        yield replace(scene, boxes=tuple(_boxes(image, scene.size, classes)))


def _settings(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise InvalidInputError(f"{path} is not valid YAML: {' '.join(str(error).split())}. Mend it.") from None
    if not (isinstance(settings, dict) and isinstance(settings.get("names"), list | dict)):
        raise InvalidInputError(f"{path} has no 'names'. List the classes, as in names: [ship, car].")
    return settings


def _place(root: Path, entry: str) -> Path | None:
    """Roboflow writes ../valid/images, or a path from wherever it was downloaded, for a folder beside the file."""
    parts = Path(entry.replace("\\", "/")).parts
    # With no split in it, a shorter ending could be another split's folder.
    last = max(
        (start for start, part in enumerate(parts) if Path(part).stem in SPLITS), default=int(parts[:1] == ("..",))
    )
    return next(filter(Path.exists, (root.joinpath(*parts[start:]) for start in range(last + 1))), None)


def _listed(place: Path) -> list[Path]:
    """A folder, or a text file with an image on each line."""
    if place.is_dir():
        return _images_in(place)
    return [place.parent / line.strip() for line in read_text(place).splitlines() if line.strip()]


def _images_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if file.suffix.lower() in SUFFIXES)


def _boxes(image: Path, size: tuple[int, int], classes: Mapping[str, str]) -> Iterator[Box]:
    """From the file beside the image, or from the same place under "labels". An image with neither has no objects."""
    beside = image.with_suffix(".txt")
    apart = Path("/labels/".join(beside.as_posix().rsplit("/images/", 1)))
    for file in [file for file in (apart, beside) if file.is_file()][:1]:
        for number, line in enumerate(read_text(file).splitlines(), 1):
            try:
                if line.strip():
                    yield _box(line, size, classes)
            except InvalidInputError as error:
                raise InvalidInputError(f"{file}, line {number}: {error}") from None


def _box(line: str, size: tuple[int, int], classes: Mapping[str, str]) -> Box:
    """From a centre and a size, or round the corners of an outline or of a turned box."""
    key, *rest = line.split()
    if not tokenise(label := classes.get(key, "")):
        raise InvalidInputError(f"the class {key} has no name. Add it to the list of classes.")
    try:
        shares = [float(each) for each in rest]
    except ValueError:
        shares = []
    if len(shares) < 4 or len(shares) % 2 or not all(math.fabs(share) <= _LARGEST_SHARE for share in shares):
        raise InvalidInputError("expected a class, then x, y, width and height from 0 to 1, such as 0 .5 .5 .2 .1")
    xs, ys = [share * size[0] for share in shares[::2]], [share * size[1] for share in shares[1::2]]
    if len(shares) == 4:
        xs, ys = ([middle - extent / 2, middle + extent / 2] for middle, extent in (xs, ys))
    return Box.within(size, label, min(xs), min(ys), max(xs), max(ys))
