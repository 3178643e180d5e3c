"""Pascal VOC's labels: an XML file of boxes for each image, as LabelImg, CVAT and Roboflow also save them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

from skycaption.errors import InvalidInputError
from skycaption.text.decoding import read_text
from skycaption.text.tokeniser import tokenise
from skycaption_lab.data.collection import ImageFinder
from skycaption_lab.data.datasets import Record
from skycaption_lab.evaluation.ground.scenes import Box, Scene, split_in

_IMAGE_FOLDERS = ("JPEGImages", "images")


def read_voc(data: Path, images: Path | None) -> Iterator[Scene]:
    """`data` is one such file, or a folder with any number of them at any depth."""
    top = data if data.is_dir() else data.parent
    finders: dict[Path, ImageFinder] = {}
    listed: dict[Path, dict[str, str]] = {}
    for path in sorted(data.rglob("[!.]*.[xX][mM][lL]")) if data.is_dir() else [data]:
        if path.name.lower().endswith(".aux.xml"):
            continue
        root = _parsed(path)
        if root.tag != "annotation":
            if path == data:
                raise InvalidInputError(f"{path} is not in Pascal VOC's form. Export it as VOC, COCO or YOLO.")
            continue
        folder = path.parent.absolute()
        if folder not in listed:
            listed[folder] = _image_sets(folder.parent)
        places = [images] if images else [folder, *(folder.parent / name for name in _IMAGE_FOLDERS), top]
        image = _image(root, path, [finders.setdefault(place, ImageFinder(place)) for place in places])
        scene = Scene.of(image, listed[folder].get(path.stem) or split_in(path.relative_to(top)))
        try:
            scene.require_size(*(_number(root, f"size/{side}", default="0") for side in ("width", "height")))
            yield replace(scene, boxes=tuple(_box(each, scene) for each in root.findall("object")))
        except InvalidInputError as error:
            raise InvalidInputError(f"{path}: {error}") from None


def _parsed(path: Path) -> Element:
    try:
        return fromstring(read_text(path).lstrip())
    except ParseError as error:
        raise InvalidInputError(f"{path} is not well-formed XML ({error}). Mend or remove it.") from None


def _image_sets(folder: Path) -> dict[str, str]:
    files = {split: folder / "ImageSets" / "Main" / f"{split}.txt" for split in ("train", "val", "test")}
    lines = ((split, line) for split, file in files.items() if file.is_file() for line in read_text(file).splitlines())
    return {line.strip(): split for split, line in lines}


def _image(root: Element, path: Path, finders: list[ImageFinder]) -> Path:
    """The file's own name goes first, as the one inside is often left as it was when both are renamed."""
    names = [f"{path.stem}.jpg", (root.findtext("filename") or path.stem).strip()]
    stated = Path(names[1].replace("\\", "/"))
    for name in [stated.name] if stated.stem == path.stem else names:
        for finder in finders:
            with suppress(InvalidInputError):
                return finder.find(Record(name, "its image"), path)
    return finders[-1].find(Record(names[1], "its image"), path)


def _box(element: Element, scene: Scene) -> Box:
    if not tokenise(label := element.findtext("name") or ""):
        raise InvalidInputError("an object has no <name>. Give it one, or remove it.")
    if element.find("bndbox") is None and element.find("robndbox/cx") is not None:
        x, y, width, height, turn = (_number(element, f"robndbox/{name}") for name in ("cx", "cy", "w", "h", "angle"))
        cosine, sine = abs(math.cos(turn)), abs(math.sin(turn))
        across, down = (width * cosine + height * sine) / 2, (width * sine + height * cosine) / 2
        return Box.within(scene.size, label, x - across, y - down, x + across, y + down)
    left, top, right, bottom = (_number(element, f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax"))
    # VOC counts pixels from one, and a box includes both its ends.
    return Box.within(scene.size, label, left - 1, top - 1, right, bottom)


def _number(element: Element, name: str, default: str = "") -> float:
    with suppress(ValueError):
        if math.isfinite(number := float((element.findtext(name) or "").strip() or default)):
            return number
    raise InvalidInputError(f"<{name}> is missing, or is not a number. Mend it.")
