"""Calls to a server's HTTP API. They block, so they belong in a task."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from qgis.core import QgsFeedback, QgsNetworkAccessManager
from qgis.PyQt.QtCore import QEventLoop, QTimer, QUrl
from qgis.PyQt.QtNetwork import QNetworkAccessManager, QNetworkProxy, QNetworkReply, QNetworkRequest

from .errors import PluginError

Json = dict[str, Any]

# Longer than the server's own deadline, whose message says more.
_PATIENCE_MS = 660_000


@dataclass(frozen=True)
class Api:
    """A `direct` one passes by QGIS's proxy, which must not see the token of a server on this computer."""

    url: str
    key: str = field(repr=False)
    direct: bool
    feedback: QgsFeedback = field(default_factory=QgsFeedback)
    """Cancelling it ends the call under way, from any thread."""

    def call(self, route: str, body: Json | None = None) -> Json:
        manager = QNetworkAccessManager() if self.direct else QgsNetworkAccessManager.instance()
        if self.direct:
            manager.setProxy(QNetworkProxy(QNetworkProxy.ProxyType.NoProxy))
        request = self._request(route)
        reply = manager.get(request) if body is None else manager.post(request, json.dumps(body).encode())
        # QGIS gives a reply a minute, which is too short to compare a town.
        if timer := reply.findChild(QTimer, "timeoutTimer"):
            timer.setInterval(_PATIENCE_MS)
        waiting = QEventLoop()
        reply.finished.connect(waiting.quit)
        self.feedback.canceled.connect(waiting.quit)
        try:
            if not (self.feedback.isCanceled() or reply.isFinished()):
                waiting.exec()
            return self._answer(reply)
        finally:
            reply.abort()
            reply.deleteLater()

    def pages(self, route: str, body: Json) -> Iterator[Json]:
        page = self.call(route, body)
        yield page
        while token := page["next_page_token"]:
            page = self.call(route, {**body, "page_token": token})
            yield page

    def _request(self, route: str) -> QNetworkRequest:
        request = QNetworkRequest(QUrl(f"{self.url}api/v1/{route}"))
        request.setRawHeader(b"content-type", b"application/json")
        if self.key:
            request.setRawHeader(b"authorization", f"Bearer {self.key}".encode())
        # A redirect would take the key along.
        never = QNetworkRequest.RedirectPolicy.ManualRedirectPolicy
        request.setAttribute(QNetworkRequest.Attribute.RedirectPolicyAttribute, never)
        return request

    def _answer(self, reply: QNetworkReply) -> Json:
        if self.feedback.isCanceled():
            raise PluginError("Cancelled.")
        status = reply.attribute(QNetworkRequest.Attribute.HttpStatusCodeAttribute)
        if status == 401:
            raise PluginError(f"{self.url} did not accept the key. Add the server again, with one of its keys.")
        if status in (None, 200) and reply.error() != QNetworkReply.NetworkError.NoError:
            raise PluginError(f"{self.url} does not answer ({reply.errorString()}). Check that it is running.")
        try:
            answer = dict(json.loads(bytes(reply.readAll())))
            if status == 200:
                return answer
            message = answer["error"]["message"]
        except (ValueError, TypeError, KeyError):
            message = f"{self.url} did not answer as skycaption does (HTTP {status}). Give the address of its page."
        raise PluginError(message)
