"""The searched ground source by source, with each place in one of them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.grid.coverage import Patch, pixel_shape
from matcher_svc.grid.extents import Extents, runs_of
from matcher_svc.grid.tiles import PlacedTile, mapped
from matcher_svc.things.ground import Ground
from matcher_svc.things.placing import areas_of
from skycaption.matcher.v1.matcher_pb2 import Sought


@dataclass(frozen=True, slots=True)
class Sheet:
    """One source's tiles, its `own` ground in its pixels, and what of that is `inside` the search's areas.

    `anchors` are tiles that place the ground round them.
    """

    tiles: Extents
    own: Any
    inside: Any
    anchors: Sequence[PlacedTile]


def fingerprint(ground: Ground, sought: Sought) -> str:
    """That of the imagery, a dash, and that of the areas. Renaming a source changes neither."""
    tiles, digests = ground.tiles, []
    for run in runs_of(tiles.sources):
        where = np.unique(np.column_stack([tiles.pixels[run], tiles.days[run]]), axis=0).astype("<f8").tobytes()
        digests.append(hashlib.sha256(ground.sources[tiles.sources[run[0]]].content_hash.encode() + where).digest())
    digests += [b"all dates"] * (sought.all_dates and len(np.unique(tiles.days)) > 1)
    corners = (np.unique(shapely.get_coordinates(area).round(7), axis=0) for area in areas_of(sought))
    parts = digests, [each.astype("<f8").tobytes() for each in corners]
    return "-".join(hashlib.sha256(b"".join(sorted(each))).hexdigest()[:16] for each in parts)


def sheets_of(ground: Ground, sought: Sought, database: Database) -> Iterator[Sheet]:
    """Nodata, cloud and what later imagery shows are left out. Where sources of one day overlap, the finer has it."""
    patches, areas = ground.coverage.patches(database), areas_of(sought)
    tree, by_source = shapely.STRtree([each.shape for each in patches]), defaultdict[int, list[Patch]](list)
    for patch in patches:
        by_source[patch.tiles.sources[0]].append(patch)
    runs = runs_of(ground.tiles.sources)
    firsts = places.places_by_key(database, [int(ground.tiles.keys[run[0]]) for run in runs])
    ranks = {key: (np.log(own[0].tiles.pixel_metres[0]).round(1), key) for key, own in by_source.items()}
    for tiles in (ground.tiles[run] for run in runs if ground.tiles.keys[run[0]] in firsts):
        key, taken, outside = tiles.sources[0], [], []
        for patch in by_source[key]:
            near = (patches[at] for at in tree.query(patch.shape) if _share_a_day(patch, patches[at]))
            rivals = [each.visible for each in near if ranks[each.tiles.sources[0]] < ranks[key]]
            taken += [_in_pixels(patch, patch.shape.intersection(each)) for each in (*rivals, patch.later) if each]
            taken.append(_in_pixels(patch, patch.shape.difference(patch.visible)))
            outside += [_in_pixels(patch, patch.shape.difference(area)) for area in areas]
        anchors = [each.anchor for each in by_source[key]] or [PlacedTile(firsts[tiles.keys[0]])]
        own = _without(shapely.union_all([pixel_shape(tiles.pixels[run]) for run in runs_of(tiles.sides)]), taken)
        yield Sheet(tiles, own, _without(own, outside), anchors)


def _share_a_day(one: Patch, other: Patch) -> bool:
    return bool(one.tiles.exact[0] and other.tiles.exact[0] and one.tiles.days[0] == other.tiles.days[0])


def _in_pixels(patch: Patch, shape: Any) -> Any:
    back = np.linalg.inv(patch.anchor.to_earth)
    return shapely.make_valid(shapely.transform(shape, lambda points: mapped(points, back)))


def _without(whole: Any, parts: Sequence[Any]) -> Any:
    """Nor the slivers that rounding leaves between the parts."""
    if not any(parts):
        return whole
    rest = whole.difference(shapely.union_all([part for part in parts if part.area]))
    return rest.buffer(-1, join_style="mitre").buffer(1, join_style="mitre")
