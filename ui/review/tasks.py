"""What a review does by itself, on other threads: it reads the labels again after an edit, and scores them again."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ...plugin.core.errors import EXPECTED_ERRORS, message_of
from ...plugin.core.progress import SILENT, Progress
from ...plugin.layers.review.drawn import DrawnLabel
from ...plugin.layers.review.session import Update
from ...plugin.layers.review.watcher import HandEdits, LayerWatcher
from ...plugin.review.rescoring import Round
from ..worker import Worker
from .model import ReviewModel

_SCORING_DELAY = 200  # milliseconds after an edit, so that a quick run of edits is scored once
_PAINTING = 25  # milliseconds in which a verdict is painted, before the other labels are read


class EditReader(QObject):
    """Keeps the session in step with the labels layer and the review file."""

    edited = pyqtSignal()
    taken = pyqtSignal(object)  # with the `Update`

    def __init__(self, model: ReviewModel) -> None:
        super().__init__(model)
        self._model, self._session = model, model.session
        self.pending = False
        # Its own, so that an edit never waits for scores or an export, nor a verdict for the edit before it.
        self._worker, self._checker = self._workers = Worker(), Worker()
        for worker in self._workers:
            worker.failed.connect(self._failed)
        self._checked = False  # the last edit has had its verdict
        self._soon = QTimer(self, singleShot=True)
        self._soon.timeout.connect(self.start)
        self._watcher: LayerWatcher | None = None

    def watch(self, watcher: LayerWatcher) -> None:
        """It has watched since the session's labels were read, so it may already hold edits."""
        self._watcher = watcher
        watcher.edited.connect(self._edited)
        watcher.saving.connect(self._before_saving)
        if watcher.has_edits:
            self._edited()

    def close(self) -> None:
        self._soon.stop()
        for worker in self._workers:
            worker.close()
        if self._watcher is not None:
            self._watcher.close()

    def start(self, *, with_verdict: bool = True) -> None:
        self._cancel()
        self._checked |= not with_verdict
        self.pending, labels = True, self._model.labels
        if isinstance(labels, QgsVectorLayer) and labels.isEditCommandActive():
            return  # the watcher tells when it ends
        try:
            if not self._checked and self._check():
                return
            self._worker.run("Reading", self._work(), self._take)
        except EXPECTED_ERRORS as error:
            self._failed(message_of(error))

    def catch_up(self) -> None:
        """On this thread, for what must see the labels as they are now."""
        if self.pending:
            self._cancel()
            self._take(self._work()(SILENT))

    @property
    def busy(self) -> bool:
        return self._soon.isActive() or any(worker.busy for worker in self._workers)

    def _cancel(self) -> None:
        self._soon.stop()
        for worker in self._workers:
            worker.cancel()

    def _check(self) -> bool:
        """Whether the last edit was of one label, whose verdict is then under way."""
        watcher, session = self._watcher, self._session
        if session.drawn is not None:
            session.show_drawn(None)
        if watcher is None or (fid := watcher.last_drawn) is None:
            return False
        if watcher.by_review and session.cursor.drawn is None:
            return False
        session.withdraw(watcher.changed_labels)
        self._checker.run("Checking", session.checking(watcher.reader(), fid), self._show_drawn)
        return True

    def _show_drawn(self, drawn: DrawnLabel | None) -> None:
        self._checked = True
        self._session.show_drawn(drawn)
        self._soon.start(_PAINTING)

    def _work(self) -> Callable[[Progress], Update]:
        watcher = self._watcher
        if watcher is None or not watcher.has_edits:
            return self._session.updating(HandEdits())
        if (changed := watcher.changed_labels) != set():
            self._session.withdraw(changed)
        return self._session.updating(watcher.edits())

    def _edited(self) -> None:
        self.pending, self._checked = True, False
        self._cancel()
        self._soon.start(0)
        self.edited.emit()

    def _before_saving(self) -> None:
        """Decisions are carried over to an edited label before its feature can get another id."""
        try:
            self.catch_up()
        except EXPECTED_ERRORS as error:
            self._failed(message_of(error))

    def _take(self, update: Update) -> None:
        self._model.trouble = ""
        if not self._session.take(update):
            self._soon.start(0)
            return
        self.pending = False
        if self._watcher is not None:
            self._watcher.mark_read()
        self.taken.emit(update)

    def _failed(self, message: str) -> None:
        """Nothing is on offer until a later edit, or scoring on request, has read the labels."""
        self._model.trouble = message
        self._session.show_drawn(None)  # its verdict would hide the message
        self._session.withdraw(None)


