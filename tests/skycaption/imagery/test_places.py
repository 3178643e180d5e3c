import math
from datetime import UTC, datetime

import numpy as np
import pytest
from affine import Affine
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.rpc import RPC
from shapely import Point
from shapely.geometry import shape

from skycaption.errors import UnreadableImageError
from skycaption.imagery import Window
from skycaption.imagery.areas import check_footprint
from skycaption.imagery.earth import distance
from tests.support.data import DATA, needs_data
from tests.support.rasters import UTM, encode, noise, opened, tiles_of, utm_grid, write_raster

CORNER = (3, 45.153477183)
WORLD = "0.5\n0\n0\n-0.5\n500000.25\n4999999.75\n"
DOWN = {"RelativeAltitude": 100, "GimbalPitchDegree": -90, "GimbalYawDegree": 0}


def footprint_of(path):
    [tile] = tiles_of(path, size="whole")
    check_footprint(tile.footprint)
    return shape(tile.footprint)


def photo(path, *, format="JPEG", exif=None, gps=None, drone=None):
    """A 360 by 240 picture, at 33.5 S 70.25 W, from a lens whose view is as wide as it is high above the ground."""
    tags = Image.Exif()
    tags[IFD.Exif] = {Base.FocalLengthIn35mmFilm: 36, **(exif or {})}
    position = {GPS.GPSLatitudeRef: "S", GPS.GPSLatitude: (33.0, 30.0, 0.0)}
    tags[IFD.GPSInfo] = position | {GPS.GPSLongitudeRef: "W", GPS.GPSLongitude: (70.0, 15.0, 0.0)} | (gps or {})
    xmp = " ".join(f'drone-dji:{name}="{value:+}"' for name, value in (drone or {}).items()).encode()
    if format == "TIFF":
        tags[Base.XMLPacket] = xmp
    path.write_bytes(encode(noise(360, 240), format, exif=tags.tobytes(), xmp=xmp))
    return path


def test_a_utm_footprint_starts_at_its_corner_and_runs_anticlockwise(tmp_path):
    [tile] = tiles_of(write_raster(tmp_path / "a.tif", noise(200, 100)))
    [ring] = tile.footprint["coordinates"]
    assert ring[0] == ring[-1] == pytest.approx(CORNER, abs=1e-8)
    assert [distance(ring[0], ring[1]), distance(ring[1], ring[2])] == pytest.approx([50.02, 100.04], abs=0.01)
    assert shape(tile.footprint).exterior.is_ccw
    assert not tile.approximate


def test_a_rotated_grid_has_a_rotated_footprint(tmp_path):
    area = footprint_of(write_raster(tmp_path / "a.tif", noise(99, 99), transform=utm_grid(1) @ Affine.rotation(45)))
    assert area.area / area.envelope.area == pytest.approx(0.5, abs=1e-3)
    assert area.bounds[3] == pytest.approx(CORNER[1], abs=1e-8)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32760", Affine(100, 0, 815_000, 0, -100, 8_145_000)),
        ("EPSG:4326", Affine(1e-3, 0, 179.95, 0, -1e-3, -16.75)),
    ],
)
def test_a_footprint_is_split_at_the_antimeridian(tmp_path, crs, transform):
    area = footprint_of(write_raster(tmp_path / "a.tif", noise(100, 100), crs=crs, transform=transform))
    assert area.is_valid
    assert len(area.geoms) == 2
    assert area.area == pytest.approx(0.009, abs=0.0011)
    assert area.contains(Point(179.99, -16.8).union(Point(-179.99, -16.8)))


def test_polar_and_global_footprints_hold_what_they_should(tmp_path):
    polar = Affine(1000, 0, -50_000, 0, -1000, 50_000)
    area = footprint_of(write_raster(tmp_path / "a.tif", noise(100, 100), crs="EPSG:3031", transform=polar))
    assert all(area.contains(Point(longitude, -89.7)) for longitude in (-179, -90, 1, 179))
    assert not area.contains(Point(0, -89.4))
    world = write_raster(tmp_path / "b.tif", noise(360, 180), crs="EPSG:4326", transform=Affine(1, 0, 0, 0, -1, 90))
    assert footprint_of(world).area == pytest.approx(360 * 180)


