"""Embeddings for leaks in the client and the services. A tiny model lets far more calls through than the default would.

First one run indexes many files. Then a writer and a reader work for some minutes on an archive of steady size.
"""

import argparse
import itertools
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.support import processes
from benchmarks.support.measure import report
from benchmarks.support.processes import Served, usage
from skycaption import Progress
from tests.support.pictures import picture, write_pictures
from tests.support.tiny_model import make_tiny_model

_SAMPLES = 5
_STEADY_ITEMS = 300


def long_run(served: Served, photos: Path, count: int) -> dict[str, Any]:
    """Megabytes at even steps of the run."""
    samples: dict[int, tuple[int, int]] = {}

    class Sampler(Progress):
        done = 0

        def advanced(self, tiles: int, *, captioned: bool) -> None:
            self.done += tiles
            if (step := self.done * _SAMPLES // count) and step not in samples:
                samples[step] = usage(os.getpid())["megabytes"], usage(served.pid)["megabytes"]

    with served.client() as client:
        added = client.index(photos, progress=Sampler()).added
        started = time.perf_counter()
        client.index(photos)
    client_mb, server_mb = zip(*samples.values(), strict=True)
    return {"added": added, "client_mb": client_mb, "server_mb": server_mb, "rerun_s": time.perf_counter() - started}


def steady(served: Served, minutes: float) -> dict[str, Any]:
    end = time.monotonic() + 60 * minutes

    def turns() -> "itertools.takewhile[int]":
        return itertools.takewhile(lambda _: time.monotonic() < end, itertools.count())

    with served.client() as client, ThreadPoolExecutor(2) as threads:

        def write(turn: int) -> None:
            client.add(picture(turn), id=str(turn % _STEADY_ITEMS), metadata={"turn": str(turn)})
            client.delete(str((turn + 7) % _STEADY_ITEMS))

        def read(turn: int) -> None:
            client.search(f"boats near field number {turn}", mode=("hybrid", "wmd", "visual")[turn % 3])
            client.search(image=picture(turn))

        loops = [threads.submit(lambda step=step: sum(1 for _ in map(step, turns()))) for step in (write, read)]
        samples = []
        for _ in range(_SAMPLES):
            time.sleep(60 * minutes / _SAMPLES)
            samples.append(usage(served.pid))
        writes, searches = (2 * loop.result() for loop in loops)
    return {"writes": writes, "searches": searches, **{name: [each[name] for each in samples] for name in samples[0]}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(clock="wall")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, processes.redis() as url:
        folder, figures = Path(scratch), {}
        model = make_tiny_model(folder / "model").path
        if arguments.files:
            with processes.serving(folder / "large", model=model, threads=1) as served:
                figures["long_run"] = long_run(
                    served, write_pictures(folder / "photos", arguments.files), arguments.files
                )
        if arguments.minutes:
            with processes.serving(folder / "steady", model=model, threads=1, redis_url=url) as served:
                figures["steady"] = steady(served, arguments.minutes)
    report(figures, arguments)


if __name__ == "__main__":
    main()
