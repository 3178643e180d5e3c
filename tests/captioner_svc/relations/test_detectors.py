import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torchvision.models import detection

from captioner_svc.relations.detectors import DETR, LABELS, Detr, load_detector
from skycaption.errors import ModelError
from skycaption.model.pretrained import WEIGHTS, locate
from skycaption_lab.evaluation.describing.captions import read_photo
from skycaption_lab.evaluation.describing.data import PhotoRow, read_rows
from tests.support.data import DATA, needs_data
from tests.support.pictures import pixels


def test_there_are_80_labels_by_cocos_numbers():
    assert (len(LABELS), LABELS[1], LABELS[19], LABELS[90]) == (80, "person", "horse", "toothbrush")


@needs_data
def test_detr_finds_the_boxes_that_people_drew():
    row = next(row for row in read_rows(DATA / "coco", "captions", PhotoRow) if row.image.endswith("10764.jpg"))
    found = load_detector("detr").detect(read_photo(DATA / "coco", row))
    sure = {each.label: each.box for each in found if each.score > 0.9}
    assert sure.keys() == {"person", "baseball glove"}
    assert sure["person"] == pytest.approx((0.34, 0.19, 0.76, 0.93), abs=0.03)


def test_faster_rcnn_runs_from_a_file_of_weights(tmp_path):
    """The weights are random, but for a head that calls everything a horse. So this checks only the wiring."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        state = detection.fasterrcnn_resnet50_fpn_v2().state_dict()
    for name in ("cls_score", "bbox_pred"):
        state[f"roi_heads.box_predictor.{name}.weight"].zero_()
    state["roi_heads.box_predictor.cls_score.bias"][19] = 20
    save_file(state, tmp_path / "weights.safetensors")
    found = load_detector("faster-rcnn", tmp_path / "weights.safetensors", "cpu").detect(np.tile(pixels(0), (1, 32, 1)))
    assert {(each.label, each.score) for each in found} == {("horse", 1)}
    assert all(0 <= box.left < box.right <= 1 and 0 <= box.top < box.bottom <= 1 for box in (e.box for e in found))
    assert min(each.box.left for each in found) < 0.9


def test_weights_that_are_missing_or_wrong_are_refused(tmp_path):
    with pytest.raises(ModelError, match="does not exist"):
        load_detector("detr", tmp_path / "nowhere")
    save_file({"other": torch.zeros(1)}, tmp_path / "weights.safetensors")
    with pytest.raises(ModelError, match="another architecture"):
        load_detector("faster-rcnn", tmp_path / "weights.safetensors")


def test_detr_loads_from_a_folder_of_ones_own():
    assert isinstance(load_detector("detr", locate(DETR, ["config.json", WEIGHTS]), "cpu"), Detr)
