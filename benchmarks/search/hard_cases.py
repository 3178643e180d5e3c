"""Searches that are unkind to pruning."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from benchmarks.support.corpus import UNKNOWN_WORDS, Tokens
from benchmarks.support.measure import milliseconds, percentiles
from matcher_svc.index import Entry, Index
from skycaption.values import Query

LONG_QUERY_WORDS = 60
IDENTICAL_ITEMS = 5000


def hard_cases(
    index: Index, model: Entry, sentences: Sequence[Tokens], encode: Callable[[Tokens], Query], count: int, clock: str
) -> dict[str, dict[str, float]]:
    """Times `count` queries of each kind. The index has keys from 1 up, `model` among them, and is left as it was."""
    random, size = np.random.default_rng(2), len(index)
    plain = [encode(sentence) for sentence in sentences[:count]]

    def timed(queries: Sequence[Query], k: int = 10) -> dict[str, float]:
        index.search(queries[0], k)
        return percentiles(milliseconds(lambda query: index.search(query, k), queries, clock))

    def long_query(first: int) -> Tokens:
        return tuple(islice(dict.fromkeys(chain.from_iterable(sentences[first:])), LONG_QUERY_WORDS))

    def with_unknown_words(sentence: Tokens) -> Tokens:
        return (*sentence[: len(sentence) // 2], *random.choice(UNKNOWN_WORDS, 3, replace=False).tolist())

    figures = {
        "one_word": timed([encode((max(sentence, key=len),)) for sentence in sentences[:count]]),
        "60_words": timed([encode(long_query(3 * at)) for at in range(count)]),
        "unknown_words": timed([encode(with_unknown_words(sentence)) for sentence in sentences[:count]]),
        "k_1000": timed(plain, k=1000),
    }

    # Every copy ties for first place, so none can be pruned.
    query, source = plain[0], size + 1
    bags = (query.bag,) * len(model.generated) if query.bag else model.generated
    vector = model.vector if query.vector is None else query.vector.astype(np.float16)
    copy = replace(model, source=source, vector=vector, generated=bags)
    copies = [replace(copy, key=source + at, id=random.bytes(16)) for at in range(IDENTICAL_ITEMS)]
    index.apply(index.revision + 1, query.word_vectors, [], copies)
    figures["5000_identical_captions"] = timed([query] * count)
    index.apply(index.revision + 1, {}, [source], [])
    return figures
