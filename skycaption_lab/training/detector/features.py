"""The frozen encoders' features of training windows, kept on disk, as they take most of the time."""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.torch import load_file, save
from torch import Tensor

from captioner_svc.detection.encoders import Encoders, Features
from skycaption.client.files import replacing
from skycaption.runtime.lazy import Lazy


class FeatureCache:
    def __init__(self, folder: Path, axes: Tensor, device: str | None) -> None:
        self._folder = folder / hashlib.sha256(axes.numpy().tobytes()).hexdigest()[:16]
        self._folder.mkdir(parents=True, exist_ok=True)
        self.encoders = Lazy(lambda: Encoders(axes, device))

    def of(self, window: Image.Image) -> Features:
        path = self._folder / f"{hashlib.sha256(window.tobytes()).hexdigest()[:32]}.safetensors"
        if not path.exists():
            features = self.encoders.get().see([np.asarray(window)])[0]
            with replacing(path) as draft:
                draft.write_bytes(save({name: each.cpu() for name, each in features._asdict().items()}))
        return Features(**load_file(path))
