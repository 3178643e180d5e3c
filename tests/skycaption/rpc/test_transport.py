"""The shared server and channel, with a small service whose behaviour each test sets."""

import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_status import rpc_status

from skycaption import errors, limits
from skycaption.encoder.v1 import encoder_pb2 as pb
from skycaption.encoder.v1 import encoder_pb2_grpc as rpc
from skycaption.rpc import guard, turns
from skycaption.rpc.access import Access
from skycaption.rpc.channel import Patience, open_channel
from skycaption.rpc.server import Server, Service
from skycaption.runtime.home import private_socket
from tests.support.processes import frozen, no_more_threads, wait_for

ERRORS = [kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, errors.SkycaptionError)]
SERVING = health_pb2.HealthCheckResponse.SERVING
HARD_AT_WORK = """
import ctypes, functools
from skycaption.encoder.v1 import encoder_pb2 as pb, encoder_pb2_grpc as rpc
from skycaption.rpc.access import Access
from skycaption.rpc.server import Server, Service

class Working(rpc.EncoderServiceServicer):
    def EncodeTexts(self, request, context):
        ctypes.PyDLL(None).sleep(len(request.texts))
        print("worked", flush=True)
        return pb.EncodeTextsResponse()

register = functools.partial(rpc.add_EncoderServiceServicer_to_server, Working())
service = Service("skycaption.encoder.v1.EncoderService", register, bool, bool)
server = Server(service, "127.0.0.1:0", Access(), max_calls=4)
print(server.address, flush=True)
input()
"""


class Scripted(rpc.EncoderServiceServicer):
    def __init__(self, act):
        self.act = act

    def EncodeTexts(self, request, context):  # noqa: N802
        self.act(request, context)
        return pb.EncodeTextsResponse()


@pytest.fixture
def start():
    with ExitStack() as held:

        def start(act=lambda *_: None, address="127.0.0.1:0", *, fingerprint=None, token=None, max_calls=8, heavy=()):
            register = partial(rpc.add_EncoderServiceServicer_to_server, Scripted(act))
            service = Service("skycaption.encoder.v1.EncoderService", register, bool, bool, fingerprint, heavy)
            server = Server(service, address, Access((token,) if token else ()), max_calls=max_calls)
            held.callback(server.stop, 0)
            return server

        yield start


def call(address, *texts, **options):
    with open_channel(address, peer="the encoder", remedy="Start it.", **options) as channel:
        return rpc.EncoderServiceStub(channel).EncodeTexts(pb.EncodeTextsRequest(texts=texts))


def health(address):
    with grpc.insecure_channel(address) as channel:
        return health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=30).status


def raising(error):
    def act(*_):
        raise error

    return act


@pytest.mark.parametrize("kind", ERRORS)
def test_each_error_crosses_two_hops_as_itself(start, kind):
    inner = start(raising(kind("the cause, and the remedy")))
    outer = start(lambda *_: call(inner.address))
    with pytest.raises(kind, match=r"^the cause, and the remedy$") as caught:
        call(outer.address)
    assert caught.type is kind


def test_a_service_that_runs_out_of_memory_is_named_and_carries_on(start):
    server = start(lambda request, _: bytes(2**60 * len(request.texts)))
    with pytest.raises(errors.ExhaustedError, match="The encoder ran out of memory"):
        call(server.address, "too much")
    assert call(server.address) == pb.EncodeTextsResponse()


def test_with_no_more_threads_calls_wait_for_those_there_are(start):
    entered, go_on = threading.Event(), threading.Event()
    server = start(lambda *_: (entered.set(), go_on.wait()))
    with grpc.insecure_channel(server.address) as channel:
        method = rpc.EncoderServiceStub(channel).EncodeTexts
        calls = [method.future(pb.EncodeTextsRequest(), timeout=60)]
        entered.wait()
        with no_more_threads():
            with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
                method(pb.EncodeTextsRequest(), timeout=0.3)
            calls.append(method.future(pb.EncodeTextsRequest(), timeout=60))
            go_on.set()
            assert [each.result() for each in calls] == [pb.EncodeTextsResponse()] * 2


def test_other_languages_get_a_code_and_a_reason(start):
    server = start(raising(errors.DiskFullError("full")))
    with grpc.insecure_channel(server.address) as channel, pytest.raises(grpc.RpcError) as caught:
        rpc.EncoderServiceStub(channel).EncodeTexts(pb.EncodeTextsRequest())
    info = error_details_pb2.ErrorInfo()
    rpc_status.from_call(caught.value).details[0].Unpack(info)
    assert (caught.value.code(), info.reason) == (grpc.StatusCode.RESOURCE_EXHAUSTED, "DISK_FULL")


