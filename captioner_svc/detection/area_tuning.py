"""Teaches a finder of areas: a logistic regression on the marked points, which corrects what its words give.

People mark a few stretches and leave the others, so unmarked ground counts as "no" only while it looks unlike them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
import torch
from rasterio.features import rasterize
from rasterio.transform import Affine
from torch import Tensor
from torch.nn import functional

from captioner_svc.detection.areas import SUREST, WEIGHTS, Areas, Wanted
from captioner_svc.detection.augmenting import View
from captioner_svc.detection.cover import DETAIL, SIDE, STRIDE
from captioner_svc.detection.cues import WIDTHS
from captioner_svc.detection.encoders import GRID
from captioner_svc.detection.examples import Example, Sheet, sheets_of
from skycaption.captioner.v1.captioner_pb2 import TuneResponse
from skycaption.common.v1.things_pb2 import Lesson, Mark, Quality, Tuning
from skycaption.layers.lessons import DOT_PIXELS, marked_ground, shape_of
from skycaption.model.detection import WINDOW, area_zoom

_MOST_WINDOWS = 24
_POINTS_A_MARK, _UNMARKED_POINTS = 128, 400
_UNMARKED = -1
_ROUNDS, _UNLIKE = 3, 0.3
# What all the "no" points and all the unmarked ones weigh, beside all the "yes" points.
_REFUSED, _PASSED = 1.0, 1.0
_PULL = 2e-3
_SCALES = torch.cat([torch.full([count], count**-0.5) for count in (sum(WIDTHS), DETAIL, 1)])


class _Rows(NamedTuple):
    """Some points: their looks and details, their log-odds by the words, and the number of the mark that each is in."""

    numbers: Tensor
    odds: Tensor
    marks: Tensor

    def taught(self, weights: Tensor) -> Tensor:
        return self.odds.clamp(-SUREST, SUREST) + self.numbers @ weights[:-1] + weights[-1]


def tune_areas(areas: Areas, wanted: Wanted, lessons: Sequence[Lesson]) -> TuneResponse:
    sheets = sheets_of(lessons)
    marks = [mark for sheet in sheets for mark in sheet.marks]
    seen = areas.detector.each(lambda example: _rows(areas, wanted, example, marks), _windows(sheets))
    ordinary = areas.head.ordinary
    odds = areas.head.odds(ordinary[:, -DETAIL:], wanted.cover) if wanted.cover else torch.zeros(len(ordinary))
    seen.append(
        _Rows(ordinary.cpu(), odds.cpu() - SUREST * (wanted.words is not None), torch.full(odds.shape, _UNMARKED))
    )
    rows = _Rows(*map(torch.cat, zip(*seen, strict=True)))
    yes = torch.tensor([mark.yes for mark in marks] + [False])[rows.marks]

    quality, tried = Quality(), [at for at in rows.marks.unique().tolist() if at != _UNMARKED and not marks[at].checked]
    tried.sort(key=lambda at: not marks[at].yes)
    for held in (tried[::2], tried[1::2]) if sum(marks[at].yes for at in tried) > 1 else ():
        kept = ~torch.isin(rows.marks, torch.tensor(held))
        chances = rows.taught(_fitted(_Rows(*(each[kept] for each in rows)), yes[kept])).sigmoid()
        for at in held:
            found = bool(chances[rows.marks == at].median() >= 0.5)
            quality.yes += marks[at].yes
            quality.found += marks[at].yes and found
            quality.no += not marks[at].yes
            quality.passed_over += not (marks[at].yes or found)
    tuning = Tuning(detector=areas.detector.folder.fingerprint, area=_fitted(rows, yes).tolist())
    return TuneResponse(tuning=tuning, quality=quality)


def _windows(sheets: Sequence[Sheet]) -> list[Example]:
    """At each mark, and then on each one's edge. They take the latest "yes" and the latest other mark in turn."""
    own = [(sheet, mark) for sheet in sheets for mark in sheet.marks][::-1]
    yes, others = ([each for each in own if each[1].yes is kind] for kind in (True, False))
    own = [each for _, each in sorted([*enumerate(yes), *enumerate(others)], key=lambda pair: pair[0])]
    places = [(sheet, (mark.x, mark.y)) for sheet, mark in own]
    places += [(sheet, shapely.get_coordinates(shape_of(mark))[0]) for sheet, mark in own]
    made: list[Example] = []
    for sheet, (x, y) in places:
        seen = (each.view.placed(np.array([x, y])) for each in made if each.sheet is sheet)
        if len(made) < _MOST_WINDOWS and not any(((at >= 0) & (at <= WINDOW)).all() for at in seen):
            zoom = area_zoom(sheet.pixel_metres, sheet.tile_side)
            if np.isfinite(bounds := sheet.bounds_near((x, y), WINDOW / zoom / 2)).all():
                view = View.holding((x, y), bounds, zoom, WINDOW, np.random.default_rng(0))._replace(turn=0)
                shown = view.moved(np.array(bounds, np.float64))[0].clip(0, WINDOW)
                made.append(Example(sheet, view, np.asarray(view.of_parts(sheet.parts)), shown))
    return made


