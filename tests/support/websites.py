"""A website on loopback whose every reply a test decides, and that records what it was asked."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Asked:
    path: str
    query: dict
    headers: dict
    body: bytes


@dataclass
class Answer:
    body: bytes | str | dict = b""
    status: int = 200
    kind: str = "text/html"
    headers: dict = field(default_factory=dict)


def article(*paragraphs, figure=""):
    text = "".join(f"<p>{each}</p>" for each in paragraphs)
    return f"<html><head><title>A page</title></head><body><article>{figure}{text}</article></body></html>"


class Website:
    """A route is an `Answer`, a list of them to give in turn, or a function of what was asked and the raw stream."""

    def __init__(self, tls=None):
        self.routes, self.asked = {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                parts = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                asked = Asked(parts.path, dict(parse_qsl(parts.query)), dict(self.headers), body)
                site.asked.append(asked)
                route = site.routes.get(parts.path, Answer(status=404))
                with suppress(OSError):
                    answer = route(asked, self.wfile) if callable(route) else route
                    if answer := answer.pop(0) if isinstance(answer, list) else answer:
                        self.send(answer)

            def do_POST(self):
                self.do_GET()

            def send(self, answer):
                is_json = isinstance(answer.body, dict)
                body = json.dumps(answer.body) if is_json else answer.body
                body = body.encode() if isinstance(body, str) else body
                self.send_response(answer.status)
                kind = "application/json" if is_json else answer.kind
                for name, value in {"Content-Type": kind, "Content-Length": len(body), **answer.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def paths(self):
        return [asked.path for asked in self.asked]
