"""Where a camera was, and what ground a drone saw, by the picture's tags."""

import math
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL.ExifTags import GPS, Base

from skycaption.imagery import earth
from skycaption.imagery.decode.tags import BAD_TAGS, Tags
from skycaption.imagery.earth import LonLat
from skycaption.imagery.georef.lens import focal_pixels
from skycaption.imagery.georef.placement import Placement, Position, measure

_Rotation: TypeAlias = NDArray[np.float64]

_MAX_TILT_DEGREES = 10
_MIN_HEIGHT_METRES = 2
_HEIGHTS = ("drone-dji:RelativeAltitude", "Camera:AboveGroundAltitude", "drone-parrot:AboveGroundAltitude")
# DJI's own spellings.
_LONGITUDES = ("exif:GPSLongitude", "drone-dji:GpsLongitude", "drone-dji:GpsLongtitude", "drone-dji:Longitude")
_LATITUDES = ("exif:GPSLatitude", "drone-dji:GpsLatitude", "drone-dji:Latitude")
_XMP_ANGLE = re.compile(r"([-+]?)(\d{1,3}(?:\.\d+)?)(?:,(\d\d?(?:\.\d+)?))?(?:,(\d\d?(?:\.\d+)?))? ?([NSEW]?)")
_POINT_ONLY = "so its place is only the camera's position"


def is_photo(tags: Tags) -> bool:
    return Base.FocalLength in tags.exif or GPS.GPSLatitude in tags.gps


def camera_placement(tags: Tags, size: tuple[int, int], notes: list[str]) -> Placement | None:
    """`size` is that of the upright image, whose top is where the camera was heading."""
    position = _position(tags, notes)
    if position is None:
        return None
    height = tags.number(*_HEIGHTS)
    if height is None or height < _MIN_HEIGHT_METRES:
        return Position(position)
    heading, rotation = _attitude(tags, notes)
    if rotation is None:
        return Position(position)
    if rotation[2, 0] < math.cos(math.radians(_MAX_TILT_DEGREES)) - 1e-9:
        notes.append(f"it looks over {_MAX_TILT_DEGREES} degrees from straight down, {_POINT_ONLY}")
        return Position(position)
    focal = focal_pixels(tags, size)
    if isinstance(focal, str):
        notes.append(f"{focal}, {_POINT_ONLY}")
        return Position(position)
    if heading is None:
        return Position(position, (height / focal, height / focal))
    turned = _about(2, heading) @ rotation

    def locate(points: Sequence[tuple[float, float]]) -> list[LonLat]:
        found = []
        for x, y in points:
            north, east, down = (turned @ (focal, x - size[0] / 2, y - size[1] / 2)).tolist()
            reach = height / down if down > 0 else math.nan
            found.append(earth.moved(position, east * reach, north * reach))
        return found

    notes.append("its footprint is approximate: it assumes flat ground, level with the take-off point")
    return measure(locate, size, approximate=True) or Position(position)


def _attitude(tags: Tags, notes: list[str]) -> tuple[float | None, _Rotation | None]:
    """The heading, and the turn from along the lens, right and down in the picture to ahead, right and down."""
    unrecorded = False
    for maker in ("drone-dji:Gimbal", "drone-parrot:Camera"):
        yaw, pitch, roll = (tags.number(f"{maker}{angle}Degree") for angle in ("Yaw", "Pitch", "Roll"))
        if pitch is None or (unrecorded := not (yaw or pitch or roll)):
            continue
        # Small drones, whose gimbal cannot turn, write zero for its heading.
        if not (yaw or roll) and (flight := tags.number("drone-dji:FlightYawDegree")) is not None:
            yaw = flight
        return yaw, _about(1, pitch) @ _about(0, roll or 0)
    yaw, pitch, roll = (tags.number(f"Camera:{angle}") for angle in ("Yaw", "Pitch", "Roll"))
    if pitch is not None and not (unrecorded and not (yaw or pitch or roll)):
        # Pix4D's angles are those of an aircraft, with the camera fixed in it to look straight down.
        return yaw, _about(1, pitch) @ _about(0, roll or 0) @ _about(1, -90)
    if unrecorded:
        notes.append(f"its gimbal's angles are all zero, as when they are not recorded, {_POINT_ONLY}")
    return None, None


def _about(axis: int, degrees: float) -> _Rotation:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.eye(3)
    rotation[first, first] = rotation[second, second] = math.cos(math.radians(degrees))
    rotation[second, first] = math.sin(math.radians(degrees))
    rotation[first, second] = -rotation[second, first]
    return rotation


def _position(tags: Tags, notes: list[str]) -> LonLat | None:
    gps, in_xmp = tags.gps, (tags.text(*_LONGITUDES), tags.text(*_LATITUDES))
    if GPS.GPSLatitude not in gps and not any(in_xmp):
        return None
    in_exif = (
        _exif_degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef), "EW"),
        _exif_degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef), "NS"),
    )
    # DJI marks good readings void too. Receivers with no fix write zeros.
    by_dji = "dji" in tags.text(Base.Make).lower() or any(name.startswith("drone-dji:") for name in tags.xmp)
    void = gps.get(GPS.GPSStatus) == "V" and not by_dji
    for longitude, latitude in () if void else (in_exif, map(_xmp_degrees, in_xmp)):
        if abs(longitude) <= 180 and abs(latitude) <= 90 and (longitude or latitude):
            return round(longitude, 9), round(latitude, 9)
    sideless = not (gps.get(GPS.GPSLatitudeRef) and gps.get(GPS.GPSLongitudeRef)) and GPS.GPSLatitude in gps
    cause = "do not say north or south and east or west" if sideless else "hold no valid position"
    notes.append(f"its GPS tags {cause}, so its place is unknown")
    return None


def _exif_degrees(parts: Any, side: Any, sides: str) -> float:
    try:
        numbers = [float(part) for part in (parts if isinstance(parts, tuple) else (parts,))]
        side = side.decode() if isinstance(side, bytes) else side
        # Some cameras write the minutes with decimals, and 0/0 for the seconds.
        degrees = numbers[0] + sum(np.nan_to_num(part) / 60**power for power, part in enumerate(numbers[1:3], 1))
        return float(abs(degrees) * (1, -1)[sides.index(side.upper()[0])])
    except (*BAD_TAGS, AttributeError):
        return math.nan


def _xmp_degrees(text: str) -> float:
    if not (found := _XMP_ANGLE.fullmatch(text.upper())):
        return math.nan
    sign, *parts, side = found.groups()
    degrees = sum(float(part or 0) / 60**power for power, part in enumerate(parts))
    return -degrees if sign == "-" or side in ("S", "W") else degrees
