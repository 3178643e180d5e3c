"""The ground of the default model, from three public data sets."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from captioner_svc.embedding.cells import CellCoder
from skycaption.imagery.grid import Grid
from skycaption.model import Part
from skycaption.model.config import BackboneConfig, GroundConfig
from skycaption.values import Pixels
from skycaption_lab.data.features import Features
from skycaption_lab.training.ground import labels
from skycaption_lab.training.ground.axes import learn_axes
from skycaption_lab.training.ground.cover import LabelledCells, learn_cover
from skycaption_lab.training.ground.languages import learn_languages
from skycaption_lab.training.ground.shallows import bare_beds, weedy_beds

_TILE = (320, 320)
_UCM_STEP, _RSICD_STEP = 3, 7


def learn_ground(backbone: BackboneConfig, config: GroundConfig, features: Features, data: Path) -> Part:
    """`data` has the folders dubai, ucm and rsicd, whose train splits are read."""
    tiles, masks = zip(*_dubai_tiles(data / "dubai"), strict=True)
    ucm = _train_rows(data / "ucm" / "captions.jsonl")[::_UCM_STEP]
    rsicd = _train_rows(data / "rsicd" / "captions.jsonl")[::_RSICD_STEP]
    water = list(bare_beds(land := _rough_land(data)))
    pictures = [*tiles, *water, *(_read(row["image"]) for row in (*ucm, *rsicd))]
    raw = torch.from_numpy(features.raw_cells(backbone, pictures))
    embed_texts = partial(features.texts, backbone)
    ground = learn_axes(config, raw, embed_texts)

    coder = CellCoder(ground, torch.device("cpu"))
    cells = (each for batch in raw.split(64) for each in coder.code(batch.float()))
    taught = [labels.from_dubai(next(cells), mask) for mask in masks]
    taught += [LabelledCells.of_labels(next(cells), [["water"]]) for _ in water]
    weed = torch.from_numpy(features.raw_cells(backbone, list(weedy_beds(land))))
    taught += [LabelledCells.of_labels(each, [["water"]]) for each in coder.code(weed.float())]
    taught += [labels.from_ucm(next(cells), row["class"], row["labels"]) for row in ucm]
    taught += [
        labels.from_rsicd(each, row["class"])
        for each, row in zip(cells, rsicd, strict=True)
        if row["class"] in labels.RSICD
    ]
    return ground.part | learn_cover(ground, embed_texts, taught) | learn_languages(ground, embed_texts)


def _rough_land(data: Path) -> list[Path]:
    rows = _train_rows(data / "rsicd" / "captions.jsonl")
    return [row["image"] for row in rows if row["class"] in ("BareLand", "Desert", "Mountain")][::4]


def _train_rows(table: Path) -> list[dict[str, Any]]:
    rows = map(json.loads, table.read_text(encoding="utf-8").splitlines())
    return [row | {"image": table.parent / row["image"]} for row in rows if row["split"] == "train"]


def _read(path: Path) -> Pixels:
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def _dubai_tiles(folder: Path) -> Iterator[tuple[Pixels, Pixels]]:
    for row in _train_rows(folder / "cover.jsonl"):
        picture = _read(row["image"])
        with Image.open(folder / row["mask"]) as image:
            mask = np.asarray(image)
        for window in Grid((picture.shape[1], picture.shape[0]), _TILE, 0).windows():
            within = np.s_[window.y : window.y + window.height, window.x : window.x + window.width]
            yield picture[within], mask[within]
