"""Making tables of word vectors."""

import gzip
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from encoder_svc.words.classes import CONTRASTS, FILLERS
from encoder_svc.words.lexicon import WordTable
from encoder_svc.words.subwords import train_skip_gram
from skycaption.errors import InvalidInputError
from skycaption.model.linalg import Matrix, unit, whitening
from skycaption.model.training_data import CaptionedImages, word_profiles
from skycaption.text.tokeniser import tokenise

EmbedWords: TypeAlias = Callable[[Sequence[str]], Matrix]

_PAPER_DIMENSIONS = 50
_MOST_GLOVE_WORDS = 100_000
# Each share is of a vector's squared length.
_MEANING_SHARE, _LOOK_SHARE, _CONTEXT_SHARE = 0.6, 0.33, 0.07
_CONTRAST_SHARE = 0.5


def fasttext_table(train: CaptionedImages, seed: int) -> WordTable:
    """The paper's vectors: 50-d skip-gram on the captions."""
    model = train_skip_gram(train.pairs()[1], _PAPER_DIMENSIONS, seed)
    words = list(model.words)
    return WordTable(
        words, np.stack(list(model.words.values())), _uses(words, train), len(train.vectors), model.buckets
    )


def glove_table(path: Path, train: CaptionedImages) -> WordTable:
    """The commonest words of a GloVe text file, and any other that the captions use."""
    used = _count_uses(train)
    vectors: dict[str, NDArray[np.float32]] = {}
    number = 0
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, start=1):
                word, _, numbers = line.strip().partition(" ")
                # A word2vec text file is the same, under a first line that gives its size.
                is_header = number == 1 and word.isdigit() and numbers.isdigit()
                if not is_header and tokenise(word) == [word] and (number <= _MOST_GLOVE_WORDS or word in used):
                    vector = vectors.setdefault(word, np.array(numbers.split(), dtype=np.float32))
                    if not (0 < len(vector) == len(next(iter(vectors.values()))) and np.isfinite(vector).all()):
                        raise ValueError
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise InvalidInputError(
            f"{path}, line {max(number, 1)}: expected a word and its numbers, as many on each line. Name a GloVe file."
        ) from error
    if not used.keys() & vectors.keys():
        raise InvalidInputError(f"{path} has none of the captions' words. Name a GloVe file in their language.")
    words = list(vectors)
    return WordTable(words, np.stack(list(vectors.values())), _uses(words, train), len(train.vectors))


def distilled_table(
    train: CaptionedImages, concepts: Sequence[Sequence[str]], more_words: Iterable[str], embed: EmbedWords, seed: int
) -> WordTable:
    """Unit vectors that join a word's meaning in English, what it looks like, and its contexts in the captions.

    `concepts` are the glossary's likeliest phrases for each training picture, and show what further words look like.
    """
    named = zip(train.captions, concepts, strict=True)
    tagged = CaptionedImages(
        train.embeddings, [[*captions, tuple(tokenise(" ".join(names)))] for captions, names in named]
    )
    words = list(dict.fromkeys([*more_words, *(word for group in CONTRASTS for word in group), *_count_uses(tagged)]))
    rows = {word: row for row, word in enumerate(words)}
    meanings = embed(words)
    centred = meanings - meanings.mean(0)
    context = train_skip_gram(train.pairs()[1], 24, seed)
    contexts = np.stack([context.vector(word) for word in words])
    centre = np.mean(list(context.words.values()), axis=0)
    looks = _spread_looks(tagged, unit(centred), rows)
    vectors = unit(
        np.hstack(
            [
                np.zeros((len(words), len(CONTRASTS)), dtype=np.float32),
                _MEANING_SHARE**0.5 * unit(centred @ whitening(meanings, 128, power=0.5)),
                _LOOK_SHARE**0.5 * looks / (np.linalg.norm(looks, axis=1, keepdims=True) + 0.5),
                _CONTEXT_SHARE**0.5 * unit(contexts - centre),
            ]
        )
    )
    for axis, group in enumerate(CONTRASTS):
        shared = (1 - _CONTRAST_SHARE) ** 0.5 * vectors[rows[group[0]]]
        shared[axis] = _CONTRAST_SHARE**0.5
        vectors[[rows[word] for word in group]] = shared
    return WordTable(words, vectors, _uses(words, train), len(train.vectors), context.buckets - centre, tuple(FILLERS))


def extended_table(earlier: WordTable, train: CaptionedImages, new_vectors: EmbedWords) -> WordTable:
    """An earlier table with the captions' new words and uses added. Known words keep their vectors."""
    new = sorted(_count_uses(train).keys() - set(earlier.words))
    words = [*earlier.words, *new]
    vectors = np.concatenate([earlier.vectors, new_vectors(new)]) if new else earlier.vectors
    uses = np.pad(earlier.uses, (0, len(new))) + _uses(words, train)
    return WordTable(words, vectors, uses, earlier.pictures + len(train.vectors), earlier.buckets, earlier.fillers)


def map_into(table: WordTable, words: Sequence[str], embed: EmbedWords) -> Matrix:
    """Vectors for new words, by the linear map that best takes the sentence model's vectors to the table's."""
    known = embed(table.words)
    centre = known.mean(0)
    known = known - centre
    mapping = np.linalg.solve(known.T @ known + 0.01 * np.eye(len(centre)), known.T @ table.vectors)
    return unit((embed(words) - centre) @ mapping + table.vectors.mean(0))


def _spread_looks(train: CaptionedImages, meanings: Matrix, rows: dict[str, int]) -> Matrix:
    """What every word looks like, by kernel ridge regression from the words that the captions use.

    This is what brings "jets" to "planes", and keeps "railway" from "runway".
    """
    words, profiles, counts = word_profiles(train, size=48, least=5)
    anchors = meanings[[rows[word] for word in words]]

    def kernel(vectors: Matrix) -> Matrix:
        likeness: Matrix = np.exp(4 * (vectors @ anchors.T - 1))
        return likeness

    coefficients = np.linalg.solve(kernel(anchors) + np.diag(0.05 + 3 / counts), profiles)
    looks: Matrix = kernel(meanings) @ coefficients.astype(np.float32)
    return looks


def _count_uses(examples: CaptionedImages) -> dict[str, int]:
    counts = Counter(word for group in examples.captions for word in {word for caption in group for word in caption})
    return dict(sorted(counts.items()))


def _uses(words: Sequence[str], examples: CaptionedImages) -> NDArray[np.int32]:
    counts = _count_uses(examples)
    return np.array([counts.get(word, 0) for word in words], dtype=np.int32)
