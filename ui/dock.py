"""The dock: the start page or the review, above its messages and a line for progress."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from qgis.core import Qgis, QgsApplication, QgsMessageLog, QgsProject
from qgis.gui import QgisInterface, QgsDockWidget, QgsMessageBar
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QResizeEvent
from qgis.PyQt.QtWidgets import QAction, QProgressBar, QPushButton, QSizePolicy, QStackedWidget, QWidget

from ..plugin.core.errors import EXPECTED_ERRORS, message_of
from ..plugin.layers.review.file import ReviewChanged
from .start.start_page import StartPage
from .widgets.basic import GAP, Line, column, paragraph, row, scrolling, tool_button
from .worker import Worker

TITLE = "Second Opinion"
_BAR_TRIMMINGS = 6  # lines of text: the width of its icon, its close button and its margins


def log(text: str, level: Qgis.MessageLevel = Qgis.MessageLevel.Info) -> None:
    """To QGIS's Log Messages panel. Older versions read markup there, and an invisible space keeps it text."""
    QgsMessageLog.logMessage(text.replace("<", "<\u200b"), TITLE, level, notifyUser=False)


class Status(QWidget):
    review_changed = pyqtSignal()  # by another QGIS

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.bar, self.line = QgsMessageBar(), Line()
        self.bar.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.bar.hide()
        self._announced, self._needs = "", paragraph()  # which measures the height of a message
        self.button: QPushButton | None = None  # of the message on show
        self.cancel = QAction(QgsApplication.getThemeIcon("/mTaskCancel.svg"), "Cancel", self)
        self._progress, self._stop = QProgressBar(), tool_button(self.cancel)
        self._progress.setFixedWidth(self.fontMetrics().horizontalAdvance("Finding suspects…") + 2 * GAP)
        for widget in (self.line, self._progress, self._stop):  # so that nothing jumps when work starts
            widget.setFixedHeight(self.fontMetrics().height() + 2)
        self.setLayout(column(self.bar, row(self.line, self._progress, self._stop)))
        self.layout().setContentsMargins(GAP, 0, GAP, 0)
        self.layout().setSpacing(0)
        self._show_work("")
        worker.started.connect(self._show_work)
        worker.progressed.connect(self._progress.setValue)
        worker.stopped.connect(lambda: self._show_work(""))
        worker.failed.connect(self.fail)
        self.cancel.triggered.connect(worker.cancel)

    @property
    def text(self) -> str:
        return self._announced if self.bar.items() else self.line.text()

    def say(self, text: str) -> None:
        """In one line. It takes the place of any message."""
        self.line.setText(text)
        self.bar.clearWidgets()

    def announce(self, text: str, keep_earlier: bool = False) -> None:
        """In full, however long."""
        if not (keep_earlier and self.bar.items()):
            self._push(text, Qgis.MessageLevel.Info)

    def fail(self, text: str, remedy: tuple[str, Callable[[], None]] | None = None) -> None:
        """`remedy` is a button's title, and what it does."""
        self._push(text, Qgis.MessageLevel.Warning, remedy)

    def guarded(self, act: Callable[..., None]) -> Callable[..., None]:
        """A slot that calls `act` with no arguments, and shows an expected error as a message."""

        def slot(*_: object) -> None:
            try:
                act()
            except EXPECTED_ERRORS as error:
                self.fail(message_of(error))
                if isinstance(error, ReviewChanged):
                    self.review_changed.emit()

        return slot

    def _push(self, text: str, level: Qgis.MessageLevel, remedy: tuple[str, Callable[[], None]] | None = None) -> None:
        """The bar's own text takes one line and reads markup, so the message is a widget."""
        self.say("")
        label, content, self.button = paragraph(text), QWidget(), None
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        label.setStyleSheet("color: #222")  # the bar is light in every theme
        label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        content.setLayout(column(label))
        if remedy:
            self.button = QPushButton(remedy[0])
            self.button.clicked.connect(self.guarded(remedy[1]))
            content.layout().addWidget(self.button)
        self._announced = text
        self._fit()
        self.bar.pushWidget(content, level, 0).layout().setStretchFactor(content, 1)
        log(text, level)

    def resizeEvent(self, _: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """Left to itself, the bar would ask for the height of its text at one word to a line."""
        line = self.fontMetrics().height()
        self._needs.setFont(self.font())
        self._needs.setText(self._announced)
        text = self._needs.heightForWidth(max(self.width(), 12 * line) - _BAR_TRIMMINGS * line)
        self.bar.setFixedHeight(max(text + 2 * line * (self.button is not None), line + 2 * GAP) + 2 * GAP)

    def _show_work(self, title: str) -> None:
        self._progress.setFormat(f"{title}…")
        self._progress.setValue(0)
        self._progress.setVisible(bool(title))
        self._stop.setVisible(bool(title))


class Host(NamedTuple):
    """What a review needs from outside itself."""

    iface: QgisInterface
    worker: Worker
    status: Status


class Dock(QgsDockWidget):
    def __init__(self, project: QgsProject, worker: Worker) -> None:
        super().__init__(TITLE)
        self.setObjectName("SecondOpinionDock")
        self.start, self.status = StartPage(project), Status(worker)
        self._pages = QStackedWidget()
        self._pages.addWidget(scrolling(self.start))
        content = QWidget()
        content.setLayout(column(self._pages, self.status))
        content.layout().setSpacing(2)
        content.layout().setStretch(0, 1)
        self.setWidget(content)
        worker.started.connect(lambda: self.start.setEnabled(False))
        worker.stopped.connect(lambda: self.start.setEnabled(True))

    def show_page(self, page: QWidget | None) -> None:
        """None stands for the start page."""
        if self._pages.count() > 1:
            self._pages.removeWidget(self._pages.widget(1))
        if page is not None:
            self._pages.setCurrentIndex(self._pages.addWidget(page))
