"""A head as it is stored: whole in the detector's folder, or in a finder as what tuning changed."""

import copy

import numpy as np
import torch
from safetensors.torch import load_file, save

from captioner_svc.detection.cues import Cues
from captioner_svc.detection.head import Head
from skycaption.common.v1.things_pb2 import Tuning
from skycaption.errors import InvalidInputError
from skycaption.model.detection import DetectorFolder

DAMAGED = "What the finder learnt is damaged. Teach it again, which needs no new marks."


def load_head(folder: DetectorFolder) -> Head:
    weights = {name: array.float() for name, array in load_file(folder.weights).items()}
    cues = Cues(**{name.removeprefix("cues."): array for name, array in weights.items() if name.startswith("cues.")})
    head = Head(cues, len(folder.config.kinds))
    head.load_state_dict(weights)
    return head.eval().requires_grad_(False)


def saved(head: torch.nn.Module) -> bytes:
    return save({name: array.half().contiguous().cpu() for name, array in head.state_dict().items()})


def changes_of(tuned: Head, head: Head) -> Tuning:
    moved = [(new - old).detach().cpu() for new, old in zip(tuned.parameters(), head.parameters(), strict=True)]
    steps = [max(float(each.abs().max()), 1e-9) / 127 for each in moved]
    codes = torch.cat([(each / step).round().flatten() for each, step in zip(moved, steps, strict=True)])
    return Tuning(changes=codes.to(torch.int8).numpy().tobytes(), steps=steps)


def changed(head: Head, tuning: Tuning) -> Head:
    tuned, sizes = copy.deepcopy(head), [each.numel() for each in head.parameters()]
    if (len(tuning.changes), len(tuning.steps)) != (sum(sizes), len(sizes)) or not np.abs(tuning.steps).max() < 1:
        raise InvalidInputError(DAMAGED)
    codes = torch.tensor(np.frombuffer(tuning.changes, np.int8)).split(sizes)
    for weights, own, step in zip(tuned.parameters(), codes, tuning.steps, strict=True):
        weights.add_((step * own).view(weights.shape).to(weights.device))
    return tuned
