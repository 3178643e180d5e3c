"""Hands blocks of tiles to a Ray cluster, which schedules them and runs again those of a node that is lost."""

import logging
import os
import re
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from skycaption import Client, errors
from skycaption.ingest import speed
from skycaption.ingest.pipeline.blocks import Block, Outcome
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption_app.cluster.capacity import RECOUNT_SECONDS, Capacity, ClusterSettings
from skycaption_app.cluster.worker import Assignment, UnusableGpuError, index_blocks

_CPU_TASK_TILES, _GPU_TASK_TILES = 32, 128
# Results are taken in order, so there must be work to go on with while a slow or lost task is waited for.
_TASKS_AHEAD, _SPARE_TASKS = 4, 16
_RETRIES = 8
_PASSING = [errors.UnreachableError, errors.DeadlineError, errors.BusyError, errors.ExhaustedError]
_CONNECT_SECONDS = 10


@dataclass(slots=True, eq=False)
class _Task:
    blocks: Sequence[Block]
    on_gpu: bool = False
    reference: Any = None


class RayWorkers:
    """The `Cluster` that Ray is connected to.

    `model` must be the server's. It is the archive's own, or the default, if none is given.
    """

    elsewhere = True

    def __init__(self, client: Client, model: Path | None = None) -> None:
        settings = ClusterSettings.load(archive=client.archive, model=model)
        folder = settings.model_folder if client.archive or settings.model else ModelFolder.open(DEFAULT_MODEL)
        # A local archive may not exist yet, and its services have chosen their model in the same way.
        if not client.archive and (status := client.status()).fingerprint != folder.fingerprint:
            raise errors.ModelMismatchError(
                f"The server runs the model '{status.model}' ({status.fingerprint}), and the workers would get "
                f"{folder.path}. Give --model a copy of the server's."
            )
        files = ray.put({file.name: file.read_bytes() for file in folder.files()})
        self._assignment = Assignment(client.address, version("skycaption"), folder.fingerprint, files)
        options: dict[str, Any] = {
            "num_cpus": 1,
            # Else Ray ends a GPU's process after each task, and the model with it.
            "max_calls": 0,
            "max_retries": _RETRIES,
            "retry_exceptions": _PASSING,
        }
        self._function = ray.remote(**options)(index_blocks)
        self._capacity = Capacity(settings)
        self._under_way: list[_Task] = []

    @property
    def slots(self) -> int:
        """How many tasks the cluster can now run at once."""
        return self._capacity.slots

    @property
    def tasks_at_once(self) -> int:
        return _TASKS_AHEAD * self.slots + _SPARE_TASKS

    @property
    def guessed_rate(self) -> float:
        each = speed.READ_A_SECOND_A_CORE if self._capacity.on_gpus else speed.TILES_A_SECOND_A_CORE
        return each * max(self.slots, 1)

    @property
    def tiles_in_task(self) -> int:
        return _GPU_TASK_TILES if self._capacity.on_gpus else _CPU_TASK_TILES

    def submit(self, blocks: Sequence[Block]) -> Callable[[], Sequence[Outcome]]:
        self._under_way.append(task := _Task(blocks))
        self._start(task)
        return partial(self._outcomes, task)

    def _start(self, task: _Task) -> None:
        task.on_gpu = self._capacity.on_gpus
        function = self._function.options(**self._capacity.gpu_options()) if task.on_gpu else self._function
        task.reference = function.remote(self._assignment, task.blocks, task.on_gpu)

    def _outcomes(self, task: _Task) -> Sequence[Outcome]:
        while (result := _result(task, RECOUNT_SECONDS)) is None or isinstance(result, UnusableGpuError):
            self._restart_stranded()
            self._capacity.require_room()
        self._under_way.remove(task)
        if isinstance(result, Exception):
            raise result
        return result

    def _restart_stranded(self) -> None:
        """The tasks that met a GPU which torch cannot use, or that wait for one when none is left."""
        for task in (each for each in self._under_way if each.on_gpu):
            if isinstance(result := _result(task, 0), UnusableGpuError):
                self._capacity.leave_out(result)
                self._start(task)
            elif result is None and not self._capacity.on_gpus:
                ray.cancel(task.reference)
                self._start(task)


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


def _result(task: _Task, seconds: float) -> list[Outcome] | Exception | None:
    """Its outcomes or why it failed, or None if it has not ended within that time."""
    try:
        outcomes: list[Outcome] = ray.get(task.reference, timeout=seconds)
    except GetTimeoutError:
        return None
    except RayError as failure:
        cause = failure.cause if isinstance(failure, RayTaskError) else failure
        if isinstance(cause, UnusableGpuError | errors.SkycaptionError):
            return cause
        source = task.blocks[0].reading.location.name
        return errors.SkycaptionError(
            f"Ray could not index a block of {source} ({_gist(cause)}). Check that every node has skycaption "
            "and memory to spare, and run the same command again: what was indexed is kept."
        )
    return outcomes


def _gist(error: BaseException) -> str:
    return re.split(r"\n|\. ", f"{type(error).__name__}: {error}")[0][:300]
