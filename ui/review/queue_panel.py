"""The queue as a table, with its filters and its order. A row is worked out only when it comes into view."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from enum import IntEnum
from functools import lru_cache, partial
from typing import Any, NamedTuple

from qgis.PyQt.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QRectF,
    QSize,
    Qt,
    pyqtSignal,
)
from qgis.PyQt.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from qgis.PyQt.QtWidgets import QAbstractItemView, QHeaderView, QMenu, QTableView, QWidget

from ...plugin.layers.review.table_errors import TableKind
from ...plugin.review.assessment import Assessment
from ...plugin.review.queue import State, View
from ..widgets.basic import CENTRE, GAP, LEFT, RIGHT, column, ink, menu_button, swatch, tip
from ..widgets.plot import small_font
from . import texts
from .card import TABLE_TINT, TINTS
from .model import ReviewModel


class Column(IntEnum):
    RANK = 0
    LABELLED = 1
    DOUBT = 2
    SUGGESTED = 3
    KIND = 4
    PIXELS = 5


ROWS_SHOWN = 8  # at least, wherever the screen has room
_HEADINGS = dict(zip(Column, ("#", "Labelled", "Doubt", "Suggested", "Kind", "Pixels")))
_HEADING_TIPS = {
    Column.RANK: "The order weighs doubt and size, since a large error does more harm",
    Column.DOUBT: "How likely it is that the label is wrong",
    Column.SUGGESTED: "Empty where no other class is more likely than the given one",
}
_MIN_WIDTHS = {Column.KIND: 22, Column.PIXELS: 28}  # in lines of text; in a narrower dock, the names need the room
_ROLE = Qt.ItemDataRole
_ROLES = {
    _ROLE.DisplayRole,
    _ROLE.DecorationRole,
    _ROLE.ToolTipRole,
    _ROLE.ForegroundRole,
    _ROLE.BackgroundRole,
    _ROLE.TextAlignmentRole,
}
_DECIDED = QColor("#858585")  # legible in the light and the dark theme
_MAX_KEPT = 200
_FLAG = QItemSelectionModel.SelectionFlag
_ROWS_AHEAD = 3
_ICON = 10  # screen pixels


class _Row(NamedTuple):
    cells: Mapping[Column, str]
    classes: Mapping[Column, str]  # of the cells that show one; their text comes before it
    tint: str  # empty once it is decided
    help_text: str


class QueueModel(QAbstractTableModel):
    def __init__(self, review: ReviewModel, table: QTableView) -> None:
        super().__init__(table)
        self._cursor, self._legend, self._table = review.cursor, review.legend, table
        self._count = len(self._cursor.queue.shown)
        self._row = lru_cache(_MAX_KEPT)(self._describe)
        self._swatch = lru_cache(_MAX_KEPT)(lambda name: swatch(review.legend.colour(name)))

    def refresh(self) -> None:
        self._row.cache_clear()
        self._swatch.cache_clear()
        if self._count != len(self._cursor.queue.shown):
            self.beginResetModel()
            self._count = len(self._cursor.queue.shown)
            self.endResetModel()

    def rowCount(self, _: QModelIndex | None = None) -> int:
        return self._count

    def columnCount(self, _: QModelIndex | None = None) -> int:
        return len(Column)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        if role == _ROLE.ToolTipRole:
            return _HEADING_TIPS.get(Column(section))
        if role == _ROLE.TextAlignmentRole:
            return _alignment(section)
        horizontal = orientation == Qt.Orientation.Horizontal
        return _HEADINGS[Column(section)] if horizontal and role == _ROLE.DisplayRole else None

    def data(self, index: QModelIndex, role: int = _ROLE.DisplayRole) -> Any:
        if role not in _ROLES or index.row() >= len(self._cursor.queue.shown):
            return None
        row, section = self._row(index.row()), Column(index.column())
        text, name = row.cells.get(section, ""), row.classes.get(section)
        if role == _ROLE.DisplayRole:
            if not name:
                return text
            metrics = self._table.fontMetrics()
            room = self._table.columnWidth(section) - _ICON - 4 * GAP - metrics.horizontalAdvance(text)
            return text + self._legend.fitted(name, metrics, room)
        if role == _ROLE.DecorationRole:
            return self._swatch(name) if name else None
        if role == _ROLE.ToolTipRole:
            return tip(row.help_text)
        if role == _ROLE.ForegroundRole:
            return None if row.tint else _DECIDED
        if role == _ROLE.BackgroundRole:
            return _wash(row.tint) if row.tint and section is Column.DOUBT else None
        return _alignment(section)

    def _describe(self, position: int) -> _Row:
        cursor = self._cursor
        slot = int(cursor.queue.shown[position])
        entry = cursor.queue.entry(slot)
        state, item, confidence = cursor.state(entry), entry.item, cursor.mean_confidence(entry.rows)
        cells = {Column.KIND: texts.kind(item.kind, short=True)}
        classes = {Column.LABELLED: item.given, Column.SUGGESTED: item.suggested}
        help_text = " ".join(
            [f"{texts.kind(item.kind)}.", *[f"Labelled “{item.given}”."] * bool(item.given), item.reason]
        )
        if slot < 0:
            cells |= {
                Column.DOUBT: "layer" if item.kind == TableKind.SHIFTED else "table",
                Column.SUGGESTED: texts.MENDS[TableKind(item.kind)][0],
            }
            cells[Column.LABELLED] = "(empty)" if item.kind == TableKind.NO_CLASS else ""
            return _Row(cells, classes, TABLE_TINT, help_text)
        cells |= {
            Column.RANK: f"{slot + 1:,}",
            Column.DOUBT: texts.percent(1 - confidence),
            Column.PIXELS: f"{len(entry.rows):,}",
        }
        if state is State.OPEN:
            return _Row(cells, classes, TINTS[cursor.assessment(item, entry.rows)], help_text)
        classes[Column.SUGGESTED] = cursor.states.name(entry.rows[0]) if state is State.RELABELLED else ""
        cells[Column.SUGGESTED] = "✓ " if state is State.RELABELLED else f"✓ {texts.STATES[state].lower()}"
        return _Row(cells, classes, "", "")


class TierCounts(QWidget):
    """How many suspects of each tier are still to do. It is also the key to the colours of the table."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: dict[Assessment, str] = {}
        self.setFont(small_font(self))
        self.setFixedHeight(self.fontMetrics().height() + 2)

    def show_counts(self, counts: Mapping[Assessment, int]) -> None:
        """Only the check has tiers."""
        self.texts = {tier: f"{count:,} {texts.ASSESSMENTS[tier].lower()}" for tier, count in counts.items()}
        self.setAccessibleName(", ".join(self.texts.values()))
        self.setVisible(any(counts.values()))
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        painter, left = QPainter(self), 0.0
        painter.setPen(ink(self))
        for tier, text in self.texts.items():
            box = QRectF(left, 0, self.fontMetrics().horizontalAdvance(text) + 2 * GAP, self.height() - 1)
            painter.fillRect(box, _wash(TINTS[tier]))
            painter.drawText(box, CENTRE, text)
            left = box.right() + 2


