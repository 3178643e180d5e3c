"""A user's layer keeps its columns, its shapes and its coordinate system."""

import datetime
import json

import geopandas
import numpy as np
import pandas
import pyogrio
import pytest
import shapely
from shapely import box

from skycaption.client.results.zones import Zones
from skycaption.errors import InvalidInputError
from skycaption.zones.overlay import square_metres
from skycaption.zones.polygons import Polygons
from tests.support.parcels import in_degrees, parcels
from tests.support.rasters import UTM

SHAPES = [box(0, 0, 20, 20), box(20, 0, 40, 20)]


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "fgb", "geojson", None])
def test_columns_and_shapes_are_untouched(tmp_path, suffix):
    long = 2**53 + 1
    frame = parcels(SHAPES, parcel=["007", "1e3"], deed=pandas.array([long, None], "Int64"), tax=[1.5, np.nan])
    if suffix:
        frame.to_file(tmp_path / f"a.{suffix}", **({"SPATIAL_INDEX": "NO"} if suffix == "fgb" else {}))
    polygons = Polygons.of(tmp_path / f"a.{suffix}" if suffix else frame)
    rows = [{"parcel": "007", "deed": long, "tax": 1.5}, {"parcel": "1e3", "deed": None, "tax": None}]
    assert json.dumps([polygons.columns(0), polygons.columns(1)]) == json.dumps(rows)
    back = Zones(polygons, [], None).to_geodataframe()
    assert (back.crs, back.geom_equals(frame).all(), polygons.label(0)) == (UTM, True, "parcel 007")


def test_a_primary_key_a_date_and_a_feature_id_are_columns(tmp_path):
    columns = [np.array([7, 9]), np.array(["2020-02-03", "NaT"], "datetime64[D]")]
    options = {"geometry_type": "Polygon", "crs": "EPSG:4326", "layer_options": {"FID": "number"}}
    pyogrio.raw.write(tmp_path / "a.gpkg", shapely.to_wkb(in_degrees(SHAPES)), columns, ["number", "sold"], **options)
    own = [each.columns for each in Polygons.of(tmp_path / "a.gpkg").features]
    assert own == [{"number": 7, "sold": datetime.date(2020, 2, 3)}, {"number": 9, "sold": None}]
    feature = {"type": "Feature", "id": "007", "geometry": in_degrees(SHAPES[0]).__geo_interface__}
    (tmp_path / "a.geojson").write_text(json.dumps(feature))
    assert Polygons.of(tmp_path / "a.geojson").columns(0) == Polygons.of([feature]).columns(0) == {"id": "007"}


def test_a_table_loses_only_the_column_of_its_shapes(tmp_path):
    (tmp_path / "a.csv").write_text(f'Parcel;WKT;\n007;"{in_degrees(SHAPES[0])}";\n008;;\n')
    assert list(map(Polygons.of(tmp_path / "a.csv").columns, (0, 1))) == [{"Parcel": "007"}, {"Parcel": "008"}]


def test_our_columns_give_way_to_the_layers_own():
    zones = Zones(Polygons.of(parcels(SHAPES, Share=["1/2", "1"], share_2=[1, 2])), [], None)
    row = zones.row(zones[0])
    assert list(row) == [
        "Share",
        "share_2",
        "count",
        "doubtful",
        "square_metres",
        "share_3",
        "searched_share",
        "picture",
    ]
    assert (row["Share"], "share_3" in zones.notes[-1]) == ("1/2", True)


def test_a_polygon_that_crosses_itself_keeps_both_halves_on_its_way_from_a_file(tmp_path):
    parcels([shapely.Polygon([(0, 0), (400, 400), (400, 0), (0, 400)])]).to_file(tmp_path / "a.gpkg")
    partition = Polygons.of(tmp_path / "a.gpkg").partition
    assert (partition.repaired, square_metres(partition.shapes)) == ([0], pytest.approx([80_000], rel=2e-3))


def test_a_parcel_on_the_antimeridian_stays_small():
    frame = geopandas.GeoDataFrame(geometry=[box(-50, -50, 50, 50)], crs="+proj=aeqd +lon_0=180 +lat_0=-17")
    assert Polygons.of(frame).partition.shapes[0].area < 1e-6


def test_a_layer_that_cannot_be_used_is_refused_with_the_remedy(tmp_path):
    for layer in ("parcels", "wards"):
        parcels(SHAPES).to_file(tmp_path / "two.gpkg", layer=layer)
    parcels(SHAPES).to_file(tmp_path / "bare.shp")
    (tmp_path / "bare.prj").unlink()
    parcels([shapely.Point(1, 1)]).to_file(tmp_path / "points.gpkg")
    for name, remedy in (
        ("two.gpkg", "two.gpkg:parcels"),
        ("bare.shp", "coordinate system"),
        ("points.gpkg", "Buffer"),
    ):
        with pytest.raises(InvalidInputError, match=remedy):
            Polygons.of(tmp_path / name)
    assert len(Polygons.of(tmp_path / "two.gpkg:wards").features) == 2
    with pytest.raises(InvalidInputError, match="GeoJSON features"):
        Polygons.of([3])
