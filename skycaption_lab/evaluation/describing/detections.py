"""The detector's findings for each photo, computed once and kept."""

import hashlib
import json
from dataclasses import astuple
from pathlib import Path

from captioner_svc.relations.detectors import DETR, Detr
from skycaption.rpc.scenes import Box, Detection
from skycaption.runtime.home import write_private
from skycaption.runtime.lazy import Lazy
from skycaption.values import Pixels


class Detections:
    def __init__(self, cache: Path, device: str | None) -> None:
        self._folder = cache / "detections" / DETR.revision
        self._detector = Lazy(lambda: Detr(device=device))

    def of(self, picture: Pixels) -> list[Detection]:
        path = self._folder / f"{hashlib.sha256(picture.tobytes()).hexdigest()}.json"
        if not path.exists():
            write_private(path, json.dumps(list(map(astuple, self._detector.get().detect(picture)))))
        return [Detection(label, score, Box(*box)) for label, score, box in json.loads(path.read_bytes())]
