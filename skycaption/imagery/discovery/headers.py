"""The little of a file's header that tells whether its name is to be believed."""

from contextlib import closing
from functools import lru_cache
from typing import NamedTuple

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage import files
from skycaption.imagery.storage.drivers import format_of
from skycaption.imagery.storage.formats import PHONE_FORMATS
from skycaption.imagery.types import Location


class Header(NamedTuple):
    size: tuple[int, int]
    bands: int
    """Without alpha."""

    dtype: str
    bounds: tuple[float, ...] | None
    band_name: str
    """As a multispectral camera tags it."""


def header_of(path: str) -> Header | None:
    """None if it cannot be read, which is reported when the file is indexed."""
    try:
        return _read(path, files.status(path).version)
    except UnreadableImageError:
        return None


@lru_cache(maxsize=100_000)
def _read(path: str, _version: str) -> Header | None:
    from skycaption.imagery.decode.gdal import Dataset

    kind = format_of(path)
    if kind in PHONE_FORMATS:
        return None
    with closing(Dataset(Location(path, path), kind)) as dataset, dataset.access() as raster:
        bands = sum(colour.name != "alpha" for colour in raster.colorinterp)
        bounds = None if raster.transform.is_identity else tuple(raster.bounds)
        name = dataset.tags.text("Camera:BandName", "drone-dji:BandName")
        return Header((raster.width, raster.height), bands, raster.dtypes[0], bounds, name)
