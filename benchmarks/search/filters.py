"""What a filter adds to a search, from the client's call to its answer, and what paging to the end costs.

The four services run in this process, and `--clock cpu` counts all their threads. No filter is used twice.
"""

import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from benchmarks.support.archives import ModelledArchives
from benchmarks.support.catalogs import write_archive
from benchmarks.support.corpus import Corpus
from benchmarks.support.measure import parser_for, report
from benchmarks.support.survey import SPAN, START, Survey
from skycaption import Client, Filter, limits
from skycaption.common.v1.search_pb2 import MODE_HYBRID, MODE_WMD
from skycaption.gateway.v1.gateway_pb2 import SearchRequest
from skycaption.imagery import earth
from skycaption.model import DEFAULT_MODEL, ModelFolder

_MODES = {"wmd": MODE_WMD, "hybrid": MODE_HYBRID}
_CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def new_filters(survey: Survey, random: np.random.Generator) -> dict[str, Filter]:
    """One of each kind. Shares are of the survey's side, and the larger areas all cross 180 degrees."""

    def within(shares: ArrayLike) -> Filter:
        return Filter(areas=[earth.wrapped(shapely.Polygon(survey.degrees(shares + random.uniform(-0.01, 0.01, 2))))])

    def box(side: float) -> Filter:
        return within(0.5 + side / 2 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]))

    def district(corners: int) -> Filter:
        turns = np.linspace(0, 2 * np.pi, corners, endpoint=False)
        radii = 0.35 + sum(0.05 / waves * np.sin(waves * turns + random.uniform(0, 7)) for waves in range(2, 200))
        return within(0.5 + (radii * [np.cos(turns), np.sin(turns)]).T)

    since = START + SPAN * random.uniform(0.45, 0.55)
    return {
        "none": Filter(),
        "small_box": box(0.03),
        "large_box": box(0.9),
        "strip": within(np.array([(0, 0), (0.001, 0), (1, 1), (0.999, 1)])),
        "district_of_1000_corners": district(1000),
        "district_of_20000_corners": district(20_000),
        "since": Filter(since=since),
        "one_month": Filter(since=since, before=since + SPAN / 120),
        "large_box_and_since": replace(box(0.9), since=since),
    }


def filtered(client: Client, survey: Survey, texts: Sequence[str], now: Callable[[], float]) -> dict[str, Any]:
    """Each query is encoded beforehand, as the text model's time would hide the filter's."""
    random, figures = np.random.default_rng(7), {}
    for name, mode in _MODES.items():
        times: dict[str, list[float]] = {}
        for text in texts:
            client.stub.Search(
                SearchRequest(text=text, mode=mode, filter=new_filters(survey, random)["strip"].message())
            )
            for kind, wanted in new_filters(survey, random).items():
                request, start = SearchRequest(text=text, mode=mode, filter=wanted.message()), now()
                client.stub.Search(request)
                times.setdefault(kind, []).append(1000 * (now() - start))
        plain = median(times["none"])
        figures[name] = {kind: {"p50_ms": median(own), "ratio": median(own) / plain} for kind, own in times.items()}
    return figures


def paged(client: Client, survey: Survey, text: str, hits: int, now: Callable[[], float]) -> dict[int, float]:
    """Milliseconds a hit so far, each time that the count doubles, as `search --all` pages through a large box."""
    wanted = new_filters(survey, np.random.default_rng(8))["large_box"].message()
    request = SearchRequest(text=text, k=limits.HITS, filter=wanted, keep_overlaps=True)
    count, figures, start = 0, {}, now()
    while count < hits:
        reply = client.stub.Search(request)
        count, request.page_token = count + len(reply.hits), reply.next_page_token
        if (count // limits.HITS).bit_count() == 1:
            figures[count] = 1000 * (now() - start) / count
        if not request.page_token:
            break
    return figures


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--items", type=int, default=1_000_000, help="needs 6 GB of memory and 13 of disk a million")
    parser.add_argument("--queries", type=int, default=20, help="queries timed for each figure")
    parser.add_argument("--hits", type=int, default=64_000, help="how far to page")
    arguments = parser.parse_args()
    model, survey, now = ModelFolder.open(DEFAULT_MODEL), Survey(arguments.items), _CLOCKS[arguments.clock]
    texts = [" ".join(tokens) for tokens in Corpus.load(arguments.data, arguments.cache).queries[: arguments.queries]]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.cache or Path(scratch)) / model.fingerprint / f"survey-{arguments.items}"
        if not folder.exists():
            write_archive(folder, ModelledArchives(model, arguments.data, arguments.cache), arguments.items, survey)
        # This leaves the snapshot, whose saving would otherwise be timed too.
        with Client.local(folder) as client:
            client.search(texts[0], mode="wmd")
        with Client.local(folder) as client:
            figures = {"items": arguments.items, **filtered(client, survey, texts, now)}
            figures["ms_a_hit_by_hits"] = paged(client, survey, texts[0], arguments.hits, now)
    report(figures, arguments)


if __name__ == "__main__":
    main()
