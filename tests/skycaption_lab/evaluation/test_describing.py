import json

import pytest

from gateway.describe.providers.base import Search
from skycaption.client.results.descriptions import PhotoDescription
from skycaption_lab.evaluation.describing import meteor
from skycaption_lab.evaluation.describing.captions import score
from skycaption_lab.evaluation.describing.constructed import KeywordSearch, Without, construct, page_name
from skycaption_lab.evaluation.describing.data import CaptionsRow, PageRow, PhotoRow
from tests.support.cli import invoke
from tests.support.pictures import picture
from tests.support.websites import article

ARTICLES = [PageRow(page="", text="Shares fell on Monday. The bank said nothing.", boilerpipe="")]
ROWS = [
    CaptionsRow(image=f"images/{name}.jpg", captions=[f"A {name} in a field.", f"The {name} is asleep."])
    for name in ("horse", "brown horse", "cow")
]


def test_a_constructed_page_has_its_images_captions_among_real_text():
    page = construct(ROWS, ARTICLES, seed=0)[0]
    assert page.captions == ("A horse in a field.",)
    assert set(page.text) == {"The horse is asleep.", "Shares fell on Monday.", "The bank said nothing."}


def test_a_photo_never_finds_its_own_page():
    provider, search = KeywordSearch(construct(ROWS, ARTICLES, seed=0)), Search(None, None, "horse", 1, 0)
    assert [page.name for page in provider.find(search).pages] == ["horse.html"]
    assert [page.name for page in Without(provider, page_name(ROWS[0])).find(search).pages] == ["brown horse.html"]


def test_photos_with_one_and_two_kinds_of_object_are_scored_apart():
    photos = [
        PhotoRow(image="", split="test", captions=[text], objects=[{"label": label} for label in labels])
        for text, labels in (("one brown horse stands still", "hh"), ("two cats sleep near dogs", "cd"))
    ]
    said = {"GP": ["one brown horse stands still", "nothing"], "default, pages": [row.captions[0] for row in photos]}
    said |= dict.fromkeys(("GR, pages", "GPR, pages"), ("wrong", "wrong"))
    described = {name: [PhotoDescription(text, None, text, (), ()) for text in row] for name, row in said.items()}
    one, two, _, gains = score(photos, described, with_meteor=False)
    assert [one.rows["GP"][name].value for name in ("BLEU-4", "ROUGE-L", "CIDEr")] == pytest.approx([1, 1, 10])
    assert [cell.value for cell in two.rows["GP"].values()] == [0] * 6
    assert [gains.rows["default, pages"][f"over {name}"].value for name in ("GP", "GR")] == pytest.approx([5, 10])
    assert "unmeasured" in one.note


@pytest.mark.skipif(not meteor.available(), reason=meteor.MISSING)
def test_meteor_credits_synonyms():
    said = [tuple(text.split()) for text in ("a cat on a couch", "a cat on a sofa", "a cat on a rocket")]
    same, synonym, other = meteor.meteor(said, [said[:1]] * 3)
    assert same == 1 > synonym > other


def test_the_command_scores_every_set_up_that_needs_no_live_engine(tmp_path, tiny, capsys, monkeypatch):
    monkeypatch.setattr(meteor, "available", lambda: False)
    for name in ("coco", "pages"):
        (tmp_path / name).mkdir()
    captions = {"0.png": "A blur of red and green.", "1.png": "Soft patches of many colours."}
    for seed, name in enumerate(captions):
        (tmp_path / "coco" / name).write_bytes(picture(seed))
    rows = ({"image": name, "captions": [text], "split": "test", "objects": []} for name, text in captions.items())
    (tmp_path / "coco" / "captions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "pages" / "a.html").write_text(article(ARTICLES[0].text))
    (tmp_path / "pages" / "pages.jsonl").write_text(ARTICLES[0].model_copy(update={"page": "a.html"}).model_dump_json())
    options = ["--model", tiny, "--cache", tmp_path / "cache", "--out", tmp_path / "out", "--format", "json"]
    results = invoke(["evaluate", tmp_path / "coco", "--protocol", "describe", *options], capsys, monkeypatch).json()
    everything, _, extraction = results["tables"]
    assert [name.partition(",")[0] for name in everything["rows"]] == ["G", "GP", "R", "GR", "GPR", "default"]
    assert [row["F1"]["value"] for row in extraction["rows"].values()] == [0, 1]
    for row in map(json.loads, (tmp_path / "out" / "descriptions.jsonl").read_text().splitlines()):
        assert row["R, 2 pages"] not in (row["captions"][0], row["GP"])
