"""World files, projection files, KML overlays and QGIS's control points, as their many writers spell them.

Each function raises `ValueError` for a text that it cannot read.
"""

import csv
import json
import math
import re
from urllib.parse import unquote
from xml.etree.ElementTree import ParseError, fromstring

from affine import Affine, loadsw
from rasterio.crs import CRS

from skycaption.imagery.storage import libgdal

_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eEdD][-+]?\d+)?(?=[\s;,\x1a]|$)")


def world(text: str) -> Affine:
    lines = [line.strip() for line in text.splitlines() if line.strip(" \t\x1a\0")]
    # A remark may follow each number, or the six. Software in many countries writes decimal commas.
    found = [_NUMBER.match(word) for word in (lines if len(lines) >= 6 else text.split())[:6]]
    numbers = [each[0].lower().replace(",", ".").replace("d", "e") for each in found if each]
    transform = loadsw("\n".join(numbers))
    if transform.is_degenerate or not math.isfinite(sum(transform[:6])):
        raise ValueError(text)
    return transform


def projection(text: str) -> CRS:
    # Not GDAL's general parser, which would fetch a URL or open a file.
    text = text.strip("\0\x1a \t\r\n")
    with libgdal.session({}):
        if code := re.fullmatch(r"(?i)(?:(?:urn:ogc:def:crs:|\+init=)?(epsg|esri)(?::[\d.]*:|[: ]+))?(\d+)", text):
            return CRS.from_authority((code[1] or "epsg").upper(), code[2])
        if text.startswith("{"):
            return CRS.from_user_input(json.dumps(json.loads(text)))
        if re.match(r"(?i)projection\s", text):
            return CRS.from_wkt(libgdal.wkt_of_arcinfo(text))
        return CRS.from_proj4(text) if re.match(r"\+\w+=", text) else CRS.from_wkt(text)


def control_points(text: str) -> tuple[list[list[float]], CRS | None]:
    """Column, row, x and y of each point that is in use."""
    lines = text.splitlines()
    crs = next((projection(line[5:]) for line in lines if line.startswith("#CRS:") and line[5:].strip()), None)
    _, *rows = csv.reader(line for line in lines if line.strip() and not line.startswith("#"))
    numbers = [list(map(float, row[:4])) for row in rows if row[4:5] != ["0"]]
    return [[column, -row, x, y] for x, y, column, row in numbers], crs


def overlay(text: str, name: str, size: tuple[int, int]) -> list[list[float]]:
    """The corners of the picture of this name as control points in WGS84, or none if no GroundOverlay shows it."""
    if "GroundOverlay" not in text or "<!DOCTYPE" in text:
        return []
    try:
        overlays = fromstring(text.lstrip()).findall(".//{*}GroundOverlay")
    except ParseError as error:
        raise ValueError(text) from error
    for each in overlays:
        if re.split(r"[/\\]", unquote(each.findtext("{*}Icon/{*}href", "").strip()))[-1].lower() != name.lower():
            continue
        if quad := each.findtext("{*}LatLonQuad/{*}coordinates"):
            places = [tuple(map(float, corner.split(",")[:2])) for corner in quad.split()]
        else:
            sides = (each.findtext(f"{{*}}LatLonBox/{{*}}{side}", "") for side in ("west", "south", "east", "north"))
            places = _turned([*map(float, sides)], float(each.findtext("{*}LatLonBox/{*}rotation") or 0))
        corners = ((0, size[1]), size, (size[0], 0), (0, 0))
        return [[*corner, longitude, latitude] for corner, (longitude, latitude) in zip(corners, places, strict=True)]
    return []


def _turned(box: list[float], degrees: float) -> list[tuple[float, ...]]:
    """A box's corners anticlockwise from the south-west one, turned that way on the ground about its centre."""
    west, south, east, north = box
    east += 360 * (east < west)
    centre = Affine.translation((west + east) / 2, (south + north) / 2)
    from_ground = centre @ Affine.scale(1 / math.cos(math.radians((south + north) / 2)), 1)
    turn = from_ground @ Affine.rotation(degrees) @ ~from_ground
    return [turn @ corner for corner in ((west, south), (east, south), (east, north), (west, north))]
