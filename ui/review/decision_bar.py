"""The buttons that decide, each with its key, and the list of classes to search by typing."""

from __future__ import annotations

import math
from collections.abc import Callable

from qgis.PyQt.QtCore import QEvent, QObject, QPoint, QRectF, QSize, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent, QResizeEvent
from qgis.PyQt.QtWidgets import (
    QAction,
    QApplication,
    QFrame,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from ...plugin.core.classes import class_name
from ...plugin.review.changes import Change
from ...plugin.review.cursor import Scope
from ..widgets.basic import CENTRE, GAP, chooser, column, draw_text, ink, row, swatch, tip
from .legend import Legend
from .model import ReviewModel

_SCOPES = {Scope.ITEM: "This item", Scope.POLYGON: "Whole label", Scope.PIXEL: "One pixel"}
_MAX_ROWS = 3
_ENOUGH_LETTERS = 9  # of a class name on a button
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
_LINES = 16


class KeyButton(QPushButton):
    """A key cap and, where there is room, a title. It paints both itself, so “&” in a class name stays text."""

    def __init__(self, key: str, title: str, colour: QColor | None = None) -> None:
        super().__init__()
        self._key, self._title, self._colour = key, title, colour
        self.shorten: Callable[[str, QFontMetrics, int], str] | None = None
        self.setAccessibleName(title)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    @classmethod
    def of(cls, action: QAction, title: str = "", help_text: str = "") -> KeyButton:
        button = cls(action.data(), title or action.iconText())
        button.setToolTip(f"{help_text} ({action.data()})" if help_text else action.toolTip())
        button.clicked.connect(action.trigger)
        action.changed.connect(lambda: button.setEnabled(action.isEnabled()))
        return button

    def set_title(self, title: str) -> None:
        self._title = title
        self.setAccessibleName(title)
        self.update()

    @property
    def shown_title(self) -> str:
        room = self.width() - self.fontMetrics().height() - 2 * GAP - 3
        return self.shorten(self._title, self.fontMetrics(), room) if self.shorten else self._title

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + 8)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setOpacity(1 if self.isEnabled() else 0.35)
        side = self.fontMetrics().height()
        titled = self.width() > 3.2 * side and self._title != self._key
        cap = QRectF(GAP + 1 if titled else (self.width() - side) / 2, (self.height() - side) / 2, side, side)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ink(self, 0.16) if self._colour is None else self._colour)
        painter.drawRoundedRect(cap, 3, 3)
        painter.setPen(ink(self) if self._colour is None else _readable_on(self._colour))
        painter.drawText(cap, CENTRE, self._key)
        if titled:
            painter.setPen(ink(self))
            draw_text(painter, QRectF(self.rect()).adjusted(cap.right() + GAP, 0, -2, 0), self.shown_title)


