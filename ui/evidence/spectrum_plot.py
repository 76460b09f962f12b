"""The suspect's spectrum against the envelopes of the classes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from math import dist
from typing import NamedTuple

import numpy as np
from qgis.PyQt.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, pyqtSignal
from qgis.PyQt.QtGui import QBrush, QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ...plugin.data.read.bands import Band
from ...plugin.review.spectra import Axis, Spectra, SpectrumView, plotted_range
from ..widgets.basic import GAP, ink
from ..widgets.plot import Frame, Scale, Span, line_colour, padded

_MIN_BANDS = 3  # in a zoomed plot
_MAX_DOTTED = 30  # with more bands, dots would hide the line
_MIN_DRAG = 6  # screen pixels
_WHEEL_ZOOM = 0.75
_MAX_NAME = 8  # letters
_HELP = (
    "The line is the median of the outlined pixels, and each band of colour is the middle 80% of a class. "
    "Grey stripes are bands that are not used. Drag or scroll to zoom, and double-click to go back."
)
_ALIKE = 90  # a distance in RGB, below which two washes cannot be told apart


class Series(NamedTuple):
    spectra: np.ndarray
    colour: QColor | None = None  # None for the pixels on show
    style: Qt.PenStyle = Qt.PenStyle.SolidLine
    name: str = ""


def band_name(bands: Sequence[Band], index: int) -> str:
    """As its file names it. A file of one band, such as K.tif, has its layer's name. Empty where it has neither."""
    band = bands[index]
    alone = sum(each.raster == band.raster for each in bands) == 1
    return band.short_name or (band.name.removesuffix(f" band {band.number}") if alone else "")


def band_title(bands: Sequence[Band], index: int) -> str:
    name, wavelength = band_name(bands, index), bands[index].wavelength
    if not wavelength:
        return name or f"band {index + 1}"
    return f"{name} ({wavelength:.0f} nm)" if name else f"{wavelength:.0f} nm"


