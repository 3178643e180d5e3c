"""The head's targets, its stored form, and the views that it is trained on."""

import numpy as np
import pytest
import torch
from PIL import Image

from captioner_svc.detection.augmenting import View
from captioner_svc.detection.head import SIDE, Heat, peaks
from captioner_svc.detection.targets import Target, loss
from captioner_svc.detection.weights import changed, changes_of, load_head
from skycaption.model.detection import SHIPPED, WINDOW, DetectorFolder

BOXES = np.array([(20, 30, 70, 60), (72, 30, 122, 60), (200, 180, 400, 420)], np.float32)
WHOLE = np.tile(np.float32([0, 0, WINDOW, WINDOW]), (3, 1))


@pytest.mark.parametrize("turn", range(8))
def test_a_box_goes_where_its_pixels_go(turn):
    picture = Image.new("RGB", (300, 200))
    picture.paste("white", (120, 40, 160, 60))
    view = View((90.5, 10), 1.7, 224, turn)
    rows, columns = np.nonzero(np.asarray(view.of(picture))[..., 0] > 160)
    seen = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert view.moved(np.float32([120, 40, 160, 60]))[0] == pytest.approx(seen, abs=1)


def test_the_peaks_of_a_target_are_its_boxes_and_cost_least():
    target = Target.of(BOXES, WHOLE, torch.ones(SIDE, SIDE))
    logits = torch.logit(target.heat, 1e-4)
    assert sorted(peaks(logits, target.boxes, 0)[1].tolist()) == BOXES.tolist()
    right, moved = (loss(Heat(each[None], target.boxes[None]), [target]) for each in (logits, logits.roll(2, 1)))
    assert right < 0.01 < 1 < moved


def test_an_object_that_hardly_shows_is_neither_asked_for_nor_held_against_the_head():
    target = Target.of(np.float32([(-80, 100, 20, 160)]), WHOLE[:1], torch.ones(SIDE, SIDE))
    assert (target.objects, target.weights[16, 1], target.weights[16, 8]) == (0, 0, 1)


def test_what_tuning_changed_is_stored_to_within_a_step():
    head, tuned = (load_head(DetectorFolder.open(SHIPPED)) for _ in range(2))
    torch.manual_seed(0)
    for weights in tuned.parameters():
        weights += 0.01 * torch.rand_like(weights)
    again = changed(head, changes_of(tuned, head))
    assert max((a - b).abs().max() for a, b in zip(again.parameters(), tuned.parameters(), strict=True)) < 5e-5
