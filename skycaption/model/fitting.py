"""The training loop that all the small networks share."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from skycaption.model.progress import Report

Batch = TypeVar("Batch")


@dataclass(frozen=True, slots=True)
class Schedule:
    """How long and how fast to train. A small data set gets further epochs, up to `min_steps` steps.

    Later weights are preferred while their validation loss is within `tolerance` of the least, as a share of it.
    """

    epochs: int
    learning_rate: float
    batch_size: int
    weight_decay: float = 0.05
    min_steps: int = 300
    patience: int = 3
    tolerance: float = 0.0


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Make training repeatable, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


def shuffled_batches(count: int, size: int, rng: np.random.Generator) -> list[NDArray[np.int64]]:
    return np.array_split(rng.permutation(count), math.ceil(count / size))


def fit(
    network: nn.Module,
    epoch: Callable[[], Sequence[Batch]],
    loss: Callable[[Batch], Tensor],
    validation_loss: Callable[[], float],
    schedule: Schedule,
    report: Report,
) -> float:
    """Train until the validation loss stops falling. Leaves the best weights in the network and returns their loss."""
    batches = epoch()
    epochs = max(schedule.epochs, math.ceil(schedule.min_steps / len(batches)))
    steps = epochs * len(batches)
    # With few steps an epoch, a few epochs without a gain say nothing.
    patience = schedule.patience * epochs // schedule.epochs
    optimiser = torch.optim.AdamW(
        network.parameters(), schedule.learning_rate, betas=(0.9, 0.98), weight_decay=schedule.weight_decay, fused=True
    )
    ramp = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) * 20 / steps, 1 - step / steps))
    best_loss, best_epoch, best_weights = math.inf, 0, copy.deepcopy(network.state_dict())
    least, note = math.inf, ""
    for number in range(epochs):
        network.train()
        for step, batch in enumerate(batches, start=number * len(batches)):
            optimiser.zero_grad()
            loss(batch).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            ramp.step()
            report(step, steps, note)
        network.eval()
        with torch.no_grad():
            current = validation_loss()
        note = f"validation loss {current:.3f}"
        least = min(least, current)
        if current <= least * (1 + schedule.tolerance):
            best_loss, best_epoch, best_weights = current, number, copy.deepcopy(network.state_dict())
        elif number - best_epoch >= patience:
            break
        batches = epoch()
    network.load_state_dict(best_weights)
    report(steps, steps, f"validation loss {best_loss:.3f}, best at epoch {best_epoch + 1} of {epochs}")
    return best_loss


def export_weights(network: nn.Module, prefix: str) -> dict[str, NDArray[np.float16]]:
    return {f"{prefix}.{name}": tensor.half().numpy() for name, tensor in network.state_dict().items()}


def warm_start(network: nn.Module, weights: dict[str, NDArray[np.float16]]) -> None:
    """Copy earlier weights in. Where a table has grown by new words, their rows stay as they were initialised."""
    for name, tensor in network.state_dict().items():
        tensor[: len(weights[name])] = torch.tensor(weights[name])
