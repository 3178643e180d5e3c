"""Reading labelled scenes from JSON Lines, COCO JSON, a table, or a YOLO or Pascal VOC data set."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skycaption.errors import InvalidInputError
from skycaption.layers.tables import WORKBOOKS, Columns, field_name, json_values, table_rows, table_text
from skycaption.text.decoding import read_text
from skycaption.text.tokeniser import tokenise
from skycaption_lab.data.collection import ImageFinder
from skycaption_lab.data.datasets import Record
from skycaption_lab.data.layouts import SPLITS
from skycaption_lab.evaluation.ground.scenes import Box, Scene, split_in
from skycaption_lab.evaluation.ground.voc import read_voc
from skycaption_lab.evaluation.ground.yolo import read_yolo

_OURS = ("objects.jsonl", "cover.jsonl")
_ROBOFLOW = ("_annotations.coco.json", "_annotations.csv", "_darknet.labels")
_OTHERS = ("*.yaml", "*.yml", "classes.txt", "*.json", *_ROBOFLOW)
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_TABLE = Columns(
    "filename, class, xmin, ymin, xmax and ymax",
    lambda names: {"filename", "class", *_CORNERS} <= set(names),
    lambda names, cells: len(cells) >= len(names),
)
_BOX = '{"label": "ship", "box": [LEFT, TOP, RIGHT, BOTTOM]}'


def read_scenes(data: Path, images: Path | None = None) -> list[Scene]:
    """`data` is a file of labels, or a folder with one. Images are looked for under `images`, or beside the file."""
    scenes: dict[str, Scene] = {}
    paths = _labels_in(data) if data.is_dir() else [data]
    for path in paths:
        split = split_in(path.relative_to(data)) if paths[1:] else None
        for found in _read(path, images):
            scene = replace(found, split=found.split or split)
            scenes[scene.source] = _joined(scenes[scene.source], scene) if scene.source in scenes else scene
    if not any(scene.boxes or scene.mask for scene in scenes.values()):
        raise InvalidInputError(f"{data} has no boxes and no masks. Give an image 'objects' such as {_BOX}.")
    return _spelt_alike(list(scenes.values()))


def _labels_in(folder: Path) -> list[Path]:
    """Roboflow puts a file in each split's folder. For VOC it is the folder itself."""
    if ours := [folder / name for name in _OURS if (folder / name).is_file()]:
        return ours
    found = next(filter(None, (sorted(folder.glob(pattern)) for pattern in _OTHERS)), [])
    if len(found) == 1:
        return found
    if by_split := next(filter(None, (sorted(folder.glob(f"*/{name}")) for name in _ROBOFLOW)), None):
        return by_split
    if not found and any(not path.name.endswith(".aux.xml") for path in folder.rglob("*.xml")):
        return [folder]
    raise InvalidInputError(
        f"{folder} has no objects.jsonl or cover.jsonl, no VOC .xml, nor just one COCO .json, YOLO .yaml or "
        "classes.txt. Name the file itself."
    )


def _read(path: Path, images: Path | None) -> Iterator[Scene]:
    suffix, finder = path.suffix.lower(), ImageFinder(images or path.parent)
    if path.is_dir() or suffix == ".xml":
        return read_voc(path, images)
    if suffix in (".yaml", ".yml", ".txt", ".names", ".labels"):
        return read_yolo(path, images)
    if suffix in (".zip", ".tar", ".tgz"):
        raise InvalidInputError(f"{path} is packed. Unpack it, and name its folder of COCO, YOLO or VOC labels.")
    return _read_table(path, finder) if suffix in (".csv", ".tsv", *WORKBOOKS) else _read_json(path, finder)


def _joined(known: Scene, more: Scene) -> Scene:
    if known.split and more.split and known.split != more.split:
        raise InvalidInputError(f"{known.source} is in '{known.split}' and in '{more.split}'. Keep it in one split.")
    boxes = known.boxes if more.boxes is None else (*(known.boxes or ()), *more.boxes)
    return replace(known, split=known.split or more.split, boxes=boxes, mask=known.mask or more.mask)


def _spelt_alike(scenes: list[Scene]) -> list[Scene]:
    """'Tennis_court' and 'tennis court' are one class, under the first spelling."""
    spellings: dict[str, str] = {}

    def respelt(box: Box) -> Box:
        return replace(box, label=spellings.setdefault(field_name(box.label), box.label))

    return [replace(scene, boxes=scene.boxes and tuple(map(respelt, scene.boxes))) for scene in scenes]


@contextmanager
def _at(path: Path, place: str = "") -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}, {place}{': ' if place else ''}{error}") from None


def _read_json(path: Path, finder: ImageFinder) -> Iterator[Scene]:
    text = read_text(path)
    with _at(path):
        values = list(json_values(text))
    for place, value in values:
        if isinstance(value, list):
            yield from (_entry(each, f"entry {number}", path, finder) for number, each in enumerate(value, 1))
        elif "annotations" in (fields := _fields(value)):
            yield from _coco(fields, path, finder)
        else:
            yield _entry(value, place, path, finder)


