"""Draws areas: for each pixel of a window, the chance that it is what was asked for."""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from captioner_svc.detection.cover import DETAIL, SIDE, WORD_MAPS, CoverHead, Sight
from captioner_svc.detection.cues import WIDTHS, Cue
from captioner_svc.detection.detector import Detector
from captioner_svc.detection.encoders import GRID, Features
from captioner_svc.detection.weights import DAMAGED
from skycaption.common.v1 import things_pb2
from skycaption.errors import InvalidInputError
from skycaption.model.detection import WINDOW
from skycaption.values import Pixels

WEIGHTS = sum(WIDTHS) + DETAIL + 1
"""A finder has one for each number of a point's look and of its detail, and then a bias."""

SUREST = 4.0
"""A finder takes the words' log-odds to be at most this, so that marks can overrule them."""

_LARGEST_WEIGHT = 1e3
# A point heeds the cells that are about this many cells away, the more so the more they are like it.
_REACH, _AFFINITY = 0.8, 6.0
# The guided filter's side, at half the window's, and the variance of colour that it takes for noise.
_FILTER, _NOISE = 7, 1e-3
_LEVELS = 8


class Wanted(NamedTuple):
    """Kinds of cover, or else words on the detector's axes, or neither. A finder has `weights` too."""

    cover: tuple[str, ...]
    words: Tensor | None
    weights: Tensor | None = None


class Points(NamedTuple):
    """A window's looks, cell by cell. Then, point by point, its details and the log-odds by the words alone."""

    looks: Tensor
    details: Tensor
    odds: Tensor

    def taught(self, weights: Tensor) -> Tensor:
        of_look, of_detail, bias = weights.split([sum(WIDTHS), DETAIL, 1])
        by_look = _enlarged((self.looks @ of_look).view(GRID, GRID), SIDE).flatten()
        odds: Tensor = self.odds.clamp(-SUREST, SUREST) + by_look + self.details @ of_detail + bias
        return odds


class Areas:
    def __init__(self, detector: Detector) -> None:
        self.detector, self.head = detector, CoverHead.load(detector.folder.cover).to(detector.encoders.device)

    def wanted(self, cue: things_pb2.Cue) -> Wanted:
        words = self.detector.asked(things_pb2.Cue(words=cue.words)).cue.words
        if not cue.HasField("tuning"):
            return Wanted(tuple(cue.cover), words)
        weights = np.array(cue.tuning.area, np.float32)
        if len(weights) != WEIGHTS or not np.abs(weights).max() < _LARGEST_WEIGHT:
            raise InvalidInputError(DAMAGED)
        return Wanted(tuple(cue.cover), words, torch.tensor(weights, device=self.head.mean.device))

    def draw(self, windows: Sequence[Pixels], wanted: Wanted) -> list[things_pb2.Detections]:
        return [self._drawn(*each, wanted) for each in zip(windows, self.detector.features(windows), strict=True)]

    def _drawn(self, window: Pixels, features: Features, wanted: Wanted) -> things_pb2.Detections:
        points = self.points(window, features, wanted)
        odds = points.odds if wanted.weights is None else points.taught(wanted.weights)
        chances, png = snapped(odds.sigmoid().view(SIDE, SIDE).cpu(), window), BytesIO()
        # Fewer levels make a far smaller file.
        levels = (chances * 256 // _LEVELS * _LEVELS + _LEVELS // 2).clamp(0, 256 - _LEVELS // 2)
        Image.fromarray(levels.byte().numpy()).save(png, "PNG", compress_level=3)
        return things_pb2.Detections(chances=png.getvalue())

    @torch.no_grad()
    def points(self, window: Pixels, features: Features, wanted: Wanted) -> Points:
        sight, cues = Sight.of(features, window), self.detector.head.cues
        details = self.head.details(*self.head.parts(sight.alone()))[0]
        odds = torch.zeros_like(details[:, 0])
        if wanted.cover:
            odds = self.head.odds(details, wanted.cover)
        elif wanted.words is not None:
            maps = cues.maps(features, cues.looks(features), Cue(wanted.words))[:, :WORD_MAPS]
            odds = _spread(self.head.by_words(maps)[:, 0], details)
        return Points(self.head.standardised(sight.looks).flatten(0, 1), details, odds)


def snapped(chances: Tensor, window: Pixels) -> Tensor:
    """At the window's pixels, with edges moved to where its colour changes (He and Sun's fast guided filter)."""

    def around(maps: Tensor) -> Tensor:
        return torch.tensor(ndimage.uniform_filter(maps.numpy(), _FILTER, axes=(-2, -1)))

    pixels = torch.tensor(window).permute(2, 0, 1) / 255
    colours, chances = functional.avg_pool2d(pixels, 2), _enlarged(chances, WINDOW // 2)
    colour, chance = around(colours), around(chances)
    spread = (around(colours[:, None] * colours) - colour[:, None] * colour).permute(2, 3, 0, 1)
    together = (around(colours * chances) - colour * chance).permute(1, 2, 0)
    slopes: Tensor = torch.linalg.solve(spread + _NOISE * torch.eye(3), together).permute(2, 0, 1).contiguous()
    lines = around(torch.cat([slopes, (chance - (slopes * colour).sum(0))[None]]))
    *across, level = (_enlarged(each, WINDOW) for each in lines)
    return ((torch.stack(across) * pixels).sum(0) + level).clamp(0, 1)


def _spread(odds: Tensor, details: Tensor) -> Tensor:
    """From cells to points, each of which takes after the nearby cells that are like it."""
    step = SIDE // GRID
    own = (
        functional.normalize(details, dim=-1)
        .view(GRID, step, GRID, step, -1)
        .transpose(1, 2)
        .flatten(0, 1)
        .flatten(1, 2)
    )
    cells = torch.cat([functional.normalize(own.mean(1), dim=-1), odds[:, None]], 1).T.reshape(1, -1, GRID, GRID)
    near = functional.unfold(functional.pad(cells, [2] * 4, "replicate"), 5).view(-1, 25, GRID**2).permute(2, 0, 1)
    within = (torch.arange(step, device=odds.device) + 0.5) / step - 0.5
    apart = (within[:, None] - torch.arange(-2, 3, device=odds.device)) ** 2 / (2 * _REACH**2)
    heed = (_AFFINITY * own @ near[:, :-1] - (apart[:, None, :, None] + apart[:, None]).view(step**2, 25)).softmax(-1)
    return (heed @ near[:, -1, :, None]).view(GRID, GRID, step, step).transpose(1, 2).flatten()


def _enlarged(grid: Tensor, side: int) -> Tensor:
    enlarged: Tensor = functional.interpolate(grid[None, None], side, mode="bilinear")[0, 0]
    return enlarged
