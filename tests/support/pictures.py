"""Small pictures that all differ."""

from io import BytesIO

import numpy as np
from PIL import Image


def pixels(seed, size=64):
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), dtype=np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((size, size), Image.Resampling.BICUBIC))


def picture(seed, size=64, kind="PNG"):
    file = BytesIO()
    Image.fromarray(pixels(seed, size)).save(file, kind)
    return file.getvalue()


def write_pictures(folder, count, first=0):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        (folder / f"{seed}.png").write_bytes(picture(seed))
    return folder