def _read_table(path: Path, finder: ImageFinder) -> Iterator[Scene]:
    """A box a row, as in TensorFlow's CSV."""
    text = table_text(path)
    with _at(path):
        rows = [(place, _fields(dict(cells))) for place, cells in table_rows(text, _TABLE)]
    scenes: dict[Path, Scene] = {}
    for place, fields in rows:
        file = finder.find(Record(fields.get("filename", ""), place), path)
        with _at(path, place):
            scene = scenes[file] = scenes.get(file) or Scene.of(file, _split(fields.get("split")))
            scene.require_size(*_numbers([fields.get("width"), fields.get("height")]) or (0, 0))
            entry = {"label": fields.get("class"), "box": [fields.get(corner) for corner in _CORNERS]}
            boxes = (_object(entry, scene),) if any(map(fields.get, ("class", *_CORNERS))) else ()
        yield replace(scene, boxes=boxes)


def _fields(value: Any) -> dict[str, Any]:
    return {field_name(name): inner for name, inner in value.items()} if isinstance(value, dict) else {}


def _entry(value: Any, place: str, path: Path, finder: ImageFinder) -> Scene:
    fields = _fields(value)
    image, objects, mask = fields.get("image"), fields.get("objects"), fields.get("mask")
    if not (isinstance(image, str) and (isinstance(objects, list) or (mask and objects is None))):
        raise InvalidInputError(f'{path}, {place}: expected {{"image": "a.jpg", "objects": [{_BOX}]}}, or a "mask".')
    file = finder.find(Record(image, place), path)
    with _at(path, place):
        scene = Scene.of(file, _split(fields.get("split")))
        boxes = None if objects is None else tuple(_object(each, scene) for each in objects)
        return replace(scene, boxes=boxes, mask=path.parent / str(mask).replace("\\", "/") if mask else None)


def _object(value: Any, scene: Scene) -> Box:
    fields = _fields(value)
    label, corners = fields.get("label"), _four_numbers(fields.get("box"))
    if not (isinstance(label, str) and tokenise(label) and corners):
        raise InvalidInputError(f"an object is not like {_BOX}. Mend or remove it.")
    if max(corners) <= 1:
        raise InvalidInputError(f"the box {corners} is in shares of the image. Give it in pixels.")
    outline = _numbers(np.ravel(np.array(fields.get("polygon") or [], object)).tolist())
    if outline is None or (outline and (len(outline) < 6 or len(outline) % 2)):
        raise InvalidInputError(f"the polygon of a {label} is not a list of points. Mend or remove it.")
    polygon = tuple(zip(outline[::2], outline[1::2], strict=True))
    return replace(Box.within(scene.size, label, *corners), polygon=polygon)


def _coco(document: dict[str, Any], path: Path, finder: ImageFinder) -> Iterator[Scene]:
    names = {str(each.get("id")): str(each.get("name") or "") for each in _listed(document, "categories")}
    scenes = {}
    for number, image in enumerate(_listed(document, "images"), 1):
        file = finder.find(Record(str(image.get("filename")), f"image {number}"), path)
        with _at(path, f"image {number}"):
            scene = scenes[str(image.get("id"))] = Scene.of(file, _split(image.get("split")))
            scene.require_size(*_numbers([image.get("width"), image.get("height")]) or (0, 0))
    boxes = defaultdict(list)
    for number, annotation in enumerate(_listed(document, "annotations"), 1):
        key, label = str(annotation.get("imageid")), names.get(str(annotation.get("categoryid")), "")
        with _at(path, f"annotation {number}"):
            if not (key in scenes and tokenise(label) and (box := _four_numbers(annotation.get("bbox")))):
                raise InvalidInputError("it needs a listed 'image_id' and 'category_id', and a 'bbox'. Mend it.")
            left, top, width, height = box
            boxes[key].append(Box.within(scenes[key].size, label, left, top, left + width, top + height))
    return (replace(scene, boxes=tuple(boxes[key])) for key, scene in scenes.items())


def _listed(document: dict[str, Any], name: str) -> Iterable[dict[str, Any]]:
    return map(_fields, document[name] if isinstance(document.get(name), list) else ())


def _numbers(values: list[Any]) -> list[float] | None:
    try:
        numbers = [float(value) for value in values]
    except (TypeError, ValueError):
        return None
    return numbers if all(map(math.isfinite, numbers)) else None


def _four_numbers(value: Any) -> list[float] | None:
    return _numbers(value) if isinstance(value, list) and len(value) == 4 else None


def _split(written: Any) -> str | None:
    if written and field_name(str(written)) not in SPLITS:
        raise InvalidInputError(f"the split is {written!r}. Use train, val or test.")
    return SPLITS[field_name(written)] if written else None
