"""Puts the panel into QGIS's window, and takes it out."""

from pathlib import Path

from qgis.gui import QgisInterface
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon

from .panel.panel import Panel


class Plugin:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface

    def initGui(self) -> None:
        self.panel = Panel(self._iface)
        self._iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.panel)
        self._action = self.panel.toggleViewAction()
        self._action.setIcon(QIcon(str(Path(__file__).with_name("icon.svg"))))
        self._iface.addToolBarIcon(self._action)
        self._iface.addPluginToRasterMenu("skycaption", self._action)

    def unload(self) -> None:
        self._iface.removePluginRasterMenu("skycaption", self._action)
        self._iface.removeToolBarIcon(self._action)
        self.panel.shut()
        self._iface.removeDockWidget(self.panel)
        # Not later: Python may free what its timer calls as soon as the plugin is gone, and QGIS would crash.
        sip.delete(self.panel)
