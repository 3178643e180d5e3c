import csv
import json
import subprocess
import sys

import numpy as np
import pyogrio.raw
import pytest
import shapely
from PIL import Image

from tests.support.pictures import picture, pixels
from tests.support.processes import free_port
from tests.support.rasters import noise, write_raster

JSON = ("--format", "json")


def test_index_status_search_export_and_remove_agree(cli, photos):
    report = cli("index", photos, "--metadata", "site=a=b", *JSON).json()
    assert [report[name] for name in ("added", "updated", "unchanged", "items", "skipped")] == [6, 0, 0, 6, []]
    hits = cli("search", "--image", photos / "2.png", "--mode", "visual", "-k", 3, *JSON).json()["hits"]
    assert [hit["rank"] for hit in hits] == [1, 2, 3]
    assert (hits[0]["source"], hits[0]["metadata"]) == (str(photos / "2.png"), {"site": "a=b"})
    assert hits[0]["caption"] == cli("caption", photos / "2.png", *JSON).json()["captions"][0]["caption"]
    exported = {row["id"]: row for row in map(json.loads, cli("export").out.splitlines())}
    assert np.dot(*(exported[hit["id"]]["vector"] for hit in hits[:2])) == pytest.approx(hits[1]["score"], abs=2e-3)
    assert cli("remove", photos, "--dry-run").out == "Would remove 6 sources with 6 items.\n"
    assert cli("remove", photos / "2.png", *JSON).json() == {"removed": 1, "items": 1}
    status = cli("status", *JSON).json()
    assert (status["sources"], status["items"]) == (5, 5)
    assert (photos / "2.png").exists()


def test_a_skipped_file_gives_status_3_and_is_named(cli, photos):
    (photos / "empty.jpg").touch()
    done = cli("index", photos, *JSON)
    assert (done.status, json.loads(done.out)["added"]) == (3, 6)
    assert json.loads(done.out)["skipped"] == [{"source": str(photos / "empty.jpg"), "reason": "the file is empty"}]
    assert "empty.jpg: the file is empty" in done.err


def test_results_show_rank_score_file_caption_and_words(cli, photos, monkeypatch):
    (file := photos / "captions.csv").write_text("image;caption\n4.png;Boats in a harbour\n")
    monkeypatch.chdir(photos)
    cli("index", ".", "--captions", file)
    first, caption, why = (
        line.strip() for line in cli("search", "harbour", "boats", "--mode", "wmd").out.split("\n")[:3]
    )
    assert first.split()[::2] == ["1", "4.png"]
    assert caption == "Boats in a harbour"
    assert set(why.removeprefix("matched: ").split(", ")) >= {"boats", "harbour"}


def test_names_and_captions_stay_text(cli, photos, client, tmp_path):
    (photos / "0.png").rename(photos / "[red]\x1b[2J\n海.png")
    cli("index", photos)
    client.add(picture(9), id="=cmd()", captions=["@SUM(boats)"])
    shown = cli("search", "sum boats", "--mode", "wmd", "--out", tmp_path / "hits.csv", "--chips", tmp_path / "chips")
    assert shown.status == 0, shown.err
    first = next(csv.DictReader((tmp_path / "hits.csv").open(encoding="utf-8-sig")))
    assert (first["source"], first["caption"]) == ("'=cmd()", "'@SUM(boats)")
    assert len(list((tmp_path / "chips").iterdir())) == 7
    assert "[red]\\x1b[2J\\n海.png" in cli("search", "boats").out


def test_the_sheet_shows_the_hits_in_order(cli, photos, tmp_path):
    cli("index", photos)
    hits = cli("search", "--image", photos / "1.png", "-k", 2, "--sheet", tmp_path / "out.png", *JSON).json()["hits"]
    sheet = Image.open(tmp_path / "out.png")
    for hit, left in zip(hits, (18, 260), strict=True):
        drawn = np.asarray(sheet.crop((left, 62, left + 224, 286)).resize((64, 64)), dtype=float)
        assert np.abs(drawn - np.asarray(Image.open(hit["source"]))).mean() < 8


def test_a_dry_run_makes_no_archive(cli, photos, archive):
    done = cli("index", photos, "--dry-run")
    assert (done.status, archive.exists()) == (0, False)
    assert "6 tiles to caption in 6 sources" in done.err


@pytest.fixture
def scene(cli, tmp_path):
    path = write_raster(tmp_path / "scene.tif", noise(768, 512), tags={"TIFFTAG_DATETIME": "2024:05:31 12:00:00"})
    cli("index", path, "--tile", "128m", "--overlap", 0)
    return path


@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "csv"])
def test_gdal_finds_every_hit_in_its_place(cli, scene, tmp_path, suffix):
    hits = cli("search", "field", *JSON).json()["hits"]
    cli("search", "field", "--out", out := tmp_path / f"hits.{suffix}")
    layer, _, geometries, columns = pyogrio.raw.read(out, layer=0)
    assert list(columns[list(layer["fields"]).index("id")]) == [hit["id"] for hit in hits]
    for geometry, hit in zip(shapely.from_wkb(geometries), hits, strict=True):
        assert geometry.hausdorff_distance(shapely.geometry.shape(hit["footprint"])) < 1e-7