class QueuePanel(QWidget):
    arranged = pyqtSignal(View)
    selected = pyqtSignal(list)  # positions in the list; the last is the one to show

    def __init__(self, review: ReviewModel) -> None:
        super().__init__()
        self._cursor, self._legend = review.cursor, review.legend
        self._following = False  # the list is being moved to the cursor, and not by the user
        self.table, self.menu = QTableView(), QMenu(self)
        self.model = QueueModel(review, self.table)
        self.filter = menu_button("/mActionFilter2.svg", "Filter and order the queue", self.menu)
        self.filter.defaultAction().setCheckable(True)
        self._set_up_table()
        self.tiers = TierCounts()
        self.setLayout(column(self.tiers, self.table))
        self.layout().setSpacing(0)
        self.menu.aboutToShow.connect(self.fill_menu)
        self.table.selectionModel().selectionChanged.connect(self._select)
        review.changed.connect(self._follow)
        review.restyled.connect(self._follow)

    @property
    def wanted_height(self) -> int:
        table = self.table
        rows = ROWS_SHOWN * table.verticalHeader().defaultSectionSize()
        return self.tiers.height() + rows + table.horizontalHeader().height() + 2 * table.frameWidth()

    def fill_menu(self) -> None:
        self.menu.clear()
        for submenu in self.menu.findChildren(QMenu):
            submenu.deleteLater()
        filters = {
            "given": ("Class", {name: name for name in self._legend.names}),
            "kind": ("Kind", {value: title for value, (title, _) in texts.KINDS.items()}),
            "assessment": ("Doubt", {tier.value: texts.ASSESSMENTS[tier] for tier in texts.TIERS}),
            "state": ("State", {state.value: title for state, title in texts.STATES.items()}),
        }
        for field, (title, choices) in filters.items():
            self._add_choices(self.menu.addMenu(title), field, {"": "Any", **choices})
        self.menu.addSeparator()
        self._add_choices(self.menu, "by_pixel", {False: "By item", True: "Pixel by pixel"})
        self.menu.addSeparator()
        self._add_choices(self.menu, "round_robin", {False: "By rank", True: "Classes in turn"})

    def resizeEvent(self, _: QResizeEvent) -> None:
        for section, lines in _MIN_WIDTHS.items():
            self.table.setColumnHidden(section, self.width() < lines * self.fontMetrics().height())

    def showEvent(self, _: QShowEvent) -> None:
        self._scroll_to_current()

    def _add_choices(self, menu: QMenu, field: str, choices: Mapping[Any, str]) -> None:
        view = self._cursor.queue.view
        for value, title in choices.items():
            action = menu.addAction(
                title.replace("&", "&&"), partial(self.arranged.emit, replace(view, **{field: value}))
            )
            action.setCheckable(True)
            action.setChecked(getattr(view, field) == value)

    def _follow(self) -> None:
        cursor, queue, selection = self._cursor, self._cursor.queue, self.table.selectionModel()
        self._following, scrolled = True, self.table.verticalScrollBar().value()
        self.model.refresh()
        positions = [each for each in map(queue.position, cursor.slots) if each is not None]
        if set(positions) != self._selected_positions():
            wanted = QItemSelection()
            for index in (self.model.index(position, 0) for position in positions):
                wanted.select(index, index)
            selection.select(wanted, _FLAG.ClearAndSelect | _FLAG.Rows)
            if positions:
                selection.setCurrentIndex(self.model.index(positions[-1], 0), _FLAG.NoUpdate)
            self.table.verticalScrollBar().setValue(scrolled)
            if len(positions) == 1:
                self._scroll_to_current()
        self._following = False
        self.filter.defaultAction().setChecked(queue.view.filters)
        self.table.setColumnWidth(
            Column.RANK, self._width_of(f"{len(queue.items.rows if queue.view.by_pixel else queue.items):,}")
        )
        self.table.viewport().update()
        self.tiers.show_counts({tier: queue.open_in_tier(tier.value) for tier in texts.TIERS})

    def _scroll_to_current(self) -> None:
        """With the next few rows in view."""
        position = self.table.currentIndex().row()
        for row in (min(position + _ROWS_AHEAD, self.model.rowCount() - 1), position):
            self.table.scrollTo(self.model.index(row, 0))

    def _set_up_table(self) -> None:
        table, header = self.table, self.table.horizontalHeader()
        table.setModel(self.model)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        table.setIconSize(QSize(_ICON, _ICON))
        table.setMinimumHeight(60)
        table.verticalHeader().hide()
        table.verticalHeader().setMinimumSectionSize(0)
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 2)
        header.setFixedHeight(self.fontMetrics().height() + GAP)
        header.setMinimumSectionSize(0)
        header.setHighlightSections(False)
        header.setSectionsClickable(False)
        for section in (Column.LABELLED, Column.SUGGESTED):
            header.setSectionResizeMode(section, QHeaderView.ResizeMode.Stretch)
        for section, widest in ((Column.DOUBT, ">99%"), (Column.KIND, "polygon"), (Column.PIXELS, "99,999")):
            table.setColumnWidth(section, max(map(self._width_of, (widest, _HEADINGS[section]))))

    def _width_of(self, text: str) -> int:
        return self.fontMetrics().horizontalAdvance(text) + 2 * GAP + 2

    def _selected_positions(self) -> set[int]:
        return {row for each in self.table.selectionModel().selection() for row in range(each.top(), each.bottom() + 1)}

    def _select(self, *_: QItemSelection) -> None:
        if not self._following and (positions := self._selected_positions()):
            current = self.table.currentIndex().row()
            self.selected.emit(sorted(positions, key=lambda position: (position == current, position)))


def _wash(tint: str) -> QColor:
    return QColor(f"#40{tint[1:]}")


def _alignment(section: int) -> Qt.AlignmentFlag:
    return CENTRE if section == Column.DOUBT else RIGHT if section in (Column.RANK, Column.PIXELS) else LEFT
