"""One chip with its caption. The pixels that it is about are outlined."""

from __future__ import annotations

from typing import NamedTuple

from qgis.core import QgsGeometry
from qgis.PyQt.QtCore import QPointF, QRectF, QSize, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen, QTransform
from qgis.PyQt.QtWidgets import QAbstractButton, QSizePolicy

from .chip_reader import ChipReader, Square
from .map_marks import CASING, OUTLINE
from .plot import line_colour, small_font
from .widgets import GAP, NAME_CUT, draw_text, ink, tip

_KEY_WIDTH = 14  # of the stroke that ties a caption to its line in the plot


class Chip(NamedTuple):
    square: Square
    outline: QgsGeometry  # in the same CRS
    caption: str
    help_text: str
    colour: QColor | None = None  # None for the suspect
    dashed: bool = False


class ChipView(QAbstractButton):
    def __init__(self, reader: ChipReader) -> None:
        super().__init__()
        self._reader = reader
        self.chip: Chip | None = None
        self._path = QPainterPath()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        reader.ready.connect(self.update)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 48 + self.fontMetrics().height())

    def show_chip(self, chip: Chip | None) -> None:
        self.chip, self._path = chip, QPainterPath()
        self.setToolTip(tip(chip.help_text) if chip else "")
        if chip:
            # In a unit square, since Qt paints poorly at map coordinates.
            _, west, south, side = chip.square
            shape = QgsGeometry(chip.outline)
            shape.transform(QTransform(1 / side, 0, 0, -1 / side, -west / side, 1 + south / side))
            self._path = shape.constGet().asQPainterPath()
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        if self.chip is None:
            return
        painter, chip = QPainter(self), self.chip
        painter.setFont(small_font(self))
        line = painter.fontMetrics().height() + 2
        side = min(self.width(), self.height() - line)
        box = QRectF((self.width() - side) // 2, 0, side, side)
        painter.fillRect(box, ink(self, 0.1))
        image = self._reader.image(chip.square)
        if image is not None:
            painter.drawImage(box, image)

        left = max(0.0, min(box.left(), self.width() - painter.fontMetrics().horizontalAdvance(chip.caption) - 20))
        colour = line_colour(chip.colour, self)
        painter.setPen(QPen(colour, 3, Qt.PenStyle.DotLine if chip.dashed else Qt.PenStyle.SolidLine))
        painter.drawLine(QPointF(left + 1, side + line / 2 + 1), QPointF(left + _KEY_WIDTH - 1, side + line / 2 + 1))
        painter.setPen(ink(self))
        start = left + _KEY_WIDTH + GAP
        draw_text(painter, QRectF(start, side + 1, self.width() - start, line), chip.caption, NAME_CUT)

        painter.setClipRect(box)
        path = QTransform(side, 0, 0, side, box.left(), box.top()).map(self._path)
        painter.strokePath(path.translated(1, 1), QPen(CASING, 1))  # a shadow hides less than a casing
        painter.strokePath(path, QPen(OUTLINE if chip.colour is None else QColor("white"), 1))
