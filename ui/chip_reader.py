"""Small pictures of the ground, drawn in the raster layer's own style on another thread."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from qgis.core import QgsRasterInterface, QgsRasterLayer, QgsRectangle
from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal
from qgis.PyQt.QtGui import QImage

_SIDE = 168  # screen pixels
_MOST_KEPT = 200
_Pipe = list[QgsRasterInterface]  # from the file to the picture


class Square(NamedTuple):
    """In its scene's CRS."""

    scene: int
    west: float
    south: float
    side: float


class ChipReader(QObject):
    ready = pyqtSignal()
    _drawn = pyqtSignal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1)
        self._pipes: list[_Pipe] = []
        self._chips: dict[Square, Future[QImage]] = {}  # the most recently wanted last
        self._drawn.connect(self.ready, Qt.ConnectionType.QueuedConnection)

    def follow(self, scenes: Sequence[QgsRasterLayer]) -> None:
        """A copy of a layer's pipe needs the layer no more, so removing one in mid-read is safe."""
        self._pipes = list(map(_copied_pipe, scenes))
        self.want([])
        self._chips.clear()

    def want(self, squares: Sequence[Square]) -> None:
        """In this order. Earlier wishes that are still waiting are dropped."""
        self._chips = {square: chip for square, chip in list(self._chips.items())[-_MOST_KEPT:] if not chip.cancel()}
        for square in squares:
            chip = self._chips.pop(square, None)
            if chip is None:
                chip = self._thread.submit(_draw, self._pipes[square.scene], square)
                chip.add_done_callback(lambda _: self._drawn.emit())
            self._chips[square] = chip

    def image(self, square: Square) -> QImage | None:
        chip = self._chips.get(square)
        return chip.result() if chip is not None and chip.done() else None

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._pipes, self._chips = [], {}  # on Windows, an open file cannot be moved


def _copied_pipe(layer: QgsRasterLayer) -> _Pipe:
    stages = layer.dataProvider(), layer.renderer(), layer.brightnessFilter(), layer.hueSaturationFilter()
    pipe = [stage.clone() for stage in stages]
    for source, stage in zip(pipe, pipe[1:]):
        stage.setInput(source)
    return pipe


def _draw(pipe: _Pipe, square: Square) -> QImage:
    extent = QgsRectangle(square.west, square.south, square.west + square.side, square.south + square.side)
    block = pipe[-1].block(1, extent, _SIDE, _SIDE)
    return block.image().copy()