def test_a_very_long_message_is_cut_and_not_lost(start):
    with pytest.raises(errors.NotFoundError, match=r"^字{100}"):
        call(start(raising(errors.NotFoundError("字" * 20_000))).address)


def test_an_unexpected_exception_reaches_the_log_and_not_the_caller(start, caplog):
    with pytest.raises(errors.SkycaptionError, match="internal error") as caught:
        call(start(raising(KeyError("hunter2"))).address)
    assert "hunter2" not in str(caught.value)
    assert "hunter2" in caplog.text


def test_a_server_is_not_ready_until_it_is_warm(start):
    server = start(token="secret")
    assert health(server.address) == health_pb2.HealthCheckResponse.NOT_SERVING
    server.warm()
    assert health(server.address) == SERVING


@pytest.mark.parametrize("token", [None, "wrong", "secre"])
def test_a_call_needs_the_token(start, token):
    server = start(token="secret")
    call(server.address, token="secret")
    with pytest.raises(errors.AccessError):
        call(server.address, token=token)


@pytest.mark.parametrize("fingerprint", [None, "other"])
def test_a_caller_with_another_model_is_refused(start, fingerprint):
    server = start(fingerprint="ours")
    call(server.address, fingerprint="ours")
    with pytest.raises(errors.ModelMismatchError):
        call(server.address, fingerprint=fingerprint)


def test_an_inner_call_inherits_the_deadline_and_has_one_even_if_the_caller_set_none(start):
    left = []
    inner = start(lambda _, context: left.append(context.time_remaining()))
    outer = start(lambda *_: call(inner.address))
    call(outer.address, timeout=50)
    with grpc.insecure_channel(outer.address) as channel:
        rpc.EncoderServiceStub(channel).EncodeTexts(pb.EncodeTextsRequest())
    assert 0 < left[0] < 52
    assert 100 < left[1] < 620


def test_a_call_that_outlasts_its_deadline_fails(start):
    release = threading.Event()
    with pytest.raises(errors.DeadlineError):
        call(start(lambda *_: release.wait()).address, timeout=0.2)
    release.set()


def test_a_large_call_is_retried_after_one_unavailable(start):
    sizes = []

    def flaky(request, _):
        sizes.append(len(request.texts[0]))
        if len(sizes) == 1:
            raise errors.UnreachableError("restarting")

    call(start(flaky).address, "x" * 2**21)
    assert sizes == [2**21, 2**21]


def test_a_slow_failure_is_not_retried(start, monkeypatch):
    monkeypatch.setattr(guard, "_WORTH_RETRYING_SECONDS", 0)
    calls = []
    with pytest.raises(errors.UnreachableError):
        call(start(lambda *_: raising(errors.UnreachableError(calls.append(1)))()).address)
    assert calls == [1]


