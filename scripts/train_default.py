"""Makes the default model again: python -m scripts.train_default ../shared/data build/default"""

import sys
from dataclasses import replace
from pathlib import Path

from skycaption_lab.data.collection import load_collection
from skycaption_lab.data.features import Features
from skycaption_lab.data.splits import Split, given_split
from skycaption_lab.progress import shown_stages
from skycaption_lab.training.ground.building import learn_ground
from skycaption_lab.training.recipes import DEFAULT, GROUND, with_trust
from skycaption_lab.training.trainer import Trainer


def main(data: Path, out: Path) -> None:
    backbone = DEFAULT.config.backbone
    with shown_stages() as stages:
        features = Features(None, stages)
        ground = learn_ground(backbone, GROUND, features, data)
        samples = [each for name in ("rsicd", "ucm") for each in load_collection(data / name).samples]
        split = given_split(samples, DEFAULT.seed)
        used = [samples[row] for row in (*split.train, *split.val)]
        rows = list(range(len(used)))
        recipe = replace(DEFAULT, config=with_trust(DEFAULT.config, trusted=False), ground=ground)
        Trainer(recipe, features, stages).train(
            used,
            features.pictures(backbone, used),
            Split(rows[: len(split.train)], rows[len(split.train) :], []),
            out,
            ["RSICD", "UCM-Captions"],
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
