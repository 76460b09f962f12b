"""One HTML file that needs nothing beside it. Every text given to it is escaped."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from configparser import ConfigParser
from dataclasses import dataclass
from datetime import date
from html import escape
from numbers import Integral, Real
from pathlib import Path

import numpy as np

_STYLE = """
body { font: 15px/1.5 "Segoe UI", system-ui, sans-serif; color: #1d232a; background: #fff;
  max-width: 920px; margin: 0 auto; padding: 24px 20px 60px; overflow-wrap: break-word }
h1 { font-size: 26px; margin: 0 0 4px }
h2 { font-size: 19px; margin: 36px 0 8px; padding-bottom: 4px; border-bottom: 1px solid #d9dee3 }
.quiet, figcaption { color: #56616c }
.note { background: #fdf4e0; border-left: 4px solid #e69f00; padding: 8px 12px }
.facts div { display: inline-block; vertical-align: top; background: #f1f5f8; border-radius: 6px;
  padding: 10px 16px; margin: 8px 8px 0 0; color: #56616c }
.facts b { display: block; font-size: 22px; color: #1d232a }
.wide { overflow-x: auto }
table { border-collapse: collapse; margin: 12px 0 }
th, td { padding: 5px 12px; text-align: left; vertical-align: top; border-bottom: 1px solid #e6eaee }
th { background: #f1f5f8; vertical-align: bottom }
.number { text-align: right; font-variant-numeric: tabular-nums }
td.number { white-space: nowrap }
.matrix th, .matrix td { padding: 4px 7px; font-size: 13px; text-align: right; white-space: nowrap }
.matrix .axis { text-align: center }
.matrix .name { text-align: left; white-space: normal; font-weight: normal; min-width: 6em }
.matrix .total { background: #f1f5f8 }
.dense th, .dense td { padding: 3px 3px; font-size: 11px }
@media print { body { font-size: 12px; padding: 0; print-color-adjust: exact; -webkit-print-color-adjust: exact }
  h2 { break-after: avoid } tr { break-inside: avoid } .wide { overflow: visible } }
figure { margin: 16px 0; break-inside: avoid }
figcaption { font-size: 13px }
svg { max-width: 100%; height: auto; font-size: 12px; fill: #1d232a }
"""
_MAX_HEADER_LETTERS = 80  # of all the columns of a matrix together
_MAX_ROOMY_COLUMNS = 12


@dataclass(frozen=True)
class Chart:
    svg: str  # markup, with its texts already escaped


class Number(str):
    """A number that is already formatted. Its table column is aligned to the right."""


def number(value: float | None, form: str = "") -> Number:
    """With a format such as ".1%". None and NaN are a dash."""
    if value is None or value != value:
        return Number("–")
    return Number(format(value, form or ("," if isinstance(value, Integral) else ",.2f")))


def made_today() -> str:
    """The version and the date, for a report that will be filed."""
    metadata = ConfigParser(interpolation=None)
    metadata.read(Path(__file__).parents[2] / "metadata.txt", "utf-8")
    return f"Made with Second Opinion {metadata['general']['version']} on {date.today().isoformat()}."


class Page:
    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]
        if subtitle:
            self._parts.append(f'<p class="quiet">{escape(subtitle)}</p>')

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def note(self, text: str) -> None:
        """A paragraph that stands out, for a warning."""
        self._parts.append(f'<p class="note">{escape(text)}</p>')

    def facts(self, facts: Mapping[str, object]) -> None:
        """A row of headline figures, each above its caption."""
        tiles = (f"<div><b>{escape(_shown(value))}</b>{escape(caption)}</div>" for caption, value in facts.items())
        self._parts.append(f'<div class="facts">{"".join(tiles)}</div>')

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Cells are texts, numbers or None. Pass a number through `number` to choose its format."""
        cells = [[_shown(value) for value in row] for row in rows]
        numeric = [bool(cells) and all(isinstance(row[i], Number) for row in cells) for i in range(len(headers))]
        styles = [' class="number"' if right else "" for right in numeric]

        def line(tag: str, texts: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}{s}>{escape(text)}</{tag}>" for s, text in zip(styles, texts)) + "</tr>\n"

        body = "".join(line("td", row) for row in cells)
        self._parts.append(f'<div class="wide"><table>{line("th", headers)}{body}</table></div>')

    def confusion_matrix(
        self, classes: Sequence[str], table: np.ndarray, form: str, *, row_title: str, column_title: str
    ) -> None:
        """With totals. A cell is shaded by its share of the row. Long names give way to letters above the columns."""
        lettered = sum(map(len, classes)) > _MAX_HEADER_LETTERS and max(map(len, classes)) > 3
        heads = [_letters(index) for index in range(len(classes))] if lettered else classes

        def cells(values: Iterable[float], style: str = 'class="total"') -> str:
            return "".join(f"<td {style}>{format(value, form) if value else '·'}</td>" for value in values)

        lines = [
            f'<th rowspan="2" class="name"><b>{escape(row_title)}</b></th>'
            f'<th colspan="{len(classes)}" class="axis">{escape(column_title)}</th><th rowspan="2">Total</th>',
            "".join(f'<th title="{escape(name)}">{escape(head)}</th>' for name, head in zip(classes, heads)),
        ]
        for index, (name, row) in enumerate(zip(classes, table)):
            line = '<th class="name">' + f"<b>{heads[index]}</b> " * lettered + f"{escape(name)}</th>"
            for column, value in enumerate(row):
                hue, depth = "0,114,178" if column == index else "213,94,0", 0.5 * (value / (row.sum() or 1)) ** 0.6
                line += cells([value], f'style="background:rgba({hue},{depth:.2f})"' if value else "")
            lines.append(line + cells([row.sum()]))
        lines.append('<th class="name">Total</th>' + cells([*table.sum(axis=0), table.sum()]))
        body, dense = "".join(f"<tr>{line}</tr>\n" for line in lines), " dense" * (len(classes) > _MAX_ROOMY_COLUMNS)
        self._parts.append(f'<div class="wide"><table class="matrix{dense}">{body}</table></div>')

    def figure(self, chart: Chart, caption: str = "") -> None:
        self._parts.append(f"<figure>{chart.svg}<figcaption>{escape(caption)}</figcaption></figure>")

    def html(self) -> str:
        head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        head += f"<title>{self._title}</title><style>{_STYLE}</style>"
        body = "\n".join(self._parts)
        return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head>\n<body>\n{body}\n</body></html>\n'


def _letters(index: int) -> str:
    """As a spreadsheet names its columns. Numbers could be taken for the classes' codes."""
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _shown(value: object) -> str:
    if isinstance(value, Real):
        return number(int(value) if isinstance(value, Integral) else float(value))
    return number(None) if value is None else value if isinstance(value, str) else str(value)
