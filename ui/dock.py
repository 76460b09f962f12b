"""The dock: the start page or the walk, above one status line."""

from __future__ import annotations

from qgis.core import QgsProject
from qgis.gui import QgsDockWidget
from qgis.PyQt.QtWidgets import QStackedWidget, QWidget

from .start_page import StartPage
from .status_line import StatusLine
from .widgets import column, scrolling
from .worker import Worker


class Dock(QgsDockWidget):
    def __init__(self, project: QgsProject, worker: Worker) -> None:
        super().__init__("Second Opinion")
        self.setObjectName("SecondOpinionDock")
        self.start, self.status = StartPage(project), StatusLine(worker)
        self._pages = QStackedWidget()
        self._pages.addWidget(scrolling(self.start))
        content = QWidget()
        content.setLayout(column(self._pages, self.status))
        content.layout().setStretch(0, 1)
        self.setWidget(content)
        worker.started.connect(lambda: self.start.setEnabled(False))
        worker.stopped.connect(lambda: self.start.setEnabled(True))

    def show_walk(self, page: QWidget) -> None:
        self._pages.setCurrentIndex(self._pages.addWidget(page))

    def show_start(self) -> None:
        self._pages.removeWidget(self._pages.widget(1))
