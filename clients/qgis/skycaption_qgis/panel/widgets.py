"""Small parts of the panel."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProject, QgsSettings
from qgis.gui import QgsDateEdit
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QMouseEvent
from qgis.PyQt.QtWidgets import QFileDialog, QFormLayout, QHBoxLayout, QLabel, QPushButton, QSpinBox, QWidget

from ..work.files import file_stem

_FOLDER = "skycaption/folder"


class AnswerButton(QPushButton):
    """A double click is one answer, as its second half would answer a question that nobody has seen."""

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        event.accept()


def plain_label(text: str = "") -> QLabel:
    """Qt would take a query or a file's name that looks like HTML for HTML."""
    label = QLabel(text, wordWrap=True)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def match_box() -> QSpinBox:
    return QSpinBox(minimum=1, maximum=99, value=50, singleStep=5, suffix="%")


def day_box() -> QgsDateEdit:
    box = QgsDateEdit()
    box.setDisplayFormat("yyyy-MM-dd")
    box.setNullRepresentation("any day")
    box.clear()
    return box


def side_by_side(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    row = QHBoxLayout(holder)
    row.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        row.addWidget(widget)
    return holder


def form_of(*rows: tuple[str, QWidget]) -> QWidget:
    """A row with no label is as wide as the form."""
    holder = QWidget()
    form = QFormLayout(holder)
    for label, widget in rows:
        form.addRow(*((label, widget) if label else (widget,)))
    return holder


def file_to_open(parent: QWidget, title: str, kinds: str) -> Path | None:
    return _chosen(QFileDialog(parent, title, _folder(), kinds, fileMode=QFileDialog.FileMode.ExistingFile))


def file_to_save(parent: QWidget, title: str, name: str, suffix: str, kinds: str) -> Path | None:
    dialog = QFileDialog(parent, title, _folder(), kinds, acceptMode=QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(f"{file_stem(name)}.{suffix}")
    return _chosen(dialog)


def _folder() -> str:
    return str(QgsSettings().value(_FOLDER, "") or QgsProject.instance().homePath() or Path.home())


def _chosen(dialog: QFileDialog) -> Path | None:
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    if path:
        QgsSettings().setValue(_FOLDER, str(path.parent))
    return path
