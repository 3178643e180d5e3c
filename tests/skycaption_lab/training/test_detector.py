"""What the detector is trained on, and how its match is fitted."""

from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from captioner_svc.detection.augmenting import View
from captioner_svc.detection.encoders import GRID, Features
from captioner_svc.detection.weights import load_head
from skycaption.errors import InvalidInputError
from skycaption.model.detection import SHIPPED, WINDOW, DetectorFolder
from skycaption_app.cli.main import app
from skycaption_lab.training.detector.calibration import Peaks, balanced, calibrated
from skycaption_lab.training.detector.samples import Samples, Window
from skycaption_lab.training.detector.windows import Patch, Picture

BOAT, CAR = np.float32([[40, 40, 120, 120]]), np.float32([[300, 300, 350, 350]])


class Words:
    def of(self, text):
        return torch.ones(256)


def harbour(maybe=(), used=lambda picture, kind: True, mistakes=None, **boxes):
    picture = Picture(Path("harbour.png"), "harbours", False, boxes, frozenset(maybe), mistakes=mistakes or {})
    cells, dino, sam = (torch.rand(GRID, GRID, width).half() for width in (256, 384, 256))
    features, pixels = Features(cells, cells, cells, dino, sam, sam, sam), np.zeros((WINDOW, WINDOW, 3), np.uint8)
    window = Window(features, [Patch(picture, View((0, 0), 1, WINDOW, 0))], pixels)
    return Samples([window], used, ["boat", "car"], Words(), load_head(DetectorFolder.open(SHIPPED)).cues), window


@pytest.mark.parametrize("seed", range(5))
def test_a_match_of_one_half_parts_right_peaks_from_wrong_ones(seed):
    chance = np.random.default_rng(seed)
    parting, logits = chance.uniform(-1.5, 0.3), chance.uniform(-2.5, 2, 4000).astype(np.float32)
    right = logits + chance.logistic(0, 0.1, len(logits)) > parting
    slope, bias = calibrated([Peaks(logits, right, int(right.sum()))])
    assert slope > 3
    assert -bias / slope == pytest.approx(parting, abs=0.15)


def test_a_head_that_is_never_sure_still_lists_its_best():
    chance = np.random.default_rng(0)
    logits = chance.uniform(-2.5, 0, 4000).astype(np.float32)
    right = chance.random(4000) < 0.4 * np.exp(logits)
    kinds = [Peaks(logits, right, int(right.sum()))]
    by_platt, by_f1 = ((slope * logits + bias >= 0).sum() for slope, bias in (calibrated(kinds), balanced(kinds)))
    assert by_platt == 0
    assert right.sum() / 2 < by_f1 < 3 * right.sum()


def test_a_kind_that_may_be_unlabelled_is_known_to_be_absent_only_on_other_things():
    samples, window = harbour(maybe=["car"], boat=BOAT)
    weights = samples.target(window, "car").weights
    assert weights[10, 10] == 1
    assert not weights[16:].any()
    assert samples.target(window, "airplane").weights.all()


def test_a_mistake_counts_against_its_kind_alone():
    samples, window = harbour(maybe=["car", "truck"], mistakes={"car": CAR}, boat=BOAT)
    assert [samples.target(window, kind).weights[40, 40] for kind in ("car", "truck")] == [1, 0]


def test_a_kind_that_is_held_out_teaches_nothing():
    samples, window = harbour(used=lambda picture, kind: kind != "car", boat=BOAT, car=CAR)
    assert list(samples.showing) == ["boat"]
    assert not samples.target(window, "car").weights.any()


@pytest.mark.parametrize(
    ("more", "cause"), [(["--without", "boats"], "'boats' is no set or kind"), ([], "There is no")]
)
def test_training_names_what_is_wrong_before_it_starts(tmp_path, more, cause):
    arguments = ["train-detector", tmp_path, "--out", tmp_path / "made", "--cache", tmp_path / "cache", *more]
    with pytest.raises(InvalidInputError, match=cause):
        CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert not (tmp_path / "made").exists()
