"""The marks and axes that charts are made of. Every text is escaped."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from .page import Chart

INK, GRID = "#1d232a", "#e1e6ea"
LETTER = 7.2  # a generous width of one character
_MOST_LETTERS = 34
_MOST_TICKS = 6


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

    def text(self, x: float, y: float, text: str, anchor: str = "start", fill: str = INK, turn: int = 0) -> None:
        """Centred on `y`."""
        self._text(x, y, escape(text), anchor, fill, turn)

    def name(self, x: float, y: float, text: str, anchor: str = "start", turn: int = 0) -> None:
        """A long name loses its middle, since map units often differ only at the end. Hovering shows all of it."""
        half = _MOST_LETTERS // 2
        short = escape(f"{text[:half]}…{text[1 - half :]}") + _tip(text) if len(text) > _MOST_LETTERS else escape(text)
        self._text(x, y, short, anchor, INK, turn)

    def chart(self) -> Chart:
        size = f'width="{self._width}" height="{self._height}" viewBox="0 0 {self._width} {self._height}"'
        return Chart(f'<svg role="img" {size}>{"".join(self._marks)}</svg>')

    def _text(self, x: float, y: float, markup: str, anchor: str, fill: str, turn: int) -> None:
        turned = f' transform="rotate({turn} {x:.1f} {y:.1f})"' if turn else ""
        place = f'x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"'
        self._marks.append(f'<text {place} fill="{fill}"{turned}>{markup}</text>')


def room_for(names: Sequence[str]) -> float:
    return LETTER * min(max(map(len, names), default=0), _MOST_LETTERS) + 12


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


def round_ticks(low: float, high: float, least_step: float = 0) -> list[float]:
    """A few round values that span the range."""
    high = high if high > low else low + 1
    rough = max((high - low) / _MOST_TICKS, least_step)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * unit for factor in (1, 2, 5, 10) if factor * unit >= rough * (1 - 1e-9))
    return [round(n * step, 12) for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _tip(text: str) -> str:
    return f"<title>{escape(text)}</title>" if text else ""
