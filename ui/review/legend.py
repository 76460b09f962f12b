"""The classes as the dock shows them: their order, colours, digit keys, and names that fit and can be told apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
from qgis.core import QgsMapLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QFontMetrics

from ...plugin.core.classes import natural_order
from ...plugin.layers.outputs.styles import class_colours
from ...plugin.layers.review.session import Session
from ...plugin.report.colours import colour

_DIGITS = "1234567890"
_MIN_ABBREVIATED = 4  # letters
_SHORT = 12  # letters of a name that needs no abbreviation
_CUTS = (Qt.TextElideMode.ElideRight, Qt.TextElideMode.ElideMiddle, Qt.TextElideMode.ElideLeft)


def abbreviations(names: Sequence[str]) -> dict[str, list[str]]:
    """Each name, and ever shorter forms with initials for the leading words that it shares: “F. Bandeirinha”."""
    starts = Counter(tuple(name.split()[:count]) for name in names for count in range(1, len(name.split())))
    forms = {name: [name] for name in names}
    for name, own in forms.items():
        words = name.split()
        for index, word in enumerate(name.split()[:-1]):
            if starts[tuple(name.split()[: index + 1])] > 1 and len(word) >= _MIN_ABBREVIATED and len(name) > _SHORT:
                words[index] = f"{word[0]}."
                own.append(" ".join(words))
    uses = Counter(form for own in forms.values() for form in own)
    return {name: [form for form in own if uses[form] == 1 or form == name] for name, own in forms.items()}


class Legend:
    """A class keeps its key and its colour for as long as it exists."""

    def __init__(self, session: Session, labels: QgsMapLayer) -> None:
        self._session, self._labels = session, labels
        self.names: list[str] = []
        self.digits: dict[str, str] = {}  # the class of each digit key
        self.styled: dict[str, QColor] = {}  # from the layer's own style, where that tells the classes apart
        self._colours: dict[str, int] = {}
        self._short: dict[str, list[str]] = {}
        self._fitted: dict[tuple[int, int], dict[str, str]] = {}
        self.follow_classes()
        self.follow_style()

    def follow_classes(self) -> bool:
        """Whether they have changed."""
        session = self._session
        classes, in_layer = session.cursor.states.classes, session.sampled.samples.classes
        if set(classes) == set(self.names):
            return False
        added = [
            name for name in (*sorted(in_layer, key=natural_order), *classes[len(in_layer) :]) if name not in self.names
        ]
        self.names = [name for name in self.names if name in classes] + added
        self._colours = {name: number for name, number in self._colours.items() if name in classes}
        free = (number for number in range(2 * len(classes)) if number not in self._colours.values())
        self._colours |= {name: next(free) for name in added}
        self._short, self._fitted = abbreviations(self.names), {}
        self.digits = {digit: digit for digit in _DIGITS if digit in classes} or self._keys()
        return True

    def follow_style(self) -> bool:
        """Whether the colours have changed."""
        table = self._session.matched.table
        examples = dict(zip(table.labels.names[::-1], table.features[::-1]))
        before = self.styled
        self.styled = class_colours(self._labels, {name: examples[name] for name in self.names if name in examples})
        taken = {each.name() for each in self.styled.values()}
        for name in (name for name in self.names if name not in self.styled and self.colour(name).name() in taken):
            free = (n for n in range(2 * len(self.names)) if n not in self._colours.values() and colour(n) not in taken)
            self._colours[name] = next(free, self._colours[name])
        return self.styled != before

    def colour(self, name: str) -> QColor:
        return self.styled[name] if name in self.styled else QColor(colour(self._colours.get(name, len(self._colours))))

    def abbreviated(self, name: str) -> str:
        """With one initial at most."""
        return self._short.get(name, [name])[:2][-1]

    def fitted(self, name: str, metrics: QFontMetrics, width: int) -> str:
        """At most so many screen pixels wide, and cut where it then differs from all other classes."""
        if metrics.horizontalAdvance(name) <= width:
            return name
        fitted = self._fitted.setdefault((metrics.horizontalAdvance(_DIGITS), width), {})
        if name not in fitted:
            forms = self._short.get(name, [name])
            others = [form for each, own in self._short.items() if each != name for form in own]
            cuts = [metrics.elidedText(form, cut, width) for form in forms[:0:-1] or forms for cut in _CUTS]
            whole = [form for form in forms if metrics.horizontalAdvance(form) <= width]
            fitted[name] = (
                whole[0] if whole else min(cuts, key=lambda cut: sum(_could_be(cut, each) for each in others))
            )
        return fitted[name]

    def _keys(self) -> dict[str, str]:
        """Free digits go to the largest classes that have none."""
        keys = {digit: name for digit, name in self.digits.items() if name in self.names and name != digit}
        states = self._session.cursor.states
        sizes = dict(zip(states.classes, np.bincount(states.label, minlength=len(states.classes)).tolist()))
        waiting, free = (
            [name for name in self.names if name not in keys.values()],
            [d for d in _DIGITS if d not in keys],
        )
        largest = sorted(waiting, key=lambda name: -sizes[name])[: len(free)]
        keys |= dict(zip(free, (name for name in waiting if name in largest)))
        return {digit: keys[digit] for digit in _DIGITS if digit in keys}


def _could_be(cut: str, name: str) -> bool:
    start, _, end = cut.partition("…")
    return "…" in cut and name.startswith(start) and name.endswith(end)
