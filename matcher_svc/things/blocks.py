"""Cuts ground into the detector's windows, at each scale that is needed, and those into blocks."""

import bisect
import copy
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.grid.boxes import Boxes, by_block
from matcher_svc.grid.extents import Extents
from matcher_svc.grid.groups import Rank, rank_of, reached, regions_of
from matcher_svc.grid.planes import Plane
from matcher_svc.grid.tiles import PlacedTile, mapped
from skycaption.common.v1.archive_pb2 import Window
from skycaption.common.v1.things_pb2 import Cutout, EncodedThingQuery
from skycaption.ingest.tiles import PREVIEW_SIDE
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.model.detection import (
    FINER,
    LONGEST_LENGTH,
    SCALE_STEP,
    WINDOW,
    area_zoom,
    first_zoom,
    lengths_in_pixels,
)

SPAN = 4
"""A block is this many of its finest windows a side."""

DISTRICT = 8
"""Blocks are read in squares of this many a side, so that the windows which neighbours share are still remembered."""

_STRIDE, _SNUG = 384, 0.84
_MOST_SCALES = 4
_UNKNOWN_LONGEST = 1000
# The stored pictures will do if they have this share of the detail that a window can use.
_ENOUGH_DETAIL = 0.8


class Region:
    """Tiles that touch, on one plane. Its windows are spread evenly over all of it, whichever block asks."""

    def __init__(self, tiles: Extents, anchor: PlacedTile, query: EncodedThingQuery, *, on_earth: bool) -> None:
        self.tiles, self.anchor, self.on_earth = tiles, anchor, on_earth or bool(np.ptp(tiles.sources))
        self.boxes = self._boxes_of(tiles)
        self.low, self.high = self.boxes[:, :2].min(0), self.boxes[:, 2:].max(0)
        self.wanted = tiles.scores >= query.least_tile_score
        self.lengths = lengths_in_pixels(query.size, anchor.pixel_metres)
        side, self.is_sized = max(anchor.window.width, anchor.window.height), bool(self.lengths or query.extended)
        by_scale = query.extended and not self.lengths
        self.zooms = [area_zoom(anchor.pixel_metres, side) if by_scale else self._snug(first_zoom(self.lengths, side))]
        longest = self.lengths[1] if self.lengths else _UNKNOWN_LONGEST / self.zooms[0]
        while len(self.zooms) < (1 if query.extended else _MOST_SCALES) and self.zooms[-1] * longest > LONGEST_LENGTH:
            if self.zooms[-1] * (self.high - self.low).max() <= WINDOW + 1:
                break
            self.zooms.append(self._snug(self.zooms[-1] / SCALE_STEP))
        counts = np.ceil(np.array([len(each) for each in self.starts(self.zooms[0])]) / SPAN)
        self.side = (self.high - self.low) / counts
        self.counts = counts.astype(int)

    def _snug(self, zoom: float) -> float:
        """A little less, if a small picture then needs a whole row or column of windows fewer."""
        counts = np.array([len(each) for each in self.starts(zoom)])
        fitting = (WINDOW + (counts - 2) * _STRIDE) / (self.high - self.low)
        return float(fitting[(counts > 1) & (counts <= 3) & (fitting >= _SNUG * zoom)].min(initial=zoom))

    def _boxes_of(self, tiles: Extents) -> NDArray[np.float64]:
        if not self.on_earth:
            return tiles.pixels
        degrees = tiles.degrees[:, [0, 1, 2, 1, 0, 3, 2, 3]].reshape(-1, 2)
        corners = mapped(degrees, np.linalg.inv(self.anchor.to_earth)).reshape(-1, 4, 2)
        return np.hstack([corners.min(1), corners.max(1)]).round()

    def over(self, tiles: Extents) -> "Region":
        """The same windows and blocks, over another date's tiles."""
        twin = copy.copy(self)
        twin.tiles, twin.boxes, twin.wanted = tiles, self._boxes_of(tiles), np.ones(len(tiles), np.bool_)
        vars(twin).pop("tree", None)
        return twin

    def starts(self, zoom: float) -> list[NDArray[np.float64]]:
        """Those of the windows, across and down."""
        spare = np.maximum(self.high - self.low - WINDOW / zoom, 0)
        counts = np.ceil(spare * zoom / _STRIDE - 1e-6).astype(int) + 1
        return [np.linspace(0, *each).round() + low for *each, low in zip(spare, counts, self.low, strict=True)]

    def windows(self) -> float:
        """About how many it needs."""
        share = min(
            1, np.prod(self.boxes[:, 2:] - self.boxes[:, :2], 1)[self.wanted].sum() / np.prod(self.high - self.low)
        )
        return sum(math.ceil(share * math.prod(map(len, self.starts(zoom)))) for zoom in self.zooms)

    def blocks(self) -> Iterator["Block"]:
        """Those that have a wanted tile. Districts rank by their best tile, and so do the blocks within one."""
        best = np.argsort(-self.tiles.scores, kind="stable")[: self.wanted.sum()]
        corners = (self.boxes[best] - [0, 0, 0.5, 0.5]).reshape(-1, 2)
        spans = ((corners - self.low) // self.side).clip(0, self.counts - 1).astype(int).reshape(-1, 4)
        districts: dict[int, list[tuple[int, tuple[int, int]]]] = defaultdict(list)
        for (column, row), own in by_block(spans).items():
            districts[row // DISTRICT * int(self.counts[0]) + column // DISTRICT].append((own[0], (column, row)))
        windows = math.prod(map(len, self.starts(self.zooms[0]))) / self.counts.prod()
        for district, members in districts.items():
            at = best[min(members)[0]]
            for turn, (_, place) in enumerate(sorted(members)):
                rank = -float(self.tiles.scores[at]), int(self.tiles.keys[at]), district * DISTRICT**2 + turn
                yield Block(rank, self, place, windows)

    @cached_property
    def tree(self) -> Boxes:
        return Boxes(self.boxes)


class Block(NamedTuple):
    """`place` is its column and row, and `windows` its share of the region's finest."""

    rank: Rank
    region: Region
    place: tuple[int, int]
    windows: float


class Blocks:
    """With `on_earth`, even the tiles of one source are laid out by their places, so that another can join them."""

    def __init__(
        self,
        tiles: Extents,
        query: EncodedThingQuery,
        planned: pb.Planned,
        database: Database,
        *,
        on_earth: bool = False,
    ) -> None:
        self._database, self._planned = database, planned
        parts = [tiles[members] for members in regions_of(tiles)]
        parts = [part for part in parts if part.scores.max() >= query.least_tile_score]
        # Rounded, so that the choice among tiles of one size does not hang on their last digits.
        keys = [int(part.keys[np.round(np.log(part.pixel_metres + 1e-9), 1).argmin()]) for part in parts]
        rows = places.places_by_key(database, keys)
        self.regions = [
            Region(part, PlacedTile(rows[key]), query, on_earth=on_earth)
            for part, key in zip(parts, keys, strict=True)
            if key in rows
        ]
        self.all = sorted((block for region in self.regions for block in region.blocks()), key=_rank)
        self.windows = round(sum(region.windows() for region in self.regions))

    def stored_too_coarse(self) -> bool:
        return any(_is_too_coarse(region.anchor, region.zooms[0]) for region in self.regions)

    def page(
        self,
        after: pb.GroupCursor,
        reply: pb.ListBlocksResponse | pb.ListBlockPairsResponse,
        is_full: Callable[[], bool],
    ) -> Iterator[Block]:
        """Those that follow the cursor, until they have its `windows` and the reply is full. It gets `planned`."""
        reply.planned.CopyFrom(self._planned)
        done, listed = bisect.bisect(self.all, rank_of(after), key=_rank), 0.0
        while done < len(self.all) and (listed < after.windows or not is_full()):
            yield self.all[done]
            done, listed = done + 1, listed + self.all[done].windows

    def message(self, block: Block, *, closer: bool) -> tuple[pb.Block, list[int]]:
        """With the keys of its tiles."""
        region, place = block.region, np.array(block.place)
        bounds = np.concatenate([region.low + place * region.side, region.low + (place + 1) * region.side])
        zooms = region.zooms if region.is_sized else [*region.zooms, FINER * region.zooms[0]]
        squares = [(zoom, *each) for zoom in zooms for each in _squares(region, zoom, bounds)]
        keys = region.tiles.keys[sorted({at for *_, members in squares for at in members.tolist()})].tolist()
        rows = places.places_by_key(self._database, keys)
        plane = Plane(region.anchor, list(map(PlacedTile, rows.values())), on_earth=region.on_earth)
        positions = {key: position for position, key in enumerate(rows)}
        message = pb.Block(anchor=region.anchor.row.id, on_earth=region.on_earth, bounds=bounds.tolist())
        message.reached.CopyFrom(reached(block.rank, bisect.bisect(self.all, block.rank, key=_rank), len(self.all)))
        for zoom, square, members in squares:
            shown = [positions[key] for key in region.tiles.keys[members].tolist() if key in positions]
            frame = pb.Frame(x=square[0], y=square[1], zoom=zoom, items=[plane.tiles[at].row.id for at in shown])
            if zoom in region.zooms:
                frame.cutouts.extend(_cutouts(plane, shown, square, zoom, closer=closer))
                message.frames.append(frame)
                continue
            for base in (each for each in message.frames if each.zoom == region.zooms[0]):
                corner = np.array([base.x, base.y])
                if (corner < square[2:]).all() and (corner + WINDOW / base.zoom > square[:2]).all():
                    frame.cutouts.extend(base.cutouts)
            message.finer.append(frame)
        return message, keys


def _rank(block: Block) -> Rank:
    return block.rank


def _squares(region: Region, zoom: float, bounds: NDArray[np.float64]) -> Iterator[tuple[Any, NDArray[np.intp]]]:
    """The bounds of each window that reaches into those bounds and shows a wanted tile, and the tiles that it shows."""
    side, lines = WINDOW / zoom, enumerate(region.starts(zoom))
    across, down = (starts[(starts + side > bounds[axis]) & (starts < bounds[axis + 2])] for axis, starts in lines)
    for y, x in itertools.product(down.tolist(), across.tolist()):
        members = region.tree.meeting(np.array([(x + 0.1, y + 0.1, x + side - 0.1, y + side - 0.1)]))
        if region.wanted[members].any():
            yield np.array([x, y, x + side, y + side]), members


def _is_too_coarse(tile: PlacedTile, zoom: float) -> bool:
    return PREVIEW_SIDE / max(tile.window.width, tile.window.height) < _ENOUGH_DETAIL * min(zoom, 1)


def _cutouts(plane: Plane, shown: list[int], square: Any, zoom: float, *, closer: bool) -> Iterator[Cutout]:
    by_source: dict[tuple[str, str], list[int]] = {}
    for at in shown:
        by_source.setdefault((plane.tiles[at].row.source, plane.tiles[at].row.namespace), []).append(at)
    for (source, namespace), own in by_source.items():
        own_zoom = zoom * math.sqrt(abs(np.linalg.det(plane.to_plane[own[0]])))
        if closer or _is_too_coarse(plane.tiles[own[0]], own_zoom):
            corners = plane.in_source(square[[0, 1, 2, 1, 0, 3, 2, 3]].reshape(-1, 2), own[0])
            edges = np.vstack([plane.tiles[at].pixel_corners for at in own])
            low = np.maximum(np.floor(corners.min(0)), edges.min(0)).astype(int).tolist()
            width, height = (np.minimum(np.ceil(corners.max(0)), edges.max(0)) - low).astype(int).tolist()
            if min(width, height) > 0:
                window = Window(x=low[0], y=low[1], width=width, height=height)
                side = math.ceil(max(width, height) * min(own_zoom, 1))
                yield Cutout(source=source, namespace=namespace, window=window, side=side)
