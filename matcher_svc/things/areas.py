"""Joins what the detector drew in a block's windows, and cuts that into areas."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image
from rasterio.features import rasterize

from matcher_svc.grid.coverage import blank_part
from matcher_svc.grid.planes import Plane
from matcher_svc.grid.tiles import PlacedTile, mapped
from matcher_svc.things.answers import Answers
from matcher_svc.things.regions import stretches_in
from skycaption.layers.lessons import DOT_PIXELS, marked_ground
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.model.detection import WINDOW

# In the windows' pixels: the least area and the least hole, and how far from its edge a window is fully trusted.
_LEAST_PIXELS, _FEATHER = 24, 48
# So that no pixel falls between two sheets that meet.
_OVERHANG = 0.25
_TRUST = np.minimum(np.arange(1, WINDOW + 1), np.arange(WINDOW, 0, -1)).clip(max=_FEATHER).astype(np.float32)


def areas_in_block(
    block: pb.Block, plane: Plane, previews: dict[int, bytes], answers: Answers, least: float
) -> Iterator[tuple[Any, Any, float]]:
    """The shape of each on the plane, a point well inside it, and its match. They end at the block's bounds."""
    zoom = block.frames[0].zoom
    corner, far = np.round(np.reshape(block.bounds, (2, 2)) * zoom).astype(int)
    if (far <= corner).any():
        return
    chances = joined(block.frames, corner, far)

    def on_grid(shape: Any, tile: int) -> Any:
        return shapely.transform(shape, lambda points: mapped(points, plane.to_plane[tile]) * zoom - corner)

    tiles = list(enumerate(plane.tiles))
    ground = [on_grid(_shown(tile, previews.get(tile.row.key)), at) for at, tile in tiles]
    shown = _burnt([(each.buffer(_OVERHANG, join_style="mitre"), 1) for each in ground], chances.shape) > 0
    near = {id(mark): (mark, on_grid(shape, at)) for at, tile in tiles for mark, shape in answers.near(tile)}
    answered = _burnt([(own, 1 + mark.yes) for mark, own in marked_ground(near.values(), DOT_PIXELS)], chances.shape)
    chances = np.where(answered, answered - 1, chances) * shown
    for (x, y), shape, match in stretches_in(chances, ~shown | (answered == 1), _LEAST_PIXELS, _LEAST_PIXELS, least):
        outline, point = shapely.transform([shape, shapely.Point(x, y)], lambda points: (points + 0.5 + corner) / zoom)
        yield outline, point, match


def joined(frames: Iterable[pb.Frame], corner: NDArray[Any], far: NDArray[Any]) -> NDArray[np.float32]:
    """The chances between those corners, in the windows' pixels. Where windows overlap, one fades into the other."""
    sums, weights = np.zeros((2, *(far - corner)[::-1]), np.float32)
    for frame in frames:
        start = np.round(np.array([frame.x, frame.y]) * frame.zoom).astype(int)
        low, high = np.maximum(start, corner), np.minimum(start + WINDOW, far)
        if (low < high).all():
            own, there = (tuple(map(slice, (low - at)[::-1], (high - at)[::-1])) for at in (start, corner))
            trust = np.outer(_TRUST[own[0]], _TRUST[own[1]])
            sums[there] += trust * np.asarray(Image.open(BytesIO(frame.seen.chances), formats=["PNG"]))[own]
            weights[there] += trust
    return np.asarray(sums / weights.clip(1) / 256)


def _shown(tile: PlacedTile, preview: bytes | None) -> Any:
    """The part of it that is not nodata or cloud, in its source's pixels."""
    box = np.concatenate([tile.pixel_corners.min(0), tile.pixel_corners.max(0)])
    blank = blank_part(preview, box) if preview else None
    return shapely.box(*box) if blank is None else shapely.box(*box).difference(blank)


def _burnt(shapes: list[tuple[Any, int]], size: tuple[int, ...]) -> NDArray[np.uint8]:
    return np.asarray(rasterize([each for each in shapes if not each[0].is_empty], size, dtype=np.uint8))
