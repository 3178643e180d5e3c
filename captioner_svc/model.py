"""The captioner's model: pictures in, descriptions out."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from captioner_svc.captions.formats.writer import SecondWriter
from captioner_svc.captions.summaries import BLANK
from captioner_svc.captions.writer import CaptionWriter
from captioner_svc.devices import Streams, is_shortage, needing_gpu_memory
from captioner_svc.embedding.embedder import Embedder
from captioner_svc.workers import Workers
from skycaption.model import ModelFolder, Part
from skycaption.model.config import ModelConfig
from skycaption.model.formats.second_config import SecondConfig
from skycaption.model.ground import Ground
from skycaption.values import Description, Pixels, is_one_colour

# After this many batches that fit, twice the size is tried again, as another program may have let its memory go.
_BATCHES_BEFORE_GROWING = 16
_GPU_BATCH = 256
# A CPU gains nothing from more, and a search by image waits for the batch under way.
_CPU_BATCH = 8
_BATCH_A_CORE = 4


def writer_of(config: ModelConfig, part: Part, device: torch.device | None = None) -> CaptionWriter:
    return (
        SecondWriter(config, part, device) if isinstance(config, SecondConfig) else CaptionWriter(config, part, device)
    )


class CaptionModel:
    """With no device named, runs on CUDA, Apple's MPS or the CPU, whichever is the first that is there."""

    def __init__(self, folder: ModelFolder, device: str | None = None) -> None:
        config, part = folder.config, folder.part("captioner")
        with needing_gpu_memory():
            self._embedder = Embedder(config.backbone, device, Ground.of(config.ground, part))
            self.device, self.side = self._embedder.device, self._embedder.side
            self._writer = writer_of(config, part, self.device)
        # Rounded weights take few pictures at a time in any case.
        self._workers = Workers() if self._embedder.precision.rounded else None
        self.streams = Streams(self.device)
        self._most_at_once: int | None = None
        self._fitted = 0

    @property
    def best_batch(self) -> int:
        if self.device.type == "cuda":
            return _GPU_BATCH
        return _BATCH_A_CORE * self._workers.count if self._workers else _CPU_BATCH

    def describe(self, pictures: Sequence[Pixels]) -> list[Description]:
        """The same picture gets the same captions, whatever else is in the batch."""
        described: list[Description] = []
        with needing_gpu_memory(), self.streams.taken():
            while batch := pictures[len(described) :][: self._most_at_once]:
                described += self._if_it_fits(batch)
        # A backbone sees water or snow in one flat colour.
        return [
            replace(each, captions=(BLANK,)) if each.cells and is_one_colour(picture) else each
            for each, picture in zip(described, pictures, strict=True)
        ]

    def _if_it_fits(self, batch: Sequence[Pixels]) -> list[Description]:
        """None of them if memory runs out, and the next batch is then half the size."""
        try:
            described = self._workers.share(self._described, batch) if self._workers else self._described(batch)
        except RuntimeError as error:
            if len(batch) == 1 or not is_shortage(error):
                raise
            self._most_at_once, self._fitted = len(batch) // 2, 0
            return []
        self._fitted += len(batch) == self._most_at_once
        if self._fitted == _BATCHES_BEFORE_GROWING:
            self._most_at_once, self._fitted = 2 * len(batch), 0
        return described

    def _described(self, batch: Sequence[Pixels]) -> list[Description]:
        return self._writer.write(self._embedder.batch(batch))
