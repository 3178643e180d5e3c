"""Labels as Roboflow and VOC tools save them give the same boxes and splits."""

import json
import math
from dataclasses import astuple

import pytest

from skycaption.errors import InvalidInputError
from skycaption_lab.evaluation.ground.labels import read_scenes
from tests.support.pictures import picture

SHIP = ("ship", 16, 8, 48, 24)
BOX = "<bndbox><xmin>17</xmin><ymin>9.0</ymin><xmax>48</xmax><ymax>24</ymax></bndbox>"
TURNED = f"<robndbox><cx>32</cx><cy>16</cy><w>16</w><h>32</h><angle>{math.pi / 2}</angle></robndbox>"
YOLO = "0 .5 .25 .5 .25"


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def voc(name, box=BOX, side=64):
    size = f"<size><width>{side}</width><height>{side}</height></size>"
    return f"<annotation><filename>{name}</filename>{size}<object><name>ship</name>{box}</object></annotation>"


def coco(name):
    images = [{"id": 0, "file_name": name, "width": 64, "height": 64}]
    categories = [{"id": 0, "name": "boats"}, {"id": 1, "name": "ship"}]
    boxes = [{"image_id": 0, "category_id": 1, "bbox": [16, 8, "32.00", "16.00"]}]
    return json.dumps({"images": images, "categories": categories, "annotations": boxes})


def found(data):
    return {scene.split: [astuple(box)[:5] for box in scene.boxes] for scene in read_scenes(data)}


@pytest.mark.parametrize("start", ["../", "ships-1/", "/content/ships-1/", "C:\\data\\ships-1\\"])
def test_roboflows_yolo_paths_are_found_beside_the_file(tmp_path, start):
    for split in ("train", "valid"):
        save(tmp_path / split / "images" / "a.png", picture(0))
        save(tmp_path / split / "labels" / "a.txt", YOLO)
    save(
        tmp_path / "data.yaml",
        f"names: [ship]\ntest: ../test/images\ntrain: {start}train/images\nval: {start}valid/images",
    )
    assert found(tmp_path) == {"train": [SHIP], "val": [SHIP]}
    save(tmp_path / "data.yaml", "names: [ship]\ntrain: train/images\nval: vaild/images")
    with pytest.raises(InvalidInputError, match="lists vaild/images"):
        found(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"_annotations.coco.json": coco("a.rf.1.png")},
        {"a.rf.1.xml": voc("a.rf.1.png"), "a.rf.1.png.aux.xml": "<PAMDataset/>"},
        {"_annotations.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n\na.rf.1.png,64,64,ship,16,8,48,24"},
        {"_darknet.labels": "ship", "a.rf.1.txt": YOLO},
    ],
)
def test_roboflows_other_exports_have_a_folder_for_each_split(tmp_path, files):
    for split in ("train", "valid", "test"):
        for name, content in (files | {"a.rf.1.png": picture(0)}).items():
            save(tmp_path / split / name, content)
    assert found(tmp_path) == {"train": [SHIP], "val": [SHIP], "test": [SHIP]}
    assert found(tmp_path / "valid") == {None: [SHIP]}


def test_vocs_own_layout_has_its_splits_in_lists(tmp_path):
    for name, split, text in (("a", "train", voc("D:\\old name.jpg")), ("b", "test", voc("b", TURNED))):
        save(tmp_path / "VOC2007" / "JPEGImages" / f"{name}.png", picture(0))
        save(tmp_path / "VOC2007" / "Annotations" / f"{name}.xml", text.encode("utf-8-sig"))
        save(tmp_path / "VOC2007" / "ImageSets" / "Main" / f"{split}.txt", f"{name}\r\n")
    for data in (tmp_path, tmp_path / "VOC2007" / "Annotations"):
        assert found(data) == {"train": [SHIP], "test": [pytest.approx(SHIP)]}
    assert found(tmp_path / "VOC2007" / "Annotations" / "a.xml") == {"train": [SHIP]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (voc("a.png", side=128), "labelled at 128 by 128"),
        (voc("a.png", BOX.replace("48", "")), "bndbox/xmax> is missing"),
        (voc("a.png")[:-5], "not well-formed"),
        ("<annotations/>", "VOC, COCO or YOLO"),
    ],
)
def test_a_bad_voc_file_is_named(tmp_path, text, cause):
    save(tmp_path / "a.png", picture(0))
    save(tmp_path / "a.xml", text)
    with pytest.raises(InvalidInputError, match=f"a.xml.*{cause}"):
        found(tmp_path / "a.xml")
