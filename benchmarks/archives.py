"""Large synthetic archives, made by recombining real captions and perturbing real image vectors."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.corpus import Corpus, Tokens, bag_of, recombined
from encoder_svc.model import TextModel
from matcher_svc.index import Entry
from skycaption.model import ModelFolder
from skycaption.model.linalg import Matrix
from skycaption.model.progress import unreported
from skycaption.values import Bag, Description, GeneratedCaption, Vector
from skycaption_lab.data.collection import load_collection
from skycaption_lab.data.features import Features

ITEMS_A_SOURCE = 100

_PICTURES = 2000
_EXAMPLES = 100
_NEIGHBOURS = 20
_VARIANTS = 40
_SHORTEST_SENTENCE = 5
_PERTURBATION = 0.3
_CHUNK = 10_000


@dataclass(frozen=True)
class Archive:
    """Items with keys from 1 up, the vectors of their words, and how much of an item's vector is the backbone's."""

    entries: list[Entry]
    words: dict[str, Vector]
    backbone_width: int = 1


def one_caption_each(corpus: Corpus, captions: Sequence[Tokens] | int) -> Archive:
    """Items with those captions, or that many distinct recombined ones, in the paper's vectors and weights."""
    if isinstance(captions, int):
        captions = recombined(corpus.captions, captions)
    no_image = np.ones(1, np.float16)
    entries = [_entry(key, no_image, (bag_of(caption),)) for key, caption in enumerate(captions, 1)]
    return Archive(entries, corpus.stored_vectors())


class ModelledArchives:
    """Items as a model would describe them, and that model's queries."""

    def __init__(self, folder: ModelFolder, data: Path, cache: Path | None) -> None:
        self._folder = folder
        self._cache = cache and cache / folder.fingerprint
        self.text = TextModel(folder, self._embed)
        self._described = [
            Description(
                tuple(GeneratedCaption(*caption) for caption in each["captions"]),
                *(np.array(each[name], np.float32) for name in ("vector", "traits")),
            )
            for each in self._remembered("descriptions", lambda: self._describe(data, cache))
        ]
        self._embedded: dict[str, list[float]] = self._remembered("texts", dict)

    def examples(self) -> list[Description]:
        """Pictures to search by, which no item is made from."""
        return self._described[_PICTURES:]

    def archive(self, count: int) -> Archive:
        """Each item starts from one real picture.

        Its vector moves by part of the difference between two other pictures. Each of its sentences keeps its first
        half, and takes the second from a sentence about a similar picture. Short phrases stay as they are.
        """
        random, described = np.random.default_rng(4), self._described[:_PICTURES]
        pictures = np.stack([each.joined for each in described])
        neighbours = np.argsort(-pictures @ pictures.T)[:, :_NEIGHBOURS]
        texts = [[caption.text.split() for caption in each.captions if not caption.detail] for each in described]
        bag = functools.cache(self.text.bag)
        details = [tuple(bag(caption.text) for caption in each.captions if caption.detail) for each in described]

        def variants(picture: int, words: list[str]) -> list[Bag]:
            tails = [other for near in neighbours[picture] for other in texts[near] if len(other) >= _SHORTEST_SENTENCE]
            if len(words) < _SHORTEST_SENTENCE or not tails:
                return [bag(" ".join(words))] * _VARIANTS
            chosen = [tails[at] for at in random.integers(len(tails), size=_VARIANTS)]
            return [bag(" ".join(words[: len(words) // 2] + tail[len(tail) // 2 :])) for tail in chosen]

        choices = [[variants(picture, words) for words in texts[picture]] for picture in range(_PICTURES)]
        entries: list[Entry] = []
        while size := min(count - len(entries), _CHUNK):
            bases = random.integers(_PICTURES, size=size)
            towards, away = pictures[random.integers(_PICTURES, size=(2, size))]
            vectors = (pictures[bases] + _PERTURBATION * (towards - away)).astype(np.float16)
            picks = random.integers(_VARIANTS, size=(size, max(map(len, choices)))).tolist()
            for base, vector, picked in zip(bases.tolist(), vectors, picks, strict=True):
                bags = tuple(map(list.__getitem__, choices[base], picked))
                entries.append(_entry(len(entries) + 1, vector, bags, details[base]))
        words = {word for picture in choices for caption in picture for each in caption for word in each.words}
        words |= {word for picture in details for each in picture for word in each.words}
        return Archive(entries, self.text.word_vectors(sorted(words)), len(described[0].vector))

    def _describe(self, data: Path, cache: Path | None) -> list[dict[str, Any]]:
        samples = [sample for name in ("rsicd", "ucm") for sample in load_collection(data / name).samples]
        picked = [samples[at] for at in np.random.default_rng(3).permutation(len(samples))[: _PICTURES + _EXAMPLES]]
        embeddings = Features(cache, unreported).pictures(self._folder.config.backbone, picked)
        from skycaption_lab.evaluation.ranking import describe

        return [
            {"captions": [*map(astuple, each.captions)], "vector": each.vector.tolist(), "traits": each.traits.tolist()}
            for each in describe(self._folder, embeddings, unreported(""))
        ]

    @functools.cached_property
    def _tower(self) -> Callable[[Sequence[str]], Matrix]:
        from encoder_svc.queries.text_tower import TextTower

        return TextTower(self._folder.config.backbone).embed

    def _embed(self, texts: Sequence[str]) -> Matrix:
        if new := [text for text in texts if text not in self._embedded]:
            self._embedded.update(zip(new, self._tower(new).tolist(), strict=True))
            self._remember("texts", self._embedded)
        return np.array([self._embedded[text] for text in texts], np.float32)

    def _remembered(self, name: str, make: Callable[[], Any]) -> Any:
        if self._cache and (self._cache / f"{name}.json").exists():
            return json.loads((self._cache / f"{name}.json").read_bytes())
        return self._remember(name, make())

    def _remember(self, name: str, value: Any) -> Any:
        if self._cache:
            self._cache.mkdir(parents=True, exist_ok=True)
            (self._cache / f"{name}.json").write_text(json.dumps(value), encoding="utf-8")
        return value


def _entry(key: int, vector: NDArray[np.float16], bags: tuple[Bag, ...], details: tuple[Bag, ...] = ()) -> Entry:
    return Entry(key, (key - 1) // ITEMS_A_SOURCE + 1, key.to_bytes(16), vector, bags, details=details)