@pytest.mark.parametrize(
    ("image", "format", "world", "text"),
    [
        ("a.jpg", "JPEG", "a.jgw", WORLD),
        ("A.PNG", "PNG", "a.Pgw", "\ufeff" + WORLD.replace("\n", "\r\n")),
        ("a.tif", "TIFF", "a.tifw", WORLD.replace(".", ",")),
        ("a.webp", "WEBP", "a.wld", WORLD + "\n\n"),
    ],
)
def test_a_world_file_and_prj_place_a_picture(tmp_path, image, format, world, text):
    (tmp_path / image).write_bytes(encode(noise(200, 100), format))
    (tmp_path / world).write_bytes(text.encode())
    with opened(tmp_path / image) as reader:
        assert reader.footprint() is None
        assert ".prj" in reader.notes[0]
    (tmp_path / "a.prj").write_text(CRS.from_string(UTM).to_wkt(version="WKT1_ESRI"))
    assert footprint_of(tmp_path / image) == footprint_of(write_raster(tmp_path / "b.tif", noise(200, 100)))


@pytest.mark.parametrize(("name", "text"), [("a.jgw", "0.5\n0\n0\n"), ("a.jgw", "0\n" * 6), ("a.prj", "UTM, I think")])
def test_a_broken_sidecar_is_named(tmp_path, name, text):
    (tmp_path / "a.jpg").write_bytes(encode(noise(20, 20), "JPEG"))
    (tmp_path / "a.jgw").write_text(WORLD)
    (tmp_path / name).write_text(text)
    with pytest.raises(UnreadableImageError, match=name):
        opened(tmp_path / "a.jpg")


@pytest.mark.parametrize("crs", ["EPSG:4326", 'LOCAL_CS["site",UNIT["metre",1]]', None])
def test_coordinates_that_cannot_be_placed_stay_unknown(tmp_path, crs):
    with opened(write_raster(tmp_path / "a.tif", noise(20, 20), crs=crs)) as reader:
        assert reader.read(reader.windows()[0]).footprint is None
        assert "place is unknown" in reader.notes[0]


@pytest.mark.parametrize("model", ["gcps", "rpcs"])
def test_an_unrectified_scene_gets_an_approximate_footprint(tmp_path, model):
    corners = [GroundControlPoint(y, x, 10 + x / 1e4, 50 - y / 1e4) for x in (0, 100) for y in (0, 100)]
    constant, east, north = np.eye(20)[:3]
    centre = {"line_off": 49.5, "samp_off": 49.5, "long_off": 10.005, "lat_off": 49.995, "height_off": 300}
    scales = {"line_scale": 50, "samp_scale": 50, "long_scale": 0.005, "lat_scale": 0.005, "height_scale": 100}
    terms = {"line_num": -north, "line_den": constant, "samp_num": east, "samp_den": constant}
    sensor = RPC(**centre, **scales, **{f"{name}_coeff": values.tolist() for name, values in terms.items()})
    profile = {"gcps": corners, "crs": "EPSG:4326"} if model == "gcps" else {"rpcs": sensor, "crs": None}
    [tile] = tiles_of(write_raster(tmp_path / "a.tif", noise(100, 100), transform=None, **profile))
    assert shape(tile.footprint).bounds == pytest.approx((10, 49.99, 10.01, 50), abs=2e-5)
    assert tile.approximate


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
@pytest.mark.parametrize(("heading", "top_left"), [(0, (-50, 33.33)), (90, (33.33, 50)), (-180, (50, -33.33))])
def test_a_photo_taken_straight_down_is_scaled_and_turned_by_its_tags(tmp_path, format, heading, top_left):
    with opened(photo(tmp_path / "a", format=format, drone=DOWN | {"GimbalYawDegree": heading})) as reader:
        assert reader.resolution == pytest.approx((100 / 360, 100 / 360), rel=1e-3)
        tile = reader.read(Window(0, 0, 100, 100))
    longitude, latitude = tile.footprint["coordinates"][0][0]
    assert ((longitude + 70.25) * 92_925, (latitude + 33.5) * 110_913) == pytest.approx(top_left, abs=0.1)
    assert tile.approximate


