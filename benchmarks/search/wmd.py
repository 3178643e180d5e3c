"""Exact top-10 WMD over every distinct real caption on one core, beside gensim and wmd-relax."""

import sys
from typing import Any

import numpy as np

from benchmarks.search import peers
from benchmarks.search.hard_cases import hard_cases
from benchmarks.search.reference import Reference
from benchmarks.support.archives import one_caption_each
from benchmarks.support.corpus import Corpus
from benchmarks.support.measure import Task, in_turns, parser_for, percentiles, report
from matcher_svc.index import Index

K = 10


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--exhaustive", type=int, default=2, help="queries checked by POT on every caption")
    parser.add_argument("--checked", type=int, default=100, help="queries checked by POT after a plain relaxed bound")
    parser.add_argument("--gensim", type=int, default=50, help="queries timed with gensim")
    parser.add_argument("--wmd-relax", type=int, default=5, help="queries timed with wmd-relax")
    arguments = parser.parse_args()
    clock = arguments.clock

    corpus = Corpus.load(arguments.data, arguments.cache)
    archive = one_caption_each(corpus, corpus.captions)
    index, entries, words = Index(), archive.entries, archive.words
    index.apply(1, words, [], entries)
    queries = [corpus.query(tokens) for tokens in corpus.queries]
    index.search(corpus.query(corpus.captions[0]), K)
    tasks: dict[str, Task] = {
        "ours": (lambda query: index.search(query, K), queries),
        "gensim": (peers.gensim(corpus), corpus.queries[: arguments.gensim]),
    }
    if relaxing := arguments.wmd_relax and peers.wmd_relax(corpus):
        tasks["wmd-relax"] = relaxing, corpus.queries[: arguments.wmd_relax]
    times = in_turns(tasks, clock)
    ours = percentiles(times["ours"])
    gensim = float(np.median(times["gensim"])) * len(entries) / peers.GENSIM_SAMPLE
    relax = float(np.median(times["wmd-relax"])) if relaxing else None
    hard = hard_cases(index, entries[0], corpus.queries, corpus.query, 100, clock)

    reference, results = Reference(entries, words), [index.search(query, K) for query in queries]
    checked = max(arguments.checked, arguments.exhaustive, 1)
    figures: dict[str, Any] = {
        "captions": len(entries),
        "queries": len(queries),
        **ours,
        "p99_over_p50": ours["p99_ms"] / ours["p50_ms"],
        "median_exact_solves": float(np.median([result.exact_solves for result in results])),
        "gensim_ms": gensim,
        "times_gensim": gensim / ours["p50_ms"],
        "wmd_relax_ms": relax,
        "times_wmd_relax": relax and relax / ours["p50_ms"],
        "exact": all(
            reference.agrees(query, results[at].matches, K, exhaustive=at < arguments.exhaustive)
            for at, query in enumerate(queries[:checked])
        ),
        "checked_queries": min(checked, len(queries)),
        "exhaustive_queries": arguments.exhaustive,
        "hard_cases": hard,
    }
    report(figures, arguments)
    sys.exit(not figures["exact"])


if __name__ == "__main__":
    main()
