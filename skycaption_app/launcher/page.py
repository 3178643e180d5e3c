"""The web page beside a gateway."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from gateway.web import requests
from gateway.web.app import create_app
from gateway.web.routes.downloads import Format, Rows
from gateway.web.routes.signing_in import Links
from gateway.web.server import listen, running
from gateway.web.settings import WebSettings
from skycaption.client.client import Client
from skycaption.client.queries import Filter
from skycaption.client.results.changes import Changes
from skycaption.client.results.things import Things
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.rpc.channel import open_channel
from skycaption.rpc.tls import Tls
from skycaption_app.export.geofiles import write_features
from skycaption_app.export.layers import UNNAMED, layer_of


class Page:
    """Takes its port when it is made, so that a bad address or setting is known before any model loads.

    `gateway` is a private socket that checks keys. `token` is one that links may hold.
    """

    def __init__(self, address: str | None, gateway: str, token: str | None) -> None:
        self._settings = WebSettings.load()
        self._settings.http_hosts += f" {address or ''}"
        self._gateway = gateway
        self._links = Links(token)
        self._listener = listen(address)
        self.url = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.close()

    @contextmanager
    def serving(self, tls: Tls | None) -> Iterator[None]:
        with open_channel(self._gateway, peer="the gateway", remedy="Start 'skycaption serve' again.") as channel:
            app = create_app(GatewayServiceStub(channel), self._settings, self._links, _write_download, _write_found)
            with running(app, self._listener, tls, self._settings.grace_seconds) as self.url:
                yield

    @property
    def link(self) -> str:
        return self._links.printed(self.url)

    def open_browser(self) -> None:
        self._links.open_browser(self.url)


def _write_download(client: Client, rows: Rows, path: Path, format: Format, asked: requests.Layer | None) -> None:
    layer = layer_of(client, asked.query, asked.coloured_by, **dict(asked.settings.items())) if asked else UNNAMED
    if format != "html":
        write_features(rows, path, format, layer)
        return
    from skycaption_app.export.shown import report_shown

    report_shown(client, list(rows), layer, path)


def _write_found(
    client: Client, found: Things | Changes, narrowed: Filter, asked: requests.Layer, format: Format, path: Path
) -> None:
    from skycaption_app.export.shown import write_shown_changes, write_shown_things

    settings = dict(asked.settings.items())
    if isinstance(found, Changes):
        write_shown_changes(client, found, layer_of(client, asked.query, "kind", **settings), path, format)
        return
    layer = layer_of(client, asked.query, "match", **{"min_match": found.min_match, **settings})
    write_shown_things(client, found, narrowed, layer, path, format)
