"""Real processes fail, one after another, while a writer adds pictures and a reader searches."""

import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import redis

from skycaption import Client, Filter
from skycaption.errors import DeadlineError, ModelMismatchError, UnreachableError
from skycaption.gateway.v1.gateway_pb2 import SearchRequest
from tests.support.archives import with_another_model
from tests.support.pictures import picture
from tests.support.postgres import Postgres
from tests.support.processes import Background, free_port, frozen, redis_server, wait_for

ROLES = ("captioner", "encoder", "matcher", "gateway")
FIXED = Filter(metadata={"fixed": "yes"})


class Cluster:
    """Each service has two ports, so that it can have two replicas. It starts with one."""

    def __init__(self, held, folder, model):
        self._held = held
        self.postgres = held.enter_context(Postgres(folder))
        self.redis, redis_url = held.enter_context(redis_server(folder))
        self.cache = redis.Redis.from_url(redis_url)
        self._ports = {role: (free_port(), free_port()) for role in ROLES}
        self._settings = {
            "SKYCAPTION_ARCHIVE": folder / "snapshots",
            "SKYCAPTION_DATABASE_URL": self.postgres.new_database(),
            "SKYCAPTION_MODEL": model,
            "SKYCAPTION_REDIS_URL": redis_url,
            "SKYCAPTION_THREADS": 1,
            "SKYCAPTION_TOKEN": "secret",
            **{f"SKYCAPTION_{role.upper()}": self._address(role) for role in ROLES[:3]},
        }
        self.running = {}
        self.start(*ROLES)
        self.client = held.enter_context(Client(self._address("gateway"), token="secret", timeout=120))

    def start(self, *roles, replica=0, **settings):
        for role in roles:
            listen = ("--listen", f"127.0.0.1:{self._ports[role][replica]}")
            process = Background("serve", role, *listen, **self._settings | settings)
            self.running[role, replica] = self._held.enter_context(process)
        for role in roles:
            self.running[role, replica].ready()

    def stop(self, role, how, replica=0):
        stopped = self.running.pop((role, replica))
        stopped.process.send_signal(how)
        return stopped.wait()

    def replica_of(self, role):
        return next(replica for each, replica in self.running if each == role)

    def _address(self, role):
        return "ipv4:" + ",".join(f"127.0.0.1:{port}" for port in self._ports[role])


class Traffic:
    """Checks every answer. An outage may fail a call, and is counted; any other error or a wrong answer is a fault."""

    numbers = itertools.count(100)

    def __init__(self, client, expected):
        self._client, self._expected = client, expected
        self.acknowledged, self.searches, self.failures = [], 0, []
        self._stop = threading.Event()

    def __enter__(self):
        self._threads = ThreadPoolExecutor(2)
        self._loops = [self._threads.submit(self._loop, step) for step in (self._write, self._read)]
        self.flows()
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None:
                self.flows()
        finally:
            self._stop.set()
            self._threads.shutdown()
        for loop in self._loops:
            loop.result()
        stored = [item.source for item in self._client.items()]
        assert len(stored) == len(set(stored))
        assert set(self.acknowledged) <= set(stored)

    def flows(self):
        """Waits until both writes and searches are getting through."""
        writes, searches = len(self.acknowledged), self.searches

        def moved():
            return len(self.acknowledged) > writes + 2 and self.searches > searches + 2

        wait_for(lambda: moved() or any(loop.done() and loop.result() for loop in self._loops), "traffic")

    def _loop(self, step):
        while not self._stop.wait(0.15):
            try:
                step()
            except (UnreachableError, DeadlineError, ModelMismatchError) as error:
                self.failures.append(error)

    def _write(self):
        number = next(self.numbers)
        self._client.add(picture(number), id=str(number), metadata={"n": str(number)})
        self.acknowledged.append(str(number))

    def _read(self):
        assert ranking(self._client) == self._expected
        last = self.acknowledged[-1] if self.acknowledged else None
        if last:
            assert [
                hit.source for hit in self._client.search("a", mode="wmd", filter=Filter(metadata={"n": last}))
            ] == [last]
        self.searches += 1


def ranking(client):
    searches = ({"text": "boats on a river"}, {"image": picture(1)})
    return [(hit.id, hit.score) for search in searches for hit in client.search(**search, mode="wmd", filter=FIXED)]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, tiny):
    with ExitStack() as held:
        cluster = Cluster(held, tmp_path_factory.mktemp("cluster"), tiny)
        for number in range(5):
            cluster.client.add(picture(number), id=f"fixed-{number}", metadata=FIXED.metadata)
        cluster.expected = ranking(cluster.client)
        yield cluster


@pytest.fixture
def traffic(cluster):
    return Traffic(cluster.client, cluster.expected)


@pytest.mark.parametrize("role", ROLES)
def test_kill_9_of_a_service_loses_nothing(cluster, traffic, role):
    with traffic:
        cluster.stop(role, signal.SIGKILL, cluster.replica_of(role))
        wait_for(lambda: traffic.failures, "the outage to show")
        cluster.start(role)
    assert all(role in str(error) or role == "gateway" for error in traffic.failures)


def test_a_frozen_matcher_is_named_within_15_seconds_and_used_again_once_it_thaws(cluster, traffic):
    matcher = cluster.running["matcher", cluster.replica_of("matcher")].process
    with frozen(matcher.pid), pytest.raises(UnreachableError, match="Cannot reach the matcher"):
        cluster.client.stub.Search(SearchRequest(text="boats", mode="MODE_WMD"), timeout=15)
    with traffic:
        assert ranking(cluster.client) == cluster.expected


def test_a_crash_of_postgresql_loses_nothing(cluster, traffic):
    with traffic:
        cluster.postgres.crash()
        wait_for(lambda: traffic.failures, "the outage to show")
        cluster.postgres.start()
    assert "PostgreSQL" in str(traffic.failures[0])


def test_a_captioner_with_another_model_is_refused(cluster, traffic, tiny, tmp_path):
    other = with_another_model(tiny, tmp_path / "other")
    with traffic:
        cluster.stop("captioner", signal.SIGTERM, cluster.replica_of("captioner"))
        cluster.start("captioner", SKYCAPTION_MODEL=other)
        stored = cluster.client.status().items
        wait_for(lambda: sum(isinstance(error, ModelMismatchError) for error in traffic.failures) > 3, "refusals")
        assert cluster.client.status().items == stored
        cluster.stop("captioner", signal.SIGTERM)
        cluster.start("captioner")


def test_a_rolling_restart_fails_no_call(cluster, traffic):
    with traffic:
        cluster.start(*ROLES, replica=1)
        # As long as a channel may wait before it tries an address again.
        time.sleep(1.5)
        for role in ROLES:
            assert cluster.stop(role, signal.SIGTERM, replica=0) == 0
            traffic.flows()
    assert traffic.failures == []


def test_redis_holding_garbage_then_paused_then_killed_fails_no_call(cluster, traffic):
    with traffic:
        keys = cluster.cache.keys()
        cluster.cache.mset(dict.fromkeys(keys, b"garbage" * 9))
        traffic.flows()
        cluster.redis.send_signal(signal.SIGSTOP)
        traffic.flows()
        cluster.redis.kill()
    assert keys
    assert traffic.failures == []
