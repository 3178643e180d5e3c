import numpy as np
import pytest

from skycaption.client.closer import Visit, fused, plan
from skycaption.client.things import is_unsure
from skycaption.common.v1.archive_pb2 import Window
from skycaption.common.v1.things_pb2 import Thing


def thing(x, y, match, width=40, height=40, **more):
    box = Window(x=x - width // 2, y=y - height // 2, width=width, height=height)
    return Thing(id=f"{x},{y}", x=x, y=y, box=box, match=match, tile_side=320, **more)


@pytest.mark.parametrize("seed", range(5))
def test_each_unsure_thing_lies_whole_in_the_one_window_that_is_read_for_it(seed):
    rng = np.random.default_rng(seed)
    things = [thing(*rng.integers(200, 900, 2), rng.random(), *rng.choice([30, 30, 60, 200], 2)) for _ in range(80)]
    visits = plan(things)
    assert sorted(each.id for visit in visits for each in visit.things) == sorted(
        each.id for each in filter(is_unsure, things)
    )
    assert len(visits) < sum(map(is_unsure, things))
    for visit in visits:
        for box in (each.box for each in visit.things):
            assert visit.window.x <= box.x <= box.x + box.width <= visit.window.x + visit.window.width
            assert visit.window.y <= box.y <= box.y + box.height <= visit.window.y + visit.window.height


def test_a_look_splits_one_thing_doubts_another_and_leaves_a_sure_one_alone():
    row, ghost, sure = thing(100, 100, 0.9, width=100, crowded=True), thing(100, 160, 0.6), thing(170, 160, 0.95)
    seen = [thing(75, 100, 0.92), thing(125, 100, 0.4), thing(170, 160, 0.99), thing(30, 30, 0.8)]
    settled = fused(Visit(None, [row, ghost]), seen, [row, ghost, sure])
    assert [(each.x, each.match) for each in settled] == [(75, 0.92), (125, 0.6), (100, 0.1732)]
