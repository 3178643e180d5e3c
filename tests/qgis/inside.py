"""Runs inside QGIS, and does there what a test asks: it clicks and types as a person would, and says what shows."""

import faulthandler
import gc
import json
import os
import sys
import time
import traceback
from pathlib import Path

import pyplugin_installer
from pyplugin_installer.version_compare import isCompatible
from qgis import utils
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsFeature,
    QgsGeometry,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsNetworkAccessManager,
    QgsPointXY,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderRegistry,
    QgsProviderSublayerDetails,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate, QEvent, QEventLoop, QPoint, QPointF, QSize, Qt, QTimer
from qgis.PyQt.QtGui import QColor, QKeyEvent, QMouseEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDialog, QDockWidget, QLabel, QLineEdit, QListView, QMessageBox

PLUGIN = "skycaption_qgis"
PATIENCE = int(os.environ["QGIS_TEST_PATIENCE"])
WGS84 = QgsCoordinateReferenceSystem("EPSG:4326")

iface, project = utils.iface, QgsProject.instance()
canvas = iface.mapCanvas()
uncaught, answers = [], []


def pause(milliseconds=20):
    """Unlike QTest's, it lets Python's other threads run."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def wait_until(condition):
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up, "gave up waiting"
        pause()


def part(name):
    """A widget of the panel, as in "question.words"."""
    found = utils.plugins[PLUGIN].panel
    for step in filter(None, name.split(".")):
        found = getattr(found, step)
    return found


def version():
    return Qgis.version()


def install(path):
    pyplugin_installer.instance().installFromZipFile(path)
    iface.messageBar().clearWidgets()
    return PLUGIN in utils.active_plugins


def loads_in(release):
    return isCompatible(release, *(utils.pluginMetadata(PLUGIN, f"qgis{end}Version") for end in ("Minimum", "Maximum")))


def restart_plugin(afresh=False):
    """Says whether unloading it left anything in QGIS."""
    utils.unloadPlugin(PLUGIN)
    gc.collect()
    pause()
    provider = QgsApplication.processingRegistry().providerById("skycaption")
    left = bool(_overlays() or provider or iface.mainWindow().findChild(QDockWidget, "skycaption"))
    for path in Path(QgsApplication.qgisSettingsDirPath(), "skycaption").glob("*") if afresh else ():
        path.unlink()
    assert utils.loadPlugin(PLUGIN)
    assert utils.startPlugin(PLUGIN)
    return left


def new_project():
    project.clear()
    for dialog in QApplication.topLevelWidgets():
        if isinstance(dialog, QDialog) and dialog.isVisible():
            dialog.close()
    canvas.setRotation(0)
    pause()


def look_at(crs, west, south, east, north, rotation=0):
    """The box is in that system, and the view is as much larger as its shape needs."""
    pause()
    project.setCrs(QgsCoordinateReferenceSystem(crs))
    canvas.setRotation(rotation)
    canvas.setExtent(QgsRectangle(west, south, east, north))
    canvas.refresh()
    pause()


def open_file(path):
    """With every layer that QGIS offers for it, but tables."""
    options = QgsProviderSublayerDetails.LayerOptions(project.transformContext())
    options.loadDefaultStyle = True
    offered = QgsProviderRegistry.instance().querySublayers(path, Qgis.SublayerQueryFlag.ResolveGeometryType)
    opened = [each.toLayer(options) for each in offered if each.providerKey() in ("ogr", "gdal")]
    return [_described(project.addMapLayer(layer)) for layer in opened]


def select_polygons(crs, chosen, others=()):
    layer = QgsVectorLayer(f"MultiSurface?crs={crs}", "districts", "memory")
    for wkt in (*chosen, *others):
        feature = QgsFeature()
        feature.setGeometry(QgsGeometry.fromWkt(wkt))
        layer.dataProvider().addFeature(feature)
    project.addMapLayer(layer)
    layer.selectByIds(list(range(1, len(chosen) + 1)))
    iface.setActiveLayer(layer)


def type_in(name, text):
    box = part(name)
    box.clear()
    QTest.keyClicks(box, text)


def choose(name, text):
    widget = part(name)
    label = widget.tabText if name == "tabs" else widget.itemText
    index = next(index for index in range(widget.count()) if text in label(index))
    widget.setCurrentIndex(index)
    if name != "tabs":
        widget.activated.emit(index)


def choices(name):
    return [part(name).itemText(index) for index in range(part(name).count())]


def set_number(name, value):
    part(name).setValue(value)


def set_day(name, day):
    part(name).setDate(QDate.fromString(day, "yyyy-MM-dd"))


def is_shown(name):
    return part(name) is not None and part(name).isVisible()


def has_pictures():
    wait_until(lambda: not part("")._runner.is_busy)
    return [bool(each.pixmap() and not each.pixmap().isNull()) for each in part("walk.pictures").pictures]


def text_of(name):
    return part(name).text()


def _answer_dialog():
    """One that no test expects is closed, and is an error."""
    if not (dialog := QApplication.activeModalWidget()):
        return
    try:
        assert answers, (
            f"a dialog opened: {dialog.windowTitle()} {[each.text() for each in dialog.findChildren(QLabel)]}"
        )
        given = answers.pop(0)
        if isinstance(dialog, QMessageBox):
            dialog.button(getattr(QMessageBox.StandardButton, given)).click()
            return
        # A file dialog would keep to the suggested file, if that is there.
        for files in dialog.findChildren(QListView):
            files.clearSelection()
        for box, text in zip(dialog.findChildren(QLineEdit), given, strict=False):
            box.setText(text)
        QTest.keyClick(dialog, Qt.Key.Key_Enter)
        if dialog.isVisible():
            part("message").setText(" ".join(label.text() for label in dialog.findChildren(QLabel)))
    finally:
        if dialog.isVisible():
            dialog.close()


def press(name, *given, wait=True):
    """Gives the panel's message. Each dialog that opens gets the next answer: a button's name, or texts to type."""
    answers[:] = given
    assert part(name).isEnabled(), f"{name} is disabled"
    QTest.mouseClick(part(name), Qt.MouseButton.LeftButton, pos=QPoint(8, part(name).height() // 2))
    wait_until(lambda: not answers)
    return settled() if wait else None


def double_click(name):
    _double_click(part(name), QPoint(8, 8))
    return settled()


def _double_click(widget, at):
    kinds, left = QEvent.Type, Qt.MouseButton.LeftButton
    for kind in (kinds.MouseButtonPress, kinds.MouseButtonRelease, kinds.MouseButtonDblClick, kinds.MouseButtonRelease):
        _mouse(widget, kind, at, left)


def _mouse(widget, kind, at, button):
    held = Qt.MouseButton.NoButton if kind == QEvent.Type.MouseButtonRelease else button
    changed = Qt.MouseButton.NoButton if kind == QEvent.Type.MouseMove else button
    QApplication.sendEvent(widget, QMouseEvent(kind, QPointF(at), changed, held, Qt.KeyboardModifier.NoModifier))


def _pixel(longitude, latitude):
    point = QgsCoordinateTransform(WGS84, project.crs(), project).transform(QgsPointXY(longitude, latitude))
    return canvas.getCoordinateTransform().transform(point).toQPointF().toPoint()


def click_map(longitude, latitude, button="LeftButton", wait=True, twice=False):
    if twice:
        _double_click(canvas.viewport(), _pixel(longitude, latitude))
    else:
        QTest.mouseClick(canvas.viewport(), getattr(Qt.MouseButton, button), pos=_pixel(longitude, latitude))
    return settled() if wait else None


def drag_map(places, button="LeftButton"):
    first, *others = (_pixel(*place) for place in places)
    steps = [(QEvent.Type.MouseButtonPress, first), *((QEvent.Type.MouseMove, each) for each in others)]
    for kind, at in (*steps, (QEvent.Type.MouseButtonRelease, others[-1])):
        _mouse(canvas.viewport(), kind, at, getattr(Qt.MouseButton, button))


def press_key(name, repeats=0, wait=True):
    """On the map. It is held down for so many repeats."""
    key = getattr(Qt.Key, f"Key_{name}")
    QTest.keyPress(canvas, key)
    for _ in range(repeats):
        QApplication.sendEvent(canvas, QKeyEvent(QEvent.Type.KeyPress, key, Qt.KeyboardModifier.NoModifier, "", True))
    QTest.keyRelease(canvas, key)
    return reviewed() if wait else None


def reviewed():
    """It does not wait for the finder to learn."""
    wait_until(lambda: not part("teacher")._reviewer.is_busy)
    return text_of("message")


def settled():
    wait_until(lambda: not (is_busy() or part("teacher").is_busy))
    return text_of("message")


def is_busy(after_milliseconds=0):
    pause(after_milliseconds)
    return part("")._runner.is_busy


def square_on_screen():
    return part("walk").square.drawn


def view():
    return canvas.extent().toString(3)


def unlock_store(password):
    return QgsApplication.authManager().setMasterPassword(password, True)


def stored_keys():
    return [config.name() for config in QgsApplication.authManager().availableAuthMethodConfigs().values()]


def set_network_timeout(milliseconds):
    QgsNetworkAccessManager.setTimeout(milliseconds)


def _overlays():
    return [item for item in canvas.scene().items() if type(item).__name__ == "Overlay"]


def colours_drawn():
    return sorted(figure.colour for item in _overlays() for figure in item.figures)


class _Log(QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.errors = []

    def reportError(self, text, *_):  # noqa: N802
        self.errors.append(text)


def _as_model(name, parameters):
    """Its output goes on to one of QGIS's own algorithms."""
    model, sources = QgsProcessingModelAlgorithm("model"), QgsProcessingModelChildParameterSource
    ours, theirs = QgsProcessingModelChildAlgorithm(name), QgsProcessingModelChildAlgorithm("native:centroids")
    for key, value in parameters.items():
        ours.addParameterSources(key, [sources.fromStaticValue(value)])
    ours.generateChildId(model)
    theirs.generateChildId(model)
    theirs.addParameterSources("INPUT", [sources.fromChildOutput(model.addChildAlgorithm(ours), "OUTPUT")])
    output = QgsProcessingModelOutput("middles")
    output.setChildId(theirs.childId())
    output.setChildOutputName("OUTPUT")
    theirs.setModelOutputs({"middles": output})
    model.addChildAlgorithm(theirs)
    model.updateDestinationParameters()
    return model


