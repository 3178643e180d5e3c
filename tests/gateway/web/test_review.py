"""`/review` and `/sample`: how answers stand before anything is learnt from them."""

import json
import math

import numpy as np
import shapely
from shapely.geometry import mapping

from skycaption import Filter
from tests.support.find_tab import ON_THE_DAY
from tests.support.gardens import ROOFS


def mark(answer, source, x, y, side=None):
    outline = side and mapping(shapely.Point(x, y).buffer(side / 2, cap_style="square"))
    return {"answer": answer, "source": source, "x": x, "y": y, "outline": outline}


def review(site, marks, things=(), **asked):
    wanted = {"text": "" if "finder" in asked else "roofs", "filter": ON_THE_DAY}
    return site.call("POST", "review", wanted | {"marks": marks, "things": list(things), **asked}).json()


def points(things):
    return sorted((each["x"], each["y"]) for each in things)


def listed(site, path, places, side=30):
    """Things as `/find` gives them, at those places."""
    things = [review(site, [mark("yes", path, x, y, side)])["confirmed"][0] for x, y in places]
    return [each | {"confirmed": False, "match": 0.8} for each in things]


def test_each_yes_is_one_thing_and_the_latest_answer_for_a_place_holds(site, path):
    chance = np.random.default_rng(0)
    for _ in range(5):
        given = [(ROOFS[at], chance.choice(["yes", "yes", "no"])) for at in chance.integers(len(ROOFS), size=12)]
        marks = [mark(answer, path, *(roof + chance.uniform(-4, 4, 2)), 30) for roof, answer in given]
        marks = [each if each["answer"] == "yes" else each | {"outline": None} for each in marks]
        reply, latest = review(site, marks), dict(given)
        for roof in ROOFS:
            there = [each for each in reply["confirmed"] if math.dist((each["x"], each["y"]), roof) < 8]
            assert len(there) == (latest.get(roof) == "yes")
        assert reply["yes"] == len(reply["confirmed"]) == list(latest.values()).count("yes")


def test_a_no_or_a_duplicate_beside_a_yes_leaves_it_and_a_bare_point_counts(site, path):
    (x, y), other = ROOFS[2], ROOFS[0]
    marks = [mark("yes", path, x, y, 30), mark("no", path, x + 20, y), mark("duplicate", path, x - 10, y)]
    reply = review(site, [*marks, mark("yes", path, *other), mark("yes", path, 9000, 0)])
    assert points(reply["confirmed"]) == [other, (x, y)]
    assert points(reply["rejected"]) == [(x - 10, y), (x + 20, y)]
    assert (reply["yes"], reply["no"], reply["unplaced"], reply["needs_teaching"]) == (2, 1, [4], False)
    assert points(review(site, [*marks, mark("duplicate", path, x, y)])["confirmed"]) == []


def test_it_names_the_earlier_things_that_answers_speak_for(site, path):
    things = listed(site, path, ROOFS)
    square = {"answer": "checked", "source": path, "x": 216, "y": 168, "width": 60, "height": 60}
    marks = [mark("yes", path, 48, 34), mark("no", path, 170, 30), mark("yes", path, 104, 125), square]
    assert review(site, marks, things)["answered"] == [things[at]["id"] for at in (0, 1, 6)]


def test_squares_are_drawn_by_the_things_given_and_the_estimate_follows_each_one(site, path):
    things = listed(site, path, ROOFS[:5])
    things[4]["match"] = 0.3
    asked = {"text": "roofs", "filter": ON_THE_DAY, "things": things, "squares": 100}
    drawn = site.call("POST", "sample", asked).json()
    squares, marks = drawn["squares"], []
    assert points(each for square in squares for each in square["things"]) == points(things[:4])
    assert points(each for square in squares for each in square["doubtful"]) == points(things[4:])
    for done, square in enumerate(squares, 1):
        left, top, width, height = (square["box"][name] for name in ("x", "y", "width", "height"))
        marks += [mark("yes", path, x, y) for x, y in ROOFS if 0 <= x - left < width and 0 <= y - top < height]
        marks.append(mark("checked", path, left + width / 2, top + height / 2) | {"width": width, "height": height})
        if done == 1:
            reply = review(site, marks, finder=drawn["finder"])
            assert (reply["estimate"]["squares"], reply["unchecked_squares"]) == (1, len(squares) - 1)
            again = site.call("POST", "sample", asked | {"text": "", "finder": drawn["finder"], "marks": marks}).json()
            assert again["squares"] == squares[1:]
    estimate = review(site, marks, finder=drawn["finder"])["estimate"]
    assert [estimate[name] for name in ("count", "low", "high", "square_metres")] == [*[len(ROOFS)] * 3, None]


def test_a_thing_that_find_could_not_have_given_is_refused(site, path):
    (thing,) = listed(site, path, ROOFS[:1])
    for change in ({"item": "x"}, {"box": thing["box"] | {"x": -1}}, {"match": 2}, {"time": "soon"}):
        reply = site.call("POST", "review", {"text": "roofs", "things": [thing | change]})
        assert reply.failure == (400, "INVALID_INPUT")


def test_the_doubtful_are_listed_apart_and_a_page_names_its_tiles(site, path, finder):
    asked = {"finder": json.loads(finder.read_text()), "filter": ON_THE_DAY, "min_match": 0.9999}
    plain, both = (site.call("POST", "find", asked | {"with_doubtful": each}).json() for each in (False, True))
    assert (both["things"], both["count"], plain["doubtful_things"]) == (plain["things"], plain["count"], [])
    assert len(both["doubtful_things"]) == both["doubtful"] == plain["doubtful"] >= 3
    assert set(plain["looked_at"]) == {each.id for each in site.client.items(Filter(sources=[path]))}
