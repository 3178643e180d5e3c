"""The servers to choose from. An added one's address is in QGIS's settings, and its key in QGIS's encrypted store."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsApplication, QgsAuthMethodConfig, QgsSettings
from qgis.PyQt.QtCore import QUrl

from ..errors import PluginError
from .api import Api
from .discovery import running_servers

CHOSEN = "skycaption/chosen"
_SAVED = "skycaption/servers"
_LOCKED = "QGIS keeps keys under its master password. Try again, and enter that."


@dataclass(frozen=True)
class Server:
    """`archive` is None for one that the user added."""

    url: str
    archive: str | None = None

    @property
    def is_added(self) -> bool:
        return self.archive is None

    @property
    def name(self) -> str:
        """A local one's port may differ from run to run."""
        return self.archive or self.url

    @property
    def label(self) -> str:
        if self.archive is None:
            return self.url
        return f"Local, {QUrl(self.url).port()}: {Path(self.archive).name}".rstrip(": ")

    def connect(self) -> Api:
        """QGIS may ask for its master password."""
        if self.is_added:
            return Api(self.url, _stored_key(_saved().get(self.url, "")), direct=False)
        for running in running_servers():
            if (running.url, running.archive) == (self.url, self.archive):
                return Api(running.url, running.token, direct=True)
        raise PluginError("That server has stopped. Start 'skycaption serve' again.")


def known_servers() -> list[Server]:
    return [*(Server(each.url, each.archive) for each in running_servers()), *map(Server, _saved())]


def server_named(name: str) -> Server:
    """By its address or its archive's folder. With no name, it is the only one or the one chosen in the panel."""
    servers = known_servers()
    if not servers:
        raise PluginError("No server is running here. Start 'skycaption serve', or add one in the skycaption panel.")
    if not name and len(servers) == 1:
        return servers[0]
    wanted = (name or QgsSettings().value(CHOSEN, "")).rstrip("/")
    named = [each for each in servers if wanted == each.name.rstrip("/")]
    named = named or [each for each in servers if wanted in (each.url.rstrip("/"), Path(each.name).name)]
    if len(named) != 1:
        names = ", ".join(each.name for each in servers)
        raise PluginError(f"Name one of the servers that the skycaption panel lists: {names}")
    return named[0]


def add_server(address: str, key: str) -> Server:
    """The address may be the link that `serve` prints, which holds its token."""
    link = QUrl(address.strip(), QUrl.ParsingMode.StrictMode)
    if not (link.isValid() and link.scheme() in ("http", "https") and link.host()) or link.userInfo():
        raise PluginError("That is not the address of a server's page. Write it as https://imagery.example.org:8750")
    key = key.strip() or link.fragment().partition("token=")[2]
    if not (key.isascii() and key.isprintable()):
        raise PluginError("That key has characters that no key has. Copy it again.")
    url = f"{link.scheme()}://{link.authority()}{link.path().rstrip('/')}/"
    stored = _store_key(url, key) if key else ""
    forget_server(Server(url))
    _save({**_saved(), url: stored})
    return Server(url)


def forget_server(server: Server) -> None:
    saved = _saved()
    if stored := saved.pop(server.url, ""):
        QgsApplication.authManager().removeAuthenticationConfig(stored)
    _save(saved)


def _saved() -> dict[str, str]:
    """For each address, the id of its key in the store."""
    return dict(json.loads(QgsSettings().value(_SAVED, "{}")))


def _save(saved: dict[str, str]) -> None:
    QgsSettings().setValue(_SAVED, json.dumps(saved))


def _store_key(url: str, key: str) -> str:
    # Only as a place to keep it: the method that sends a header of one's choice is not in older releases.
    config = QgsAuthMethodConfig("Basic")
    config.setName(f"skycaption at {url}")
    config.setUri(url)
    config.setConfigMap({"username": "skycaption", "password": key})
    done, config = QgsApplication.authManager().storeAuthenticationConfig(config)
    if not done:
        raise PluginError(_LOCKED)
    return str(config.id())


def _stored_key(stored: str) -> str:
    if not stored:
        return ""
    store = QgsApplication.authManager()
    if stored not in store.configIds():
        raise PluginError("QGIS no longer has that server's key. Add the server again.")
    done, config = store.loadAuthenticationConfig(stored, QgsAuthMethodConfig(), True)
    if not done:
        raise PluginError(_LOCKED)
    return str(config.config("password"))
