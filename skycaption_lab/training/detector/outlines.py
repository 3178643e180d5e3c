"""Fits the outliner, to people's outlines where a set has them, and else to the segmenter's."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
import torch
from torch import Tensor

from captioner_svc.detection import outliner
from captioner_svc.detection.descent import descend
from captioner_svc.detection.outliner import Outlined, Outliner
from skycaption.model.progress import Report
from skycaption_lab.training.detector.fitting import DECAY
from skycaption_lab.training.detector.pictures import RECIPE
from skycaption_lab.training.detector.samples import Window
from skycaption_lab.training.detector.segmenter import Boxed
from skycaption_lab.training.detector.windows import Patch, Picture

_RECIPE = RECIPE["outlines"]
_WINDOWS, _A_WINDOW = 4, 8
_RATE, _NAMELESS_SHARE = 4e-3, 0.3
_SHORTEST, _LONGEST, _LEAST_SHOWN = 14, 340, 0.5


class _Object(NamedTuple):
    """`box` is in the window, and `labelled` in its picture."""

    window: int
    patch: Patch
    kind: str
    box: Any
    labelled: tuple[float, ...]


class Outlines:
    def __init__(self, windows: Sequence[Window], draw: Callable[[Sequence[Boxed]], list[Any]]) -> None:
        self._windows, objects = windows, list(_objects(windows))
        by_kind = defaultdict[str, set[Boxed]](set)
        for each in objects:
            if each.labelled not in each.patch.picture.polygons:
                by_kind[each.kind].add(_prompt(each))
        # By a hash, so that further labels leave most of the choice as it was.
        ordered = {
            kind: sorted(own, key=lambda each: (zlib.crc32(repr(each.box).encode()), each))
            for kind, own in by_kind.items()
        }
        chosen = [each for kind, own in ordered.items() for each in own[: _RECIPE["most"].get(kind, _RECIPE["usual"])]]
        drawn = dict(zip(chosen, draw(chosen), strict=True))
        self._shapes = [(each, shape) for each in objects if (shape := _shape(each, drawn))]

    def fit(
        self,
        kinds: Sequence[str],
        used: Callable[[Picture, str], bool],
        steps: int,
        device: torch.device,
        report: Report,
    ) -> Outliner:
        by_window, showing = defaultdict[int, list[tuple[_Object, Any]]](list), defaultdict[str, list[int]](list)
        for each, shape in self._shapes:
            if used(each.patch.picture, each.kind):
                by_window[each.window].append((each, shape))
                showing[each.kind] += [each.window] * (len(by_window[each.window]) <= _A_WINDOW)
        shares = np.array([len(each) for each in showing.values()]) ** 0.7
        numbers = {kind: at for at, kind in enumerate(kinds, 1)}

        torch.manual_seed(0)
        network, chance = Outliner(len(kinds)).to(device), np.random.default_rng(0)

        def drawn(kind: str) -> Outlined:
            number = chance.choice(showing[kind])
            own = [by_window[number][at] for at in chance.permutation(len(by_window[number]))[:_A_WINDOW]]
            named = [numbers.get(each.kind, 0) * (chance.random() > _NAMELESS_SHARE) for each, _ in own]
            window, boxes = self._windows[number], np.stack([each.box for each, _ in own])
            return Outlined(window.features, window.pixels, boxes, [shape for _, shape in own], named)

        def error() -> Tensor:
            some = chance.choice(list(showing), _WINDOWS, p=shares / shares.sum())
            return outliner.loss(network, list(map(drawn, some)), chance)

        descend(network, error, _RATE, steps, DECAY, report)
        return network.cpu()


def _objects(windows: Sequence[Window]) -> Iterator[_Object]:
    for number, window in enumerate(windows):
        for patch in window.patches:
            for kind, boxes in patch.picture.boxes.items():
                whole = patch.in_window(boxes)
                shown = whole.clip(np.tile(patch.bounds[:2], 2), np.tile(patch.bounds[2:], 2))
                sides, own = whole[:, 2:] - whole[:, :2], shown[:, 2:] - shown[:, :2]
                fitting = (own.max(1) >= _SHORTEST) & (sides.max(1) <= _LONGEST)
                for at in np.flatnonzero(fitting & (own.prod(1) > _LEAST_SHOWN * sides.prod(1))):
                    yield _Object(number, patch, kind, shown[at], tuple(boxes[at].tolist()))


def _prompt(each: _Object) -> Boxed:
    box = np.array(each.labelled)
    inwards = _RECIPE["inset"].get(each.kind, 0) * np.tile(box[2:] - box[:2], 2) * [1, 1, -1, -1]
    return Boxed(each.patch.picture.path, tuple((box + inwards).round(1).tolist()))


def _shape(each: _Object, drawn: Mapping[Boxed, Any]) -> Any:
    """In its window."""
    patch = each.patch
    if not (shape := patch.picture.polygons.get(each.labelled) or drawn.get(_prompt(each))):
        return None
    placed = shapely.transform(shape, lambda points: patch.view.placed(points) + patch.corner)
    return shapely.clip_by_rect(placed, *patch.bounds)
