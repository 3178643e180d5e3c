"""Each kind of map service gives the ground's own pixels at their true place, and nothing else as imagery."""

from datetime import UTC, datetime

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.warp import transform
from shapely.geometry import box, mapping, shape

from skycaption.errors import InvalidInputError, UnreadableImageError
from skycaption.imagery import Location, Search, find_images, open_image, stamp
from skycaption.imagery.outlines import locate
from skycaption.imagery.services import capabilities
from skycaption.imagery.services.addresses import service_name
from skycaption.imagery.services.fetching import fetch_picture
from tests.support.map_service import area, fields, notice
from tests.support.rasters import UTM, encode, utm_grid

MIDDLE = area(120, 120, 180, 180)
WMS_IN_DEGREES = {"systems": ["EPSG:4326"]}


def tiles_at(url, within=MIDDLE, **wanted):
    tiles = []
    for location in find_images([url], Search(area=within, **wanted)):
        assert isinstance(location, Location), location
        with open_image(location) as reader:
            tiles += filter(None, map(reader.read, reader.windows(within)))
    return tiles


def agreement(tile, ground):
    """The share of a tile's pixels that have the colour of the ground at their own longitude and latitude."""
    window, (height, width, _) = tile.window, tile.pixels.shape
    shares = np.random.default_rng(0).random((300, 2))
    points = [
        locate(tile.footprint, window, window.x + x * window.width, window.y + y * window.height) for x, y in shares
    ]
    columns, rows = ~utm_grid(0.5) @ np.array(transform("EPSG:4326", UTM, *zip(*points, strict=True)))
    seen = tile.pixels[(shares[:, 1] * height).astype(int), (shares[:, 0] * width).astype(int)]
    return np.mean(np.abs(seen.astype(int) - ground[rows.astype(int), columns.astype(int)]).max(axis=1) < 12)


@pytest.mark.parametrize(
    ("path", "settings"),
    [
        ("/wms", {}),
        ("/geoserver/ows", {"systems": ["EPSG:3857"]}),
        ("/map?map=a.map&service=WMS&request=GetCapabilities", WMS_IN_DEGREES),
        ("/MapServer/WMSServer", WMS_IN_DEGREES | {"version": "1.1.1"}),
        ("/wmts", {}),
        ("/wmts/1.0.0/WMTSCapabilities.xml", {}),
        ("/capabilities.xml", WMS_IN_DEGREES),
        ("/xyz/{z}/{x}/{y}.png", {}),
        ("/xyz/%7Bz%7D/%7Bx%7D/%7By%7D.png", {"finest_zoom": 17}),
        ("/tms/{z}/{x}/{-y}.png", {}),
        ("/quad/{q}", {}),
        ("/wmts?REQUEST=GetTile&LAYER=a&TILEMATRIXSET=mercator&TILEMATRIX={z}&TILEROW={y}&TILECOL={x}", {}),
        ("/rest/services/a/ImageServer?f=pjson", {}),
        ("/rest/services/a/MapServer/0", {"layers": ["ortho", "roads"]}),
        ("/rest/services/cached/MapServer", {"finest_zoom": 18}),
    ],
)
def test_every_kind_of_service_covers_the_area_with_the_grounds_own_pixels(service, path, settings):
    vars(service).update(settings)
    within = area(148, 148, 152, 152) if service.finest_zoom == 17 else MIDDLE
    tiles = tiles_at(service.url + path, within)
    assert sum(shape(tile.footprint).intersection(shape(within)).area for tile in tiles) >= 0.999 * shape(within).area
    inside = [tile for tile in tiles if shape(area(1, 1, 299, 299)).contains(shape(tile.footprint))]
    assert min(agreement(tile, fields()) for tile in inside) > 0.9
    assert max(agreement(tile, np.roll(fields(), 4, 0)) for tile in inside) < 0.9


@pytest.mark.parametrize("systems", [["EPSG:3857"], ["EPSG:4326"]])
def test_a_wmts_gives_the_pixels_that_gdals_own_driver_does(service, systems):
    service.systems, url = systems, f"{service.url}/WMTSCapabilities.xml"
    location = next(find_images([url], Search(area=MIDDLE)))
    with open_image(location) as reader:
        window = reader.windows(MIDDLE)[0]
        ours = reader.picture(window, 1000)
    grid = Affine(*location.place.transform) @ Affine.translation(window.x, window.y)
    with (
        rasterio.Env(GDAL_ENABLE_WMS_CACHE="NO"),
        rasterio.open(f"WMTS:{url},zoom_level={location.sheet.level.name}") as raster,
    ):
        x, y = map(round, ~raster.transform @ (grid.c, grid.f))
        theirs = raster.read((1, 2, 3), window=((y, y + window.height), (x, x + window.width)))
    assert np.array_equal(ours, np.moveaxis(theirs, 0, -1))


