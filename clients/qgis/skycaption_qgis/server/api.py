"""Calls to a server's HTTP API."""

from __future__ import annotations

import json
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any, NamedTuple

from qgis.core import QgsApplication, QgsNetworkAccessManager
from qgis.PyQt.QtCore import QEventLoop, QObject, Qt, QThread, QTimer, QUrl, pyqtSignal, pyqtSlot
from qgis.PyQt.QtNetwork import QNetworkAccessManager, QNetworkProxy, QNetworkReply, QNetworkRequest

from ..errors import PluginError, StoppedError

Json = dict[str, Any]

# Longer than the server's own deadline, whose message says more.
_PATIENCE_MS = 660_000


class _Reply(NamedTuple):
    status: int | None
    failure: str
    body: bytes


class Api(QObject):
    """The calls of one piece of work, which wait for their answers. Any thread may make them, and any may cancel.

    The main thread does the sending, as PyQt mistakes a new reply for a deleted one on any other. A `direct` one
    passes by QGIS's proxy, which must not see the token of a server on this computer.
    """

    _wanted = pyqtSignal(str, object)
    _cancelled = pyqtSignal()
    _ended = pyqtSignal()

    def __init__(self, url: str, key: str, *, direct: bool) -> None:
        super().__init__()
        self.moveToThread(QgsApplication.instance().thread())
        self._url, self._key, self._is_direct = url, key, direct
        self._under_way: QNetworkReply | None = None
        self._replies: SimpleQueue[_Reply | None] = SimpleQueue()
        self._is_cancelled = False
        self._wanted.connect(self._send, Qt.ConnectionType.QueuedConnection)
        self._cancelled.connect(self._abort)

    def call(self, route: str, body: Json | None = None) -> Json:
        """The route is under /api."""
        try:
            return dict(json.loads(self.fetch(route, body)) or {})
        except (ValueError, TypeError):
            raise self._foreign(200) from None

    def pages(self, route: str, body: Json, token: str | None = None) -> Iterator[Json]:
        while True:
            if not (page := self.call(route, {**body, "page_token": token})).get("pending"):
                yield page
            if not (token := page["next_page_token"]):
                return

    def fetch(self, route: str, body: Json | None = None) -> bytes:
        self._wanted.emit(route, None if body is None else json.dumps(body).encode())
        if self._is_cancelled or not (reply := self._next_reply()):
            raise StoppedError("Stopped.")
        if reply.status == 401:
            raise PluginError(f"{self._url} did not accept the key. Add the server again, with one of its keys.")
        if reply.status in (None, 200) and reply.failure:
            raise PluginError(f"{self._url} does not answer ({reply.failure}). Check that it is running.")
        if reply.status == 200:
            return reply.body
        try:
            raise PluginError(json.loads(reply.body)["error"]["message"])
        except (ValueError, TypeError, KeyError):
            raise self._foreign(reply.status) from None

    def cancel(self) -> None:
        """It ends the call under way, and all later ones."""
        self._is_cancelled = True
        self._replies.put(None)
        self._cancelled.emit()

    def _next_reply(self) -> _Reply | None:
        # Processing runs an algorithm on the main thread from the console and in qgis_process.
        if QThread.currentThread() == self.thread():
            loop = QEventLoop()
            self._ended.connect(loop.quit)
            loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        return self._replies.get()

    def _foreign(self, status: int | None) -> PluginError:
        return PluginError(f"{self._url} did not answer as skycaption does (HTTP {status}). Check the address.")

    @pyqtSlot(str, object)  # type: ignore[untyped-decorator]
    def _send(self, route: str, body: bytes | None) -> None:
        if self._is_cancelled:
            return
        request = QNetworkRequest(QUrl(f"{self._url}api/{route}"))
        request.setRawHeader(b"content-type", b"application/json")
        if self._key:
            request.setRawHeader(b"authorization", f"Bearer {self._key}".encode())
        # A redirect would take the key along.
        never = QNetworkRequest.RedirectPolicy.ManualRedirectPolicy
        request.setAttribute(QNetworkRequest.Attribute.RedirectPolicyAttribute, never)
        manager = self._direct_manager() if self._is_direct else QgsNetworkAccessManager.instance()
        reply = self._under_way = manager.get(request) if body is None else manager.post(request, body)
        # QGIS gives a reply a minute, which is too short to compare a town.
        if timer := reply.findChild(QTimer, "timeoutTimer"):
            timer.setInterval(_PATIENCE_MS)
        reply.finished.connect(self._receive)

    def _direct_manager(self) -> QNetworkAccessManager:
        manager = self.findChild(QNetworkAccessManager) or QNetworkAccessManager(self)
        manager.setProxy(QNetworkProxy(QNetworkProxy.ProxyType.NoProxy))
        return manager

    @pyqtSlot()  # type: ignore[untyped-decorator]
    def _abort(self) -> None:
        if self._under_way:
            self._under_way.abort()
        self._ended.emit()

    @pyqtSlot()  # type: ignore[untyped-decorator]
    def _receive(self) -> None:
        reply, self._under_way = self._under_way, None
        if reply:
            status = reply.attribute(QNetworkRequest.Attribute.HttpStatusCodeAttribute)
            failure = "" if reply.error() == QNetworkReply.NetworkError.NoError else reply.errorString()
            self._replies.put(_Reply(status, failure, bytes(reply.readAll()) if reply.isOpen() else b""))
            reply.deleteLater()
            self._ended.emit()