def process(name, parameters, way="task", cancel_after=None):
    """As the toolbox, a batch, the console or a model runs it. It gives the outputs and the layer, or the errors."""
    context, log, ended = QgsProcessingContext(), _Log(), []
    context.setProject(project)
    algorithm = QgsApplication.processingRegistry().algorithmById(name)
    algorithm = _as_model(name, parameters) if way == "model" else algorithm
    output = algorithm.destinationParameterDefinitions()[0].name()
    parameters = {output: QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", project), **parameters}
    if way == "console":
        ended.append(algorithm.run(parameters, context, log)[::-1])
    else:
        task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, log)
        task.executed.connect(lambda *end: ended.append(end))
        QgsApplication.taskManager().addTask(task)
        if cancel_after:
            QTimer.singleShot(cancel_after, log.cancel)
    wait_until(lambda: ended)
    [(is_done, outputs)] = ended
    if not is_done:
        return {"errors": " ".join(log.errors)}
    outputs = {key: value for key, value in outputs.items() if isinstance(value, (str, int, float))}
    return outputs | {"layer": _described(QgsProcessingUtils.mapLayerFromString(outputs[output], context))}


def layers():
    """From the top down."""
    return [_described(node.layer()) | {"visible": node.isVisible()} for node in project.layerTreeRoot().findLayers()]


