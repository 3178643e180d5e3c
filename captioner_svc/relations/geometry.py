"""Two sets of numbers that say how one box lies to another. The paper cites both without listing them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Columns = NDArray[np.float64]

_THINNEST = 1e-3


@dataclass(frozen=True, slots=True)
class Pairs:
    """Subjects' and objects' boxes, each of shape (n, 4) as in `Box`, and each picture's width over its height."""

    subjects: Columns
    objects: Columns
    aspects: Columns

    def mirrored(self) -> "Pairs":
        """As seen with left and right swapped."""
        subjects, objects = (boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0] for boxes in self.boxes)
        return Pairs(subjects, objects, self.aspects)

    @property
    def boxes(self) -> tuple[Columns, Columns]:
        return self.subjects, self.objects


class _Measures:
    """Lengths are in a unit that gives the picture an area of one, and is the same across as down."""

    def __init__(self, pairs: Pairs) -> None:
        unit = np.sqrt(np.stack([pairs.aspects, 1 / pairs.aspects], axis=1))
        corners = np.stack(pairs.boxes).reshape(2, -1, 2, 2) * unit[:, None]
        starts, ends = corners[:, :, 0], corners[:, :, 1]
        self.sizes = np.maximum(ends - starts, _THINNEST)
        self.areas = self.sizes.prod(-1)
        self.area_ratio = np.log(self.areas[0] / self.areas[1])
        self.offset = (starts[0] + ends[0] - starts[1] - ends[1]) / 2
        self.enclosing = np.maximum(ends.max(0) - starts.min(0), _THINNEST)
        self.diagonal = np.linalg.norm(self.enclosing, axis=1)
        shared = ends.min(0) - starts.max(0)
        self.overlap = shared.clip(0).prod(-1)
        self.gap = np.linalg.norm((-shared).clip(0), axis=1)
        self.edges = (corners[0] - corners[1]) / self.enclosing[:, None]


def ramisa(pairs: Pairs) -> Columns:
    """11 columns after Ramisa et al. (2015). Ratios that have no upper bound are given as logarithms."""
    m = _Measures(pairs)
    return np.column_stack(
        [
            m.offset / m.enclosing,
            m.area_ratio,
            *np.log(m.sizes[..., 0] / m.sizes[..., 1]),
            *(m.areas / m.enclosing.prod(-1)),
            *m.areas,
            m.overlap / (m.areas.sum(0) - m.overlap),
            m.gap / m.diagonal,
        ]
    )


def muscat_belz(pairs: Pairs) -> Columns:
    """9 columns after Muscat and Belz (2015). The last four mark the subject as right, above, left or below."""
    m = _Measures(pairs)
    sector = np.round(np.arctan2(-m.offset[:, 1], m.offset[:, 0]) / (np.pi / 2)).astype(int) % 4
    distance = np.linalg.norm(m.offset, axis=1) / m.diagonal
    return np.column_stack([*m.areas, m.area_ratio, distance, m.overlap / m.areas.min(0), np.eye(4)[sector]])


def union(pairs: Pairs) -> Columns:
    """Both sets, with the three columns that they share given once."""
    return np.column_stack([ramisa(pairs), muscat_belz(pairs)[:, 3:]])


def extended(pairs: Pairs) -> Columns:
    """The union, the offset of each edge, and the boxes themselves: what is lower in a photo is mostly nearer."""
    return np.column_stack([union(pairs), _Measures(pairs).edges.reshape(-1, 4), *pairs.boxes])
