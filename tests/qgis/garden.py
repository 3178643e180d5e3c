"""Places in the served garden, and what the panel shows of it."""

import shapely
from affine import Affine
from rasterio.warp import transform_bounds

from tests.support.gardens import ROOFS, on_earth
from tests.support.rasters import UTM, utm_grid

GARDEN = utm_grid(0.5) @ Affine.translation(10_000, 0)


def place(x, y):
    return on_earth(10_000 + x, y)


def roof(number):
    return place(*ROOFS[number])


def box_in(crs, left=0, top=0, right=256, bottom=256):
    """Of the garden's pixels."""
    return transform_bounds(UTM, crs, *GARDEN @ (left, bottom), *GARDEN @ (right, top))


def roofs_in(layer):
    shapes = shapely.from_wkt([row["wkt"] for row in layer["rows"]])
    found = [number for number in range(len(ROOFS)) if shapely.contains_xy(shapes, *roof(number)).any()]
    assert len(found) == len(shapes), [(row["x"], row["y"], row["box"]) for row in layer["rows"]]
    return found


def ask(qgis, tab, words):
    qgis.choose("tabs", tab)
    qgis.type_in("question.words", words)
    return qgis.press("go")


def layer_named(qgis, name):
    return next(each for each in qgis.layers() if each["name"] == name)


def found_layer(qgis):
    """The latest that has no doubtful or rejected things."""
    return next(each for each in qgis.layers() if not each["name"].endswith(")"))


def find_roofs(qgis, finder):
    qgis.look_at("EPSG:3857", *box_in("EPSG:3857", -20, -20, 276, 276))
    qgis.press("finder.load", [finder])
    said = qgis.press("go")
    assert said.startswith("Found 7 things"), said
    return said
