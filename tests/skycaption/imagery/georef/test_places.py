import math
import zlib
from datetime import UTC, datetime

import numpy as np
import pytest
import rasterio.shutil
from affine import Affine
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.rpc import RPC
from shapely import Point
from shapely.geometry import shape

from skycaption.imagery import Window
from skycaption.imagery.earth import distance
from skycaption.layers.areas import check_footprint
from tests.support.data import DATA, needs_data
from tests.support.rasters import UTM, encode, noise, opened, tiles_of, utm_grid, write_raster

CORNER = (3, 45.153477183)
WORLD = "0.5\n0\n0\n-0.5\n500000.25\n4999999.75\n"
TAKEN = {Base.DateTimeOriginal: "2024:05:06 12:30:00"}
DOWN = {"RelativeAltitude": 100, "GimbalPitchDegree": -90, "GimbalYawDegree": 0}


def footprint_of(path):
    [tile] = tiles_of(path, size="whole")
    check_footprint(tile.footprint)
    return shape(tile.footprint)


def photo(path, *, format="JPEG", exif=None, gps=None, drone=None, xmp=""):
    """A 360 by 240 picture, at 33.5 S 70.25 W, from a lens whose view is as wide as it is high above the ground."""
    tags = Image.Exif()
    tags[IFD.Exif] = {Base.FocalLengthIn35mmFilm: 36, **(exif or {})}
    position = {GPS.GPSLatitudeRef: "S", GPS.GPSLatitude: (33.0, 30.0, 0.0)}
    tags[IFD.GPSInfo] = position | {GPS.GPSLongitudeRef: "W", GPS.GPSLongitude: (70.0, 15.0, 0.0)} | (gps or {})
    xmp = " ".join([xmp, *(f'drone-dji:{name}="{value:+}"' for name, value in (drone or {}).items())]).encode()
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
        ("a.tif", "TIFF", "a.tfwx", WORLD.replace("\n", " metres\n\n") + "made by a scanner\x1a"),
        ("a.jpg", "JPEG", "a.jpg.wld", WORLD.replace("0.5\n", "5.0D-01\n").replace("\n", " ")),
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
    with opened(tmp_path / "a.jpg") as reader:
        assert (reader.footprint(), name in reader.notes[0]) == (None, True)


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
def test_a_camera_without_a_fix_has_no_place_and_a_note(tmp_path, gps):
    with opened(photo(tmp_path / "a", gps=gps)) as reader:
        assert (reader.footprint(), "place is unknown" in reader.notes[0]) == (None, True)


@pytest.mark.parametrize(
    ("tags", "hour"),
    [
        ({"exif": TAKEN | {Base.OffsetTimeOriginal: "+02:00"}}, 10),
        ({"exif": TAKEN, "gps": {GPS.GPSDateStamp: "2024:05:06", GPS.GPSTimeStamp: (9, 30, 0)}}, 9),
        ({"exif": TAKEN}, 16),
        ({"exif": TAKEN, "gps": {GPS.GPSDateStamp: "1970:01:01", GPS.GPSTimeStamp: (9, 30, 0)}}, 16),
        ({"exif": TAKEN, "gps": {GPS.GPSDateStamp: "2024:04:20", GPS.GPSTimeStamp: (9, 30, 0)}}, 16),
        ({"exif": TAKEN, "gps": {GPS.GPSDateStamp: "2024:05:06", GPS.GPSTimeStamp: (1, 17, 0)}}, 16),
        ({"exif": TAKEN, "gps": {GPS.GPSLatitudeRef: ""}}, 12),
        ({"exif": TAKEN, "xmp": 'drone-dji:UTCAtExposure="2024:05:06 04:30:00.000000"'}, 4),
        ({"exif": {Base.DateTimeDigitized: "2024:05:06 12:30:00"}}, 16),
        ({"xmp": "<exif:DateTimeOriginal>2024-05-06T12:30:00+01:00</exif:DateTimeOriginal>"}, 11),
        ({"exif": {Base.DateTimeOriginal: "0000:00:00 00:00:00"}}, None),
    ],
)
def test_a_photos_time_is_in_utc_by_its_tags_or_its_place(tmp_path, tags, hour):
    with opened(photo(tmp_path / "a", **tags)) as reader:
        assert reader.read(reader.windows()[0]).time == (hour and datetime(2024, 5, 6, hour, 30, tzinfo=UTC))
        assert any("America/Santiago" in note for note in reader.notes) == (hour == 16)


