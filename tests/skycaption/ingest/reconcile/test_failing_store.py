"""A source is pruned only when its store says that this very object is gone."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from skycaption.imagery.storage import access
from skycaption.ingest.report import Progress
from tests.support.rasters import encode, noise

PAGE = 2


class Store(BaseHTTPRequestHandler):
    """Answers as S3 and as Azure do. `faults` are what the next pages after the first get in place of their own."""

    def do_GET(self):
        address, store = urlsplit(self.path), self.server
        query, key = dict(parse_qsl(address.query)), address.path.partition("/box")[2].lstrip("/")
        if key:
            body = store.objects.get(key)
            return self.reply(404) if body is None else self.reply(store.refusals.get(key, 200), body)
        after = query.get("marker", "")
        if after and store.faults:
            fault = store.faults.pop()
            return self.reply(200, b"<ListBucketResult><Cont") if fault == "cut" else fault and self.reply(fault)
        listed = sorted(each for each in store.objects if each not in store.refusals and each > after)
        keys = [each for each in listed if each.startswith(query.get("prefix", ""))]
        sizes = [(each, len(store.objects[each])) for each in keys[:PAGE]]
        more = f"<IsTruncated>true</IsTruncated><NextMarker>{keys[PAGE - 1]}</NextMarker>" if keys[PAGE:] else ""
        prefix = f"<Prefix>{query.get('prefix', '')}</Prefix>"
        if "comp" in query:
            blob = "<Blob><Name>{}</Name><Properties><Content-Length>{}</Content-Length></Properties></Blob>"
            rows = "".join(blob.format(*each) for each in sizes)
            return self.reply(
                200, f"<EnumerationResults>{prefix}<Blobs>{rows}</Blobs>{more}</EnumerationResults>".encode()
            )
        rows = "".join("<Contents><Key>{}</Key><Size>{}</Size></Contents>".format(*each) for each in sizes)
        return self.reply(200, f"<ListBucketResult>{prefix}{more}{rows}</ListBucketResult>".encode())

    def do_HEAD(self):
        self.do_GET()

    def reply(self, status, body=b""):
        self.send_response(status)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(params=["s3", "az"])
def store(request, client, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
        host = f"127.0.0.1:{server.server_port}"
        settings = {"AWS_S3_ENDPOINT": host, "AWS_HTTPS": "NO", "AWS_VIRTUAL_HOSTING": "FALSE", "no_proxy": "127.0.0.1"}
        settings |= {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy"}
        account = f"DefaultEndpointsProtocol=http;AccountName=me;AccountKey=ZHVtbXk=;BlobEndpoint=http://{host}/me"
        for name, value in (settings | {"AZURE_STORAGE_CONNECTION_STRING": account}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(access, "RETRY_SECONDS", 0)
        server.objects = {f"a/{seed}.png": encode(noise(16, 16, seed), "PNG") for seed in range(3)}
        server.refusals, server.faults, server.folder = {}, [], f"{request.param}://box/a"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert client.index(server.folder).added == 3
        yield server
        server.shutdown()


def test_a_page_that_fails_is_reported_and_prunes_nothing(client, store):
    for fault in (503, 403, "cut", None):
        store.faults = [fault] * 20
        report = client.index(store.folder, prune=True)
        assert [(each.source, "failed to list" in each.reason) for each in report.skipped] == [(store.folder, True)]
        assert (report.removed, client.status().sources) == (0, 3)
    # Its sidecars may be on the page that failed.
    assert "failed to list" in client.index(f"{store.folder}/0.png").skipped[0].reason
    store.faults = [503]
    assert client.index(store.folder, prune=True).unchanged == 3


def test_an_archived_object_stays_and_a_deleted_one_goes(client, store):
    store.refusals["a/1.png"] = 403
    del store.objects["a/2.png"]
    notes = {}
    (progress := Progress()).noted = notes.__setitem__
    report = client.index(store.folder, prune=True, progress=progress)
    assert sorted(each.id for each in client.sources()) == [f"{store.folder}/{seed}.png" for seed in (0, 1)]
    assert (report.removed, report.skipped) == (1, [])
    assert "archived" in notes[f"{store.folder}/1.png"]
