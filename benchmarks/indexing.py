"""Indexing through a real `serve`, beside the bare backbone on the same pictures. It uses a GPU if there is one."""

import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import processes
from benchmarks.measure import parser_for, report
from captioner_svc.embedding.embedder import Embedder
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.rpc.pages import chunks


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--images", type=int, default=160)
    arguments = parser.parse_args()
    arguments.clock = "wall"
    files = sorted((arguments.data / "rsicd" / "images" / "train").iterdir())[: arguments.images]
    backbone = Embedder(ModelFolder.open(DEFAULT_MODEL).config.backbone)
    batches = list(
        chunks((np.asarray(Image.open(file)) for file in files), 256 if backbone.device.type == "cuda" else 8)
    )
    backbone.embed(batches[0])

    def bare_seconds(part: list[list[np.ndarray]]) -> float:
        started = time.perf_counter()
        for batch in part:
            backbone.embed(batch)
        return time.perf_counter() - started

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
        "device": str(backbone.device),
        "bare_backbone_a_second": len(files) / bare,
        "indexing_a_second": captioned / indexing,
        "share": captioned / indexing / (len(files) / bare),
        "second_run_s": again,
    }
    report(figures, arguments)


if __name__ == "__main__":
    main()
