"""Finds and outlines the objects in windows of imagery."""

import hashlib
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import shapely
import torch
from torch import Tensor

from captioner_svc.detection import segmenter
from captioner_svc.detection.augmenting import Boxes
from captioner_svc.detection.cues import WIDTHS, Cue
from captioner_svc.detection.encoders import Encoders, Features
from captioner_svc.detection.head import Head, peaks
from captioner_svc.detection.weights import DAMAGED, changed, load_head
from captioner_svc.devices import needing_gpu_memory
from captioner_svc.workers import Workers
from skycaption import limits
from skycaption.common.v1 import things_pb2
from skycaption.errors import InvalidInputError
from skycaption.model.detection import Calibration, DetectorFolder
from skycaption.rpc import wire
from skycaption.runtime.recent import Recent
from skycaption.values import Pixels

_Given = TypeVar("_Given")
_Made = TypeVar("_Made")

_LEAST_MATCH = 0.02
_MOST_OBJECTS = 600
# Each takes 2.5 MB. Another query on the same ground then costs a twentieth as much.
_KEPT_FEATURES = 128
_KEPT_HEADS = 4
_TAUGHT_MASKS = 2.0


class Asked(NamedTuple):
    """A cue with the head that reads it. `masks` favours those of the segmenter's three that a finder was taught."""

    head: Head
    cue: Cue
    calibration: Calibration
    masks: Sequence[float] = ()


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

    def asked(self, cue: things_pb2.Cue) -> Asked:
        config, tuning, device = self.folder.config, cue.tuning, self.encoders.device
        words = self.head.cues.words(torch.tensor(wire.unpack_vector(cue.words))) if cue.words else None
        kind = config.kinds.index(cue.kind) + 1 if cue.kind in config.kinds else 0
        if not cue.HasField("tuning"):
            return Asked(self.head, Cue(words, kind), config.trained if kind else config.words)
        if len(tuning.example) != 4 * sum(WIDTHS) or len(tuning.masks) not in (0, 3):
            raise InvalidInputError(DAMAGED)
        head = self._heads.get(_digest(tuning.SerializeToString()), lambda: changed(self.head, tuning))
        example = torch.tensor(wire.unpack_vector(tuning.example), device=device)
        return Asked(head, Cue(words, kind, example), config.taught, tuning.masks)

    def features(self, window: Pixels) -> Features:
        return self._features.get(_digest(window.tobytes()), lambda: self.encoders.see(window))

    def detect(self, window: Pixels, asked: Asked) -> things_pb2.Detections:
        """Those that are at least doubtful are outlined, and the others boxed."""
        features = self.features(window)
        matches, boxes = objects_in(features, asked)
        likely = int((matches >= limits.DEFAULT_DOUBTFUL).sum())
        shapes = [*self.outlines(features, boxes[:likely], asked.masks), *shapely.box(*boxes[likely:].T)]
        return things_pb2.Detections(
            found=[
                things_pb2.DetectedObject(ring=wire.pack_vector(shape.exterior.coords), match=match)
                for shape, match in zip(shapes, matches.tolist(), strict=True)
                if shape.area
            ]
        )

    def outlines(self, features: Features, boxes: Boxes, favoured: Sequence[float] = ()) -> list[Any]:
        if not len(boxes):
            return []
        # A box in a row often reaches into its neighbours, which the segmenter would then take in.
        prompts = segmenter.trimmed(boxes)
        logits, qualities = segmenter.masks(self.encoders.sam, features, prompts)
        taught = _TAUGHT_MASKS * torch.tensor(list(favoured) or [0])
        best = (qualities + segmenter.fits(logits, prompts) + taught).argmax(1)
        return [segmenter.traced(own[at], box) for own, at, box in zip(logits, best, boxes, strict=True)]


@torch.no_grad()
def objects_in(features: Features, asked: Asked) -> tuple[Tensor, Boxes]:
    """Their matches and boxes, best first."""
    (slope, bias), heat = asked.calibration, asked.head([features], [asked.cue])
    odds, boxes = peaks(slope * heat.logits[0] + bias, heat.boxes[0], math.log(_LEAST_MATCH / (1 - _LEAST_MATCH)))
    return odds[:_MOST_OBJECTS].sigmoid().cpu(), np.asarray(boxes[:_MOST_OBJECTS].cpu())


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
