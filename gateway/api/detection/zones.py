"""Sums up a caller's things for each of its polygons. It needs no archive."""

import shapely

from skycaption import limits
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.rpc import checks
from skycaption.zones.partition import Partition
from skycaption.zones.tally import parsed, tally


def count_by_zone(request: pb.CountByZoneRequest) -> pb.CountByZoneResponse:
    checks.count(request.polygons, limits.ZONES_PER_CALL, "polygons")
    (ground,) = shapely.make_valid(parsed([request.ground], "The ground"), method="structure")
    polygons = list(parsed(request.polygons, "A polygon"))
    counted = tally(Partition(polygons), request.things, ground)
    return pb.CountByZoneResponse(zones=counted.zones, outside=counted.outside)