def test_a_vendors_time_beats_that_of_processing(tmp_path):
    path = write_raster(tmp_path / "a.tif", noise(9, 9), tags={"TIFFTAG_DATETIME": "2025:01:02 03:04:05"})
    with rasterio.open(path, "r+") as raster:
        raster.update_tags(ns="IMAGERY", ACQUISITIONDATETIME="2018-01-02 10:00:00")
    assert tiles_of(path)[0].time == datetime(2018, 1, 2, 10, tzinfo=UTC)
    path = write_raster(tmp_path / "b.tif", noise(9, 9), tags={"TIFFTAG_DATETIME": "2025:01:02 03:04:05"})
    (tmp_path / "b.IMD").write_text(
        "BEGIN_GROUP = IMAGE_1\n\tfirstLineTime = 2019-08-17T10:11:12.0Z;\nEND_GROUP = IMAGE_1\n"
    )
    assert tiles_of(path)[0].time == datetime(2019, 8, 17, 10, 11, 12, tzinfo=UTC)


def test_a_rasters_time_of_acquisition_beats_that_of_its_file(tmp_path):
    tags = {"TIFFTAG_DATETIME": "2025:01:02 03:04:05"}
    assert tiles_of(write_raster(tmp_path / "a.tif", noise(9, 9), tags=tags))[0].time.year == 2025
    tags["ACQUISITION_DATE"] = "2019-07-01T01:00:00+02:00"
    [tile] = tiles_of(write_raster(tmp_path / "b.tif", noise(9, 9), tags=tags))
    assert tile.time == datetime(2019, 6, 30, 23, tzinfo=UTC)


@pytest.mark.parametrize("own", [None, 'LOCAL_CS["site",UNIT["metre",1]]', "EPSG:4326"])
@pytest.mark.parametrize(
    "text",
    [
        "Projection UTM\r\nZone 31\r\nDatum WGS84\r\nSpheroid WGS84\r\nUnits METERS\r\nParameters\r\n",
        "urn:ogc:def:crs:EPSG::32631",
        "+proj=utm +zone=31 +datum=WGS84",
    ],
)
def test_a_prj_in_any_dialect_stands_in_for_a_useless_coordinate_system(tmp_path, own, text):
    (tmp_path / "a.prj").write_text(text)
    assert footprint_of(write_raster(tmp_path / "a.tif", noise(9, 9), crs=own)).bounds[::3] == pytest.approx(CORNER)


@pytest.mark.parametrize("west", [10, 179.995])
@pytest.mark.parametrize(
    "pixels",
    [
        [(0, 0), (100, 0), (0, 100)],
        [(x, y) for x in range(0, 101, 20) for y in (0, 100)],
        [(x, y) for x in (0, 50, 100) for y in (0, 50, 100)],
        [(x, 0) for x in range(0, 101, 25)] + [(0, y) for y in range(25, 101, 25)],
    ],
    ids=["three", "two rows", "grid", "two edges"],
)
def test_control_points_place_a_scene_in_any_arrangement_and_across_180(tmp_path, west, pixels):
    points = [GroundControlPoint(y, x, (west + x / 1e4 + 180) % 360 - 180, 50 - y / 1e4) for x, y in pixels]
    area = footprint_of(write_raster(tmp_path / "a.tif", noise(100, 100), transform=None, crs="EPSG:4326", gcps=points))
    assert area.area == pytest.approx(1e-4, rel=1e-3)
    assert area.contains(Point(west + 0.001, 49.999).union(Point((west + 180.009) % 360 - 180, 49.991)))


