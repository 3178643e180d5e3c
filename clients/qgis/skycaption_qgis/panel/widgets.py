"""Small parts of the panel."""

from qgis.gui import QgsDateEdit
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QFormLayout, QHBoxLayout, QLabel, QSpinBox, QWidget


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
