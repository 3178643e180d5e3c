"""Puts the panel and the Processing algorithms into QGIS, and takes them out."""

from __future__ import annotations

from qgis.core import QgsApplication
from qgis.gui import QgisInterface
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt

from .algorithms.provider import Provider
from .panel.panel import Panel


class Plugin:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self._provider: Provider | None = None
        self.panel: Panel | None = None

    def initProcessing(self) -> None:
        """qgis_process calls only this."""
        if not self._provider:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()
        self.panel = Panel(self._iface)
        self._iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.panel)
        self._action = self.panel.toggleViewAction()
        self._action.setIcon(Provider.icon())
        self._iface.addToolBarIcon(self._action)
        self._iface.addPluginToRasterMenu("skycaption", self._action)

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider("skycaption")
        if not self.panel:
            return
        self._iface.removePluginRasterMenu("skycaption", self._action)
        self._iface.removeToolBarIcon(self._action)
        self.panel.shut()
        self._iface.removeDockWidget(self.panel)
        # Not later: Python may free what its timer calls as soon as the plugin is gone, and QGIS would crash.
        sip.delete(self.panel)
