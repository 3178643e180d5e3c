import json

import numpy as np
import pytest
from shapely import Point, box
from shapely.geometry import mapping, shape

from skycaption.errors import InvalidInputError
from skycaption.imagery.earth import distance
from skycaption.layers import areas
from skycaption.layers.areas import check_area, check_footprint, circle, parse_area


def ring(*points):
    return {"type": "Polygon", "coordinates": [points]}


def layer(*geometries, crs=None):
    features = [{"type": "Feature", "properties": {"name": "Zürich"}, "geometry": each} for each in geometries]
    return {"type": "FeatureCollection", "features": features, "crs": crs and {"properties": {"name": crs}}}


def area_in(tmp_path, document, encoding="utf-8"):
    (tmp_path / "a.geojson").write_text(json.dumps(document, ensure_ascii=False), encoding)
    return shape(parse_area(str(tmp_path / "a.geojson")))


@pytest.mark.parametrize("text", ["-4.5,51,4.75,52", " -4.5, 51, 4.75, 52 ", "[\N{MINUS SIGN}4.5 51 4.75 52]"])
def test_a_box_is_west_south_east_north(text):
    assert shape(parse_area(text)).equals(box(-4.5, 51, 4.75, 52))


def test_a_box_may_cross_the_antimeridian_or_hold_the_world():
    assert shape(parse_area("177,-19,-178,-16")).equals(box(177, -19, 180, -16).union(box(-180, -19, -178, -16)))
    assert shape(parse_area("-180,-90,180,90")).area == 360 * 180


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (parse_area, "37.7,-122.5,37.8,-122.4", "Longitude comes first"),
        (parse_area, "500000,4999000,501000,5000000", "Give degrees"),
        (parse_area, "5,51,4,52", "West .* less than east"),
        (parse_area, "4,52,5,51", "South .* less than north"),
        (parse_area, "4,51,nan,52", "Longitude nan"),
        (parse_area, "4,5 51,1 4,6 51,2", "four numbers"),
        (parse_area, "", "four numbers"),
        (parse_area, "rotterdam", "neither a file nor a box"),
        (circle, "37.7,-122.5,1km", "Longitude comes first"),
        (circle, "4,52,500", "not a circle"),
        (circle, "4,52,0m", "radius"),
        (circle, "4,52,30000km", "radius"),
    ],
)
def test_mistakes_get_a_message(parse, text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        parse(text)


@pytest.mark.parametrize("seed", range(10))
def test_a_circle_keeps_its_radius_anywhere(seed):
    centre = tuple(np.random.default_rng(seed).uniform((-179, -88), (179, 88)).tolist())
    [outline] = check_area(circle(f"{centre[0]}, {centre[1]}, 1.5 km"))["coordinates"]
    assert [distance(centre, point) for point in outline] == pytest.approx([1500] * len(outline), abs=0.01)


def test_a_circle_may_hold_the_antimeridian_or_a_pole():
    across = shape(check_area(circle("179.999,0,500m")))
    assert [across.contains(Point(x, 0)) for x in (179.996, -179.998, -179.99, 0)] == [True, True, False, False]
    polar = shape(check_area(circle("0,89.9,50km")))
    assert [polar.contains(Point(170, y)) for y in (89.9, 89.5)] == [True, False]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_layers_polygons_are_joined_and_mended(tmp_path, encoding):
    unclosed_with_heights = ring([0, 0, 9], [2, 0, 9], [2, 2, 9], [0, 2, 9])
    bow_tie = ring([10, 0], [12, 2], [12, 0], [10, 2], [10, 0])
    document = layer(unclosed_with_heights, mapping(box(1, 0, 3, 2)), None, bow_tie, mapping(Point(7, 7)))
    assert area_in(tmp_path, document, encoding).area == pytest.approx(6 + 2)


def test_a_bare_geometry_keeps_its_holes(tmp_path):
    holed = box(0, 0, 3, 3).difference(box(1, 1, 2, 2))
    assert area_in(tmp_path, mapping(holed)).equals(holed)


@pytest.mark.parametrize("crs", ["urn:ogc:def:crs:EPSG::32631", "EPSG:32631"])
def test_a_layer_saved_in_its_own_coordinate_system_is_converted(tmp_path, crs):
    area = area_in(tmp_path, layer(mapping(box(500_000, 4_999_900, 500_100, 5_000_000)), crs=crs))
    assert area.bounds == pytest.approx((3, 45.152577, 3.001272, 45.153477), abs=1e-6)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (layer(mapping(Point(1, 2))), "no polygon"),
        (layer(mapping(box(500_000, 0, 500_100, 9))), "Give degrees"),
        (layer(mapping(box(0, 0, 1, 1)), crs="EPSG:999999"), "cannot be converted"),
        ({"type": "Polygon", "coordinates": "none"}, "not a GeoJSON"),
        ([1, 2], "not a GeoJSON"),
    ],
)
def test_a_file_that_holds_no_area_gets_a_message(tmp_path, document, cause):
    with pytest.raises(InvalidInputError, match=cause):
        area_in(tmp_path, document)


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [
        ({}, "not a GeoJSON Polygon"),
        (mapping(Point(1, 2)), "not a GeoJSON Polygon"),
        (ring([0, 0], [1, 1]), "not a GeoJSON Polygon"),
        (ring([0, 0], [2, 2], [2, 0], [0, 2], [0, 0]), "Self-intersection"),
        (mapping(box(0, 0, 200, 1)), "Longitude 200"),
        (mapping(Point(0, 0).buffer(1)), "65 vertices"),
    ],
)
def test_a_server_refuses_a_bad_area(monkeypatch, geometry, cause):
    monkeypatch.setattr(areas, "MAX_VERTICES", 64)
    with pytest.raises(InvalidInputError, match=cause):
        check_area(geometry)


def test_a_footprint_may_be_a_point_but_must_be_small_and_in_range():
    check_footprint(mapping(Point(180, -90)))
    for geometry, cause in ((Point(45, 120), "Latitude 120"), (Point(0, 0).buffer(1, quad_segs=250), "1,001 vertices")):
        with pytest.raises(InvalidInputError, match=cause):
            check_footprint(mapping(geometry))
