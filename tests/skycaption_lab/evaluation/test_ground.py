import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from skycaption import Client, Hit, limits
from skycaption.client.results.records import Spot
from skycaption.common.v1 import search_pb2
from skycaption.errors import InvalidInputError
from skycaption.imagery import Window
from skycaption.modes import Mode
from skycaption_lab.evaluation.ground import figures, queries
from skycaption_lab.evaluation.ground.cover import named_kinds
from skycaption_lab.evaluation.ground.labels import read_scenes
from skycaption_lab.evaluation.ground.objects import Ranking
from skycaption_lab.evaluation.ground.run import Answers
from skycaption_lab.evaluation.ground.scenes import Box
from skycaption_lab.evaluation.ground.things import Points
from tests.support.cli import invoke
from tests.support.gardens import garden
from tests.support.tiny_model import draw_scene

SIDE = 48
ROWS = {"a": ["forest", "harbour", "town"], "b": ["harbour", "forest", "desert"], "c": ["snow", "desert", "forest"]}
BOXES = {"a": [("harbour", 60, 12, 84, 36), ("town", 108, 12, 132, 36)], "b": [("harbour", 12, 6, 36, 30)], "c": []}


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def ground(tmp_path):
    """Three scenes of three plain tiles each."""
    folder = tmp_path / "ground"
    (folder / "images").mkdir(parents=True)
    for seed, (name, kinds) in enumerate(ROWS.items()):
        Image.fromarray(np.hstack([draw_scene(kind, seed) for kind in kinds])).save(folder / f"images/{name}.png")
    rows = (
        {"image": f"images/{name}.png", "objects": [{"label": label, "box": box} for label, *box in boxes]}
        for name, boxes in BOXES.items()
    )
    write_lines(folder / "objects.jsonl", rows)
    return folder


@pytest.fixture
def evaluate(ground, tiny, tmp_path, capsys, monkeypatch):
    def run(*more):
        common = ["--model", tiny, "--tile", f"{SIDE}px", "--cache", tmp_path / "cache", "--out", tmp_path / "out"]
        common += [] if "--find" in more else ["--find", "first"]
        return invoke(["evaluate", ground, "--protocol", "ground", *common, *more], capsys, monkeypatch)

    return run


def as_coco(folder):
    document = {
        "categories": [{"id": 7, "name": "harbour"}, {"id": 9, "name": "town"}],
        "images": [{"id": name, "file_name": f"{name}.png", "width": 3 * SIDE, "height": SIDE} for name in ROWS],
        "annotations": [
            {"image_id": name, "category_id": 7 if label == "harbour" else 9, "bbox": [x, y, right - x, bottom - y]}
            for name, boxes in BOXES.items()
            for label, x, y, right, bottom in boxes
        ],
    }
    return write_lines(folder / "instances.json", [document])


def as_yolo(folder, name="data.yaml", text="val: images\nnames:\n  0: harbour\n  1: town\n"):
    (folder / "labels").mkdir()
    (folder / "labels/a.txt").write_text(f"0 .5 .5 {1 / 6} .5\r\n\r\n1 {5 / 6} .5 {1 / 6} .5\r\n")
    (folder / "labels/b.txt").write_text(f"0 {1 / 12} .125 .25 .125 .25 .625 {1 / 12} .625")
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("write", [as_coco, as_yolo, lambda folder: as_yolo(folder, "classes.txt", "harbour\ntown\n")])
def test_every_layout_gives_the_same_boxes(ground, write):
    scenes = read_scenes(write(ground))
    assert [scene.source for scene in scenes] == [str(ground / f"images/{name}.png") for name in ROWS]
    for scene, boxes in zip(scenes, BOXES.values(), strict=True):
        read = [(box.label, *np.round([box.left, box.top, box.right, box.bottom], 6)) for box in scene.boxes]
        assert read == boxes


