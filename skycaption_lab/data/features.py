"""The frozen networks' vectors for pictures, sentences and words, each computed once and kept."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import platformdirs
from PIL import Image

from skycaption.errors import InvalidInputError, UnreadableImageError
from skycaption.imagery import Location, open_image
from skycaption.model.config import BackboneConfig, Pretrained
from skycaption.model.linalg import Matrix, unit
from skycaption.model.progress import Stages
from skycaption.model.training_data import Embeddings
from skycaption.values import Pixels
from skycaption_lab.data.collection import Collection, Sample

if TYPE_CHECKING:
    from captioner_svc.embedding.backbone import Backbone
    from encoder_svc.queries.text_tower import TextTower
    from encoder_svc.words.distilling import SentenceModel

Input = TypeVar("Input")

_CHECKED_ROWS = 4
_SAME_VECTOR = 0.999


class Features:
    """Vectors come at unit length, and always by way of float16, so that a cached run equals a fresh one."""

    def __init__(self, folder: Path | None, stages: Stages, device: str | None = None) -> None:
        self._path = (folder or platformdirs.user_cache_path("skycaption")) / "features.sqlite"
        self._stages = stages
        self._device = device
        self._backbone = cache(self._load_backbone)
        self._tower = cache(_load_tower)
        self._sentence_model = cache(_load_sentence_model)

    def pictures(self, backbone: BackboneConfig, samples: Sequence[Sample], side: int | None = None) -> Embeddings:
        """With `side`, of the pictures shrunk to that many pixels a side."""
        suffix = f"@{side}" if side else ""
        keys = [hashlib.sha256(sample.path.read_bytes()).hexdigest() + suffix for sample in samples]
        wanted = dict(zip(keys, samples, strict=True))
        kind = f"image and {backbone.texture_layers}-layer texture" if backbone.texture_layers else "image"
        found = self._fetch(kind, backbone, wanted, lambda batch: self._embed(backbone, batch, side), 8)
        rows = np.stack([found[key] for key in keys])
        # Each layer's means and deviations are as wide as the vector.
        width = rows.shape[1] // (1 + 2 * backbone.texture_layers)
        return Embeddings(unit(rows[:, :width]), rows[:, width:])

    def supplied(self, backbone: BackboneConfig, collection: Collection, path: Path) -> Matrix:
        """Vectors from a .npy file with a row for each image. A few are computed afresh, to see that they fit."""
        try:
            vectors = np.load(path, allow_pickle=False)
        except (ValueError, EOFError):
            vectors = None
        if not (isinstance(vectors, np.ndarray) and vectors.ndim == 2 and vectors.dtype.kind == "f"):
            raise InvalidInputError(f"{path} is not a matrix of numbers. Name a .npy file, or leave out --features.")
        if len(vectors) != collection.named or not np.isfinite(vectors).all():
            raise InvalidInputError(
                f"{path} has {len(vectors):,} rows, and needs a finite one for each of the {collection.named:,} images "
                f"of {collection.path}. Leave out --features to compute them."
            )
        vectors = unit(vectors[collection.rows])
        rows = np.linspace(0, len(vectors) - 1, _CHECKED_ROWS).astype(int)
        fresh = self.pictures(backbone, [collection.samples[row] for row in rows]).vectors
        if fresh.shape != vectors[rows].shape or (fresh * vectors[rows]).sum(1).min() < _SAME_VECTOR:
            raise InvalidInputError(
                f"{path} does not hold {backbone.source}'s vectors of the images of {collection.path}, row for row. "
                "Leave out --features to compute them."
            )
        return vectors

    def texts(self, backbone: BackboneConfig, texts: Sequence[str]) -> Matrix:
        wanted = {text: text for text in texts}
        found = self._fetch("text", backbone, wanted, lambda batch: self._tower(backbone).embed(batch), 8)
        return unit(np.stack([found[text] for text in texts]))

    def words(self, source: Pretrained, words: Sequence[str]) -> Matrix:
        wanted = {word: word for word in words}
        found = self._fetch("word", source, wanted, lambda batch: self._sentence_model(source).embed(batch), 256)
        return unit(np.stack([found[word] for word in words]))

    def common_words(self, source: Pretrained) -> list[str]:
        return self._sentence_model(source).common_words()

    def _fetch(
        self,
        kind: str,
        network: Pretrained,
        wanted: Mapping[str, Input],
        compute: Callable[[list[Input]], Matrix],
        batch_size: int,
    ) -> dict[str, Matrix]:
        preprocessing = network.preprocessing if isinstance(network, BackboneConfig) else 1
        space = f"{kind}:{network.source}@{network.revision}:{preprocessing}"
        with self._database() as database:
            select = "SELECT vector FROM vectors WHERE space = ? AND key = ?"
            found = {key: row[0] for key in wanted if (row := database.execute(select, (space, key)).fetchone())}
            missing = [key for key in wanted if key not in found]
            for start in range(0, len(missing), batch_size):
                if not start:
                    report = self._stages(f"Computing {kind} vectors")
                    report(0, len(missing), "")
                keys = missing[start : start + batch_size]
                vectors = compute([wanted[key] for key in keys]).astype(np.float16)
                found |= {key: vector.tobytes() for key, vector in zip(keys, vectors, strict=True)}
                with database:
                    rows = [(space, key, found[key]) for key in keys]
                    database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
                report(start + len(keys), len(missing), "")
        return {key: np.frombuffer(blob, dtype=np.float16).astype(np.float32) for key, blob in found.items()}

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (space TEXT, key TEXT, vector BLOB, PRIMARY KEY (space, key))"
                )
                yield database
        except sqlite3.Error as error:
            raise InvalidInputError(
                f"The cache {self._path} cannot be used ({error}). Delete it, or name another folder with --cache."
            ) from None

    def _embed(self, backbone: BackboneConfig, samples: Sequence[Sample], side: int | None) -> Matrix:
        pictures = [_read_picture(sample) for sample in samples]
        if side:
            pictures = [np.asarray(Image.fromarray(each).resize((side, side))) for each in pictures]
        embeddings = self._backbone(backbone).embed(pictures)
        return np.hstack([embeddings.vectors, embeddings.textures])

    def _load_backbone(self, config: BackboneConfig) -> "Backbone":
        from captioner_svc.embedding.backbone import Backbone

        return Backbone(config, self._device)


def _read_picture(sample: Sample) -> Pixels:
    try:
        with open_image(Location.of(sample.path)) as reader:
            return reader.picture()
    except UnreadableImageError as error:
        raise InvalidInputError(
            f"{sample.path} ({sample.record.place} of the captions) cannot be read: {error}. Replace or remove it."
        ) from None


def _load_tower(config: BackboneConfig) -> "TextTower":
    from encoder_svc.queries.text_tower import TextTower

    return TextTower(config)


def _load_sentence_model(source: Pretrained) -> "SentenceModel":
    from encoder_svc.words.distilling import SentenceModel

    return SentenceModel(source)