def test_a_slight_tilt_moves_the_footprint_ahead(tmp_path):
    with opened(photo(tmp_path / "a", drone=DOWN | {"GimbalPitchDegree": -82})) as reader:
        centre = shape(reader.footprint(Window(179, 119, 2, 2))).centroid
    assert (centre.y + 33.5) * 110_913 == pytest.approx(100 * math.tan(math.radians(8)), abs=0.05)


@pytest.mark.parametrize(
    "drone",
    [
        {},
        DOWN | {"GimbalPitchDegree": -45},
        DOWN | {"RelativeAltitude": -3},
        {"RelativeAltitude": 9, "GimbalPitchDegree": -90},
    ],
    ids=["no tags", "oblique", "below take-off", "no heading"],
)
def test_any_other_photo_has_only_the_cameras_position(tmp_path, drone):
    [tile] = tiles_of(photo(tmp_path / "a", drone=drone))
    assert tile.footprint == {"type": "Point", "coordinates": [-70.25, -33.5]}


@pytest.mark.parametrize(
    "gps",
    [
        {GPS.GPSLatitude: (0.0, 0.0, 0.0), GPS.GPSLongitude: (0.0, 0.0, 0.0)},
        {GPS.GPSLatitude: (95.0, 0.0, 0.0)},
        {GPS.GPSLatitudeRef: ""},
        {GPS.GPSStatus: "V"},
    ],
)
def test_a_camera_without_a_fix_has_no_place(tmp_path, gps):
    assert tiles_of(photo(tmp_path / "a", gps=gps, drone=DOWN))[0].footprint is None


@pytest.mark.parametrize(
    ("exif", "gps", "hour"),
    [
        ({Base.DateTimeOriginal: "2024:05:06 12:30:00", Base.OffsetTimeOriginal: "-04:00"}, {}, 16),
        (
            {Base.DateTimeOriginal: "2024:05:06 12:30:00"},
            {GPS.GPSDateStamp: "2024:05:06", GPS.GPSTimeStamp: (9, 30, 0)},
            9,
        ),
        ({Base.DateTimeOriginal: "2024:05:06 12:30:00"}, {}, 12),
        ({Base.DateTimeOriginal: "0000:00:00 00:00:00"}, {}, None),
    ],
)
def test_a_photos_time_is_in_utc_where_its_tags_allow(tmp_path, exif, gps, hour):
    with opened(photo(tmp_path / "a", exif=exif, gps=gps)) as reader:
        assert reader.read(reader.windows()[0]).time == (hour and datetime(2024, 5, 6, hour, 30, tzinfo=UTC))
        assert any("no zone" in note for note in reader.notes) == (hour == 12)


def test_a_rasters_time_of_acquisition_beats_that_of_its_file(tmp_path):
    tags = {"TIFFTAG_DATETIME": "2025:01:02 03:04:05"}
    assert tiles_of(write_raster(tmp_path / "a.tif", noise(9, 9), tags=tags))[0].time.year == 2025
    tags["ACQUISITION_DATE"] = "2019-07-01T01:00:00+02:00"
    [tile] = tiles_of(write_raster(tmp_path / "b.tif", noise(9, 9), tags=tags))
    assert tile.time == datetime(2019, 6, 30, 23, tzinfo=UTC)


@needs_data
def test_the_real_drone_photo_is_centred_on_its_position():
    [tile] = tiles_of(DATA / "rasters" / "DJI_0030.JPG")
    centre = shape(tile.footprint).centroid
    assert distance((centre.x, centre.y), (-91.994084, 46.842282)) < 0.5
    assert tile.approximate
    assert tile.time == datetime(2016, 6, 23, 16, 33, 27, tzinfo=UTC)
