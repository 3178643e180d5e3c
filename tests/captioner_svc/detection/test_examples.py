import pytest

from captioner_svc.detection.examples import size_of
from skycaption.common.v1.things_pb2 import Lesson, Mark


@pytest.mark.parametrize(
    ("lengths", "usual"),
    [
        pytest.param([60] * 10, 60, id="all alike"),
        pytest.param([45] * 3 + [80] * 7, 45, id="sheds among houses"),
        pytest.param([3] * 3 + [80] * 7, 40, id="slivers"),
    ],
)
def test_the_small_marks_set_a_finders_finest_scale(lengths, usual):
    marks = [Mark(yes=True, x=100, y=100, width=each, height=each / 2) for each in lengths]
    size = size_of([Lesson(marks=[*marks, Mark(x=9, y=9, width=5, height=5)], pixel_metres=0.5)])
    assert (size.pixels, size.metres, size.most_pixels) == pytest.approx((usual, usual / 2, 2 * max(lengths)))
