"""Change by object with the real detector, as a finder has tuned it."""

from shapely.geometry import shape

from tests.support.gardens import TILING, garden, on_earth, teach_roofs, write_garden

OLD, GONE, NEW = (40, 40), (200, 60), [(80, 160), (124, 160)]


def middles(changes, kind):
    points = (shape(each.after.outline).centroid for each in changes if each.kind == kind)
    return sorted((4 * round(point.x / 4), 4 * round(point.y / 4)) for point in points)


def test_a_finder_gives_each_object_that_came_or_went_and_a_persons_answers_stand(client, tmp_path):
    finder = teach_roofs(client, tmp_path).finder
    before = write_garden(tmp_path / "before.tif", garden([OLD, GONE]), day=2)
    after = write_garden(tmp_path / "after.tif", garden([OLD, *NEW], seed=1), day=3)
    client.index([before, after], tiling=TILING)
    changes = client.changes(finder=finder, before=before, after=after)
    assert (middles(changes, "appeared"), middles(changes, "vanished")) == (NEW, [GONE])

    lesson = finder.message.lessons[0]
    for place in (NEW[0], GONE):
        longitude, latitude = on_earth(*place)
        lesson.marks.add(yes=False, x=lesson.window.x, y=lesson.window.y, longitude=longitude, latitude=latitude)
    changes = client.changes(finder=finder, before=before, after=after)
    assert (middles(changes, "appeared"), middles(changes, "vanished")) == (NEW[1:], [])
