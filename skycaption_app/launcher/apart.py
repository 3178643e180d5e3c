"""The services of a large run on a GPU, each in a process of its own, so that none waits for another's Python.

Readers leave their pixels in memory that they share with the captioner, and stage its descriptions as Ray's workers do.
"""

import mmap
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from queue import SimpleQueue
from typing import IO, Any

from skycaption.captioner.v1.captioner_pb2 import CaptionPicturesRequest
from skycaption.captioner.v1.captioner_pb2_grpc import CaptionerServiceStub
from skycaption.common.v1.encoding_pb2 import Description, Pixels
from skycaption.ingest.pipeline.children import Child
from skycaption.ingest.pipeline.lanes import DESCRIBED_AT_ONCE, Route
from skycaption.ingest.pipeline.readers import MOST_TILES
from skycaption.limits import MESSAGE_BYTES
from skycaption.rpc.channel import open_channel
from skycaption.runtime.home import socket_folder
from skycaption_app.launcher.roles import Role

_ROLES = (Role.CAPTIONER, Role.MATCHER, Role.GATEWAY)
_REMEDY = "If memory ran out, set SKYCAPTION_READERS to fewer. Run the same command again: what was indexed is kept."


@contextmanager
def services_apart(start: Callable[..., object], fingerprint: str, readers: int) -> Iterator[Route]:
    """`start` is run in each process, with a role, an address and settings."""
    slots = DESCRIBED_AT_ONCE * readers
    with ExitStack() as held:
        sockets = held.enter_context(tempfile.TemporaryDirectory(dir=socket_folder(), prefix=""))
        memory = held.enter_context(_nameless_file())
        # Only the pages that are written to take memory.
        memory.truncate(slots * MESSAGE_BYTES)
        files, addresses = (memory.fileno(),), {role.value: f"unix:{sockets}/{role}" for role in _ROLES}
        # No reader is ever told that a service is busy.
        settings = addresses | {"max_calls": 8 * slots, "max_queued": slots * MOST_TILES, "pixels_file": files[0]}
        started = []
        for role in _ROLES:
            # If the GPU turns out to be of no use, the captioner needs all the cores.
            child = Child(f"the {role}", partial(_starter, start, settings), files, one_thread=role != Role.CAPTIONER)
            started.append(held.enter_context(closing(child)).submit(role))
        for each in started:
            each.result()
        connect = partial(open_channel, remedy=_REMEDY)
        captioner = partial(connect, addresses[Role.CAPTIONER], peer="the captioner", fingerprint=fingerprint)
        yield Route(
            partial(connect, addresses[Role.GATEWAY], peer="the gateway"),
            partial(_SharedCaptioner, captioner, fingerprint, files[0]),
            files,
        )


class _SharedCaptioner:
    """A `Describer` whose calls say only where their pixels are."""

    def __init__(self, connect: Callable[[], Any], fingerprint: str, file: int, reader: int) -> None:
        self.fingerprint = fingerprint
        self._stub = CaptionerServiceStub(connect())
        self._memory = mmap.mmap(file, 0)
        self._free = SimpleQueue[int]()
        for slot in range(DESCRIBED_AT_ONCE * reader, DESCRIBED_AT_ONCE * (reader + 1)):
            self._free.put(slot * MESSAGE_BYTES)

    def describe(self, pictures: Sequence[Pixels]) -> tuple[Sequence[Description], int]:
        at = start = self._free.get()
        try:
            request = CaptionPicturesRequest(shared_from=start)
            for picture in pictures:
                request.pictures.add(width=picture.width, height=picture.height)
                rgb = picture.rgb
                self._memory[at : at + len(rgb)] = rgb
                at += len(rgb)
            reply = self._stub.CaptionPictures(request)
        finally:
            self._free.put(start)
        return reply.descriptions, reply.side


def _starter(start: Callable[..., object], settings: Mapping[str, Any]) -> Callable[[Role], Future[None]]:
    running, thread = [], ThreadPoolExecutor(1)

    def run(role: Role) -> None:
        running.append(start(role, settings[role], settings))

    return lambda role: thread.submit(run, role)


def _nameless_file() -> IO[bytes]:
    """It goes with the last process that has it open. Linux keeps it in memory, but not in a container's small shm."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("skycaption pixels"), "r+b")
    return tempfile.TemporaryFile()
