"""The tutorial's data: orthophotos of a few drawn streets at a made-up place, and their parcels."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from affine import Affine

from skycaption.errors import InvalidInputError, disk_errors
from skycaption_app.demo.canvas import Canvas, Point, box
from skycaption_app.demo.gardens import PIXELS_A_METRE, Garden

_CRS, _DAY = "EPSG:32631", "2024-06-14"
_GRID = Affine(0.2, 0, 500_000, 0, -0.2, 5_000_000)
_SHEET = (640, 480)
_SIZE = (2 * _SHEET[0], 2 * _SHEET[1])
_SEEN = (2 * _SIZE[0], 2 * _SIZE[1])
_TURN = 11
# The rest are in metres on the canvas, before it is turned.
_SIDE, _DEPTH, _HALF_STREET = 290, 36, 5
_STREETS = {"Alder Road": 63, "Birch Road": 145, "Cedar Road": 227}
_CROSSING = 168


def draw_neighbourhood(folder: Path) -> None:
    """Writes four sheets in orthos/, parcels.gpkg, and the pools that were drawn in true_pools.gpkg."""
    with disk_errors():
        if folder.exists() and any(folder.iterdir()):
            raise InvalidInputError(f"{folder} is not empty. Name a new folder for the tutorial.")
        (folder / "orthos").mkdir(parents=True)
    canvas = Canvas("neighbourhood", _SIDE * PIXELS_A_METRE)
    _pave(canvas)
    gardens = dict(_lay_out(canvas))
    for step in (Garden.build, Garden.plant):
        for garden in gardens.values():
            step(garden)
    canvas.weather(0.04)
    _write_sheets(np.asarray(canvas.photograph(_TURN, _SEEN, _SIZE)), folder / "orthos")

    flown = shapely.box(*(_GRID @ (0, _SIZE[1])), *(_GRID @ (_SIZE[0], 0)))
    parcels = {address: _on_map(garden.border) for address, garden in gardens.items()}
    pools = {address: _on_map(garden.pool) & flown for address, garden in gardens.items() if garden.pool}
    _write_layer({name: each for name, each in parcels.items() if each.intersects(flown)}, folder / "parcels.gpkg")
    _write_layer({name: each for name, each in pools.items() if each.area}, folder / "true_pools.gpkg")


def _pave(canvas: Canvas) -> None:
    canvas.ground((104, 116, 72), mottle=22)
    for colour, half in (((176, 172, 162), _HALF_STREET), ((100, 100, 102), _HALF_STREET - 1.6)):
        streets = [box(0, y - half, _SIDE, y + half) for y in _STREETS.values()]
        for street in (*streets, box(_CROSSING - half, 0, _CROSSING + half, _SIDE)):
            canvas.draw.polygon([(x * PIXELS_A_METRE, y * PIXELS_A_METRE) for x, y in street], colour)


def _lay_out(canvas: Canvas) -> Iterator[tuple[str, Garden]]:
    """Each garden with its address. Odd numbers are on a street's north side."""
    blocks = ((0, _CROSSING - _HALF_STREET, 8), (_CROSSING + _HALF_STREET, _SIDE, 6))
    for (street, y), (number, away) in product(_STREETS.items(), ((1, -1), (2, 1))):
        for start, end, fences in blocks:
            edges = np.linspace(start, end, fences)
            edges[1:-1] += [canvas.random.uniform(-1.5, 1.5) for _ in edges[1:-1]]
            for left, right in pairwise(edges.tolist()):
                along = canvas.random.choice((1, -1))
                corner = Affine.translation(left if along > 0 else right, y + away * _HALF_STREET)
                place = Affine.scale(PIXELS_A_METRE) @ corner @ Affine.scale(along, away)
                yield f"{number} {street}", Garden(canvas, place, right - left, _DEPTH)
                number += 2


def _on_map(outline: Sequence[Point]) -> shapely.Polygon:
    middle = _SIDE * PIXELS_A_METRE / 2
    turned = Affine.rotation(-_TURN) @ Affine.translation(-middle, -middle)
    to_map = _GRID @ Affine.scale(_SIZE[0] / _SEEN[0]) @ Affine.translation(_SEEN[0] / 2, _SEEN[1] / 2) @ turned
    return shapely.Polygon([to_map @ point for point in outline])


def _write_sheets(pixels: np.ndarray, folder: Path) -> None:
    width, height = _SHEET
    for (top, row), (left, column) in product(((0, "north"), (height, "south")), ((0, "west"), (width, "east"))):
        profile = {"crs": _CRS, "transform": _GRID @ Affine.translation(left, top), "dtype": "uint8"}
        with rasterio.open(folder / f"{row}_{column}.tif", "w", "GTiff", width, height, 3, **profile) as sheet:
            sheet.write(np.moveaxis(pixels[top : top + height, left : left + width], -1, 0))
            sheet.update_tags(ACQUISITION_DATE=_DAY)


def _write_layer(shapes: dict[str, shapely.Polygon], path: Path) -> None:
    geometries, addresses = shapely.to_wkb(list(shapes.values())), np.array(list(shapes), object)
    pyogrio.raw.write(path, geometries, [addresses], ["address"], crs=_CRS, geometry_type="Polygon")