class SpectrumPlot(QWidget):
    zoomed = pyqtSignal(bool)

    spectra: Spectra

    def __init__(self) -> None:
        super().__init__()
        self.view = SpectrumView.VALUES
        self._bands: Sequence[Band] = ()
        self._used: Sequence[int] = ()
        self._series: Sequence[Series] = ()
        self.envelopes: list[np.ndarray] = []
        self._zoom: Span | None = None
        self._frame: Frame | None = None
        self._pressed: float | None = None
        self._hover: float | None = None
        self.setMouseTracking(True)
        self.setMinimumHeight(80)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setToolTip(_HELP)

    def set_bands(self, bands: Sequence[Band], used: Sequence[int], typical: np.ndarray) -> None:
        """`used` holds the band of each column of the spectra, and `typical` some spectra of every class."""
        self._zoom = self._zoom if used == self._used else None
        self._bands, self._used, self._series = bands, used, ()
        self.spectra = Spectra([band.wavelength for band in bands], used, typical)

    @property
    def band_names(self) -> dict[float, str] | None:
        """For the ticks of an axis that has no wavelengths, if its bands are few and have names."""
        axis = self.axis
        if axis.in_nanometres or len(axis.x) > _MAX_DOTTED:
            return None
        names = {x: band_name(self._bands, int(x) - 1) for x in np.arange(axis.x[0], axis.x[-1] + 1).tolist()}
        start = len(os.path.commonprefix(list(names.values()))) * (len(names) > 1)  # as in “LC08_…_B4”
        cut = {x: name[start * (start > _MAX_NAME) :][:_MAX_NAME] or f"{x:.0f}" for x, name in names.items()}
        return cut if any(names.values()) else None

    @property
    def axis(self) -> Axis:
        whole = self.spectra.axis(self.view)
        return whole.between(*self._zoom) if self._zoom else whole

    def show_series(self, series: Sequence[Series]) -> None:
        self._series = series
        self.envelopes = [self.spectra.envelope(each.spectra, self.view, self.axis) for each in series]
        self.update()

    def set_view(self, view: SpectrumView) -> None:
        same_axis = self.spectra.axis(view) is self.spectra.axis(self.view)
        self.view = view
        self.zoom(self._zoom if same_axis else None)

    def zoom(self, span: Span | None) -> None:
        """It stays from suspect to suspect, so that one absorption can be followed."""
        whole = self.spectra.axis(self.view)
        inside = len(whole.between(*span).x) if span else len(whole.x)
        if inside >= _MIN_BANDS or span is None:
            self._zoom = None if span is None or (span[0] <= whole.x[0] and span[1] >= whole.x[-1]) else span
            self.zoomed.emit(self._zoom is not None)
        self.show_series(self._series)

    def paintEvent(self, _: QPaintEvent) -> None:
        painter, axis, names = QPainter(self), self.axis, self.band_names
        unit = "" if names else "nm" if axis.in_nanometres else "band"
        x = Scale(padded(axis.x[0], axis.x[-1], 0.04), unit, counts=not axis.in_nanometres, names=names)
        low, high = padded(*plotted_range(self.envelopes), 0.06) if self.envelopes else (0.0, 1.0)
        frame = self._frame = Frame(self, painter, x, Scale((low, high), names=None if self.envelopes else {}))
        for left, right in axis.unused.tolist():
            painter.fillRect(QRectF(frame.point(left, high), frame.point(right, low)), ink(self, 0.1))
        for series, envelope in zip(self._series, self.envelopes):
            # Qt is slow to paint lines that end far outside.
            self._draw(painter, frame, series, np.clip(envelope, 2 * low - high, 2 * high - low))
        if self._hover is not None and self.envelopes:
            self._draw_pointer(painter, frame, self._hover)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.pos().x()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hover = event.pos().x()
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        start, self._pressed = self._pressed, None
        if self._frame and start is not None and abs(event.pos().x() - start) >= _MIN_DRAG:
            low, high = sorted(map(self._frame.x_at, (start, event.pos().x())))
            self.zoom((low, high))

    def mouseDoubleClickEvent(self, _: QMouseEvent) -> None:
        self.zoom(None)

    def leaveEvent(self, _: QEvent) -> None:
        self._hover = None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._frame:
            centre, factor = self._frame.x_at(event.position().x()), _WHEEL_ZOOM ** (event.angleDelta().y() / 120)
            low, high = self._zoom or self.axis.x[[0, -1]]
            self.zoom((centre + factor * (low - centre), centre + factor * (high - centre)))

    def _draw(self, painter: QPainter, frame: Frame, series: Series, envelope: np.ndarray) -> None:
        axis = self.axis
        colour = line_colour(series.colour, self)
        wash = QColor(colour)
        dashed = series.style != Qt.PenStyle.SolidLine
        hatched = dashed and _alike(colour, line_colour(self._series[0].colour, self))
        wash.setAlphaF(0.7 if hatched else 0.25)
        known = np.flatnonzero(np.isfinite(envelope).all(axis=0))
        for own in np.split(known, np.flatnonzero((np.diff(axis.stretch[known]) > 0) | (np.diff(known) > 1)) + 1):
            x, (low, middle, high) = axis.x[own], envelope[:, own]
            line, dense = frame.points(x, middle), len(axis.x) > _MAX_DOTTED
            if series.colour is not None:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing, not dense)
                painter.setPen(QPen(wash, GAP) if len(own) == 1 else QPen(Qt.PenStyle.NoPen))
                painter.setBrush(QBrush(wash, Qt.BrushStyle.BDiagPattern if hatched else Qt.BrushStyle.SolidPattern))
                painter.drawPolygon(frame.points(np.r_[x, x[::-1]], np.r_[low, high[::-1]]))
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            # On a jagged spectrum, Qt takes 20 times as long over one wide line as over a hairline or over pieces.
            style = series.style
            if dashed and dense:
                painter.setPen(QPen(colour, 0, style))
                painter.drawPolyline(line)
            elif len(own) > 1:
                painter.setPen(QPen(colour, 1.6 if series.colour is None else 1.2, style, Qt.PenCapStyle.RoundCap))
                points = list(line)
                painter.drawLines(list(map(QLineF, points, points[1:])))
            if len(own) == 1 or (series.colour is None and not dense):
                painter.setPen(QPen(colour, 4.5, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
                painter.drawPoints(line)

    def _draw_pointer(self, painter: QPainter, frame: Frame, across: float) -> None:
        box, axis = frame.box, self.axis
        if self._pressed is not None:
            painter.fillRect(QRectF(self._pressed, box.top(), across - self._pressed, box.height()), ink(self, 0.15))
        band = int(np.abs(axis.x - frame.x_at(across)).argmin())
        at = frame.point(axis.x[band], 0).x()
        painter.setPen(ink(self, 0.4))
        painter.drawLine(QPointF(at, box.top()), QPointF(at, box.bottom()))
        where = band_title(self._bands, self._used[axis.columns[band]])
        side = Qt.AlignmentFlag.AlignLeft if at > box.center().x() else Qt.AlignmentFlag.AlignRight
        painter.setPen(ink(self))
        painter.drawText(box.adjusted(GAP, 2, -GAP, 0), side, f"{where}: {self.envelopes[-1][1, band]:.4g}")


def _alike(one: QColor, other: QColor) -> bool:
    return dist(one.getRgb(), other.getRgb()) < _ALIKE
