"""Large synthetic archives, made by recombining real captions and perturbing real pictures' vectors and cells."""

import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.support.corpus import Corpus, Tokens, bag_of, recombined
from encoder_svc.model import TextModel
from matcher_svc.index import Entry
from skycaption.model import ModelFolder
from skycaption.model.backbones import backbone_of
from skycaption.model.ground import Ground
from skycaption.model.linalg import Matrix
from skycaption.model.progress import unreported
from skycaption.text.bags import mixture
from skycaption.values import Bag, Description, Vector
from skycaption_lab.data.collection import load_collection
from skycaption_lab.data.features import Features

ITEMS_A_SOURCE = 100

_PICTURES = 1000
_EXAMPLES = 50
_NEIGHBOURS = 20
_VARIANTS = 200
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
        self._described = self._describe(data, cache)
        self._embedded: dict[str, list[float]] = self._remembered("texts", dict)

    def examples(self) -> list[Description]:
        """Pictures to search by, which no item is made from."""
        return self._described[_PICTURES:]

    def archive(self, count: int) -> Archive:
        """Each item starts from one real picture.

        Its vector and key cells move by part of the difference between two other pictures. Its words are the picture's,
        mixed with a little of a similar picture's, so that few items share a bag.
        """
        random, described = np.random.default_rng(4), self._described[:_PICTURES]
        pictures = np.stack([each.joined for each in described])
        cells = np.stack([each.cells.key_codes for each in described if each.cells]).astype(np.float32)
        neighbours = np.argsort(-pictures @ pictures.T)[:, 1 : _NEIGHBOURS + 1]
        bag = functools.cache(self.text.bag)
        own = [mixture([bag(c.text) for c in each.captions], [c.weight for c in each.captions]) for each in described]

        @functools.cache
        def variant(picture: int, number: int) -> Bag:
            near = neighbours[picture, number % _NEIGHBOURS]
            return mixture([own[picture], own[near]], [1, 0.02 * (1 + number // _NEIGHBOURS)])

        entries: list[Entry] = []
        while size := min(count - len(entries), _CHUNK):
            bases, towards, away = random.integers(_PICTURES, size=(3, size))
            vectors, keys = (each[bases] + _PERTURBATION * (each[towards] - each[away]) for each in (pictures, cells))
            stored = zip(vectors.astype(np.float16), keys.clip(-127, 127).astype(np.int8), strict=True)
            for base, number, (vector, codes) in zip(
                bases.tolist(), random.integers(_VARIANTS, size=size).tolist(), stored, strict=True
            ):
                entries.append(replace(_entry(len(entries) + 1, vector, (variant(base, number),)), cells=codes))
        words = sorted({word for each in own for word in each.words})
        return Archive(entries, self.text.word_vectors(words), len(described[0].vector))

    def _describe(self, data: Path, cache: Path | None) -> list[Description]:
        from skycaption_lab.evaluation.ranking import describe

        config = self._folder.config
        samples = [each for each in load_collection(data / "rsicd").samples if each.record.split == "test"]
        picked = [samples[at] for at in np.random.default_rng(3).permutation(len(samples))[: _PICTURES + _EXAMPLES]]
        ground = Ground.of(config.ground, self._folder.part("captioner"))
        embeddings = Features(cache, unreported).pictures(config.backbone, picked, ground)
        return describe(self._folder, embeddings, unreported(""))

    @functools.cached_property
    def _tower(self) -> Callable[[Sequence[str]], Matrix]:
        backbone = self._folder.config.backbone
        return backbone_of(backbone).text_tower(backbone).embed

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


def _entry(key: int, vector: NDArray[np.float16], bags: tuple[Bag, ...]) -> Entry:
    return Entry(key, (key - 1) // ITEMS_A_SOURCE + 1, key.to_bytes(16), vector, bags)
