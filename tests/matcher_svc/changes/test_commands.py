"""`changes` and its evaluation as commands, and over HTTP."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pyogrio
import pytest
from PIL import Image
from shapely.geometry import box, mapping

from skycaption_lab.evaluation.changes.figures import chosen_steps
from skycaption_lab.evaluation.changes.tallies import by_object
from tests.support.cli import invoke
from tests.support.flights import landscape, paint, relit
from tests.support.rasters import encode
from tests.support.site import READER


@pytest.fixture
def changes(surveyed, capsys, monkeypatch):
    return lambda *arguments: invoke(["changes", "--server", surveyed.address, *arguments], capsys, monkeypatch)


def test_the_command_gives_what_the_client_does_and_says_how_much_was_compared(changes, surveyed, flights, monkeypatch):
    wanted = surveyed.changes(before=2022, after=2024)
    found = changes("--before", "2021..2022", "--after", "2024-05", "--format", "json").json()
    assert found["changes"] == [{"rank": rank, **each.to_json()} for rank, each in enumerate(wanted, 1)]
    assert found["compared"] == wanted.compared.to_json()
    monkeypatch.chdir(flights)
    done = changes("--before", "2022.tif", "--after", "2024")
    assert "trees -> buildings" in done.out
    assert "2022-06-01  2022.tif" in done.out
    assert f"Compared {wanted.compared.square_metres / 10_000:.1f} ha" in done.err
    assert "Found 2 changes." in done.err


def test_a_layer_has_a_column_for_each_field_of_each_date(changes, tmp_path):
    for name in ("out.gpkg", "out.csv"):
        assert changes("--before", "2022", "--after", "2024", "--out", tmp_path / name).status == 0
    about = pyogrio.read_info(tmp_path / "out.gpkg", "changes_from_2022_to_2024")
    assert (about["features"], about["layer_metadata"]["before"]) == (2, "2022")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert {(row["before_shows"], row["after_time"][:10]) for row in rows} == {
        ("trees", "2024-05-03"),
        ("water", "2024-05-03"),
    }


def test_a_sheet_and_chips_show_the_same_ground_before_and_after(changes, tmp_path):
    pictures = "--sheet", tmp_path / "sheet.png", "--chips", tmp_path / "chips"
    assert changes("--before", "2022", "--after", "2024", "--near", "3.002,45.1527,10m", *pictures).status == 0
    before, after = (np.asarray(Image.open(path)).astype(int) for path in sorted((tmp_path / "chips").iterdir()))
    assert all((each == (255, 214, 10)).all(2).any() for each in (before, after))
    sheet = np.asarray(Image.open(tmp_path / "sheet.png")).astype(int)
    halves = np.array_split(sheet, 2, axis=1)
    for earlier, later in ((before, after), halves):
        reds = [(each[..., 0] > each[..., 1] + 90).mean() for each in (earlier, later)]
        assert reds[0] < 0.001 < 0.02 < reds[1]
    assert all((half == (255, 214, 10)).all(2).any() for half in halves)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--before", "2022-02-30"], "not a date"),
        (["--before", ""], "empty"),
        (["--before", "2022", "houses", "--finder", "f.json"], "not both"),
        (["--before", "2022", "--min-match", "50"], "from 0 to 1"),
        (["--before", "2022", "--format", "gpkg"], "needs a file"),
    ],
)
def test_bad_options_are_refused_by_name(changes, arguments, message):
    done = changes("--after", "2024", *arguments)
    assert (done.status, message in done.err) == (2, True), done.err


def test_a_folder_named_like_a_year_that_has_no_imagery_gets_a_hint(changes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "2019").mkdir()
    done = changes("--before", "2019", "--after", "2024")
    assert (done.status, "write ./2019" in done.err) == (1, True)


def test_changes_over_http_equal_those_over_grpc(site):
    before, after = (
        next(each.id for each in site.client.sources() if each.id.endswith(end))
        for end in ("forest_0.tif", "town_1.tif")
    )
    refused = site.call("POST", "changes", {"before": before, "after": {"sources": [after]}}, key=READER)
    assert (refused.status, b"no ground in common" in refused.body) == (400, True)
    for name, pixels in (("then", landscape()), ("now", paint(landscape(), "town", 64, 48, 128, 96))):
        site.client.add(encode(pixels, "PNG"), id=name)
    try:
        wanted = site.client.changes(before="then", after="now", min_match=0.1)
        found = site.call("GET", "changes?before=then&after=now&min_match=0.1", key=READER).json()
    finally:
        site.client.delete("then", "now")
    assert found["changes"] == [each.to_json() for each in wanted] != []
    assert (found["compared"], found["count"]) == (wanted.compared.to_json(), len(wanted))


def test_evaluation_scores_changes_beside_the_pixel_difference(tiny, tmp_path, capsys, monkeypatch):
    lines = []
    for number, split in enumerate(("val", "val", "test", "test")):
        town, mask = (64 + 16 * number, 96, 96, 64), np.zeros((192, 256), np.uint8)
        mask[96:160, town[0] : town[0] + 96] = 1
        files = {"before": landscape(), "after": relit(paint(landscape(), "town", *town)), "mask": mask}
        for name, pixels in files.items():
            Image.fromarray(pixels).save(tmp_path / f"{name}{number}.png")
        lines.append(json.dumps({"set": "Towns", "split": split} | {name: f"{name}{number}.png" for name in files}))
    (tmp_path / "pairs.jsonl").write_text("\n".join(lines))
    asked = ["evaluate", tmp_path, "--protocol", "changes", "--model", tiny, "--tile", "32px", "--format", "json"]
    asked += ["--cache", tmp_path / "cache", "--out", tmp_path / "out"]
    towns = invoke(asked, capsys, monkeypatch).json()["changes"]["towns"]
    assert towns["pixel difference"]["cell_f1"] == 1
    assert towns["no words"]["cell_f1"] > 0.8

    Image.new("L", (5, 5)).save(tmp_path / "mask3.png")
    assert "mask3.png is 5 by 5 pixels" in invoke(asked, capsys, monkeypatch).err
    assert "no set 'farms'" in invoke([*asked, "--text", "farms=barns"], capsys, monkeypatch).err


def test_no_pair_has_a_say_in_its_own_threshold():
    first_is_best, second_is_best = np.array([[9, 9, 9], [0, 9, 9]]), np.array([[0, 9, 9], [9, 9, 9]])
    assert chosen_steps([first_is_best, second_is_best], []) == [1, 0]
    assert chosen_steps([first_is_best, first_is_best], [second_is_best]) == [1, 1]


def test_a_change_takes_one_object_of_the_mask_and_each_is_taken_once():
    mask = np.zeros((50, 100), np.bool_)
    mask[10:20, 10:20] = mask[10:20, 30:40] = mask[30:50, 50:100] = True
    merged, halves = box(10, 10, 40, 20), (box(50, 30, 80, 50), box(80, 30, 100, 50))
    changes = [SimpleNamespace(after=SimpleNamespace(outline=mapping(each))) for each in (merged, *halves)]
    assert by_object(changes, mask).tolist() == [[2, 3, 3], [1, 3, 3]]
    assert by_object(changes, np.zeros_like(mask)).tolist() == [[0, 3, 0]] * 2