@pytest.mark.parametrize(("asked", "metres"), [(None, 0.3), (0.6, 0.6)])
@pytest.mark.parametrize("systems", [[UTM], ["EPSG:3857"]])
def test_the_resolution_is_in_metres_on_the_ground(service, systems, asked, metres):
    service.systems = systems
    with open_image(next(find_images([f"{service.url}/wms"], Search(area=MIDDLE, resolution=asked)))) as reader:
        assert reader.resolution == pytest.approx((metres, metres), rel=0.05)


def test_what_is_yet_to_be_chosen_is_listed(service):
    service.layers, url = ["ortho", "ortho_cir", "roads"], f"{service.url}/wms"
    for search, message in (
        (Search(), r"3 layers.*--layer.*\n  ortho  +The ortho\n  ortho_cir .*\n  roads "),
        (Search(layer="orth"), r"\n  ortho .*\n  ortho_cir  The ortho_cir$"),
        (Search(layer="The ROADS"), r"--within.* covers 3,45.15"),
        (Search(layer="ortho", area=area(900, 0, 999, 99)), "has nothing in that area"),
        (Search(layer="ortho", area=MIDDLE, since=datetime(2020, 1, 1, tzinfo=UTC)), "gives no dates"),
    ):
        with pytest.raises(InvalidInputError, match=message):
            list(find_images([url], search))
    with pytest.raises(InvalidInputError, match="smaller --within"):
        list(find_images([f"{service.url}/xyz/{{z}}/{{x}}/{{y}}"], Search(area=mapping(box(0, 40, 10, 50)))))
    assert service.pictures == []
    assert tiles_at(f"{url}?LAYERS=roads")
    assert all("LAYERS=roads" in each for each in service.pictures)


@pytest.mark.parametrize(("path", "version"), [("/wms", "1.3.0"), ("/wms", "1.1.1"), ("/wmts", ""), ("/a.xml", "")])
def test_a_service_with_dates_gives_its_default_or_those_asked_for(service, path, version):
    service.version, service.flights = version, {"2019": fields(1), "2022-06-11": fields(2)}
    grounds = {datetime(2019, 1, 1, tzinfo=UTC): fields(1), datetime(2022, 6, 11, tzinfo=UTC): fields(2)}
    first, last = grounds
    for wanted, times in (({}, {last}), ({"before": last}, {first}), ({"since": first}, {first, last})):
        tiles = tiles_at(service.url + path, area(149, 149, 151, 151), **wanted)
        assert {tile.time for tile in tiles} == times
        assert all(agreement(tile, grounds[tile.time]) > 0.9 for tile in tiles)


def test_spans_of_dates_are_spelled_out_as_the_service_writes_them():
    values = ["2016/2020/P2Y, 2021-11-01T00:00:00Z/2022-01-01T00:00:00Z/P1M"]
    months = [f"{month}-01T00:00:00Z" for month in ("2021-11", "2021-12", "2022-01")]
    assert [date.value for date in capabilities.dates(values, "2018")] == ["2016", "2020", *months, "2018"]


@pytest.mark.parametrize(
    "reply",
    [
        404,
        204,
        np.zeros((256, 256, 4), np.uint8),
        np.full((256, 256, 3), (170, 211, 223), np.uint8),
        notice((256, 256)),
        encode(notice((256, 256), "#cccccc", "white"), "JPEG", quality=60),
        encode(notice((256, 256), "black", "red"), "JPEG"),
    ],
    ids=range(7),
)
def test_blanks_and_notices_are_no_imagery(service, reply):
    service.answer = lambda *_: reply
    [skipped] = find_images([f"{service.url}/xyz/{{z}}/{{x}}/{{y}}"], Search(area=MIDDLE))
    assert "shows nothing in that area" in skipped.reason


