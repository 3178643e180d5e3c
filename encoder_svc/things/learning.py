"""Learns a finder, and tries it on marks that it was learnt without.

One regression reads cells as they are stored. It draws areas, and helps to choose tiles. For objects a second also
reads how each cell differs from those round it, and so learns where a thing's middle is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from encoder_svc.things.regression import Regression
from encoder_svc.things.surroundings import surroundings_of
from skycaption.common.v1.things_pb2 import Lesson, Quality
from skycaption.model.config import FindingConfig, GroundConfig
from skycaption.model.hills import POINTS_A_CELL, enlarged, hills_of, matches_of, with_contrast
from skycaption.model.linalg import Matrix, log_sum_exp
from skycaption.values import CELL_WIDTH, Description, ThingQuery, Vector

_ENOUGH = 5
_LEAST_PULL = 0.1
# From marks that all stand alone, the second regression would learn to pass over things in a row.
_PLAIN_SHARE = 1 / 3
# A shape that covers this much of its picture marks ground, and not an object.
_WIDE = 0.2


class Words(NamedTuple):
    """A finder's words: their weight for each code of a cell, their score for each picture, and if they name ground.

    `query` is what they would find by alone.
    """

    weights: Vector
    scores: NDArray[np.float64]
    extended: bool
    query: ThingQuery


class Learnt(NamedTuple):
    weights: Vector
    object_weights: Vector
    tile_weights: Vector
    extended: bool
    words_fit: bool
    quality: Quality


def learn(
    lessons: Sequence[Lesson],
    pictures: Sequence[Description],
    background: Sequence[Description],
    words: Words | None,
    config: GroundConfig,
) -> Learnt:
    """`background` is a sample of the archive's other tiles."""
    finding, cells = config.finding, [each.cells for each in pictures if each.cells]
    extended = bool(words and words.extended) or _are_wide(lessons)
    own = {each.codes.tobytes() for each in cells}
    others = [each for each in background if each.cells and each.cells.codes.tobytes() not in own]
    yes, no = (sum(mark.yes is kind for each in lessons for mark in each.marks) for kind in (True, False))

    # A tile as a whole tells much of what is in it. Each part of its score is about 0 for a usual marked tile.
    marked = np.array([not extended and any(mark.yes for mark in each.marks) for each in lessons])
    vectors, other_vectors = (np.array([each.joined for each in some]) for some in (pictures, others))
    tile_weights, context = surroundings_of(vectors, marked, other_vectors, finding)
    words_fit = bool(words and not extended and np.quantile(words.scores[marked], 0.2) >= finding.least_tile_score)
    # One or two marks show one look of a thing, and must not overturn what its words know of the others.
    share = max(0, 1 - (yes + no - 1) / (_ENOUGH - 1)) / 2 if words_fit else 0
    usual = (1 - share) * float(np.median(words.scores[marked])) if words and words_fit else finding.taught_peak
    tile_weights[-1] -= usual

    # The more marks there are, the further they are trusted.
    start = finding.words_share * words.weights if words else np.zeros(CELL_WIDTH, np.float32)
    seen, unseen = ([each.cells.codes.astype(np.float32) for each in some if each.cells] for some in (pictures, others))
    regression = Regression(lessons, seen, unseen, extended=extended)
    plain = detailed = regression.fit(start, finding.pull / (1 + min(yes, 2 * no) / 2), finding, steepen=True)
    by_words = _as_one_row(words.query, regression.unmarked) if words and share else np.zeros_like(plain.weights)
    if not extended:
        seen, unseen = ([with_contrast(each, config) for each in some] for some in (seen, unseen))
        pull = max(finding.pull * _ENOUGH / (yes + no) ** 2, _LEAST_PULL)
        detailed = Regression(lessons, seen, unseen, extended=False).fit(start, pull, finding, steepen=False)

    def joined(first: Vector, second: Vector) -> Vector:
        return _mixed(_mixed(second, first, _PLAIN_SHARE), by_words, share)

    quality = Quality()
    for (for_keys, answer), (for_cells, _) in zip(plain.held_out, detailed.held_out, strict=True):
        at, row = answer.picture, joined(for_keys, for_cells)
        best = words.scores[at] if words and words_fit else (cells[at].key_codes @ for_keys[:-1]).max() + for_keys[-1]
        by_tile = 0 if extended else finding.taught_tile * (context[at] + best - usual)
        found = _is_found((seen[at] @ row[:-1] + row[-1]).astype(np.float64), by_tile, answer.point, extended, finding)
        quality.yes += answer.yes
        quality.found += answer.yes and found
        quality.no += not answer.yes
        quality.passed_over += not (answer.yes or found)
    object_weights = np.zeros(0, np.float32) if extended else joined(plain.weights, detailed.weights)
    return Learnt(_mixed(plain.weights, by_words, share), object_weights, tile_weights, extended, words_fit, quality)


def _mixed(row: Vector, plain: Vector, share: float) -> Vector:
    """`plain` counts `share`, and has no weights for contrast."""
    padded = np.insert(plain, CELL_WIDTH, np.zeros(len(row) - len(plain)))
    return ((1 - share) * row + share * padded).astype(np.float32)


def _as_one_row(query: ThingQuery, cells: Matrix) -> Vector:
    """The words' strength, with their rivals' part replaced by its best linear fit on these cells."""
    cells = np.column_stack([cells, np.ones(len(cells))])
    rivals: Vector = np.linalg.lstsq(cells, log_sum_exp(cells @ query.rivals.T), rcond=None)[0]
    wanted: Vector = query.wanted[0]
    return wanted - rivals


def _is_found(
    strengths: NDArray[np.float64], context: float, point: tuple[float, float], extended: bool, finding: FindingConfig
) -> bool:
    """Whether `find` would give a thing at the point, were the picture all that it read."""
    heights = enlarged(strengths, POINTS_A_CELL * len(strengths))
    at = tuple(np.clip((np.add(point, 0.5) * POINTS_A_CELL).astype(int), 0, len(heights) - 1))
    odds = finding.cell * heights + context + finding.taught_bias
    if extended:
        return bool(odds[at] >= 0)
    hills = hills_of(heights, finding.floor, finding.apart)
    if (hill := hills.labels[at] - 1) < 0 or heights[at] < heights[tuple(hills.peaks[hill])] - 2 * finding.extent:
        return False
    return bool(matches_of(hills, heights, odds, finding, taught=True)[hill] >= 0.5)


def _are_wide(lessons: Sequence[Lesson]) -> bool:
    shares = [
        shapely.from_geojson(mark.outline).area / (each.window.width * each.window.height) if mark.outline else 0
        for each in lessons
        for mark in each.marks
        if mark.yes
    ]
    return bool(np.median(shares) >= _WIDE)
