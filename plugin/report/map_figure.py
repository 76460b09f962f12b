"""A class map as a figure, with its legend and a scale bar."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .charts import GRID, INK, Drawing, room_for, round_ticks
from .page import Chart

_WIDTH, _HEIGHT = 620, 560
_ROW = 20
_MAX_LEGEND_ROWS = 40


@dataclass(frozen=True)
class MapPreview:
    cells: np.ndarray  # (rows, columns): an index into `colours`, or -1 for no class
    colours: Mapping[str, str]  # by class name, as #rrggbb
    aspect: float  # a cell's width over its height, on the ground
    metres: float  # a cell's width; NaN where it is not known
    numbered: Sequence[tuple[float, float]] = ()  # the rows and columns of places to number from 1; NaN to skip one


def map_figure(preview: MapPreview) -> Chart:
    rows, columns = preview.cells.shape
    zoom = min(_WIDTH / (columns * preview.aspect), _HEIGHT / rows)
    width, height = zoom * columns * preview.aspect, zoom * rows
    names = list(preview.colours) if len(preview.colours) <= _MAX_LEGEND_ROWS else []
    drawing = Drawing(max(width + 40 + room_for(names), 200), max(height + 34, _ROW * len(names)))
    palette = bytes.fromhex("".join(each[1:] for each in ("#ffffff", *preview.colours.values())))
    sharp = int(np.clip(2 * zoom, 1, 16))  # browsers would blur the cells of a small map
    drawing.image(1, 1, width, height, _png((preview.cells + 1).repeat(sharp, axis=0).repeat(sharp, axis=1), palette))
    drawing.line([(1, 1), (width + 1, 1), (width + 1, height + 1), (1, height + 1), (1, 1)], GRID)
    for rank, (row, column) in reversed(list(enumerate(preview.numbered, 1))):
        if not np.isnan(row):
            x, y = min(zoom * preview.aspect * column + 7, width - 16), max(zoom * row - 18, 1)
            drawing.line([(1 + zoom * preview.aspect * column, 1 + zoom * row), (x + 4, y + 10)], INK)
            drawing.box(x, y, 17, 14, INK)
            drawing.text(x + 8.5, y + 7, str(rank), "middle", "#fff")
    for index, name in enumerate(names):
        drawing.box(width + 18, _ROW * index + 2, 14, 14, preview.colours[name])
        drawing.name(width + 38, _ROW * index + 9, name)
    if preview.metres > 0:
        metres, level = round_ticks(0, preview.metres * columns)[1], height + 22
        end = 1 + width * metres / (preview.metres * columns)
        drawing.line([(1, level - 6), (1, level), (end, level), (end, level - 6)], INK, 1.5)
        drawing.text(end + 8, level - 3, f"{metres / 1000:,g} km" if metres >= 1000 else f"{metres:g} m")
    return drawing.chart()


def _png(index: np.ndarray, palette: bytes) -> bytes:
    """With a palette where that can hold the colours, since it is a third of the size."""
    (height, width), paletted = index.shape, len(palette) <= 3 * 256
    values = index.astype(np.uint8) if paletted else np.frombuffer(palette, np.uint8).reshape(-1, 3)[index]
    lines = np.insert(values.reshape(height, -1), 0, 0, axis=1)  # each starts with its filter, which is none
    head = b"IHDR" + struct.pack(">2I5B", width, height, 8, 3 if paletted else 2, 0, 0, 0)
    chunks = head, *[b"PLTE" + palette] * paletted, b"IDAT" + zlib.compress(lines.tobytes(), 1), b"IEND"
    framed = (struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
