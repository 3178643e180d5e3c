"""Fits the numbers of a model's search, and saves them in its config.json.

python -m scripts.fit_weights ../shared/data MODEL [CACHE]

It then says how often searches of test splits are rightly told that nothing matches.
"""

import json
import sys
from functools import partial
from pathlib import Path

from encoder_svc.model import TextModel
from skycaption.model import ModelFolder
from skycaption_lab.calibration.fitting import fit_ranking
from skycaption_lab.calibration.questions import fitting_sets, objects_of_vhr
from skycaption_lab.calibration.sets import Describer, TileSet
from skycaption_lab.calibration.verdicts import object_sets, together, verdicts
from skycaption_lab.data.features import Features
from skycaption_lab.progress import shown_stages


def main(data: Path, folder: Path, cache: Path | None = None) -> None:
    model, config = ModelFolder.open(folder), folder / "config.json"
    with shown_stages() as stages:
        features = Features(cache, stages)
        describer, embed_texts = Describer(model, features), partial(features.texts, model.config.backbone)
        sets, held_out = fitting_sets(data, describer), [objects_of_vhr(data, describer)]
        ranking, contests = fit_ranking(model, sets, embed_texts, held_out)
        fields = json.loads(config.read_bytes()) | {"ranking": ranking.model_dump(mode="json")}
        config.write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")

        objects = object_sets(data / "objects", "test", describer)
        gardens = TileSet.sampled(data / "pools" / "objects.jsonl", "test", 102, describer)
        gardens.ask_by_crops("swimming pool", 36, describer)
        groups = {"Each set": objects, "All sets": {"one": together(objects)}, "Pools": {"gardens": gardens}}
        encoder = TextModel(ModelFolder.open(folder), embed_texts)
        found = {name: verdicts(encoder, group) for name, group in groups.items()}
    for kind, contest in contests.items():
        own, new = (f"mAP {each.precision:.3f} and F1 {each.f1:.3f}" for each in contest)
        print(f"For a {kind}, the weights had {own}, and new ones {new}: {'changed' if contest.won else 'kept'}.")
    for name, kinds in found.items():
        for kind, outcomes in kinds.items():
            wrong = [asked for asked, is_right in outcomes if not is_right]
            right = f"{len(outcomes) - len(wrong)} of {len(outcomes)} right"
            print(f"{name}, {kind}: {right}. Wrong: {'; '.join(wrong) or 'none'}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
