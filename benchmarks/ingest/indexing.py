"""Indexing through a real `serve`, beside the bare backbone on the same pictures. It uses a GPU if there is one.

The bare backbone is transformers' own image tower in float32, with its pictures ready. It makes no cells or captions.
"""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.support import processes
from benchmarks.support.measure import parser_for, report
from captioner_svc.devices import usable_device
from captioner_svc.embedding.preprocessing import squares_by_pillow
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.pretrained import load_transformer


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--images", type=int, default=160)
    arguments = parser.parse_args()
    arguments.clock = "wall"
    files = sorted((arguments.data / "rsicd" / "images" / "train").iterdir())[: arguments.images]
    device = usable_device(None)
    backbone = load_transformer("SiglipVisionModel", ModelFolder.open(DEFAULT_MODEL).config.backbone).to(device)
    pixels = squares_by_pillow([np.asarray(Image.open(file)) for file in files], backbone.config.image_size, device)
    batches = (pixels / 127.5 - 1).split(256 if device.type == "cuda" else 8)

    @torch.inference_mode()
    def bare_seconds(part: Sequence[torch.Tensor]) -> float:
        started = time.perf_counter()
        for batch in part:
            backbone(pixel_values=batch).pooler_output.cpu()
        return time.perf_counter() - started

    bare_seconds(batches[:1])
    # Half before and half after, so that a drift in the machine's speed falls on both alike.
    bare = bare_seconds(batches[::2])
    with tempfile.TemporaryDirectory() as folder, processes.serving(Path(folder)) as served, served.client() as client:
        started = time.perf_counter()
        captioned = client.index(files).captioned_tiles
        indexing = time.perf_counter() - started
        client.index(files)
        again = time.perf_counter() - started - indexing
    bare += bare_seconds(batches[1::2])
    figures = {
        "device": str(device),
        "bare_backbone_a_second": len(files) / bare,
        "indexing_a_second": captioned / indexing,
        "share": captioned / indexing / (len(files) / bare),
        "second_run_s": again,
    }
    report(figures, arguments)


if __name__ == "__main__":
    main()