@pytest.mark.parametrize(
    ("box", "cause"),
    [([30, 30, 10, 10], "covers nothing"), ([0.1, 0.1, 0.5, 0.5], "in pixels"), ([1, 2, "x", 4], "not like")],
)
def test_a_bad_box_is_named_by_its_line(ground, box, cause):
    rows = [{"image": "a.png", "objects": []}, {"image": "b.png", "objects": [{"label": "ship", "box": box}]}]
    with pytest.raises(InvalidInputError, match=f"line 2: .*{cause}"):
        read_scenes(write_lines(ground / "bad.jsonl", rows))


def hit(x, match, spot, matched_by="appearance"):
    blank = Hit.of_hit(search_pb2.Hit(matched_by=search_pb2.MATCHED_BY_WORDS))
    spots = (Spot(*spot, match), Spot(x + 50, 50, 0))
    return replace(
        blank, source="s", window=Window(x, 0, 100, 100), score=match, match=match, spots=spots, matched_by=matched_by
    )


def test_the_measures_are_those_worked_out_by_hand():
    ships = [Box("ship", 40, 40, 60, 60), Box("ship", 180, 40, 280, 60), Box("ship", 440, 40, 460, 60)]
    hits = [
        hit(100, 0.95, (190, 50)),  # A fifth of a ship: left out.
        hit(0, 0.9, (72, 50)),  # Right, and the spot is just within the margin.
        hit(300, 0.8, (350, 50)),  # Wrong.
        hit(200, 0.5, (293, 50)),  # Right, and the spot is just outside.
        hit(400, 0.2, (450, 28)),  # Right, and under the cut-off.
        hit(500, 0.1, (550, 50)),  # Wrong.
    ]
    (wording,) = queries.class_names(["ship"])
    answers = Answers({wording: Ranking.judged(hits, {"s": ships}, {"s": 0})}, {"cat": True, "dog": False})
    values = figures.search_figures({Mode.HYBRID: answers}, 1)[1]["class names"]["hybrid"]
    del values["queries"]
    assert values == pytest.approx(
        {"tile_map": (1 + 2 / 3 + 3 / 4) / 3, "pointing": 2 / 3, "tile_f1": 2 / 3, "best_f1": 6 / 7}
        | {"present": 1, "absent": 0.5}
    )
    assert not Ranking.judged([hit(0, 0.1, (0, 0), "nothing close")], {"s": ships}, {"s": 0}).found


def test_average_precision_equals_scikit_learns():
    rng = np.random.default_rng(0)
    right, scores = rng.random(200) < 0.3, np.linspace(1, 0, 200)
    ranking = Ranking(rng.integers(5, size=200), right, scores, None, None, found=True)
    assert ranking.average_precision(np.ones(5)) == pytest.approx(average_precision_score(right, scores))


def test_nothing_labelled_counts_as_absent():
    shipped = queries.read_absent(queries.ABSENT, [])
    left = queries.read_absent(queries.ABSENT, queries.class_names(["Wind_Turbine", "elephant", "harbour"]))
    assert len(shipped) == 40
    assert set(shipped) - set(left) == {"wind turbines", "a herd of elephants"}


def test_captions_are_read_for_kinds_of_cover():
    assert named_kinds("Buildings, roads and trees") == {"buildings", "roads", "vegetation"}
    assert named_kinds("a baseball field by the seaside") == set()


