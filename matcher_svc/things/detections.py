"""The matcher's part of the detector's work: it lists the blocks, draws their windows, and places what was seen."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.grid.drawing import Picture, draw
from matcher_svc.grid.planes import Plane
from matcher_svc.grid.tiles import PlacedTile
from matcher_svc.things.areas import areas_in_block
from matcher_svc.things.ground import Ground
from matcher_svc.things.placing import Placing, best_first
from skycaption import limits
from skycaption.common.v1.things_pb2 import Size, Thing
from skycaption.errors import NotFoundError
from skycaption.ingest.tiles import unpack_window
from skycaption.layers.sameness import distinct, middles
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.model.detection import WINDOW, lengths_in_pixels
from skycaption.rpc import wire

WINDOWS_A_PAGE = 12

# In a window's pixels.
_AT_EDGE = 5
_TOO_LONG = 1.6
# A coarser window speaks only for what is at least this long at the next finer scale (Singh and Davis 2018, SNIP).
# It takes a house with its garden, or a copse, for a small building.
_LONG_FOR_FINER = 100


class _Seen(NamedTuple):
    """`cut` says that its window ends within it, where the imagery does not."""

    shape: Any
    match: float
    zoom: float
    cut: bool


def list_blocks(request: pb.ListBlocksRequest, ground: Ground) -> pb.ListBlocksResponse:
    reply = pb.ListBlocksResponse()

    def is_full() -> bool:
        return sum(len(each.frames) for each in reply.blocks) >= WINDOWS_A_PAGE

    for each in ground.blocks.page(request.after, reply, is_full):
        block, keys = ground.blocks.message(each, closer=request.closer)
        block.superseded = shapely.to_wkb(ground.superseded(keys)) or b""
        reply.blocks.append(block)
    return reply


def draw_windows(block: pb.Block, database: Database) -> pb.DrawWindowsResponse:
    plane, reply = plane_of(block, database), pb.DrawWindowsResponse()
    positions = {tile.row.id: position for position, tile in enumerate(plane.tiles)}
    for frame in block.frames:
        shown = [positions[id] for id in frame.items if id in positions]
        first = {plane.tiles[at].row.source: at for at in reversed(shown)}
        read = [each for each in frame.cutouts if each.jpeg and each.source in first]
        stored = [at for at in shown if all(each.source != plane.tiles[at].row.source for each in read)]
        pictures = stored_pictures(plane, stored, database) + [
            Picture(each.jpeg, unpack_window(each.window), plane.to_plane[first[each.source]]) for each in read
        ]
        window = draw(pictures, (frame.x, frame.y), frame.zoom, (WINDOW, WINDOW))
        reply.windows.append(wire.pack_pixels(np.asarray(window)))
    return reply


def stored_pictures(plane: Plane, tiles: Iterable[int], database: Database) -> list[Picture]:
    """Those of the plane's tiles at these positions, in the order to draw them: the finest lie on top."""
    ordered = sorted(tiles, key=lambda at: -round(np.log(plane.outlines[at].area), 1))
    jpegs = places.previews_by_key(database, [plane.tiles[at].row.key for at in ordered])
    return [
        Picture(jpeg, plane.tiles[at].window, plane.to_plane[at])
        for at in ordered
        if (jpeg := jpegs.get(plane.tiles[at].row.key))
    ]


def place_things(request: pb.PlaceThingsRequest, database: Database) -> pb.PlaceThingsResponse:
    block, sought = request.block, request.sought
    plane, placing = plane_of(block, database), Placing(sought)
    superseded, things = shapely.from_wkb(block.superseded or None), list[Thing]()
    if sought.query.extended and plane.tiles:
        previews = places.previews_by_key(database, [tile.row.key for tile in plane.tiles])
        for shape, point, match in areas_in_block(block, plane, previews, placing.answers, sought.min_match):
            things += placing.area(plane, shape, point, plane.home(point)[0], match, superseded)
        return pb.PlaceThingsResponse(things=sorted(things, key=best_first))
    for shape, match in objects_in(block, plane, sought.query.size, sought.min_match):
        home, outside = plane.home(middle := middles(shape))
        if not block.bounds or (outside <= 1 and owns(block, middle)):
            things += placing.found(plane, shape, home, match, superseded, outlined=match >= limits.DEFAULT_DOUBTFUL)
    return pb.PlaceThingsResponse(things=sorted(things, key=best_first))


