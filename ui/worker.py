"""Long work on a thread of its own, one job at a time. Results arrive on the main thread.

QGIS's own tasks share their threads with the map, which on a small laptop would stop drawing while one runs.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qgis.PyQt.QtCore import QObject, Qt, pyqtSignal

from ..plugin.core.errors import EXPECTED_ERRORS, message_of
from ..plugin.core.numerics.threads import SharedSettings
from ..plugin.core.progress import Progress

_SWITCH_SECONDS = 0.0005
_INTERPRETER = SharedSettings()


@contextmanager
def _short_switch_interval() -> Iterator[None]:
    """The dock waits for the interpreter's lock after each call into Qt. docs/architecture.md has the measurement."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def _in_background(work: Callable[[Progress], Any], progress: Progress) -> Any:
    with _INTERPRETER.holding(_SWITCH_SECONDS, _short_switch_interval):
        return work(progress)


@dataclass(eq=False)
class _Job:
    done: Callable[[Any], None]
    percent: int = 0


class Worker(QObject):
    started = pyqtSignal(str)
    progressed = pyqtSignal(int)
    logged = pyqtSignal(str, bool)  # the line, and whether it is a warning
    stopped = pyqtSignal()
    failed = pyqtSignal(str)
    _finished = pyqtSignal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._thread = ThreadPoolExecutor(1)
        self._job: _Job | None = None  # any other that still runs is cancelled
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._job is not None

    def run(self, title: str, work: Callable[[Progress], Any], done: Callable[[Any], None]) -> None:
        self.cancel()
        job = self._job = _Job(done)

        def show(share: float) -> None:
            if int(100 * share) > job.percent:
                job.percent = int(100 * share)
                self.progressed.emit(job.percent)

        progress = Progress(
            show,
            lambda: self._job is not job,
            lambda line: self.logged.emit(line, False),
            lambda line: self.logged.emit(line, True),
        )
        self.started.emit(title)
        self._thread.submit(_in_background, work, progress).add_done_callback(
            lambda future: self._finished.emit(job, future)
        )

    def cancel(self) -> None:
        if self.busy:
            self._job = None
            self.stopped.emit()

    def close(self) -> None:
        """Waits, since the work must not outlive the plugin's code."""
        self.cancel()
        self._thread.shutdown(cancel_futures=True)

    def _deliver(self, job: _Job, future: Future[Any]) -> None:
        if job is self._job:
            self.cancel()
            try:
                job.done(future.result())
            except EXPECTED_ERRORS as error:
                self.failed.emit(message_of(error))
