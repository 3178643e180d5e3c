"""Fits the cover head to points that are each known to be one of some kinds."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from captioner_svc.detection.cover import ORDINARY, SIDE, CoverHead, Sight
from captioner_svc.detection.encoders import GRID, Features
from skycaption.model.detection import COVER
from skycaption.model.progress import Report
from skycaption_lab.training.areas.labels import ANY, Labels, bits
from skycaption_lab.training.areas.scenes import MASKED
from skycaption_lab.training.detector.windows import Patch

# A batch has a window of each of these.
_BATCH = ("masked", "stroked", "other", "masked", "stroked", "other")
_POINTS, _RATE = 1024, 4e-3
# Points are drawn by their label's frequency to this power, so that thin roads are not drowned.
_RARITY = -0.2
_DRAWN = 4
# Up to this share of what lies round a point is swapped for what lies round another, as happens at an edge.
_MIXED = 0.65


class Sample(NamedTuple):
    """`chances` are those of drawing each point, summed up to it."""

    features: Features
    patches: Sequence[Patch]
    sight: Sight
    allowed: NDArray[np.int16]
    chances: NDArray[np.float32]
    source: str

    @classmethod
    def of(cls, features: Features, patches: Sequence[Patch], sight: Sight, labels: Labels) -> Self:
        allowed = labels.allowed
        weights = np.bincount(allowed)[allowed] ** _RARITY * np.where(labels.stroked | labels.traced, _DRAWN, 1)
        weights *= np.where(allowed == ANY, 1e-3, np.where(allowed == bits(["other"]), 0.2, 1))
        source = "masked" if patches[0].picture.set == MASKED else "stroked" if labels.stroked.any() else "other"
        return cls(features, patches, sight, allowed, (weights.cumsum() / weights.sum()).astype(np.float32), source)

    def drawn(self, chance: np.random.Generator) -> tuple[Tensor, ...]:
        """Its sight turned in one of eight ways, some points of that, and what each may be."""
        points, turn = np.searchsorted(self.chances[:-1], chance.random(_POINTS)), int(chance.integers(8))
        places, flipped = np.array(np.divmod(points, SIDE)), [axis for axis in (0, 1) if turn >> axis & 1]
        places[flipped] = SIDE - 1 - places[flipped]
        maps = [each.flip(flipped) for each in self.sight]
        if turn & 4:
            maps, places = [each.transpose(0, 1) for each in maps], places[::-1]
        allowed = self.allowed[points, None] >> np.arange(len(COVER)) & 1
        return *maps, torch.tensor(places[0] * SIDE + places[1]), torch.tensor(allowed > 0)


def fit(samples: Sequence[Sample], steps: int, report: Report) -> CoverHead:
    torch.manual_seed(0)
    head, chance = CoverHead().train(), np.random.default_rng(0)
    looks = torch.cat([each.sight.looks[::4, ::4].flatten(0, 1) for each in samples[::4]])
    head.deviation, head.mean = torch.std_mean(looks.float(), 0)
    sources = {name: [each for each in samples if each.source == name] for name in _BATCH}
    # Masks have edges of their own.
    mixed = torch.tensor([_MIXED * (name != "masked") for name in _BATCH])[:, None, None]
    optimiser = torch.optim.AdamW(head.parameters(), _RATE, betas=(0.9, 0.98), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 40, 1.5 * (1 - step / steps), 1)
    )
    for step in range(1, steps + 1):
        batch = [sources[name][chance.integers(len(sources[name]))].drawn(chance) for name in _BATCH]
        *sight, points, allowed = map(torch.stack, zip(*batch, strict=True))
        around, own = (
            each.gather(1, points[..., None].expand(-1, -1, each.shape[-1])) for each in head.parts(Sight(*sight))
        )
        swapped = mixed * (2 * torch.rand(*points.shape, 1) - 1).clamp(min=0)
        chances = head.kinds(head.details(around.float().lerp(around.roll(1, 1).float(), swapped), own)).softmax(-1)
        # The floor lets it disbelieve a label, as boxes and strokes are not exact.
        error = -((chances * allowed).sum(-1) + 0.01).log().mean()
        optimiser.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        report(step, steps, f"loss {error.item():.3f}")
    head.eval().requires_grad_(False)
    for row, at in zip(head.ordinary, chance.choice(len(samples), ORDINARY), strict=True):
        sight, (down, across) = samples[at].sight, chance.integers(SIDE, size=2).tolist()
        detail = head.details(*(each[0, down * SIDE + across] for each in head.parts(sight.alone())))
        row.copy_(torch.cat([head.standardised(sight.looks[down * GRID // SIDE, across * GRID // SIDE]), detail]))
    return head
