"""Chips that know their place."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from affine import Affine
from PIL import Image
from rasterio.warp import transform

from skycaption.client.files import replacing
from skycaption.imagery.outlines import locate
from skycaption_app.export.pictures.views import Picture

_CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
# Footprints are rounded to about a centimetre, which must not turn a north-up chip into a rotated one.
_UPRIGHT_METRES = 0.03


class Grid(NamedTuple):
    crs: str
    transform: Affine


def grid_of(picture: Picture) -> Grid | None:
    """In the UTM zone of the place, where so small a piece of any projection is straight. No pixel is resampled."""
    window = picture.window
    corners = _CORNERS * (window.width, window.height) + (window.x, window.y)
    places = [place for x, y in corners.tolist() if (place := locate(picture.footprint, picture.placed, x, y))]
    if not places:
        return None
    crs = _zone(*places[0])
    metres = np.transpose(transform("EPSG:4326", crs, *zip(*places, strict=True)))
    steps = np.linalg.lstsq(np.c_[_CORNERS, np.ones(4)], metres)[0]
    steps[:2][abs(steps[:2]) < _UPRIGHT_METRES] = 0
    return Grid(crs, Affine(*steps.T.ravel()) @ ~Affine.scale(*picture.image.size))


def save_geotiff(image: Image.Image, grid: Grid, path: Path) -> None:
    profile = {"width": image.width, "height": image.height, "count": 3, "dtype": "uint8", "compress": "deflate"}
    with replacing(path) as draft, rasterio.open(draft, "w", driver="GTiff", **profile, **grid._asdict()) as file:
        file.write(np.moveaxis(np.asarray(image.convert("RGB")), -1, 0))


def _zone(longitude: float, latitude: float) -> str:
    """Round the poles it is UPS, whose codes follow those of the sixty zones."""
    number = math.floor((longitude + 180) / 6) % 60 + 1 if -80 <= latitude <= 84 else 61
    return f"EPSG:{(32600 if latitude >= 0 else 32700) + number}"