def objects_in(block: pb.Block, plane: Plane, size: Size, least: float) -> Iterator[tuple[Any, float]]:
    """The shape and match of each that the block's windows show, whether or not the block owns it."""
    lengths = lengths_in_pixels(size, plane.anchor.pixel_metres)
    shortest = size.least_metres / (plane.anchor.pixel_metres or np.inf)
    for shape, match in _each_once(_seen(block, plane, least)) if plane.tiles else ():
        left, top, right, bottom = shape.bounds
        is_too_long = lengths and max(right - left, bottom - top) > _TOO_LONG * lengths[1]
        if not is_too_long and 2 * shapely.minimum_bounding_radius(shape) >= shortest:
            yield shape, match


def owns(block: pb.Block, middle: Any) -> bool:
    left, top, right, bottom = block.bounds
    return bool(left <= middle.x < right and top <= middle.y < bottom)


def plane_of(block: pb.Block, database: Database) -> Plane:
    """What has been removed since the block was listed is left out."""
    ids = sorted({block.anchor, *(id for frame in block.frames for id in frame.items)})
    tiles = {row.id: PlacedTile(row) for row in places.places_by_id(database, ids)}
    if block.anchor not in tiles:
        raise NotFoundError(f"The archive no longer has the item {block.anchor.hex()}. Find the things again.")
    shown = {id for frame in block.frames for id in frame.items}
    return Plane(tiles[block.anchor], [tiles[id] for id in ids if id in shown & tiles.keys()], on_earth=block.on_earth)


def _seen(block: pb.Block, plane: Plane, least: float) -> Iterator[_Seen]:
    low, high = np.reshape(shapely.total_bounds(plane.outlines), (2, 2))
    zooms = {frame.zoom for frame in block.frames}
    for frame in block.frames:
        shortest = _LONG_FOR_FINER / min((zoom for zoom in zooms if zoom > frame.zoom), default=np.inf)
        corner, margin = np.array([frame.x, frame.y]), _AT_EDGE / frame.zoom
        near, far = corner + margin, corner + WINDOW / frame.zoom - margin
        near, far = np.where(near < low + 2 * margin, -np.inf, near), np.where(far > high - 2 * margin, np.inf, far)
        for each in frame.seen.found:
            if each.match >= min(least, limits.DEFAULT_DOUBTFUL):
                ring = corner + wire.unpack_vector(each.ring).reshape(-1, 2) / frame.zoom
                if np.ptp(ring, axis=0).max() >= shortest and not _is_the_picture(ring, low + margin, high - margin):
                    yield _Seen(shapely.Polygon(ring), each.match, frame.zoom, ((ring < near) | (ring > far)).any())


def _is_the_picture(ring: Any, low: Any, high: Any) -> bool:
    """On the blank ground of a coarse window, a small picture looks like an object. It ends where the imagery does."""
    sides = (ring.min(0) < low).sum() + (ring.max(0) > high).sum()
    return bool(sides >= 3 and shapely.Polygon(ring).area > np.prod(high - low) / 2)


def _each_once(views: Iterable[_Seen]) -> Iterator[tuple[Any, float]]:
    """The likeliest view of each thing. If its window cut it, a whole view gives the shape, or else all of them do."""
    seen = sorted(views, key=lambda each: -each.match)
    things = []
    for first, *others in distinct([each.shape for each in seen]):
        best, shape = seen[first], seen[first].shape
        if best.cut:
            likely = [seen[at] for at in others if seen[at].match >= limits.DEFAULT_DOUBTFUL]
            whole = (each.shape for each in likely if not each.cut and each.shape.area > shape.area)
            parts = [each.shape for each in (best, *likely) if each.zoom == best.zoom]
            shape = next(whole, None) or shapely.union_all(shapely.make_valid(parts))
        things.append((shape, best.match))
    return (things[first] for first, *_ in distinct([shape for shape, _ in things]))
