"""The QGIS plugin. It uses only what QGIS ships, whose Python may be as old as 3.9."""

from qgis.gui import QgisInterface

from .plugin import Plugin


def classFactory(iface: QgisInterface) -> Plugin:
    return Plugin(iface)
