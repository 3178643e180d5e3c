"""What runs on Ray's workers: they read blocks, caption them, and stage the descriptions."""

import socket
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray

from skycaption import Client
from skycaption.common.v1.encoding_pb2 import Description, Pixels
from skycaption.errors import AccessError, InvalidInputError, SkycaptionError, UnreachableError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.ingest.pipeline.blocks import Block, BlockReader, Outcome
from skycaption.ingest.sending import patiently, stage_tiles
from skycaption.model import ModelFolder
from skycaption.rpc import wire
from skycaption.rpc.pages import chunks
from skycaption.runtime.exhaustion import exhaustion

_REMEDIES = {
    AccessError: "Keys are never sent through Ray: start each node with a write key in SKYCAPTION_TOKEN.",
    UnreachableError: "With workers on other machines, give --server an address that they can all reach.",
}


class UnusableGpuError(Exception):
    """Its arguments are the node's id, its host name and torch's reason."""


@dataclass(frozen=True, slots=True)
class Assignment:
    """All that a worker is told besides its blocks. It holds no key."""

    server: str
    release: str
    fingerprint: str
    model_files: Any = field(compare=False)
    """A reference to their content by name, in Ray's object store."""


def index_blocks(assignment: Assignment, blocks: Sequence[Block], on_gpu: bool) -> list[Outcome]:
    """Safe to run again, as a tile that is staged twice is stored once."""
    try:
        return _worker(assignment, on_gpu).run(blocks)
    except Exception as failure:
        error = exhaustion(failure) or failure
        if not isinstance(error, SkycaptionError):
            raise
        remedies = (remedy for kind, remedy in _REMEDIES.items() if isinstance(error, kind))
        raise type(error)(" ".join([f"On the Ray node {socket.gethostname()}: {error}", *remedies])) from None


class _Worker:
    def __init__(self, assignment: Assignment, on_gpu: bool) -> None:
        if (own := version("skycaption")) != assignment.release:
            raise InvalidInputError(f"It has skycaption {own}, not {assignment.release}. Install the same everywhere.")
        device = _gpu() if on_gpu else "cpu"
        self.fingerprint = assignment.fingerprint
        self._client = Client(assignment.server)
        # A wrong key or address is told before the model is loaded.
        patiently(self._client.stub.StageDescriptions, pb.StageDescriptionsRequest(fingerprint=self.fingerprint))
        from captioner_svc.model import CaptionModel

        with tempfile.TemporaryDirectory() as folder:
            for name, content in ray.get(assignment.model_files).items():
                Path(folder, name).write_bytes(content)
            self._model = CaptionModel(ModelFolder.open(Path(folder)), device)
        self._reader = BlockReader(self._client.stub)

    def run(self, blocks: Sequence[Block]) -> list[Outcome]:
        tiles, outcomes = self._reader.read(blocks, self._model.side)
        stage_tiles(self._client.stub, tiles, self)
        return outcomes

    def describe(self, pictures: Sequence[Pixels]) -> tuple[list[Description], int]:
        batches = chunks(map(wire.unpack_pixels, pictures), self._model.best_batch)
        described = (each for batch in batches for each in self._model.describe(batch))
        return list(map(wire.pack_description, described)), self._model.side


def _gpu() -> str:
    from captioner_svc.devices import tried_device, usable_device

    if (device := usable_device(None)).type == "cpu":
        node = ray.get_runtime_context().get_node_id()
        raise UnusableGpuError(node, socket.gethostname(), str(tried_device("cuda")))
    return str(device)


_worker = lru_cache(maxsize=1)(_Worker)
"""Ray uses a process for one task after another, so the model is loaded once in each."""
