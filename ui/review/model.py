"""The review as its views see it. They follow its signals, and change nothing but through the session."""

from __future__ import annotations

from typing import NamedTuple

from qgis.core import QgsExpression, QgsExpressionContext, QgsFeature, QgsGeometry, QgsMapLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ...plugin.core.classes import class_name
from ...plugin.layers.fields import json_value
from ...plugin.layers.review.session import Session
from ...plugin.layers.review.table_errors import TableKind
from ...plugin.review.changes import Change
from ...plugin.review.cursor import Target
from ...plugin.review.decisions import Decision
from ...plugin.review.queue import State, state_of
from ...plugin.review.spectra import Pixels, nearest_classes
from .commands import Commands
from .legend import Legend

_MAX_OUTLINED = 200  # of a multiple selection


class Subject(NamedTuple):
    """The pixels on show, and the two classes that they are compared with. Either name may be empty."""

    pixels: Pixels
    geometry: QgsGeometry  # in the review's CRS
    first: str
    second: str


class ReviewModel(QObject):
    changed = pyqtSignal(object)  # with a `Change`
    restyled = pyqtSignal()  # the classes' colours have changed

    def __init__(self, session: Session, labels: QgsMapLayer) -> None:
        super().__init__()
        self.session, self.cursor, self.labels = session, session.cursor, labels
        self.commands, self.legend = Commands(self), Legend(session, labels)
        self.targets: list[Target] = []  # that of the entry on show comes last
        self.subject: Subject | None = None
        self.last_decision: Decision | None = None  # on the entry on show, once that is settled
        self.scoring = False
        self.trouble = ""  # why the labels cannot be read as they are now
        self._restyle = QTimer(self, singleShot=True, interval=0)  # one change of style sends several signals
        self._restyle.timeout.connect(self._follow_style)

        if isinstance(labels, QgsVectorLayer):
            session.name_of = self._name_of
            labels.displayExpressionChanged.connect(self.announce)
        for signal in (labels.rendererChanged, labels.styleChanged):
            signal.connect(self._restyle.start)
        session.announcer.listeners.append(self.announce)

    def close(self) -> None:
        self._restyle.stop()
        self.session.announcer.listeners.clear()

    @property
    def can_edit(self) -> bool:
        """Whether the labels are the features of a layer."""
        return not self.session.source.job.labels.is_copy

    def announce(self, change: Change = Change.NOTHING) -> None:
        cursor = self.cursor
        if change & (Change.DECISIONS | Change.LABELS) and self.legend.follow_classes():
            self.legend.follow_style()
            self.restyled.emit()
        self.targets = cursor.targets(_MAX_OUTLINED)
        settled = self.targets and cursor.state(cursor.chosen[-1]) is not State.OPEN
        self.last_decision = cursor.history.last_decision(cursor.item_key.row) if settled else None
        self.subject = self._subject()
        self._enable_commands()
        self.changed.emit(change)

    def geometries(self) -> list[QgsGeometry]:
        """Of all that the next decision is about."""
        if error := self.session.table_error:
            return [error.geometry]
        chosen = [self.session.locator.geometry(each.rows, each.whole) for each in self.targets]
        return chosen or ([self.subject.geometry] if self.subject else [])

    def _subject(self) -> Subject | None:
        cursor, locator, error = self.cursor, self.session.locator, self.session.table_error
        if self.targets:
            item, rows, whole = self.targets[-1]
            pixels, geometry = Pixels.of(cursor.samples, rows), locator.geometry(rows, whole)
            relabelled = state_of(cursor.states, rows, item.given) is State.RELABELLED
            named = [item.given, cursor.states.name(rows[0]) if relabelled else item.suggested]
        elif error and error.pixels:
            pixels, geometry = error.pixels, error.geometry
            named = [error.item.suggested if error.kind is TableKind.TYPO else error.item.given]
        elif cursor.unlabelled and cursor.unlabelled.spectra.shape[1] == self.session.source.band_count:
            pixels, named = cursor.unlabelled, []
            geometry = locator.outline_on(pixels.scene, pixels.row, pixels.col)
        else:
            return None
        names = [*dict.fromkeys(filter(None, [*named, *nearest_classes(pixels.spectra, cursor.signatures)])), "", ""]
        return Subject(pixels, geometry, *names[:2])

    def _enable_commands(self) -> None:
        commands, error, has_pixels = self.commands, self.session.table_error, bool(self.targets)
        takes_a_class = error is not None and error.kind in (TableKind.TYPO, TableKind.NO_CLASS)
        mendable = error is not None and (not takes_a_class or bool(error.item.suggested))
        enabled = {
            commands.keep: has_pixels or error is not None,
            commands.accept: mendable or any(target.item.suggested for target in self.targets),
            commands.choose: has_pixels or takes_a_class,
            commands.note: has_pixels or error is not None,
            **dict.fromkeys((commands.exclude, commands.unsure, commands.scope), has_pixels),
            **dict.fromkeys((commands.redraw, commands.reshape), has_pixels and self.can_edit),
            **dict.fromkeys((commands.rename, commands.move), self.can_edit),
        }
        for action, able in enabled.items():
            action.setEnabled(able)

    def _follow_style(self) -> None:
        if self.legend.follow_style():
            self.restyled.emit()

    def _name_of(self, feature: QgsFeature) -> str:
        """Empty where QGIS's display name says no more than the class or the feature's id."""
        expression = QgsExpression(self.labels.displayExpression() or "NULL")
        columns = {name.lower() for name in expression.referencedColumns()}
        if columns and columns <= {self.session.source.job.class_field.lower(), "fid"}:
            return ""
        context = QgsExpressionContext(self.labels.createExpressionContext())
        context.setFeature(feature)
        return class_name(json_value(expression.evaluate(context)))
