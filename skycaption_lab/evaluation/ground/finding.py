"""Asks `find` for each class in each scene, by words and by finders that are taught as a person would."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from skycaption import Client, Filter, Finder, Mark, Thing, limits
from skycaption.model.progress import Stages
from skycaption.modes import Shape
from skycaption_lab.evaluation.ground.queries import Wording
from skycaption_lab.evaluation.ground.run import objects_of
from skycaption_lab.evaluation.ground.scenes import Box, Scene
from skycaption_lab.evaluation.ground.things import Objects, Points


class Way(NamedTuple):
    """A way to ask: by words, by so many objects or by both. Those are points, or else boxes in `checked` squares."""

    words: bool
    objects: int = 0
    checked: bool = False
    quick: bool = False


WAYS = {
    "words": Way(True),
    "first look": Way(True, quick=True),
    "five marks, no words": Way(False, 5),
    "ten marks and words": Way(True, 10),
    "thirty in checked squares": Way(True, 30, checked=True),
}

_LEAST_MATCH = 0.01
_MARKS_A_SCENE = 3
# A checked square is this many usual objects long.
_SQUARE = 5


class Found(NamedTuple):
    """`points` are by the way and then by the class. `absent` counts the things listed for each word that has none."""

    points: dict[str, dict[str, Points]]
    absent: dict[str, int]


def find_things(
    client: Client,
    ways: Mapping[str, Way],
    scenes: Sequence[Scene],
    lessons: Sequence[Scene],
    wordings: Sequence[Wording],
    absent: Sequence[str],
    partly_labelled: Collection[str],
    stages: Stages,
    *,
    closer: bool = False,
) -> Found:
    """Finders are taught on the `lessons`, and scored on the scenes that they have no mark in."""
    asked: dict[tuple[str, str], tuple[Finder | None, Objects]] = {}
    report, tasks = stages("Teaching"), [(name, wording) for name in ways for wording in wordings]
    for done, (name, wording) in enumerate(tasks, 1):
        way, objects = ways[name], objects_of(scenes, wording, partly_labelled)
        marks = marks_for(way, objects_of(lessons, wording, partly_labelled), {s.source: s.size for s in lessons})
        scored: Objects = {
            source: boxes for source, boxes in objects.items() if all(mark.source != source for mark in marks)
        }
        if any(scored.values()) and (marks or not way.objects):
            taught = client.teach(wording.text if way.words else None, marks=marks, questions=0) if marks else None
            asked[name, wording.text] = taught.finder if taught else None, scored
        report(done, len(tasks), "")

    # Scene by scene, as the detector keeps its view of the last few.
    things, false, report = defaultdict[tuple[str, str], list[Thing]](list), Counter[str](), stages("Finding")
    for done, scene in enumerate(scenes, 1):
        within = Filter(sources=[scene.source])
        for (name, text), (finder, scored) in asked.items():
            if scene.source in scored:
                things[name, text] += client.find(
                    None if finder else text,
                    finder=finder,
                    filter=within,
                    min_match=_LEAST_MATCH,
                    shape=Shape.OBJECTS,
                    quick=ways[name].quick,
                    closer=closer and not ways[name].quick,
                )
        for text in absent:
            false[text] += len(client.find(text, filter=within, min_match=limits.DEFAULT_MATCH, shape=Shape.OBJECTS))
        report(done, len(scenes), "")
    rows, points = {scene.source: row for row, scene in enumerate(scenes)}, defaultdict[str, dict[str, Points]](dict)
    for (name, text), (_, scored) in asked.items():
        points[name][text] = Points.judged(things[name, text], scored, rows)
    return Found(points, dict(false))


def marks_for(way: Way, objects: Objects, sizes: Mapping[str, tuple[int, int]]) -> list[Mark]:
    """From a few scenes that are drawn by chance. There are none if those have too few objects."""
    chance, marks, count = random.Random(0), list[Mark](), 0
    for source in chance.sample(sorted(objects), len(objects)):
        if count >= way.objects or not (boxes := objects[source]):
            continue
        if way.checked:
            marks += _checked_square(source, sizes[source], boxes, chance)
        else:
            some = chance.sample(list(boxes), min(len(boxes), _MARKS_A_SCENE, way.objects - count))
            marks += [Mark(True, source, *box.middle) for box in some]
        count = sum(mark.yes for mark in marks)
    return marks if count >= min(way.objects, 10) else []


def _checked_square(source: str, size: tuple[int, int], boxes: Sequence[Box], chance: random.Random) -> list[Mark]:
    lengths = sorted(max(box.right - box.left, box.bottom - box.top) for box in boxes)
    width, height = (min(_SQUARE * lengths[len(lengths) // 2], side) for side in size)
    x, y = (
        min(max(middle + chance.uniform(-0.3, 0.3) * own, own / 2), side - own / 2)
        for middle, own, side in zip(chance.choice(boxes).middle, (width, height), size, strict=True)
    )
    inside = (box for box in boxes if abs(box.middle[0] - x) <= width / 2 and abs(box.middle[1] - y) <= height / 2)
    marks = [Mark(True, source, *b.middle, width=b.right - b.left, height=b.bottom - b.top) for b in inside]
    return [*marks, Mark(False, source, x, y, width=width, height=height, checked=True)]
