"""`find` and `teach`, and the files that they read and write."""

import csv
import json
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
from PIL import Image

from skycaption import Finder
from tests.support.gardens import RED, ROOFS, garden, write_garden


@pytest.fixture
def taught(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_garden(tmp_path / "may.tif", garden(ROOFS))
    assert cli("index", "may.tif", "--tile", "64px").status == 0
    (tmp_path / "marks.csv").write_text("source,x,y,answer\n" + "".join(f"may.tif,{x},{y},yes\n" for x, y in ROOFS[:5]))
    done = cli("teach", "red roofs.finder", "--marks", "marks.csv", "--out", "ask.csv", "--sheet", "ask.png")
    assert done.status == 0, done.err
    assert "found 5 of 5 marked yes" in done.err
    return "red roofs.finder"


def test_a_layer_is_named_styled_and_says_how_it_was_made(cli, taught, tmp_path):
    done = cli(
        "find", "--finder", taught, "--min-match", "0.4", "--out", "roofs.gpkg", "--sheet", "s.png", "--chips", "c"
    )
    assert "Found 7 things" in done.err
    info = pyogrio.read_info("roofs.gpkg", "red_roofs")
    assert (info["features"], info["geometry_type"]) == (7, "Polygon")
    assert {name: info["layer_metadata"][name] for name in ("query", "model", "min_match")} == {
        "query": "red roofs",
        "model": "tiny",
        "min_match": "0.4",
    }
    with closing(sqlite3.connect("roofs.gpkg")) as file:
        ((table, is_default, style),) = file.execute("SELECT f_table_name, useAsDefault, styleQML FROM layer_styles")
    assert (table, is_default) == ("red_roofs", 1)
    assert ElementTree.fromstring(style).find("renderer-v2/rules/rule").get("filter") == '"match" >= 0.9'
    chips = [np.asarray(Image.open(path)) for path in (tmp_path / "c").iterdir()]
    assert len(chips) == 7
    assert all((chip == RED).all(-1).sum() >= 400 for chip in chips)
    assert Image.open("s.png").width > 1000

    found = cli("find", "--finder", taught, "--format", "json").json()
    assert found["count"] == len(found["things"]) == 7
    assert found["things"][0].keys() >= {"id", "source", "x", "y", "box", "match", "footprint", "time"}
    assert cli("find", "--finder", taught, "--within", "roofs.gpkg", "--format", "json").json()["count"] == 7
    assert cli("search", "red roofs", "--within", "roofs.gpkg", "--out", "hits.geojson").status == 0
    hits = json.loads((tmp_path / "hits.geojson").read_text())
    assert (hits["name"], hits["about"]["query"], len(hits["features"])) == ("red_roofs", "red roofs", 7)


def test_a_later_run_lists_only_what_the_earlier_layer_lacks(cli, taught, tmp_path):
    Image.fromarray(garden(ROOFS[:2])).save("plain.png")
    cli("index", "plain.png", "--tile", "64px")
    layers = [f"known.{suffix}" for suffix in ("gpkg", "geojson", "csv", "json", "jsonl")]
    for layer in layers:
        assert cli("find", "--finder", taught, "--out", layer).status == 0
    # Flown again, two metres out, with one roof more.
    write_garden(tmp_path / "june.tif", garden([*ROOFS, (88, 168)], seed=1), left=3, top=-3, day=30)
    cli("index", "june.tif", "--tile", "64px")
    for layer in layers:
        found = cli("find", "--finder", taught, "--known", layer, "--all-dates", "--format", "json").json()
        assert (found["count"], found["known"]) == (1, 16), layer
        assert (found["things"][0]["x"], found["things"][0]["y"]) == pytest.approx((88, 168), abs=6)


def test_the_questions_are_answered_in_place_and_added(cli, taught, brief_teaching, tmp_path):
    with (tmp_path / "ask.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: -float(row["match"]))
    rows[0]["answer"] = "No"
    with (tmp_path / "ask.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    assert "6 marks: 5 yes and 1 no" in cli("teach", taught, "--marks", "ask.csv").err
    left = cli("find", "--finder", taught, "--min-match", "0", "--format", "json").json()["things"]
    assert all(np.hypot(each["x"] - float(rows[0]["x"]), each["y"] - float(rows[0]["y"])) > 16 for each in left)
    assert cli("teach", taught, "house", "--marks", "marks.csv").status == 0
    assert (Finder.read(taught).text, len(Finder.read(taught).marks)) == ("house", 6)


def test_a_count_says_what_it_searched_and_a_source_in_part_is_exit_3(cli, taught, archive):
    done = cli("find", "--finder", taught, "--format", "json")
    searched = done.json()["searched"]
    assert (searched["square_metres"], searched["tiles"], searched["days"]) == (
        pytest.approx(128**2, rel=0.002),
        16,
        ["2024-05-01"],
    )
    assert "Searched 1.6 ha in 16 tiles, of 2024-05-01." in done.err
    with closing(sqlite3.connect(archive / "catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE sources SET stamp = ''")
    done = cli("find", "--finder", taught, "--quick")
    assert (done.status, "may.tif is only partly indexed" in done.err) == (3, True)


def test_mistakes_lose_nothing(cli, taught, brief_teaching, tmp_path):
    assert cli("teach", taught, "--questions", "0").status == 0
    before = (tmp_path / taught).read_bytes()
    (tmp_path / "bad.csv").write_text("source,x,y,answer\nmay.tif,1,2,perhaps\n")
    (tmp_path / "lost.csv").write_text("source,x,y,answer\nmay.tif,4000,2,no\n")
    for arguments, status, cause in [
        (["teach", taught, "--marks", "bad.csv"], 1, "bad.csv, line 2: the answer is 'perhaps'"),
        (["teach", "marks.csv", "--marks", "marks.csv"], 1, "not a whole finder"),
        (["teach", "new.finder"], 2, "needs some"),
        (["teach", taught, "--out", taught, "--format", "csv"], 2, "would replace"),
        (["teach", taught, "--marks", "lost.csv"], 3, "may.tif at 4000,2"),
        (["find"], 2, "Give words"),
        (["find", "roofs", "--finder", taught], 2, "Give words"),
        (["find", "roofs", "--min-match", "70"], 2, "from 0 to 1"),
        (["find", "roofs", "--known", "gone.gpkg"], 1, "no file"),
        (["find", "roofs", "--known", "may.tif"], 1, "not a vector file"),
        (["find", "roofs", "--known", "ask.csv", "--out", "ask.csv"], 2, "would replace"),
    ]:
        done = cli(*arguments)
        assert (done.status, cause in done.err) == (status, True), done.err
    assert (tmp_path / taught).read_bytes() == before
    assert (tmp_path / "marks.csv").read_text().startswith("source")
