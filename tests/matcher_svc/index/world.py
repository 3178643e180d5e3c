"""Seeded items and queries, and the exhaustive search with POT that the index must agree with."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import ot
import pytest

from matcher_svc.index import Entry, Index, Match
from skycaption.values import CELL_WIDTH, Bag, Emphasis, Query

MODES = {"wmd": (False, 1.0), "hybrid": (True, 0.1), "visual": (True, 0.0), "cells": (True, 0.3)}


class World:
    """A vocabulary with clusters of near synonyms and a few common words, as real captions have."""

    def __init__(self, seed: int, words: int = 60, word_width: int = 10, image_width: int = 37) -> None:
        self.random = np.random.default_rng(seed)
        centres = self.random.normal(size=(max(words // 4, 1), word_width))
        vectors = centres[self.random.integers(len(centres), size=words)]
        vectors = unit(vectors + 0.4 * self.random.normal(size=vectors.shape))
        self.words = {f"w{number:03}": vector for number, vector in enumerate(vectors)}
        self.chances = 1 / np.arange(2, words + 2) / (1 / np.arange(2, words + 2)).sum()
        self.image_centre = self.random.normal(size=image_width)
        self.keys = 0

    def bag(self, size: int | None = None) -> Bag:
        size = size or int(self.random.integers(1, min(10, len(self.words) + 1)))
        words = sorted(self.random.choice(list(self.words), size, replace=False, p=self.chances).tolist())
        # Equal weights make degenerate transport problems, and skewed ones make tiny flows.
        weights = [np.ones(size), self.random.integers(1, 4, size), self.random.random(size) ** 6 + 1e-12]
        chosen = weights[self.random.integers(3)]
        return Bag(tuple(words), chosen / chosen.sum())

    def vector(self) -> np.ndarray:
        return unit(self.image_centre + self.random.normal(size=len(self.image_centre)))

    def entry(
        self, source: int, generated: Sequence[Bag], supplied: Sequence[Bag] = (), details: Sequence[Bag] = ()
    ) -> Entry:
        self.keys += 1
        vector = self.vector().astype(np.float16)
        cells = self.random.integers(-128, 128, (3, CELL_WIDTH), np.int8)
        bags = tuple(generated), tuple(supplied), tuple(details)
        return Entry(self.keys, source, self.random.bytes(16), vector, *bags, cells)

    def entries(self, count: int, sources: Sequence[int] = range(1, 21)) -> list[Entry]:
        """Items with up to three generated bags, two supplied ones and two details, many of them shared."""
        pool = [self.bag() for _ in range(count)]
        shapes = [(1, 0), (1, 0), (3, 0), (3, 0), (2, 1), (1, 2), (0, 1), (0, 2)]
        entries = []
        for _ in range(count):
            generated, supplied = shapes[self.random.integers(len(shapes))]
            bags = [pool[at] for at in self.random.integers(count, size=generated + supplied)]
            details = [pool[at] for at in self.random.integers(count, size=self.random.integers(3))]
            entries.append(self.entry(int(self.random.choice(sources)), bags[:generated], bags[generated:], details))
        return entries

    def query(self, mode: str = "wmd", bag: Bag | None = None) -> Query:
        visual, weight = MODES[mode]
        bag = bag or self.bag()
        vectors, with_details = {word: self.words[word] for word in bag.words}, self.random.random() < 0.5
        query = Query(bag, vectors, self.vector() if visual else None, weight, with_details)
        if mode != "cells":
            return query
        # Of very different sizes, as the steps of a cell's axes are.
        for_cells = self.random.normal(size=CELL_WIDTH) * self.random.random(CELL_WIDTH) ** 4 / 500
        offset, emphasis = 30 * self.random.normal(), Emphasis(5.0, self.random.uniform(0.5, 1.5))
        return replace(query, cell_vector=for_cells.astype(np.float32), offset=offset, emphasis=emphasis)

    def index(self, entries: Iterable[Entry]) -> Index:
        index = Index()
        index.apply(1, self.words, [], entries)
        return index

    def exhaustive(self, query: Query, entries: Iterable[Entry]) -> list[Match]:
        """Every item, scored by the definition."""
        known: dict[int, float] = {}

        def distance(bag: Bag) -> float:
            if id(bag) not in known:
                these = np.array([query.word_vectors[word] for word in query.bag.words], np.float64)
                those = np.array([self.words[word] for word in bag.words], np.float64)
                cost = np.linalg.norm(these[:, None] - those, axis=2)
                known[id(bag)] = float((ot.emd(query.bag.weights, bag.weights, cost) * cost).sum())
            return known[id(bag)]

        matches = []
        for entry in entries:
            cosine = wmd = None
            if query.vector is not None:
                cosine = float(query.vector.astype(np.float64) @ entry.vector.astype(np.float64)) + query.offset
            if query.cell_vector is not None:
                cosine += float((entry.cells @ query.cell_vector.astype(np.float64)).max())
            if query.wmd_weight:
                means = [np.mean([distance(bag) for bag in entry.generated])] if entry.generated else []
                alone = entry.supplied + (entry.details if query.with_details else ())
                wmd = float(min(means + [query.emphasis.on(distance(bag)) for bag in alone]))
            matches.append(Match(entry.key, entry.id, (cosine or 0) - query.wmd_weight * (wmd or 0), cosine, wmd))
        return sorted(matches, key=lambda match: (-match.score, match.id))


def unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def assert_top(found: list[Match], everything: list[Match], k: int) -> None:
    """The matches are the best k in order. Items whose true scores differ only by rounding may swap."""
    assert [match.score for match in found] == pytest.approx([match.score for match in everything[:k]], abs=1e-9)
    assert found == sorted(found, key=lambda match: (-match.score, match.id))
    assert len({match.key for match in found}) == len(found)
    by_key = {match.key: match for match in everything}
    for match in found:
        true = by_key[match.key]
        assert match.id == true.id
        assert (match.score, match.cosine, match.wmd) == pytest.approx((true.score, true.cosine, true.wmd), abs=1e-9)
