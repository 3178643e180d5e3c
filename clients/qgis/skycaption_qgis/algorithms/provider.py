"""The group that the toolbox shows."""

from pathlib import Path

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .listing import Changes, Find
from .report import Report


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "skycaption"

    def name(self) -> str:
        return "skycaption"

    @staticmethod
    def icon() -> QIcon:
        return QIcon(str(Path(__file__).parents[1] / "icon.svg"))

    def loadAlgorithms(self) -> None:
        for kind in (Find, Changes, Report):
            self.addAlgorithm(kind())
