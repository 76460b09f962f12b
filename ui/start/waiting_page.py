"""Shown in place of a review while there are too few labels for one."""

from __future__ import annotations

from qgis.core import QgsMapLayer, QgsVectorLayer, QgsWkbTypes
from qgis.PyQt.QtWidgets import QPushButton, QWidget

from ...plugin.core.classes import class_name, is_class
from ...plugin.layers.fields import plain
from ...plugin.layers.inputs.value_maps import value_map
from ..widgets.basic import GAP, Line, column, paragraph

_FEW = 20  # features


def classes_so_far(labels: QgsMapLayer, class_field: str) -> list[str] | None:
    """None once a review can start: with two classes, of which one has more than a single point."""
    column = labels.fields().lookupField(class_field) if isinstance(labels, QgsVectorLayer) else -1
    if column < 0 or not labels.isSpatial():
        return None
    # The layer's own list of values keeps those that an unsaved edit has replaced.
    few = labels.isModified() and labels.featureCount() <= _FEW
    values = (
        {plain(each[column]) for each in labels.getFeatures()} if few else map(plain, labels.uniqueValues(column, _FEW))
    )
    shown = value_map(labels.fields()[column])
    names = sorted(set(filter(is_class, (shown.get(value) or class_name(value) for value in values))))
    points = (
        labels.wkbType() != QgsWkbTypes.multiType(labels.wkbType())
        and labels.geometryType() == QgsWkbTypes.GeometryType.PointGeometry
    )
    return names if len(names) < 2 or (points and labels.featureCount() == len(names) < _FEW) else None


class WaitingPage(QWidget):
    def __init__(self, layer: str, class_field: str) -> None:
        super().__init__()
        self._where = f"the field “{class_field}” of “{layer}”"
        self.words = paragraph()
        self.draw, self.back = QPushButton("Draw a label"), QPushButton("Change layers or method")
        self.draw.setStyleSheet("font-weight: bold; padding: 6px")
        about = paragraph("The review then starts by itself, and follows your edits. You need not save them first.")
        layout = column(
            Line("Waiting for labels", bold=True), self.words, about, self.draw, self.back, None, margin=2 * GAP
        )
        layout.setSpacing(2 * GAP)
        self.setLayout(layout)

    def show_classes(self, names: list[str]) -> None:
        if len(names) > 1:
            self.words.setText(f"Each class in {self._where} has one point. Add a few more of each.")
        else:
            found = f"only the class “{names[0]}”" if names else "no class"
            self.words.setText(f"So far, {self._where} holds {found}. Draw labels of at least two classes.")
