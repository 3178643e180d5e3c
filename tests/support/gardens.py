"""Green ground with red roofs at known places, which even the tiny model can be taught to find."""

import math

import numpy as np
from affine import Affine
from PIL import Image, ImageDraw
from rasterio.warp import transform

from skycaption import Mark, Tiling
from skycaption.model.detection import WINDOW
from tests.support.rasters import UTM, utm_grid, write_raster

TILING = Tiling("64px")
ROOFS = [(40, 40), (168, 24), (104, 104), (232, 88), (24, 168), (152, 216), (216, 168)]
"""The middles of those in `teach_roofs`, in pixels."""

RED = (190, 50, 40)


def garden(roofs, size=(256, 256), seed=0, side=30):
    pixels = np.random.default_rng(seed).normal((30, 110, 40), 4, (size[1], size[0], 3))
    for x, y in roofs:
        pixels[max(y - side // 2, 0) : y + side // 2, max(x - side // 2, 0) : x + side // 2] = RED
    return pixels.clip(1, 254).astype(np.uint8)


def drawn(*shapes):
    picture = Image.fromarray(garden([], (WINDOW, WINDOW)))
    for shape, colour in shapes:
        ImageDraw.Draw(picture).polygon(shape.exterior.coords, colour)
    return np.asarray(picture)


def iou(shape, other):
    return shape.intersection(other).area / shape.union(other).area


def write_garden(path, pixels, left=0, top=0, day=1):
    """At 0.5 m, with its corner so many pixels from that of the grid."""
    tags = {"TIFFTAG_DATETIME": f"2024:05:{day:02} 12:00:00"}
    return write_raster(path, pixels, transform=utm_grid(0.5) @ Affine.translation(left, top), tags=tags)


def on_earth(x, y):
    """The longitude and latitude of a pixel of the grid."""
    east, north = utm_grid(0.5) @ (x, y)
    (longitude,), (latitude,) = transform(UTM, "EPSG:4326", [east], [north])
    return longitude, latitude


def teach_roofs(client, folder):
    """Indexes a garden far from the grid's corner, and teaches five of its roofs with no words and no "no"."""
    path = write_garden(folder / "lesson.tif", garden(ROOFS), left=10_000)
    client.index(path, tiling=TILING)
    return client.teach(marks=[Mark(True, str(path), x, y) for x, y in ROOFS[:5]])


def assert_one_at_each(things, expected, within=8):
    found = [(thing.x, thing.y) for thing in things]
    assert len(found) == len(expected), found
    assert all(sum(math.dist(point, at) <= within for point in found) == 1 for at in expected), found
