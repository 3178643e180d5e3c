"""How `find` and `changes` grow with the ground: on two made-up flights over a county, with the detector taken out.

Each shard is a process. The other services, the HTTP API and the client share this one. Times are the processor's.
"""

import json
import math
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import shapely

from benchmarks.support.county import PROGRAM, YEARS, tiles_of, write_county
from benchmarks.support.measure import parser_for, report
from benchmarks.support.processes import peak_megabytes, processor_seconds
from captioner_svc.service import Captioner
from skycaption import Client, Tiling
from skycaption.common.v1.things_pb2 import DetectedObject, Detections
from skycaption.errors import InvalidInputError
from skycaption.ingest.report import Progress
from skycaption.model.detection import WINDOW
from skycaption.rpc import wire
from skycaption.rpc.access import Access
from skycaption_app.launcher.page import Page
from skycaption_app.launcher.roles import Role
from skycaption_app.launcher.stack import Stack
from skycaption_lab.data.pairs import read_pairs
from tests.support.processes import Background

_PAIRS, _CHANGED = 40, 0.1
_THINGS_A_WINDOW = 10
# The first is likely in an eighth of the tiles. The others are sought everywhere, and each by one run alone.
_RARE, _COMMON, _OVER_HTTP = "trucks", "buildings", "trees"
_KEY = "benchmark"


class _Enough(Exception):  # noqa: N818
    pass


class _Call(NamedTuple):
    """`used` is the processor's time at its end, and `done` the share of the run."""

    wall_seconds: float
    used: float
    done: float


class _NullDetector:
    """Sees the same ten outlines in every window, and counts what it is sent."""

    def __init__(self) -> None:
        self.calls: list[int] = []
        middles = np.random.default_rng(0).uniform(30, WINDOW - 30, (_THINGS_A_WINDOW, 2))
        rings = (each.exterior.coords for each in shapely.buffer(shapely.points(middles), 20, quad_segs=4))
        self._seen = Detections(found=[DetectedObject(ring=wire.pack_vector(ring), match=0.9) for ring in rings])

    def detect(self, _: object, windows: list[object], __: object) -> list[Detections]:
        self.calls.append(len(windows))
        return [self._seen] * len(windows)


