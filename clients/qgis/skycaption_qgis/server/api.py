"""Calls to a server's HTTP API."""

from __future__ import annotations

import json
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any, NamedTuple

from qgis.core import QgsNetworkAccessManager
from qgis.PyQt.QtCore import QObject, Qt, QTimer, QUrl, pyqtSignal
from qgis.PyQt.QtNetwork import QNetworkAccessManager, QNetworkProxy, QNetworkReply, QNetworkRequest

from ..errors import PluginError

Json = dict[str, Any]

# Longer than the server's own deadline, whose message says more.
_PATIENCE_MS = 660_000


class _Reply(NamedTuple):
    status: int | None
    failure: str
    body: bytes


class Api(QObject):
    """The calls of one task. Make it on the main thread, and call it from the task's, which then waits.

    The main thread does the sending, as PyQt mistakes a new reply for a deleted one on any other. A `direct` one
    passes by QGIS's proxy, which must not see the token of a server on this computer.
    """

    _wanted = pyqtSignal(str, object)

    def __init__(self, url: str, key: str, *, direct: bool) -> None:
        super().__init__()
        self._url, self._key = url, key
        self._manager = QNetworkAccessManager(self) if direct else QgsNetworkAccessManager.instance()
        if direct:
            self._manager.setProxy(QNetworkProxy(QNetworkProxy.ProxyType.NoProxy))
        self._under_way: QNetworkReply | None = None
        self._replies: SimpleQueue[_Reply | None] = SimpleQueue()
        self._is_cancelled = False
        self._wanted.connect(self._send, Qt.ConnectionType.QueuedConnection)

    def call(self, route: str, body: Json | None = None) -> Json:
        self._wanted.emit(route, None if body is None else json.dumps(body).encode())
        if not (reply := self._replies.get()):
            raise PluginError("Cancelled.")
        if reply.status == 401:
            raise PluginError(f"{self._url} did not accept the key. Add the server again, with one of its keys.")
        if reply.status in (None, 200) and reply.failure:
            raise PluginError(f"{self._url} does not answer ({reply.failure}). Check that it is running.")
        try:
            answer = dict(json.loads(reply.body))
            if reply.status == 200:
                return answer
            message = answer["error"]["message"]
        except (ValueError, TypeError, KeyError):
            message = f"{self._url} did not answer as skycaption does (HTTP {reply.status}). Check the address."
        raise PluginError(message)

    def pages(self, route: str, body: Json) -> Iterator[Json]:
        page = self.call(route, body)
        yield page
        while token := page["next_page_token"]:
            page = self.call(route, {**body, "page_token": token})
            yield page

    def cancel(self) -> None:
        """On the main thread. It ends the call under way, or else the next."""
        self._is_cancelled = True
        self._replies.put(None)
        if self._under_way:
            self._under_way.abort()

    def _send(self, route: str, body: bytes | None) -> None:
        if self._is_cancelled:
            return
        request = QNetworkRequest(QUrl(f"{self._url}api/v1/{route}"))
        request.setRawHeader(b"content-type", b"application/json")
        if self._key:
            request.setRawHeader(b"authorization", f"Bearer {self._key}".encode())
        # A redirect would take the key along.
        never = QNetworkRequest.RedirectPolicy.ManualRedirectPolicy
        request.setAttribute(QNetworkRequest.Attribute.RedirectPolicyAttribute, never)
        reply = self._under_way = self._manager.get(request) if body is None else self._manager.post(request, body)
        # QGIS gives a reply a minute, which is too short to compare a town.
        if timer := reply.findChild(QTimer, "timeoutTimer"):
            timer.setInterval(_PATIENCE_MS)
        reply.finished.connect(self._receive)

    def _receive(self) -> None:
        reply, self._under_way = self._under_way, None
        if reply:
            status = reply.attribute(QNetworkRequest.Attribute.HttpStatusCodeAttribute)
            failure = "" if reply.error() == QNetworkReply.NetworkError.NoError else reply.errorString()
            self._replies.put(_Reply(status, failure, bytes(reply.readAll()) if reply.isOpen() else b""))
            reply.deleteLater()
