"""Tunes the head on a finder's marks.

In a checked square, all that has no "yes" is ground. Elsewhere the marks' neighbours may be such things too, so only
what the head itself takes for ground counts as that.
"""

import copy
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional

from captioner_svc.detection import outliner
from captioner_svc.detection.descent import descend
from captioner_svc.detection.detector import Asked, Detector, objects_in
from captioner_svc.detection.encoders import Features
from captioner_svc.detection.examples import Example, covering, sheets_of, size_of
from captioner_svc.detection.head import Head, points
from captioner_svc.detection.targets import Target, inside, loss
from captioner_svc.detection.weights import changes_of
from skycaption import limits
from skycaption.captioner.v1.captioner_pb2 import TuneResponse
from skycaption.common.v1.things_pb2 import Lesson, Mark, Quality
from skycaption.layers.sameness import same
from skycaption.rpc import wire
from skycaption.rpc.pages import chunks

# It looks at each mark once, and then again and again until it has enough windows.
_MOST_WINDOWS, _ENOUGH_WINDOWS, _MOST_ROUNDS = 48, 20, 4
_BATCH, _RATE = 3, 4e-4
_FIRST_STEPS, _STEPS_A_MARK, _MOST_STEPS = 32, 4, 120
_OUTLINE_STEPS, _OUTLINES_AT_ONCE = 40, 4
# How much it counts that a point is no centre: at a "no", and on unmarked ground whose heat is under `_COLD`.
_REFUSED, _UNMARKED, _COLD = 4.0, 0.5, 0.15
_NO_RADIUS = 14
_POINTS = points(torch.device("cpu")).numpy().transpose(2, 0, 1)


class _Window(NamedTuple):
    """`marks` are those that it was cut for, in the first round."""

    example: Example
    features: Features
    marks: Sequence[Mark]


