"""When to stop: errors found against inspections made, and what may remain."""

from __future__ import annotations

import numpy as np
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPaintEvent, QPen, QShowEvent
from qgis.PyQt.QtWidgets import QSizePolicy, QSpinBox, QWidget

from ...plugin.review.decisions import UNSEEN
from ...plugin.review.stopping import StoppingRule
from ..widgets.basic import GAP, column, ink, paragraph, row
from ..widgets.plot import Frame, Scale, line_colour
from . import texts
from .decision_bar import KeyButton
from .model import ReviewModel

_MIN_INSPECTIONS = 10  # on the axis


class ErrorsPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.errors = np.zeros(1)  # found after each number of inspections
        self.setMinimumHeight(80)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setToolTip("The dotted line is an error at every inspection. Stop when your line has gone flat.")

    def paintEvent(self, _: QPaintEvent) -> None:
        painter, inspections = QPainter(self), np.arange(len(self.errors))
        right, top = 1.1 * max(_MIN_INSPECTIONS, inspections[-1]), 1.2 * max(_MIN_INSPECTIONS / 2, self.errors[-1])
        frame = Frame(self, painter, Scale((0, right), "inspections", counts=True), Scale((0, top), counts=True))
        painter.setPen(QPen(ink(self, 0.5), 1, Qt.PenStyle.DotLine))
        painter.drawLine(frame.point(0, 0), frame.point(right, right))
        painter.setPen(ink(self, 0.7))
        painter.drawText(frame.box.adjusted(GAP, 2, 0, 0), Qt.AlignmentFlag.AlignLeft, "errors found")
        painter.setPen(QPen(line_colour(QColor("#d73027"), self), 2))
        painter.drawPolyline(frame.points(inspections, self.errors))


class ProgressPanel(QWidget):
    def __init__(self, model: ReviewModel) -> None:
        super().__init__()
        self._model, settings = model, model.session.settings
        self.plot, self.words, self.batch = ErrorsPlot(), paragraph(), QSpinBox()
        self.batch.setRange(0, 10**7)
        self.batch.setValue(settings.detector.batch(settings.parameters))
        self.batch.setPrefix("Every ")
        self.batch.setSuffix(" decisions")
        self.batch.setSpecialValueText("Only on request")
        self.batch.setToolTip("How often the labels are scored again with your decisions")
        self.batch.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setLayout(column(self.plot, self.words, row(KeyButton.of(model.commands.score), self.batch), margin=GAP))
        model.changed.connect(self._refresh)

    @property
    def findings(self) -> StoppingRule:
        cursor, calibrated = self._model.cursor, self._model.session.settings.detector.calibrated
        expected = float(np.nansum(1 - cursor.confidence[cursor.states.action == UNSEEN])) if calibrated else None
        return StoppingRule([inspection.wrong_pixels for inspection in cursor.history.inspections()], expected)

    def _refresh(self) -> None:
        if self.isVisible():
            findings = self.findings
            self.plot.errors = np.cumsum([0, *map(bool, findings.found)])
            self.plot.update()
            limit = texts.undecidable(self._model.cursor)
            self.words.setText(f"{findings.summary} {findings.estimate} {limit}{findings.advice}".strip())

    def showEvent(self, _: QShowEvent) -> None:
        self._refresh()
