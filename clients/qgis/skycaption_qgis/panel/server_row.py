"""The part of the panel that chooses, adds and forgets servers."""

from __future__ import annotations

from qgis.core import QgsApplication, QgsSettings
from qgis.gui import QgsPasswordLineEdit
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QToolButton,
    QWidget,
)

from ..errors import PluginError
from ..server.api import Api
from ..server.servers import CHOSEN, Server, add_server, forget_server, known_servers
from .widgets import plain_label

_LOOK_EVERY_MS = 2000


class ServerRow(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._servers: list[Server] = []
        self._wanted = QgsSettings().value(CHOSEN, "")
        self.choice = QComboBox(minimumContentsLength=12)
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.choice.activated.connect(lambda index: self._choose(self._servers[index]) if self._servers else None)
        self.add = QToolButton(icon=QgsApplication.getThemeIcon("/symbologyAdd.svg"), toolTip="Add a server")
        self.add.clicked.connect(self._add)
        self.forget = QToolButton(icon=QgsApplication.getThemeIcon("/symbologyRemove.svg"), toolTip="Forget this one")
        self.forget.clicked.connect(self._forget)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.choice, 1)
        row.addWidget(self.add)
        row.addWidget(self.forget)
        self._list()
        timer = QTimer(self)
        timer.timeout.connect(self._look)
        timer.start(_LOOK_EVERY_MS)

    def api(self) -> Api:
        self._look()
        if not self._servers:
            raise PluginError("No server is running here. Start one with 'skycaption serve', or add one with +.")
        if self.choice.currentIndex() < 0:
            raise PluginError("The chosen server has stopped. Start it again, or choose another.")
        chosen: Server = self._servers[self.choice.currentIndex()]
        return chosen.connect()

    def _look(self) -> None:
        if known_servers() != self._servers:
            self._list()

    def _list(self) -> None:
        """If the chosen one stops, no other takes its place, as that one's answers would pass for its own."""
        had_one, self._servers = bool(self._servers and self._wanted), known_servers()
        self.choice.clear()
        self.choice.addItems([server.label for server in self._servers] or ["None is running"])
        names = [server.name for server in self._servers]
        if names and self._wanted not in names and not had_one:
            self._wanted = names[0]
        chosen = self._servers[names.index(self._wanted)] if self._wanted in names else None
        self.choice.setCurrentIndex(self._servers.index(chosen) if chosen else -1 if names else 0)
        self.forget.setEnabled(bool(chosen and chosen.is_added))

    def _choose(self, server: Server) -> None:
        self._wanted = server.name
        QgsSettings().setValue(CHOSEN, self._wanted)
        self._list()

    def _add(self) -> None:
        dialog = _AddServer(self)
        dialog.accepted.connect(lambda: self._choose(dialog.added))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _forget(self) -> None:
        forget_server(self._servers[self.choice.currentIndex()])
        self._wanted = ""
        self._list()


class _AddServer(QDialog):
    added: Server

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, windowTitle="Add a skycaption server", minimumWidth=440)
        self.address = QLineEdit(placeholderText="https://imagery.example.org:8750")
        self.key = QgsPasswordLineEdit()
        self.note = plain_label("A reading key will do. QGIS keeps it encrypted, under its master password.")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("Address", self.address)
        form.addRow("Key", self.key)
        form.addRow(self.note)
        form.addRow(buttons)

    def accept(self) -> None:
        try:
            self.added = add_server(self.address.text(), self.key.text())
        except PluginError as error:
            self.note.setText(str(error))
        else:
            super().accept()
