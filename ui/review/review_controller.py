"""Runs a review: turns keys and clicks into moves, decisions and edits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from qgis.core import QgsGeometry, QgsPointXY, QgsProject
from qgis.PyQt.QtCore import QObject, QTimer
from qgis.PyQt.QtWidgets import QAction

from ...plugin.core.enums import LetterCase
from ...plugin.core.messages import counted
from ...plugin.layers.geometry import from_wkb, to_wkb
from ...plugin.layers.review.session import Session
from ...plugin.layers.review.table_errors import TableKind
from ...plugin.review.assessment import Assessment
from ...plugin.review.changes import Change
from ...plugin.review.cursor import PauseReason, Scope
from ...plugin.review.decisions import Action
from ...plugin.review.history import Step
from ...plugin.review.queue import View
from ..dock import Host
from ..map.highlight import Highlight
from ..map.overlays import Overlays
from ..map.tools import AreaTool, InspectTool
from . import texts
from .commands import CONTROL, Keys, is_digitising
from .decision_bar import ClassPicker
from .finish import Finisher
from .layer_actions import LayerActions
from .model import Fix, ReviewModel
from .review_page import ReviewPage
from .site_actions import SiteActions
from .tasks import EditReader, Scorer

_MAX_SELECTED = 1_000  # rows; saving more at once would stall the dock
_BOOKMARK_DELAY = 300  # milliseconds; a held key then writes to the file once
_SCOPES = (Scope.ITEM, Scope.POLYGON, Scope.PIXEL)


class ReviewController(QObject):
    def __init__(self, session: Session, host: Host) -> None:
        super().__init__()
        self.session, self.cursor, (self._iface, _, self._status) = session, session.cursor, host
        self._canvas = canvas = host.iface.mapCanvas()
        self.model = model = ReviewModel(session, session.settings.layer("LABELS", QgsProject.instance()))
        self.commands, self.page = model.commands, ReviewPage(model)
        self.picker = ClassPicker(model.legend, session.source.job.letter_case is LetterCase.DIFFERENT, self.page)
        self.highlight, self.overlays = Highlight(canvas, model), Overlays(canvas, model, self.page.evidence.rasters)
        self.edit_reader = EditReader(model)
        self.scorer = Scorer(model, host.worker, self.edit_reader, self.page.progress.batch.value)
        self.layer_actions = LayerActions(model, host.iface, self.edit_reader)
        self._finisher = Finisher(model, self.page.finish, host, self.edit_reader)
        self.site_actions = SiteActions(
            model,
            self.page,
            host.status,
            edit_reader=self.edit_reader,
            layer_actions=self.layer_actions,
            finisher=self._finisher,
        )
        self._inspect_tool, self._area_tool = InspectTool(canvas), AreaTool(canvas)
        self._inspect_tool.setAction(self.commands.inspect)
        self._keys = Keys(self.commands, self.page, [self.page.queue.table, self.page.enlarged], canvas)
        self._bookmark = QTimer(self, singleShot=True, interval=_BOOKMARK_DELAY)
        self._user_has_map = False  # they have edited the layer since they last used the dock, so the map stays still
        self._going_on = False  # to the next item, once the dock's own edit has been read
        self._told_errors = {item.id for item in self.cursor.queue.leading}
        self._misfits = {each.id for each in session.misfits}
        self._connect()
        model.announce(Change.EVERYTHING)

    def set_active(self, active: bool, quietly: bool = False) -> None:
        """`quietly` leaves the keyboard and the map tool as they are."""
        self._keys.enabled = active
        for part in (self.highlight, self.overlays, self.scorer):
            part.set_active(active)
        if active and not quietly and not is_digitising(self._canvas):
            self._return_to_dock()
        elif not active:
            self.commands.enlarge.setChecked(False)
            if self.layer_actions.redraw:
                self.layer_actions.redraw.end()
            if self._canvas.mapTool() in (self._inspect_tool, self._area_tool):
                self._canvas.unsetMapTool(self._canvas.mapTool())
                self._iface.actionPan().trigger()

    def close(self) -> None:
        if self._bookmark.isActive():
            self._bookmark.stop()
            self._save_place()
        self.set_active(False)
        self._canvas.removeEventFilter(self._keys)
        for part in (self.edit_reader, self.scorer, self.site_actions, self.highlight, self.overlays, self.model):
            part.close()
        self.page.evidence.close_files()
        for owned in (self._inspect_tool, self._area_tool, self.page, self.model, self):
            owned.deleteLater()

    def moved(self) -> None:
        """By the user's own wish, so the map follows."""
        self._user_has_map = False
        self.scorer.hand_over()
        self.highlight.bring_into_view()

    def _connect(self) -> None:
        commands, page, actions = self.commands, self.page, self.layer_actions
        acts: dict[QAction, Callable[[], None]] = {
            commands.keep: partial(self._decide, Action.KEEP),
            commands.accept: partial(self._decide, Action.RELABEL),
            commands.exclude: partial(self._decide, Action.EXCLUDE),
            commands.unsure: partial(self._decide, Action.UNSURE),
            commands.choose: lambda: self.picker.open_above(page.bar),
            commands.fix: self._fix,
            commands.scope: self._next_scope,
            commands.area: self._draw_area,
            commands.redraw: partial(self._redraw, reshape=False),
            commands.reshape: partial(self._redraw, reshape=True),
            commands.rename: partial(actions.ask_to_rename, page),
            commands.move: partial(actions.ask_to_move, page),
            commands.next: partial(self._step, True),
            commands.previous: partial(self._step, False),
            commands.undo: self._undo,
            commands.redo: self._redo,
            commands.score: self._score,
            commands.zoom: self.highlight.bring_into_view,
            commands.inspect: self._take_tool,
            commands.composite: self._tell_composite,
            commands.log: lambda: self._iface.openMessageLog(),
        }
        for action, act in acts.items():
            action.triggered.connect(self._status.guarded(act))
        for signal in (self.picker.chosen, page.bar.classes.chosen):
            signal.connect(self._relabel)
        self._keys.digit.connect(lambda digit: self._relabel(self.model.legend.digits.get(digit, "")))
        self._keys.unavailable.connect(self._explain)
        page.bar.scope.activated.connect(self.highlight.bring_into_view)
        page.bar.note_left.connect(self._leave_note)
        page.progress.batch.editingFinished.connect(page.setFocus)
        page.queue.arranged.connect(self._arrange)
        page.queue.selected.connect(self._select)
        page.finish.misfit_chosen.connect(lambda geometry: self.highlight.show_misfit(from_wkb(geometry)))
        page.evidence.composed.connect(self.overlays.set_composite)
        self._inspect_tool.clicked.connect(lambda *click: self._status.guarded(partial(self._inspect, *click))())
        self._area_tool.drawn.connect(self._pick_area)
        self._bookmark.timeout.connect(self._save_place)
        self.model.changed.connect(self._follow)
        self.edit_reader.edited.connect(self._edited)
        self.edit_reader.taken.connect(self._labels_read)
        self.scorer.filled.connect(self._queue_filled)
        self.site_actions.moved.connect(self._at_site)
        actions.done.connect(self._layer_edited)
        self._status.review_changed.connect(self._read_review_again)

    def _decide(self, action: Action, new: str = "") -> None:
        if self.model.sites.current:
            self.site_actions.decide(new)
            return
        error, note = self.session.table_error, self.page.bar.note.text().strip()
        if error is None and action is Action.RELABEL and not note and self._relabel_drawn(new):
            return
        if error is None:
            self._decided("Saved", self.session.decide(action, new, note), move_map=not self.cursor.picked)
        elif self.edit_reader.pending:
            self._status.say("The labels are being read. Please try again.")
        elif action is Action.KEEP or (new and new == error.item.given):
            self._decided("Saved", self.session.skip(error.item, to_wkb(error.geometry), note))
        else:
            self.layer_actions.mend(error, new)

    def _relabel_drawn(self, new: str) -> bool:
        """A label that was just drawn takes its new class in the layer itself, where the user is at work."""
        item, targets = self.model.drawn, self.model.targets
        if item is None or self.edit_reader.pending or not (targets and targets[-1].whole) or self.model.last_decision:
            return False
        new = new or item.suggested
        return new not in ("", item.given) and self.layer_actions.set_class(targets[-1].rows, new)

    def _fix(self) -> None:
        self.edit_reader.catch_up()
        if self.model.fix is Fix.ACCEPT:
            self._decide(Action.RELABEL)
        elif self.model.fix is Fix.CHOOSE:
            self.picker.open_above(self.page.bar, self.model.subject.second if self.model.subject else "")
        elif self.model.fix is Fix.CUT and not self.layer_actions.cut_out(self.model.targets[-1].rows):
            self._decide(Action.EXCLUDE)

    def _relabel(self, name: str) -> None:
        if name and self.commands.choose.isEnabled():
            self._status.guarded(partial(self._decide, Action.RELABEL, name))()

    def _explain(self, action: QAction) -> None:
        if action is self.commands.accept and self.cursor.chosen:
            self._status.say("None is suggested: use C or a digit.")

    def _leave_note(self, entered: bool) -> None:
        """A note on something that is already decided has no next decision to wait for, so that one is saved anew."""
        self.page.setFocus()
        last = self.model.last_decision
        if entered and last and len(self.cursor.chosen) == 1 and last.note != self.page.bar.note.text().strip():
            settled = last.action in (Action.KEEP, Action.RELABEL)
            again = partial(self._decide, *((Action.RELABEL, last.outcome) if settled else (last.action,)))
            self._status.guarded(again)()

    def _undo(self) -> None:
        if edit := self.layer_actions.undoable():
            self.model.labels.undoStack().undo()
            self._layer_stepped(f"Undone: {edit.text}")
        elif self.cursor.history.done:
            self._decided("Undone", step := self.session.undo())
            if remark := texts.after_undo(step.decisions, self.session.matched.applied):
                self._status.announce(f"Undone: {texts.step(step)}. {remark}")
                self.edit_reader.start()  # whether it can be taken back depends on the layer

    def _redo(self) -> None:
        if edit := self.layer_actions.redoable():
            self.model.labels.undoStack().redo()
            self._layer_stepped(f"Redone: {edit.text}")
        elif self.cursor.history.undone:
            self._decided("Redone", self.session.redo())

    def _decided(self, verb: str, step: Step, move_map: bool = True) -> None:
        self._status.say(f"{verb}: {texts.step(step)}")
        self.scorer.count(len(step.decisions))
        if step.skip and step.skip.kind == TableKind.SHIFTED:
            self.scorer.outdate()  # the suspects that the move would mend come or go
        if move_map:
            self.moved()

    def _score(self) -> None:
        self._user_has_map = False
        self.edit_reader.catch_up()
        self.scorer.start()

    def _step(self, forwards: bool) -> None:
        if not self.model.sites.step(forwards):
            self.cursor.step(forwards)
        self.moved()

    def _at_site(self) -> None:
        self._user_has_map = False
        self.highlight.bring_into_view()

    def _select(self, positions: list[int]) -> None:
        *others, slot = self.cursor.queue.shown[positions].tolist()
        allowed = len(positions) <= _MAX_SELECTED
        if not allowed:
            self._status.announce(
                f"Select at most {_MAX_SELECTED:,} rows at a time. "
                "To drop labels unseen, by their confidence, use Clean labels in the toolbox."
            )
        self.cursor.go(slot, others if allowed else ())
        self.moved()

    def _arrange(self, view: View) -> None:
        self.cursor.arrange(view)
        self.moved()

    def _next_scope(self) -> None:
        self.cursor.set_scope(_SCOPES[(_SCOPES.index(self.cursor.scope) + 1) % len(_SCOPES)])
        self.highlight.bring_into_view()

    def _inspect(self, point: QgsPointXY, add: bool) -> None:
        cursor, locator, place = self.cursor, self.session.locator, self._from_map(QgsGeometry.fromPointXY(point))
        if rows := locator.rows_in(place).tolist():
            # Where labels or scenes overlap, each further click goes to the next of them.
            shown = cursor.item_key.row if cursor.picked and cursor.chosen and not add else None
            cursor.pick(rows[(rows.index(shown) + 1) % len(rows) if shown in rows else 0], add)
            self._status.say(f"{CONTROL}+click adds pixels. N returns to the queue.")
        elif add:
            self._status.say("That pixel has no label.")
        elif pixels := locator.read(place):
            cursor.pause(PauseReason.UNLABELLED, pixels)
            self._status.say("")
        else:
            self._status.say("The raster has no data there.")

    def _draw_area(self) -> None:
        self._canvas.setMapTool(self._area_tool)
        self._canvas.setFocus()
        self._status.announce("Drag round the area, or click its corners and then right-click. Esc cancels.")

    def _pick_area(self, area: QgsGeometry) -> None:
        self._return_to_dock()
        rows = np.zeros(0, int) if area.isEmpty() else self.session.locator.rows_in(self._from_map(area))
        if len(np.unique(self.cursor.samples.feature[rows])) > _MAX_SELECTED:
            self._status.announce(f"Draw round at most {_MAX_SELECTED:,} labels at a time.")
            return
        if len(rows):
            self.cursor.pick_area(rows)
        self._status.say("Now decide it. N returns to the queue." if len(rows) else "No labelled pixel was chosen.")

    def _redraw(self, reshape: bool) -> None:
        at_site = self.model.sites.current is not None
        redraw = self.site_actions.draw() if at_site else self.layer_actions.start_redrawing(reshape)
        redraw.ended.connect(self._redrawing_ended)
        redraw.failed.connect(self._status.fail)
        how = "Draw a line that crosses the outline twice" if reshape else "Draw the label" + " anew" * (not at_site)
        self._status.announce(f"{how}, and finish with a right click. Esc cancels.")

    def _redrawing_ended(self, map_is_free: bool) -> None:
        self._status.say("")
        if map_is_free:
            self._return_to_dock()

    def _layer_edited(self, text: str) -> None:
        # Otherwise the user is labelling, and the map must stay still or go with the sites.
        self._going_on = self.model.drawn is None and not self.model.sites.in_front
        self._status.say(f"Edited, not yet saved: {text}")

    def _layer_stepped(self, text: str) -> None:
        self._status.say(text)
        self.edit_reader.start(with_verdict=not self.model.sites.in_front)
        self.model.labels.triggerRepaint()

    def _edited(self) -> None:
        self._user_has_map, self._going_on = True, False
        self._status.line.setText("")  # it may tell of an edit that has now been undone or saved

    def _labels_read(self) -> None:
        misfits, errors = {each.id for each in self.session.misfits}, self.cursor.queue.leading
        if lost := [each for each in self.session.misfits if each.id not in self._misfits]:
            self._status.announce(texts.overridden(lost, self.cursor.samples.classes), keep_earlier=True)
        elif back := (self._misfits - misfits) & {each.id for each in self.cursor.history.decisions}:
            self._status.say(f"In force again: {counted(len(back), 'decision')}")
        elif new := [item for item in errors if item.id not in self._told_errors]:
            self._status.say(f"Added to the queue: {texts.kind(new[0].kind).lower()}")
        self._misfits = misfits
        self._told_errors |= {item.id for item in errors}
        if self._going_on:
            self._going_on = False
            if self.cursor.pause_reason or (self.cursor.drawn is not None and self.model.fix is None):
                self._say_verdict()
                self.cursor.step(True)
            self.moved()

    def _say_verdict(self) -> None:
        if (item := self.model.drawn) and item.assessment not in ("", Assessment.UNSCORED.value):
            self._status.say(f"{texts.ASSESSMENTS[Assessment(item.assessment)]} now. The edit is not yet saved.")

    def _read_review_again(self) -> None:
        self.edit_reader.start()

    def _queue_filled(self) -> None:
        if not self._user_has_map and not is_digitising(self._canvas):
            self.highlight.bring_into_view()

    def _follow(self) -> None:
        history, actions = self.cursor.history, self.layer_actions
        self.commands.undo.setEnabled(bool(history.done or actions.undoable()))
        self.commands.redo.setEnabled(bool(history.undone or actions.redoable()))
        self._bookmark.start()

    def _tell_composite(self) -> None:
        composite = self.page.evidence.composite
        self._status.say(composite.title if composite and self.commands.composite.isChecked() else "")

    def _from_map(self, geometry: QgsGeometry) -> QgsGeometry:
        return self.highlight.to_map.reversed()(geometry)

    def _take_tool(self) -> None:
        self._canvas.setMapTool(self._inspect_tool)
        self.commands.inspect.setChecked(True)

    def _return_to_dock(self) -> None:
        self._take_tool()
        self.page.setFocus()

    def _save_place(self) -> None:
        self._status.guarded(self.session.save_place)()
