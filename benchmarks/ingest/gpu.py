"""Times and checks indexing and the detector on this machine's GPU, with drawn imagery. A failed check exits with 1.

It needs no data. If the hub is out of reach it uses random weights, which are as fast, but say other things. With no
GPU it runs the same processes on a few tiles.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from PIL import Image

from benchmarks.ingest.inputs import DEFLATED, write_sheets
from benchmarks.ingest.random_weights import provide_weights
from benchmarks.support.measure import report
from captioner_svc.detection.service import Detecting
from captioner_svc.devices import usable_device
from captioner_svc.model import CaptionModel
from captioner_svc.settings import CaptionerSettings
from skycaption import Client, Filter, Item, Progress
from skycaption.common.v1.things_pb2 import Cue
from skycaption.imagery import Location, open_image
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.detection import WINDOW
from skycaption.model.ground import Ground
from skycaption.model.inference import int8
from skycaption.rpc import wire
from skycaption_app.demo import draw_scenes
from skycaption_app.launcher.stack import Stack

# On a GPU, and with none.
_TILES, _WINDOWS, _COMPARED = (48_000, 25), (512, 4), (32, 4)
_WINDOWS_A_CALL, _DETECTING_SECONDS = 32, 20
# Of half precision or int8, with float32.
_LEAST_COSINE = 0.995


class Timing(Progress):
    """The steady rate leaves out the first fifth of the tiles, in which processes start and tasks grow.

    A run of a few tasks has none.
    """

    def __init__(self) -> None:
        self.marks, self.estimate = [(time.time(), 0)], 0.0

    def planned(self, sources: int, tiles: int, seconds: float) -> None:
        self.estimate = seconds

    def advanced(self, tiles: int, *, captioned: bool) -> None:
        self.marks.append((time.time(), self.marks[-1][1] + tiles))

    def figures(self, busy: Sequence[tuple[float, float]]) -> dict[str, float]:
        (began, _), (end, tiles) = self.marks[0], self.marks[-1]
        start, before = next(mark for mark in self.marks if mark[1] >= tiles / 5)
        figures = {"tiles": tiles, "whole_run_s": time.time() - began, "first_estimate_s": self.estimate}
        if tiles > _TILES[1]:
            figures["steady_a_second"] = (tiles - before) / max(end - start, 1e-9)
        shares = [share for when, share in busy if start <= when <= end]
        return figures | ({"gpu_busy_percent": float(np.mean(shares))} if shares else {})


@contextmanager
def gpu_watched() -> Iterator[list[tuple[float, float]]]:
    """Gives a list that gains the time, and how busy the first card is."""
    samples: list[tuple[float, float]] = []
    if not shutil.which("nvidia-smi"):
        yield samples
        return
    command = ["nvidia-smi", "--id=0", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=250"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher, ThreadPoolExecutor(1) as thread:
        lines = (line for line in watcher.stdout if line.strip().isdecimal())
        thread.submit(lambda: [samples.append((time.time(), float(line))) for line in lines])
        try:
            yield samples
        finally:
            watcher.kill()


@contextmanager
def through_gateway(archive: Path) -> Iterator[Client]:
    """A client that knows only the gateway's address. That, the captioner and the matcher each have a process."""
    with Stack(archive=archive) as stack:
        stack.start_all()
        with stack.apart(readers=8) as route, Client(*route.connect.args) as client:
            yield client


