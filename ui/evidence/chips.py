"""Small pictures of the imagery, drawn on another thread, with the pixels that they are about outlined."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from qgis.core import (
    QgsContrastEnhancement,
    QgsCoordinateReferenceSystem,
    QgsGeometry,
    QgsMultiBandColorRenderer,
    QgsProject,
    QgsRasterDataProvider,
    QgsRasterInterface,
    QgsRasterLayer,
    QgsRasterProjector,
    QgsRectangle,
)
from qgis.PyQt.QtCore import QObject, QPointF, QRectF, QSize, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QFontMetrics, QImage, QPainter, QPainterPath, QPaintEvent, QPen, QTransform
from qgis.PyQt.QtWidgets import QAbstractButton, QSizePolicy

from ...plugin.layers.geometry import POLYGONS
from ..map.highlight import CASING, OUTLINE
from ..widgets.basic import GAP, draw_text, ink, tip
from ..widgets.plot import line_colour, small_font

_SIDE = 168  # screen pixels
_MAX_KEPT = 200
_KEY_WIDTH = 14  # of the stroke that ties a caption to its line in the plot


class RasterChannel(NamedTuple):
    layer: str  # its id
    band: int
    low: float
    high: float


@dataclass(frozen=True)
class Composite:
    """Red, green and blue, which may come from different rasters."""

    channels: tuple[RasterChannel, ...]
    title: str

    @property
    def layers(self) -> list[QgsRasterLayer]:
        return list(map(QgsProject.instance().mapLayer, dict.fromkeys(each.layer for each in self.channels)))

    def renderer(self, layer: str, provider: QgsRasterDataProvider) -> QgsMultiBandColorRenderer:
        """Of the channels that one raster gives. The pictures of all the rasters add up to the composite."""
        renderer = QgsMultiBandColorRenderer(
            provider, *(each.band if each.layer == layer else -1 for each in self.channels)
        )
        setters = (
            renderer.setRedContrastEnhancement,
            renderer.setGreenContrastEnhancement,
            renderer.setBlueContrastEnhancement,
        )
        for channel, set_stretch in zip(self.channels, setters):
            if channel.layer == layer:
                stretch = QgsContrastEnhancement(provider.dataType(channel.band))
                stretch.setContrastEnhancementAlgorithm(
                    QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum
                )
                stretch.setMinimumValue(channel.low)
                stretch.setMaximumValue(channel.high)
                set_stretch(stretch)
        return renderer


class Square(NamedTuple):
    """In its scene's CRS."""

    scene: str  # the id of its layer
    west: float
    south: float
    side: float
    composite: Composite | None  # None for the layer's own style


class _Source(NamedTuple):
    """Copies, so that removing the layer in mid-read is safe."""

    provider: QgsRasterDataProvider
    crs: QgsCoordinateReferenceSystem
    own_style: list[QgsRasterInterface]  # the stages from the provider to the picture


class ChipReader(QObject):
    ready = pyqtSignal()
    _drawn = pyqtSignal()

    def __init__(self, rasters: Sequence[QgsRasterLayer], parent: QObject) -> None:
        super().__init__(parent)
        self._thread, self._rasters = ThreadPoolExecutor(1), rasters
        self._context = QgsProject.instance().transformContext()
        self._sources = {each.id(): _source(each, each.dataProvider().clone()) for each in rasters}
        self._chips: dict[Square, Future[QImage]] = {}  # the most recently wanted last
        self._drawn.connect(self.ready, Qt.ConnectionType.QueuedConnection)

    def follow_styles(self) -> None:
        self._sources = {each.id(): _source(each, self._sources[each.id()].provider) for each in self._rasters}
        self._chips = {square: chip for square, chip in self._chips.items() if square.composite}

    def want(self, squares: Sequence[Square]) -> None:
        """In this order. Earlier wishes that are still waiting are dropped."""
        self._chips = {square: chip for square, chip in list(self._chips.items())[-_MAX_KEPT:] if not chip.cancel()}
        for square in squares:
            chip = self._chips.pop(square, None)
            if chip is None:
                chip = self._thread.submit(self._draw, self._sources, square)
                chip.add_done_callback(lambda _: self._drawn.emit())
            self._chips[square] = chip

    def image(self, square: Square) -> QImage | None:
        chip = self._chips.get(square)
        return chip.result() if chip is not None and chip.done() else None

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._sources, self._chips = {}, {}  # on Windows, an open file cannot be moved

    def _draw(self, sources: dict[str, _Source], square: Square) -> QImage:
        extent = QgsRectangle(square.west, square.south, square.west + square.side, square.south + square.side)
        scene, composite = sources[square.scene], square.composite
        if composite is None:
            return _picture([scene.provider, *scene.own_style], extent)
        pictures = []
        for layer in dict.fromkeys(each.layer for each in composite.channels):
            provider, crs, _ = sources[layer]
            stages = [provider, composite.renderer(layer, provider)]
            if crs != scene.crs:
                stages.append(QgsRasterProjector())
                stages[-1].setCrs(crs, scene.crs, self._context)
            pictures.append(_picture(stages, extent))
        painter = QPainter(pictures[0])
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Plus)
        for picture in pictures[1:]:
            painter.drawImage(0, 0, picture)
        painter.end()
        return pictures[0]


