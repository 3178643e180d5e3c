"""How far the work has come, with a way to stop it and to go on."""

from __future__ import annotations

from qgis.PyQt.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QWidget


class Progress(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.bar, self.stop, self.resume = QProgressBar(), QPushButton("Stop"), QPushButton("Go on")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for part in (self.bar, self.stop, self.resume):
            row.addWidget(part)
        self.show_state(None, is_busy=False)

    def show_state(self, done: float | None, *, is_busy: bool) -> None:
        """`done` is None unless some work is done in part."""
        self.setVisible(is_busy or done is not None)
        self.bar.setMaximum(0 if done is None else 100)
        self.bar.setValue(round(100 * (done or 0)))
        self.stop.setVisible(is_busy)
        self.resume.setVisible(not is_busy)
