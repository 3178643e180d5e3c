"""Pictures of one place on two dates, with a mask of what changed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skycaption.client.queries import naming
from skycaption.errors import InvalidInputError
from skycaption.imagery import Location, open_image
from skycaption.layers.tables import field_name, json_values
from skycaption.text.decoding import read_text
from skycaption.values import Pixels
from skycaption_lab.data.collection import ImageFinder
from skycaption_lab.data.datasets import Record
from skycaption_lab.data.layouts import SPLITS

CHANGED_SHARE = 0.3
"""A cell has changed if this much of its mask has."""

_FILES = ("before", "after", "mask")
_LINE = '{"before": "a.jpg", "after": "b.jpg", "mask": "changed.png"}'


@dataclass(frozen=True, slots=True)
class Pair:
    before: Path
    after: Path
    mask: Path
    set: str
    split: str | None

    def pictures(self) -> tuple[Pixels, Pixels]:
        before, after = _picture(self.before), _picture(self.after)
        self._check(self.before, before.shape, after.shape)
        return before, after

    def changed(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """The mask, which must have the pictures' shape. All but zero has changed."""
        try:
            with Image.open(self.mask) as image:
                mask = np.atleast_3d(np.asarray(image.convert("RGB") if image.mode in ("LA", "RGBA") else image))
                is_lossy = image.format == "JPEG"
        except (OSError, Image.DecompressionBombError):
            raise InvalidInputError(f"Cannot read the mask {self.mask}. Save it as a PNG.") from None
        self._check(self.mask, mask.shape, shape)
        changed: NDArray[np.bool_] = mask.max(2) > (127 if is_lossy else 0)
        return changed

    def _check(self, path: Path, shape: tuple[int, ...], wanted: tuple[int, ...]) -> None:
        if shape[:2] != wanted[:2]:
            raise InvalidInputError(
                f"{path} is {shape[1]} by {shape[0]} pixels, and {self.after} is {wanted[1]} by {wanted[0]}. "
                "Give a pair and its mask one size."
            )


def read_pairs(data: Path, images: Path | None = None) -> list[Pair]:
    """`data` is a file of JSON Lines, or a folder with a pairs.jsonl. Files are under `images`, or beside it."""
    path = data / "pairs.jsonl" if data.is_dir() else data
    if not path.is_file():
        raise InvalidInputError(f"There is no {path}. Write one, with a line such as {_LINE} for each pair.")
    finder, text = ImageFinder(images or path.parent), read_text(path)
    try:
        values = list(json_values(text))
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}, {error}") from None
    entries = [(place, each) for place, value in values for each in (value if isinstance(value, list) else [value])]
    if not entries:
        raise InvalidInputError(f"{path} is empty. Give a line such as {_LINE} for each pair.")
    return [_pair(value, place, path, finder) for place, value in entries]


def _pair(value: Any, place: str, path: Path, finder: ImageFinder) -> Pair:
    fields = {field_name(name): inner for name, inner in value.items()} if isinstance(value, dict) else {}
    if not all(isinstance(fields.get(name), str) for name in _FILES):
        raise InvalidInputError(f"{path}, {place}: expected {_LINE}.")
    split = str(fields.get("split") or "").strip().lower()
    if split and split not in SPLITS:
        raise InvalidInputError(f"{path}, {place}: {split!r} is not a split. Use train, val or test.")
    before, after, mask = (finder.find(Record(fields[name].strip(), place), path).resolve() for name in _FILES)
    if before == after:
        raise InvalidInputError(f"{path}, {place}: 'before' and 'after' are one file. Name two.")
    return Pair(before, after, mask, " ".join(str(fields.get("set") or "pairs").lower().split()), SPLITS.get(split))


def _picture(path: Path) -> Pixels:
    with naming(path), open_image(Location.of(path)) as reader:
        return reader.picture(None, max(reader.size))
