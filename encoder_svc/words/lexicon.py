"""A vector and a weight for every word, as Word Mover's Distance needs them."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from encoder_svc.words.spelling import halves, slips, stems
from encoder_svc.words.subwords import from_pieces
from skycaption.model import Part
from skycaption.model.config import LexiconConfig, WordsKind
from skycaption.model.linalg import Matrix, unit
from skycaption.values import Bag, Vector


@dataclass(frozen=True, slots=True)
class WordTable:
    """Words, their vectors, how many training pictures each was said of, and fastText's buckets of word pieces."""

    words: list[str]
    vectors: Matrix
    uses: NDArray[np.int32]
    pictures: int
    buckets: NDArray[np.floating] | None = None
    fillers: Sequence[str] = ()

    def part(self) -> Part:
        scales = np.abs(self.vectors).max(1).clip(1e-12) / 127
        arrays = {
            "words.codes": np.rint(self.vectors / scales[:, None]).astype(np.int8),
            "words.scales": scales.astype(np.float32),
            "words.uses": self.uses,
            "words.pictures": np.array([self.pictures]),
        }
        if self.buckets is not None:
            arrays["words.buckets"] = self.buckets.astype(np.float16)
        return Part({"words": self.words, "fillers": sorted(self.fillers)}, arrays)


class Lexicon:
    """`distilled` words are weighed by rarity, without fillers. The paper's two kinds are weighed by frequency."""

    def __init__(self, kind: WordsKind, config: LexiconConfig, part: Part) -> None:
        self._kind, self._config = kind, config
        self._rows = {word: row for row, word in enumerate(part.lists["words"])}
        self._fillers = frozenset(part.lists["fillers"])
        arrays = part.under("words")
        self._codes, self._scales, self._uses = arrays["codes"], arrays["scales"], arrays["uses"]
        self.pictures = int(arrays["pictures"][0])
        self._buckets = arrays.get("buckets")
        self.respell = lru_cache(4096)(self._respell)

    def __contains__(self, word: str) -> bool:
        return word in self._rows

    def table(self) -> WordTable:
        vectors = self._codes * self._scales[:, None]
        return WordTable(list(self._rows), vectors, self._uses, self.pictures, self._buckets, tuple(self._fillers))

    def bag(self, tokens: Sequence[str]) -> Bag:
        """Of one token or more. If all of them would be left out, all are kept."""
        kept = [word for word in tokens if word not in self._fillers and (self._kind != "glove" or word in self)]
        words, counts = zip(*sorted(Counter(kept or tokens).items()), strict=True)
        weights = np.array(counts) * np.array([self._weight(word) for word in words])
        return Bag(words, weights / weights.sum())

    def vector(self, word: str) -> Vector:
        rows = [self._rows[known] for known in self.respell(word)]
        if not rows:
            return self._invented(word)
        vector: Vector = (self._codes[rows] * self._scales[rows, None]).sum(0)
        return unit(vector) if self._kind == "distilled" else vector

    def uses(self, word: str) -> int:
        """How many training pictures the word, or what it is taken for, was said of."""
        return min((int(self._uses[self._rows[known]]) for known in self.respell(word)), default=0)

    def _weight(self, word: str) -> float:
        if self._kind != "distilled":
            return 1.0
        return -float(
            np.log((self.uses(word) / self.pictures + self._config.rarity_floor) / self._config.rarity_ceiling)
        )

    def _respell(self, word: str) -> tuple[str, ...]:
        """The words of the table that stand for this one: itself, its stem, what it is a typo of, or its two halves."""
        if word in self:
            return (word,)
        shortest, longest = self._config.typo_lengths
        if self._kind != "distilled" or not shortest <= len(word) <= longest or not word.isalpha():
            return ()
        if stem := next(filter(self.__contains__, stems(word)), None):
            return (stem,)
        # Of several, the one that the captions use most, or else the first in the table, which is the commonest.
        nearby = sorted({self._rows[slip]: slip for slip in slips(word) if slip in self}.items())
        row, likeliest = max(nearby, key=lambda entry: self._uses[entry[0]], default=(0, ""))
        if likeliest and self._uses[row]:
            return (likeliest,)
        compound = next((pair for pair in halves(word) if all(half in self for half in pair)), None)
        return compound or ((likeliest,) if likeliest else ())

    def _invented(self, word: str) -> Vector:
        """For a word with no known meaning: fastText's guess, in the last dimensions, and noise of the word's own."""
        if self._kind == "fasttext" and self._buckets is not None and word:
            return from_pieces(word, self._buckets)
        digest = hashlib.shake_128(word.encode(errors="replace")).digest(self._codes.shape[1])
        vector = unit(np.frombuffer(digest, dtype=np.uint8) - 127.5)
        if self._buckets is not None and word:
            vector[-self._buckets.shape[1] :] += self._config.pieces_share * unit(from_pieces(word, self._buckets))
        return unit(vector)
