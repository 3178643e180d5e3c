"""The captioner: one model, shared by all callers."""

import mmap
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING

import numpy as np

from captioner_svc.batching import Batcher
from captioner_svc.settings import CaptionerSettings
from skycaption.errors import InvalidInputError
from skycaption.rpc.scenes import Scene
from skycaption.runtime.lazy import Lazy
from skycaption.values import Description, Pixels

if TYPE_CHECKING:
    from captioner_svc.detection.service import Detecting
    from captioner_svc.relations.finder import ObjectFinder


class Captioner:
    """Loads its model on first use."""

    def __init__(self, settings: CaptionerSettings) -> None:
        self._settings = settings
        self.side = 0
        """That of the model's square, once it is loaded."""
        file = settings.pixels_file
        self._shared = np.frombuffer(b"" if file is None else mmap.mmap(file, 0, access=mmap.ACCESS_READ), np.uint8)
        self._batcher = Lazy(self._load)
        self._finder = Lazy(self._load_finder)
        self.detecting = Lazy(self._load_detector)

    @property
    def detector(self) -> str:
        """Its fingerprint."""
        return self._settings.detector_folder.fingerprint

    @property
    def device(self) -> str:
        from captioner_svc.devices import device_kind

        return device_kind(self._settings.device)

    def shared(self, start: int, shapes: Iterable[tuple[int, int]]) -> list[Pixels]:
        """Pictures of these heights and widths that a reader left end to end. They are not copied."""
        pictures = []
        for height, width in shapes:
            values = self._shared[start : (start := start + 3 * height * width)]
            if not 0 < len(values) == 3 * height * width:
                raise InvalidInputError("The captioner shares no such memory. Send the pixels with the call.")
            pictures.append(values.reshape(height, width, 3))
        return pictures

    def submit(self, pictures: Sequence[Pixels], *, urgent: bool) -> list[Future[Description]]:
        return self._batcher.get().submit(pictures, urgent=urgent)

    def find_objects(self, picture: Pixels, min_score: float) -> Scene:
        return self._finder.get().find(picture, min_score)

    def warm(self) -> None:
        self.submit([np.zeros((224, 224, 3), dtype=np.uint8)], urgent=True)[0].result()

    def close(self) -> None:
        if self._batcher.loaded:
            self._batcher.loaded.close()

    def _load(self) -> Batcher:
        from captioner_svc.model import CaptionModel

        model = CaptionModel(self._settings.model_folder, self._settings.device)
        self.side = model.side
        batch_size = self._settings.batch_size or model.best_batch
        most = self._settings.max_queued
        return Batcher(model.describe, batch_size=batch_size, max_queued=most, threads=model.streams.count)

    def _load_finder(self) -> "ObjectFinder":
        from captioner_svc.relations.finder import ObjectFinder

        return ObjectFinder(self._settings)

    def _load_detector(self) -> "Detecting":
        from captioner_svc.detection.service import Detecting

        return Detecting(self._settings)