def _source(layer: QgsRasterLayer, provider: QgsRasterDataProvider) -> _Source:
    stages = layer.renderer(), layer.brightnessFilter(), layer.hueSaturationFilter()
    return _Source(provider, layer.crs(), [stage.clone() for stage in stages])


def _picture(stages: Sequence[QgsRasterInterface], extent: QgsRectangle) -> QImage:
    for source, stage in zip(stages, stages[1:]):
        stage.setInput(source)
    block = stages[-1].block(1, extent, _SIDE, _SIDE)
    return block.image().copy()


class Chip(NamedTuple):
    square: Square
    outline: QgsGeometry  # in the same CRS
    caption: str
    help_text: str
    colour: QColor | None = None  # None for the pixels on show
    style: Qt.PenStyle = Qt.PenStyle.SolidLine  # of its line in the plot


class ChipView(QAbstractButton):
    def __init__(self, reader: ChipReader, shorten: Callable[[str, QFontMetrics, int], str]) -> None:
        super().__init__()
        self._reader, self._shorten = reader, shorten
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
        if chip and chip.outline.type() == POLYGONS:
            # In a unit square, since Qt paints poorly at map coordinates.
            _, west, south, side, _ = chip.square
            shape = QgsGeometry(chip.outline)
            shape.transform(QTransform(1 / side, 0, 0, -1 / side, -west / side, 1 + south / side))
            self._path = shape.constGet().asQPainterPath()
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        if self.chip is None:
            return
        painter, chip = QPainter(self), self.chip
        painter.setFont(small_font(self))
        metrics = painter.fontMetrics()
        line = metrics.height() + 1
        side = min(self.width(), self.height() - line)
        box = QRectF((self.width() - side) // 2, 0, side, side)
        painter.fillRect(box, ink(self, 0.1))
        image = self._reader.image(chip.square)
        if image is not None:
            painter.drawImage(box, image)

        caption = self._shorten(chip.caption, metrics, self.width() - _KEY_WIDTH - GAP)
        left = max(0.0, (self.width() - metrics.horizontalAdvance(caption) - _KEY_WIDTH - GAP) / 2)
        painter.setPen(QPen(line_colour(chip.colour, self), 1.6, chip.style, Qt.PenCapStyle.FlatCap))
        painter.drawLine(QPointF(left, side + line // 2 + 1), QPointF(left + _KEY_WIDTH, side + line // 2 + 1))
        painter.setPen(ink(self))
        start = left + _KEY_WIDTH + GAP - 1
        draw_text(painter, QRectF(start, side + 1, self.width() - start + 1, line), caption)

        painter.setClipRect(box)
        path = QTransform(side, 0, 0, side, box.left(), box.top()).map(self._path)
        painter.strokePath(path.translated(1, 1), QPen(CASING, 1))  # a shadow hides less than a casing
        painter.strokePath(path, QPen(OUTLINE if chip.colour is None else QColor("white"), 1))
