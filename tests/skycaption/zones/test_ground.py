"""The ground that `find` and `changes` say they searched, and the same figures through gRPC."""

import json
from datetime import datetime

import numpy as np
import pytest
import shapely
from shapely import box

from skycaption import Client, Filter, limits
from skycaption.client.results.zones import figures_of
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1.gateway_pb2 import CountByZoneRequest
from skycaption.zones.overlay import square_metres
from tests.support.gardens import ROOFS, TILING, garden, write_garden
from tests.support.parcels import in_degrees, parcels
from tests.support.rasters import write_raster

WHOLE, ON_NODATA, ON_THE_EDGE, AWAY = box(8, 8, 40, 40), box(90, 8, 130, 28), box(60, 118, 80, 158), box(200, 0, 220, 9)
SHAPES = [WHOLE, ON_NODATA, ON_THE_EDGE, AWAY]


@pytest.fixture(scope="module")
def surveyed(tiny, tmp_path_factory):
    """Two dates of 128 m a side. The later has no data east of 110 m, in the middle of a tile."""
    folder, later = tmp_path_factory.mktemp("zones"), garden(ROOFS)
    later[:, 220:] = 0
    write_garden(folder / "may.tif", garden(ROOFS[1:]))
    write_raster(folder / "june.tif", later, nodata=0, tags={"TIFFTAG_DATETIME": "2024:06:01 12:00:00"})
    with Client.local(folder / "archive", model=tiny) as client:
        client.index([folder / "may.tif", folder / "june.tif"], tiling=TILING)
        yield client


def shares(found):
    return [zone.searched_share for zone in found.zones]


def test_nodata_and_ground_beyond_the_imagery_or_the_area_are_not_searched(surveyed):
    def searched(**narrowed):
        return shares(surveyed.find("trees", quick=True, by=parcels(SHAPES), filter=Filter(**narrowed)))

    assert searched(since=datetime(2024, 6, 1)) == pytest.approx([1, 0.5, 0.25, 0], abs=0.02)
    # May shows what June has no data for, up to the imagery's edge.
    assert searched() == pytest.approx([1, 0.95, 0.25, 0], abs=0.02)
    assert searched(areas=[in_degrees(box(0, 0, 16, 99))]) == pytest.approx([0.25, 0, 0, 0], abs=0.002)
    assert surveyed.find("trees", quick=True).ground is None


def test_changes_are_searched_only_where_both_dates_show_ground(surveyed):
    found = surveyed.changes(before="2024-05", after="2024-06", by=parcels(SHAPES))
    whole, on_nodata, on_the_edge, away = shares(found)
    # A comparison goes by whole cells, and keeps away from those that touch nodata.
    assert (whole, away, 0 < on_nodata <= 0.5, 0 < on_the_edge < 0.5) == (1, 0, True, True)
    ground = square_metres(np.array([shapely.geometry.shape(found.ground)]))
    assert ground == pytest.approx([found.compared.square_metres], rel=1e-3)
    assert sum(zone.count or 0 for zone in found.zones) + found.zones.outside_count == len(found)


def test_the_server_counts_as_the_client_does(surveyed):
    things = surveyed.find("trees", quick=True, min_match=0.01, by=parcels(SHAPES))
    polygons = shapely.to_geojson(things.zones.polygons.shapes)
    request = CountByZoneRequest(polygons=polygons, things=things.counted(), ground=json.dumps(things.ground))
    served = [figures_of(zone, of_changes=False) for zone in surveyed.stub.CountByZone(request).zones]
    assert served == [{name: getattr(zone, name) for name in served[0]} for zone in things.zones]
    assert served[0]["square_metres"] > 0
    for bad, message in ((["{"], "not a GeoJSON"), ([""] * (limits.ZONES_PER_CALL + 1), "limit")):
        with pytest.raises(InvalidInputError, match=message):
            surveyed.stub.CountByZone(CountByZoneRequest(polygons=bad))
    assert not surveyed.stub.CountByZone(CountByZoneRequest()).zones
