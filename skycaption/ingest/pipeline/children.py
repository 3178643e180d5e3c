"""Child processes that run nothing of the caller's script, and that end when their parent does, however it ends.

`multiprocessing` would fork, which is unsafe once gRPC or CUDA has started, or else import the main module again.
"""

import gc
import itertools
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Generic, NoReturn, TypeVar

from skycaption.errors import ExhaustedError, SkycaptionError
from skycaption.runtime.exhaustion import exhaustion

_Asked = TypeVar("_Asked")
_Answer = TypeVar("_Answer")

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_KILLED = -9
# Idle threads of the math libraries spin, and would take the other processes' cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def can_have_children() -> bool:
    """A program that embeds Python, as QGIS does, may name itself as the interpreter."""
    return Path(sys.executable or "").name.lower().startswith("python")


class Child(Generic[_Asked, _Answer]):
    """`make` is run in the child, and gives the function that starts on each request. `files` stay open there."""

    def __init__(
        self,
        role: str,
        make: Callable[[], Callable[[_Asked], Future[_Answer]]],
        files: Sequence[int] = (),
        *,
        one_thread: bool = True,
    ) -> None:
        self.role = role
        self._waiting: dict[int, Future[_Answer]] = {}
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._end: SkycaptionError | None = None
        # In a session of its own, Ctrl-C reaches only the parent. What it is told, keys included, goes by the pipe.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=files,
            env=os.environ | (_ONE_THREAD if one_thread else {}),
            start_new_session=True,
        )
        assert self._process.stdin
        self.pid = self._process.pid
        self._requests = self._process.stdin
        self._tell(make)
        self._listener = threading.Thread(target=self._listen, args=[self._process.stdout], name=role, daemon=True)
        self._listener.start()

    def submit(self, request: _Asked) -> Future[_Answer]:
        """Use it from one thread."""
        with self._lock:
            if self._end:
                raise self._end
            answer = self._waiting[number := next(self._numbers)] = Future[_Answer]()
        self._tell((number, request))
        return answer

    def close(self) -> None:
        """Drops what is under way."""
        self._process.kill()
        self._listener.join()
        with suppress(OSError):
            self._requests.close()

    def _tell(self, message: object) -> None:
        # If it has ended, the listener says why.
        with suppress(OSError):
            _write(self._requests, pickle.dumps(message))

    def _listen(self, answers: IO[bytes]) -> None:
        with answers, suppress(Exception):
            while True:
                number, value, error = pickle.load(answers)
                answer = self._waiting.pop(number)
                if error:
                    answer.set_exception(error)
                else:
                    answer.set_result(value)
        self._process.kill()
        status = self._process.wait()
        ended = f"The process of {self.role} ended with status {status}"
        remedy = "and run the same command again: what was indexed is kept."
        with self._lock:
            self._end = (
                ExhaustedError(f"{ended}, as when memory runs out. Set SKYCAPTION_READERS to fewer, {remedy}")
                if status == _KILLED
                else SkycaptionError(f"{ended}. Set SKYCAPTION_READERS to 0, {remedy}")
            )
        for answer in self._waiting.values():
            answer.set_exception(self._end)


def serve() -> NoReturn:
    """The child's main function."""
    # What a library prints must not get among the answers.
    answers, lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)
    gc.set_threshold(50_000)

    def reply(number: int, answer: Future[Any]) -> None:
        error = answer.exception()
        message = (number, None, _portable(error)) if error else (number, answer.result(), None)
        with lock, suppress(OSError):
            _write(answers, pickle.dumps(message))

    try:
        start = pickle.load(sys.stdin.buffer)()
        while True:
            number, request = pickle.load(sys.stdin.buffer)
            start(request).add_done_callback(partial(reply, number))
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)
    except BaseException:  # noqa: BLE001 - its other threads would keep it alive
        traceback.print_exc()
        os._exit(1)


def _write(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def _portable(error: BaseException) -> BaseException:
    """One that pickle can carry."""
    if isinstance(known := exhaustion(error) or error, SkycaptionError):
        return known
    return RuntimeError("".join(traceback.format_exception(error)))
