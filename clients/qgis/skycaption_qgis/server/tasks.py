"""Work in the background."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterable
from functools import partial
from threading import Thread
from typing import Any, TypeVar

from qgis.core import QgsMessageLog
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal

from ..errors import PluginError
from .api import Api

_Value = TypeVar("_Value")
_UNEXPECTED = "The plugin could not use the server's answer. Are both of one release? See Log Messages."


class Runner(QObject):
    """Runs one piece of work at a time. A new one ends the last, of which nothing more is heard.

    Each has a thread of its own. QGIS's tasks share a few, and a quick call must not wait behind two long ones.
    """

    busy = pyqtSignal(bool)
    failed = pyqtSignal(str)
    _posted = pyqtSignal(object, object)

    def __init__(self, parent: QObject, connect: Callable[[], Api]) -> None:
        super().__init__(parent)
        self._connect = connect
        self._current: Api | None = None
        self._threads: list[Thread] = []
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return self._current is not None

    def start(self, work: Callable[[Api], _Value], then: Callable[[_Value], object]) -> None:
        """`then` gets the work's result, on the main thread."""
        self._begin(lambda api: self._end_with(api, partial(then, work(api))))

    def follow(
        self, work: Callable[[Api], Iterable[_Value]], each: Callable[[_Value], object], then: Callable[[], object]
    ) -> None:
        """`each` gets the work's values as they come, on the main thread."""

        def run(api: Api) -> None:
            for value in work(api):
                self._posted.emit(api, partial(each, value))
            self._end_with(api, then)

        self._begin(run)

    def drop(self) -> None:
        api, self._current = self._current, None
        if api:
            api.cancel()
            self.busy.emit(False)

    def shut(self) -> None:
        """No thread may outlive the plugin's code."""
        self.drop()
        for thread in self._threads:
            thread.join()

    def _begin(self, run: Callable[[Api], None]) -> None:
        self.drop()
        try:
            self._current = self._connect()
        except PluginError as error:
            self.failed.emit(str(error))
            return
        thread = Thread(target=self._guarded, args=(run, self._current), daemon=True)
        self._threads = [*filter(Thread.is_alive, self._threads), thread]
        thread.start()
        self.busy.emit(True)

    def _guarded(self, run: Callable[[Api], None], api: Api) -> None:
        try:
            run(api)
        except PluginError as error:
            self._end_with(api, partial(self._fail, str(error)))
        except Exception:  # noqa: BLE001
            QgsMessageLog.logMessage(traceback.format_exc(), "skycaption")
            self._end_with(api, partial(self._fail, _UNEXPECTED))

    def _fail(self, message: str) -> None:
        self.failed.emit(message)

    def _end_with(self, api: Api, action: Callable[[], Any]) -> None:
        def end() -> None:
            self._current = None
            self.busy.emit(False)
            action()

        self._posted.emit(api, end)

    def _deliver(self, api: Api, action: Callable[[], Any]) -> None:
        if api is self._current:
            action()
