"""Other tools, timed on one thread. The `bench` extra has all but wmd-relax: see docs/contributors/performance.md."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.support.corpus import PAPER_WIDTH, Corpus, Tokens, bag_of
from matcher_svc.index import Entry
from skycaption.values import Vector

GENSIM_SAMPLE = 200
_CHUNK = 50_000


def gensim(corpus: Corpus) -> Callable[[Tokens], object]:
    """WmdSimilarity over a random sample of `GENSIM_SAMPLE` captions. It solves every pair, so its time scales up."""
    from gensim.models import KeyedVectors
    from gensim.similarities import WmdSimilarity

    vectors = KeyedVectors(PAPER_WIDTH)
    vectors.add_vectors(list(corpus.vectors), np.array(list(corpus.vectors.values())))
    sample = [list(caption) for caption in corpus.captions[:GENSIM_SAMPLE]]
    similarity = WmdSimilarity(sample, vectors, num_best=10)
    similarity[sample[0]]
    return lambda query: similarity[list(query)]


def wmd_relax(corpus: Corpus) -> Callable[[Tokens], object] | None:
    """wmd-relax in its exact setting over all captions, or None if it is not installed."""
    try:
        from wmd import WMD
    except ImportError:
        return None
    numbers = {word: number for number, word in enumerate(corpus.vectors)}

    def encode(tokens: Tokens) -> tuple[list[int], Vector]:
        bag = bag_of(tokens)
        return [numbers[word] for word in bag.words], bag.weights.astype(np.float32)

    bags = {key: (key, *encode(caption)) for key, caption in enumerate(corpus.captions)}
    vectors = np.array(list(corpus.vectors.values()))
    peer = WMD(vectors, bags, vocabulary_min=1, vocabulary_optimizer=None, verbosity=logging.ERROR)
    peer.cache_centroids()
    return lambda query: peer.nearest_neighbors(encode(query), 10, early_stop=1.0)


def faiss_scan(entries: Sequence[Entry], width: int) -> tuple[Callable[[Vector], object], int]:
    """A top-10 search by IndexFlatIP over the first `width` numbers of each vector, and the bytes that it holds."""
    import faiss

    faiss.omp_set_num_threads(1)
    flat = faiss.IndexFlatIP(width)
    for at in range(0, len(entries), _CHUNK):
        flat.add(np.array([entry.vector[:width] for entry in entries[at : at + _CHUNK]], np.float32))
    return lambda vector: flat.search(vector[None, :width], 10), flat.ntotal * flat.code_size
