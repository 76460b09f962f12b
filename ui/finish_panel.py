"""The buttons that hand a review on."""

from __future__ import annotations

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QPushButton, QWidget

from .widgets import GAP, column, paragraph


class FinishPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.labels = _button("Export corrected labels…", "A copy of your labels with the decisions applied")
        self.log = _button("Export decision log…", "Who decided what and when, with the notes")
        self.unsure = _button("Export unsure points…", "For a field check: GeoPackage, GPX, KML or CSV")
        self.apply = _button("Apply to the labels layer", "Nothing is saved until you save the layer's edits")
        about = paragraph(
            "Exports leave your labels as they are. Apply edits them in QGIS, where you can undo it or save it."
        )
        self.setLayout(column(self.labels, self.log, self.unsure, self.apply, about, None, margin=2 * GAP))

    def release(self) -> None:
        self.setEnabled(True)


def _button(title: str, help_text: str) -> QPushButton:
    button = QPushButton(title)
    button.setToolTip(help_text)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button
