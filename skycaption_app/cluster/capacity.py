"""What a Ray cluster has room for, as its nodes come and go."""

import logging
import math
import time
from typing import Any

import ray
from pydantic import Field

from skycaption.errors import SkycaptionError, UnreachableError
from skycaption.runtime.settings import Settings
from skycaption_app.cluster.worker import UnusableGpuError

log = logging.getLogger(__name__)

RECOUNT_SECONDS = 2
# While one reads or stages, the others keep the card busy.
_TASKS_A_GPU = 4


class ClusterSettings(Settings):
    device: str | None = None
    ray_wait_seconds: float = Field(default=1800, gt=0)


class Capacity:
    """Its GPUs while it has any that torch can use, and else its cores, unless the settings name a device."""

    def __init__(self, settings: ClusterSettings) -> None:
        self._needs_gpus = (settings.device or "").startswith("cuda")
        self._takes_gpus = settings.device != "cpu"
        self._wait_seconds = settings.ray_wait_seconds
        self._unusable: set[str] = set()
        self._counted = -math.inf
        self._core_slots = self._gpu_slots = 0
        self._empty_since: float | None = None

    @property
    def on_gpus(self) -> bool:
        self._recount()
        return self._needs_gpus or (self._takes_gpus and self._gpu_slots > 0)

    @property
    def slots(self) -> int:
        """How many tasks it can now run at once."""
        return self._gpu_slots if self.on_gpus else self._core_slots

    def gpu_options(self) -> dict[str, Any]:
        """Those of Ray's, for a task that needs a GPU."""
        elsewhere = {"ray.io/node-id": f"!in({','.join(sorted(self._unusable))})"} if self._unusable else {}
        return {"num_gpus": 1 / _TASKS_A_GPU, "label_selector": elsewhere}

    def leave_out(self, failure: UnusableGpuError) -> None:
        """Gives that node no more tasks that need a GPU."""
        node, host, reason = failure.args
        problem = f"torch cannot use the GPU of the Ray node {host} ({reason})"
        remedy = "Check its driver, and its build of torch."
        if self._needs_gpus:
            raise SkycaptionError(f"SKYCAPTION_DEVICE asks for CUDA, but {problem}. {remedy}")
        if node not in self._unusable:
            self._unusable.add(node)
            self._counted = -math.inf
            instead = "the other GPUs" if self.on_gpus else "the cluster's cores"
            log.warning("%s, so %s caption. %s", problem, instead, remedy)

    def require_room(self) -> None:
        """For a run that is waiting. Ray itself would wait for ever."""
        if self.slots:
            return
        self._empty_since = self._empty_since or time.monotonic()
        if time.monotonic() - self._empty_since > self._wait_seconds:
            lacking = "a GPU and a core" if self._needs_gpus else "a core"
            raise UnreachableError(
                f"For {self._wait_seconds:g} s the Ray cluster has had no node with {lacking}. Add one, or raise "
                "SKYCAPTION_RAY_WAIT_SECONDS, and run the same command again: what was indexed is kept."
            )

    def _recount(self) -> None:
        if time.monotonic() - self._counted < RECOUNT_SECONDS:
            return
        self._counted = time.monotonic()
        known = ray.nodes()  # type: ignore[no-untyped-call]
        nodes = {node["NodeID"]: node["Resources"] for node in known if node["Alive"]}
        usable = (has for node, has in nodes.items() if node not in self._unusable)
        self._core_slots = sum(int(has.get("CPU", 0)) for has in nodes.values())
        self._gpu_slots = sum(int(min(has.get("CPU", 0), has.get("GPU", 0) * _TASKS_A_GPU)) for has in usable)
        if self.slots:
            self._empty_since = None
