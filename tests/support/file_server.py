"""A web server on loopback, which serves ranges of files and can be made to fail."""

import hashlib
import json
import re
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Web(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[str] = []
        self.bytes_sent = 0
        self.serves_ranges = True
        self.answers_head = True
        self.required_query = ""
        self.required_authorization: str | None = None
        self.by_query: dict[str, str] = {}
        self.replies: list[object] = []
        self.posted: list[object] = []
        self.faults: list[int | str] = []


class _Handler(BaseHTTPRequestHandler):
    server: Web

    def do_GET(self) -> None:
        web, address = self.server, urlsplit(self.path)
        web.requests.append(self.path)
        file = web.folder / web.by_query.get(address.query, unquote(address.path).lstrip("/"))
        fault = web.faults.pop(0) if web.faults else None
        if web.required_query not in address.query or self.headers["Authorization"] != web.required_authorization:
            fault = 403
        if isinstance(fault, int) or not file.is_file():
            self.send_error(fault if isinstance(fault, int) else 404)
            return
        body = data = file.read_bytes()
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "") if web.serves_ranges else None
        self.send_response(206 if wanted else 200)
        if wanted:
            start = int(wanted[1])
            body = data[start : int(wanted[2]) + 1]
            self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(data)}")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.end_headers()
        if self.command == "GET":
            web.bytes_sent += len(body)
            with suppress(ConnectionError):
                self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def do_POST(self) -> None:
        self.server.posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        body = json.dumps(self.server.replies.pop(0)).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_HEAD(self) -> None:
        if self.server.answers_head:
            self.do_GET()
        else:
            self.send_error(403)

    def log_request(self, *_: object) -> None:
        """Silent, so that tests can tell what the client wrote to standard error."""

    def log_error(self, *_: object) -> None:
        self.server.requests.append(f"failed: {self.requestline}")