class ClassButtons(QWidget):
    """As few to a row as the names need, on at most three rows."""

    chosen = pyqtSignal(str)

    def __init__(self, legend: Legend, choose: QAction) -> None:
        super().__init__()
        self._legend, self._choose = legend, KeyButton.of(choose)
        self._shown: list[tuple[str, str, str]] = []
        self.buttons: list[KeyButton] = []
        self._grid, self._columns = QGridLayout(self), 0
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)

    def refresh(self) -> None:
        legend = self._legend
        shown = [(digit, name, legend.colour(name).name()) for digit, name in legend.digits.items()]
        if shown == self._shown:
            return
        for button in self.buttons:
            button.hide()
            button.deleteLater()
        self._shown, self.buttons, self._columns = shown, [], 0
        for digit, name, colour in shown:
            button = KeyButton(digit, name, QColor(colour))
            button.shorten = legend.fitted
            button.setToolTip(tip(f"Label it “{name}” ({digit})"))
            button.clicked.connect(lambda _, name=name: self.chosen.emit(name))
            self.buttons.append(button)
        self._lay_out()

    def resizeEvent(self, _: QResizeEvent) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        """The search takes a free place on the last row, or else a narrow column of its own."""
        count, metrics = max(1, len(self.buttons)), self.fontMetrics()
        names = [self._legend.abbreviated(name)[:_ENOUGH_LETTERS] for digit, name, _ in self._shown if digit != name]
        wanted = max(map(metrics.horizontalAdvance, ["", *names])) + metrics.height() + 3 * GAP
        fitting = max(1, self.width() // wanted)
        rows = min(_MAX_ROWS, math.ceil(count / fitting))
        columns = math.ceil((count + (count < rows * fitting)) / rows)
        if columns == self._columns:
            return
        self._columns = columns
        while self._grid.count():
            self._grid.takeAt(0)
        for index, button in enumerate(self.buttons):
            self._grid.addWidget(button, *divmod(index, columns))
        narrow = not count % columns
        self._grid.addWidget(self._choose, *(count // columns - 1, columns) if narrow else divmod(count, columns))
        for index in range(self._grid.columnCount()):
            self._grid.setColumnStretch(index, int(index < columns))
            self._grid.setColumnMinimumWidth(index, (metrics.height() + 2 * GAP) * (narrow and index == columns))


class DecisionBar(QWidget):
    note_left = pyqtSignal(bool)  # whether with Enter

    def __init__(self, model: ReviewModel) -> None:
        super().__init__()
        self._model, commands = model, model.commands
        self.scope = chooser(commands.scope.toolTip(), {title: scope.value for scope, title in _SCOPES.items()})
        self.note = QLineEdit()
        self.note.setPlaceholderText("Note (M)")
        self.note.setToolTip("Saved with the next decision. Enter or Esc goes back to the keys.")
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.note.installEventFilter(self)
        self.classes = ClassButtons(model.legend, commands.choose)
        deciding = row(*map(KeyButton.of, (commands.keep, commands.accept, commands.exclude, commands.unsure)))
        others = row(self.scope, KeyButton.of(commands.area), KeyButton.of(commands.redraw), self.note)
        self.scope.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._switch = KeyButton.of(commands.sites)
        draw = KeyButton.of(commands.redraw, "Draw", "Draw your own outline here, and then give its class")
        at_site = row(draw, KeyButton.of(commands.exclude, "Skip", "Do not suggest this site again"), self._switch)
        self._rows = {deciding: False, others: False, at_site: True}  # whether each is for the sites
        self.setLayout(column(deciding, self.classes, others, at_site))
        for layout in (deciding, others, at_site, self.layout()):
            layout.setSpacing(2)
        for index, share in enumerate((10, 7, 9, 8)):
            others.setStretch(index, share)
        self._item: object = None  # the one that the note was typed for
        self.scope.activated.connect(lambda index: model.cursor.set_scope(Scope(self.scope.itemData(index))))
        commands.note.triggered.connect(lambda: self.note.setFocus())
        model.changed.connect(self._follow)
        model.restyled.connect(self.classes.refresh)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        leaving = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)
        if event.type() == QEvent.Type.KeyPress and event.key() in leaving:
            self.note_left.emit(event.key() != Qt.Key.Key_Escape)
            return True
        return False

    def _follow(self, change: Change) -> None:
        model, cursor = self._model, self._model.cursor
        self.classes.refresh()
        self.classes.setEnabled(model.commands.choose.isEnabled())
        self._switch.set_title("Suspects" if model.sites.current else "More sites")
        for layout, for_sites in self._rows.items():
            for index in range(layout.count()):
                layout.itemAt(index).widget().setVisible(for_sites == model.sites.in_front)
        self.scope.setEnabled(bool(model.targets))
        self.scope.setCurrentIndex(self.scope.findData(cursor.scope.value))
        item = cursor.item_key if cursor.chosen else None
        # New scores and edits elsewhere must not wipe a note that is being typed.
        decided = change & Change.DECISIONS and not change & Change.LABELS
        if decided or (item != self._item and change is Change.CURSOR):
            self.note.setText(model.last_decision.note if model.last_decision else "")
            self.note.setCursorPosition(0)
        self._item = item


def _readable_on(colour: QColor) -> QColor:
    brightness = 0.3 * colour.redF() + 0.59 * colour.greenF() + 0.11 * colour.blueF()
    return QColor("black" if brightness > 0.5 else "white")


class ClassPicker(QFrame):
    chosen = pyqtSignal(str)

    def __init__(self, legend: Legend, case_matters: bool, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self._legend, self._case_matters = legend, case_matters
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self.search, self.list = QLineEdit(), QListWidget()
        self.search.setPlaceholderText("Search, or type a new class")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(column(self.search, self.list, margin=GAP))
        self.search.installEventFilter(self)
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(lambda: self._choose(self.list.currentItem()))
        self.list.itemClicked.connect(self._choose)

    def open_above(self, widget: QWidget, likely: str = "") -> None:
        self.search.clear()
        self._fill()
        names = [self.list.item(index).data(Qt.ItemDataRole.UserRole) for index in range(self.list.count())]
        self.list.setCurrentRow(names.index(likely) if likely in names else 0)
        lines = min(_LINES, self.list.count() + 1)
        self.resize(widget.width(), self.search.sizeHint().height() + lines * self.list.sizeHintForRow(0) + 5 * GAP)
        self.move(widget.mapToGlobal(QPoint(0, -self.height())))
        self.show()
        self.search.setFocus()

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and event.key() in _LIST_KEYS:
            return QApplication.sendEvent(self.list, event)
        return False

    def _fill(self) -> None:
        typed, names = class_name(self.search.text()), self._legend.names
        wanted = typed.casefold()
        keys = {name: digit for digit, name in self._legend.digits.items() if digit != name}
        found = [name for name in names if all(word in name.casefold() for word in wanted.split())]
        found.sort(key=lambda name: (name != typed, name.casefold() != wanted, not name.casefold().startswith(wanted)))
        self.list.clear()
        for name in found:
            text = f"{name}  ({keys[name]})" if name in keys else name
            self._add(QListWidgetItem(swatch(self._legend.colour(name)), text), name)
        if typed and not (typed in names if self._case_matters else wanted in map(str.casefold, names)):
            self._add(QListWidgetItem(f"New class “{typed}”"), typed)
        self.list.setCurrentRow(0)

    def _add(self, item: QListWidgetItem, name: str) -> None:
        item.setData(Qt.ItemDataRole.UserRole, name)
        self.list.addItem(item)

    def _choose(self, item: QListWidgetItem) -> None:
        self.hide()
        self.chosen.emit(item.data(Qt.ItemDataRole.UserRole))
