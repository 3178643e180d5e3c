"""Chooses where the networks run, and knows when that device is out of memory."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

import torch

from skycaption.errors import ExhaustedError, InvalidInputError

log = logging.getLogger(__name__)

# Only CUDA's own allocator raises OutOfMemoryError. Apple's MPS and NVIDIA's libraries raise plain errors.
_SHORTAGE = re.compile(r"(MPS backend|CUDA error:) out of memory|Invalid buffer size|STATUS_ALLOC\w*_FAILED")


def usable_device(name: str | None) -> torch.device:
    """The one named. With none named, the first of CUDA, Apple's MPS and the CPU that torch can compute on."""
    if name:
        if isinstance(tried := tried_device(name), str):
            raise InvalidInputError(f"torch cannot use the device {name!r} ({tried}). Name cpu, cuda or mps, or none.")
        return tried
    for each in _gpus():
        if not isinstance(tried := tried_device(each), str):
            return tried
        log.warning("The GPU cannot be used (%s), so the CPU is. Check it, and the build of torch.", tried)
    return torch.device("cpu")


def device_kind(name: str | None) -> str:
    """That of the device that `usable_device` is likely to give. It takes none of a GPU's memory."""
    return name.partition(":")[0] if name else next(_gpus(), "cpu")


class Streams:
    """On CUDA two batches run at once, so that the card runs one's backbone while the host steps the other's decoder.

    Make it once the weights are on the device.
    """

    def __init__(self, device: torch.device) -> None:
        self.count, self._free = 1, None
        if device.type == "cuda":
            torch.cuda.synchronize(device)
            self.count, self._free = 2, SimpleQueue[torch.cuda.Stream]()
            for _ in range(self.count):
                self._free.put(torch.cuda.Stream(device))

    @contextmanager
    def taken(self) -> Iterator[None]:
        if not self._free:
            yield
            return
        stream = self._free.get()
        try:
            with torch.cuda.stream(stream):
                yield
        finally:
            self._free.put(stream)


def is_shortage(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or bool(_SHORTAGE.search(str(error)))


@contextmanager
def needing_gpu_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_shortage(error):
            raise
        raise ExhaustedError("The GPU has no memory left. Free some, or set SKYCAPTION_DEVICE=cpu.") from None


def tried_device(name: str) -> torch.device | str:
    """The device, or why not. A card that torch has no kernels for is available, and fails at the first sum."""
    try:
        ones = torch.ones(2, 2, device=name)
        (ones @ ones).sum().item()
    # torch asserts when it was built without the device.
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).partition("\n")[0][:120]
    return ones.device


def _gpus() -> Iterator[str]:
    return (name for name, kind in (("cuda", torch.cuda), ("mps", torch.backends.mps)) if kind.is_available())