class Scorer(QObject):
    filled = pyqtSignal()  # new scores have put an item on show, where there was none

    def __init__(self, model: ReviewModel, worker: Worker, edit_reader: EditReader, batch: Callable[[], int]) -> None:
        """`batch` gives the decisions between two scorings, or 0 for only on request."""
        super().__init__(model)
        self._model, self._cursor, self._worker, self._batch = model, model.cursor, worker, batch
        self._edit_reader, self._running, self._active = edit_reader, False, True
        self._unscored = 0  # decisions since the last scoring began
        self._labels_changed = False  # since then
        self._waiting: Round | None = None  # scores that would upset a multiple selection
        self._soon = QTimer(self, singleShot=True, interval=_SCORING_DELAY)
        self._soon.timeout.connect(self._start_if_due)
        worker.stopped.connect(self._stopped)
        edit_reader.edited.connect(self._give_way)
        edit_reader.taken.connect(self._labels_read)

    def close(self) -> None:
        self._soon.stop()
        self._worker.stopped.disconnect(self._stopped)

    @property
    def busy(self) -> bool:
        return self._running or self._soon.isActive()

    def set_active(self, active: bool) -> None:
        """While the dock is closed, edits are followed but not scored."""
        self._active = active
        self._start_if_due()

    def count(self, decisions: int) -> None:
        self._unscored += decisions
        self._start_if_due()

    def outdate(self) -> None:
        """The scores so far no longer hold, nor do those under way. New ones follow as soon as they can."""
        self._give_way()
        self._labels_changed, self._waiting = True, None
        self._soon.start()
        self._tell()

    def start(self) -> None:
        if self._worker.busy and not self._running:
            return  # an export must not be cancelled for this
        self._worker.run("Scoring", self._model.session.scoring(), self._scored)
        self._unscored, self._labels_changed, self._running = 0, False, True
        self._tell()

    def hand_over(self) -> bool:
        """Whether there were scores that the cursor could take now."""
        if self._waiting is None or len(self._cursor.slots) > 1:
            return False
        scored, self._waiting = self._waiting, None
        self._model.session.take_scores(scored)
        return True

    def _give_way(self) -> None:
        """To the verdict on an edit. Scores that are under way would be of other rows anyway."""
        if self._running:
            self._labels_changed = True
            self._worker.cancel()

    def _labels_read(self, update: Update) -> None:
        if update.needs_scoring:
            self.outdate()
        else:
            self._soon.start()
            self._tell()

    def _start_if_due(self) -> None:
        batch = self._batch()
        due = batch and (self._unscored >= batch or (self._unscored and not len(self._cursor.queue.open)))
        if (due or self._labels_changed) and self._active and not self._worker.busy and not self._edit_reader.pending:
            self.start()

    def _stopped(self) -> None:
        self._running = False
        if self._labels_changed:
            self._soon.start()
        self._tell()

    def _tell(self) -> None:
        self._model.scoring = self._running or self._labels_changed
        if not self._model.cursor.chosen:
            self._model.announce()

    def _scored(self, scored: Round) -> None:
        self._waiting, idle = scored, not self._cursor.chosen
        if self.hand_over():
            self._start_if_due()
            if idle and self._cursor.chosen:
                self.filled.emit()
