"""How often a search rightly says that nothing matches, on sets of objects that nothing was fitted to."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from encoder_svc.model import TextModel
from skycaption.values import Description
from skycaption_lab.calibration.sets import QUERIES, Describer, Question, TileSet
from skycaption_lab.evaluation.ground.queries import ABSENT
from skycaption_lab.evaluation.ranking import ItemIndex

_TILES_A_SET = 80


def object_sets(folder: Path, split: str, describer: Describer) -> dict[str, TileSet]:
    """Each is asked, by name and by crops, for its labelled kinds and for kinds that it lacks."""
    sets = {}
    crops: dict[str, list[Description]] = defaultdict(list)
    for name in QUERIES["objects"]:
        sets[name] = TileSet.sampled(folder / name / "objects.jsonl", split, _TILES_A_SET, describer)
        for label, own in sets[name].ask_by_labels(describer).items():
            crops[label] += own
    for name, tiles in sets.items():
        lacking = QUERIES["objects"][name]
        tiles.ask([*lacking, *_rare(), *(crop for label in lacking for crop in crops[label])], right=False, wrong=True)
    return sets


def together(sets: Mapping[str, TileSet]) -> TileSet:
    """One larger archive, which holds more look-alikes of what is rare or unreal."""
    tiles = TileSet((), (), [tile for each in sets.values() for tile in each.tiles], [])
    tiles.ask(_rare(), right=False, wrong=True)
    return tiles


def verdicts(encoder: TextModel, sets: Mapping[str, TileSet]) -> dict[str, list[tuple[str, bool]]]:
    """By kind of question: what was asked of which set, and whether the verdict was right."""
    found: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    for name, tiles in sets.items():
        index = ItemIndex(encoder, tiles.tiles)
        for question in tiles.questions:
            asked = question.asked if isinstance(question.asked, str) else "a crop"
            is_right = index.has_any(question.query(encoder), ~question.own) == question.present
            found[_kind_of(question, name)].append((f"{asked} in {name}", is_right))
    return dict(found)


def _kind_of(question: Question, name: str) -> str:
    if not isinstance(question.asked, str):
        return "present, by a crop" if question.present else "absent, by a crop"
    if question.present:
        return "present, by name"
    common = question.asked in QUERIES["objects"].get(name, ())
    return "absent, common elsewhere" if common else "absent, rare or unreal"


def _rare() -> list[str]:
    return ABSENT.read_text(encoding="utf-8").splitlines()
