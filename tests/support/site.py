"""A running `serve` with a small archive of placed and dated scenes, and plain HTTP calls to it."""

import http.client
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from affine import Affine

from skycaption import Client
from tests.support.pictures import picture
from tests.support.processes import Background
from tests.support.rasters import ORIGIN, encode, write_raster
from tests.support.tiny_model import SCENES, draw_scene

READER = "a-reading-key"
MARKUP = '=<img src=x onerror="window.broken=1"><b>'
EACH = 9
ITEMS = len(SCENES) * EACH + 1


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    def json(self):
        assert self.status == 200, self.body
        return json.loads(self.body)

    @property
    def failure(self):
        return self.status, json.loads(self.body)["error"]["reason"]


def fetch(url, method, path, body=None, headers=(), context=None):
    address, headers = urlsplit(url).netloc, dict(headers)
    if isinstance(body, dict):
        body, headers["content-type"] = json.dumps(body), "application/json"
    connection = (
        http.client.HTTPSConnection(address, context=context) if context else http.client.HTTPConnection(address)
    )
    try:
        connection.request(method, path, body, headers)
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read())
    finally:
        connection.close()


@dataclass
class Site:
    link: str
    client: Client
    neighbour: ThreadingHTTPServer
    pid: int

    def __post_init__(self):
        self.url, self.token = self.link.split("#token=")

    def call(self, method, path, body=None, *, key=None, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return fetch(
            self.url, method, f"/api/v1/{path}", body, {"authorization": f"Bearer {key or self.token}", **named}
        )

    def ranking(self, *arguments, k=ITEMS, **options):
        return [hit.id for hit in self.client.search(*arguments, k=k, **options)]


class _Neighbour(BaseHTTPRequestHandler):
    """Another site on this machine. It has a blank page, and map tiles."""

    def do_GET(self):
        self.server.seen.append((self.path, dict(self.headers)))
        is_tile = self.path.endswith(".png")
        self.send_response(200)
        self.send_header("content-type", "image/png" if is_tile else "text/html")
        self.end_headers()
        self.wfile.write(picture(0) if is_tile else b"<title>Elsewhere</title>")

    def log_message(self, *_):
        pass


def write_scenes(folder):
    """A row for each kind of scene, from north to south, turned a little. Column N was taken on May N + 1."""
    folder.mkdir()
    for row, name in enumerate(SCENES):
        for column in range(EACH):
            grid = Affine.translation(*ORIGIN) @ Affine.rotation(3) @ Affine(1, 0, 60 * column, 0, -1, -120 * row)
            tags = {"TIFFTAG_DATETIME": f"2024:05:0{column + 1} 12:00:00"}
            write_raster(folder / f"{name}_{column}.tif", draw_scene(name, column), transform=grid, tags=tags)
    return folder


@contextmanager
def served_site(folder, model):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Neighbour) as neighbour:
        neighbour.seen, neighbour.host = [], f"127.0.0.1:{neighbour.server_port}"
        threading.Thread(target=neighbour.serve_forever, args=(0.05,), daemon=True).start()
        with Background(
            *("serve", "--listen", "127.0.0.1:0", "--archive", folder / "archive", "--model", model),
            SKYCAPTION_READ_KEYS=READER,
            SKYCAPTION_HTTP_HOSTS="imagery.example",
            SKYCAPTION_BASE_MAP=f"http://{neighbour.host}/{{z}}/{{x}}/{{y}}.png",
            SKYCAPTION_BASE_MAP_CREDIT=MARKUP,
        ) as server:
            address = server.ready()
            link = server.line_with("in your browser").split()[-1]
            with Client(address) as client:
                client.index(write_scenes(folder / "scenes"))
                labels = {"metadata": {MARKUP: MARKUP}, "captions": [f"{MARKUP} zeppelin"]}
                client.add(encode(draw_scene("snow", 99), "PNG"), id=MARKUP, **labels)
                yield Site(link, client, neighbour, server.process.pid)
        neighbour.shutdown()
