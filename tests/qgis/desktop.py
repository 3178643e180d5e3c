"""A real QGIS with a profile of its own, and a proxy that is its only way out."""

import http.client
import json
import os
import select
import subprocess
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.data import ROOT
from tests.support.processes import PATIENCE, environment

PROGRAM = os.environ.get("QGIS_PROGRAM", ROOT / ".tools" / "qgis" / "launch")

# The news feed, the version check, the plugin repository and fetching fonts are off, by old names and new.
_SETTINGS = r"""
[core]
NewsFeed\httpsfeedqgisorg\disabled=true
httpsfeedqgisorg\disabled=true
[app]
projections\promptWhenMultipleTransformsExist=false
news-feed\items\httpsfeedqgisorg\disabled=true
plugin_installer\checkOnStart=false
[plugins]
automatically-check-for-updates=false
[PythonPlugins]
processing=false
grassprovider=false
db_manager=false
MetaSearch=false
[qgis]
checkVersion=false
allowVersionCheck=false
[fonts]
downloadMissingFonts=false
[auth]
use_password_helper=false
[authentication]
generate-random-password-for-keychain=false
[proxy]
proxyEnabled=true
proxyType=HttpProxy
proxyHost=127.0.0.1
proxyPort={port}
"""


class Proxy(ThreadingHTTPServer):
    """It notes all that it is asked for, and passes on only what is for its one `server`.

    A call whose body it is told to `hold` waits for `release`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.seen, self.server, self.open = [], "", threading.Event()
        self.holds, self.held = (lambda body: False), 0

    def hold(self, holds):
        self.open.clear()
        self.holds, self.held = holds, 0

    def release(self):
        self.holds = lambda body: False
        self.open.set()


class _Relay(BaseHTTPRequestHandler):
    def _relay(self):
        proxy, address = self.server, urlsplit(self.path)
        proxy.seen.append(self.path)
        if not address.netloc or address.netloc != urlsplit(proxy.server).netloc:
            self.send_error(502)
            return
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if proxy.holds(json.loads(body or "{}")):
            proxy.held += 1
            proxy.open.wait(PATIENCE)
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(self.command, address._replace(scheme="", netloc="").geturl(), body, dict(self.headers))
        with connection.getresponse() as reply, suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in reply.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())
        connection.close()

    do_GET = do_POST = do_CONNECT = _relay  # noqa: N815

    def log_message(self, *_):
        pass


class Desktop:
    """Its methods are the functions of inside.py."""

    def __init__(self, folder, proxy, requests, replies):
        self.folder, self.proxy, self._requests, self._replies = folder, proxy, requests, replies

    def __getattr__(self, name):
        return partial(self._call, name)

    def _log(self):
        """Its start, as a crash ends in pages of stack."""
        return "\n".join(dict.fromkeys((self.folder / "log").read_text().splitlines()))[:4000]

    def _call(self, name, *arguments, **options):
        self._requests.write(json.dumps([name, arguments, options], default=str) + "\n")
        line = self._replies.readline() if select.select([self._replies], [], [], PATIENCE)[0] else ""
        assert line, f"QGIS hung or ended in {name}:\n{self._log()}"
        value, errors = json.loads(line)
        assert not errors, "\n".join(errors)
        return value


@contextmanager
def desktop(folder, **variables):
    assert Path(PROGRAM).exists(), "There is no QGIS. Run 'make test-qgis', which fetches one."
    (asked, asking), (hearing, answered) = os.pipe(), os.pipe()
    settings = folder / "profiles" / "default" / "QGIS"
    settings.mkdir(parents=True)
    options = [
        "--nologo",
        "--noversioncheck",
        "--profiles-path",
        folder,
        "--code",
        Path(__file__).with_name("inside.py"),
    ]
    # QGIS wants a DISPLAY to be set, even where it uses none.
    screen = {} if os.environ.get("QT_QPA_PLATFORM") == "xcb" else {"DISPLAY": "", "QT_QPA_PLATFORM": "offscreen"}
    variables = {**screen, "QGIS_TEST_PIPES": f"{asked} {answered}", "QGIS_TEST_PATIENCE": PATIENCE - 10, **variables}
    with Proxy() as proxy, (folder / "log").open("w") as log:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        for name in ("QGIS3.ini", "QGIS4.ini"):
            (settings / name).write_text(_SETTINGS.format(port=proxy.server_port))
        process = subprocess.Popen(
            [PROGRAM, *options],
            env=environment(**variables),
            cwd=folder,
            stdout=log,
            stderr=log,
            pass_fds=(asked, answered),
        )
        os.close(asked)
        os.close(answered)
        try:
            with os.fdopen(asking, "w", buffering=1) as requests, os.fdopen(hearing) as replies:
                yield Desktop(folder, proxy, requests, replies)
        finally:
            process.kill()
            process.wait()
            proxy.shutdown()