def test_a_zoom_level_that_is_refused_makes_way_for_a_coarser_one_unless_it_was_asked_for(service):
    service.answer = lambda *_: 403 if "/19/" in service.pictures[-1] else None
    url = f"{service.url}/xyz/{{z}}/{{x}}/{{y}}"
    assert [each.sheet.level.name for each in find_images([url], Search(area=MIDDLE))] == ["18"]
    [skipped] = find_images([url], Search(area=MIDDLE, resolution=0.2))
    assert "give --resolution 0.42m" in skipped.reason


def test_a_boat_on_calm_water_and_the_edge_of_a_survey_are_imagery(service):
    sea, edge = np.full((256, 256, 3), (20, 50, 70), np.uint8), np.full((256, 256, 3), 255, np.uint8)
    sea[100:104, 100:112], edge[:40, :40] = 250, fields()[:40, :40]
    for pixels in (sea, edge):
        service.answer = lambda *_, pixels=pixels: encode(pixels, "JPEG")
        assert fetch_picture(f"{service.url}/xyz/1/0/0", (256, 256))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (403, "403 Forbidden"),
        (b"<html>Down for repairs</html>", "no picture"),
        (b'{"error": {"code": 499, "message": "Token Required"}}', "Token Required"),
        (encode(fields()[:256, :256], "JPEG")[:2000], "truncated"),
        (fields()[:100, :256], "256 by 100"),
    ],
    ids=range(5),
)
def test_an_error_is_told_with_its_cause(service, reply, cause):
    service.answer = lambda *_: reply
    [skipped] = find_images([f"{service.url}/xyz/{{z}}/{{x}}/{{y}}"], Search(area=MIDDLE))
    assert cause in skipped.reason


def test_a_service_is_given_the_time_that_it_asks_for_and_is_left_alone_when_it_is_down(service, waits):
    location, *_ = find_images([f"{service.url}/xyz/{{z}}/{{x}}/{{y}}"], Search(area=MIDDLE))
    asked = len(service.pictures)
    service.answer = lambda number, _: 429 if number <= asked + 2 else None
    with open_image(location) as reader:
        assert (bool(reader.read(reader.windows(MIDDLE)[0])), waits) == (True, [7, 7])
        service.answer, service.pictures = lambda *_: 403, []
        for window in reader.windows()[:100]:
            with pytest.raises(UnreadableImageError, match="403"):
                reader.read(window)
    assert len(service.pictures) == 5


@pytest.mark.parametrize(
    "url",
    [
        "https://me:SECRET@a.example/wms?map=b",
        "https://a.example/wms?map=b&api_key=SECRET&REQUEST=GetCapabilities",
        "https://a.example/wms?map=b&connectid=5ec2e700-1234-4bcd-9f00-0123456789ab",
        "https://a.example/apikey/SECRET/wms?map=b",
        "https://a.example/SECRET1a2b3c4d5e6f7g8h/{z}/{x}/{y}.jpg?map=b",
    ],
)
def test_a_key_is_no_part_of_a_services_name_wherever_it_stands(url):
    name = service_name(url)
    assert "secret" not in name.lower()
    assert "5ec2e7" not in name
    assert name.endswith("?map=b")
    assert service_name(name) == name


@pytest.mark.parametrize(
    "request_",
    [
        "/wms?REQUEST=GetMap&VERSION=1.3.0&CRS=EPSG:4326&BBOX=45.152,3.001,45.1526,3.002&WIDTH=224&HEIGHT=200",
        "/wms?request=getmap&version=1.1.1&srs=EPSG:4326&bbox=3.001,45.152,3.002,45.1526&width=224&height=200",
        "/a/ImageServer/exportImage?bbox=500100,4999800,500200,4999900&size=200,200&bboxSR=32631&imageSR=32631",
    ],
)
def test_one_picture_is_placed_by_its_request_and_is_unchanged_though_drawn_anew(service, request_):
    [location] = find_images([service.url + request_])
    with open_image(location) as reader:
        assert agreement(reader.read(*reader.windows()), fields()) > 0.9
    assert stamp(location) == stamp(location)


def test_a_page_and_a_refused_request_are_not_taken_for_pictures_to_convert(service, web):
    (web.folder / "viewer").write_text("<html>Our map</html>")
    service.key = "key=good"
    refused = f"{service.url}/wms?REQUEST=GetMap&BBOX=0,0,1,1&key=SECRET"
    page, error = find_images([f"{web.url}/viewer", refused])
    assert "no WMS or WMTS answers there" in page.reason
    assert "No access" in error.reason
    assert "SECRET" not in repr(error)
