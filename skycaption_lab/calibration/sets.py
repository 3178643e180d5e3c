"""Samples of tiles from labelled sets, each with questions whose answers are known."""

import json
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from encoder_svc.model import TextModel
from skycaption.imagery import Location, Window, open_image
from skycaption.model import ModelFolder
from skycaption.model.ground import Ground
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption.values import Description, Pixels, Query
from skycaption_lab.data.features import Features
from skycaption_lab.evaluation.ground.objects import LEAST_SHARE
from skycaption_lab.evaluation.ground.scenes import Box
from skycaption_lab.evaluation.ranking import describe

QUERIES = tomllib.loads(Path(__file__).with_name("queries.toml").read_text(encoding="utf-8"))

_LEAST_COVER = 0.1
_LEAST_CROP = 32
_CROPS_A_KIND = 3
# How many times as wide as its object a user's crop is, in turn.
_CROPS = (1.3, 2, 3)


class Question(NamedTuple):
    """For each tile, whether it is known to be right, and to be wrong. `own` are those of an example's own picture."""

    asked: str | Description
    right: NDArray[np.bool_]
    wrong: NDArray[np.bool_]
    own: NDArray[np.bool_]

    @property
    def present(self) -> bool:
        return not (self.wrong | self.own).all()

    def query(self, encoder: TextModel) -> Query:
        if isinstance(self.asked, str):
            return encoder.text_query(self.asked, Mode.HYBRID)
        return encoder.image_query(self.asked, Mode.HYBRID)


@dataclass(frozen=True, slots=True)
class Describer:
    """The backbone's work is cached, so that a second fit takes seconds."""

    model: ModelFolder
    features: Features

    def __call__(self, pictures: Sequence[Pixels]) -> list[Description]:
        ground = Ground.of(self.model.config.ground, self.model.part("captioner"))
        return describe(self.model, self.features.tiles(self.model.config.backbone, pictures, ground), unreported(""))


@dataclass(frozen=True, slots=True)
class TileSet:
    """What one archive might hold. Each tile has its picture's line of the set's table, and its window."""

    rows: Sequence[Mapping[str, Any]]
    windows: Sequence[Window]
    tiles: Sequence[Description]
    questions: list[Question]

    @classmethod
    def sampled(cls, table: Path, split: str, most: int, describer: Describer) -> Self:
        """Cut as `index` cuts them by default."""
        every: list[tuple[dict[str, Any], Window]] = []
        for row in rows_of(table, split):
            with open_image(Location.of(row["image"])) as reader:
                every += [(row, window) for window in reader.windows()]
        read = []
        for row, window in (every[at] for at in sorted(np.random.default_rng(0).permutation(len(every))[:most])):
            with open_image(Location.of(row["image"])) as reader:
                read += [(row, window, tile.pixels)] if (tile := reader.read(window)) else []
        rows, windows, pictures = zip(*read, strict=True)
        return cls(rows, windows, describer(pictures), [])

    def ask(
        self, asked: Sequence[str | Description], right: ArrayLike, wrong: ArrayLike, own: ArrayLike = False
    ) -> None:
        right, wrong, own = (np.broadcast_to(np.asarray(each, bool), len(self.tiles)) for each in (right, wrong, own))
        self.questions.extend(Question(each, right & ~own, wrong & ~own, own) for each in asked)

    def ask_listed(self, name: str) -> None:
        """What queries.toml says is somewhere among these tiles, and what is nowhere."""
        self.ask(QUERIES[name].get("present", ()), right=False, wrong=False)
        self.ask(QUERIES[name].get("absent", ()), right=False, wrong=True)

    def with_box(self, label: str) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The tiles that are right for such an object, and those that are wrong."""
        placed = zip(self.rows, self.windows, strict=True)
        shares = np.array([max((box.share_in(at) for box in _boxes(row, label)), default=0) for row, at in placed])
        return shares >= LEAST_SHARE, shares == 0

    def with_cover(self, folder: Path, value: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The same for a value of the masks."""
        shares = np.zeros(len(self.tiles))
        for tile, (row, at) in enumerate(zip(self.rows, self.windows, strict=True)):
            with Image.open(folder / row["mask"]) as mask:
                shares[tile] = (np.asarray(mask.crop((at.x, at.y, at.x + at.width, at.y + at.height))) == value).mean()
        return shares >= _LEAST_COVER, shares == 0

    def ask_by_labels(
        self, describer: Describer, partly_labelled: Collection[str] = ()
    ) -> dict[str, list[Description]]:
        """For each kind of object, by its name and by crops. Returns the crops."""
        crops = {}
        for label in sorted({each["label"] for row in self.rows for each in row["objects"]}):
            right, wrong = self.with_box(label)
            if label in partly_labelled:
                wrong &= [any(_boxes(row, label)) for row in self.rows]
            if right.any():
                self.ask([label], right, wrong)
                crops[label] = self.ask_by_crops(label, _CROPS_A_KIND, describer)
        return crops

    def ask_by_crops(self, label: str, most: int, describer: Describer) -> list[Description]:
        """By squares round such objects, each in a picture of its own, which is then no answer. Returns them."""
        having = list({row["image"]: row for row in self.rows if any(_boxes(row, label))}.values())
        chosen = having[:: max(1, len(having) // most)][:most]
        crops = describer([_crop(row, label, _CROPS[turn % len(_CROPS)]) for turn, row in enumerate(chosen)])
        right, wrong = self.with_box(label)
        for row, crop in zip(chosen, crops, strict=True):
            if (right & ~(own := np.array([each["image"] == row["image"] for each in self.rows]))).any():
                self.ask([crop], right, wrong, own)
        return crops


def rows_of(table: Path, split: str) -> list[dict[str, Any]]:
    rows = map(json.loads, table.read_text(encoding="utf-8").splitlines())
    return [row | {"image": table.parent / row["image"]} for row in rows if row["split"] == split]


def _boxes(row: Mapping[str, Any], label: str) -> Iterator[Box]:
    boxes = (Box(label, *each["box"]) for each in row["objects"] if each["label"] == label)
    return (box for box in boxes if box.left < box.right and box.top < box.bottom)


def _crop(row: Mapping[str, Any], label: str, times: float) -> Pixels:
    box = next(_boxes(row, label))
    side = max(_LEAST_CROP, round(times * max(box.right - box.left, box.bottom - box.top)))
    window = Window(round(box.middle[0] - side / 2), round(box.middle[1] - side / 2), side, side)
    with open_image(Location.of(row["image"])) as reader:
        return reader.picture(window.moved_into(Window(0, 0, *reader.size)))