def test_control_points_are_read_from_qgis_and_those_in_a_line_get_a_note(tmp_path):
    (path := tmp_path / "a.png").write_bytes(encode(noise(100, 100), "PNG"))
    head = "#CRS: EPSG:4326\nmapX,mapY,sourceX,sourceY,enable\n10,50,0,0,1\n10.01,49.99,100,-100,1\n0,0,7,-9,0\n"
    (tmp_path / "a.png.points").write_text(f"{head}10.01,50,100,0,1\n")
    assert footprint_of(path).bounds == pytest.approx((10, 49.99, 10.01, 50))
    (tmp_path / "a.png.points").write_text(f"{head}10.005,49.995,50,-50,1\n")
    with opened(path) as reader:
        assert (reader.footprint(), "in a line" in reader.notes[0]) == (None, True)


@pytest.mark.parametrize(
    ("tags", "width"),
    [
        ({"exif": {Base.FocalLengthIn35mmFilm: 24, Base.DigitalZoomRatio: 2.0}}, 75),
        ({"exif": {Base.FocalLengthIn35mmFilm: 48, Base.DigitalZoomRatio: 2.0}}, 75),
        ({"exif": {Base.FocalLengthIn35mmFilm: 162, Base.DigitalZoomRatio: 2.0}}, "zoom"),
        ({"exif": {Base.ExifImageWidth: 3600, Base.ExifImageHeight: 2400}}, 100),
        ({"exif": {Base.ExifImageWidth: 4000, Base.ExifImageHeight: 3000}}, "cropped"),
        ({"drone": DOWN | {"CalibratedOpticalCenterX": 2000, "CalibratedOpticalCenterY": 1500}}, "cropped"),
        ({"drone": DOWN | {"GimbalPitchDegree": 0, "GimbalRollDegree": 0}}, "all zero"),
        ({"drone": DOWN | {"FlightYawDegree": 90}}, 66.7),
        ({"gps": {GPS.GPSStatus: "V"}}, 100),
        (
            {"drone": {}, "xmp": 'Camera:AboveGroundAltitude="100" Camera:Yaw="0" Camera:Pitch="0" Camera:Roll="35"'},
            "down",
        ),
    ],
)
def test_a_drones_footprint_has_the_right_width_or_is_a_point_with_the_reason(tmp_path, tags, width):
    with opened(photo(tmp_path / "a", **{"drone": DOWN} | tags)) as reader:
        west, _, east, _ = shape(reader.footprint()).bounds
        if isinstance(width, str):
            assert (east - west, width in reader.notes[0]) == (0, True)
        else:
            assert (east - west) * 92_925 == pytest.approx(width, abs=0.1)


def test_a_slight_roll_to_the_right_looks_to_the_left(tmp_path):
    xmp = 'Camera:AboveGroundAltitude="100" Camera:Yaw="0" Camera:Pitch="0" Camera:Roll="8"'
    with opened(photo(tmp_path / "a", xmp=xmp)) as reader:
        centre = shape(reader.footprint(Window(179, 119, 2, 2))).centroid
    assert (centre.x + 70.25) * 92_925 == pytest.approx(-100 * math.tan(math.radians(8)), abs=0.05)


