"""Real processes, for tests and benchmarks: the command, the services and Redis."""

import json
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("skycaption"))
PATIENCE = 300
NOT_ROOT = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
"""Runs a command as an ordinary user who owns root's files. Permissions then hold, and PostgreSQL agrees to start."""

# Below those that the system gives to whoever asks for any port, or opens a connection.
_PORTS = range(21000, 32000)
_CLAIMS = ExitStack()


def environment(**variables):
    return os.environ | {name: str(value) for name, value in variables.items()}


def run(*arguments, cwd=None, through=(), **variables):
    command = [*through, COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment(**variables), cwd=cwd, timeout=600)


def run_json(*arguments, **variables):
    done = run(*arguments, "--format", "json", **variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def free_port():
    """One that stays this process's, even while no server is on it: its UDP twin is held, as a claim."""
    for port in _PORTS:
        with suppress(OSError), ExitStack() as held, socket.socket() as probe:
            held.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            probe.bind(("127.0.0.1", port))
            _CLAIMS.push(held.pop_all())
            return port
    raise AssertionError("no port is free")


def wait_for(condition, what):
    give_up = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


@contextmanager
def frozen(*pids):
    def tell(how):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, how)

    tell(signal.SIGSTOP)
    try:
        yield
    finally:
        tell(signal.SIGCONT)


@contextmanager
def no_more_threads():
    """No machine has room for a stack of this size."""
    before = threading.stack_size(2**60)
    try:
        yield
    finally:
        threading.stack_size(before)


class Background:
    """A `skycaption` command that is running, with what it has written to standard error."""

    def __init__(self, *arguments, program=(COMMAND,), **variables):
        command = [*program, *map(str, arguments)]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment(**variables)
        )
        self.log = []
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.wait()
        self.process.stdout.close()
        self.process.stderr.close()

    def _read(self):
        for line in self.process.stderr:
            self.log.append(line)
            self._lines.put(line)
        self._lines.put(None)

    def line_with(self, text, patience=PATIENCE):
        while (line := self._lines.get(timeout=patience)) is not None:
            if text in line:
                return line.strip()
        raise AssertionError(f"it ended without saying {text!r}:\n{''.join(self.log)}")

    def ready(self):
        """Waits until it is warm, and returns its address."""
        return self.word_after("Ready on ")

    def word_after(self, text):
        return self.line_with(text).split(text)[1].split('"')[0].split()[0]

    def wait(self):
        status = self.process.wait(PATIENCE)
        self._reader.join()
        return status


@contextmanager
def redis_server(folder):
    """Gives the process and its URL."""
    import redis

    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:

        def answers():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(answers, "Redis")
            assert redis.Redis(port=port).ping()
            yield process, f"redis://127.0.0.1:{port}"
        finally:
            process.kill()
