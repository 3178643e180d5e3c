"""Which file of a delivery says where a scene has cloud."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from skycaption.imagery import cloud_names
from skycaption.imagery.discovery.products import part_of
from skycaption.imagery.storage import files
from skycaption.imagery.types import CloudMask, Location

_BARE_BAND = re.compile(r"(?:sr_)?b\d+|red|tci|visual")


def cloud_mask_of(location: Location) -> CloudMask | None:
    """The one that a catalog named, or else the one among the files of its scene."""
    if location.clouds:
        return location.clouds._replace(location=replace(location.clouds.location, signed=location.signed))
    if location.remote:
        return None
    folder, name = os.path.split(location.address)
    stem = name.lower().rpartition(".")[0]
    for near in _folders_near(folder):
        masks = _masks_in(near, files.listing(near))
        if (
            masks
            and (scene := next((each for each in _scenes_of(stem, location.address) if each in masks), None))
            is not None
        ):
            return masks[scene]
    return None


def _scenes_of(stem: str, path: str) -> Iterator[str]:
    """field_cloudmask.tif is of field.tif and of field_red.tif, but not of field_2024.tif."""
    yield stem
    if part := part_of(path):
        yield from reversed([stem[: gap.start()] for gap in re.finditer(r"[_. -]", stem)])
        if part.certain or _BARE_BAND.fullmatch(stem):
            yield ""


def _folders_near(folder: str) -> Iterator[str]:
    """Sentinel-2 keeps its masks apart from its bands."""
    yield folder
    above, name = os.path.split(folder)
    if re.fullmatch(r"R\d0m", name):
        yield from (f"{above}/R20m", f"{above}/R60m")
    elif name == "IMG_DATA":
        yield f"{above}/QI_DATA"
    elif name.startswith("SENTINEL2"):
        yield f"{folder}/MASKS"


@lru_cache(maxsize=16)
def _masks_in(folder: str, listing: files.Listing) -> dict[str, CloudMask]:
    """By how the names of their scenes' files start."""
    masks: dict[str, CloudMask] = {}
    names = sorted(name for name in listing.sizes if cloud_names.HINT.search(name))
    for code, pattern in cloud_names.NAMES.items():
        for name in names:
            if found := pattern.fullmatch(name.lower()):
                path = f"{folder}/{name}"
                masks.setdefault(found["scene"] or "", CloudMask(Location(path, path), code))
    return masks
