"""Gives each "yes" an outline: the head finds the box of what is at its point, and the outliner traces that."""

from collections.abc import Sequence

import numpy as np
import shapely
import torch

from captioner_svc.detection.detector import Asked, Detector, outlines
from captioner_svc.detection.examples import Example, covering, sheets_of, size_of
from captioner_svc.detection.head import points
from skycaption.common.v1.things_pb2 import Lesson, Mark, Size
from skycaption.model.detection import USUAL_LENGTH, WINDOW

_PROBE = 10
# In a window's pixels: how far from a thing's middle a person's point usually is.
_AIM = 14


def trace(detector: Detector, asked: Asked, size: Size, lessons: Sequence[Lesson]) -> None:
    """Fills in `traced`. With no size to go by, it looks twice: then at the scale that the first look suggests."""
    sheets = sheets_of(lessons)
    bare = [[m for m in each.marks if m.yes and not (m.outline or m.traced)] for each in sheets]
    marked = size_of(lessons)
    for _ in range(1 if marked.pixels else 2):
        size = marked if marked.pixels else size
        windows = [each for sheet, own in zip(sheets, bare, strict=True) for each in covering(sheet, own, size)]
        detector.each(lambda each: _trace(detector, asked, *each), windows)
        marked = size_of(lessons)
        if all(0.6 < marked.pixels * each.view.zoom / USUAL_LENGTH < 1.8 for each, _ in windows):
            break


@torch.no_grad()
def _trace(detector: Detector, asked: Asked, example: Example, marks: Sequence[Mark]) -> None:
    features, boxes = detector.features([example.pixels])[0], example.boxes(marks)
    places = example.view.placed(np.array([(mark.x, mark.y) for mark in marks])).astype(np.float32)
    look = asked.head.cues.examples(features, np.hstack([places - _PROBE, places + _PROBE])).mean(0)
    logits, seen = (each[0].cpu().flatten(0, 1) for each in asked.head([features], [asked.cue._replace(example=look)]))
    for at, (mark, place) in enumerate(zip(marks, torch.tensor(places), strict=True)):
        if not mark.width:
            lengths = (seen[:, 2:] - seen[:, :2]).amax(1)
            apart = (points(place.device).flatten(0, 1) - place).norm(dim=1) / (lengths / 4).clamp(min=_AIM)
            holding = ((seen[:, :2] < place) & (seen[:, 2:] > place)).all(1)
            boxes[at] = seen[(logits - apart**2 - 20 * ~holding).argmax()].numpy()
    boxes = boxes.clip(0, WINDOW)
    shapes = outlines(features, example.pixels, boxes, asked)
    for mark, place, box, shape in zip(marks, places, boxes, shapes, strict=True):
        point = shapely.Point(place)
        shape = shape if shape.contains(point) else shapely.envelope(shapely.box(*box).union(point.buffer(2)))
        in_source = shapely.transform(shape, lambda ring: (ring / example.view.zoom + example.view.corner).round(1))
        mark.traced = shapely.to_geojson(in_source)
