import gzip
import json

import pytest

from skycaption.errors import InvalidInputError
from skycaption_lab.data.collection import load_collection
from skycaption_lab.data.datasets import read_captions
from tests.support.data import DATA, needs_data

CAPTIONS = {"a.jpg": ["a pond, green", "two boats"], "b.jpg": ["a café"]}
SAVED = {
    "json lines": (
        '{"image": "a.jpg", "captions": ["a pond, green", "two boats", ""]}\n\n{"Image": "b.jpg", "Caption": "a café"}'
    ),
    "json list": json.dumps([{"file_name": name, "text": texts} for name, texts in CAPTIONS.items()], indent=1),
    "karpathy": json.dumps(
        {"images": [{"filename": n, "sentences": [{"raw": t, "tokens": []} for t in ts]} for n, ts in CAPTIONS.items()]}
    ),
    "coco": json.dumps(
        {
            "images": [{"id": 7, "file_name": "a.jpg"}, {"id": 0, "file_name": "b.jpg"}, {"id": 9, "file_name": "c"}],
            "annotations": [
                {"image_id": 7, "caption": "a pond, green"},
                {"image_id": 0, "caption": "a café"},
                {"image_id": 7, "caption": "two boats"},
            ],
        }
    ),
    "csv": 'image,caption\na.jpg,"a pond, green"\nb.jpg,a café\na.jpg,"two\nboats"\n',
    "spreadsheet": (
        "\ufeffImage captions, 2024;;\r\n;;\r\n File Name ;CAPTION 1;Caption_2\r\n"
        "a.jpg;a pond, green;two boats\r\n;;\r\nb.jpg; a café ;\r\n"
    ),
    "tabs": "text\timage\ra pond, green\ta.jpg\rtwo boats\ta.jpg\rtext\timage\ra café\tb.jpg",
}


def save(folder, text, name="captions"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize("layout", SAVED)
def test_every_layout_gives_the_same_captions(tmp_path, layout):
    assert read_captions(save(tmp_path, SAVED[layout])) == CAPTIONS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_table_from_excel_gives_the_same_captions(tmp_path, encoding):
    assert read_captions(save(tmp_path, SAVED["csv"].replace("\n", "\r\n").encode(encoding))) == CAPTIONS


def test_quotes_and_line_breaks_that_belong_to_a_caption_are_kept(tmp_path):
    text = 'image,caption\na.jpg,"a 12"" pipe,\nboats, moored"\nb.jpg,cars by a 12" pipe'
    assert read_captions(save(tmp_path, text)) == {
        "a.jpg": ['a 12" pipe, boats, moored'],
        "b.jpg": ['cars by a 12" pipe'],
    }


def test_a_gzipped_file_is_read(tmp_path):
    assert read_captions(save(tmp_path, gzip.compress(SAVED["csv"].encode()), "captions.csv.gz")) == CAPTIONS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\nimage,caption\na.jpg,a pond\nb.jpg,red, round roofs\n", "line 4: 3 cells"),
        ('image,caption\na.jpg,"a\npond"\n,a road\n', "line 4: no image"),
        ('image,caption\na.jpg,"a pond\nb.jpg,a road\n', "line 2: a quote is never closed"),
        ("image,caption,split\na.jpg,a pond,tst\n", "line 2: the split is 'tst'"),
        ("image,caption,split\na.jpg,a pond,train\na.jpg,a lake,test\n", "line 3: a.jpg is in 'test'"),
        ("image,caption\na.jpg,a pond\nb.jpg;a road\n", "line 3: there is no ','"),
        ("a.jpg,a pond\n", "header with the columns"),
        ("image,caption\n", "has no captions"),
        ('{"image": "a", "caption": "b"}\n{"image": "c", "caption": "d"\n{"image": "e"}\n', "line 2: not valid JSON"),
        ('{"image": "a", "caption": "b"}\n\n{"image": "c", "caption": 5}\n', "line 3: a caption is not text"),
        ('{"images": [], "annotations": [{"image_id": 1, "caption": "b"}]}', "annotation 1: no image has the id 1"),
        ('image,caption\na.jpg,"boats near a quay\nb.jpg,cars by a 12" pipe\n', "line 2: a quote is never closed"),
        ('image,caption\na.jpg,"boats\nb.jpg,a pipe of 12"\nc.jpg,a road\n', "line 2: a quote is never closed"),
        ('image,caption\nport_1,"boats\nport_2,a pipe of 12"\n', "line 2: a quote is never closed"),
        ('caption;image\nsand;c.jpg\n"boats;a.jpg\na pipe of 12";b.jpg\n', "line 3: a quote is never closed"),
        ('image,caption\na.jpg,"boats\nb.jpg,"red, round roofs"\n', "line 2: a quote is never closed"),
        ('image,caption,split\na.jpg,sand,val\nb.jpg,"boats,test', "line 3: a quote is never closed"),
    ],
)
def test_a_broken_row_is_named_by_its_line(tmp_path, text, message):
    with pytest.raises(InvalidInputError, match=message):
        read_captions(save(tmp_path, text))


def test_the_layout_of_the_published_rsicd_is_read_with_its_classes(tmp_path):
    for folder, name, text in [("RSICD_images", "port_1.jpg", ""), ("txtclasses_rsicd", "Port.txt", "port_1.jpg\n")]:
        (tmp_path / folder).mkdir()
        save(tmp_path / folder, text, name)
    image = {"filename": "port_1.jpg", "imgid": 0, "split": "val", "sentences": [{"raw": "Many boats ."}]}
    save(tmp_path, json.dumps({"images": [image], "dataset": "RSICD"}), "dataset_rsicd.json")
    (sample,) = load_collection(tmp_path).samples
    assert sample.path == tmp_path / "RSICD_images" / "port_1.jpg"
    assert (sample.record.category, sample.record.split, sample.sentences) == ("Port", "val", (("many", "boats"),))


@pytest.mark.parametrize(("folders", "message"), [([], "line 2: a.jpg is not under"), (["x", "y"], "could be")])
def test_a_missing_or_ambiguous_image_is_named(tmp_path, folders, message):
    for folder in folders:
        (tmp_path / folder).mkdir()
        save(tmp_path / folder, "", "a.jpg")
    with pytest.raises(InvalidInputError, match=message):
        load_collection(save(tmp_path, "image,caption\na.jpg,a pond\n"))


@needs_data
def test_ucms_published_file_finds_its_converted_images():
    published, converted = (load_collection(DATA / "ucm" / name) for name in ("dataset.json.gz", "captions.jsonl"))
    assert {s.path: s.sentences for s in published.samples} == {s.path: s.sentences for s in converted.samples}
