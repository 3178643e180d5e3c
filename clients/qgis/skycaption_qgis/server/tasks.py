"""Work in the background, as QGIS's own tasks."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any

from qgis.core import QgsApplication, QgsMessageLog, QgsTask
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..errors import PluginError
from .api import Api


class _Task(QgsTask):
    def __init__(self, title: str, api: Api, work: Callable[[Api], Any], ended: Callable[[_Task], None]) -> None:
        super().__init__(title, QgsTask.Flag.CanCancel | QgsTask.Flag.CancelWithoutPrompt)
        self._api, self._work, self._ended = api, work, ended
        self.result: Any = None
        self.failure = "Cancelled."

    def run(self) -> bool:
        try:
            self.result, self.failure = self._work(self._api), ""
        except PluginError as error:
            self.failure = str(error)
        except Exception:  # noqa: BLE001
            # QGIS would drop it without a word.
            QgsMessageLog.logMessage(traceback.format_exc(), "skycaption")
            self.failure = "The plugin could not use the server's answer. Are both of one release? See Log Messages."
        # QGIS announces every failed task to the desktop, and the panel already does.
        return True

    def cancel(self) -> None:
        self._api.cancel()
        super().cancel()

    def finished(self, _: bool) -> None:
        if self.isCanceled():
            self.failure = "Cancelled."
        self._ended(self)


class Runner(QObject):
    """Runs one piece of work at a time. A new one cancels the last, whose result is dropped."""

    busy = pyqtSignal(bool)
    failed = pyqtSignal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._current: _Task | None = None
        # QGIS holds only the C++ half of a task.
        self._alive: list[_Task] = []

    def start(self, title: str, api: Api, work: Callable[[Api], Any], then: Callable[[Any], None]) -> None:
        """`then` gets the work's result, on the main thread."""

        def ended(task: _Task) -> None:
            self._alive.remove(task)
            if task is self._current:
                self._current = None
                self.busy.emit(False)
                if task.failure:
                    self.failed.emit(task.failure)
                else:
                    then(task.result)

        self.drop()
        self._current = _Task(f"skycaption: {title}", api, work, ended)
        self._alive.append(self._current)
        self.busy.emit(True)
        QgsApplication.taskManager().addTask(self._current)

    def cancel(self) -> None:
        if self._current:
            self._current.cancel()

    def shut(self) -> None:
        """No task may outlive the plugin's code."""
        self.drop()
        for task in [*self._alive]:
            task.waitForFinished()

    def drop(self) -> None:
        """Cancels, and says nothing of it."""
        task, self._current = self._current, None
        if task:
            task.cancel()
            self.busy.emit(False)
