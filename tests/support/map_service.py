"""One orthophoto on loopback, as a WMS, a WMTS, XYZ tiles and ArcGIS servers. It can be made to fail."""

import json
import math
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from affine import Affine
from PIL import Image, ImageDraw
from rasterio.warp import Resampling, reproject, transform_bounds
from shapely.geometry import box, mapping

from tests.support.rasters import ORIGIN, UTM, encode, utm_grid

HALF_WORLD = math.pi * 6_378_137
METRES = 0.5
SIDE = 600
BOUNDS = (ORIGIN[0], ORIGIN[1] - SIDE * METRES, ORIGIN[0] + SIDE * METRES, ORIGIN[1])
EXTENT = transform_bounds(UTM, "EPSG:4326", *BOUNDS)
# For each set of a WMTS: its system, its top left corner as x and y, and a pixel's size at level 0.
SETS = {
    "mercator": ("EPSG:3857", (-HALF_WORLD, HALF_WORLD), HALF_WORLD / 128),
    "degrees": ("EPSG:4326", (-180, 90), 180 / 256),
}


def fields(seed=0):
    """Plots of 12 m, so that a picture which is a metre off is another."""
    return (
        np.random.default_rng(seed).integers(40, 220, (SIDE // 24, SIDE // 24, 3), np.uint8).repeat(24, 0).repeat(24, 1)
    )


def area(left, top, right, bottom):
    """By metres from the orthophoto's top left corner."""
    x, y = ORIGIN
    return mapping(box(*transform_bounds(UTM, "EPSG:4326", x + left, y - bottom, x + right, y - top)))


def notice(size, paper="white", ink="black"):
    image = Image.new("RGB", size, paper)
    ImageDraw.Draw(image).text((10, 100), "Map data not\nyet available", fill=ink, font_size=30)
    return np.asarray(image)


class MapService(ThreadingHTTPServer):
    """`answer` may give a picture's reply in place of the true one: a status, bytes or pixels."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.flights = {"": fields()}
        """By their dates, if there are several."""
        self.layers = ["ortho"]
        self.systems = [UTM, "EPSG:3857", "EPSG:4326"]
        self.version = "1.3.0"
        self.finest_zoom = 19
        self.key = ""
        self.answer = lambda number, size: None
        self.pictures = []
        self.connections = self.at_once = self.most_at_once = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client may hang up once it has seen the start of a reply."""

    def draw(self, crs, bounds, size, time=""):
        ground, (west, south, east, north) = self.flights[time or max(self.flights)], bounds
        source = np.vstack([np.moveaxis(ground, -1, 0), np.full((1, *ground.shape[:2]), 255, np.uint8)])
        drawn, grid = (
            np.zeros((4, size[1], size[0]), np.uint8),
            Affine((east - west) / size[0], 0, west, 0, (south - north) / size[1], north),
        )
        places = {"src_transform": utm_grid(METRES), "src_crs": UTM, "dst_transform": grid, "dst_crs": crs}
        reproject(source, drawn, resampling=Resampling.nearest, **places)
        return np.moveaxis(drawn, 0, -1)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_GET(self):
        server = self.server
        with server.lock:
            server.at_once += 1
            server.most_at_once = max(server.most_at_once, server.at_once)
        reply = self._reply() if server.key in self.path else _exception(f"No access to {self.path}")
        with server.lock:
            server.at_once -= 1
        body = b"" if isinstance(reply, int) else reply.encode() if isinstance(reply, str) else reply
        self.send_response(reply if isinstance(reply, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", f"at request {len(server.pictures)}")
        if reply == 429:
            self.send_header("Retry-After", "7")
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass

    def _reply(self):
        address = urlsplit(self.path)
        path, asked = address.path, {name.lower(): value for name, value in parse_qsl(address.query)}
        request = asked.get("request", "").lower()
        if found := re.search(r"/(xyz|tms|tile|rest/\w+/(?P<set>\w+)/(?P<time>[\d-]*))/(\d+)/(\d+)/(\d+)", path):
            zoom, first, second = map(int, found.groups()[-3:])
            places = {"xyz": (first, second), "tms": (first, 2**zoom - 1 - second)}
            return self._tile(found["set"] or "mercator", zoom, *places.get(found[1], (second, first)), found["time"])
        if found := re.search(r"/quad/(\d+)", path):
            column, row = (int("".join(str(int(digit) >> bit & 1) for digit in found[1]), 2) for bit in (0, 1))
            return self._tile("mercator", len(found[1]), column, row)
        if request == "gettile":
            numbers = (int(asked[name]) for name in ("tilematrix", "tilecol", "tilerow"))
            return self._tile(asked["tilematrixset"], *numbers, asked.get("time"))
        if request == "getmap":
            crs, (a, b, c, d) = asked.get("crs") or asked["srs"], map(float, asked["bbox"].split(","))
            bounds = (b, a, d, c) if asked.get("crs") == "EPSG:4326" else (a, b, c, d)
            size = (int(asked["width"]), int(asked["height"]))
            return self._picture(crs, bounds, size, asked.get("time")) if max(size) <= 512 else _exception("Too large")
        if path.endswith(("/exportImage", "/export")):
            bounds, size = (tuple(map(kind, asked[name].split(","))) for kind, name in ((float, "bbox"), (int, "size")))
            return self._picture(UTM, bounds, size)
        if path.endswith(("MapServer", "ImageServer")):
            return json.dumps(self._arcgis(path))
        if path.endswith(".xml") or (request == "getcapabilities" and asked["service"] == "WMTS"):
            return self._wmts(is_rest=path.endswith(".xml"))
        return self._wms() if request == "getcapabilities" else _exception("The parameter REQUEST is missing")

    def _tile(self, name, zoom, column, row, time=""):
        crs, (left, top), pixel = SETS[name]
        side = 256 * pixel / 2**zoom
        west, north = left + column * side, top - row * side
        bounds = (west, north - side, west + side, north)
        return self._picture(crs, bounds, (256, 256), time) if zoom <= self.server.finest_zoom else 404

    def _picture(self, crs, bounds, size, time=""):
        with self.server.lock:
            self.server.pictures.append(self.path)
            reply = self.server.answer(len(self.server.pictures), size)
        reply = self.server.draw(crs, bounds, size, time) if reply is None else reply
        return encode(reply, "PNG", compress_level=1) if isinstance(reply, np.ndarray) else reply

    def _wms(self):
        server, (west, south, east, north) = self.server, EXTENT
        dates = f'name="time" default="{max(server.flights)}">{",".join(server.flights)}'
        if server.version == "1.3.0":
            root, system, time = (
                'WMS_Capabilities xmlns="http://www.opengis.net/wms"',
                "CRS",
                f"<Dimension {dates}</Dimension>",
            )
            edges = {"westBoundLongitude": west, "eastBoundLongitude": east}
            edges |= {"southBoundLatitude": south, "northBoundLatitude": north}
            extent = _element("EX_GeographicBoundingBox", *(_element(*edge) for edge in edges.items()))
        else:
            root, system, time = "WMT_MS_Capabilities", "SRS", f'<Dimension name="time"/><Extent {dates}</Extent>'
            extent = f'<LatLonBoundingBox minx="{west}" miny="{south}" maxx="{east}" maxy="{north}"/>'
        layers = (
            _element("Layer", f"<Name>{name}</Name><Title>The {name}</Title>", time * any(server.flights))
            for name in server.layers
        )
        shared = (
            *(_element(system, each) for each in server.systems),
            f'<BoundingBox {system}="{server.systems[0]}"/>',
        )
        formats = "<Request><GetMap><Format>image/gif</Format><Format>image/png</Format></GetMap></Request>"
        return _element(
            f'{root} version="{server.version}"',
            "<Service><MaxWidth>600</MaxWidth><MaxHeight>600</MaxHeight></Service>",
            _element("Capability", formats, _element("Layer", *shared, extent, *layers)),
        )

    def _wmts(self, *, is_rest):
        server, (west, south, east, north) = self.server, EXTENT
        sets = [name for name, (crs, *_) in SETS.items() if crs in server.systems]
        time = "{Time}" * any(server.flights)
        template = f"{server.url}/rest/ortho/{{TileMatrixSet}}/{time}/{{TileMatrix}}/{{TileRow}}/{{TileCol}}.png"
        values = (_element("Value", each) for each in server.flights)
        corners = f"<ows:LowerCorner>{west} {south}</ows:LowerCorner><ows:UpperCorner>{east} {north}</ows:UpperCorner>"
        layer = _element(
            "Layer",
            _identifier("ortho"),
            _element("ows:WGS84BoundingBox", corners),
            _element('Style isDefault="true"', _identifier("normal")),
            "<Format>image/png</Format>",
            time and _element("Dimension", _identifier("Time"), _element("Default", max(server.flights)), *values),
            *(_element("TileMatrixSetLink", _element("TileMatrixSet", name)) for name in sets),
            f'<ResourceURL format="image/png" resourceType="tile" template="{template}"/>' * is_rest,
        )
        root = 'Capabilities xmlns="http://www.opengis.net/wmts/1.0" xmlns:ows="http://www.opengis.net/ows/1.1"'
        return _element(f'{root} version="1.0.0"', _element("Contents", layer, *map(_matrix_set, sets)))

    def _arcgis(self, path):
        extent = dict(zip(("xmin", "ymin", "xmax", "ymax"), BOUNDS, strict=True), spatialReference={"wkid": 32631})
        service = {"maxImageWidth": 512, "maxImageHeight": 512}
        if path.endswith("ImageServer"):
            day = 1_654_905_600_000
            return service | {"extent": extent, "pixelSizeX": METRES, "timeInfo": {"timeExtent": [day, day]}}
        layers = [{"id": number, "name": name, "parentLayerId": -1} for number, name in enumerate(self.server.layers)]
        service |= {"fullExtent": extent, "layers": layers, "singleFusedMapCache": "cached" in path}
        levels = [{"level": zoom, "resolution": HALF_WORLD / 128 / 2**zoom} for zoom in range(24)]
        tiles = {"rows": 256, "cols": 256, "origin": {"x": -HALF_WORLD, "y": HALF_WORLD}, "lods": levels}
        return service | {"tileInfo": tiles | {"spatialReference": {"wkid": 102100}}}


def _matrix_set(name):
    crs, (x, y), pixel = SETS[name]
    corner, unit, across = (f"{y} {x}", HALF_WORLD / 180, 2) if crs == "EPSG:4326" else (f"{x} {y}", 1, 1)
    matrices = (
        _element(
            "TileMatrix",
            _identifier(zoom),
            _element("ScaleDenominator", pixel * unit / 2**zoom / 0.00028),
            f"<TopLeftCorner>{corner}</TopLeftCorner><TileWidth>256</TileWidth><TileHeight>256</TileHeight>",
            f"<MatrixWidth>{across * 2**zoom}</MatrixWidth><MatrixHeight>{2**zoom}</MatrixHeight>",
        )
        for zoom in range(20)
    )
    system = _element("ows:SupportedCRS", f"urn:ogc:def:crs:{crs.replace(':', '::')}")
    return _element("TileMatrixSet", _identifier(name), system, *matrices)


def _element(opening, *inside):
    return f"<{opening}>{''.join(map(str, inside))}</{opening.split()[0]}>"


def _identifier(name):
    return _element("ows:Identifier", name)


def _exception(text):
    return _element("ServiceExceptionReport", _element("ServiceException", text.replace("&", "&amp;")))
