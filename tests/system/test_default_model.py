"""The whole product with the model that ships."""

import json
import math
import shutil
import subprocess
import sys
import sysconfig
import venv
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from shapely.geometry import Point, shape

from skycaption import Client, Filter
from skycaption.model import DEFAULT_MODEL, ModelFolder
from tests.support.data import DATA, ROOT, needs_data
from tests.support.rasters import MOSAIC_KINDS, write_mosaic


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with Client.local(tmp_path_factory.mktemp("real")) as client:
        yield client


@pytest.fixture(scope="module")
def coast(real):
    """Two scenes of real ground that no model was fitted to: open sea with a few boats, and gardens among woods."""
    scenes = [str((DATA / "coast" / name).resolve()) for name in ("zone24.jpg", "zone11.jpg")]
    real.index(scenes)
    return partial(real.search, filter=Filter(sources=scenes))


@needs_data
@pytest.mark.parametrize("query", ["a cat on a sofa", "asdfgh", "a glacier", "wind turbines"])
def test_what_is_not_there_has_nothing_close(coast, query):
    assert {(hit.matched_by, hit.flows) for hit in coast(query)} == {("nothing close", ())}


@needs_data
@pytest.mark.parametrize("mode", ["hybrid", "visual"])
@pytest.mark.parametrize("query", ["forest", "trees", "dense forest"])
def test_weed_under_water_is_no_forest(coast, query, mode):
    hits = coast(query, k=100, mode=mode, keep_overlaps=True)
    sea = [hit for hit in hits if hit.source.endswith("zone24.jpg") and hit.window.x < 800]
    assert len(sea) >= 16
    assert max(hit.match for hit in sea) < 0.5 < max(hit.match for hit in hits)
    if mode == "hybrid":
        assert hits[0].source.endswith("zone11.jpg")
        assert [hit.match for hit in hits] == pytest.approx([1 / (1 + math.exp(-hit.score)) for hit in hits])
        assert [(move.name, move.avoided) for move in sea[0].moved_by] == [("water", True)]
    assert {hit.matched_by for hit in sea} == {"nothing close"}


@needs_data
@pytest.mark.parametrize("query", ["hedge", "car", "people on a beach"])
def test_what_is_there_is_not_said_to_be_absent(coast, query):
    assert not coast(query).nothing_close


@needs_data
def test_a_colour_of_roof_is_found_among_other_things(real):
    real.index(village := str((DATA / "coast" / "zone12.jpg").resolve()))
    (hit,) = hits = real.search("red roofs", k=1, filter=Filter(sources=[village]))
    assert not hits.nothing_close
    assert min(math.dist(roof, (hit.spots[0].x, hit.spots[0].y)) for roof in ((536, 537), (600, 520))) < 30


@needs_data
def test_a_sentence_without_pools_lists_none(coast):
    pools = {hit.id for hit in coast("swimming pool", keep_overlaps=True) if hit.match > 0.8}
    hits = coast("houses without a swimming pool", k=5, keep_overlaps=True)
    assert pools
    assert hits[0].match > 0.5
    assert pools.isdisjoint(hit.id for hit in hits)


@needs_data
def test_a_pool_is_found_and_pointed_at(coast):
    (hit,) = coast("swimming pool", k=1)
    pools = [(337, 110), (1208, 104)]
    assert min(math.dist(pool, (hit.spots[0].x, hit.spots[0].y)) for pool in pools) < 20
    assert (Path(hit.source).name, hit.match > 0.5) == ("zone11.jpg", True)
    assert not [flow for flow in hit.flows if flow.caption_word == "tennis"]


@needs_data
def test_boats_at_sea_are_named_plainly_and_explain_the_hit(coast):
    (hit,) = coast("boats", k=1)
    assert (hit.caption, hit.matched_by) == ("open water with boats", "words")


@needs_data
@pytest.mark.parametrize("query", ["des bateaux", "Boote", "barcos"])
def test_another_language_finds_the_same_tile_and_shows_no_flows(coast, query):
    (hit,) = coast(query, k=1)
    assert (hit.id, hit.flows) == (coast("boats", k=1)[0].id, ())


@needs_data
def test_a_number_is_its_word(coast):
    assert [(hit.id, hit.score) for hit in coast("2 boats")] == [(hit.id, hit.score) for hit in coast("two boats")]


def test_every_number_of_a_searchs_score_is_in_the_models_folder():
    folder = ModelFolder.open(DEFAULT_MODEL)
    written, used = json.loads((folder.path / "config.json").read_bytes()), folder.config.model_dump(mode="json")
    assert written["ranking"] == used["ranking"]
    assert written["ground"]["captions"] == used["ground"]["captions"]


def test_a_supplied_caption_is_found_though_no_picture_bears_it_out(tmp_path):
    from skycaption_app.demo import draw_scenes

    draw_scenes(tmp_path / "scenes", each=1)
    with Client.local(tmp_path / "archive") as client:
        client.index(tmp_path / "scenes", captions={"forest_1.png": ["illegal logging camp"]})
        (hit,) = client.search("illegal logging", k=1)
    assert (Path(hit.source).name, hit.caption, hit.matched_by) == ("forest_1.png", "illegal logging camp", "words")


@needs_data
@pytest.mark.parametrize("kind", MOSAIC_KINDS)
def test_a_search_for_airplanes_lands_on_the_airplane_cells_of_a_mosaic(real, tmp_path, kind):
    by_class = {}
    for row in map(json.loads, (DATA / "ucm" / "captions.jsonl").read_text().splitlines()):
        if row["split"] == "test":
            by_class.setdefault(row["class"], []).append(DATA / "ucm" / row["image"])
    layout = [
        ["harbor", "airplane", "forest", "freeway"],
        ["runway", "parkinglot", "storagetanks", "airplane"],
        ["airplane", "beach", "buildings", "agricultural"],
    ]
    pictures = [[np.asarray(Image.open(by_class[name].pop(0))) for name in row] for row in layout]
    cells = write_mosaic(pictures, mosaic := tmp_path / f"{kind}.tif", kind)
    real.index(mosaic)
    hits = real.search("airplanes", k=3, filter=Filter(sources=[str(mosaic)]))
    named = [
        (name, shape(cell))
        for names, row in zip(layout, cells, strict=True)
        for name, cell in zip(names, row, strict=True)
    ]
    spots = [Point(hit.spots[0].longitude, hit.spots[0].latitude) for hit in hits]
    landed = [name for spot in spots for name, cell in named if cell.contains(spot)]
    assert landed == ["airplane"] * 3


def test_a_wheel_indexes_and_searches_from_outside_the_checkout(tmp_path):
    """The wheel goes into a new environment, which borrows this one's dependencies but not its copy of the project."""
    from skycaption_app.demo import draw_scenes

    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    venv.create(environment := tmp_path / "environment")
    python = environment / "bin" / "python"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    # Other tests hold that the kernels compile wherever they are installed.
    for kernel in (each.relative_to(ROOT) for each in (ROOT / "matcher_svc").rglob("*.nb[ci]")):
        (packages / kernel.parent).mkdir(exist_ok=True)
        shutil.copy(ROOT / kernel, packages / kernel)
    draw_scenes(tmp_path / "scenes", each=1)

    def output(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert Path(output(python, "-c", "import gateway; print(gateway.__file__)")).is_relative_to(packages)
    output(environment / "bin" / "skycaption", "index", "scenes", "--archive", "archive")
    found = output(
        environment / "bin" / "skycaption", "search", "boats in a harbour", "--archive", "archive", "-k", "1"
    )
    assert "harbour_1.png" in found