def test_the_figures_are_of_the_archives_own_ranking_and_a_second_run_indexes_nothing(
    ground, evaluate, tmp_path, monkeypatch
):
    monkeypatch.setattr(limits, "HITS", 4)
    monkeypatch.setenv("SKYCAPTION_DATABASE_URL", "not a database, and not to be touched")
    wordings = write_lines(tmp_path / "q.jsonl", [{"query": "green trees", "classes": ["Harbour"], "kind": "wrong"}])
    results = evaluate("--queries", wordings, "--format", "json").json()
    assert (results["scenes"], results["tiles"]) == (3, 9)
    assert results["search"]["class names"]["wmd"]["queries"]["harbour"]["tile_ap"] == 1
    assert results["search"]["class names"]["wmd"]["pointing"] is None
    assert results["search"]["class names"]["wmd"]["tile_f1"] is None

    again = evaluate("--queries", wordings, "--partly-labelled", "harbour", "--format", "json")
    assert "No tiles to caption" in again.err
    monkeypatch.undo()
    with Client.local(results["archive"]) as client:
        for mode in Mode:
            hits = client.search("green trees", mode=mode, keep_overlaps=True)
            for found, scenes in ((results, "abc"), (again.json(), "ab")):
                kinds = [ROWS[name][hit.window.x // SIDE] for hit in hits if (name := hit.source[-5]) in scenes]
                expected = average_precision_score(np.equal(kinds, "harbour"), -np.arange(len(kinds)))
                assert found["search"]["wrong"][mode]["tile_map"] == pytest.approx(expected)


def test_cover_is_scored_against_masks(ground, evaluate):
    (ground / "objects.jsonl").unlink()
    mask = np.zeros((SIDE, 3 * SIDE), np.uint8)
    # The forest, in the middle of b, has a little vegetation. So has all of the harbour, whose caption names none.
    mask[:2, SIDE : 2 * SIDE] = mask[:, :SIDE] = 200
    Image.fromarray(mask).save(ground / "mask.png")
    write_lines(ground / "cover.jsonl", [{"image": f"{name}.png", "mask": "mask.png"} for name in "ab"])
    assert "has the value 200" in evaluate().err
    cover = evaluate("--cover", "200=trees", "--format", "json").json()["cover"]
    assert (cover["precision"], cover["recall"]) == (1, 0.5)


def test_mistakes_are_refused_before_anything_is_indexed(evaluate, tmp_path):
    assert "Give --split all" in evaluate("--split", "val").err
    assert "The classes are: harbour, town" in evaluate("--partly-labelled", "car").err
    assert not (tmp_path / "cache").exists()


def test_object_measures_are_those_worked_out_by_hand():
    objects = {"a": [Box("ship", 0, 0, 20, 20), Box("ship", 100, 0, 120, 20)], "b": [Box("ship", 0, 0, 20, 20)]}
    # Right; the same ship again; in a scene that is not scored; right within the margin; too far; right but doubtful.
    found = [("a", 10, 0.9), ("a", 12, 0.8), ("c", 10, 0.8), ("a", 131, 0.7), ("b", 33, 0.6), ("b", 10, 0.3)]
    things = [
        SimpleNamespace(source=source, x=x, y=10, match=match, box=Window(x - 10, 0, 20, 20), outline=None)
        for source, x, match in found
    ]
    points = Points.judged(things, objects, {"a": 0, "b": 1, "c": 2})
    expected = {"object_ap": (1 + 2 / 3 + 3 / 5) / 3, "precision": 2 / 4, "recall": 2 / 3, "count_error": 1 / 3}
    expected |= {"f1": 4 / 7, "box_ap": (1 + 2 / 5) / 3, "outline_iou": np.nan}
    assert points.measures(np.ones(3)) == pytest.approx(expected, nan_ok=True)
    assert points.measures(np.array([0.0, 1, 1]))["object_ap"] == 1 / 2


def test_finders_are_scored_on_the_scenes_that_they_have_no_mark_in(ground, evaluate):
    rows = []
    for seed in range(3):
        roofs = [(24, 24), (72, 120), (120, 24)]
        Image.fromarray(garden(roofs, (144, 144), seed=seed, side=14)).save(ground / f"images/{seed}.png")
        objects = [{"label": "roof", "box": [x - 7, y - 7, x + 7, y + 7]} for x, y in roofs]
        rows.append({"image": f"images/{seed}.png", "objects": objects})
    write_lines(ground / "objects.jsonl", rows)
    facts = evaluate("--closer", "--find", "five", "--find", "thirty", "--find", "absent", "--format", "json").json()
    assert list(found := facts["find"]) == ["five marks, no words"]
    assert [found["five marks, no words"][name] for name in ("f1", "object_map", "count_error")] == [1, 1, 0]
    assert len(facts["false_things"]) == 20
