"""The captioner's model: pictures in, descriptions out."""

from collections.abc import Sequence

import torch

from captioner_svc.captions.writer import CaptionWriter
from captioner_svc.embedding.backbone import Backbone
from skycaption.errors import ModelError
from skycaption.model import ModelFolder
from skycaption.values import Description, Pixels


class CaptionModel:
    """With no device named, runs on CUDA, Apple's MPS or the CPU, whichever is the first that is there."""

    def __init__(self, folder: ModelFolder, device: str | None = None) -> None:
        self._backbone = Backbone(folder.config.backbone, device)
        self.device = self._backbone.device
        self._writer = CaptionWriter(folder.config.decoder, folder.part("captioner"), self.device)
        self._most_at_once: int | None = None

    def describe(self, pictures: Sequence[Pixels]) -> list[Description]:
        """The same picture gets the same captions, whatever else is in the batch."""
        described: list[Description] = []
        while batch := pictures[len(described) :][: self._most_at_once]:
            try:
                described += self._writer.describe(self._backbone.embed(batch))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise ModelError("The GPU has no memory left. Free some, or set SKYCAPTION_DEVICE=cpu.") from None
                # Kept for later batches, which would only run out again.
                self._most_at_once = len(batch) // 2
        return described
