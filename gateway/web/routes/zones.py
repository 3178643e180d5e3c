"""The route that sums up things or changes for each of a caller's polygons."""

import json
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from gateway.web.caller import Caller, KeyFirstRoute
from skycaption import limits
from skycaption.client.results.changes import Kind, kind_message
from skycaption.client.results.zones import Figures, figures_of
from skycaption.common.v1 import zones_pb2
from skycaption.gateway.v1 import gateway_pb2 as pb

router = APIRouter(route_class=KeyFirstRoute, tags=["find"])

_SQUARE: Any = {"type": "Polygon", "coordinates": [[[4, 52], [4.001, 52], [4.001, 52.001], [4, 52.001], [4, 52]]]}


class Counted(BaseModel, use_attribute_docstrings=True):
    """A thing of `/find` or a change of `/changes`, whose other fields may stay."""

    footprint: dict[str, Any] | None
    square_metres: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    kind: Kind | None = None
    doubtful: bool = False
    extended: bool | None = None
    """As in the request, if not given."""


class ByZone(BaseModel):
    """All geometries are GeoJSON, in WGS84."""

    model_config = ConfigDict(
        extra="forbid",
        use_attribute_docstrings=True,
        json_schema_extra={"examples": [{"polygons": [_SQUARE], "things": [], "ground": _SQUARE}]},
    )

    polygons: list[dict[str, Any]] = Field(max_length=limits.ZONES_PER_CALL)
    things: list[Counted]
    ground: dict[str, Any] | None
    """What was searched, as `/find` and `/changes` give it when asked `with_ground`."""

    extended: bool = False
    """Whether the things are areas, which are cut at the polygons' edges."""


class Outside(BaseModel):
    count: int
    square_metres: float


class Zones(BaseModel, use_attribute_docstrings=True):
    zones: list[Figures]
    """One for each polygon, in order. `members` are positions in `things`."""

    outside: Outside


@router.post("/zones", summary="Sum up things or changes for each polygon")
def count_by_zone(caller: Caller, asked: ByZone) -> Zones:
    things = (
        zones_pb2.Counted(
            footprint=json.dumps(each.footprint) if each.footprint else "",
            square_metres=each.square_metres or 0,
            extended=asked.extended if each.extended is None else each.extended,
            doubtful=each.doubtful,
            kind=kind_message(each.kind),
        )
        for each in asked.things
    )
    ground = json.dumps(asked.ground) if asked.ground else ""
    reply = caller.stub.CountByZone(
        pb.CountByZoneRequest(polygons=map(json.dumps, asked.polygons), things=things, ground=ground)
    )
    of_changes = any(each.kind for each in asked.things)
    return Zones(
        zones=[Figures(**figures_of(each, of_changes=of_changes), members=list(each.members)) for each in reply.zones],
        outside=Outside(count=reply.outside.count, square_metres=round(reply.outside.square_metres, 2)),
    )
