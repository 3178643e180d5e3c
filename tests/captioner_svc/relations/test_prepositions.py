import subprocess
import sys

import numpy as np
import pytest

from captioner_svc.relations import geometry
from captioner_svc.relations.detectors import LABELS
from captioner_svc.relations.geometry import Pairs
from captioner_svc.relations.prepositions import Predictor
from captioner_svc.relations.training import Schedule, train
from skycaption.errors import InvalidInputError, ModelError
from skycaption.model.progress import unreported
from skycaption_lab.evaluation.describing.data import PrepositionRow, of_split, read_rows, triples_of
from skycaption_lab.evaluation.describing.prepositions import grid, score_predictor
from tests.support.data import DATA, needs_data

# In a square picture: a subject of 0.2 by 0.4 whose lower half lies in an object of 0.6 by 0.4.
PAIR = Pairs(np.array([[0.2, 0.2, 0.4, 0.6]]), np.array([[0.2, 0.4, 0.8, 0.8]]), np.array([1.0]))
VECTORS = dict(zip(("cup", "lamp", "table"), np.eye(3, dtype=np.float32) * 4, strict=True))


def drawn_rows(count, seed):
    """A lamp is "over" whatever its place. A cup is left or right of the table, by its box."""
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        label, left, top = rng.choice(["cup", "lamp"]), rng.choice([5, 75]) + rng.uniform(0, 10), rng.uniform(35, 55)
        side = "on the left of" if left < 50 else "on the right of"
        rows.append(
            PrepositionRow(
                split="train", image=str(number), width=100, height=100, subject=label, object="table",
                subject_box=(left, top, left + 10, top + 10), object_box=(40, 40, 60, 60),
                preposition="over" if label == "lamp" else side,
            )
        )  # fmt: skip
    return rows


def test_ramisas_features_are_as_worked_out():
    expected = [-1 / 3, -1 / 3, np.log(1 / 3), np.log(0.5), np.log(1.5), 2 / 9, 2 / 3, 0.08, 0.24, 1 / 7, 0]
    assert geometry.ramisa(PAIR)[0] == pytest.approx(expected)


def test_muscat_and_belzs_features_are_as_worked_out():
    above = Pairs(np.array([[0.4, 0.2, 0.6, 0.6]]), PAIR.objects, PAIR.aspects)
    expected = [0.08, 0.24, np.log(1 / 3), 0.2 / np.hypot(0.6, 0.6), 0.5, 0, 1, 0, 0]
    assert geometry.muscat_belz(above)[0] == pytest.approx(expected)


def test_shapes_are_measured_in_pixels_and_not_in_shares():
    wide = Pairs(PAIR.subjects, PAIR.objects, np.array([2.0]))
    assert geometry.ramisa(wide)[0, 3] == pytest.approx(0)


def test_boxes_with_no_area_give_finite_features():
    point = np.array([[0.5, 0.5, 0.5, 0.5]])
    assert np.isfinite(geometry.extended(Pairs(point, point, np.array([1.0])))).all()


def test_the_shipped_predictor_knows_every_label_of_coco():
    labels = list(LABELS.values())
    pairs = Pairs(*(np.repeat(each, 80, axis=0) for each in (*PAIR.boxes, PAIR.aspects)))
    chances = Predictor.load().chances(labels, labels[::-1], pairs)
    assert chances.sum(1) == pytest.approx(np.ones(80), abs=1e-5)
    assert len(set(chances.argmax(1))) > 2


def test_predicting_needs_neither_scikit_learn_nor_torch():
    code = "import sys, captioner_svc.relations.selection; print({'sklearn', 'torch'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@needs_data
def test_the_shipped_predictor_reaches_57_percent_on_vrd():
    rows = read_rows(DATA / "vrd", "prepositions", PrepositionRow)
    table = score_predictor(Predictor.load(), of_split(rows, "train"), of_split(rows, "test"))
    assert table.rows["predictor"]["accuracy"].value >= 0.57


def test_training_learns_labels_and_boxes_and_survives_saving(tmp_path):
    schedule = Schedule(networks=2, width=32, epochs=40)
    train(triples_of(drawn_rows(200, 0)), VECTORS, schedule, unreported("")).save(tmp_path)
    asked = triples_of(drawn_rows(50, 1))
    assert Predictor.load(tmp_path).predict(asked.subjects, asked.objects, asked.pairs) == asked.prepositions


def test_the_grid_has_the_papers_cells_and_labels_help_where_they_should():
    tables = grid(triples_of(drawn_rows(150, 0)), drawn_rows(60, 1), VECTORS, unreported, seed=0)
    assert [(len(table.rows), table.columns) for table in tables] == [(4, ["LE", "IV", "W2V", "GF"])] * 3
    for row in (row for table in tables for row in table.rows.values()):
        assert min(row[encoding].value for encoding in ("LE", "IV", "W2V")) > 0.9 > 0.7 > row["GF"].value


def test_an_unknown_label_and_a_damaged_predictor_are_named(tmp_path):
    with pytest.raises(InvalidInputError, match="'dragon'"):
        Predictor.load().predict(["dragon"], ["horse"], PAIR)
    with pytest.raises(ModelError, match="no preposition predictor"):
        Predictor.load(tmp_path)


def test_a_bad_row_of_data_is_named_by_line_and_field(tmp_path):
    good = drawn_rows(1, 0)[0].model_dump_json()
    (tmp_path / "prepositions.jsonl").write_text(f"{good}\n{good.replace('100.0', '0', 1)}\n")
    with pytest.raises(InvalidInputError, match=r"Line 2 .* 'width'"):
        read_rows(tmp_path, "prepositions", PrepositionRow)
