"""How well the things that `find` gives agree with labelled boxes, by words and by taught finders."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skycaption import Client, Filter, Finder, Mark, Thing, limits
from skycaption.modes import Shape
from skycaption.rpc.pages import chunks
from skycaption_lab.evaluation.ground.objects import POINTING_MARGIN, Counts
from skycaption_lab.evaluation.ground.scenes import Box


class Way(NamedTuple):
    """A way to ask: by words, by so many marks or by both, and with or without a closer look."""

    words: bool
    marks: int
    closer: bool = False


WAYS = {"words": Way(True, 0), "ten marks and words": Way(True, 10), "five marks, no words": Way(False, 5)}
CLOSER_WAYS = {f"{name}, closer": way._replace(closer=True) for name, way in WAYS.items()}

Objects: TypeAlias = Mapping[str, Sequence[Box]]
"""The boxes of one class, in each scene that is scored."""

_LEAST_MATCH = 0.01
_MARKS_A_SCENE = 3
_FINDERS = 3
_SCENES_AT_ONCE = 50


@dataclass(frozen=True, slots=True)
class Points:
    """The things that one query found, best first, and how many objects each scene has."""

    scene: NDArray[np.intp]
    right: NDArray[np.bool_]
    match: NDArray[np.float64]
    objects: NDArray[np.float64]

    @classmethod
    def judged(cls, things: Iterable[Thing], objects: Objects, rows: Mapping[str, int]) -> Self:
        """A point is right if it lies in a grown box that no better point took. It takes the nearest such box."""
        free = {source: list(boxes) for source, boxes in objects.items()}
        kept, right = [thing for thing in things if thing.source in objects], []
        for thing in kept:
            holding = [box for box in free[thing.source] if box.holds(thing.x, thing.y, POINTING_MARGIN)]
            right.append(bool(holding))
            if holding:
                free[thing.source].remove(
                    min(holding, key=lambda box: np.hypot(*np.subtract(box.middle, (thing.x, thing.y))))
                )
        totals = np.zeros(len(rows))
        totals[[rows[source] for source in objects]] = list(map(len, objects.values()))
        scenes = np.array([rows[thing.source] for thing in kept], np.intp)
        return cls(scenes, np.array(right, np.bool_), np.array([thing.match for thing in kept]), totals)

    def measures(self, counts: Counts) -> dict[str, float]:
        """NaN where there is no object, and for precision also where nothing is found."""
        times, total = counts[self.scene], counts @ self.objects or np.nan
        ranks = np.flatnonzero(np.repeat(self.right, times.astype(np.intp))) + 1
        taken = times * (self.match >= limits.DEFAULT_MATCH)
        return {
            "object_ap": (np.arange(1, len(ranks) + 1) / ranks).sum() / total,
            "precision": taken[self.right].sum() / (taken.sum() or np.nan),
            "recall": taken[self.right].sum() / total,
            "count_error": abs(taken.sum() - total) / total,
        }


def found_by(client: Client, way: Way, text: str, objects: Objects, rows: Mapping[str, int]) -> list[Points]:
    """One result for words, or one for each of several finders, or of one if it looks closer.

    A finder is scored on the scenes that it has no mark in.
    """

    def found(text: str | None, finder: Finder | None, scored: Objects) -> Points:
        # A closer look is costly, so it is spent only on the scenes that are scored.
        filters = [Filter(sources=some) for some in chunks(scored, _SCENES_AT_ONCE)] if way.closer else [Filter()]
        ask = partial(client.find, text, finder=finder, min_match=_LEAST_MATCH, shape=Shape.OBJECTS, closer=way.closer)
        things = sorted((thing for each in filters for thing in ask(filter=each)), key=lambda thing: -thing.match)
        return Points.judged(things, scored, rows)

    if not way.marks:
        return [found(text, None, objects)]
    results = []
    for seed in range(1 if way.closer else _FINDERS):
        marks = _marks(objects, way.marks, random.Random(seed))
        others = {source: boxes for source, boxes in objects.items() if all(mark.source != source for mark in marks)}
        if marks and any(others.values()):
            finder = client.teach(text if way.words else None, marks=marks, questions=0).finder
            results.append(found(None, finder, others))
    return results


def _marks(objects: Objects, count: int, chance: random.Random) -> list[Mark]:
    """A "yes" in the middle of a few boxes in each of a few scenes, or none if there are too few."""
    marks = []
    for source in chance.sample(sorted(objects), len(objects)):
        boxes = chance.sample(list(objects[source]), min(len(objects[source]), _MARKS_A_SCENE))
        marks += [Mark(True, source, *box.middle) for box in boxes]
    return marks[:count] if len(marks) >= count else []
