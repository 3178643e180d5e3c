"""The part of the panel that checks the latest result, sums it up and hands it in."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from qgis.core import QgsMemoryProviderUtils, QgsProject, QgsVectorLayer, QgsVectorLayerFeatureSource, QgsWkbTypes
from qgis.gui import QgsMapLayerComboBox
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QGroupBox, QPushButton, QSpinBox

from ..compat import POLYGON_LAYERS
from ..errors import PluginError
from ..map.areas import to_wgs84
from ..map.layers import OURS, add_on_top, dress_table
from ..map.results import Result
from ..server.api import Api
from ..server.tasks import Runner
from ..work import handing_in
from ..work.handing_in import FORMATS, Polygons, Table
from ..work.listing import Listing
from .widgets import file_to_save, side_by_side


class ResultBox(QGroupBox):
    said = pyqtSignal(str)
    tabled = pyqtSignal(QgsVectorLayer)

    def __init__(self, runner: Runner) -> None:
        super().__init__("Check it, and hand it in")
        self._runner = runner
        self._result: Result | None = None
        self.step, self.sample = QPushButton("Step through them"), QPushButton("Check a sample")
        self.squares = QSpinBox(minimum=1, maximum=100, value=20, suffix=" squares")
        self._sampling = side_by_side(self.sample, self.squares)
        self.by = QgsMapLayerComboBox(minimumContentsLength=10)
        self.by.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.by.setFilters(POLYGON_LAYERS)
        self.by.setAllowEmptyLayer(True, "No polygons")
        self.by.setLayer(None)
        self.table, self.spreadsheet, self.report = map(QPushButton, ("Table", "Excel…", "Report…"))
        form = QFormLayout(self)
        form.addRow(self.step)
        form.addRow(self._sampling)
        form.addRow("Count by", self.by)
        form.addRow(side_by_side(self.table, self.spreadsheet, self.report))
        self.by.layerChanged.connect(lambda layer: self.table.setEnabled(layer is not None))
        self.table.setEnabled(False)
        self.table.clicked.connect(self._make_table)
        self.spreadsheet.clicked.connect(lambda: self._save("xlsx"))
        self.report.clicked.connect(lambda: self._save("html"))
        self.hide()

    def offer(self, result: Result | None) -> None:
        """Only a whole one, as a table of some of the ground would look whole."""
        self._result = result if result and result.listing.is_whole and result.listing.kind != "hits" else None
        self.setVisible(self._result is not None)
        self._sampling.setVisible(bool(result and result.listing.kind == "things"))
        layers = QgsProject.instance().mapLayers().values()
        chosen = self.by.currentLayer()
        self.by.setExceptedLayerList([each for each in layers if each.customProperty(OURS)])
        self.by.setLayer(chosen)

    def _make_table(self) -> None:
        if not (self._result and (read := self._reader())):
            return
        listing, source = self._result.current(), self.by.currentLayer()
        show = partial(self._show_table, listing, QgsWkbTypes.multiType(source.wkbType()), source.crs())
        self._runner.start(lambda api: Table.of(api, listing, read()), show)

    def _show_table(self, listing: Listing, shape: object, crs: object, table: Table) -> None:
        layer = QgsMemoryProviderUtils.createMemoryLayer(
            f"{listing.title} by {table.polygons.name}", table.fields, shape, crs
        )
        layer.dataProvider().addFeatures(list(table.features()))
        layer.updateExtents()
        layer.setCustomProperty(OURS, True)
        dress_table(layer, {**listing.about, "by": table.polygons.name}, table.names)
        add_on_top(layer)
        self.offer(self._result)
        self.said.emit("\n\n".join([table.summary(), *table.reply["notes"]]))
        self.tabled.emit(layer)

    def _save(self, format: str) -> None:
        read = self._reader()
        if not self._result or (self.by.currentLayer() and not read):
            return
        if path := file_to_save(self, "Save the result", self._result.listing.title, format, FORMATS[format]):
            listing = self._result.current()

            def work(api: Api) -> None:
                handing_in.save(api, listing, read() if read else None, path, format)

            self._runner.start(work, lambda _: self.said.emit(f"Saved {path}."))

    def _reader(self) -> Callable[[], Polygons] | None:
        """It reads the chosen layer as it is now, on any thread."""
        if not (layer := self.by.currentLayer()):
            return None
        try:
            transform = to_wgs84(layer.crs())
        except PluginError as error:
            self.said.emit(str(error))
            return None
        name, fields, source = layer.name(), layer.fields(), QgsVectorLayerFeatureSource(layer)
        return lambda: Polygons.of(name, fields, source.getFeatures(), transform)
