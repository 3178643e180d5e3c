"""Real captions, queries held out of them, and the paper's word vectors and weights."""

import gzip
import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from skycaption.text.tokeniser import tokenise
from skycaption.values import Bag, Query, Vector

Tokens: TypeAlias = tuple[str, ...]

QUERIES = 1000
PAPER_WIDTH = 50
UNKNOWN_WORDS = ("airoplanes", "bridgez", "buldings", "harbourside", "parkings", "riverbanks", "stadiumm", "treeline")


@dataclass(frozen=True)
class Corpus:
    """Distinct captions, other captions to ask for, and a vector for each word of both and of `UNKNOWN_WORDS`."""

    captions: list[Tokens]
    queries: list[Tokens]
    vectors: dict[str, Vector]

    @classmethod
    def load(cls, data: Path, cache: Path | None) -> "Corpus":
        sentences = sorted({tuple(tokenise(text)) for record in records(data) for text in record["captions"]} - {()})
        sentences = [sentences[at] for at in np.random.default_rng(0).permutation(len(sentences))]
        captions, queries = sentences[QUERIES:], sentences[:QUERIES]
        words = sorted({*UNKNOWN_WORDS, *(word for sentence in sentences for word in sentence)})
        stored = cache / f"paper-vectors-{len(words)}.npy" if cache else None
        if stored and stored.exists():
            vectors = np.load(stored)
        else:
            vectors = _skip_gram(captions, words)
            if stored:
                stored.parent.mkdir(parents=True, exist_ok=True)
                np.save(stored, vectors)
        return cls(captions, queries, dict(zip(words, vectors, strict=True)))

    def stored_vectors(self) -> dict[str, Vector]:
        """The vectors of the captions' words alone, as an archive would hold them."""
        return {word: self.vectors[word] for word in sorted({word for caption in self.captions for word in caption})}

    def query(self, tokens: Sequence[str]) -> Query:
        bag = bag_of(tokens)
        return Query(bag, {word: self.vectors[word] for word in bag.words}, None, 1.0)


def records(data: Path, names: Iterable[str] = ("rsicd", "ucm", "captions")) -> Iterator[dict[str, Any]]:
    """A record for each image of those folders, with its `captions`."""
    for name in names:
        paths = sorted((data / name).glob("*.jsonl.gz")) or [data / name / "captions.jsonl"]
        for path in paths:
            raw = path.read_bytes()
            yield from map(json.loads, (gzip.decompress(raw) if path.suffix == ".gz" else raw).splitlines())


def bag_of(tokens: Sequence[str]) -> Bag:
    """The paper's weights: each word's normalised frequency."""
    words, counts = zip(*sorted(Counter(tokens).items()), strict=True)
    return Bag(words, np.array(counts) / len(tokens))


def recombined(captions: Sequence[Tokens], count: int) -> list[Tokens]:
    """That many captions with distinct bags, each the first half of one real caption and the second of another."""
    random = np.random.default_rng(1)
    made: dict[Tokens, None] = {}
    while len(made) < count:
        for one, other in random.integers(len(captions), size=(count - len(made), 2)).tolist():
            head, tail = captions[one], captions[other]
            made[tuple(sorted(head[: len(head) // 2] + tail[len(tail) // 2 :]))] = None
    return list(made)


def _skip_gram(captions: Sequence[Tokens], words: Sequence[str]) -> Vector:
    import fasttext

    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder) / "captions.txt"
        text.write_text("\n".join(map(" ".join, captions)), encoding="utf-8")
        model = fasttext.train_unsupervised(
            str(text), "skipgram", dim=PAPER_WIDTH, minCount=1, bucket=50_000, thread=1, verbose=0
        )
    # fastText's own definition, the mean over subwords. This fork's get_word_vector would scale it to unit length.
    rows = model.get_input_matrix()
    return np.array([rows[model.get_subwords(word)[1]].mean(axis=0) for word in words], np.float32)
