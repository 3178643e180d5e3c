"""A captioner with all that a GPU would do taken out. It replays what was decided about some real tiles."""

import pickle
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.values import Pixels
from skycaption_app.launcher.roles import Role
from skycaption_app.launcher.stack import Stack, start_alone

_REPLAYED = 128
_GPU_BATCH = 256


def record(data: Path, cache: Path) -> Path:
    """Gives the file that holds the default model's verdicts."""
    folder = ModelFolder.open(DEFAULT_MODEL)
    if not (file := cache / f"{folder.fingerprint}-verdicts.pickle").exists():
        import torch

        from captioner_svc.captions.writer import CaptionWriter
        from captioner_svc.embedding.embedder import Embedder
        from skycaption.model.ground import Ground

        config, part = folder.config, folder.part("captioner")
        scenes = sorted((data / "vhr").rglob("*.jpg"))
        chosen = scenes[:: len(scenes) // _REPLAYED][:_REPLAYED]
        pictures = [np.asarray(Image.open(each).convert("RGB").crop((200, 200, 424, 424))) for each in chosen]
        with torch.inference_mode():
            batch = Embedder(config.backbone, "cpu", Ground.of(config.ground, part)).batch(pictures)
            verdicts = CaptionWriter(config, part).decide(batch, config.ground.captions)
        cache.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(verdicts))
    return file


def null_device(recording: Path) -> ExitStack:
    """For this process, until it is closed."""
    import torch

    from captioner_svc.captions.writer import CaptionWriter
    from captioner_svc.embedding.batches import Batch, Coded
    from captioner_svc.model import CaptionModel
    from skycaption.model.inference.precision import Precision

    verdicts, turns = pickle.loads(recording.read_bytes()), cycle(range(_REPLAYED))

    class Embedder:
        device, side, precision = torch.device("cpu"), 224, Precision()

        def __init__(self, *_: object) -> None:
            self._pinned = np.empty(_GPU_BATCH * 448 * 448 * 3, np.uint8)

        def batch(self, pictures: Sequence[Pixels]) -> Batch:
            """The pixels are copied as if for the upload."""
            np.concatenate([each.ravel() for each in pictures], out=self._pinned[: sum(each.size for each in pictures)])
            nothing = torch.empty(len(pictures), 0)
            return Batch(nothing, nothing, Coded(nothing, nothing))

    def decide(_: CaptionWriter, batch: Batch, _config: object) -> Any:
        return _taken(verdicts, list(islice(turns, len(batch.vectors))))

    patches = ExitStack()
    patches.enter_context(mock.patch("captioner_svc.model.Embedder", Embedder))
    patches.enter_context(mock.patch.object(CaptionWriter, "decide", decide))
    patches.enter_context(mock.patch.object(CaptionModel, "best_batch", _GPU_BATCH))
    return patches


def start_null(recording: Path, given: dict[str, Any], role: Role, *more: Any) -> tuple[ExitStack | None, Stack]:
    """In place of `start_alone`."""
    return null_device(recording) if role is Role.CAPTIONER else None, start_alone(given, role, *more)


def _taken(table: Any, rows: list[int]) -> Any:
    return type(table)(*(_taken(each, rows) if isinstance(each, tuple) else each[rows] for each in table))
