"""The review as its views see it. They follow its signals, and change nothing but through the session."""

from __future__ import annotations

import weakref
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from qgis.core import QgsExpression, QgsExpressionContext, QgsFeature, QgsGeometry, QgsMapLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ...plugin.core.classes import class_name
from ...plugin.core.detectors.check import Model
from ...plugin.core.enums import Kind
from ...plugin.layers.fields import json_value
from ...plugin.layers.review.session import Session
from ...plugin.layers.review.sites import SiteQueue, SiteState
from ...plugin.layers.review.table_errors import TableKind
from ...plugin.review.changes import Change
from ...plugin.review.cursor import Target
from ...plugin.review.decisions import Decision
from ...plugin.review.queue import Item, Picked, State, state_of
from ...plugin.review.spectra import Pixels, nearest_classes
from ...plugin.review.verdict import LikeClasses, like_classes
from .commands import Commands
from .legend import Legend

_MAX_OUTLINED = 200  # of a multiple selection


class Subject(NamedTuple):
    """The pixels on show, and the two classes that they are compared with. Either name may be empty."""

    pixels: Pixels
    geometry: QgsGeometry  # in the review's CRS
    first: str
    second: str
    like: LikeClasses | None = None  # of a pixel that was clicked


class Fix(Enum):
    """What one key does to the label that was just drawn."""

    ACCEPT = auto()  # gives it the suggested class
    CHOOSE = auto()  # asks for its class
    CUT = auto()  # takes the outlined part out of it


class ReviewModel(QObject):
    changed = pyqtSignal(object)  # with a `Change`
    restyled = pyqtSignal()  # the classes' colours have changed

    def __init__(self, session: Session, labels: QgsMapLayer) -> None:
        super().__init__()
        self.session, self.cursor, self.labels = session, session.cursor, labels
        self.commands, self.legend = Commands(self), Legend(session, labels)
        self.sites = SiteQueue(session)
        self.targets: list[Target] = []  # that of the entry on show comes last
        self.subject: Subject | None = None
        self.last_decision: Decision | None = None  # on the entry on show, once that is settled
        self.fix: Fix | None = None
        self._like: tuple[object, LikeClasses | None] = (
            None,
            None,
        )  # the last pixel asked about, and the answer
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

    @property
    def drawn(self) -> Item | None:
        """The verdict on show, about a label that was just drawn or changed."""
        waiting, current = self.session.drawn, self.cursor.current
        if waiting and waiting.verdict:
            return waiting.verdict.item
        return current.item if current and self.cursor.drawn is not None else None

    def announce(self, change: Change = Change.NOTHING) -> None:
        cursor = self.cursor
        if change & (Change.DECISIONS | Change.LABELS) and self.legend.follow_classes():
            self.legend.follow_style()
            self.restyled.emit()
        self.targets = cursor.targets(_MAX_OUTLINED)
        settled = self.targets and cursor.state(cursor.chosen[-1]) is not State.OPEN
        self.last_decision = cursor.history.last_decision(cursor.item_key.row) if settled else None
        self.subject, self.fix = self._subject(), self._fix()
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
            named = [item.given, cursor.states.name(rows[0]) if relabelled else item.suggested or item.rival]
        elif (drawn := self.session.drawn) and drawn.verdict and drawn.geometry:
            item = drawn.verdict.item
            pixels, geometry = Pixels.of(drawn.verdict.samples, item.rows), drawn.geometry
            named = [item.given, item.suggested or item.rival]
        elif error and error.pixels:
            pixels, geometry = error.pixels, error.geometry
            named = [error.item.suggested if error.kind is TableKind.TYPO else error.item.given]
        elif (site := self.sites.current) and site.pixels.spectra.shape[1] == self.session.source.band_count:
            return Subject(site.pixels, site.shape, site.site.likely, site.site.second)
        elif cursor.unlabelled and cursor.unlabelled.spectra.shape[1] == self.session.source.band_count:
            pixels, named = cursor.unlabelled, []
            geometry = locator.outline_on(pixels.scene, pixels.row, pixels.col)
        else:
            return None
        clicked = cursor.picked and cursor.drawn is None and self.session.drawn is None and len(pixels.row) == 1
        like = self._like_classes(pixels, self.session.model) if clicked and self.session.model else None
        nearest = like.shares if like else nearest_classes(pixels.spectra, cursor.signatures)
        first, second, *_ = *dict.fromkeys(filter(None, [*named, *nearest])), "", ""
        return Subject(pixels, geometry, first, second, like)

    def _like_classes(self, pixel: Pixels, model: Model) -> LikeClasses | None:
        """None until the labels have been scored with the classes that they have now."""
        if set(model.samples.classes) != set(self.cursor.signatures):
            return None
        key = weakref.ref(model), pixel.scene, int(pixel.row[0]), int(pixel.col[0])
        if key != self._like[0]:
            self._like = key, like_classes(pixel, model)
        return self._like[1]

    def _fix(self) -> Fix | None:
        item, waiting = self.drawn, self.session.drawn
        if item is None or item.kind == Picked.LABEL or self.last_decision:
            return None
        size = len(waiting.verdict.samples if waiting and waiting.verdict else np.asarray(self.cursor.drawn))
        if len(item.rows) < size and item.kind != Kind.WHOLE:
            return Fix.CUT
        return Fix.ACCEPT if item.suggested or item.kind == TableKind.SWAPPED else Fix.CHOOSE

    def _enable_commands(self) -> None:
        commands, error, has_pixels = self.commands, self.session.table_error, bool(self.targets)
        takes_a_class = error is not None and error.kind in (TableKind.TYPO, TableKind.NO_CLASS)
        mendable = error is not None and self.can_edit and (not takes_a_class or bool(error.item.suggested))
        enabled = {
            commands.keep: has_pixels or error is not None,
            commands.accept: mendable or any(target.item.suggested for target in self.targets),
            commands.choose: has_pixels or takes_a_class,
            commands.fix: self.fix is not None,
            commands.note: has_pixels or error is not None,
            **dict.fromkeys((commands.exclude, commands.unsure, commands.scope), has_pixels),
            **dict.fromkeys((commands.redraw, commands.reshape), has_pixels and self.can_edit),
            **dict.fromkeys((commands.rename, commands.move), self.can_edit),
        }
        if (site := self.sites.current) and site.state is SiteState.OPEN:
            enabled |= {commands.exclude: True, commands.choose: self.can_edit, commands.redraw: self.can_edit}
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
