"""Hands blocks of tiles to a Ray cluster, which schedules them and runs again those of a node that is lost."""

import logging
import math
import os
import re
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from skycaption import Client, errors
from skycaption.imagery.types import Window
from skycaption.ingest import speed
from skycaption.ingest.pipeline.blocks import Block, Outcome
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.runtime.settings import Settings
from skycaption_app.cluster.worker import Assignment, index_blocks

_CPU_TASK_TILES, _GPU_TASK_TILES = 32, 128
# While one reads or stages, the others keep the card busy.
_TASKS_A_GPU = 4
# Results are taken in order, so there must be work to go on with while a slow or lost task is waited for.
_TASKS_AHEAD, _SPARE_TASKS = 4, 16
_RETRIES = 8
_PASSING = [errors.UnreachableError, errors.DeadlineError, errors.BusyError, errors.ExhaustedError]
_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5


class RayWorkers:
    """`Workers` on the cluster that Ray is connected to: its GPUs if it has any, and else its cores.

    `model` must be the server's. It is the archive's own, or the default, if none is given.
    """

    elsewhere = True

    def __init__(self, client: Client, model: Path | None = None) -> None:
        settings = Settings.load(archive=client.archive, model=model)
        folder = settings.model_folder if client.archive or settings.model else ModelFolder.open(DEFAULT_MODEL)
        # A local archive may not exist yet, and its services have chosen their model in the same way.
        if not client.archive and (status := client.status()).fingerprint != folder.fingerprint:
            raise errors.ModelMismatchError(
                f"The server runs the model '{status.model}' ({status.fingerprint}), and the workers would get "
                f"{folder.path}. Give --model a copy of the server's."
            )
        self._on_gpus = "GPU" in ray.cluster_resources() and os.environ.get("SKYCAPTION_DEVICE") != "cpu"
        files = ray.put({file.name: file.read_bytes() for file in folder.files()})
        device = None if self._on_gpus else "cpu"
        self._assignment = Assignment(client.address, version("skycaption"), folder.fingerprint, device, files)
        options: dict[str, Any] = {
            "num_cpus": 1,
            "num_gpus": self._on_gpus / _TASKS_A_GPU,
            # Else Ray ends a GPU's process after each task, and the model with it.
            "max_calls": 0,
            "max_retries": _RETRIES,
            "retry_exceptions": _PASSING,
        }
        self._task = ray.remote(**options)(index_blocks)
        self._slots, self._counted = 0, -math.inf

    @property
    def slots(self) -> int:
        """How many tasks the cluster can now run at once."""
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            resources = ray.cluster_resources()
            most = resources.get("GPU", 0) * _TASKS_A_GPU if self._on_gpus else math.inf
            self._slots, self._counted = int(min(resources.get("CPU", 0), most)), time.monotonic()
        return self._slots

    @property
    def tasks_at_once(self) -> int:
        return _TASKS_AHEAD * self.slots + _SPARE_TASKS

    @property
    def guessed_rate(self) -> float:
        return speed.TILES_A_SECOND_A_CORE * max(self.slots, 1)

    def tiles_in_task(self, window: Window | None = None) -> int:
        return _GPU_TASK_TILES if self._on_gpus else _CPU_TASK_TILES

    def submit(self, blocks: Sequence[Block]) -> Callable[[], Sequence[Outcome]]:
        return partial(_outcomes, self._task.remote(self._assignment, blocks), blocks[0].reading.location.name)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """To a cluster that is running. None is ever started here. At the end, Ray drops the tasks that are left."""
    _require_head(address)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError, RayError) as error:
        raise errors.UnreachableError(
            f"Cannot join the Ray cluster at {address} ({_gist(error)}). Run this on one of its nodes, "
            "with its token in RAY_AUTH_TOKEN and the same releases of Python and Ray."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def _require_head(address: str) -> None:
    """Ray itself would try a wrong address for minutes."""
    if address == "auto":
        return
    if not (parts := re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address)) or int(parts[2]) > 65535:
        raise errors.InvalidInputError(
            f"{address!r} is not a Ray cluster's address. Give its head's HOST:PORT, or auto."
        )
    try:
        socket.create_connection((parts[1], int(parts[2])), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError):
        raise errors.UnreachableError(
            f"Nothing answers at {address}. Check that 'ray start --head' is running there."
        ) from None


def _outcomes(task: Any, source: str) -> Sequence[Outcome]:
    try:
        outcomes: Sequence[Outcome] = ray.get(task)
    except RayError as failure:
        cause = failure.cause if isinstance(failure, RayTaskError) else failure
        if isinstance(cause, errors.SkycaptionError):
            raise cause from None
        raise errors.SkycaptionError(
            f"Ray could not index a block of {source} ({_gist(cause)}). Check that every node has skycaption "
            "and memory to spare, and run the same command again: what was indexed is kept."
        ) from None
    return outcomes


def _gist(error: BaseException) -> str:
    return re.split(r"\n|\. ", f"{type(error).__name__}: {error}")[0][:300]
