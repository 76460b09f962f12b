"""The queue's list, with its filters and its order."""

from __future__ import annotations

from qgis.PyQt.QtCore import QItemSelection, QItemSelectionModel, QSize, Qt, pyqtSignal
from qgis.PyQt.QtGui import QResizeEvent, QShowEvent
from qgis.PyQt.QtWidgets import QAbstractItemView, QHeaderView, QTableView, QWidget

from ..plugin.core.choices import Kind
from ..plugin.review.queue import State, View
from ..plugin.review.walk import PICKED, Walk
from .legend import Legend
from .queue_model import HEADINGS, QueueModel
from .widgets import GAP, NAME_CUT, chooser, column, row

_FLAG = QItemSelectionModel.SelectionFlag
_LINES_AHEAD = 3
_NARROW = 23  # lines of text; below this width, the names need the room


class QueuePanel(QWidget):
    arranged = pyqtSignal(View)
    selected = pyqtSignal(list)  # positions in the list; the last is the one to show

    def __init__(self, walk: Walk, legend: Legend) -> None:
        super().__init__()
        self._walk, self._legend = walk, legend
        self._following = False  # the list is being moved to the walk, and not by the user
        kinds = [*(kind.value for kind in Kind), PICKED]
        self.filters = {
            "given": chooser("Show one class", {"Any class": ""}),
            "kind": chooser("Show one kind", {"Any kind": ""} | {kind.capitalize(): kind for kind in kinds}),
            "state": chooser("Show one state", {"Any state": ""} | {s.value.capitalize(): s.value for s in State}),
            "by_pixel": chooser("What one line stands for", {"By item": False, "Pixel by pixel": True}),
            "round_robin": chooser("The order", {"By rank": False, "Classes in turn": True}),
        }
        self.model, self.table = QueueModel(walk, legend, self), QTableView()
        self._set_up_table()
        combos = list(self.filters.values())
        self.setLayout(column(row(*combos[:3]), row(*combos[3:]), self.table, margin=GAP))
        self.show_classes()
        for name, combo in self.filters.items():
            combo.setCurrentIndex(max(0, combo.findData(getattr(walk.queue.view, name))))
            combo.view().setTextElideMode(Qt.TextElideMode.ElideNone)
            combo.activated.connect(self._arrange)
        self.table.selectionModel().selectionChanged.connect(self._select)

    def show_classes(self) -> None:
        classes = self.filters["given"]
        for name in self._legend.names[classes.count() - 1 :]:
            classes.addItem(name, name)
        for combo in self.filters.values():
            combo.view().setMinimumWidth(combo.view().sizeHintForColumn(0) + 6 * GAP)

    def follow(self, keep_selection: bool = False) -> None:
        walk, selection = self._walk, self.table.selectionModel()
        self._following = True
        self.model.refresh()
        position = None if walk.picked else walk.queue.position(walk.slot)
        if position is None:
            selection.clearSelection()
        elif not keep_selection:
            selection.setCurrentIndex(self.model.index(position, 0), _FLAG.ClearAndSelect | _FLAG.Rows)
            self._scroll_to_current()
        self._following = False
        items = walk.queue.items
        self.table.setColumnWidth(0, self._width_of(f"{len(items.rows if walk.queue.view.by_pixel else items):,}"))
        self.table.viewport().update()

    def resizeEvent(self, _: QResizeEvent) -> None:
        self.table.setColumnHidden(HEADINGS.index("Pixels"), self.width() < _NARROW * self.fontMetrics().height())

    def showEvent(self, _: QShowEvent) -> None:
        self._scroll_to_current()

    def _scroll_to_current(self) -> None:
        """With the next few lines in view."""
        position = self.table.currentIndex().row()
        for line in (min(position + _LINES_AHEAD, self.model.rowCount() - 1), position):
            self.table.scrollTo(self.model.index(line, 0))

    def _set_up_table(self) -> None:
        table, header = self.table, self.table.horizontalHeader()
        table.setModel(self.model)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.setShowGrid(False)
        table.setTextElideMode(NAME_CUT)
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        table.setIconSize(QSize(12, 12))
        table.setMinimumHeight(60)
        table.verticalHeader().hide()
        table.verticalHeader().setMinimumSectionSize(0)
        table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + GAP + 1)
        header.setMinimumSectionSize(0)
        header.setHighlightSections(False)
        header.setSectionsClickable(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        for section in (1, 2):
            header.setSectionResizeMode(section, QHeaderView.ResizeMode.Stretch)
        for section in (3, 4):
            table.setColumnWidth(section, self._width_of(HEADINGS[3]))

    def _width_of(self, text: str) -> int:
        return self.fontMetrics().horizontalAdvance(text) + 3 * GAP

    def _arrange(self) -> None:
        self.arranged.emit(View(**{name: combo.currentData() for name, combo in self.filters.items()}))

    def _select(self, *_: QItemSelection) -> None:
        ranges = self.table.selectionModel().selection()
        if not self._following and not ranges.isEmpty():
            positions = {position for each in ranges for position in range(each.top(), each.bottom() + 1)}
            current = self.table.currentIndex().row()
            self.selected.emit(sorted(positions, key=lambda position: (position == current, position)))
