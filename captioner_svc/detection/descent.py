"""Gradient descent, for training the detector and for tuning it."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from skycaption.model.progress import Report


def descend(
    network: nn.Module,
    error_of: Callable[[], Tensor],
    rate: float,
    steps: int,
    decay: float = 0.0,
    report: Report | None = None,
) -> None:
    """The rate rises at first, and falls to nothing through the second half."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, betas=(0.9, 0.98), weight_decay=decay, fused=True)
    rise, recent = min(max(steps // 15, 5), 100), 0.0
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / rise, 1, 2 - 2 * step / steps)
    )
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        (error := error_of()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        schedule.step()
        if report:
            recent += (error.item() - recent) / min(step, 100)
            report(step, steps, f"loss {recent:.3f}")