def test_long_work_that_holds_the_interpreter_is_waited_for_and_a_frozen_server_is_not():
    quick = Patience(between_pings=0.6, for_a_ping=1, for_a_connection=1)
    with subprocess.Popen(
        [sys.executable, "-c", HARD_AT_WORK], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        address = server.stdout.readline().decode().strip()
        with open_channel(address, peer="the encoder", remedy="", patience=quick, timeout=60) as channel:
            encode = rpc.EncoderServiceStub(channel).EncodeTexts
            assert encode(pb.EncodeTextsRequest(texts="1234")) == pb.EncodeTextsResponse()
            with frozen(server.pid), pytest.raises(errors.UnreachableError, match="the encoder"):
                encode(pb.EncodeTextsRequest(), timeout=15)
        server.kill()
        assert server.stdout.read() == b"worked\n"


def test_a_message_just_under_the_limit_passes_and_one_over_it_is_refused(start):
    server = start()
    call(server.address, "x" * (limits.MESSAGE_BYTES - 16))
    with pytest.raises(errors.InvalidInputError, match="32 MiB"):
        call(server.address, "x" * limits.MESSAGE_BYTES)


def test_calls_past_the_bound_are_refused_while_health_still_answers(start):
    entered, gate = [], threading.Semaphore(0)
    server = start(lambda *_: (entered.append(1), gate.acquire()), max_calls=2)
    server.warm()
    for wave in (1, 2, 3):
        with ThreadPoolExecutor(2) as threads:
            admitted = [threads.submit(call, server.address) for _ in range(2)]
            wait_for(lambda wave=wave: len(entered) == 2 * wave, "two calls")
            with pytest.raises(errors.BusyError):
                call(server.address)
            assert health(server.address) == SERVING
            gate.release(2)
            assert [each.result() for each in admitted] == [pb.EncodeTextsResponse()] * 2


def test_a_call_under_way_finishes_when_the_server_stops(start):
    entered, release = threading.Event(), threading.Event()
    server = start(lambda *_: (entered.set(), release.wait()))
    with ThreadPoolExecutor(1) as threads:
        slow = threads.submit(call, server.address)
        entered.wait()
        threading.Timer(0.3, release.set).start()
        server.stop(grace=60)
        assert slow.result() == pb.EncodeTextsResponse()
    with pytest.raises(errors.UnreachableError, match=r"Cannot reach the encoder\. Start it\."):
        call(server.address)


@pytest.mark.parametrize("on_a_socket", [False, True])
def test_a_second_server_cannot_take_an_address(start, tmp_path, on_a_socket):
    calls = []
    first = start(lambda *_: calls.append(1), private_socket(tmp_path, "encoder") if on_a_socket else "127.0.0.1:0")
    with pytest.raises(errors.InvalidInputError, match="in use"):
        start(address=first.address)
    call(first.address)
    assert calls == [1]


def test_calls_are_spread_over_all_backends(start):
    served = set()
    addresses = [start(lambda *_, name=name: served.add(name)).address for name in "ab"]
    with open_channel(f"ipv4:{','.join(addresses)}", peer="", remedy="") as channel:
        stub = rpc.EncoderServiceStub(channel)
        wait_for(lambda: stub.EncodeTexts(pb.EncodeTextsRequest()) is not None and len(served) == 2, "both backends")
    assert served == {"a", "b"}


def test_a_proxy_in_the_environment_sees_nothing(start, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        call(start().address, timeout=30)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_bulk_calls_cannot_take_the_slots_of_searches():
    entered, release = threading.Event(), threading.Event()
    servicer = Scripted(lambda request, _: request.texts and (entered.set(), release.wait()))
    register = partial(rpc.add_EncoderServiceServicer_to_server, servicer)
    service = Service("skycaption.encoder.v1.EncoderService", register, bool, bool, is_bulk=lambda r: bool(r.texts))
    server = Server(service, "127.0.0.1:0", Access(), max_calls=1)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(call, server.address, "bulk")
        entered.wait()
        try:
            with pytest.raises(errors.BusyError):
                call(server.address, "more bulk")
            assert call(server.address) == pb.EncodeTextsResponse()
        finally:
            release.set()
    server.stop(0)


HEAVY = {"heavy": ("EncodeTexts",)}


def test_heavy_calls_take_turns_and_those_past_the_queue_are_refused(start, monkeypatch):
    monkeypatch.setattr(turns, "MOST_WAITING", 2)
    ran, go_on = [], threading.Event()
    server = start(lambda request, _: (ran.extend(request.texts), go_on.wait()), **HEAVY)
    with grpc.insecure_channel(server.address) as channel:
        method = rpc.EncoderServiceStub(channel).EncodeTexts
        first = method.future(pb.EncodeTextsRequest(texts=["first"]))
        wait_for(lambda: ran, "the first call")
        # Each leaves the queue at its deadline, or the third would be refused.
        for _ in range(3):
            with pytest.raises(errors.DeadlineError):
                call(server.address, "impatient", timeout=0.1)
        later = [method.future(pb.EncodeTextsRequest(texts=["later"])) for _ in range(4)]
        wait_for(lambda: sum(each.done() for each in later) >= 2, "the refusals")
        assert ran == ["first"]
        go_on.set()
        codes = sorted(each.code().name for each in (first, *later))
    assert codes == ["OK"] * 3 + ["RESOURCE_EXHAUSTED"] * 2
    assert ran == ["first", "later", "later"]


def test_a_heavy_calls_inner_calls_end_with_it_and_no_more_are_started(start):
    inner_calls, failures = [], []

    def until_ended(request, context):
        inner_calls.append(context)
        if request.texts:
            wait_for(lambda: not context.is_active(), "the cancellation")

    def loop(*_):
        for texts in ((), ("slow",), ()):
            try:
                call(inner.address, *texts)
            except errors.SkycaptionError as error:
                failures.append(type(error))

    inner, outer = start(until_ended), start(loop, **HEAVY)
    with grpc.insecure_channel(outer.address) as channel:
        asked = rpc.EncoderServiceStub(channel).EncodeTexts.future(pb.EncodeTextsRequest())
        wait_for(lambda: len(inner_calls) == 2, "the slow call")
        asked.cancel()
        wait_for(lambda: len(failures) == 2 and not inner_calls[1].is_active(), "the end of the work")
    assert (failures, len(inner_calls)) == ([errors.DeadlineError] * 2, 2)


def test_a_heavy_call_passes_on_an_inner_error(start):
    inner = start(raising(errors.NotFoundError("the cause")))
    with pytest.raises(errors.NotFoundError, match="the cause"):
        call(start(lambda *_: call(inner.address), **HEAVY).address)