def indexed(client: Client, images: Path, compared: int) -> tuple[dict[str, Any], list[Item]]:
    with gpu_watched() as busy:
        done = client.index(images, progress=(timing := Timing()))
    figures, status = timing.figures(busy), client.status()
    is_whole = not done.skipped and not status.staged and status.items == done.planned_tiles == done.captioned_tiles
    # By the last file, the batches are full.
    items = list(client.items(filter=Filter(sources=[list(client.sources())[-1].id]), vectors=True))
    return figures | {"all_tiles_stored": is_whole}, items[:: len(items) // compared]


def agreement(items: Sequence[Item], exact: CaptionModel) -> dict[str, Any]:
    with open_image(Location.of(items[0].source)) as reader:
        pairs = list(zip(items, exact.describe([reader.picture(item.window) for item in items]), strict=True))
    least = min(float(np.dot(item.vector, true.vector)) for item, true in pairs)
    same = float(np.mean([item.captions[0].text == true.captions[0].text for item, true in pairs]))
    return {"least_cosine": least, "same_first_caption": same, "vectors_agree": least > _LEAST_COSINE}


def windows_a_second(scenes: Sequence[Path], count: int) -> dict[str, float]:
    """Each window differs, as the detector remembers those that it has seen."""
    folder = ModelFolder.open(DEFAULT_MODEL)
    ground = Ground(folder.config.ground, folder.part("captioner"))
    cue = Cue(words=wire.pack_vector(ground.glossary[ground.phrases.index("boats")]))
    pictures = itertools.cycle(
        [np.asarray(Image.open(each).convert("RGB").resize((WINDOW, WINDOW))) for each in scenes]
    )
    windows = (wire.pack_pixels(np.roll(next(pictures), shift, axis=1)) for shift in itertools.count())
    detecting, seen, seconds = Detecting(CaptionerSettings()), 0, 0.0
    detecting.detect(cue, list(itertools.islice(windows, min(count // 4 + 1, _WINDOWS_A_CALL))), lambda: True)
    while seen < count and seconds < _DETECTING_SECONDS:
        asked, started = list(itertools.islice(windows, min(count - seen, _WINDOWS_A_CALL))), time.perf_counter()
        seen += len(detecting.detect(cue, asked, lambda: True))
        seconds += time.perf_counter() - started
    return {"windows": seen, "a_second": seen / seconds}


def main() -> None:
    device = usable_device(os.environ.get("SKYCAPTION_DEVICE"))
    scale = int(device.type != "cuda")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiles", type=int, default=_TILES[scale])
    parser.add_argument("--windows", type=int, default=_WINDOWS[scale])
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(namespace=argparse.Namespace(clock="wall"))
    if scale:
        os.environ.setdefault("SKYCAPTION_READERS", "2")
    # The user's own catalog must not be written to, nor a cache answer for the GPU.
    for name in ("DATABASE_URL", "DATABASE_URL_FILE", "REDIS_URL", "REDIS_URL_FILE", "MODEL"):
        os.environ.pop(f"SKYCAPTION_{name}", None)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # So that no earlier run's speed is remembered, nor this one's.
        os.environ |= {"XDG_STATE_HOME": folder, "SKYCAPTION_NAMESPACE": "benchmark"}
        figures: dict[str, Any] = {"device": str(device) if scale else torch.cuda.get_device_name(device)}
        figures |= {"cores": os.cpu_count(), "weights": provide_weights(scratch / "hub")}
        scenes, runs = draw_scenes(scratch / "scenes", each=1), {}
        with mock.patch.object(int8, "is_supported", return_value=False):
            exact = CaptionModel(ModelFolder.open(DEFAULT_MODEL), "cpu")
        for name, opened, share in (("index", Client.local, 1), ("index_through_gateway", through_gateway, 1 / 3)):
            (images := scratch / f"{name} images").mkdir()
            write_sheets(scenes, images, max(25, int(share * arguments.tiles)), metres=0.3, side=224, **DEFLATED)
            with opened(scratch / name) as client:
                timed, items = indexed(client, images, _COMPARED[scale])
            runs[name] = timed | agreement(items, exact)
        figures |= runs | {"detector": windows_a_second(scenes, arguments.windows)}
    report(figures, arguments)
    sys.exit(not all(run["all_tiles_stored"] and run["vectors_agree"] for run in runs.values()))


if __name__ == "__main__":
    main()
