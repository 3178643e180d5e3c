"""What the labels of three public data sets say about cover."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skycaption.values import Cells
from skycaption_lab.training.ground.cover import COVER, LabelledCells, kinds_mask

_GREEN = ("trees", "grass", "fields")
_PAVED = ("roads", "pavement")

_DUBAI = (COVER, ("buildings",), ("bare ground", "rock"), ("roads",), _GREEN, ("water",))
"""By the mask's value."""

_UCM = {
    "bare-soil": ("bare ground", "fields", "rock"),
    "buildings": ("buildings",),
    "chaparral": ("bare ground", "trees"),
    "court": ("pavement",),
    "field": ("fields",),
    "grass": ("grass",),
    "mobile-home": ("buildings",),
    "pavement": _PAVED,
    "sand": ("bare ground",),
    "sea": ("water",),
    "tanks": ("buildings",),
    "trees": ("trees",),
    "water": ("water",),
}
_UCM_PAVING = {"roads": ("freeway", "intersection", "overpass"), "pavement": ("airplane", "parkinglot", "runway")}

RSICD: dict[str, tuple[list[tuple[str, ...]], tuple[str, ...]]] = {
    "BareLand": ([("bare ground",)], ("grass", "roads")),
    "Beach": ([("water",), ("bare ground",)], ("trees", "grass", "rock")),
    "DenseResidential": ([("buildings",)], ("trees", *_PAVED)),
    "Desert": ([("bare ground",)], ()),
    "Farmland": ([("fields",)], ()),
    "Forest": ([("trees",)], ()),
    "Industrial": ([("buildings",)], ("trees", "grass", "bare ground", *_PAVED)),
    "Meadow": ([("grass",)], ("trees",)),
    "Mountain": ([("rock", "trees", "snow")], ("grass", "bare ground")),
    "Pond": ([("water",)], (*_GREEN, "bare ground", "buildings", "roads")),
    "Port": ([("water",)], ("trees", "grass", "buildings", *_PAVED)),
    "River": ([("water",)], (*_GREEN, "bare ground", "buildings", "roads")),
}
"""For a class, the groups of kinds that are there, and the kinds that may be."""


def from_dubai(cells: Cells, mask: NDArray[np.uint8]) -> LabelledCells:
    """A cell is what its middle is."""
    side = len(cells.codes)
    rows, columns = (((np.arange(side) + 0.5) * length / side).astype(int) for length in mask.shape)
    allowed = np.array([kinds_mask(kinds) for kinds in _DUBAI])[mask[np.ix_(rows, columns)].ravel()]
    return LabelledCells(cells, allowed, allowed[:0])


def from_ucm(cells: Cells, category: str, labels: Sequence[str]) -> LabelledCells:
    return LabelledCells.of_labels(cells, ucm_groups(category, labels))


def ucm_groups(category: str, labels: Sequence[str]) -> Sequence[Sequence[str]]:
    """The groups of kinds that are in a picture."""
    paving = [kind for kind, classes in _UCM_PAVING.items() if category in classes]
    return [paving if label == "pavement" and paving else _UCM[label] for label in labels if label in _UCM] or [COVER]


def from_rsicd(cells: Cells, category: str) -> LabelledCells:
    return LabelledCells.of_labels(cells, *RSICD[category])
