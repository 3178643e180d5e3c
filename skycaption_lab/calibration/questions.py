"""What the weights are fitted on: the validation splits of four sets, and made-up sea beds."""

import json
from pathlib import Path

import numpy as np

from skycaption.values import Description
from skycaption_lab import evaluation
from skycaption_lab.calibration.sets import QUERIES, Describer, TileSet, rows_of
from skycaption_lab.training.ground.shallows import bare_beds, weedy_beds

_CLASS_QUERIES = Path(evaluation.__file__).with_name("queries") / "rsicd-validation.jsonl"
_DUBAI = {"buildings": 1, "bare ground": 2, "roads": 3, "water": 5}
_POOL = "swimming pool"


def fitting_sets(data: Path, describer: Describer) -> list[TileSet]:
    """`data` has the folders pools, ucm, rsicd and dubai."""
    pools = TileSet.sampled(data / "pools" / "objects.jsonl", "val", 100, describer)
    ucm = TileSet.sampled(data / "ucm" / "captions.jsonl", "val", 210, describer)
    rsicd = TileSet.sampled(data / "rsicd" / "captions.jsonl", "val", 330, describer)
    dubai = TileSet.sampled(data / "dubai" / "cover.jsonl", "val", 100, describer)
    shallows = _shallows(data / "rsicd" / "captions.jsonl", describer)
    sets = {"pools": pools, "ucm": ucm, "rsicd": rsicd, "dubai": dubai, "shallows": shallows}
    for name, each in sets.items():
        each.ask(QUERIES["nowhere"], right=False, wrong=True)
        each.ask_listed(name)

    pools.ask(QUERIES["pools"]["labels"][_POOL], *pools.with_box(_POOL))
    for label, wordings in QUERIES["ucm"]["labels"].items():
        right = np.array([label in row["labels"] for row in ucm.rows])
        ucm.ask(wordings, right, ~right)
    for label, wordings in QUERIES["dubai"]["labels"].items():
        dubai.ask(wordings, *dubai.with_cover(data / "dubai", _DUBAI[label]))
    _ask_by_scenes_words(rsicd)

    for scenes in (ucm, rsicd):
        _ask_by_own_tiles(scenes)
    shallows.ask(pools.ask_by_crops(_POOL, 48, describer)[::2], right=False, wrong=True)
    right, wrong = pools.with_box(_POOL)
    for tile in np.flatnonzero(right)[::2]:
        pools.ask([pools.tiles[tile]], right, wrong, own=np.arange(len(right)) == tile)
    for name in ("pools", "dubai"):
        sets[name].ask(_of_classes(ucm, QUERIES[name]["absent_from_ucm"])[::2], right=False, wrong=True)
    return list(sets.values())


def objects_of_vhr(data: Path, describer: Describer) -> TileSet:
    """Validation tiles that nothing is fitted to, asked for each class by its name and by crops."""
    tiles = TileSet.sampled(data / "vhr" / "objects.jsonl", "val", 250, describer)
    tiles.ask_by_labels(describer, partly_labelled=("car",))
    return tiles


def _shallows(table: Path, describer: Describer) -> TileSet:
    land = [row["image"] for row in rows_of(table, "val") if row["class"] in ("BareLand", "Desert", "Mountain")]
    return TileSet((), (), describer([*weedy_beds(land), *bare_beds(land[::2])]), [])


def _ask_by_scenes_words(scenes: TileSet) -> None:
    classes = np.array([row["class"] for row in scenes.rows])
    for entry in map(json.loads, _CLASS_QUERIES.read_text(encoding="utf-8").splitlines()[::3]):
        right = np.isin(classes, entry["classes"])
        scenes.ask([entry["query"]], right, ~right)
    # A caption may fit other pictures of its class too.
    for tile in range(0, len(classes), 4):
        scenes.ask(scenes.rows[tile]["captions"][:1], np.arange(len(classes)) == tile, classes != classes[tile])


def _ask_by_own_tiles(scenes: TileSet) -> None:
    classes = np.array([row["class"] for row in scenes.rows])
    for tile in range(0, len(classes), 4):
        right = classes == classes[tile]
        scenes.ask([scenes.tiles[tile]], right, ~right, own=np.arange(len(classes)) == tile)


def _of_classes(scenes: TileSet, classes: list[str]) -> list[Description]:
    return [tile for row, tile in zip(scenes.rows, scenes.tiles, strict=True) if row["class"] in classes]
