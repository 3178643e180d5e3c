"""Judging saved results. The answers here are made by the tests, to check the arithmetic and the blinding."""

import json
import re
from collections import Counter
from itertools import permutations

import pytest
from playwright.sync_api import expect

from gateway.web.routes.signing_in import Links
from gateway.web.server import listen, running
from skycaption.rpc.access import Access
from skycaption_lab.judging.app import create_app
from skycaption_lab.judging.judgments import Marks, Preference, Scores, append_judgment, read_judgments
from skycaption_lab.judging.panel import Panel
from skycaption_lab.judging.study import read_study
from skycaption_lab.judging.summary import summarise
from tests.support.cli import invoke
from tests.support.pictures import picture, write_pictures
from tests.support.processes import Background
from tests.support.site import MARKUP, fetch

GREENNESS = """image => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.drawImage(image, 0, 0, 1, 1);
  const [red, green] = pen.getImageData(0, 0, 1, 1).data;
  return green - red;
}"""


@pytest.fixture
def command(capsys, monkeypatch):
    return lambda *arguments: invoke(arguments, capsys, monkeypatch)


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))


def hits(*files):
    return {"hits": [{"source": str(file), "caption": "", "whole": True} for file in files]}


def test_a_judge_compares_and_rates_blind_and_evaluate_sums_it_up(tmp_path, site, visits, command):
    study, server = tmp_path / "study", ("--server", site.client.address, "--format", "json")
    files = {name: [s.id for s in site.client.sources() if f"{name}_" in s.id][:3] for name in ("forest", "town")}
    for system, name in (("greenish", "forest"), ("reddish", "town")):
        found = command("search", "trees", *(f"--source={file}" for file in files[name]), *server).out
        for query in ("trees", "woods", "an example"):
            save(study / system / f"{query}.json", found)
    (study / "an example.png").write_bytes(picture(0))
    save(study / "generated.json", command("caption", files["forest"][0], *server).out)
    save(study / "marked-up.json", {"captions": [{"source": "an example.png", "caption": MARKUP}]})

    with Background("evaluate", "--judge", study, "--format", "json") as judging:
        link = judging.line_with("in your browser").split()[-1]
        assert fetch(link, "GET", "/api/pictures/0").failure == (401, "ACCESS")
        page, replies = visits.open(link), []
        page.on("response", lambda reply: "/api/questions" in reply.url and replies.append(reply.text()))

        def begin():
            page.get_by_label("Your name").fill("script")
            page.keyboard.press("Enter")

        begin()
        for number in (1, 2, 3):
            expect(page.get_by_role("status")).to_have_text(f"{number} of 5")
            left = page.get_by_label("Ranking A").locator("img").first
            expect(left).to_have_js_property("complete", True)
            page.keyboard.press("1" if left.evaluate(GREENNESS) > 0 else "3")
        expect(page.get_by_role("status")).to_have_text("4 of 5")
        assert not any(name in "".join(replies) for name in ("greenish", "reddish", "generated", "forest_"))
        page.reload()
        begin()
        for number in (4, 5):
            expect(page.get_by_role("status")).to_have_text(f"{number} of 5")
            page.keyboard.type("12345\n" if page.locator("figcaption").inner_text() == MARKUP else "55443\n")
        expect(page.get_by_role("status")).to_have_text("Done")
        judging.process.terminate()
        assert judging.wait() == 0
        at_the_end = json.load(judging.process.stdout)

    assert command("evaluate", study / "judgments.jsonl", "--format", "json").json() == at_the_end
    values = {
        name: [cell["value"] for cell in row.values()]
        for table in at_the_end["tables"]
        for name, row in table["rows"].items()
    }
    assert values == {"greenish against reddish": [1, 0, 0], "generated": [5, 5, 4, 4, 3], "marked-up": [1, 2, 3, 4, 5]}
    assert "too narrow to trust" in command("evaluate", study / "judgments.jsonl").out


