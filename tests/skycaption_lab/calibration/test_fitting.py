"""Fitting the weights of the score, with a model that knows plain colours."""

from functools import partial

import numpy as np
import pytest

from encoder_svc.model import TextModel
from skycaption.model import ModelFolder
from skycaption.model.config import Weights
from skycaption.model.progress import unreported
from skycaption_lab.calibration import fitting
from skycaption_lab.calibration.evidence import Evidence, with_ranking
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

    def right_share(ranking):
        found = verdicts(TextModel(with_ranking(model, ranking), embed_texts), unseen)
        return np.mean([is_right for outcomes in found.values() for _, is_right in outcomes])

    useless = Weights(cell=0.01, bias=-30)
    before = model.config.ranking.model_copy(update={"sentence": useless, "picture": useless})
    sets = [archive_of(describer, names[:3], 100), archive_of(describer, names[3:], 200)]
    after, contests = fit_ranking(with_ranking(model, before), sets, embed_texts)
    assert right_share(before) == 0.5
    assert right_share(after) >= 0.9
    assert all(each.won for each in contests.values())

    # Answers that are the wrong way round give bad weights, which sets that are held out then show up.
    flipped = [each._replace(right=each.wrong, wrong=each.right) for each in sets[0].questions]
    misleading = [TileSet((), (), sets[0].tiles, flipped)]
    kept, _ = fit_ranking(with_ranking(model, after), misleading, embed_texts, held_out=unseen.values())
    assert (kept.sentence, kept.length, kept.picture) == (after.sentence, after.length, after.picture)


def test_the_leeway_is_where_a_false_notice_and_a_missing_one_cost_the_same():
    """Best scores are normal, about 0 if present and -4 if absent, with variance 4. So the odds are e^(s + 2)."""
    present = np.arange(20_000)[:, None] % 2 == 0
    best = np.random.default_rng(0).normal(np.where(present, 0, -4), 2)
    none, dry = np.zeros_like(present), np.full(best.shape, np.nan)
    evidence = Evidence(best[..., None], present, ~present, none, dry, np.zeros(len(best)))
    assert fitting._leeway([evidence], [1.0]) == pytest.approx([2 + np.log(fitting._MISSING_COST), 0], abs=0.1)
