"""Sets how readily the head names the kinds that Dubai's masks have, on that set's validation scenes.

Training draws rare labels more often than they are met, and so leaves it too ready with some.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from captioner_svc.detection.areas import snapped
from captioner_svc.detection.cover import SIDE, CoverHead, Sight
from skycaption.model.detection import COVER, WINDOW
from skycaption.values import Pixels
from skycaption_lab.training.detector.features import FeatureCache
from skycaption_lab.training.detector.pictures import rows_of

_VALUES = {"buildings": 1, "roads": 3, "water": 5}
# They are kept small, as the same kinds are drawn in imagery that is unlike Dubai's.
_SHIFTS = torch.linspace(-1.5, 1.5, 5)


def calibrate(head: CoverHead, data: Path, features: FeatureCache) -> None:
    """Each kind in turn gets the bias that gives it the highest intersection over union."""
    windows = list(_windows(head, data / "dubai", features))
    for kind, value in _VALUES.items():
        counts = torch.zeros(len(_SHIFTS), 2)
        for pixels, details, mask in windows:
            odds, true = head.odds(details, [kind]).view(SIDE, SIDE), mask == value
            for own, shift in zip(counts, _SHIFTS, strict=True):
                drawn = (snapped((odds + shift).sigmoid(), pixels) > 0.5) & (mask > 0)
                own += torch.stack([(drawn & true).sum(), (drawn | true).sum()])
        head.kinds.bias[COVER.index(kind)] += _SHIFTS[(counts[:, 0] / counts[:, 1]).argmax()]


def _windows(head: CoverHead, folder: Path, features: FeatureCache) -> Iterator[tuple[Pixels, Tensor, Tensor]]:
    """One of each small scene and two of each large one, with their details and masks."""
    for row in (row for row in rows_of(folder / "cover.jsonl") if row["split"] == "val"):
        image, mask = Image.open(folder / row["image"]).convert("RGB"), Image.open(folder / row["mask"])
        for start in (30,) if image.width < 2 * WINDOW else (60, 600):
            window, own = (each.crop((start, start, start + WINDOW, start + WINDOW)) for each in (image, mask))
            sight = Sight.of(features.of(window), pixels := np.array(window))
            yield pixels, head.details(*head.parts(sight.alone()))[0], torch.tensor(np.asarray(own))
