"""Real servers for the benchmarks that cross the gateway."""

import os
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from skycaption import Client

COMMAND = str(Path(sys.executable).with_name("skycaption"))
_TOKEN = "benchmark"


@dataclass(frozen=True)
class Served:
    pid: int
    address: str
    monitor: str

    def client(self) -> Client:
        return Client(self.address, token=_TOKEN)

    def seconds_by_service(self) -> dict[str, float]:
        """The time that each service has spent in calls so far. The gateway's includes the others'."""
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://{self.monitor}/metrics"
        ) as page:
            families = list(text_string_to_metric_families(page.read().decode()))
        seconds = dict.fromkeys(("gateway", "captioner", "encoder", "matcher"), 0.0)
        for sample in (sample for family in families for sample in family.samples):
            if sample.name == "skycaption_call_seconds_sum":
                seconds[sample.labels["service"]] += sample.value
        return seconds


@contextmanager
def serving(archive: Path, **settings: object) -> Iterator[Served]:
    """`skycaption serve`, warm. Each setting becomes its SKYCAPTION_* variable."""
    address, monitor = (f"127.0.0.1:{_free_port()}" for _ in range(2))
    settings |= {"archive": archive, "listen": address, "monitor": monitor, "token": _TOKEN}
    environment = os.environ | {f"SKYCAPTION_{name.upper()}": str(value) for name, value in settings.items() if value}
    with subprocess.Popen([COMMAND, "serve"], env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            _wait_for_line(process.stderr, "Ready on")
            yield Served(process.pid, address, monitor)
        finally:
            process.terminate()


@contextmanager
def redis() -> Iterator[str]:
    port = _free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            _wait_for_line(process.stdout, "Ready to accept")
            yield f"redis://127.0.0.1:{port}"
        finally:
            process.kill()


def usage(pid: int) -> dict[str, int]:
    """What a process holds now, on Linux. Its memory leaves out mapped files, which the system may drop."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {
        "megabytes": int(status["RssAnon"].split()[0]) // 1024,
        "threads": int(status["Threads"]),
        "files": len(list(Path(f"/proc/{pid}/fd").iterdir())),
    }


def _wait_for_line(lines: Iterator[str] | None, text: str) -> None:
    said = []
    for line in lines or ():
        if text in line:
            return
        said.append(line)
    raise SystemExit("".join(said))


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
