"""Image vectors that outlive the process, so that a collection is slow only the first time."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from skycaption.model.config import BackboneConfig
from skycaption.values import Vector


def cache_folder(named: Path | None) -> Path:
    return named or platformdirs.user_cache_path("skycaption")


class VectorCache:
    """A file for each vector of one backbone. A damaged file is a miss, and a folder that is read-only keeps none."""

    def __init__(self, folder: Path, backbone: BackboneConfig) -> None:
        space = f"{backbone.source}@{backbone.revision}:{backbone.preprocessing}"
        self._folder = folder / "image-vectors" / hashlib.sha256(space.encode()).hexdigest()[:16]

    def through(self, content: bytes, make: Callable[[], Vector]) -> Vector:
        path = self._folder / f"{hashlib.sha256(content).hexdigest()}.npy"
        with suppress(OSError, ValueError, EOFError):
            kept: Vector = np.load(path, allow_pickle=False)
            return kept
        vector = make()
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            np.save(path, vector)
        return vector