def _described(layer):
    about = {"name": layer.name(), "id": layer.id(), "crs": layer.crs().authid()}
    if not isinstance(layer, QgsVectorLayer):
        return about
    rows = [
        {
            name: value if isinstance(value, (str, int, float)) else None
            for name, value in zip(layer.fields().names(), each.attributes(), strict=True)
        }
        | {"wkt": each.geometry().asWkt()}
        for each in layer.getFeatures()
    ]
    legend = [item.label() for item in layer.renderer().legendSymbolItems()] if layer.renderer() else []
    return about | {
        "rows": rows,
        "columns": layer.fields().names(),
        "legend": legend,
        "abstract": layer.metadata().abstract(),
    }


def choices_for(layer_id, column):
    layer = project.mapLayer(layer_id)
    entries = layer.editorWidgetSetup(layer.fields().indexOf(column)).config().get("map", [])
    return [value for entry in entries for value in entry.values()]


def type_in_table(layer_id, column, values):
    layer = project.mapLayer(layer_id)
    layer.startEditing()
    for feature, value in values.items():
        layer.changeAttributeValue(int(feature), layer.fields().indexOf(column), value)
    assert layer.commitChanges()


def render(path, ids, crs, box, size):
    """Those layers alone, over black."""
    settings = QgsMapSettings()
    settings.setLayers([project.mapLayer(each) for each in ids])
    settings.setDestinationCrs(QgsCoordinateReferenceSystem(crs))
    settings.setOutputSize(QSize(*size))
    settings.setOutputDpi(96)
    settings.setExtent(QgsRectangle(*box))
    settings.setBackgroundColor(QColor("black"))
    context = QgsExpressionContext()
    context.appendScope(QgsExpressionContextUtils.mapSettingsScope(settings))
    settings.setExpressionContext(context)
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    wait_until(lambda: not job.isActive())
    assert job.renderedImage().save(path)


