"""The queue for heavy calls, each of which takes a core and hundreds of megabytes for many seconds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from skycaption.errors import BusyError
from skycaption.rpc.channel import Call

# With those that run, well under the 40 threads of the HTTP API, so that searches still get one.
MOST_WAITING = 16


class Turns:
    """A few run at once, and the others in the order of their coming. One whose caller has gone leaves the queue."""

    def __init__(self, at_once: int, role: str) -> None:
        self._at_once = at_once
        self._role = role
        self._queue: list[object] = []
        self._changed = threading.Condition()

    @contextmanager
    def taken(self, call: Call) -> Iterator[None]:
        with self._changed:
            if len(self._queue) >= self._at_once + MOST_WAITING:
                raise BusyError(
                    f"The {self._role} has {len(self._queue)} calls that find, teach or compare, and runs "
                    f"{self._at_once} at once. Try again shortly."
                )
            self._queue.append(ticket := object())
        try:
            with call.if_ended(self._wake), self._changed:
                self._changed.wait_for(lambda: ticket in self._queue[: self._at_once] or not call.context.is_active())
            call.require_active()
            yield
        finally:
            with self._changed:
                self._queue.remove(ticket)
            self._wake()

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()
