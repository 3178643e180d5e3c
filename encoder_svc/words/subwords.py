"""fastText's word vectors (Bojanowski et al. 2017), which build a vector for any word from its pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from skycaption.model.linalg import Matrix
from skycaption.text.tokeniser import Sentence
from skycaption.values import Vector

_SHORTEST, _LONGEST = 3, 6
# The library's two million buckets would take 400 MB, and captions have few distinct words.
_BUCKETS = 10_000
# A few captions are read many times over, as a handful of steps would leave the vectors random.
_LEAST_WORDS_READ = 100_000


def _fnv1a(piece: str) -> int:
    value = 2166136261
    for byte in piece.encode():
        # fastText widens each byte as a signed char.
        value = (value ^ (byte if byte < 128 else byte | 0xFFFFFF00)) * 16777619 & 0xFFFFFFFF
    return value


def _pieces(word: str) -> Iterator[str]:
    marked = f"<{word}>"
    for length in range(_SHORTEST, _LONGEST + 1):
        yield from (marked[start : start + length] for start in range(len(marked) - length + 1))


def from_pieces(word: str, buckets: NDArray[np.floating]) -> Vector:
    """What fastText gives a word that it has not seen. Search needs only this, and so does not load the library."""
    vector: Vector = buckets[[_fnv1a(piece) % len(buckets) for piece in _pieces(word)]].mean(0, dtype=np.float32)
    return vector


@dataclass(frozen=True, slots=True)
class SkipGram:
    """Vectors of the captions' words, and of the hashed pieces of words."""

    words: dict[str, Vector]
    buckets: Matrix

    def vector(self, word: str) -> Vector:
        return self.words[word] if word in self.words else from_pieces(word, self.buckets)


def train_skip_gram(sentences: Sequence[Sentence], dimensions: int, seed: int) -> SkipGram:
    import fasttext

    order = np.random.default_rng(seed).permutation(len(sentences))
    epochs = max(5, _LEAST_WORDS_READ // sum(map(len, sentences)))
    with TemporaryDirectory() as folder:
        corpus = Path(folder, "captions.txt")
        corpus.write_text("".join(" ".join(sentences[row]) + "\n" for row in order), encoding="utf-8")
        # One thread, as more would race and give other vectors each time.
        model = fasttext.train_unsupervised(
            str(corpus), "skipgram", dim=dimensions, epoch=epochs, minCount=1, bucket=_BUCKETS, thread=1, verbose=0
        )
    rows = np.array(model.get_input_matrix())
    # The fork's own get_word_vector scales to unit length, which the original and the paper do not.
    words = {word: rows[model.get_subwords(word)[1]].mean(0) for word in model.words if word != fasttext.EOS}
    return SkipGram(words, rows[len(model.words) :])
