"""How often an estimate's interval holds the true count, its bias, and its width beside that of plain random squares.

The person who checks is simulated. The ground is made up, or with --labels and --found it is labelled scenes.
"""

import argparse
import itertools
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.special import stdtrit

from benchmarks.support.measure import report
from matcher_svc.samples import design
from matcher_svc.samples.design import Values
from matcher_svc.samples.drawing import side_for
from matcher_svc.samples.squares import grid
from skycaption import limits
from skycaption.common.v1.things_pb2 import Found
from skycaption_lab.evaluation.ground.labels import read_scenes
from skycaption_lab.evaluation.ground.scenes import Scene

SQUARES = 20
# How many squares, the share of them that can have things, and how many such a one has.
GROUNDS = {"rare": (600, 0.08, 1.2), "sparse": (200, 0.3, 1.2), "towns": (400, 0.2, 8), "dense": (300, 0.95, 12)}
# Its recall, its false things for each true one, and the share of the squares in which it sees nothing.
DETECTORS = {"great": (0.95, 0.02, 0.0), "good": (0.8, 0.1, 0.03), "poor": (0.45, 0.3, 0.2)}
_CHECKS, _POPULATIONS = 200, 10


class Population(NamedTuple):
    """For each square: its true count, the sum of the detector's matches, and its size."""

    true: Values
    expected: Values
    ground: Values


def made_up(ground: str, detector: str, random: np.random.Generator) -> Population:
    """Things, misses and false things all come in clumps."""
    (count, share, mean), (recall, false, blind) = GROUNDS[ground], DETECTORS[detector]
    true = random.poisson(random.gamma(1, mean, count)) * (random.random(count) < share)
    recalls = random.beta(3 * recall, 3 * (1 - recall), count) * (random.random(count) > blind)
    sure = random.binomial(true, recalls)
    wrong = random.poisson(false * true.mean() * random.gamma(0.3, 1 / 0.3, count))
    doubtful = random.binomial(true - sure, 0.4 * (recalls > 0)) + random.poisson(false * true.mean(), count)
    return Population(true.astype(float), 0.8 * sure + 0.6 * wrong + 0.3 * doubtful, np.ones(count))


def labelled(scenes: Sequence[Scene], label: str, things: Sequence[dict[str, Any]]) -> Population:
    found = {scene.source: Found() for scene in scenes}
    for thing in (each for each in things if each["match"] >= limits.DEFAULT_DOUBTFUL):
        found[thing["source"]].MergeFrom(Found(x=[thing["x"]], y=[thing["y"]], match=[thing["match"]]))
    boxes = [[box for box in scene.boxes or () if box.label == label] for scene in scenes]
    length = np.median([max(box.right - box.left, box.bottom - box.top) for own in boxes for box in own])
    side = side_for(float(length), sum(math.prod(scene.size) for scene in scenes), SQUARES, list(found.values()))
    rows = []
    for scene, own, seen in zip(scenes, boxes, found.values(), strict=True):
        true, points = np.reshape([box.middle for box in own], (-1, 2)), np.column_stack([seen.x, seen.y])
        for bounds in shapely.bounds(grid(np.zeros(2), np.array(scene.size, float), side)):
            are, seem = (((bounds[:2] <= each) & (each < bounds[2:])).all(1) for each in (true, points))
            rows.append((are.sum(), np.array(seen.match) @ seem, np.prod(bounds[2:] - bounds[:2])))
    return Population(*np.array(rows, float).T)


def check(population: Population, counts: Sequence[int], random: np.random.Generator) -> design.Interval:
    """One draw for each of the counts."""
    left, draws = np.arange(len(population.true)), []
    for count in counts:
        true, expected, ground = (each[left] for each in population)
        chances = design.chances_of(expected, ground, count)
        drawn = design.draw(expected, chances, random)
        draws.append(design.Draw(len(left), len(drawn), expected.sum(), chances[drawn], expected[drawn], true[drawn]))
        left = np.delete(left, drawn)
    return design.estimate(draws)


def figures(populations: Sequence[Population], random: np.random.Generator) -> dict[str, float]:
    rows = []
    for population in itertools.islice(itertools.cycle(populations), _CHECKS * len(populations)):
        among, true = len(population.true), population.true.sum()
        total, low, high, more = check(population, [SQUARES], random)
        _, later_low, later_high, _ = check(population, [SQUARES, more], random)
        error = among * population.true.std(ddof=1) * math.sqrt(1 / SQUARES - 1 / among)
        plain, width = 2 * stdtrit(SQUARES - 1, 0.975) * error, high - low
        holds = [round(low) <= true <= round(high), round(later_low) <= true <= round(later_high)]
        rows.append([*holds, total / true - 1, width / plain, (later_high - later_low) / plain])
    holds, later_holds, bias, width, later_width = np.mean(rows, 0).tolist()
    return {"holds": holds, "bias": bias, "width": width, "more_hold": later_holds, "more_narrow": later_width / width}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=Path, help="labelled scenes, of which the test split is used")
    parser.add_argument("--found", type=Path, help="JSON: for each label, the things that find gave, down to 0.2")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(clock="none")
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    if arguments.labels:
        scenes = [scene for scene in read_scenes(arguments.labels) if scene.split == "test"]
        labels = {box.label for scene in scenes for box in scene.boxes or ()}
        found = json.loads(arguments.found.read_text())
        sets = {label: [labelled(scenes, label, things)] for label, things in found.items() if label in labels}
    else:
        names = itertools.product(GROUNDS, DETECTORS)
        sets = {", ".join(name): [made_up(*name, random) for _ in range(_POPULATIONS)] for name in names}
    report({name: figures(populations, random) for name, populations in sets.items()}, arguments)


if __name__ == "__main__":
    main()