def resize(width, height):
    iface.mainWindow().showNormal()
    iface.mainWindow().resize(width, height)
    iface.mainWindow().findChild(QDockWidget, "Browser").hide()
    iface.mainWindow().resizeDocks(
        [iface.mainWindow().findChild(QDockWidget, "Layers")], [250], Qt.Orientation.Horizontal
    )
    pause(100)


def screenshot(path):
    for node in project.layerTreeRoot().findLayers():
        node.setExpanded(node.isExpanded() and isinstance(node.layer(), QgsVectorLayer))
    pause(300)
    wait_until(lambda: not canvas.isDrawing())
    assert iface.mainWindow().grab().save(path, quality=85)


def serve():
    # QGIS would show them in a dialog, and wait.
    sys.excepthook = lambda *error: uncaught.append("".join(traceback.format_exception(*error)))
    QgsApplication.messageLog().messageReceived.connect(
        lambda text, tag, _: tag == "skycaption" and uncaught.append(text)
    )
    watching = QTimer(timeout=_answer_dialog)
    watching.start(50)
    asked, answered = map(int, os.environ["QGIS_TEST_PIPES"].split())
    with os.fdopen(asked) as requests, os.fdopen(answered, "w", buffering=1) as replies:
        for line in requests:
            name, arguments, options = json.loads(line)
            faulthandler.dump_traceback_later(PATIENCE + 5, file=sys.__stderr__)
            try:
                value = globals()[name](*arguments, **options)
            except Exception:  # noqa: BLE001
                value = uncaught.append(traceback.format_exc())
            replies.write(json.dumps([value, uncaught]) + "\n")
            uncaught.clear()
            faulthandler.cancel_dump_traceback_later()


QTimer.singleShot(0, serve)
