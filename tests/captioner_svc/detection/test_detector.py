"""The shipped detector on single windows."""

import numpy as np
import pytest
import shapely
import torch
from shapely import affinity

from captioner_svc.detection.detector import Detector, outlines
from captioner_svc.detection.outliner import SIDE, shapes_of
from skycaption.common.v1.things_pb2 import Cue
from skycaption.model.detection import SHIPPED, WINDOW, DetectorFolder
from tests.support.gardens import RED, drawn, garden, iou


@pytest.fixture(scope="module")
def detector():
    return Detector(DetectorFolder.open(SHIPPED), "cpu")


def test_a_window_has_the_same_features_alone_and_in_a_batch(detector):
    windows = [garden([(100, 300)], (WINDOW, WINDOW), side=60), garden([(340, 90)], (WINDOW, WINDOW), 1, side=90)]
    first, second = detector.encoders.see(windows)
    for alone, together, other in zip(detector.encoders.see(windows[1:])[0], second, first, strict=True):
        assert torch.dist(alone.float(), together.float()) < 0.3 * torch.dist(alone.float(), other.float())


@pytest.mark.parametrize("degrees", [0, 35])
def test_a_pool_is_outlined_by_its_water_and_a_roof_by_its_edge(detector, degrees):
    water, roof = (affinity.rotate(shapely.box(*each), degrees) for each in ((80, 90, 136, 118), (270, 280, 340, 322)))
    deck = water.buffer(9, join_style="mitre")
    window = drawn((deck, (215, 205, 185)), (water, (70, 178, 208)), (roof, RED))
    (features,) = detector.features([window])
    for kind, shape in (("swimming pool", water), ("building", roof)):
        loose = np.float32([shape.buffer(4).bounds])
        (outline,) = outlines(features, window, loose, detector.asked(Cue(kind=kind)))
        assert iou(outline, shape) > 0.8, kind


def test_an_empty_mask_gives_its_box_and_no_outline_leaves_the_window():
    boxes = np.float32([(10, 20, 50, 40), (0, 0, 30, 30)])
    empty, full = shapes_of(torch.tensor([-5.0, 5.0])[:, None, None].expand(2, SIDE, SIDE), boxes)
    assert (empty.bounds, full.bounds[:2]) == ((10, 20, 50, 40), (0, 0))
    assert full.covers(shapely.box(*boxes[1]))
