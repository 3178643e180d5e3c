"""A person's answer for a place."""

import json
from dataclasses import dataclass

from skycaption.common.v1 import things_pb2
from skycaption.imagery.types import Geometry


@dataclass(frozen=True, slots=True)
class Mark:
    """Whether the thing is at a point of a source's pixels, or else at a GeoJSON point or polygon in WGS84.

    With a `geometry`, the source only chooses among the dates of that place. Without one the latest is taken.
    `width` and `height` give it a box round `x` and `y`. `checked`, for a box or polygon and with `yes` False, says
    that every such thing in there has a "yes". `duplicate`, also with `yes` False, says that what is listed here is
    a second view of a thing with its own "yes". `outline` keeps the one that a thing was found with, in those pixels.
    """

    yes: bool
    source: str = ""
    x: float | None = None
    y: float | None = None
    geometry: Geometry | None = None
    width: float | None = None
    height: float | None = None
    checked: bool = False
    duplicate: bool = False
    outline: Geometry | None = None

    def message(self) -> things_pb2.Mark:
        message = things_pb2.Mark(
            yes=self.yes,
            source=self.source,
            x=self.x,
            y=self.y,
            width=self.width,
            height=self.height,
            checked=self.checked,
            duplicate=self.duplicate,
            traced=json.dumps(self.outline) if self.outline else "",
        )
        match self.geometry:
            case {"type": "Point", "coordinates": [int() | float() as longitude, int() | float() as latitude, *_]}:
                message.longitude, message.latitude = longitude, latitude
            case {"type": _}:
                message.footprint = json.dumps(self.geometry)
        return message

    def __str__(self) -> str:
        if self.x is not None and self.y is not None:
            return f"{self.source} at {self.x:g},{self.y:g}"
        point = (self.geometry or {}).get("coordinates", ())
        while point and isinstance(point[0], list | tuple):
            point = point[0]
        return ",".join(f"{degrees:.6f}" for degrees in point[:2])
