"""A person's answers in the panel: by clicks, square by square, and one thing or change at a time."""

import json
import re

import pytest
import shapely

from skycaption import Filter, Finder
from tests.qgis.garden import box_in, find_roofs, found_layer, layer_named, place, roof, roofs_in
from tests.support.cli import invoke
from tests.support.gardens import ROOFS, on_earth
from tests.support.processes import wait_for

pytestmark = pytest.mark.qgis

YES, NO = "#39ff88", "#ff4d6d"


def test_clicks_teach_a_finder_that_is_the_commands_file(served, qgis, tmp_path, capsys, monkeypatch):
    qgis.open_file(served.garden)
    qgis.look_at("EPSG:3857", *box_in("EPSG:3857", -60, -60, 316, 316))
    qgis.press("finder.mark")
    qgis.click_map(*place(100, 20), "RightButton")
    assert qgis.text_of("finder.state") == "marked things: 0 yes, 1 no, not saved. It needs a yes before it can learn."
    assert "Nothing was marked there" in qgis.click_map(*place(-40, 100))
    for number in (0, 1, 2, 2, 3):
        qgis.click_map(*roof(number), wait=False, twice=number == 1)
    assert "5 confirmed, 2 unchecked, 1 rejected" in qgis.click_map(*roof(4))
    assert qgis.text_of("finder.state").startswith("marked things: 5 yes, 1 no, not saved. With each held out")
    assert (qgis.colours_drawn(), roofs_in(found_layer(qgis))) == ([*[YES] * 5, NO], [*range(7)])

    # An answer shows before the finder has learnt from it.
    qgis.click_map(*roof(6), "RightButton", wait=False)
    assert qgis.reviewed().startswith("Found 6 things")
    assert (roofs_in(found_layer(qgis)), "Learning" in qgis.text_of("finder.state")) == ([*range(6)], True)
    qgis.press("finder.undo")
    assert roofs_in(found_layer(qgis)) == [*range(7)]

    qgis.press("finder.new", "Cancel")
    file = tmp_path / "roofs.finder"
    assert qgis.press("finder.save", [file]).startswith("Saved")
    marks = [(mark.x, mark.y) for mark in Finder.read(file).marks if mark.yes]
    assert sorted(marks) == [pytest.approx(each, abs=1.5) for each in sorted(ROOFS[:5])]
    (tmp_path / "more.csv").write_text(f"source,x,y,answer\ngarden.tif,{ROOFS[5][0]},{ROOFS[5][1]},no\n")
    teach = ["teach", file, "--marks", tmp_path / "more.csv", "--questions", "0", "--server", served.client.address]
    assert invoke(teach, capsys, monkeypatch).status == 0

    qgis.press("finder.new")
    assert qgis.colours_drawn() == []
    qgis.press("finder.load", [file])
    assert (qgis.text_of("finder.state"), qgis.colours_drawn()) == ("roofs: 5 yes, 2 no.", [*[YES] * 5, NO, NO])
    qgis.press("go")
    things = served.client.find(finder=file, filter=Filter(sources=[str(served.garden)]))
    assert {row["id"] for row in layer_named(qgis, "roofs")["rows"]} == {thing.id for thing in things}
    assert (5 in roofs_in(layer_named(qgis, "roofs")), len(layer_named(qgis, "roofs (rejected)")["rows"])) == (False, 2)


def test_a_bad_finder_is_refused_and_the_one_in_the_panel_stays(qgis, finder, tmp_path):
    qgis.press("finder.load", [finder])
    whole = json.loads(finder.read_bytes())
    for content, said in (
        (finder.read_text()[:500], "not a whole finder"),
        ("{}", "not a whole finder"),
        (json.dumps(whole | {"lessons": 3}), "damaged"),
        (json.dumps(whole | {"skycaption_finder": 99}), "Upgrade"),
    ):
        (tmp_path / "bad.finder").write_text(content)
        assert said in qgis.press("finder.load", [tmp_path / "bad.finder"])
        assert qgis.text_of("finder.state") == "roofs: 5 yes, 0 no."


def test_a_click_stays_on_the_date_that_was_chosen_for_it(qgis, rebuilt, tmp_path):
    qgis.open_file(rebuilt[0])
    qgis.look_at("EPSG:3857", *box_in("EPSG:3857", 10_000, 0, 10_256, 256))
    qgis.set_day("question.until", "2024-05-15")
    qgis.press("finder.mark")
    qgis.click_map(*on_earth(20_000 + ROOFS[0][0], ROOFS[0][1]), wait=False)
    qgis.press("finder.mark", wait=False)
    qgis.set_day("question.until", "2024-05-25")
    qgis.press("finder.save", [tmp_path / "old.finder"])
    assert [mark.source for mark in Finder.read(tmp_path / "old.finder").marks] == ["10.tif"]


def holds(square, x, y):
    box = square["box"]
    return 0 <= x - box["x"] < box["width"] and 0 <= y - box["y"] < box["height"]


