"""Real servers for the benchmarks that cross the gateway."""

import os
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from skycaption import Client
from tests.support.processes import Background, redis_server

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
    settings |= {"archive": archive, "listen": "127.0.0.1:0", "monitor": "127.0.0.1:0", "token": _TOKEN}
    variables = {f"SKYCAPTION_{name.upper()}": value for name, value in settings.items() if value}
    with Background("serve", **variables) as server:
        monitor = server.word_after("metrics are on http://")
        yield Served(server.process.pid, server.ready(), monitor)
        # A clean stop leaves the snapshot for the next run.
        server.process.terminate()
        server.wait()


@contextmanager
def redis() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, redis_server(folder) as (_, url):
        yield url


def usage(pid: int) -> dict[str, int]:
    """What a process holds now, on Linux. Its memory leaves out mapped files, which the system may drop."""
    status = _status(pid)
    return {
        "megabytes": int(status["RssAnon"].split()[0]) // 1024,
        "threads": int(status["Threads"]),
        "files": len(list(Path(f"/proc/{pid}/fd").iterdir())),
    }


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> int:
    """Mapped files count too, as far as they were read."""
    return int(_status(pid)["VmHWM"].split()[0]) // 1024


def _status(pid: int) -> dict[str, str]:
    return dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
