"""The frozen networks' vectors for pictures, sentences and words, each computed once and kept."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache, lru_cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import platformdirs
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from skycaption.errors import InvalidInputError, UnreadableImageError
from skycaption.imagery import Location, open_image
from skycaption.model.backbones import backbone_of
from skycaption.model.config import BackboneConfig, Pretrained
from skycaption.model.ground import Ground
from skycaption.model.linalg import Matrix, unit
from skycaption.model.progress import Stages
from skycaption.model.training_data import Embeddings
from skycaption.values import Cells, Pixels
from skycaption_lab.data.collection import Collection, Sample

if TYPE_CHECKING:
    from captioner_svc.embedding.embedder import Embedder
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
        self._embedder = lru_cache(1)(self._load_embedder)
        self._tower = cache(lambda config: backbone_of(config).text_tower(config))
        self._sentence_model = cache(_load_sentence_model)

    def pictures(
        self, backbone: BackboneConfig, samples: Sequence[Sample], ground: Ground | None = None, side: int | None = None
    ) -> Embeddings:
        """With a ground, their cells too. With `side`, of the pictures shrunk to that many pixels a side."""
        suffix = f"@{side}" if side else ""
        keys = [hashlib.sha256(sample.path.read_bytes()).hexdigest() + suffix for sample in samples]
        return self._embedded(backbone, ground, keys, samples, lambda sample: _shrunk(_read_picture(sample), side))

    def tiles(self, backbone: BackboneConfig, pictures: Sequence[Pixels], ground: Ground | None) -> Embeddings:
        """As `pictures`, for ones that are no files."""
        keys = [hashlib.sha256(picture.tobytes()).hexdigest() for picture in pictures]
        return self._embedded(backbone, ground, keys, pictures, lambda picture: picture)

    def _embedded(
        self,
        backbone: BackboneConfig,
        ground: Ground | None,
        keys: Sequence[str],
        inputs: Sequence[Input],
        read: Callable[[Input], Pixels],
    ) -> Embeddings:
        kind = f"image and {backbone.texture_layers}-layer texture" if backbone.texture_layers else "image"

        def embed(batch: list[Input]) -> list[bytes]:
            return _packed(self._embedder(backbone, ground).embed(list(map(read, batch))))

        space = f"{kind}+{ground.fingerprint}" if ground else kind
        found = self._fetch(kind, _space(space, backbone), dict(zip(keys, inputs, strict=True)), embed, 8)
        return _unpacked([found[key] for key in keys], backbone, with_cells=bool(ground))

    def raw_cells(self, backbone: BackboneConfig, pictures: Sequence[Pixels]) -> NDArray[np.float16]:
        """The cells at unit length, as the backbone gives them: 300 kB a picture."""

        def see(batch: list[Pixels]) -> list[bytes]:
            cells = self._embedder(backbone, None).see(batch).cells
            if cells is None:
                raise InvalidInputError(f"{backbone.source} has no cells. Use a backbone that has, such as SigLIP 2.")
            return [_saved(each) for each in unit(cells.cpu().numpy()).astype(np.float16)]

        keys = [hashlib.sha256(picture.tobytes()).hexdigest() for picture in pictures]
        found = self._fetch("cell", _space("cell", backbone), dict(zip(keys, pictures, strict=True)), see, 8)
        return np.stack([np.load(BytesIO(found[key])) for key in keys])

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
        return self._vectors("text", backbone, texts, lambda batch: self._tower(backbone).embed(batch), 8)

    def words(self, source: Pretrained, words: Sequence[str]) -> Matrix:
        return self._vectors("word", source, words, lambda batch: self._sentence_model(source).embed(batch), 256)

    def common_words(self, source: Pretrained) -> list[str]:
        return self._sentence_model(source).common_words()

    def _vectors(
        self,
        kind: str,
        network: Pretrained,
        texts: Sequence[str],
        embed: Callable[[list[str]], Matrix],
        batch_size: int,
    ) -> Matrix:
        wanted = {text: text for text in texts}
        found = self._fetch(kind, _space(kind, network), wanted, lambda batch: _halves(embed(batch)), batch_size)
        return unit(np.stack([np.frombuffer(found[text], np.float16) for text in texts]))

    def _fetch(
        self,
        kind: str,
        space: str,
        wanted: Mapping[str, Input],
        compute: Callable[[list[Input]], list[bytes]],
        batch_size: int,
    ) -> dict[str, bytes]:
        with self._database() as database:
            select = "SELECT vector FROM vectors WHERE space = ? AND key = ?"
            found = {key: row[0] for key in wanted if (row := database.execute(select, (space, key)).fetchone())}
            missing = [key for key in wanted if key not in found]
            for start in range(0, len(missing), batch_size):
                if not start:
                    report = self._stages(f"Computing {kind} vectors")
                    report(0, len(missing), "")
                keys = missing[start : start + batch_size]
                found |= zip(keys, compute([wanted[key] for key in keys]), strict=True)
                with database:
                    rows = [(space, key, found[key]) for key in keys]
                    database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
                report(start + len(keys), len(missing), "")
        return found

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

    def _load_embedder(self, config: BackboneConfig, ground: Ground | None) -> "Embedder":
        from captioner_svc.embedding.embedder import Embedder

        return Embedder(config, self._device, ground)


def _space(kind: str, network: Pretrained) -> str:
    preprocessing = network.preprocessing if isinstance(network, BackboneConfig) else 1
    return f"{kind}:{network.source}@{network.revision}:{preprocessing}"


def _halves(vectors: Matrix) -> list[bytes]:
    return [vector.tobytes() for vector in vectors.astype(np.float16)]


def _saved(*arrays: ArrayLike) -> bytes:
    file = BytesIO()
    for array in arrays:
        np.save(file, array)
    return file.getvalue()


def _packed(embeddings: Embeddings) -> list[bytes]:
    """Each picture's cells, if it has any, and then its vector and texture."""
    rows = _halves(np.hstack([embeddings.vectors, embeddings.textures]))
    if not embeddings.cells:
        return rows
    return [_saved(cells.codes, cells.keys) + row for cells, row in zip(embeddings.cells, rows, strict=True)]


def _unpacked(blobs: Sequence[bytes], backbone: BackboneConfig, *, with_cells: bool) -> Embeddings:
    files = list(map(BytesIO, blobs))
    cells = [Cells(np.load(file), tuple(np.load(file).tolist())) for file in files] if with_cells else []
    rows = np.stack([np.frombuffer(file.read(), np.float16) for file in files]).astype(np.float32)
    # Each layer's means and deviations are as wide as the vector.
    width = rows.shape[1] // (1 + 2 * backbone.texture_layers)
    return Embeddings(unit(rows[:, :width]), rows[:, width:], cells)


def _shrunk(picture: Pixels, side: int | None) -> Pixels:
    return np.asarray(Image.fromarray(picture).resize((side, side))) if side else picture


def _read_picture(sample: Sample) -> Pixels:
    try:
        with open_image(Location.of(sample.path)) as reader:
            return reader.picture()
    except UnreadableImageError as error:
        raise InvalidInputError(
            f"{sample.path} ({sample.record.place} of the captions) cannot be read: {error}. Replace or remove it."
        ) from None


def _load_sentence_model(source: Pretrained) -> "SentenceModel":
    from encoder_svc.words.distilling import SentenceModel

    return SentenceModel(source)