class _Bench:
    def __init__(self, archive: Path, shards: int, most_calls: float, held: ExitStack) -> None:
        self.detector, self._calls, self._most_calls = _NullDetector(), list[_Call](), math.inf
        held.enter_context(patch.object(Captioner, "_load_detector", return_value=self.detector))
        sockets = {role: f"unix:{archive}/{role}.socket" for role in ("captioner", "encoder", *range(shards))}
        serve = partial(Background, "serve", "matcher", "--archive", archive, program=PROGRAM)
        self._shards = [
            held.enter_context(serve("--shard", f"{shard}/{shards}", "--listen", sockets[shard]))
            for shard in range(shards)
        ]
        for shard in self._shards:
            held.callback(shard.wait)
            held.callback(shard.process.terminate)
        inner = {role.value: sockets[role] for role in (Role.CAPTIONER, Role.ENCODER)}
        matchers = " ".join(shard.ready() for shard in self._shards)
        stack = held.enter_context(Stack(archive=archive, matcher=matchers, **inner))
        for role, address in inner.items():
            stack.start(Role(role), address)
        self._page = held.enter_context(Page("127.0.0.1:0", stack.side_door(), None))
        self.client = held.enter_context(Client(stack.start(Role.GATEWAY, None, Access((_KEY,))), token=_KEY))
        held.enter_context(self._page.serving(None))
        for method in ("Find", "Changes"):
            setattr(self.client.stub, method, partial(self._timed, getattr(self.client.stub, method)))
        for text in (_RARE, _COMMON, _OVER_HTTP):
            # The text model is loaded first, as a server's is.
            with suppress(InvalidInputError):
                self.client.changes(text, before=1990, after=1991)
        self._most_calls = most_calls

    def _timed(self, call: Callable[[Any], Any], request: Any) -> Any:
        if len(self._calls) >= self._most_calls:
            raise _Enough
        start, reply = time.perf_counter(), call(request)
        done = reply["done"] if isinstance(reply, dict) else reply.done
        self._calls.append(_Call(time.perf_counter() - start, self._used().sum(), done))
        return reply

    def http_pages(self, route: str, **body: object) -> Iterator[dict[str, Any]]:
        headers = {"authorization": f"Bearer {_KEY}", "content-type": "application/json"}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        while body.get("page_token", True):
            request = urllib.request.Request(f"{self._page.url}api/v1/{route}", json.dumps(body).encode(), headers)
            yield (page := self._timed(lambda request: json.load(opener.open(request)), request))
            body["page_token"] = page["next_page_token"]

    def _used(self) -> Any:
        return np.array([time.process_time(), *(processor_seconds(each.process.pid) for each in self._shards)])

    @contextmanager
    def measured(self) -> Iterator[dict[str, Any]]:
        self._calls.clear()
        start, figures = self._used(), dict[str, Any]()
        with suppress(_Enough):
            yield figures
        (own, *shards), first = (self._used() - start).tolist(), self._calls[0]
        figures |= {"seconds": own + sum(shards), "of_this_process": own, "of_each_shard": shards}
        figures |= {"first_call_seconds": first.used - start.sum(), "first_call_done": first.done}
        figures |= {"calls": len(self._calls), "done": self._calls[-1].done}
        figures["longest_call_wall_seconds"] = max(each.wall_seconds for each in self._calls)
        figures["shard_peak_megabytes"] = max(peak_megabytes(each.process.pid) for each in self._shards)

    def quick(self) -> dict[str, Any]:
        with self.measured() as figures:
            things = self.client.find(_RARE, quick=True, all_dates=True)
            figures |= {"tiles": things.searched.tiles, "things": len(things) + things.doubtful}
        return figures

    def quick_http(self) -> dict[str, Any]:
        """Of the later flight, with the outline of its ground, as QGIS asks."""
        with self.measured() as figures:
            pages = self.http_pages("find", text=_RARE, quick=True, with_ground=True, with_doubtful=True)
            figures["things"] = sum(page["count"] + page["doubtful"] for page in pages)
        return figures

    def changes(self) -> dict[str, Any]:
        with self.measured() as figures:
            found = self.client.changes(before=YEARS[0], after=YEARS[1])
            figures |= {"changes": len(found), "square_km": (found.compared.square_metres or 0) / 1e6}
        return figures

    def detecting(self, windows: int, *, http: bool) -> dict[str, Any]:
        """The plan is timed apart, and the run is stopped after that many windows."""
        calls, marks = self.detector.calls, list[tuple[float, int, float]]()

        def mark(done: float) -> None:
            marks.append((self._used().sum(), sum(calls), done))
            if done - marks[0][2] >= windows:
                raise _Enough

        class Marking(Progress):
            def planned(self, sources: int, tiles: int, seconds: float) -> None:
                figures["windows_in_all"] = tiles
                mark(0)

            def advanced(self, tiles: int, *, captioned: bool) -> None:
                mark(marks[-1][2] + tiles)

        calls.clear()
        most_calls, self._most_calls = self._most_calls, math.inf
        with self.measured() as figures:
            if http:
                for _ in self.http_pages("find", text=_OVER_HTTP, size="15m", all_dates=True):
                    mark(sum(calls))
            else:
                with patch("skycaption.client.detection.runs._keep"):
                    self.client.find(_COMMON, size="15m", all_dates=True, progress=Marking())
        seconds, sent, done = np.subtract(marks[-1], marks[0]).tolist()
        self._most_calls, figures["ms_a_window"] = most_calls, 1000 * seconds / done
        return figures | {"windows": done, "sent_to_the_detector": sent, "median_batch": float(np.median(calls))}


def _county(data: Path, cache: Path, tiles: int) -> Path:
    """Each tile is one of CDD's pairs. A tenth of them show its later picture in the later flight."""
    pairs = [pair for pair in read_pairs(data / "changes") if (pair.set, pair.split) == ("cdd", "val")][:_PAIRS]
    real, folder = cache / "real", cache / f"county-{tiles}"
    if not folder.exists():
        with Client.local(real) as client:
            client.index([path for pair in pairs for path in (pair.before, pair.after)], tiling=Tiling("whole"))
        numbers = {Path(source).resolve(): tile for tile, _, source in tiles_of(real)}
        both = np.array([[numbers[path.resolve()] for path in (pair.before, pair.after)] for pair in pairs])
        random, side = np.random.default_rng(0), math.isqrt(tiles // 2)
        chosen, changed = random.integers(len(pairs), size=(side, side)), random.random((side, side)) < _CHANGED
        write_county(real, folder, np.array([both[chosen, 0], both[chosen, changed.astype(int)]]))
    return folder


def main() -> None:
    runs = ("quick", "quick_http", "detector", "detector_http", "changes")
    parser = parser_for(__doc__)
    parser.add_argument("--tiles", type=int, default=100_000, help="of both flights; a million take 9 GB in --cache")
    parser.add_argument("--shards", type=int, default=2)
    parser.add_argument("--windows", type=int, default=1000, help="how many the detector's path is timed for")
    parser.add_argument("--calls", type=int, default=math.inf, help="stop the other runs after so many calls")
    parser.add_argument("--only", choices=runs, nargs="+", default=runs)
    arguments = parser.parse_args()
    if not arguments.cache:
        parser.error("give a --cache for the archive")
    with ExitStack() as held:
        archive = _county(arguments.data, arguments.cache, arguments.tiles)
        bench = _Bench(archive, arguments.shards, arguments.calls, held)
        detecting = [partial(bench.detecting, arguments.windows, http=http) for http in (False, True)]
        work = dict(zip(runs, (bench.quick, bench.quick_http, *detecting, bench.changes), strict=True))
        for name in arguments.only:
            report({name: work[name]()}, arguments)


if __name__ == "__main__":
    main()
