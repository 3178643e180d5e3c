import numpy as np
import pytest
import shapely

from skycaption.client.closer import each_once, plan
from skycaption.common.v1.archive_pb2 import Window
from skycaption.common.v1.things_pb2 import Thing


def thing(x, y, match, width=40, height=40, **more):
    box = Window(x=x - width // 2, y=y - height // 2, width=width, height=height)
    return Thing(id=f"{x},{y}", x=x, y=y, box=box, match=match, tile_side=320, **more)


@pytest.mark.parametrize("seed", range(5))
def test_each_thing_that_is_not_hopeless_lies_well_inside_a_window_that_is_wide_enough(seed):
    rng = np.random.default_rng(seed)
    things = [thing(*rng.integers(200, 900, 2), rng.random(), *rng.choice([30, 30, 60, 300], 2)) for _ in range(80)]
    windows = plan(things)
    assert len(windows) < 20
    for each in (each for each in things if each.match >= 0.2):
        assert any(
            max(abs(each.x - at.x - at.width / 2), abs(each.y - at.y - at.height / 2)) <= 0.36 * at.width
            and max(each.box.width, each.box.height) <= 0.7 * at.width
            for at in windows
        )
    assert plan([thing(100, 100, 0.1)]) == []


def test_a_thing_is_kept_once_for_all_windows_and_sheets_of_a_day():
    def seen(source, x, match, day=None):
        square = shapely.to_geojson(shapely.box(x, 0, x + 10, 10))
        found = thing(50 + x, 50, match, source=source, outline=square)
        if day:
            found.longitude, found.place.footprint = x, square
            found.place.time.FromSeconds(86400 * day + x)
        return found

    unplaced = [seen("a", 0, 0.6), seen("a", 3, 0.9), seen("a", 12, 0.5), seen("b", 0, 0.4)]
    placed = [seen("c", 0, 0.7, day=1), seen("d", 2, 0.8, day=1), seen("e", 0, 0.3, day=2)]
    assert sorted(each.match for each in each_once(unplaced + placed)) == [0.3, 0.4, 0.5, 0.8, 0.9]