def test_sides_and_order_are_random_by_judge_and_a_changed_answer_replaces_the_first(tmp_path, photos):
    for number in range(100):
        save(tmp_path / "study" / "a" / f"{number}.json", hits(photos / "0.png", photos / "2.png"))
        save(tmp_path / "study" / "b" / f"{number}.json", hits(photos / "1.png"))
    log = tmp_path / "judgments.jsonl"
    panel = Panel(read_study(tmp_path / "study"), log, seed=0)
    shown = {judge: [panel.question(judge, position) for position in range(100)] for judge in "xy"}
    assert [each["query"] for each in shown["x"]] != [each["query"] for each in shown["y"]]
    lefts = Counter(tuple(each["left"]) for each in shown["x"])
    assert [len(ranking) for ranking in lefts] == [1, 1]
    assert min(lefts.values()) >= 30

    for answer in ("left", "same", "right"):
        panel.record("x", 7, answer)
    (kept,) = read_judgments(log)
    assert (kept.query, kept.better) == (shown["x"][7]["query"], kept.right)
    reopened = Panel(read_study(tmp_path / "study"), log, seed=0)
    assert reopened.question("x", 7) == shown["x"][7] | {"answer": "right"}
    assert (sum(reopened.answered("x")), sum(reopened.answered("y"))) == (1, 0)


def test_intervals_follow_the_number_of_queries_and_not_of_judges_who_agree():
    def share(queries, judges):
        said = [
            Preference(judge=str(judge), query=str(query), left="b", right="a", better="a" if query % 4 else "b")
            for query in range(queries)
            for judge in range(judges)
        ]
        return summarise(said)[0].rows["a against b"]["first better"]

    estimate, error = share(400, 1), 1.96 * (0.75 * 0.25 / 400) ** 0.5
    assert (estimate.low, estimate.value, estimate.high) == pytest.approx((0.75 - error, 0.75, 0.75 + error), abs=0.007)
    assert share(40, 10) == share(40, 1)


def test_a_caption_that_two_systems_wrote_is_asked_once_and_counts_for_both(tmp_path, photos):
    row = {"source": str(photos / "0.png"), "caption": "a field"}
    save(tmp_path / "study" / "a.json", {"captions": [row]})
    save(tmp_path / "study" / "b.json", {"descriptions": [{"source": row["source"], "text": row["caption"]}]})
    (question,) = read_study(tmp_path / "study")
    Panel([question], log := tmp_path / "judgments.jsonl", seed=0).record("x", 0, scores(4))
    log.write_text(log.read_text().rstrip())
    append_judgment(log, Marks(judge="y", **row, systems=["a", "b"], scores=scores(1)))
    rows = summarise(read_judgments(log))[0].rows
    assert {name: row["order"].value for name, row in rows.items()} == {"a": 2.5, "b": 2.5}


def scores(point):
    return Scores(**dict.fromkeys(Scores.model_fields, point))


def summed_up(command, study):
    summary = command("evaluate", study / "judgments.jsonl", "--format", "json").json()
    rows = {name: next(iter(row.values()))["value"] for each in summary["tables"] for name, row in each["rows"].items()}
    return summary["judgments"], summary["judges"], rows


def opened(study):
    return Panel(read_study(study), study / "judgments.jsonl", seed=0)


def test_a_rating_counts_once_for_the_systems_that_now_give_its_caption(tmp_path, photos, command):
    def system(name, caption):
        save(tmp_path / f"{name}.json", {"captions": [{"source": str(photos / "0.png"), "caption": caption}]})

    system("a", "a field")
    opened(tmp_path).record("ann", 0, scores(1))
    opened(tmp_path).record("bob", 0, scores(5))
    system("b", "a field")
    assert opened(tmp_path).answered("ann") == [True]
    assert summed_up(command, tmp_path) == (2, 2, {"a": 3, "b": 3})
    opened(tmp_path).record("ann", 0, scores(3))
    assert summed_up(command, tmp_path) == (2, 2, {"a": 4, "b": 4})
    system("a", "a lake")
    assert sorted(opened(tmp_path).answered("ann")) == [False, True]
    assert summed_up(command, tmp_path) == (2, 2, {"b": 4})


