"""Tasks on a Ray cluster, which schedules them and runs again those of a node that is lost."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from skycaption import errors
from skycaption_app.cluster.capacity import RECOUNT_SECONDS, Capacity
from skycaption_app.cluster.worker import UnusableGpuError

_RETRIES = 8
_PASSING = [errors.UnreachableError, errors.DeadlineError, errors.BusyError, errors.ExhaustedError]

_Outcome = TypeVar("_Outcome")


@dataclass(slots=True, eq=False)
class _Task:
    doing: str
    arguments: tuple[object, ...]
    on_gpu: bool = False
    reference: Any = None


class Tasks(Generic[_Outcome]):
    """Calls of one function, whose last argument says whether it has a GPU. It must be safe to run again."""

    def __init__(self, function: Callable[..., _Outcome], capacity: Capacity) -> None:
        options: dict[str, Any] = {
            "num_cpus": 1,
            # Else Ray ends a GPU's process after each task, and the model with it.
            "max_calls": 0,
            "max_retries": _RETRIES,
            "retry_exceptions": _PASSING,
        }
        self._function: Any = ray.remote(**options)(function)
        self._capacity, self._under_way = capacity, list[_Task]()

    def submit(self, doing: str, *arguments: object) -> Callable[[], _Outcome]:
        """Gives what waits for it, once. `doing` follows "Ray could not" if it fails."""
        self._under_way.append(task := _Task(doing, arguments))
        self._start(task)
        return partial(self._outcome, task)

    def _start(self, task: _Task) -> None:
        task.on_gpu = self._capacity.on_gpus
        function = self._function.options(**self._capacity.gpu_options()) if task.on_gpu else self._function
        task.reference = function.remote(*task.arguments, task.on_gpu)

    def _outcome(self, task: _Task) -> _Outcome:
        while (result := self._result(task, RECOUNT_SECONDS)) is None or isinstance(result, UnusableGpuError):
            self._restart_stranded()
            self._capacity.require_room()
        self._under_way.remove(task)
        if isinstance(result, Exception):
            raise result
        return result

    def _restart_stranded(self) -> None:
        """The tasks that met a GPU which torch cannot use, or that wait for one when none is left."""
        for task in (each for each in self._under_way if each.on_gpu):
            if isinstance(result := self._result(task, 0), UnusableGpuError):
                self._capacity.leave_out(result)
                self._start(task)
            elif result is None and not self._capacity.on_gpus:
                ray.cancel(task.reference)
                self._start(task)

    def _result(self, task: _Task, seconds: float) -> _Outcome | Exception | None:
        """Its outcome or why it failed, or None if it has not ended within that time."""
        try:
            outcome: _Outcome = ray.get(task.reference, timeout=seconds)
        except GetTimeoutError:
            return None
        except RayError as failure:
            cause = failure.cause if isinstance(failure, RayTaskError) else failure
            if isinstance(cause, UnusableGpuError | errors.SkycaptionError):
                return cause
            return errors.SkycaptionError(
                f"Ray could not {task.doing} ({gist(cause)}). Check that every node has skycaption and memory to "
                "spare, and run the same command again: what was done is kept."
            )
        return outcome


def gist(error: BaseException) -> str:
    return re.split(r"\n|\. ", f"{type(error).__name__}: {error}")[0][:300]
