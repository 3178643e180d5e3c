"""Finds and outlines the objects in windows of imagery."""

import hashlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou

from captioner_svc.detection.augmenting import Boxes
from captioner_svc.detection.cues import WIDTHS, Cue
from captioner_svc.detection.encoders import Encoders, Features
from captioner_svc.detection.head import Head, peaks
from captioner_svc.detection.outliner import shapes_of
from captioner_svc.detection.squaring import SQUARE_KINDS, squared
from captioner_svc.detection.weights import DAMAGED, changed, load_head
from captioner_svc.devices import needing_gpu_memory
from captioner_svc.workers import Workers
from skycaption import limits
from skycaption.common.v1 import things_pb2
from skycaption.errors import InvalidInputError
from skycaption.model.detection import Calibration, DetectorFolder
from skycaption.rpc import wire
from skycaption.rpc.pages import chunks
from skycaption.runtime.recent import Recent
from skycaption.values import Pixels

_Given = TypeVar("_Given")
_Made = TypeVar("_Made")

_LEAST_MATCH = 0.02
_MOST_OBJECTS = 600
_SAME_PLACE = 0.4
# Each takes 2.5 MB. Another query on the same ground then costs a twentieth as much.
_KEPT_FEATURES = 128
_KEPT_HEADS = 4
_GPU_BATCH = 16
_OUTLINED_AT_ONCE = 32


class Asked(NamedTuple):
    """A cue with the head that reads it."""

    head: Head
    cue: Cue
    calibration: Calibration
    is_square: bool = False
    look_alikes: Sequence["Asked"] = ()


class Detector:
    def __init__(self, folder: DetectorFolder, device: str | None = None) -> None:
        self.folder, head = folder, load_head(folder)
        with needing_gpu_memory():
            self.encoders = Encoders(head.cues.axes, device)
            self.head = head.to(self.encoders.device)
        self._workers = Workers() if self.encoders.device.type == "cpu" else None
        self._turn = threading.Lock()
        self._features, self._heads = Recent[Features](_KEPT_FEATURES), Recent[Head](_KEPT_HEADS)

    def each(self, work: Callable[[_Given], _Made], given: Sequence[_Given]) -> list[_Made]:
        """On a processor, each core takes one at a time."""
        if self._workers:
            return self._workers.each(work, given)
        with self._turn, needing_gpu_memory():
            return list(map(work, given))

    def in_batches(self, work: Callable[[Sequence[_Given]], list[_Made]], given: Sequence[_Given]) -> list[_Made]:
        batches = list(chunks(given, 1 if self._workers else _GPU_BATCH))
        return [each for made in self.each(work, batches) for each in made]

    def asked(self, cue: things_pb2.Cue) -> Asked:
        config, tuning, device = self.folder.config, cue.tuning, self.encoders.device
        words = self.head.cues.words(torch.tensor(wire.unpack_vector(cue.words))) if cue.words else None
        kind = config.kinds.index(cue.kind) + 1 if cue.kind in config.kinds else 0
        is_square = cue.kind in SQUARE_KINDS
        if not cue.HasField("tuning"):
            others = list(map(self.asked, cue.look_alikes))
            return Asked(self.head, Cue(words, kind), config.trained if kind else config.words, is_square, others)
        if len(tuning.example) != 4 * sum(WIDTHS):
            raise InvalidInputError(DAMAGED)
        head = self._heads.get(_digest(tuning.SerializeToString()), lambda: changed(self.head, tuning))
        example = torch.tensor(wire.unpack_vector(tuning.example), device=device)
        return Asked(head, Cue(words, kind, example), config.taught, is_square)

    def features(self, windows: Sequence[Pixels]) -> list[Features]:
        return self._features.many([_digest(each.tobytes()) for each in windows], windows, self.encoders.see)

    def detect(self, windows: Sequence[Pixels], asked: Asked) -> list[things_pb2.Detections]:
        """Those that are at least doubtful are outlined, and the others boxed."""
        features, detections = self.features(windows), []
        for window, own, (matches, boxes) in zip(windows, features, objects_in(features, asked), strict=True):
            likely = int((matches >= limits.DEFAULT_DOUBTFUL).sum())
            shapes = [*outlines(own, window, boxes[:likely], asked), *shapely.box(*boxes[likely:].T)]
            found = [
                things_pb2.DetectedObject(ring=wire.pack_vector(shapely.get_coordinates(shape)), match=match)
                for shape, match in zip(shapes, matches.tolist(), strict=True)
                if shape.area
            ]
            detections.append(things_pb2.Detections(found=found))
        return detections


@torch.no_grad()
def objects_in(features: Sequence[Features], asked: Asked) -> Iterator[tuple[Tensor, Boxes]]:
    """For each window: their matches and boxes, best first."""
    for own, (odds, boxes) in zip(features, _peaks(features, asked), strict=True):
        if asked.look_alikes and (odds.sigmoid() >= limits.DEFAULT_DOUBTFUL).any():
            found = (next(_peaks([own], each)) for each in asked.look_alikes)
            others, places = map(torch.cat, zip(*found, strict=True))
            # A softmax of three: this kind, the likeliest other one in that place, and nothing.
            rivals = torch.where(box_iou(boxes, places) > _SAME_PLACE, others.exp(), 0)
            odds = odds - functional.pad(rivals, (0, 1)).amax(1).log1p()
        best = odds.argsort(descending=True, stable=True)[:_MOST_OBJECTS]
        yield odds[best].sigmoid().cpu(), np.asarray(boxes[best].cpu())


def _peaks(features: Sequence[Features], asked: Asked) -> Iterator[tuple[Tensor, Tensor]]:
    """For each window: its objects' calibrated log-odds, and their boxes."""
    (slope, bias), heat = asked.calibration, asked.head(features, [asked.cue] * len(features))
    for logits, boxes in zip(*heat, strict=True):
        yield peaks(slope * logits + bias, boxes, math.log(_LEAST_MATCH / (1 - _LEAST_MATCH)))


@torch.no_grad()
def outlines(features: Features, window: Pixels, boxes: Boxes, asked: Asked) -> list[Any]:
    outliner, shapes = asked.head.outliner, []
    for start in range(0, len(boxes), _OUTLINED_AT_ONCE):
        some = boxes[start : start + _OUTLINED_AT_ONCE]
        crops = outliner.crops(features, window, torch.tensor(some, device=features.sam.device))
        shapes += shapes_of(outliner(crops, [asked.cue.kind] * len(some)), some)
    return squared(shapes, window) if asked.is_square and shapes else shapes


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
