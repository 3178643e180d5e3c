"""Squeezes pictures into a network's square, as a batch of shape (pictures, 3, side, side) with values up to 255."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from skycaption.values import Pixels


def squares_by_pillow(pictures: Sequence[Pixels], side: int, device: torch.device) -> Tensor:
    """The reference: this is how the training pictures were prepared."""
    batch = [np.asarray(Image.fromarray(each).resize((side, side), Image.Resampling.BICUBIC)) for each in pictures]
    return torch.from_numpy(np.stack(batch)).to(device).permute(0, 3, 1, 2).float()


def squares_on_device(pictures: Sequence[Pixels], side: int, device: torch.device) -> Tensor:
    """The same but for a rare value that is off by one, for a GPU that Pillow could not keep fed."""
    by_shape: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for position, picture in enumerate(pictures):
        by_shape[picture.shape].append(position)
    batch = torch.empty((len(pictures), 3, side, side), device=device)
    for shape, positions in by_shape.items():
        staged = torch.empty((len(positions), *shape), dtype=torch.uint8, pin_memory=device.type == "cuda")
        np.stack([pictures[position] for position in positions], out=staged.numpy())
        pixels = staged.to(device, non_blocking=True).permute(0, 3, 1, 2).float()
        # Pillow resizes one way at a time, and rounds to bytes after each. With antialiasing, torch has its kernel.
        for size in (_after_first_pass(shape[0], shape[1], side), (side, side)):
            if pixels.shape[2:] != size:
                pixels = functional.interpolate(pixels, size, mode="bicubic", antialias=True)
                pixels = pixels.add_(0.5).floor_().clamp_(0, 255)
        # A list of positions would have to be uploaded, and waited for.
        batch[positions if len(by_shape) > 1 else slice(None)] = pixels
    return batch


@lru_cache(maxsize=4096)
def _after_first_pass(height: int, width: int, side: int) -> tuple[int, int]:
    """The height and width then. Which way Pillow goes first depends on the shape and its release, so it is tried."""
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width), np.uint8))
    bicubic = Image.Resampling.BICUBIC
    across_first = noise.resize((side, height), bicubic).resize((side, side), bicubic)
    return (height, side) if across_first == noise.resize((side, side), bicubic) else (side, width)