def test_a_sample_is_corrected_square_by_square_outlasts_qgis_and_gives_the_true_count(served, qgis, finder, tmp_path):
    """This person takes the last two roofs for wrong, and sees three more things on the grass."""
    clicked, boxed, wrong = [(100, 30), (70, 230)], (230, 235), ROOFS[5:]
    qgis.open_file(served.garden)
    find_roofs(qgis, finder)
    view = qgis.view()
    qgis.set_number("results.squares", 100)
    qgis.press("results.sample")
    count = int(re.fullmatch(r"Square 1 of (\d+)", qgis.text_of("walk.title"))[1])
    assert [each["name"] for each in qgis.layers() if each["visible"]] == ["garden"]

    def correct():
        square = qgis.square_on_screen()
        for number, thing in enumerate(square["things"], 1):
            if shapely.Point(thing["x"], thing["y"]).distance(shapely.Point(wrong[0])) < 8:
                qgis.press_key(str(number))
            elif shapely.Point(thing["x"], thing["y"]).distance(shapely.Point(wrong[1])) < 8:
                qgis.click_map(*place(*wrong[1]), twice=True)
        for at in (each for each in clicked if holds(square, *each)):
            for _ in range(3):
                qgis.click_map(*place(*at))
        if holds(square, *boxed):
            qgis.drag_map([place(boxed[0] + step, boxed[1] + step) for step in (-8, 0, 8)])

    box = qgis.square_on_screen()["box"]
    qgis.click_map(*place(box["x"] - 6, box["y"] - 6))
    assert qgis.text_of("walk.note").startswith("Nothing was added")
    correct()
    here = qgis.text_of("walk.here")
    qgis.press_key("Return", repeats=3)
    assert qgis.text_of("walk.title") == f"Square 2 of {count}"
    assert "95% confidence, from 1 checked square" in qgis.text_of("walk.standing")
    qgis.press_key("Backspace")
    assert (qgis.text_of("walk.here"), qgis.text_of("walk.standing")[:18]) == (here, "The estimate comes")
    qgis.double_click("walk.next")
    assert qgis.text_of("walk.title") == f"Square 2 of {count}"

    assert not qgis.restart_plugin()
    assert (qgis.view(), qgis.text_of("finder.state")) == (view, "roofs: 1 answer, not saved.")
    qgis.look_at("EPSG:3857", 0, 0, 10, 10)
    assert "from 1 checked square" in qgis.press("go")
    qgis.set_number("results.squares", 100)
    qgis.press("results.sample")
    for number in range(1, count):
        assert qgis.text_of("walk.title") == f"Square {number} of {count - 1}"
        correct()
        said = qgis.press_key("Return")
    assert "8 confirmed, 0 unchecked, 2 rejected.\n\nThe true count is 8." in said
    assert (len(found_layer(qgis)["rows"]), found_layer(qgis)["visible"]) == (8, True)

    qgis.press("finder.save", [tmp_path / "checked.finder"])
    assert "The true area is " in qgis.settled()
    [drawn] = [mark for mark in Finder.read(tmp_path / "checked.finder").marks if mark.yes and mark.width]
    assert (drawn.x, drawn.y, drawn.width, drawn.height) == pytest.approx((*boxed, 16, 16), abs=1.5)
    qgis.press("results.report", [tmp_path / "report.html"])
    assert "The true count is 8" in (tmp_path / "report.html").read_text()
    assert not qgis.restart_plugin()
    assert qgis.text_of("finder.state").startswith("Click a thing")


def test_stepping_through_things_says_how_many_are_unchecked(qgis, finder):
    assert "5 confirmed, 2 unchecked, 0 rejected" in find_roofs(qgis, finder)
    qgis.press("results.step")
    assert qgis.has_pictures() == [True]
    qgis.double_click("walk.yes")
    assert qgis.text_of("walk.title").startswith("Thing 2 of")
    qgis.press_key("Z")
    qgis.press_key("D")
    qgis.press_key("S")
    said = qgis.press_key("Escape") if qgis.is_shown("walk") else qgis.reviewed()
    assert "5 confirmed, 1 unchecked, 1 rejected" in said
    assert qgis.text_of("finder.state").startswith("roofs: 5 yes, 0 no, not saved.")


def test_changes_can_be_stopped_and_stepped_through_and_the_answers_hold(qgis, proxy, finder, rebuilt, tmp_path):
    qgis.open_file(rebuilt[1])
    qgis.press("finder.load", [finder])
    qgis.look_at("EPSG:3857", *box_in("EPSG:3857", 10_000, 0, 10_256, 256))
    qgis.choose("tabs", "Changes")
    qgis.type_in("tabs.before", "2024-05-10")
    qgis.type_in("tabs.after", "2024-05-20")
    proxy.hold(lambda body: body.get("page_token"))
    qgis.press("go", wait=False)
    wait_for(lambda: qgis.is_busy(20) and proxy.held, "the second page")
    assert qgis.press("progress.stop").startswith("Stopped at 0%")
    proxy.release()
    assert qgis.press("progress.resume").startswith("Found 3 changes (2 appeared, 1 vanished)")

    qgis.press("results.step")
    assert qgis.has_pictures() == [True, True]
    for_appeared = ["N", "B"]
    while qgis.is_shown("walk"):
        said = qgis.press_key(for_appeared.pop() if "appeared" in qgis.text_of("walk.asked") else "Y")
    assert "1 confirmed, 0 unchecked, 2 rejected" in said
    assert [(row["kind"], row["confirmed"]) for row in found_layer(qgis)["rows"]] == [("vanished", True)]
    assert qgis.text_of("finder.state").startswith("roofs: 8 yes, 1 no")
    assert qgis.press("results.report", [tmp_path / "changes.html"]).startswith("Saved")
    assert "Found 1 change (0 appeared, 1 vanished)" in (tmp_path / "changes.html").read_text()
    assert qgis.press("go").startswith("Found 1 change (1 vanished)")
