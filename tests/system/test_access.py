"""Keys, TLS, probes, metrics and logs of a real `serve`."""

import json
import urllib.request

import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from skycaption import Client, Tls
from skycaption.errors import AccessError, InvalidInputError, ReadOnlyError, UnreachableError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.rpc.access import Access
from skycaption_app.launcher.roles import Role
from skycaption_app.launcher.stack import Stack
from tests.support.pictures import picture
from tests.support.processes import Background, redis_server, run


def issue(folder, name):
    """A new authority, and the paths of its certificate and of a certificate and key that it signed."""
    authority = trustme.CA()
    signed = authority.issue_cert("127.0.0.1")
    paths = [folder / f"{name}.{part}" for part in ("ca", "crt", "key")]
    for pem, path in zip((authority.cert_pem, signed.cert_chain_pems[0], signed.private_key_pem), paths, strict=True):
        pem.write_to_path(path)
    return paths


@pytest.fixture(scope="module")
def served(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("served")
    ca, cert, key = issue(folder, "ours")
    (folder / "readers").write_text("\ufefffirst-reader\r\nsecond-reader\r\n")
    with (
        redis_server(folder) as (_, redis_url),
        Background(
            *("serve", "--listen", "127.0.0.1:0", "--monitor", "127.0.0.1:0", "--log-format", "json"),
            *("--archive", folder / "archive", "--model", tiny),
            SKYCAPTION_WRITE_KEYS="the-writer",
            SKYCAPTION_READ_KEYS_FILE=folder / "readers",
            SKYCAPTION_TLS_CERT=cert,
            SKYCAPTION_TLS_KEY=key,
            SKYCAPTION_REDIS_URL=redis_url,
        ) as server,
    ):
        server.monitor = json.loads(server.line_with("Probes and metrics"))["message"].split()[-1]
        address = server.ready()
        server.connect = lambda token, tls=Tls(ca): Client(address, token=token, tls=tls)  # noqa: B008
        with server.connect("the-writer") as writer:
            writer.add(picture(0), id="a")
        yield server


def test_a_read_only_key_can_search_and_can_change_nothing(served):
    writes = {"AddImage", "StageTiles", "StageDescriptions", "PublishSources", "UpdateSource", "DeleteSources"}
    for key in ("first-reader", "second-reader"):
        with served.connect(key) as reader:
            assert reader.search("field")[0].source == "a"
            for name in writes:
                with pytest.raises(ReadOnlyError):
                    getattr(reader.stub, name)(getattr(pb, f"{name}Request")())
    with served.connect("a-guess") as stranger:
        for method in pb.DESCRIPTOR.services_by_name["GatewayService"].methods:
            with pytest.raises(AccessError, match="valid token"):
                getattr(stranger.stub, method.name)(getattr(pb, method.input_type.name)())


def test_tls_turns_away_plain_clients_and_clients_turn_away_an_unknown_server(served, tmp_path):
    for tls in (None, Tls(issue(tmp_path, "theirs")[0])):
        with served.connect("the-writer", tls) as client, pytest.raises(UnreachableError, match="TLS"):
            client.status()


def test_probes_answer_in_plain_http_and_metrics_cover_each_stage(served):
    def get(path):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(served.monitor + path) as reply:
            return reply.read().decode()

    with served.connect("first-reader") as reader:
        for _ in range(2):
            reader.search("counted boats")
    assert get("/readyz") == get("/healthz") == ""
    samples = [sample for family in text_string_to_metric_families(get("/metrics")) for sample in family.samples]

    def total(name, **labels):
        return sum(s.value for s in samples if s.name == f"skycaption_{name}" and labels.items() <= s.labels.items())

    assert total("call_seconds_count", service="matcher", method="Search") == total("exact_solves_count") >= 2
    assert total("call_seconds_count", service="encoder", method="EncodeQuery", code="OK") >= 2
    assert total("cache_lookups_total", kind="EncodedQuery", result="hit") >= 1
    assert (total("batch_pictures_sum"), total("queued_pictures"), total("index_items")) == (2, 0, 1)


def test_one_request_id_runs_through_every_service_and_no_secret_is_logged(served):
    with served.connect("first-reader") as reader:
        request = pb.SearchRequest(text="private words", examples=[pb.Image(file=picture(0))])
        reader.stub.Search(request, metadata=[("x-request-id", "trace-7")])
    lines = [json.loads(served.line_with("trace-7")) for _ in range(4)]
    assert [line["service"] for line in lines] == ["captioner", "encoder", "matcher", "gateway"]
    log = "".join(served.log)
    assert all(json.loads(line)["time"] for line in served.log)
    assert not any(secret in log for secret in ("the-writer", "first-reader", "a-guess", "private words"))


def test_mutual_tls_admits_only_its_own_authoritys_clients_also_between_services(tmp_path, archive, tiny, monkeypatch):
    ca, cert, key = issue(tmp_path, "ours")
    for name, path in {"CA": ca, "CERT": cert, "KEY": key, "CLIENT_CA": ca}.items():
        monkeypatch.setenv(f"SKYCAPTION_TLS_{name}", str(path))
    access = Access(tls=Tls.from_environment())
    with Stack(archive=archive, model=tiny) as inner:
        matcher = inner.start(Role.MATCHER, "127.0.0.1:0", access)
        inner.warm()
        with Stack(archive=archive, model=tiny, matcher=matcher) as outer:
            address = outer.start(Role.GATEWAY, "127.0.0.1:0", access)
            with Client(address) as ours:
                assert ours.status().sources == 0
            for tls in (Tls(ca), Tls(ca, *issue(tmp_path, "theirs")[1:])):
                with Client(address, tls=tls) as stranger, pytest.raises(UnreachableError):
                    stranger.status()


def test_a_key_that_is_not_the_certificates_is_named(tmp_path):
    with pytest.raises(InvalidInputError, match="not a PEM certificate and its plain key"):
        Tls(cert=issue(tmp_path, "ours")[1], key=issue(tmp_path, "theirs")[2]).for_server()


def test_an_empty_file_of_keys_stops_the_server(tmp_path, archive):
    (tmp_path / "keys").touch()
    done = run(
        "serve",
        "gateway",
        "--listen",
        "127.0.0.1:0",
        "--archive",
        archive,
        SKYCAPTION_WRITE_KEYS_FILE=tmp_path / "keys",
    )
    assert (done.returncode, "is empty" in done.stderr) == (1, True)
