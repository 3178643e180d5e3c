"""The command and the services as real processes."""

import json
import signal
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from skycaption import Client
from skycaption.errors import AccessError, NotFoundError, UnreachableError
from skycaption.model import DEFAULT_MODEL, ModelFolder
from tests.support.pictures import write_pictures
from tests.support.processes import COMMAND, Background, run, run_json, wait_for

INNER = ("captioner", "encoder", "matcher")


def grpcurl(*arguments):
    return subprocess.run(["grpcurl", "-plaintext", *arguments], capture_output=True, text=True, check=True).stdout


def test_four_processes_give_grpcurl_and_the_client_the_hits_of_the_embedded_command(client, archive, photos):
    client.index(photos)
    embedded = run_json("search", "boats in a harbour", "--archive", archive)["hits"]
    shared = {"SKYCAPTION_ARCHIVE": archive, "SKYCAPTION_TOKEN": "secret"}
    with ExitStack() as held:
        services = {
            role: held.enter_context(Background("serve", role, "--listen", "127.0.0.1:0", **shared)) for role in INNER
        }
        inner = {role: service.ready() for role, service in services.items()}
        addresses = [part for role, address in inner.items() for part in (f"--{role}", address)]
        gateway = held.enter_context(Background("serve", "gateway", "--listen", "127.0.0.1:0", *addresses, **shared))
        address = gateway.ready()

        with Client(address, token="secret") as remote:
            hits = remote.search("boats in a harbour")
            assert [{"rank": rank, **hit.to_json()} for rank, hit in enumerate(hits, 1)] == embedded
            request = ("-H", "authorization: Bearer secret", "-d", '{"text": "boats in a harbour"}')
            curled = json.loads(grpcurl(*request, address, "skycaption.gateway.v1.GatewayService/Search"))["hits"]
            assert [(hit["item"]["id"], hit["score"]) for hit in curled] == [(hit.id, hit.score) for hit in hits]
            for role, where in (inner | {"gateway": address}).items():
                assert f"skycaption.{role}.v1" in grpcurl(where, "list")
                assert json.loads(grpcurl(where, "grpc.health.v1.Health/Check")) == {"status": "SERVING"}

            for service in services.values():
                service.process.terminate()
            assert [service.wait() for service in services.values()] == [0, 0, 0]
            with pytest.raises(UnreachableError, match="skycaption serve encoder"):
                remote.search("planes")
        gateway.process.send_signal(signal.SIGINT)
        assert gateway.wait() == 0
        assert "secret" not in "".join(line for each in (gateway, *services.values()) for line in each.log)


def test_the_owner_finds_a_running_server_and_its_token_and_a_stranger_does_not(archive, tiny, photos, monkeypatch):
    with Background("serve", "--listen", "127.0.0.1:0", "--archive", archive, "--model", tiny) as server:
        address = server.ready()
        with Client.local(archive) as owner:
            assert owner.address == address
            owner.index(photos)
        assert run_json("index", photos, "--server", address.replace("127.0.0.1", "localhost"))["unchanged"] == 6
        with monkeypatch.context() as patch:
            patch.setenv("HOME", str(photos))
            with Client(address) as stranger, pytest.raises(AccessError):
                stranger.status()
    with Client.local(archive) as after_a_crash:
        assert after_a_crash.address != address
        assert after_a_crash.status().sources == 6


def test_an_inner_service_opens_no_port_without_a_token(archive):
    done = run("serve", "matcher", "--listen", "127.0.0.1:0", "--archive", archive)
    assert done.returncode == 1
    assert "SKYCAPTION_TOKEN" in done.stderr


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_loses_nothing_and_can_be_searched_meanwhile(client, archive, tiny, tmp_path, how, status):
    photos = write_pictures(tmp_path / "many", 400)

    def found():
        try:
            return {hit.source for hit in client.search("field", k=1000, mode="wmd")}
        except NotFoundError:
            return None

    client.index(photos / "0.png")
    found()
    with Background("index", photos, "--archive", archive, SKYCAPTION_BATCH_SIZE=1) as indexing:
        seen = wait_for(lambda: (now := found()) and len(now) > 1 and now, "the first batch")
        indexing.process.send_signal(how)
        assert indexing.wait() == status
    assert "Traceback" not in "".join(indexing.log)
    kept = client.status()
    assert seen <= found()
    assert kept.sources < 400
    resumed = client.index(photos)
    assert (resumed.unchanged, resumed.items) == (kept.sources, 400)
    assert resumed.captioned_tiles == 400 - kept.sources - kept.staged


def test_a_full_disk_gets_one_line_and_the_run_resumes_when_there_is_room(client, archive, tmp_path):
    """A limit on the size of files stands in for the disk, as mounting a small one needs root."""
    photos = write_pictures(tmp_path / "many", 150)
    client.index(photos / "0.png")
    client.close()
    limited = ["bash", "-c", 'ulimit -f 500; exec "$@"', "-", COMMAND, "index", photos, "--archive", archive]
    done = subprocess.run(limited, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: The disk")
    assert "Traceback" not in done.stderr
    with Client.local(archive) as again:
        report = again.index(photos)
    assert report.unchanged > 1
    assert report.items == 150


def test_a_model_that_cannot_be_downloaded_gets_one_line(photos, tmp_path):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

        do_HEAD = do_GET  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Refusing) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        done = run(
            "caption", photos / "0.png", HF_HOME=tmp_path / "hub", HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}"
        )
        hub.shutdown()
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert ModelFolder.open(DEFAULT_MODEL).config.backbone.source in done.stderr