@pytest.mark.parametrize("change", ["ranking", "example", "ranking after an upgrade"])
def test_a_verdict_falls_when_what_was_judged_is_saved_anew(tmp_path, photos, command, change):
    study = tmp_path / "study"

    def save_all():
        for query in ("kept", "changed"):
            save(study / "a" / f"{query}.json", hits(photos / "0.png", photos / "1.png"))
            save(study / "b" / f"{query}.json", hits(photos / "2.png", photos / "3.png"))
        (study / "changed.png").write_bytes(picture(0))

    save_all()
    for position in (0, 1):
        opened(study).record("ann", position, "same")
    if "upgrade" in change:
        log = study / "judgments.jsonl"
        log.write_text(re.sub(r',"(shown|seen)":"\w+"', "", log.read_text()))
    photos = photos.rename(tmp_path / "moved")
    save_all()
    assert opened(study).answered("ann") == [True, True]
    if change == "example":
        (study / "changed.png").write_bytes(picture(1))
    else:
        save(study / "a" / "changed.json", hits(photos / "1.png", photos / "0.png"))
    panel = opened(study)
    position = panel.answered("ann").index(False)
    assert (panel.question("ann", position)["answer"], panel.question("ann", 1 - position)["query"]) == (None, "kept")
    save(study / "summary.json", "")
    assert summed_up(command, study)[0] == 1
    panel.record("ann", position, "same")
    assert summed_up(command, study)[0] == 2


def test_a_judge_is_the_same_however_their_name_is_typed(tmp_path, photos, command):
    rows = [{"source": str(photo), "caption": "a field"} for photo in sorted(photos.iterdir())]
    save(tmp_path / "a.json", {"captions": rows})
    opened(tmp_path).record("Zo\u00eb Lee", 2, scores(1))
    log = tmp_path / "judgments.jsonl"
    log.write_text(log.read_text(encoding="utf-8").replace("lee", "LEE"), encoding="utf-8")
    assert opened(tmp_path).answered(" zoe\u0308  lee").index(True) == 2
    opened(tmp_path).record("ZO\u00cb LEE", 2, scores(5))
    assert summed_up(command, tmp_path) == (1, 1, {"a": 5})


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"notes.txt": ""}, "has nothing to judge"),
        ({"a/q.json": hits("p.png"), "p.png": ""}, "Only 'a' has results for 'q'"),
        ({"a/q.json": "  1  0.182  a table"}, "is not what 'search --format json' prints"),
        ({"a/q.json": hits()}, "has no results"),
        ({"a/q.json": hits("gone.png")}, "names gone.png, which is not a file here"),
        ({"a.json": [1]}, "is not what 'caption --format json' prints"),
        ({"a/q.json": hits("p.png"), "b/q.json": hits("p.png"), "p.png": "", "judgments.jsonl": "\n{"}, "Line 2 of"),
    ],
)
def test_a_folder_that_cannot_be_judged_says_why(tmp_path, command, files, advice):
    for name, content in files.items():
        save(tmp_path / name, content)
    done = command("evaluate", "--judge", tmp_path)
    assert done.status == 1
    assert advice in done.err


def captioned(study, *sources, system="a", caption="a field"):
    save(study / f"{system}.json", {"captions": [{"source": str(each), "caption": caption} for each in sources]})


@pytest.mark.parametrize("release", ["this", "0.3.0"])
@pytest.mark.parametrize("saved_from", [".", "elsewhere"])
def test_a_summary_is_the_same_from_any_folder_and_after_a_move(tmp_path, command, monkeypatch, release, saved_from):
    home = tmp_path / "home"
    write_pictures(home / saved_from / "photos", 2)
    monkeypatch.chdir(home / saved_from)
    captioned(home / "study", "photos/0.png", "photos/1.png")
    for position, point in enumerate((1, 5)):
        opened(home / "study").record("ann", position, scores(point))
    if release != "this":
        log = home / "study" / "judgments.jsonl"
        log.write_text(re.sub(r'"content":"\w+",', "", log.read_text()))
    captioned(home / "study", "photos/0.png", "photos/1.png", system="b")
    for folder in (home / saved_from, tmp_path):
        monkeypatch.chdir(folder)
        assert summed_up(command, home / "study") == (2, 1, {"a": 3, "b": 3})

    home = home.rename(tmp_path / "moved")
    monkeypatch.chdir(home / saved_from)
    panel = opened(home / "study")
    assert panel.answered("ann") == [True, True]
    for position in (0, 1):
        panel.record("ann", position, scores(4))
    for folder in (home / saved_from, tmp_path):
        monkeypatch.chdir(folder)
        assert summed_up(command, home / "study") == (2, 1, {"a": 4, "b": 4})