def _rows(areas: Areas, wanted: Wanted, example: Example, marks: Sequence[Mark]) -> _Rows:
    numbers, outside = {id(mark): at for at, mark in enumerate(marks)}, _UNMARKED - 1
    ground = marked_ground([(mark, example.shape(mark)) for mark in example.sheet.marks], DOT_PIXELS)
    pictured = shapely.box(*example.bounds)
    parts = [(shape.intersection(pictured), numbers[id(mark)]) for mark, shape in ground if shape.intersects(pictured)]
    # The point keeps a mark that is thinner than the points are apart.
    shapes = [(pictured, _UNMARKED), *((each, at) for part, at in parts for each in (part, part.point_on_surface()))]
    under = rasterize(shapes, (SIDE, SIDE), outside, transform=Affine.scale(STRIDE), dtype=np.int32).ravel()
    chance, chosen = np.random.default_rng(0), []
    for number in np.unique(under[under != outside]).tolist():
        most = _UNMARKED_POINTS if number == _UNMARKED or marks[number].checked else _POINTS_A_MARK
        chosen += chance.permutation(np.flatnonzero(under == number))[:most].tolist()
    points = areas.points(example.pixels, areas.detector.features([example.pixels])[0], wanted)
    grid = (2 * torch.tensor([(at % SIDE, at // SIDE) for at in chosen])[None, None] + 1) / SIDE - 1
    looks = points.looks.cpu().T.reshape(1, -1, GRID, GRID)
    looks = functional.grid_sample(looks, grid, padding_mode="border", align_corners=False)[0, :, 0].T
    details, odds = points.details[chosen].cpu(), points.odds[chosen].cpu()
    return _Rows(torch.cat([looks, details], 1), odds, torch.tensor(under[chosen]).long())


def _fitted(rows: _Rows, yes: Tensor) -> Tensor:
    unmarked = rows.marks == _UNMARKED
    # A small mark counts for more than its points, and less than a large one.
    sizes = torch.bincount(rows.marks - _UNMARKED)[rows.marks - _UNMARKED] ** -0.5
    # At first only those that are nearer to the usual unmarked point than to the usual "yes" (Rocchio's rule).
    scaled = rows.numbers * _SCALES[:-1]
    unlike = torch.cdist(scaled, torch.stack([scaled[yes].mean(0), scaled[unmarked].mean(0)])).argmin(1) == 1
    passed, weights = unmarked & (rows.odds <= 0) & unlike, torch.zeros(WEIGHTS)
    for _ in range(_ROUNDS):
        parts = ((yes, 1.0), (~yes & ~unmarked, _REFUSED), (passed, _PASSED))
        shares = torch.stack([total * functional.normalize(own * sizes, p=1, dim=0) for own, total in parts]).sum(0)
        weights = _regression(rows, yes, shares)
        passed = unmarked & (rows.taught(weights).sigmoid() < _UNLIKE)
    return weights


def _regression(rows: _Rows, yes: Tensor, shares: Tensor) -> Tensor:
    free = torch.zeros(WEIGHTS, requires_grad=True)
    optimiser = torch.optim.LBFGS([free], max_iter=30, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        odds = rows.taught(free * _SCALES)
        total = functional.binary_cross_entropy_with_logits(odds, yes.float(), shares, reduction="sum")
        total = total + _PULL * free.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    return free.detach() * _SCALES
