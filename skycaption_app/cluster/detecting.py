"""Runs the detector of a `find` on Ray's workers. Each reads its files, and has the server draw its windows."""

import socket
import tempfile
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

import ray

from captioner_svc.settings import CaptionerSettings
from skycaption import Client, limits
from skycaption.client.detection.cutouts import Cutouts
from skycaption.client.detection.elsewhere import Looked
from skycaption.common.v1.things_pb2 import Cue
from skycaption.errors import AccessError, InvalidInputError, SkycaptionError, UnreachableError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.ingest import speed
from skycaption.ingest.sending import patiently
from skycaption.runtime.exhaustion import exhaustion
from skycaption_app.cluster.capacity import Capacity, ClusterSettings
from skycaption_app.cluster.tasks import Tasks
from skycaption_app.cluster.worker import Assignment, _gpu

_CPU_TASK_WINDOWS, _TASKS_AHEAD = 2, 2
_REMEDIES = {
    AccessError: "Keys are never sent through Ray: start each node with a key in SKYCAPTION_TOKEN.",
    UnreachableError: "With workers on other machines, give --server an address that they can all reach.",
}


class RayDetectors:
    """`Detectors` on the cluster that Ray is connected to. They are sent the detector that the settings name."""

    def __init__(self, client: Client) -> None:
        settings = ClusterSettings.load()
        self.fingerprint, self._namespace = settings.detector_folder.fingerprint, client.namespace
        paths = (path for path in settings.find_detector.iterdir() if path.suffix in (".json", ".safetensors"))
        files = ray.put({path.name: path.read_bytes() for path in paths})
        self._assignment = Assignment(client.address, version("skycaption"), self.fingerprint, files)
        self._capacity = Capacity(settings)
        self._tasks = Tasks(detect_windows, self._capacity)
        # A finder's cue is half a megabyte, so the tasks share one copy.
        self._shared = lru_cache(maxsize=1)(ray.put)

    @property
    def slots(self) -> int:
        """How many tasks the cluster can now run at once."""
        return self._capacity.slots

    @property
    def tasks_at_once(self) -> int:
        return _TASKS_AHEAD * max(self.slots, 1)

    @property
    def windows_in_task(self) -> int:
        return limits.WINDOWS_PER_CALL if self._capacity.on_gpus else _CPU_TASK_WINDOWS

    @property
    def guessed_rate(self) -> float:
        return speed.TILES_A_SECOND_A_CORE * max(self.slots, 1)

    def submit(self, cue: Cue, windows: Sequence[pb.UnseenWindow]) -> Callable[[], Looked]:
        asked, shared = pb.DrawWindowsRequest(windows=windows), self._shared(cue.SerializeToString())
        return self._tasks.submit(
            "run the detector", self._assignment, self._namespace, shared, asked.SerializeToString()
        )


def detect_windows(assignment: Assignment, namespace: str, cue: bytes, asked: bytes, on_gpu: bool) -> Looked:
    try:
        worker = _worker(assignment, namespace, on_gpu)
        return worker.run(Cue.FromString(cue), pb.DrawWindowsRequest.FromString(asked))
    except Exception as failure:
        error = exhaustion(failure) or failure
        if not isinstance(error, SkycaptionError):
            raise
        remedies = (remedy for kind, remedy in _REMEDIES.items() if isinstance(error, kind))
        raise type(error)(" ".join([f"On the Ray node {socket.gethostname()}: {error}", *remedies])) from None


class _Worker:
    def __init__(self, assignment: Assignment, namespace: str, on_gpu: bool) -> None:
        if (own := version("skycaption")) != assignment.release:
            raise InvalidInputError(f"It has skycaption {own}, not {assignment.release}. Install the same everywhere.")
        device, self._client = _gpu() if on_gpu else "cpu", Client(assignment.server)
        # A wrong key or address is told before the networks are loaded.
        patiently(self._client.stub.DrawWindows, pb.DrawWindowsRequest())
        from captioner_svc.detection.service import Detecting

        # The weights for areas are read when they are first needed, so the folder lasts as long as the worker.
        self._folder = tempfile.TemporaryDirectory()
        for name, content in ray.get(assignment.model_files).items():
            Path(self._folder.name, name).write_bytes(content)
        self._detecting = Detecting(CaptionerSettings.load(find_detector=self._folder.name, device=device))
        self._cutouts = Cutouts(self._client.stub, namespace)

    def run(self, cue: Cue, asked: pb.DrawWindowsRequest) -> Looked:
        for window in asked.windows:
            read = self._cutouts.read(window.cutouts)
            window.ClearField("cutouts")
            window.cutouts.extend(read)
        drawn = patiently(self._client.stub.DrawWindows, asked).windows
        seen = zip(asked.windows, self._detecting.detect(cue, list(drawn), lambda: True), strict=True)
        return {window.name: each.SerializeToString() for window, each in seen}, self._cutouts.unread


_worker = lru_cache(maxsize=1)(_Worker)
"""Ray uses a process for one task after another, so the networks are loaded once in each."""