def test_a_renamed_picture_is_the_same_and_a_replaced_one_is_not(tmp_path, photos):
    def save_all(name):
        captioned(tmp_path, photos / name)
        save(tmp_path / "a" / "q.json", hits(photos / name))
        save(tmp_path / "b" / "q.json", hits(photos / "1.png"))

    save_all("0.png")
    for position, answer in enumerate(("left", scores(2))):
        opened(tmp_path).record("ann", position, answer)
    (photos / "0.png").rename(photos / "renamed.png")
    save_all("renamed.png")
    assert opened(tmp_path).answered("ann") == [True, True]
    (photos / "renamed.png").write_bytes(picture(9))
    assert opened(tmp_path).answered("ann") == [False, False]


def test_in_pooled_files_the_latest_answer_counts_in_any_order(tmp_path, command):
    times = {1: "2026-03-01T12:00:00Z", 4: "2026-03-01T11:30:00-01:00", 2: "2026-03-01T12:10:00"}
    row = {"judge": "ann", "source": "/a.png", "caption": "a field", "systems": ["a"]}
    for order in permutations(times):
        lines = (Marks(**row, time=times[point], scores=scores(point)).model_dump_json() for point in order)
        (tmp_path / "judgments.jsonl").write_text("\n".join(lines))
        assert summed_up(command, tmp_path) == (1, 1, {"a": 4})


def test_results_saved_meanwhile_are_asked_about_and_back_follows_the_answers(tmp_path, photos, visits):
    def system(name, count):
        rows = [{"source": str(photos / f"{number}.png"), "caption": f"{name} {number}"} for number in range(count)]
        save(tmp_path / f"{name}.json", {"captions": rows})

    def answer():
        said.append(caption.inner_text())
        page.keyboard.type("33333\n")
        expect(page.get_by_role("progressbar")).to_have_js_property("value", len(said))

    system("a", 2)
    panel = Panel(read_study(tmp_path), log := tmp_path / "judgments.jsonl", 0, tmp_path)
    app = create_app(panel, Access(("key",)), Links("key"))
    with listen("127.0.0.1:0") as listener, running(app, listener) as url:
        page, said = visits.open(f"{url}#token=key"), []
        caption = page.locator("figcaption")
        page.get_by_label("Your name").fill("ann")
        page.keyboard.press("Enter")
        answer()
        # The open question moves when another judge's page takes these up, and must still get its own answer.
        system("b", 5)
        (tmp_path / "half saved.json").touch()
        panel.answered("bob")
        for _ in range(6):
            answer()
        expect(page.get_by_role("status")).to_have_text("Done")
        system("c", 1)
        expect(caption).to_have_text("c 0")
        for earlier in reversed(said):
            page.get_by_role("button", name="Back").click()
            expect(caption).to_have_text(earlier)
        expect(page.get_by_role("button", name="Back")).to_have_count(0)
    assert [each.caption for each in read_judgments(log)] == said


def test_a_double_click_answers_one_question_however_soon_the_next_comes(tmp_path, photos, visits):
    for system, order in (("a", (0, 1)), ("b", (1, 0))):
        for query in ("trees", "woods", "fields"):
            save(tmp_path / system / f"{query}.json", hits(*(photos / f"{number}.png" for number in order)))
    panel = Panel(read_study(tmp_path), log := tmp_path / "judgments.jsonl", 0, tmp_path)
    with listen("127.0.0.1:0") as listener, running(create_app(panel, Access(("key",)), Links("key")), listener) as url:
        page = visits.open(f"{url}#token=key")
        page.get_by_label("Your name").fill("ann")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="No difference").hover()
        for clicks in (1, 2):
            page.mouse.down(click_count=clicks)
            page.mouse.up(click_count=clicks)
            expect(page.get_by_role("status")).to_have_text("2 of 3")
        page.get_by_role("button", name="A is better").click()
        expect(page.get_by_role("status")).to_have_text("3 of 3")
    assert [each.better is None for each in read_judgments(log)] == [True, False]
