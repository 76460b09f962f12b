"""Axes for the dock's plots. QGIS's installers share no plotting library, so these are painted."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from qgis.PyQt.QtCore import QPointF, QRectF
from qgis.PyQt.QtGui import QColor, QFont, QPainter, QPolygonF
from qgis.PyQt.QtWidgets import QWidget

from ...plugin.report.charts import round_ticks
from .basic import CENTRE, GAP, RIGHT, ink, is_dark

Span = tuple[float, float]


class Scale(NamedTuple):
    span: Span
    unit: str = ""  # written at the end of the axis
    counts: bool = False  # its ticks are whole numbers
    names: Mapping[float, str] | None = None  # in place of round numbers; empty for no ticks

    @property
    def ticks(self) -> dict[float, str]:
        low, high = self.span
        names = self.names
        if names is None:
            names = {tick: f"{tick:g}" for tick in round_ticks(low, high, min_step=int(self.counts))}
        return {tick: name for tick, name in names.items() if low <= tick <= high}


class Frame:
    """Making one paints the grid and the tick labels. It then turns values into points on the widget."""

    def __init__(self, widget: QWidget, painter: QPainter, x: Scale, y: Scale) -> None:
        painter.setFont(small_font(widget))
        self._widget, self._x, self._y = widget, x.span, y.span
        metrics, x_ticks, y_ticks = painter.fontMetrics(), x.ticks, y.ticks
        line = metrics.height()
        left = GAP + max(map(metrics.horizontalAdvance, ["0.00", *y_ticks.values()] if y_ticks else [""]))
        needed = max(map(metrics.horizontalAdvance, ["", *x_ticks.values()])) + 2
        # Names that do not fit side by side take turns on two lines.
        lines = 1 + (bool(x.names) and needed * len(x_ticks) > widget.width() - left) if x_ticks or x.unit else 0
        self.box = box = QRectF(widget.rect()).adjusted(left, line / 2 if y_ticks else 1, -GAP, -lines * (line - 2) - 4)
        painter.fillRect(box, QColor(0, 0, 0, 70) if is_dark(widget) else QColor("white"))
        below = math.inf
        for tick, text in y_ticks.items():
            down = self.point(x.span[0], tick).y()
            painter.setPen(ink(widget, 0.12))
            painter.drawLine(QPointF(box.left(), down), QPointF(box.right(), down))
            painter.setPen(ink(widget, 0.7))
            if below - down >= line - 2:
                painter.drawText(QRectF(0, down - line / 2, left - GAP, line), RIGHT, text)
                below = down
        self._label_x(painter, x_ticks, lines, x.unit)
        painter.setPen(ink(widget, 0.25))
        painter.drawRect(box)
        painter.setClipRect(box)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def _label_x(self, painter: QPainter, ticks: dict[float, str], lines: int, unit: str) -> None:
        box, metrics = self.box, painter.fontMetrics()
        end = box.right() - metrics.horizontalAdvance(unit) - GAP if unit else self._widget.width()
        free = [0.0] * lines  # from where each line is empty
        for number, (tick, text) in enumerate(ticks.items()):
            across, width = self.point(tick, self._y[0]).x(), metrics.horizontalAdvance(text)
            painter.setPen(ink(self._widget, 0.12))
            painter.drawLine(QPointF(across, box.top()), QPointF(across, box.bottom()))
            start, own = across - width / 2 if unit else min(across - width / 2, end - width), number % lines
            if start >= free[own] and start + width <= end:
                top = box.bottom() + 2 + own * (metrics.height() - 2)
                painter.setPen(ink(self._widget, 0.7))
                painter.drawText(QRectF(start, top, width + 1, metrics.height()), CENTRE, text)
                free[own] = start + width + 2
        painter.setPen(ink(self._widget, 0.7))
        painter.drawText(QRectF(box.left(), box.bottom() + 2, box.width(), metrics.height()), RIGHT, unit)

    def point(self, x: float, y: float) -> QPointF:
        return QPointF(*map(float, self._scaled(np.array(x), np.array(y))))

    def points(self, x: np.ndarray, y: np.ndarray) -> QPolygonF:
        return QPolygonF(list(map(QPointF, *(axis.tolist() for axis in self._scaled(x, y)))))

    def x_at(self, across: float) -> float:
        return self._x[0] + (across - self.box.left()) / self.box.width() * (self._x[1] - self._x[0])

    def _scaled(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (left, right), (bottom, top), box = self._x, self._y, self.box
        return (
            box.left() + (x - left) / (right - left) * box.width(),
            box.bottom() - (y - bottom) / (top - bottom) * box.height(),
        )


def padded(low: float, high: float, share: float) -> Span:
    margin = share * (high - low) or share * abs(high) or 1.0
    return float(low - margin), float(high + margin)


def small_font(widget: QWidget) -> QFont:
    font = QFont(widget.font())
    font.setPointSizeF(0.88 * widget.fontInfo().pointSizeF())
    return font


def line_colour(colour: QColor | None, widget: QWidget) -> QColor:
    """A map colour, made just dark or light enough to show as a thin line. None stands for the suspect."""
    if colour is None:
        return QColor("white" if is_dark(widget) else "black")
    lightness = max(colour.lightnessF(), 0.55) if is_dark(widget) else min(colour.lightnessF(), 0.48)
    return QColor.fromHslF(colour.hslHueF(), colour.hslSaturationF(), lightness)
