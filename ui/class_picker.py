"""A list of the classes to search by typing, which also takes a new name."""

from __future__ import annotations

from qgis.PyQt.QtCore import QEvent, QObject, QPoint, Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QApplication, QFrame, QLineEdit, QListWidget, QListWidgetItem, QWidget

from ..plugin.core.class_names import class_name
from .legend import Legend
from .widgets import GAP, column, swatch

_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
_LINES = 16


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

    def open_above(self, widget: QWidget) -> None:
        self.search.clear()
        self._fill()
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
