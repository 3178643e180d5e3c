"""Scenes that come as one file a band. The red file stands for the scene, and the others lend it their colours."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from skycaption.imagery.decode.bands import COLOURS, colour_in, usual_order
from skycaption.imagery.discovery.headers import Header, header_of
from skycaption.imagery.discovery.products import COLOUR, OTHER, TAGGED, Part, part_of
from skycaption.imagery.storage import files
from skycaption.imagery.storage.formats import RASTER_SUFFIXES, SUFFIXES, suffix_of
from skycaption.imagery.types import Location

_BAND_SUFFIXES = (SUFFIXES | RASTER_SUFFIXES) - {".jpg", ".jpeg", ".vrt"}


def partners_of(location: Location) -> tuple[Location, ...]:
    """The green file and, if there is one, the blue. There are none unless this is the red file of a scene."""
    if location.partners or location.remote:
        return tuple(replace(each, signed=location.signed) for each in location.partners)
    path = location.address
    part = part_of(path)
    if not part or not (part.role in ("red", TAGGED) or part.role.isdecimal()):
        return ()
    folder = os.path.dirname(path)  # noqa: PTH120
    scene = _scenes_in(folder, files.listing(folder)).get((part.scene, part.rank), {})
    red, *others = _visible_bands(scene) or [""]
    return tuple(Location(other, other) for other in others if other) if red == path else ()


def are_bands_of_one_scene(first: Header | None, second: Header | None) -> bool:
    if not (first and second and first.bands == second.bands == 1):
        return False
    if not (first.bounds and second.bounds):
        return first.bounds == second.bounds
    reach = abs(first.bounds[2] - first.bounds[0]) / 100
    return all(math.isclose(*pair, abs_tol=reach) for pair in zip(first.bounds, second.bounds, strict=True))


@lru_cache(maxsize=16)
def _scenes_in(folder: str, listing: files.Listing) -> Mapping[object, dict[str, Part]]:
    scenes: dict[object, dict[str, Part]] = defaultdict(dict)
    for name in sorted(listing.sizes):
        path = f"{folder}/{name}"
        if suffix_of(name) in _BAND_SUFFIXES and (part := part_of(path)) and part.role not in (COLOUR, OTHER):
            scenes[part.scene, part.rank][path] = part
    return scenes


def _visible_bands(scene: Mapping[str, Part]) -> list[str]:
    """Red, green and perhaps blue, or nothing."""
    if len(scene) < 2:
        return []
    by_role = {_tagged_colour(path) if part.role == TAGGED else part.role: path for path, part in scene.items()}
    if "red" not in by_role and not any(part.certain for part in scene.values()):
        by_role = _by_number(by_role)
    if not ("red" in by_role and "green" in by_role):
        return []
    paths = [by_role[colour] for colour in COLOURS if colour in by_role]
    if scene[paths[0]].certain:
        return paths
    red, *others = map(header_of, paths)
    return paths if all(are_bands_of_one_scene(red, other) for other in others) else []


def _tagged_colour(path: str) -> str:
    header = header_of(path)
    return (header and colour_in(header.band_name)) or OTHER


def _by_number(by_role: Mapping[str, str]) -> dict[str, str]:
    """For bands of an unknown sensor. They must have a place, as B2, B3 and B4 may be the sheets of a map."""
    numbers = sorted(int(role) for role in by_role if role.isdecimal())
    header = header_of(by_role[str(numbers[0])]) if len(numbers) >= 3 else None
    if not (header and header.bounds):
        return {}
    merely_counted = numbers == list(range(1, len(numbers) + 1)) and len(numbers) < 9 and "b8a" not in by_role
    order = usual_order(len(numbers), header.dtype == "uint8") if merely_counted else (4, 3, 2)
    paths = {colour: by_role.get(str(number), "") for colour, number in zip(COLOURS, order, strict=True)}
    return paths if all(paths.values()) else {}