def tune(detector: Detector, asked: Asked, lessons: Sequence[Lesson]) -> TuneResponse:
    size, sheets = size_of(lessons), sheets_of(lessons)
    cut: list[tuple[Example, list[Mark]]] = []
    for round in range(_MOST_ROUNDS):
        # Those of the latest sources come first.
        more = (each for sheet in sheets[::-1] for each in covering(sheet, sheet.marks, size, round))
        room = max((_ENOUGH_WINDOWS if round else _MOST_WINDOWS) - len(cut), 0)
        cut += [(example, [] if round else marks) for example, marks in itertools.islice(more, room)]
    if not any(mark.yes for _, marks in cut for mark in marks):
        first = next(sheet for sheet in sheets if any(mark.yes for mark in sheet.marks))
        cut += covering(first, [next(mark for mark in first.marks if mark.yes)], size)
    seen = detector.in_batches(detector.features, [example.pixels for example, _ in cut])
    windows = [_Window(example, features, marks) for (example, marks), features in zip(cut, seen, strict=True)]
    count = sum(len(each.marks) for each in windows)
    steps = min(_FIRST_STEPS + _STEPS_A_MARK * count, _MOST_STEPS)
    folds = _folds(windows)
    taught = detector.each(lambda held: _tuned(asked, windows, held, steps // 2 if held else steps), [[], *folds])
    tuning = changes_of(taught[0].head, asked.head)
    tuning.detector = detector.folder.fingerprint
    tuning.example = wire.pack_vector(np.asarray(taught[0].cue.example.cpu()))  # type: ignore[union-attr]
    calibration, quality = detector.folder.config.taught, Quality()
    for held, without in zip(folds, taught[1:], strict=True):
        _try(without._replace(calibration=calibration), windows, held, quality)
    return TuneResponse(tuning=tuning, size=size, quality=quality)


def _folds(windows: Sequence[_Window]) -> list[list[Mark]]:
    """Two halves. Marks of one window are alike, so they are held out together where that leaves a "yes"."""
    units = [[mark for mark in each.marks if not mark.checked] for each in windows if each.marks]
    if sum(any(mark.yes for mark in unit) for unit in units) < 2:
        units = [[mark] for unit in units for mark in unit]
    units.sort(key=lambda unit: not any(mark.yes for mark in unit))
    folds = [[mark for unit in units[start::2] for mark in unit] for start in (0, 1)]
    return folds if all(any(mark.yes for mark in fold) for fold in folds) else []


def _tuned(asked: Asked, windows: Sequence[_Window], held: Sequence[Mark], steps: int) -> Asked:
    head, unseen = copy.deepcopy(asked.head).requires_grad_(True), set(map(id, held))
    examples = [
        head.cues.examples(each.features, each.example.boxes(own))
        for each in windows
        if (own := [mark for mark in each.marks if mark.yes and id(mark) not in unseen])
    ]
    cue = asked.cue._replace(example=torch.cat(examples).mean(0))
    inputs = [head.inputs([each.features], [cue]) for each in windows]
    targets = [_target(head, own, cue.kind, each.example, unseen) for own, each in zip(inputs, windows, strict=True)]
    chance = np.random.default_rng(0)

    def error() -> Tensor:
        batch = chance.choice(len(windows), min(_BATCH, len(windows)), replace=False)
        looks, maps, fine = map(torch.cat, zip(*(inputs[at] for at in batch), strict=True))
        return loss(head.read(looks, maps, fine, [cue.kind] * len(batch)), [targets[at] for at in batch])

    descend(head, error, _RATE, steps)
    if not held and (drawn := list(_drawn(windows, cue.kind))):
        some = ([drawn[at] for at in chance.integers(len(drawn), size=_BATCH)] for _ in itertools.count())
        descend(head.outliner, lambda: outliner.loss(head.outliner, next(some), chance), _RATE, _OUTLINE_STEPS)
    return asked._replace(head=head.requires_grad_(False), cue=cue, look_alikes=())


def _drawn(windows: Sequence[_Window], kind: int) -> Iterator[outliner.Outlined]:
    """The outlines that a person drew, a few at a time, in each window that shows them whole."""
    for example, features, _ in windows:
        shapes = (shapely.make_valid(example.shape(mark)) for mark in example.sheet.marks if mark.yes and mark.outline)
        whole = (shape for shape in shapes if shape.area and shapely.box(*example.bounds).covers(shape))
        for some in chunks(whole, _OUTLINES_AT_ONCE):
            boxes = shapely.bounds(some).astype(np.float32)
            yield outliner.Outlined(features, example.pixels, boxes, some, [kind] * len(some))


@torch.no_grad()
def _target(head: Head, inputs: tuple[Tensor, Tensor, Tensor], kind: int, example: Example, unseen: set[int]) -> Target:
    marks = [mark for mark in example.sheet.marks if id(mark) not in unseen or mark.checked]
    heat = head.read(*inputs, [kind]).logits.sigmoid().cpu()
    known = _UNMARKED * (functional.max_pool2d(heat, 5, 1, 2)[0] < _COLD)
    for mark in (mark for mark in marks if not mark.yes):
        shape = example.shape(mark)
        there = torch.tensor(shapely.contains_xy(shape if mark.checked else shape.buffer(_NO_RADIUS), *_POINTS))
        known = known.maximum(there * (1.0 if mark.checked else _REFUSED))
    known *= ~inside(example.boxes([mark for mark in example.sheet.marks if mark.yes and id(mark) in unseen]))
    boxes = example.boxes([mark for mark in marks if mark.yes])
    return Target.of(boxes, np.tile(example.bounds, (len(boxes), 1)), known)


def _try(asked: Asked, windows: Sequence[_Window], held: Sequence[Mark], quality: Quality) -> None:
    for example, features, marks in windows:
        if own := [mark for mark in marks if any(mark is each for each in held)]:
            matches, boxes = next(objects_in([features], asked))
            listed = shapely.box(*boxes[: int((matches >= limits.DEFAULT_MATCH).sum())].T)
            for mark in own:
                found = bool(same(example.shape(mark), listed).any())
                quality.yes += mark.yes
                quality.found += mark.yes and found
                quality.no += not mark.yes
                quality.passed_over += not (mark.yes or found)