@pytest.mark.parametrize("where", ["xmp", "dji", "sidecar", "behind a png", "converted", "end of a remote tiff"])
def test_a_position_is_read_wherever_it_stands(tmp_path, web, where):
    xmp, path = b'exif:GPSLatitude="33,30.0S" exif:GPSLongitude="70,15,0W"', web.folder / "a"
    if where == "dji":
        xmp = b'drone-dji:GpsLatitude="-33.5" drone-dji:GpsLongtitude="-70.25"'
    path.write_bytes(encode(noise(90, 90), "JPEG", xmp=b"" if where == "sidecar" else xmp))
    if where == "sidecar":
        path.with_suffix(".xmp").write_bytes(xmp)
    elif where == "behind a png":
        data, png = b"iTXtXML:com.adobe.xmp\0\0\0\0\0" + xmp, encode(noise(9, 9), "PNG")
        path.write_bytes(png[:-12] + (len(data) - 4).to_bytes(4) + data + zlib.crc32(data).to_bytes(4) + png[-12:])
    elif where == "converted":
        rasterio.shutil.copy(photo(tmp_path / "a.jpg"), path := tmp_path / "a.tif", driver="GTiff")
    elif where == "end of a remote tiff":
        path.write_bytes(encode(noise(90, 90), "TIFF", compression="tiff_lzw", tiffinfo={Base.XMLPacket: xmp}))
        path = f"{web.url}/a"
    assert tiles_of(path)[0].footprint == {"type": "Point", "coordinates": [-70.25, -33.5]}


@needs_data
def test_the_real_drone_photo_is_centred_on_its_position():
    [tile] = tiles_of(DATA / "rasters" / "DJI_0030.JPG")
    centre = shape(tile.footprint).centroid
    assert distance((centre.x, centre.y), (-91.994084, 46.842282)) < 0.5
    assert tile.approximate
    assert tile.time == datetime(2016, 6, 23, 21, 33, 27, tzinfo=UTC)


@pytest.mark.parametrize(("name", "world"), [("a.tiff", "a.tifw"), ("a.jpeg", "a.jpgw"), ("a.jpg", "a.jpegw")])
def test_a_world_file_may_be_named_for_the_formats_other_suffix(tmp_path, name, world):
    Image.fromarray(noise(32, 32)).save(tmp_path / name)
    (tmp_path / world).write_text(WORLD)
    (tmp_path / "a.prj").write_text(UTM)
    assert footprint_of(tmp_path / name).exterior.coords[0] == pytest.approx(CORNER)


@pytest.mark.parametrize(
    ("place", "top_left"),
    [
        ("<LatLonBox>{}</LatLonBox>", (3, 60.01)),
        ("<LatLonBox>{}<rotation>90</rotation></LatLonBox>", (3, 59.99)),
        ("<gx:LatLonQuad><coordinates>3.04,60,0 3.04,60.02,0 3,60.02,0 3,60,0</coordinates></gx:LatLonQuad>", (3, 60)),
    ],
)
def test_a_kml_overlay_beside_a_picture_places_it(tmp_path, place, top_left):
    (tmp_path / "a b.png").write_bytes(encode(noise(32, 32), "PNG"))
    place = place.format("<north>60.01</north><south>59.99</south><east>3.04</east><west>3</west>")
    kml = '<kml xmlns="urn:kml" xmlns:gx="urn:gx"><GroundOverlay><Icon><href>{}</href></Icon>{}</GroundOverlay></kml>'
    (tmp_path / "a b.kml").write_text(kml.format("a%20b.png", place))
    assert footprint_of(tmp_path / "a b.png").exterior.coords[0] == pytest.approx(top_left, abs=1e-5)
    (tmp_path / "a b.kml").write_text(kml.format("another.png", place))
    assert tiles_of(tmp_path / "a b.png")[0].footprint is None


def test_xmp_is_read_by_its_namespaces_whatever_their_prefixes(tmp_path):
    spaces = 'xmlns:xap="http://ns.adobe.com/xap/1.0/" xmlns:ns2="http://ns.adobe.com/exif/1.0/"'
    tags = 'xap:CreateDate="2020-05-01T12:00:00" ns2:GPSLatitude="45,30.0N" ns2:GPSLongitude="3,0.0E"'
    (tmp_path / "a.jpg").write_bytes(encode(noise(32, 32), "JPEG", xmp=f"<rdf:Description {spaces} {tags}/>".encode()))
    [tile] = tiles_of(tmp_path / "a.jpg")
    assert (tile.footprint["coordinates"], tile.time) == ([3, 45.5], datetime(2020, 5, 1, 10, tzinfo=UTC))
