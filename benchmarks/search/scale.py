"""Top-10 search on one core as the archive grows, beside a flat faiss scan of as many image vectors."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.search import peers
from benchmarks.search.hard_cases import hard_cases
from benchmarks.search.reference import Reference
from benchmarks.search.restart import restart
from benchmarks.support.archives import ITEMS_A_SOURCE, Archive, ModelledArchives, one_caption_each
from benchmarks.support.corpus import Corpus, Tokens
from benchmarks.support.measure import Task, in_turns, milliseconds, parser_for, percentiles, report
from matcher_svc.index import Index
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.modes import Mode
from skycaption.values import Query

K = 10
_SCANS = 25
_HARD_QUERIES = 15
_CHANGES = 200
_SMALLEST = 1000
_CURVES = {
    "faiss": "faiss IndexFlatIP",
    "hybrid": "hybrid, default model",
    "wmd": "wmd, default model",
    "wmd_distinct": "wmd, one distinct caption an item",
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--items", type=int, default=1_000_000, help="the largest size; needs 10 GB a million")
    parser.add_argument("--queries", type=int, default=100, help="queries timed for each figure")
    parser.add_argument("--checked", type=int, default=2, help="queries of each kind checked by POT")
    parser.add_argument("--model", type=Path, default=DEFAULT_MODEL)
    parser.add_argument("--plot", type=Path, help="draw time against size in this file")
    arguments = parser.parse_args()
    clock = arguments.clock
    sizes = [size for size in (_SMALLEST * 10**power for power in range(5)) if size < arguments.items]
    run = _Run([*sizes, arguments.items], clock, max(arguments.checked, 1))

    corpus = Corpus.load(arguments.data, arguments.cache)
    sentences = corpus.queries[: arguments.queries]
    archive = one_caption_each(corpus, arguments.items)
    index, _ = run.grow(archive, {"wmd_distinct": [corpus.query(tokens) for tokens in sentences]})
    hard = {"wmd_distinct": hard_cases(index, archive.entries[0], corpus.queries, corpus.query, _HARD_QUERIES, clock)}
    del archive, index

    modelled = ModelledArchives(ModelFolder.open(arguments.model), arguments.data, arguments.cache)

    def encoder(mode: Mode) -> Callable[[Tokens], Query]:
        return lambda tokens: modelled.text.text_query(" ".join(tokens), mode)

    archive = modelled.archive(arguments.items)
    queries = {mode.value: list(map(encoder(mode), sentences)) for mode in Mode}
    queries["hybrid_by_image"] = [modelled.text.image_query(each, Mode.HYBRID) for each in modelled.examples()]
    index, loading = run.grow(archive, queries)
    restarted = restart(index, queries["hybrid"][:_SCANS], arguments.cache)
    hard["hybrid"] = hard_cases(index, archive.entries[0], corpus.queries, encoder(Mode.HYBRID), _HARD_QUERIES, clock)

    largest = run.figures[arguments.items]
    figures: dict[str, Any] = {
        "items": arguments.items,
        "captions_an_item": float(np.mean([len(entry.bags) for entry in archive.entries])),
        "exact": run.exact,
        "share_of_faiss": {name: each["p50_ms"] / largest["faiss"]["p50_ms"] for name, each in largest.items()},
        "faiss_mb": run.faiss_bytes / 1e6,
        "restart": restarted,
        "bulk_load_s": loading,
        "replace_a_source": _replacements(index, archive, clock),
        "by_size": run.figures,
        "hard_cases": hard,
    }
    report(figures, arguments)
    if arguments.plot:
        _plot(run.figures, arguments.plot)
    sys.exit(not run.exact)


class _Run:
    """Gathers times by size and kind of query."""

    def __init__(self, sizes: Sequence[int], clock: str, checked: int) -> None:
        self.figures: dict[int, dict[str, dict[str, float]]] = {size: {} for size in sizes}
        self.exact = True
        self.faiss_bytes = 0
        self._clock, self._checked = clock, checked

    def grow(self, archive: Archive, kinds: dict[str, list[Query]]) -> tuple[Index, float]:
        """Times the queries at each size, and faiss on the visual ones. Returns the last index and its load time."""

        def load(size: int) -> None:
            index.apply(1, archive.words, [], archive.entries[:size])

        def search(query: Query) -> None:
            index.search(query, K)

        for size, figures in self.figures.items():
            index = Index()
            (loading,) = milliseconds(load, [size], self._clock)
            tasks: dict[str, Task] = {name: (search, queries) for name, queries in kinds.items()}
            if "visual" in kinds:
                scan, self.faiss_bytes = peers.faiss_scan(archive.entries[:size], archive.backbone_width)
                tasks["faiss"] = scan, [query.vector for query in kinds["visual"][:_SCANS]]
            for work, inputs in tasks.values():
                work(inputs[-1])
            figures |= {name: percentiles(times) for name, times in in_turns(tasks, self._clock).items()}
        reference = Reference(archive.entries, archive.words)
        checked = [query for queries in kinds.values() for query in queries[: self._checked]]
        self.exact &= all(reference.agrees(query, index.search(query, K).matches, K) for query in checked)
        return index, loading / 1000


def _replacements(index: Index, archive: Archive, clock: str) -> dict[str, float]:
    def replace(source: int) -> None:
        entries = archive.entries[(source - 1) * ITEMS_A_SOURCE : source * ITEMS_A_SOURCE]
        index.apply(index.revision + 1, {}, [source], entries)

    sources = np.random.default_rng(5).integers(1, archive.entries[-1].source + 1, _CHANGES)
    return percentiles(milliseconds(replace, sources.tolist(), clock))


def _plot(figures: dict[int, dict[str, dict[str, float]]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import StrMethodFormatter

    figure = Figure(figsize=(7, 4.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name, label in _CURVES.items():
        times = [each[name]["p50_ms"] for each in figures.values()]
        if name == "faiss":
            axes.loglog(list(figures), times, "s--", color="grey", label=label)
        else:
            axes.loglog(list(figures), times, "o-", label=label)
    axes.set(xlabel="Items in the archive", ylabel="Median time (ms)", title="Exact top 10 on one core")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(path)


if __name__ == "__main__":
    main()
