"""The whole index at one revision."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from matcher_svc.index.records import Entry
from matcher_svc.index.segment import MAX_ROWS, Segment, compacted
from matcher_svc.index.wmd.vocabulary import NO_WORDS, Vocabulary
from skycaption.values import WordVectors


@dataclass(frozen=True, slots=True)
class State:
    """Never changed once made, so a search that holds one sees all of a change or none of it."""

    revision: int = 0
    vocabulary: Vocabulary = NO_WORDS
    segments: tuple[Segment, ...] = ()

    def changed(
        self, revision: int, words: WordVectors, removed_sources: Iterable[int], entries: Iterable[Entry]
    ) -> "State":
        vocabulary = self.vocabulary.extended(words)
        removed = np.fromiter(removed_sources, np.int64)
        segments = [segment.without(removed) if len(removed) else segment for segment in self.segments]
        remaining = iter(entries)
        while batch := list(islice(remaining, MAX_ROWS)):
            width = len(segments[0].images.centre) if segments else batch[0].vector.size
            segments.append(Segment.of(batch, vocabulary.numbers, width))
        return State(revision, vocabulary, compacted(segments))
