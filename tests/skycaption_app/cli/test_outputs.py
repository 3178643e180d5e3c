"""No output destroys an input, another layer, or what a person has typed."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
import typer
from pyogrio import raw

from skycaption import Client, Finder
from skycaption.errors import InvalidInputError
from skycaption.layers.areas import parse_area
from skycaption.layers.vectors import read_features
from skycaption_app.cli.main import app
from skycaption_app.export.layers import Layer
from skycaption_app.export.outputs import Outputs
from skycaption_app.export.results import RowFormat
from tests.support.gardens import ROOFS, garden, write_garden
from tests.support.rasters import ORIGIN, UTM, noise, utm_grid

DISTRICT = shapely.box(ORIGIN[0], ORIGIN[1] - 20, ORIGIN[0] + 20, ORIGIN[1])


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def own_layer(path, name):
    raw.write(
        path, shapely.to_wkb([DISTRICT]), [np.array([7])], ["number"], layer=name, crs=UTM, geometry_type="Polygon"
    )


def write(out, title="pools", count=1, answer="", format=None, **reads):
    rows = [{"answer": answer, "footprint": shapely.box(0, 0, 1, 1).__geo_interface__}] * count
    Outputs.checked(Path(out), format, **reads).write(rows, "questions", layer=Layer(title, {"query": title}, "match"))


def layers(path):
    return {
        name: pyogrio.read_info(path, name)["features"]
        for name, _ in pyogrio.list_layers(path)
        if name != "layer_styles"
    }


def styled(path):
    with closing(sqlite3.connect(path)) as file:
        return sorted(name for (name,) in file.execute("SELECT f_table_name FROM layer_styles"))


def test_a_lone_result_is_replaced_whatever_it_was_called():
    write("a.gpkg", "boats", 2)
    write("a.gpkg")
    assert (layers("a.gpkg"), styled("a.gpkg")) == ({"pools": 1}, ["pools"])
    assert [path.name for path in Path().iterdir()] == ["a.gpkg"]


def test_a_project_keeps_its_layers_and_our_own_is_replaced():
    for name in ("district", "Boats"):
        own_layer("a.gpkg", name)
    for title, count in [("pools", 2), ("boats", 3), ("pools", 4), ("boats", 5)]:
        write("a.gpkg", title, count)
    assert layers("a.gpkg") == {"district": 1, "Boats": 1, "pools": 4, "boats_2": 5}
    assert styled("a.gpkg") == ["boats_2", "pools"]
    assert read_features(Path("a.gpkg:Boats"))[0].fields == {"number": 7}
    with pytest.raises(InvalidInputError, match="layers that would be lost"):
        write("a.gpkg", format=RowFormat.GEOJSON)


def test_imagery_and_a_saved_project_stay_in_their_geopackage():
    with rasterio.open("a.gpkg", "w", "GPKG", 8, 8, 3, UTM, utm_grid(1), "uint8", TILE_FORMAT="PNG") as file:
        file.write(np.moveaxis(noise(8, 8), -1, 0))
    write("a.gpkg")
    with rasterio.open("a.gpkg") as file:
        assert np.array_equal(np.moveaxis(file.read([1, 2, 3]), 0, -1), noise(8, 8))
    write("b.gpkg")
    with closing(sqlite3.connect("b.gpkg")) as file:
        file.execute("CREATE TABLE qgis_projects (name)")
    write("b.gpkg", "boats")
    with closing(sqlite3.connect("b.gpkg")) as file:
        assert {"pools", "boats", "qgis_projects"} <= {
            name for (name,) in file.execute("SELECT name FROM sqlite_master")
        }


@pytest.mark.parametrize("column", ["answer", "note"])
def test_a_layer_that_was_typed_in_stays(column):
    write("a.gpkg", count=2)
    about, _, shapes, _ = raw.read("a.gpkg", layer="pools")
    kept = {"layer_metadata": pyogrio.read_info("a.gpkg", "pools")["layer_metadata"], "crs": about["crs"]}
    raw.write(
        "a.gpkg", shapes, [np.array(["no", None], object)], [column], layer="pools", geometry_type="Polygon", **kept
    )
    write("a.gpkg", count=3)
    assert layers("a.gpkg") == {"pools": 2, "pools_2": 3}


def test_a_layer_that_is_read_stays_and_results_do_not_widen_an_area():
    write("a.gpkg", count=2)
    write("a.gpkg", count=3, inputs=["a.gpkg"])
    assert layers("a.gpkg") == {"pools": 2, "pools_2": 3}
    own_layer("b.gpkg", "district")
    area = parse_area("b.gpkg")
    for count in (2, 3):
        write("b.gpkg", count=count, areas=["b.gpkg"])
    assert (layers("b.gpkg"), parse_area("b.gpkg")) == ({"district": 1, "pools": 3}, area)
    write("b.gpkg", areas=["b.gpkg:pools"])
    assert layers("b.gpkg") == {"district": 1, "pools": 3, "pools_2": 1}


def test_layers_that_are_added_at_once_are_all_kept():
    own_layer("a.gpkg", "district")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda title: write("a.gpkg", title), "abcd"))
    assert layers("a.gpkg").keys() == {"district", *"abcd"}


@pytest.mark.parametrize("name", ["ask.csv", "ask.geojson", "ask.json", "ask.jsonl"])
def test_answers_are_never_replaced(name):
    write(name)
    write(name, answer="perhaps")
    before = Path(name).read_bytes()
    for format in (None, RowFormat.GPKG, RowFormat.TABLE):
        with pytest.raises(InvalidInputError, match="has answers"):
            write(name, format=format)
    assert Path(name).read_bytes() == before


def test_answers_count_in_a_broken_table_and_when_typed_during_the_run():
    outputs = Outputs.checked(Path("ask.csv"), None)
    Path("ask.csv").write_text('source;x;y;Answer\na;1;2;no\n"b;1;2;\n', "utf-16")
    with pytest.raises(InvalidInputError, match="has answers"):
        outputs.write([], "questions")
    Path("hits.txt").write_text("  1  answers/a.tif\n")
    Outputs.checked(Path("hits.txt"), None).write([], "hits")
    assert not Path("hits.txt").read_text()


def test_no_command_replaces_its_inputs_or_the_imagery(cli, photos):
    assert cli("index", photos / "0.png").status == 0
    Path("link.png").symlink_to(photos / "1.png")
    Path("area.geojson").write_text(shapely.to_geojson(shapely.box(0, 0, 1, 1)))
    Path("results.json").write_text("{}")
    Path("my.finder").write_text('{"skycaption_finder": 2}')
    Path("judgments.jsonl").write_text("{}")
    before = {path: path.read_bytes() for path in (*photos.iterdir(), *Path().glob("*.*"))}
    for arguments in [
        ["search", "--image", photos / "1.png", "--sheet", "link.png"],
        ["search", "roofs", "--not-image", "link.png", "--out", photos / "1.png", "--format", "csv"],
        ["search", "roofs", "--sheet", photos / "0.png"],
        ["search", "roofs", "--sheet", "a.png", "--out", "a.png", "--format", "csv"],
        ["search", "roofs", "--within", "area.geojson", "--out", "area.geojson"],
        ["search", "roofs", "--out", "my.finder", "--format", "json"],
        ["search", "roofs", "--out", "judgments.jsonl"],
        ["export", "--within", "area.geojson", "--out", "area.geojson"],
        ["find", "roofs", "--sheet", photos / "0.png"],
        ["changes", "--before", "2020", "--after", "2021", "--within", "area.geojson", "--out", "area.geojson"],
        ["describe", photos / "1.png", "--draw", "link.png"],
        ["evaluate", "results.json", "--out", "."],
    ]:
        done = cli(*arguments)
        assert (done.status > 0, "would" in done.err) == (True, True), done.err
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.usefixtures("brief_teaching")
def test_two_teach_runs_at_once_keep_the_marks_of_both(cli, monkeypatch):
    cli("index", write_garden(Path("may.tif").absolute(), garden(ROOFS)), "--tile", "64px")
    for number, (x, y) in enumerate(ROOFS[:2]):
        Path(f"{number}.csv").write_text(f"source,x,y,answer\nmay.tif,{x},{y},yes\n")
    # Without the lock, both would have read the finder before either saves it.
    both, teach = threading.Barrier(2), Client.teach

    def teach_together(*arguments, **options):
        try:
            both.wait(1)
        except threading.BrokenBarrierError:
            both.reset()
        return teach(*arguments, **options)

    monkeypatch.setattr(Client, "teach", teach_together)
    command = typer.main.get_command(app)
    with ThreadPoolExecutor() as pool:
        runs = (["teach", "a.finder", "--marks", f"{number}.csv", "--questions", "0"] for number in range(2))
        list(pool.map(lambda arguments: command.main(arguments, standalone_mode=False), runs))
    assert {(mark.x, mark.y) for mark in Finder.read("a.finder").marks} == set(ROOFS[:2])
