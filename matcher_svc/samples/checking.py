"""What a person has checked of a finder's samples, and the estimate that follows."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.grid.extents import runs_of
from matcher_svc.grid.tiles import PlacedTile
from matcher_svc.samples import design
from matcher_svc.samples.sheets import fingerprint
from matcher_svc.samples.squares import Cell, Origin, Squares, square_metres
from matcher_svc.things.answers import Answers
from matcher_svc.things.ground import Ground
from skycaption.common.v1.archive_pb2 import Window
from skycaption.common.v1.things_pb2 import Estimate, Mark, Sample, Square, Thing
from skycaption.errors import InvalidInputError
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.rpc.found import in_columns

# A square comes back from a GIS a little off.
_COVERED = 0.95
# A stretch of an area is taken to be this share of a square.
_STRETCH = 0.1
_AGAIN = "Search as it was drawn, or draw another with 'skycaption teach FILE --sample 20' and this filter."


class Checking:
    """The `samples` that were drawn from this very ground, and their `squares` in order."""

    def __init__(self, sought: pb.Sought, samples: Sequence[Sample], ground: Ground, database: Database) -> None:
        self._ground, self._database, self._answers = ground, database, Answers(sought.lessons)
        self.extended, self.fingerprint = sought.query.extended, fingerprint(ground, sought)
        self.samples = [each for each in samples if (each.ground, each.extended) == (self.fingerprint, self.extended)]
        self.squares = [square for each in self.samples for square in each.squares]
        tiles = ground.tiles
        self._runs = {ground.sources[tiles.sources[run[0]]].content_hash: run for run in runs_of(tiles.sources)}
        self.has_scale = bool((tiles.pixel_metres > 0).all())
        self.cells = [self._cell(each) for each in self.squares]

    @cached_property
    def origins(self) -> dict[tuple[str, str], Origin]:
        tiles, firsts = self._ground.tiles, [run[0] for run in self._runs.values()]
        rows = (self._ground.sources[key] for key in tiles.sources[firsts])
        return {
            (row.namespace, row.id): Origin(row.content_hash, tiles.days[at], tiles.exact[at])
            for row, at in zip(rows, firsts, strict=True)
        }

    def tile_at(self, content_hash: str, point: Any) -> PlacedTile:
        """The source's tile whose middle is nearest to a point of its pixels."""
        if (run := self._runs.get(content_hash)) is not None:
            pixels = self._ground.tiles.pixels[run]
            apart = np.hypot(*((pixels[:, :2] + pixels[:, 2:]) / 2 - (point.x, point.y)).T)
            key = int(self._ground.tiles.keys[run[apart.argmin()]])
            if row := places.places_by_key(self._database, [key]).get(key):
                return PlacedTile(row)
        raise InvalidInputError("One of the sample's squares is in no indexed source. Draw the sample again.")

    def is_checked(self, cell: Cell) -> bool:
        checked = shapely.union_all([shape for mark, shape in self._marks(cell) if mark.checked])
        return bool(cell.part.intersection(checked).area >= _COVERED * cell.part.area)

    def estimate(self, count: int, confirmed: Sequence[Thing]) -> Estimate:
        """From the first so many squares, which are checked."""
        cells, estimate = self.cells[:count], Estimate(squares=count)
        if self.extended:
            seen = np.array([(0, square_metres(each.on_earth(self._marked_area(each)))) for each in cells])
            one = _STRETCH * np.mean([square_metres(each.on_earth(each.box)) for each in cells])
        else:
            seen = Squares(cells, self.origins).amounts(in_columns(confirmed)[0], extended=False)
            counts = design.estimate(self._draws(seen, 0))
            estimate.count, estimate.low, estimate.high, estimate.more_squares = map(round, counts)
            (things, area), expected = seen.sum(0), self.samples[0].expected
            one = (area + expected.square_metres) / (things + expected.count or 1)
        if self.has_scale and one:
            areas = design.estimate(self._draws(seen, 1), one)
            estimate.square_metres, estimate.square_metres_low, estimate.square_metres_high = np.round(areas[:3], 1)
            estimate.more_squares = areas.more if self.extended else estimate.more_squares
        return estimate

    def _draws(self, seen: NDArray[np.float64], column: int) -> list[design.Draw]:
        draws, name = [], ("count", "square_metres")[column]
        for sample in self.samples:
            own, seen = seen[: len(sample.squares), column], seen[len(sample.squares) :]
            if len(own):
                facts = np.array([(each.chance, getattr(each.expected, name)) for each in sample.squares[: len(own)]])
                in_all = getattr(sample.expected, name)
                draws.append(design.Draw(sample.among, len(sample.squares), in_all, facts[:, 0], facts[:, 1], own))
        return draws

    def _marked_area(self, cell: Cell) -> Any:
        """Where a "yes" and a "no" overlap, the smaller is a correction of the larger."""
        area = shapely.Polygon()
        for mark, shape in sorted(self._marks(cell), key=lambda each: -each[1].area):
            if shape.area and not mark.checked:
                area = area.union(shape) if mark.yes else area.difference(shape)
        return area.intersection(cell.part)

    def _marks(self, cell: Cell) -> list[tuple[Mark, Any]]:
        return [(mark, shapely.make_valid(shape)) for mark, shape in self._answers.within(cell.tile, cell.box)]

    def _cell(self, square: Square) -> Cell:
        part = shapely.from_geojson(square.part, on_invalid="ignore") if square.part else box_of(square.window)
        if not (part and part.is_valid and part.area):
            raise InvalidInputError("The finder's sample is damaged. Copy the finder again.")
        return Cell(part, self.tile_at(square.content_hash, part.centroid))


def box_of(at: Window) -> Any:
    return shapely.box(at.x, at.y, at.x + at.width, at.y + at.height)


def add_estimate(request: pb.SurveyRequest, ground: Ground, database: Database, into: pb.SurveyResponse) -> None:
    """Or a note that says why there is none. Squares count in their order, as those that a person skips may differ."""
    checking = Checking(request.sought, request.samples, ground, database)
    if not checking.samples:
        into.notes.append(
            f"The finder's sample is stale, so there is no estimate: {_why_stale(request, checking)} {_AGAIN}"
        )
        return
    checked = list(map(checking.is_checked, checking.cells))
    into.unchecked_squares = checked.count(False)
    if count := len(list(itertools.takewhile(bool, checked))):
        into.estimate.CopyFrom(checking.estimate(count, into.confirmed))
    if waiting := sum(checked[count:]):
        into.notes.append(
            f"Square {count + 1} of the sample is not checked, so {waiting:,} after it cannot count yet: passing over "
            "a square would bias the estimate. Answer it 'checked', and teach that."
        )
    elif not count:
        into.notes.append(
            f"The finder's sample of {len(checked):,} is not checked yet, so there is no estimate. Answer its squares "
            "'checked', and give that file to 'skycaption teach' with --marks."
        )


def _why_stale(request: pb.SurveyRequest, checking: Checking) -> str:
    latest = request.samples[-1]
    if latest.ground == checking.fingerprint:
        return f"it was drawn for {'areas' if latest.extended else 'objects'}."
    if latest.ground.partition("-")[2] != checking.fingerprint.partition("-")[2]:
        return "it was drawn from another area."
    return "imagery has been added, changed or removed since it was drawn, or the filter takes in other imagery."
