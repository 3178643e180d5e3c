"""Searches through a real `serve`, with Redis and without, and times cold commands. All times are by the wall clock."""

import itertools
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.support import processes
from benchmarks.support.archives import ModelledArchives
from benchmarks.support.catalogs import write_archive
from benchmarks.support.corpus import Corpus
from benchmarks.support.measure import milliseconds, parser_for, percentiles, report
from benchmarks.support.processes import Served
from skycaption.common.v1.search_pb2 import MODE_HYBRID, MODE_WMD
from skycaption.gateway.v1.gateway_pb2 import SearchRequest
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.backbones import TextTower, backbone_of
from tests.support.processes import COMMAND

CLIENTS = (1, 8, 64)
_CACHED_QUERIES = 40
_COLD_ITEMS = 10_000
_COLD_RUNS = 5


def load(served: Served, requests: Iterator[SearchRequest], clients: int, seconds: float) -> dict[str, Any]:
    """Each client sends its next query as soon as it has the last one's answer."""
    before, started = served.seconds_by_service(), time.perf_counter()

    def ask(_: int) -> list[float]:
        due = itertools.takewhile(lambda _: time.perf_counter() < started + seconds, requests)
        with served.client() as client:
            return milliseconds(client.stub.Search, due, "wall")

    with ThreadPoolExecutor(clients) as threads:
        times = [each for one in threads.map(ask, range(clients)) for each in one]
    figures = {"a_second": len(times) / (time.perf_counter() - started), **percentiles(times)}
    if clients == 1:
        spent = {name: 1000 * (now - before[name]) / len(times) for name, now in served.seconds_by_service().items()}
        figures |= {
            "mean_ms": sum(times) / len(times),
            "encoder_ms": spent["encoder"],
            "matcher_ms": spent["matcher"],
            "gateway_and_inner_hops_ms": spent["gateway"] - spent["encoder"] - spent["matcher"],
        }
    return figures


def through_gateway(served: Served, texts: Sequence[str], tower: TextTower, seconds: float) -> dict[str, Any]:
    hybrid = [SearchRequest(text=text, mode=MODE_HYBRID) for text in texts[:_CACHED_QUERIES]]
    new, bare = [], []
    with served.client() as client:
        for request in hybrid:
            new += milliseconds(client.stub.Search, [request], "wall")
            # Each model's threads spin for a moment after their work, and would slow the other.
            time.sleep(0.05)
            bare += milliseconds(tower.embed, [[request.text]], "wall")
            time.sleep(0.05)
    wmd = itertools.cycle([SearchRequest(text=text, mode=MODE_WMD) for text in texts])
    return {
        "new_hybrid": {"p50_ms": median(new), "bare_text_model_ms": median(bare), "ratio": median(new) / median(bare)},
        **{f"wmd_{count}_clients": load(served, wmd, count, seconds) for count in CLIENTS},
        **{f"hybrid_{count}_clients": load(served, itertools.cycle(hybrid), count, seconds) for count in CLIENTS},
    }


def cold_seconds(*arguments: object) -> float:
    """The median of several runs, after one that leaves the snapshot and the compiled code."""

    def run(_: int) -> None:
        subprocess.run([COMMAND, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)

    return median(milliseconds(run, range(_COLD_RUNS + 1), "wall")[1:]) / 1000


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=4, help="how long each load lasts")
    arguments = parser.parse_args()
    arguments.clock = "wall"
    model = ModelFolder.open(DEFAULT_MODEL)
    archives = ModelledArchives(model, arguments.data, arguments.cache)
    texts = [" ".join(tokens) for tokens in Corpus.load(arguments.data, arguments.cache).queries]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.cache or Path(scratch)) / model.fingerprint
        small, large = (write_archive(folder / f"archive-{n}", archives, n) for n in (_COLD_ITEMS, arguments.items))
        figures: dict[str, Any] = {
            "items": arguments.items,
            "help_s": cold_seconds("--help"),
            "cold_wmd_search_s": cold_seconds("search", "boats in a harbour", "--mode", "wmd", "--archive", small),
            "cold_hybrid_search_s": cold_seconds("search", "boats in a harbour", "--archive", small),
        }
        tower = backbone_of(model.config.backbone).text_tower(model.config.backbone)
        for name, cache in (("without_redis", nullcontext()), ("with_redis", processes.redis())):
            with cache as url, processes.serving(large, redis_url=url) as served:
                figures[name] = through_gateway(served, texts, tower, arguments.seconds)
    report(figures, arguments)


if __name__ == "__main__":
    main()
