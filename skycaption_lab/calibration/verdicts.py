"""How often a search rightly says that nothing matches, on sets of objects that no weight was fitted to."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from encoder_svc.model import TextModel
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption_lab.calibration.sets import QUERIES, Describer, TileSet
from skycaption_lab.evaluation.ground.queries import ABSENT
from skycaption_lab.evaluation.ranking import ItemIndex

_TILES_A_SET = 80
_CROPS_A_KIND = 3


def object_sets(folder: Path, split: str, describer: Describer) -> dict[str, TileSet]:
    """Each is asked for its labelled kinds by name and by crops, and for kinds that it lacks."""
    sets = {}
    for name, lacking in QUERIES["objects"].items():
        sets[name] = tiles = TileSet.sampled(folder / name / "objects.jsonl", split, _TILES_A_SET, describer)
        for label in sorted({each["label"] for row in tiles.rows for each in row["objects"]}):
            right, wrong = tiles.with_box(label)
            if right.any():
                tiles.ask([label], right, wrong)
                tiles.ask_by_crops(label, _CROPS_A_KIND, describer)
        tiles.ask([*lacking, *ABSENT.read_text(encoding="utf-8").splitlines()], right=False, wrong=True)
    return sets


def verdicts(encoder: TextModel, sets: Mapping[str, TileSet]) -> dict[str, list[tuple[str, bool]]]:
    """By kind of question: what was asked of which set, and whether the verdict was right."""
    found: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    for name, tiles in sets.items():
        queries = [
            encoder.text_query(each.asked, Mode.HYBRID)
            if isinstance(each.asked, str)
            else encoder.image_query(each.asked, Mode.HYBRID)
            for each in tiles.questions
        ]
        scores = ItemIndex(encoder, tiles.tiles).scores(queries, unreported(""))
        for question, own in zip(tiles.questions, scores, strict=True):
            text = question.asked if isinstance(question.asked, str) else ""
            if question.present:
                kind = "present, by name" if text else "present, by a crop"
            else:
                kind = (
                    "absent, common elsewhere" if text in QUERIES["objects"].get(name, ()) else "absent, rare or unreal"
                )
            is_right = bool(np.max(own[~question.own]) >= 0) == question.present
            found[kind].append((f"{text or 'a crop'} in {name}", is_right))
    return dict(found)
