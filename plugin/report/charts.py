"""Charts as inline SVG. A `form` is a format such as ".0%". NaN is left blank."""

from __future__ import annotations

import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from .colours import colour
from .page import Chart, number

INK, GRID = "#1d232a", "#e1e6ea"
LETTER = 7.2  # a generous width of one character
_MAX_LETTERS = 34
_MAX_TICKS = 6
_LEFT, _TOP, _RIGHT, _BOTTOM = 74, 12, 600, 270  # the plot area of a histogram or of lines
_BAR_LENGTH = 460
_ROW = 20
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")  # so that colour alone never tells lines apart
_MAX_DOTS, _MAX_NAMES = 12, 30
_LIGHT, _DARK = np.array([240, 245, 250]), np.array([8, 64, 129])


class Drawing:
    def __init__(self, width: float, height: float) -> None:
        self._width, self._height = math.ceil(width), math.ceil(height)
        self._marks: list[str] = []

    def box(self, x: float, y: float, width: float, height: float, fill: str, tip: str = "") -> None:
        place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
        self._marks.append(f'<rect {place} fill="{fill}">{_tip(tip)}</rect>')

    def dot(self, x: float, y: float, fill: str, tip: str = "") -> None:
        self._marks.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="{fill}">{_tip(tip)}</circle>')

    def line(self, points: Sequence[tuple[float, float]], stroke: str, width: float = 1, dashes: str = "none") -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        pen = f'stroke="{stroke}" stroke-width="{width}" stroke-dasharray="{dashes}"'
        self._marks.append(f'<polyline points="{path}" fill="none" {pen}/>')

    def image(self, x: float, y: float, width: float, height: float, png: bytes) -> None:
        place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" preserveAspectRatio="none"'
        self._marks.append(f'<image {place} xlink:href="data:image/png;base64,{b64encode(png).decode()}"/>')

    def text(self, x: float, y: float, text: str, anchor: str = "start", fill: str = INK, turn: int = 0) -> None:
        """Centred on `y`."""
        self._text(x, y, escape(text), anchor, fill, turn)

    def name(self, x: float, y: float, text: str, anchor: str = "start", turn: int = 0) -> None:
        """A long name loses its middle, since map units often differ only at the end. Hovering shows all of it."""
        half = _MAX_LETTERS // 2
        short = escape(f"{text[:half]}…{text[1 - half :]}") + _tip(text) if len(text) > _MAX_LETTERS else escape(text)
        self._text(x, y, short, anchor, INK, turn)

    def chart(self) -> Chart:
        size = f'width="{self._width}" height="{self._height}" viewBox="0 0 {self._width} {self._height}"'
        return Chart(f'<svg role="img" {size}>{"".join(self._marks)}</svg>')

    def _text(self, x: float, y: float, markup: str, anchor: str, fill: str, turn: int) -> None:
        turned = f' transform="rotate({turn} {x:.1f} {y:.1f})"' if turn else ""
        place = f'x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"'
        self._marks.append(f'<text {place} fill="{fill}"{turned}>{markup}</text>')


def room_for(names: Sequence[str]) -> float:
    return LETTER * min(max(map(len, names), default=0), _MAX_LETTERS) + 12


@dataclass(frozen=True)
class Axis:
    """Call it with a value for its position in the drawing."""

    ticks: Sequence[float]  # the first and the last are its ends
    start: float
    end: float
    log: bool = False

    def __call__(self, value: float) -> float:
        low, high, at = (math.log(v) if self.log else v for v in (self.ticks[0], self.ticks[-1], value))
        return self.start + (self.end - self.start) * ((at - low) / (high - low) if high > low else 0.5)


