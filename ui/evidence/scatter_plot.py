"""The pixels on show among those of the classes, on the two axes that best separate the classes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPaintEvent, QPen
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ...plugin.review.contrast import separating_axes
from ..widgets.basic import LEFT, RIGHT, ink, is_dark
from ..widgets.plot import Frame, Scale, line_colour, padded
from .spectrum_plot import Series

_SHOWN = (1, 99)  # percentiles of a class, so that a stray pixel cannot squeeze the rest
_MAX_CASED = 30  # pixels; more are drawn smaller


class ScatterPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._series: Sequence[Series] = ()
        self._points: list[np.ndarray] | None = None
        self.setMinimumHeight(80)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setToolTip("Each dot is a pixel. From left to right is the direction that best separates the two classes.")

    def show_series(self, series: Sequence[Series]) -> None:
        """The classes, and last the pixels on show."""
        self._series, self._points = series, None
        self.update()

    @property
    def points(self) -> list[np.ndarray]:
        """(pixels, 2) for each series. They are worked out only once the plot is seen."""
        if self._points is None:
            classes = [each.spectra for each in self._series[:-1]]
            project = separating_axes(classes) if classes else None
            self._points = [project(each.spectra) for each in self._series] if project else []
        return self._points

    def paintEvent(self, _: QPaintEvent) -> None:
        painter = QPainter(self)
        ends = np.concatenate([np.percentile(each, _SHOWN, axis=0) for each in self.points or [np.zeros((1, 2))]])
        x, y = (Scale(padded(low, high, 0.08), names={}) for low, high in zip(ends.min(axis=0), ends.max(axis=0)))
        frame, size = Frame(self, painter, x._replace(unit=" "), y), max(3.0, min(self.width(), self.height()) / 90)
        for series, points in zip(self._series, self.points):
            colour, dots = line_colour(series.colour, self), frame.points(*points.T)
            if series.colour is not None:
                colour.setAlphaF(0.6)
                pens = [(colour, size)]
            else:
                width = size * (2 if len(points) <= _MAX_CASED else 1)
                pens = [(QColor("black" if is_dark(self) else "white"), width + 1.5), (colour, width)]
            for own, width in pens:
                painter.setPen(QPen(own, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
                painter.drawPoints(dots)
        if len(self._series) > 2:
            self._name_ends(painter, frame)

    def _name_ends(self, painter: QPainter, frame: Frame) -> None:
        painter.setClipping(False)
        painter.setPen(ink(self, 0.7))
        box, metrics = QRectF(frame.box.bottomLeft(), QPointF(frame.box.right(), self.height())), painter.fontMetrics()
        left, right = (
            metrics.elidedText(each.name, Qt.TextElideMode.ElideRight, int(0.4 * box.width()))
            for each in self._series[:2]
        )
        painter.drawText(box, LEFT, f"← {left}")
        painter.drawText(box, RIGHT, f"{right} →")
