"""One piece of ground, and flights over it that do not line up."""

import numpy as np
from affine import Affine
from PIL import Image
from rasterio.warp import Resampling, reproject, transform_bounds, transform_geom
from shapely.geometry import box, mapping, shape

from tests.support.rasters import ORIGIN, UTM, utm_grid, write_raster
from tests.support.tiny_model import SCENES


def paint(ground, name, left, top, width, height, seed=0):
    """A patch of one kind of scene, mottled so that it has a pattern at the scale of cells."""
    rng = np.random.default_rng([seed, left, top])
    mottle = Image.fromarray(rng.normal(0, 9, (height // 4 + 1, width // 4 + 1)).astype(np.float32))
    shades = np.asarray(mottle.resize((width, height), Image.Resampling.BICUBIC))[..., None]
    ground[top : top + height, left : left + width] = (SCENES[name][0] + shades).clip(8, 247)
    return ground


def landscape(width=256, height=192):
    """Forest, with a lake. A pixel is a metre."""
    return paint(
        paint(np.zeros((height, width, 3), np.uint8), "forest", 0, 0, width, height), "harbour", 16, 16, 48, 48
    )


def fly(path, ground, day, *, metres=1.0, crs=UTM, turn=0, error=(0, 0), part=None, scale=1.0):
    """A GeoTIFF of a `part` of the ground, whose pixels are `scale` metres. It is out of place by `error` metres."""
    left, top, width, height = part or (0, 0, *ground.shape[1::-1])
    pixels = np.moveaxis(ground[top : top + height, left : left + width], -1, 0)
    true = Affine.translation(*error) @ utm_grid(scale) @ Affine.translation(left, top)
    west, south, east, north = transform_bounds(UTM, crs, *true @ (0, height), *true @ (width, 0))
    columns, rows = round(width * scale / metres), round(height * scale / metres)
    grid = Affine((east - west) / columns, 0, west, 0, (south - north) / rows, north)
    grid @= Affine.rotation(turn, (columns / 2, rows / 2))
    flown = np.zeros((3, rows, columns), np.uint8)
    reproject(pixels, flown, true, src_crs=UTM, dst_transform=grid, dst_crs=crs, resampling=Resampling.bilinear)
    tags = {"ACQUISITION_DATE": day} if day else None
    return write_raster(path, np.moveaxis(flown, 0, -1), crs=crs, transform=grid, tags=tags, nodata=0)


def relit(ground, gamma=0.8, gains=(1.06, 1.0, 0.92)):
    return (255 * (ground / 255) ** gamma * gains).clip(1, 254).astype(np.uint8)


def on_ground(left, top, width, height):
    """That rectangle of the ground, in longitude and latitude."""
    west, north = ORIGIN[0] + left, ORIGIN[1] - top
    return shape(transform_geom(UTM, "EPSG:4326", mapping(box(west, north - height, west + width, north))))


def lies_on(outline, truth):
    """Cells are blurred, so an outline may lack the outermost of them."""
    found = shape(outline)
    return found.intersection(truth).area > max(0.9 * found.area, 0.4 * truth.area)