def round_ticks(low: float, high: float, min_step: float = 0) -> list[float]:
    """A few round values that span the range."""
    high = high if high > low else low + 1
    rough = max((high - low) / _MAX_TICKS, min_step)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * unit for factor in (1, 2, 5, 10) if factor * unit >= rough * (1 - 1e-9))
    return [round(n * step, 12) for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _tip(text: str) -> str:
    return f"<title>{escape(text)}</title>" if text else ""


def bars(names: Sequence[str], values: ArrayLike | Mapping[str, ArrayLike], form: str = ",.0f") -> Chart:
    """One horizontal bar for each name. With a mapping, one for each name and series, and a legend."""
    series = values if isinstance(values, Mapping) else {"": values}
    table = np.array(list(series.values()), float).reshape(len(series), len(names))
    left, thick = room_for(names), 16 if len(series) == 1 else 13
    top = _ROW * len(series) + 6 if isinstance(values, Mapping) else 0
    pitch = thick * len(series) + 7
    drawing = Drawing(left + _BAR_LENGTH + 90, top + pitch * len(names) + 4)
    longest = table[~np.isnan(table)].max(initial=0) or 1
    for index, (title, own) in enumerate(zip(series, table)):
        if top:
            drawing.box(left, _ROW * index + 4, 12, 12, colour(index))
            drawing.name(left + 18, _ROW * index + 10, title)
        for row, value in enumerate(own):
            y, length = top + pitch * row + thick * index + 4, _BAR_LENGTH * max(np.nan_to_num(value), 0) / longest
            drawing.box(left, y, length, thick - 1, colour(index))
            drawing.text(left + length + 5, y + thick / 2, number(value, form))
    for row, name in enumerate(names):
        drawing.name(left - 8, top + pitch * (row + 0.5), name, "end")
    return drawing.chart()


def histogram(
    values: ArrayLike,
    x_title: str,
    y_title: str = "Pixels",
    *,
    span: tuple[float, float] = (0, 1),
    bins: int = 20,
    mark: float | None = None,
) -> Chart:
    """`mark` draws a dashed line, as for a threshold. Each bar shows its count, since the short ones often matter."""
    counts, edges = np.histogram(np.asarray(values), bins, span)
    x = Axis(round_ticks(*span), _LEFT, _RIGHT)
    y = Axis(round_ticks(0, 1.08 * counts.max(), 1), _BOTTOM, _TOP)
    drawing = _frame(x, y, x_title, y_title, "g", ",.0f")
    for count, low, high in zip(counts.tolist(), edges, edges[1:]):
        if count:
            tall = max(_BOTTOM - y(count), 1)
            tip = f"{low:g} to {high:g}: {count:,}"
            drawing.box(x(low), _BOTTOM - tall, x(high) - x(low) - 1, tall, colour(0), tip)
            drawing.text(x((low + high) / 2), _BOTTOM - tall - 8, _brief(count), "middle")
    if mark is not None:
        drawing.line([(x(mark), _TOP), (x(mark), _BOTTOM)], colour(5), 2, _DASHES[1])
    return drawing.chart()


def matrix(
    rows: Sequence[str],
    columns: Sequence[str],
    values: ArrayLike,
    form: str = ",.0f",
    *,
    row_title: str = "",
    column_title: str = "",
) -> Chart:
    """Darker is larger, and 0 is blank. Where the cells are too small for their values, hovering shows them."""
    table = np.nan_to_num(np.asarray(values, float).reshape(len(rows), len(columns)))
    left, top = room_for(rows) + _ROW, 0.87 * room_for(columns) + _ROW + 6
    largest = table.max(initial=0) or 1
    needed = LETTER * len(number(largest, form)) + 4
    wide = float(np.clip(620 / max(len(columns), 1), 15, max(56, needed)))
    tall = min(wide, 28)
    width, height = wide * len(columns), tall * len(rows)
    drawing = Drawing(left + width + room_for(columns) / 2, top + max(height, LETTER * len(row_title)) + 2)
    drawing.text(left, 8, column_title)
    drawing.text(8, top, row_title, "end", turn=-90)
    drawing.box(left, top, width, height, "#fafbfc")
    for index, name in enumerate(columns):
        drawing.name(left + wide * (index + 0.5), top - 6, name, turn=-60)
        drawing.line([(left + wide * index, top), (left + wide * index, top + height)], GRID)
    for index, name in enumerate(rows):
        drawing.name(left - 6, top + tall * (index + 0.5), name, "end")
        drawing.line([(left, top + tall * index), (left + width, top + tall * index)], GRID)
    for row, column in np.argwhere(table > 0):
        x, y, shown = left + wide * column, top + tall * row, number(table[row, column], form)
        depth = np.sqrt(table[row, column] / largest)
        fill = "#" + "".join(f"{round(channel):02x}" for channel in _LIGHT + depth * (_DARK - _LIGHT))
        drawing.box(x, y, wide, tall, fill, f"{rows[row]} → {columns[column]}: {shown}")
        if wide >= needed:
            drawing.text(x + wide / 2, y + tall / 2, shown, "middle", "#fff" if depth > 0.55 else INK)
    return drawing.chart()


def lines(
    x_values: ArrayLike,
    series: Mapping[str, ArrayLike],
    x_title: str,
    y_title: str,
    *,
    x_form: str = "g",
    y_form: str = ",g",
    log_x: bool = False,
    x_names: Sequence[str] = (),
) -> Chart:
    """Each series has one value for each of `x_values`, which ascend. A few of those may be shown by name."""
    along = np.asarray(x_values, float)
    table = np.array(list(series.values()), float).reshape(len(series), len(along))
    known = table[np.isfinite(table)] if np.isfinite(table).any() else np.zeros(1)
    few = len(along) <= (_MAX_NAMES if x_names else _MAX_DOTS)
    x = Axis(along.tolist() if few or log_x else round_ticks(along[0], along[-1]), _LEFT, _RIGHT, log_x)
    ticks = round_ticks(known.min() if known.max() > known.min() else min(0, known.min()), known.max())
    y = Axis(ticks, _BOTTOM, _TOP)
    drawing = _frame(x, y, x_title, y_title, x_form, y_form, legend=list(series), x_names=x_names if few else ())
    for index, (name, own) in enumerate(zip(series, table)):
        pen = colour(index), 2, _DASHES[index % len(_DASHES)]
        points = [(at, value) for at, value in zip(along, own) if np.isfinite(value)]
        drawing.line([(x(at), y(value)) for at, value in points], *pen)
        for at, value in points if few else ():
            drawing.dot(x(at), y(value), colour(index), f"{name}: {number(value, y_form)}")
        level = _TOP + _ROW * index + 6
        drawing.line([(_RIGHT + 20, level), (_RIGHT + 50, level)], *pen)
        drawing.name(_RIGHT + 56, level, name)
    return drawing.chart()


def _frame(
    x: Axis,
    y: Axis,
    x_title: str,
    y_title: str,
    x_form: str,
    y_form: str,
    legend: Sequence[str] = (),
    x_names: Sequence[str] = (),
) -> Drawing:
    below = _BOTTOM + (0.7 * room_for(x_names) if x_names else 0)
    drawing = Drawing(_RIGHT + 50 + room_for(legend), max(below + 46, _TOP + _ROW * len(legend)))
    for tick in y.ticks:
        drawing.line([(_LEFT, y(tick)), (_RIGHT, y(tick))], GRID)
        drawing.text(_LEFT - 6, y(tick), format(tick, y_form), "end")
    for tick, name in zip(x.ticks, x_names or [format(tick, x_form) for tick in x.ticks]):
        drawing.line([(x(tick), _BOTTOM), (x(tick), _BOTTOM + 4)], INK)
        drawing.text(x(tick), _BOTTOM + 14, name, "end" if x_names else "middle", turn=-45 if x_names else 0)
    drawing.line([(_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)], INK)
    drawing.text((_LEFT + _RIGHT) / 2, below + 35, x_title, "middle")
    drawing.text(8, (_TOP + _BOTTOM) / 2, y_title, "middle", turn=-90)
    return drawing


def _brief(count: int) -> str:
    return str(count) if count < 1_000 else f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.0f}M"
