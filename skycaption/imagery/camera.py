"""What a camera's EXIF and XMP tags say: which way is up, when, where, and what ground a drone saw."""

import math
import re
import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Self

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from skycaption.imagery import earth
from skycaption.imagery.earth import LonLat
from skycaption.imagery.placement import Placement, Position, measure
from skycaption.imagery.times import parse_time

BAD_TAGS = (OSError, SyntaxError, ValueError, TypeError, KeyError, IndexError, ArithmeticError, struct.error)
"""What Pillow raises for tags that are damaged or of the wrong type."""

_MAX_TILT_DEGREES = 10
_MIN_HEIGHT_METRES = 2
_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
# XMP writes a property either as an attribute or as an element.
_XMP_NUMBER = re.compile(rb"""([\w-]+:\w+)(?:\s*=\s*["']|>)\s*([-+]?\d+(?:\.\d+)?(?:/[1-9]\d*)?)\s*["'<]""")


@dataclass(frozen=True, slots=True)
class Camera:
    """A picture's tags. Any that is missing or makes no sense counts as unknown."""

    orientation: int = 1
    exif: Mapping[int, Any] = field(default_factory=dict)
    gps: Mapping[int, Any] = field(default_factory=dict)
    xmp: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, tags: Image.Exif, xmp: object) -> Self:
        orientation, exif, gps = 1, {}, {}
        with suppress(*BAD_TAGS):
            orientation = range(1, 9).index(tags.get(Base.Orientation, 1)) + 1
        with suppress(*BAD_TAGS):
            exif = dict(tags.get_ifd(IFD.Exif))
        with suppress(*BAD_TAGS):
            gps = dict(tags.get_ifd(IFD.GPSInfo))
        numbers = {}
        for name, text in _XMP_NUMBER.findall(xmp if isinstance(xmp, bytes) else b""):
            above, _, below = text.partition(b"/")
            numbers[name.decode()] = float(above) / float(below or 1)
        return cls(orientation, exif, gps, numbers)

    @property
    def is_photo(self) -> bool:
        return Base.FocalLength in self.exif or GPS.GPSLatitude in self.gps

    def time(self, notes: list[str]) -> datetime | None:
        taken, zone = (
            str(self.exif.get(tag, "")).strip("\0 ") for tag in (Base.DateTimeOriginal, Base.OffsetTimeOriginal)
        )
        if taken and zone and (time := parse_time(taken + zone)):
            return time
        with suppress(*BAD_TAGS):
            hours, minutes, seconds = map(float, self.gps[GPS.GPSTimeStamp])
            if day := parse_time(str(self.gps[GPS.GPSDateStamp])):
                return day + timedelta(hours=hours, minutes=minutes, seconds=seconds)
        return parse_time(taken, notes)

    def placement(self, size: tuple[int, int], notes: list[str]) -> Placement | None:
        """`size` is that of the upright image, whose top is where the camera was heading."""
        position = self._position()
        if position is None:
            return None
        height = self._first(
            "drone-dji:RelativeAltitude", "Camera:AboveGroundAltitude", "drone-parrot:AboveGroundAltitude"
        )
        heading = self._first("drone-dji:GimbalYawDegree", "drone-parrot:CameraYawDegree", "Camera:Yaw")
        pitch = self._first("drone-dji:GimbalPitchDegree", "drone-parrot:CameraPitchDegree")
        if pitch is None and "Camera:Pitch" in self.xmp:
            # In Pix4D's tags, zero is straight down.
            pitch = self.xmp["Camera:Pitch"] - 90
        focal = self._focal_pixels(size)
        if height is None or pitch is None or focal is None:
            return Position(position)
        if abs(pitch + 90) > _MAX_TILT_DEGREES or height < _MIN_HEIGHT_METRES:
            return Position(position)
        if heading is None:
            return Position(position, (height / focal, height / focal))
        # Looking down, roll turns the picture as yaw does, and some gimbals report half a turn of each.
        turn = math.radians(heading + self.xmp.get("drone-dji:GimbalRollDegree", 0))
        tilt = math.radians(pitch + 90)

        def locate(points: Sequence[tuple[float, float]]) -> list[LonLat]:
            found = []
            for x, y in points:
                right, up = x - size[0] / 2, size[1] / 2 - y
                down = focal * math.cos(tilt) - up * math.sin(tilt)
                reach = height / down if down > 0 else math.nan
                right, ahead = right * reach, (focal * math.sin(tilt) + up * math.cos(tilt)) * reach
                east = ahead * math.sin(turn) + right * math.cos(turn)
                found.append(earth.moved(position, east, ahead * math.cos(turn) - right * math.sin(turn)))
            return found

        notes.append("its footprint is approximate: it assumes flat ground, level with the take-off point")
        return measure(locate, size, approximate=True) or Position(position)

    def _first(self, *names: str) -> float | None:
        return next((self.xmp[name] for name in names if name in self.xmp), None)

    def _position(self) -> LonLat | None:
        try:
            longitude = _degrees(self.gps[GPS.GPSLongitude], self.gps[GPS.GPSLongitudeRef], "EW")
            latitude = _degrees(self.gps[GPS.GPSLatitude], self.gps[GPS.GPSLatitudeRef], "NS")
        except BAD_TAGS:
            return None
        # Receivers with no fix write zeros, or mark the reading void.
        if (longitude, latitude) == (0, 0) or self.gps.get(GPS.GPSStatus) == "V":
            return None
        return (longitude, latitude) if abs(longitude) <= 180 and abs(latitude) <= 90 else None

    def _focal_pixels(self, size: tuple[int, int]) -> float | None:
        focal = math.nan
        with suppress(*BAD_TAGS):
            if equivalent := float(self.exif.get(Base.FocalLengthIn35mmFilm, 0)):
                focal = equivalent * math.hypot(*size) / _FULL_FRAME_DIAGONAL_MM
            else:
                unit = _MM_PER_UNIT[self.exif.get(Base.FocalPlaneResolutionUnit, 2)]
                focal = float(self.exif[Base.FocalLength]) * float(self.exif[Base.FocalPlaneXResolution]) / unit
                # The sensor's density is that of the picture as it was taken, before any resizing.
                taken = max(self.exif.get(Base.ExifImageWidth, 0), self.exif.get(Base.ExifImageHeight, 0))
                focal *= max(size) / (taken or max(size))
        return focal if 0 < focal < math.inf else None


def _degrees(parts: Sequence[Any], side: str, sides: str) -> float:
    degrees, minutes, seconds = map(float, parts)
    return round((degrees + minutes / 60 + seconds / 3600) * (1, -1)[sides.index(side.upper()[0])], 9)
