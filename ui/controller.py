"""Opens, resumes and ends a review as the project changes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from qgis.core import Qgis, QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QObject, Qt, QTimer

from ..plugin.core.errors import SecondOpinionError
from ..plugin.core.messages import counted
from ..plugin.core.progress import Progress
from ..plugin.layers.editing.apply_review import misfit_warning
from ..plugin.layers.editing.edit_buffer import start_editing, swap_coordinates
from ..plugin.layers.review.session import Session
from ..plugin.layers.review.settings import Settings
from ..plugin.layers.review.storage import lasting_review_path, recall, remember
from ..plugin.layers.review.table_errors import AllSwapped
from ..plugin.layers.review.watcher import LayerWatcher
from .dock import Dock, Host, log
from .review.review_controller import ReviewController
from .start.try_demo import load_demo, write_demo
from .start.waiting_page import WaitingPage, classes_so_far
from .worker import Worker

_LINES_WIDE = 24  # the dock's width at first, in lines of text


class Controller(QObject):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__()
        self._iface, self._project = iface, QgsProject.instance()
        self.worker = Worker()
        self.dock = dock = Dock(self._project, self.worker)
        self.review: ReviewController | None = None
        self.waiting: WaitingPage | None = None
        self._settings: Settings | None = None  # of the review that is open, opening, or waiting for labels
        self._watcher: LayerWatcher | None = None  # until the review takes it over
        self._recalled = False  # the project's own entry has been read
        self._warnings: list[str] = []
        self._follow = QTimer(self, singleShot=True, interval=0)  # a layer is in the legend only after it is added
        self._retry = QTimer(self, singleShot=True, interval=0)
        guarded, project = dock.status.guarded, self._project
        dock.start.find.clicked.connect(guarded(self._find))
        dock.start.demo.clicked.connect(self._try_demo)
        dock.start.open_result.clicked.connect(guarded(self._open_result))
        self._follow.timeout.connect(self._follow_project)
        self._retry.timeout.connect(guarded(self._open))
        self.worker.logged.connect(self._log)
        self._links = [
            (dock.visibilityChanged, self._set_active),
            (project.layersAdded, self._layers_changed),
            (project.layersRemoved, self._layers_changed),
            (project.layersWillBeRemoved, self._layers_leaving),
            (project.cleared, self._forget),
            (project.writeProject, self._remember),
        ]
        for signal, slot in self._links:
            signal.connect(slot)
        iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
        iface.mainWindow().resizeDocks([dock], [_LINES_WIDE * dock.fontMetrics().height()], Qt.Orientation.Horizontal)

    def show(self) -> None:
        self.dock.setUserVisible(True)
        self._follow_project()
        if not self._recalled:
            self._recalled = True
            self.dock.status.guarded(self._resume)()

    def unload(self) -> None:
        for signal, slot in self._links:
            signal.disconnect(slot)
        self._end()
        self._follow.stop()
        self.worker.close()
        self._iface.removeDockWidget(self.dock)
        self.dock.deleteLater()

    def _find(self) -> None:
        settings = self.dock.start.settings
        settings.reading(self._project)  # it says so if a layer is missing
        settings = replace(settings, review=str(lasting_review_path(settings.review)))
        self._end()
        self._settings, self._recalled = settings, True
        self.dock.status.say("")
        labels = settings.layer("LABELS", self._project)
        if isinstance(labels, QgsVectorLayer):
            fields = [settings.parameters.get(name) or "" for name in ("CLASS_FIELD", "SCENE_FIELD")]
            self._watcher = LayerWatcher(labels, fields, settings.selected_only)
            self._watcher.edited.connect(self._labels_edited)
        self._open()

    def _open(self) -> None:
        settings, self._warnings = self._settings, []
        if settings is None:
            return
        labels = settings.layer("LABELS", self._project)
        if self._watcher is not None:
            if labels.isEditCommandActive():
                return  # the watcher tells when it ends
            self._watcher.mark_read()
        if (classes := classes_so_far(labels, settings.parameters["CLASS_FIELD"])) is not None:
            self._wait(labels, settings, classes)
            return
        read_job = settings.reading(self._project)

        def open_session(progress: Progress) -> Session | AllSwapped:
            try:
                return Session(read_job(progress.part(0, 0.1)), settings, progress.part(0.1, 1))
            except AllSwapped as error:
                return error

        self.worker.run("Finding suspects", open_session, self._opened)

    def _wait(self, labels: QgsVectorLayer, settings: Settings, classes: list[str]) -> None:
        if self.waiting is None:
            self.waiting = WaitingPage(labels.name(), settings.parameters["CLASS_FIELD"])
            self.waiting.draw.clicked.connect(self.dock.status.guarded(partial(self._draw, labels)))
            self.waiting.back.clicked.connect(self._end, Qt.ConnectionType.QueuedConnection)
            self.dock.show_page(self.waiting)
        self.waiting.show_classes(classes)

    def _draw(self, labels: QgsVectorLayer) -> None:
        start_editing(labels)
        self._iface.setActiveLayer(labels)
        self._iface.actionAddFeature().trigger()

    def _labels_edited(self) -> None:
        if self.waiting is not None:
            self._retry.start()

    def _find_with(self, settings: Settings) -> None:
        self.dock.start.show_settings(settings)
        self._find()

    def _try_demo(self) -> None:
        self.worker.run("Simulating", write_demo, lambda files: self._find_with(load_demo(files, self._project)))

    def _open_result(self) -> None:
        self._find_with(
            Settings.of_result(self._project.mapLayer(self.dock.start.results.currentData()), self._project)
        )

    def _resume(self) -> None:
        entry = recall(self._project)
        if not entry:
            return
        settings = Settings.of_entry(entry, self._project)
        self.dock.start.show_settings(settings)
        if not all(self._project.mapLayer(layer_id) for layer_id in settings.layer_ids):
            raise SecondOpinionError("A layer of this project's review is gone. Choose the layers again.")
        if not Path(settings.review).is_file():
            raise SecondOpinionError(
                f"The review file “{settings.review}” is gone. Choose its new place under More options, or find "
                "suspects to start afresh."
            )
        self._find()

    def _opened(self, opened: Session | AllSwapped) -> None:
        if isinstance(opened, Session):
            self._begin(opened)
        elif self._settings is not None:
            self.dock.status.fail(str(opened), ("Swap X and Y", partial(self._swap, self._settings, opened)))

    def _swap(self, settings: Settings, swapped: AllSwapped) -> None:
        swap_coordinates(settings.layer("LABELS", self._project), swapped.fids)
        self._find_with(settings)

    def _begin(self, session: Session) -> None:
        status, by_itself = self.dock.status, self.waiting is not None  # the user is then busy drawing
        self.review = review = ReviewController(session, Host(self._iface, self.worker, status))
        review.commands.leave.triggered.connect(self._end, Qt.ConnectionType.QueuedConnection)
        self.dock.show_page(review.page)
        self._stop_waiting()
        if not by_itself:
            review.moved()
        review.set_active(self.dock.isUserVisible(), quietly=by_itself)
        if self._watcher is not None:
            review.edit_reader.watch(self._watcher)
            self._watcher = None
        self._remember()
        log(f"Decisions go to {session.file.path}")
        earlier = len(session.cursor.history.decisions)
        status.say(f"Resumed with {counted(earlier, 'decision')}." if earlier else "Each decision is saved at once.")
        if text := misfit_warning(session.misfits):
            status.announce(text)
        elif warnings := self._warnings:
            more = f" The log, in the menu above, has {len(warnings) - 1} more." if len(warnings) > 1 else ""
            status.announce(warnings[0] + more)

    def _end(self) -> None:
        self.worker.cancel()
        self._retry.stop()
        self._settings = None
        self.dock.show_page(None)
        self._stop_waiting()
        if self._watcher is not None:
            self._watcher.close()
            self._watcher = None
        if self.review is not None:
            review, self.review = self.review, None
            self.dock.status.say("Your decisions are saved.")
            review.close()
            self._follow.start()

    def _stop_waiting(self) -> None:
        if self.waiting is not None:
            self.waiting.deleteLater()
            self.waiting = None

    def _log(self, line: str, warning: bool) -> None:
        if self.review is None:  # each further scoring would repeat them
            log(line, Qgis.MessageLevel.Warning if warning else Qgis.MessageLevel.Info)
            self._warnings += [line] * warning

    def _set_active(self, visible: bool) -> None:
        if self.review is not None:
            self.review.set_active(visible)

    def _follow_project(self) -> None:
        if self.review is None:
            self.dock.start.follow_project(self._iface.activeLayer())

    def _layers_changed(self) -> None:
        self._follow.start()

    def _layers_leaving(self, ids: list[str]) -> None:
        if self._settings is not None and set(ids) & set(self._settings.layer_ids):
            self._end()
            self.dock.status.announce("A layer was removed. Your decisions are saved.")

    def _forget(self) -> None:
        self._end()
        self._recalled = False
        self.dock.start.forget()
        self.dock.status.say("")

    def _remember(self) -> None:
        """Also on each save, since the project may be going to another folder."""
        entry = recall(self._project) if self.review is None else self.review.session.settings.entry(self._project)
        if entry:
            remember(self._project, {**entry, "open": self._settings is not None and self.dock.isVisible()})
