"""`teach --sample`, its file, and the estimate that `find` then gives."""

import csv
import json
from pathlib import Path

import pytest
import shapely
from PIL import Image
from shapely.geometry import shape

from skycaption import Estimate, Things
from skycaption_app.export.estimates import estimate_text
from tests.support.gardens import ROOFS, garden, on_earth, write_garden


@pytest.fixture(autouse=True)
def indexed(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_garden(tmp_path / "may.tif", garden(ROOFS))
    assert cli("index", "may.tif", "--tile", "128px").status == 0


@pytest.mark.usefixtures("brief_teaching")
def test_words_alone_and_a_corrected_table_give_the_true_count(cli):
    done = cli("teach", "roofs.finder", "buildings", "--sample", "20", "--out", "check.csv", "--sheet", "check.png")
    assert done.status == 0, done.err
    assert Image.open("check.png").width > 448
    rows = list(csv.DictReader(Path("check.csv").read_text().splitlines()))
    assert {row["answer"] for row in rows} == {""}
    answered = [row | {"answer": "checked" if row["kind"] == "square" else "no"} for row in rows]
    answered += [{"source": "may.tif", "x": x, "y": y, "width": 30, "height": 30, "answer": "yes"} for x, y in ROOFS]
    with Path("check.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(answered)
    assert cli("teach", "roofs.finder", "--marks", "check.csv", "--questions", "0").status == 0

    done = cli("find", "--finder", "roofs.finder", "--quick", "--format", "json")
    estimate = done.json()["estimate"]
    assert (estimate["low"], estimate["count"], estimate["high"]) == (7, 7, 7)
    assert estimate["squares"] == sum(row["kind"] == "square" for row in rows)
    assert estimate["square_metres"] == pytest.approx(7 * 15**2, rel=0.2)
    assert "The true count is 7; the layer has " in done.err


def test_areas_that_are_listed_and_left_alone_count_as_they_were_cut(cli):
    lawn = shapely.Polygon([on_earth(*each) for each in ((0, 70), (80, 70), (80, 140), (0, 140))])
    Path("lawn.csv").write_text(f'WKT,answer\n"{lawn.wkt}",yes\n')
    done = cli(
        "teach", "lawn.finder", "--marks", "lawn.csv", "--sample", "99", "--out", "a.geojson", "--sheet", "a.png"
    )
    assert done.status == 0, done.err
    assert "not checked yet" in cli("find", "--finder", "lawn.finder").err
    layer = json.loads(Path("a.geojson").read_text())
    for row in (each["properties"] for each in layer["features"]):
        row["answer"] = "checked" if row["kind"] == "square" else ""
    Path("a.geojson").write_text(json.dumps(layer))
    assert cli("teach", "lawn.finder", "--marks", "a.geojson", "--questions", "0").status == 0

    estimate = cli("find", "--finder", "lawn.finder", "--format", "json").json()["estimate"]
    squares, listed = (
        shapely.union_all([shape(each["geometry"]) for each in layer["features"] if each["properties"]["kind"] == kind])
        for kind in ("square", "thing")
    )
    assert listed.area > lawn.area
    assert estimate["count"] is None
    assert estimate["square_metres"] == pytest.approx(128**2 * (listed | lawn).area / squares.area, rel=0.03)


def test_an_estimate_is_told_beside_the_layer():
    things = Things(0.5)
    things.estimate = Estimate(count=1052, low=946, high=1159, squares=20, more_squares=35)
    assert estimate_text(things) == (
        "The true count is about 1,052, from 946 to 1,159; the layer has 0. "
        "That is with 95% confidence, from 20 checked squares. About 35 more would halve the interval."
    )


def test_a_sample_of_nothing_in_particular_is_refused(cli):
    done = cli("teach", "new.finder", "--sample", "5")
    assert done.status == 2
    assert not Path("new.finder").exists()
