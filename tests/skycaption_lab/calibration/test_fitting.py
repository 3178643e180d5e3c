"""Fitting the weights of the score, with a model that knows plain colours."""

from dataclasses import replace
from functools import partial

import numpy as np

from encoder_svc.model import TextModel
from skycaption.model import ModelFolder
from skycaption.model.config import Weights
from skycaption.model.progress import unreported
from skycaption_lab.calibration.fitting import fit_ranking
from skycaption_lab.calibration.sets import Describer, TileSet
from skycaption_lab.calibration.verdicts import verdicts
from skycaption_lab.data.features import Features
from tests.support.tiny_model import SCENES, draw_scene


def archive_of(describer, names, seed):
    """Three tiles of each of these kinds of scene, asked for every kind by its caption and by a picture."""
    kinds = np.repeat(names, 3)
    tiles = TileSet((), (), describer([draw_scene(name, seed + turn) for turn, name in enumerate(kinds)]), [])
    for name, (_, caption) in SCENES.items():
        tiles.ask([caption, *describer([draw_scene(name, seed + 50)])], kinds == name, kinds != name)
    return tiles


def test_weights_that_call_everything_absent_are_fitted_to_tell_what_other_archives_hold(tiny, tmp_path):
    model, features, names = ModelFolder.open(tiny), Features(tmp_path, unreported, "cpu"), list(SCENES)
    describer, embed_texts = Describer(model, features), partial(features.texts, model.config.backbone)
    unseen = {"a": archive_of(describer, names[::2], 300), "b": archive_of(describer, names[1::2], 400)}

    def with_ranking(ranking):
        return replace(model, config=model.config.model_copy(update={"ranking": ranking}))

    def right_share(ranking):
        found = verdicts(TextModel(with_ranking(ranking), embed_texts), unseen)
        return np.mean([is_right for outcomes in found.values() for _, is_right in outcomes])

    useless = Weights(cell=0.01, bias=-30)
    before = model.config.ranking.model_copy(update={"sentence": useless, "picture": useless})
    sets = [archive_of(describer, names[:3], 100), archive_of(describer, names[3:], 200)]
    assert right_share(before) == 0.5
    assert right_share(fit_ranking(with_ranking(before), sets, embed_texts)) >= 0.9
