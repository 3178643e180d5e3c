"""Runs inside QGIS, and does there what a test asks: it clicks and types as a person would, and says what shows."""

import gc
import json
import os
import sys
import time
import traceback

import pyplugin_installer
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
    QgsProject,
    QgsProviderRegistry,
    QgsProviderSublayerDetails,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.gui import QgsRubberBand
from qgis.PyQt.QtCore import QDate, QEvent, QEventLoop, QPoint, QSize, Qt, QTimer
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QLabel, QLineEdit, QMessageBox

PLUGIN = "skycaption_qgis"
PATIENCE = 120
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


def restart_plugin():
    """Says whether unloading it left anything in the window."""
    utils.unloadPlugin(PLUGIN)
    gc.collect()
    pause()
    left = bool(marks_drawn() or iface.mainWindow().findChild(QDockWidget, "skycaption"))
    assert utils.loadPlugin(PLUGIN)
    assert utils.startPlugin(PLUGIN)
    return left


def new_project():
    project.clear()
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


def click_map(longitude, latitude, button="LeftButton", wait=True):
    point = QgsCoordinateTransform(WGS84, project.crs(), project).transform(QgsPointXY(longitude, latitude))
    pixel = canvas.getCoordinateTransform().transform(point)
    QTest.mouseClick(canvas.viewport(), getattr(Qt.MouseButton, button), pos=pixel.toQPointF().toPoint())
    return settled() if wait else None


def settled():
    wait_until(lambda: not (is_busy() or QgsApplication.taskManager().countActiveTasks()))
    return text_of("message")


def is_busy(after_milliseconds=0):
    pause(after_milliseconds)
    return part("cancel").isVisible()


def unlock_store(password):
    return QgsApplication.authManager().setMasterPassword(password, True)


def stored_keys():
    return [config.name() for config in QgsApplication.authManager().availableAuthMethodConfigs().values()]


def set_network_timeout(milliseconds):
    QgsNetworkAccessManager.setTimeout(milliseconds)


def marks_drawn():
    return sum(item.numberOfVertices() for item in canvas.scene().items() if isinstance(item, QgsRubberBand))


def layers():
    """From the top down."""
    return [_described(node.layer()) for node in project.layerTreeRoot().findLayers()]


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
    return about | {"rows": rows, "legend": legend, "abstract": layer.metadata().abstract()}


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
        node.setExpanded(isinstance(node.layer(), QgsVectorLayer))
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
            try:
                value = globals()[name](*arguments, **options)
            except Exception:  # noqa: BLE001
                value = uncaught.append(traceback.format_exc())
            replies.write(json.dumps([value, uncaught]) + "\n")
            uncaught.clear()


QTimer.singleShot(0, serve)