def test_all_streams_every_hit_above_a_score_and_merge_dissolves_them(cli, scene, monkeypatch):
    hits = cli("search", "field", *JSON).json()["hits"]
    monkeypatch.setattr("skycaption.limits.HITS", 2)
    assert cli("search", "field", "--all", "--min-score", hits[4]["score"], *JSON).json()["hits"] == hits[:5]
    (site,) = cli("search", "field", "--all", "--min-score", -99, "--merge", *JSON).json()["hits"]
    assert (site["hits"], site["id"]) == (6, hits[0]["id"])


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (["--until", "2024-05-31"], 6),
        (["--until", "2024-05-30"], 0),
        (["--since", "2024-05", "--until", "2024"], 6),
        (["--since", "2024-06"], 0),
        (["--until", "2024-04"], 0),
        (["--bbox", "3.0001,45.1525,3.0002,45.153"], 1),
        (["--near", "3.0008,45.153,20m"], 1),
        (["--near", "3.0008,45.153,2km", "--within", "-10,-10,-9,-9"], 0),
    ],
)
def test_dates_and_areas_narrow_a_search(cli, scene, arguments, count):
    assert len(cli("search", "field", *arguments, *JSON).json()["hits"]) == count


def test_a_window_or_an_item_can_be_the_example_and_chips_are_the_true_pixels(cli, scene, tmp_path):
    visual = ("--mode", "visual", "-k", 1, *JSON)
    (hit,) = cli("search", "--image", scene, "--window", "256,256,256,256", "--chips", tmp_path / "c", *visual).json()[
        "hits"
    ]
    assert hit["window"] == {"x": 256, "y": 256, "width": 256, "height": 256}
    assert cli("search", "--like", hit["id"], *visual).json()["hits"][0]["id"] == hit["id"]
    (chip,) = (tmp_path / "c").iterdir()
    assert np.array_equal(Image.open(chip), noise(768, 512)[256:, 256:512])
    write_raster(scene, pixels(0, 768))
    assert "small previews" in cli("search", "--like", hit["id"], "--chips", tmp_path / "c", *visual).err


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["search", ""], "boats in a harbour"),
        (["search", "boats", "--archive", "{tmp}/none"], "skycaption index"),
        (["status", "--server", "127.0.0.1:{port}"], "skycaption serve"),
        (["index", "{tmp}/none"], "Check the path"),
        (["index", "{tmp}/archive/model"], "No images were found"),
        (["index", "{tmp}/photos", "--tile", "big"], "128m"),
        (["index", "{tmp}/photos", "--model", "{tmp}"], "skycaption train"),
        (["search", "--image", "{tmp}/archive/namespace"], "Cannot read"),
        (["search", "boats", "--bbox", "45,120,46,121"], "Longitude comes first"),
        (["search", "many green trees are in a forest", "--out", "{tmp}/none/hits.json"], "Make it first"),
        (["remove", "{tmp}/photos/0.png", "{tmp}/photo"], "nothing was removed"),
    ],
)
def test_a_failure_is_one_line_with_its_remedy_and_loses_nothing(cli, photos, tmp_path, arguments, remedy):
    cli("index", photos)
    done = cli(*(each.format(tmp=tmp_path, port=free_port()) for each in arguments))
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
    assert remedy in done.err
    assert cli("status", *JSON).json()["sources"] == 6


@pytest.mark.parametrize(
    "arguments",
    [
        ["search"],
        ["search", "boats", "--all"],
        ["search", "boats", "-k", "0"],
        ["search", "boats", "--since", "01/02/2024"],
        ["search", "boats", "--where", "site"],
        ["search", "boats", "--out", "hits.xls"],
        ["search", "boats", "--archive", "a", "--server", "b:1"],
        ["index"],
        ["index", ".", "--server", "b:1", "--model", "m"],
    ],
)
def test_wrong_usage_gives_status_2(cli, arguments):
    assert cli(*arguments).status == 2


def modules_after(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


def test_help_and_the_client_load_nothing_heavy():
    heavy = {"torch", "numba", "rasterio", "numpy", "PIL", "sqlalchemy", "pydantic"}
    assert not modules_after("from skycaption_app.cli.main import app; app(['--help'])") & (heavy | {"grpc"})
    assert not modules_after("from skycaption import Client, Filter, Hit") & heavy


def test_a_wmd_search_loads_no_torch(cli, photos):
    cli("index", photos)
    loaded = modules_after("from skycaption_app.cli.main import app; app(['search', 'boats', '--mode', 'wmd'])")
    assert "numba" in loaded
    assert not loaded & {"torch", "transformers", "alembic"}
