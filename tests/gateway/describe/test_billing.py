"""Cloud Vision bills each request, so only the owner's keys cause one, and a call causes only one."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from gateway.api.describing import Services
from skycaption import Client
from skycaption.errors import ReadOnlyError, UnreachableError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1 import gateway_pb2_grpc as rpc
from skycaption.rpc.access import Access
from skycaption.rpc.scenes import Scene
from skycaption_app.launcher.roles import Role
from skycaption_app.launcher.stack import Stack
from tests.support.pictures import picture
from tests.support.websites import Answer, article

ANNOTATE = "/v1/images:annotate"
RETRY = {"maxAttempts": 4, "initialBackoff": "0.01s", "maxBackoff": "0.01s", "backoffMultiplier": 1}


@pytest.fixture
def gateway(archive, tiny, site, monkeypatch):
    """No inner service runs, so the default set-up fails just after Vision has answered. Detecting is left out."""
    monkeypatch.setenv("SKYCAPTION_VISION_KEY", "key-of-the-tests")
    monkeypatch.setattr(Services, "scene", lambda *_: Scene((), ()))
    found = {"pagesWithMatchingImages": [{"url": f"{site.url}/wall"}]}
    site.routes[ANNOTATE] = Answer({"responses": [{"webDetection": found}]})
    site.routes["/wall"] = Answer(article("A grey wall stands by the road."))
    with Stack(archive=archive, model=tiny) as stack:
        yield stack.start(Role.GATEWAY, "127.0.0.1:0", Access(("writer",), ("reader",)))


def test_a_read_only_key_describes_and_causes_no_billed_request(gateway, site):
    with Client(gateway, token="reader") as reader, Client(gateway, token="writer") as writer:
        assert reader.describe(picture(0)).page is None
        with pytest.raises(ReadOnlyError, match="pays for this call"):
            reader.describe(picture(0), provider="vision", setup="R")
        assert site.paths() == []
        assert writer.describe(picture(0), provider="vision", setup="R").page == f"{site.url}/wall"


def test_a_call_that_fails_after_it_was_billed_is_not_retried_even_by_a_client_that_retries_all(gateway, site):
    policy = {"methodConfig": [{"name": [{}], "retryPolicy": RETRY | {"retryableStatusCodes": ["UNAVAILABLE"]}}]}
    request = pb.DescribeImageRequest(image=pb.Image(file=picture(0)), provider="vision")
    with (
        grpc.insecure_channel(gateway, [("grpc.service_config", json.dumps(policy))]) as channel,
        pytest.raises(grpc.RpcError) as caught,
    ):
        rpc.GatewayServiceStub(channel).DescribeImage(request, metadata=[("authorization", "Bearer writer")])
    assert caught.value.code() == grpc.StatusCode.UNAVAILABLE
    assert site.paths().count(ANNOTATE) == 1


def test_the_client_does_not_repeat_a_call_that_a_proxy_or_a_crash_cut_off():
    calls = []

    class CutOff(rpc.GatewayServiceServicer):
        def DescribeImage(self, request, context):  # noqa: N802
            calls.append(request.provider)
            context.abort(grpc.StatusCode.UNAVAILABLE, "connection reset")

    server = grpc.server(ThreadPoolExecutor(1))
    rpc.add_GatewayServiceServicer_to_server(CutOff(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with Client(f"127.0.0.1:{port}") as client, pytest.raises(UnreachableError):
        client.describe(picture(0), provider="vision")
    server.stop(0)
    assert calls == ["vision"]
