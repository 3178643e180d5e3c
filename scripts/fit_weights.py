"""Fits the weights of a model's score, and saves them in its config.json.

python -m scripts.fit_weights ../shared/data MODEL [CACHE]

It then says how often searches of the object sets' test splits are rightly told that nothing matches.
"""

import json
import sys
from functools import partial
from pathlib import Path

from encoder_svc.model import TextModel
from skycaption.model import ModelFolder
from skycaption_lab.calibration.fitting import fit_ranking
from skycaption_lab.calibration.questions import fitting_sets
from skycaption_lab.calibration.sets import Describer
from skycaption_lab.calibration.verdicts import object_sets, verdicts
from skycaption_lab.data.features import Features
from skycaption_lab.progress import shown_stages


def main(data: Path, folder: Path, cache: Path | None = None) -> None:
    model, config = ModelFolder.open(folder), folder / "config.json"
    with shown_stages() as stages:
        features = Features(cache, stages)
        describer, embed_texts = Describer(model, features), partial(features.texts, model.config.backbone)
        ranking = fit_ranking(model, fitting_sets(data, describer), embed_texts)
        fields = json.loads(config.read_bytes()) | {"ranking": ranking.model_dump(mode="json")}
        config.write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")
        sets = object_sets(data / "objects", "test", describer)
        found = verdicts(TextModel(ModelFolder.open(folder), embed_texts), sets)
    for kind, outcomes in found.items():
        wrong = [asked for asked, is_right in outcomes if not is_right]
        print(f"{kind}: {len(outcomes) - len(wrong)} of {len(outcomes)} right. Wrong: {'; '.join(wrong) or 'none'}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
