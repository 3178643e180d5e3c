"""Which of a finder's marks it learns from."""

from gateway.api.detection import lessons
from skycaption.common.v1.things_pb2 import Lesson
from skycaption.layers.answers import read_marks


def test_a_duplicate_in_a_table_replaces_no_yes_and_is_not_learnt_from(tmp_path):
    (table := tmp_path / "marks.csv").write_text(
        "source,x,y,width,height,answer\na.png,20,20,30,30,yes\na.png,28,20,,,duplicate\nb.png,20,20,,,duplicate\n"
    )
    given = [Lesson(source=each.source, marks=[each.message()]) for each in read_marks(table)]
    kept = lessons.latest(lessons.in_order(given, pictured=False))
    assert [[mark.duplicate for mark in each.marks] for each in kept] == [[False, True], [True]]
    assert [[mark.yes for mark in each.marks] for each in lessons.to_learn(kept).lessons] == [[True]]
