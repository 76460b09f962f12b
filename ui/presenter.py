"""Shows the state of the walk in the dock and on the map. It changes nothing."""

from __future__ import annotations

import numpy as np
from qgis.core import QgsGeometry

from ..plugin.core.wording import counted
from ..plugin.layers.review_session import Session
from ..plugin.review.portraits import closest_class, spread
from ..plugin.review.queue import State, state_of
from ..plugin.review.walk import Target
from . import wording
from .commands import Commands
from .legend import Legend
from .map_marks import MapMarks
from .walk_page import WalkPage

_MOST_OUTLINED = 200  # of a multiple selection


class Presenter:
    def __init__(self, session: Session, page: WalkPage, marks: MapMarks, legend: Legend, commands: Commands) -> None:
        self._session, self._page, self._marks, self._legend, self._commands = session, page, marks, legend, commands
        self._walk = session.walk
        self._targets: list[Target] = []

    def show(self, scoring: bool, keep_selection: bool = False) -> None:
        walk, page, commands = self._walk, self._page, self._commands
        self._targets = targets = walk.targets(_MOST_OUTLINED)
        page.position.setText(wording.position(walk))
        page.queue.follow(keep_selection)
        page.progress.refresh()
        page.bar.scope.setCurrentIndex(page.bar.scope.findData(walk.scope.value))
        page.bar.setEnabled(bool(targets) or bool(len(walk.queue.shown)))
        for action in (
            commands.keep,
            commands.choose,
            commands.exclude,
            commands.unsure,
            commands.note,
            commands.frame,
        ):
            action.setEnabled(bool(targets))
        commands.accept.setEnabled(any(target.item.suggested for target in targets))
        commands.undo.setEnabled(bool(walk.history.done))
        commands.redo.setEnabled(bool(walk.history.undone))
        if targets:
            self._show_target(targets[-1])
        else:
            page.card.show_notice(wording.nothing_to_show(walk, scoring))
            page.evidence.show_nothing()
        self.draw()

    def draw(self) -> None:
        targets = self._targets
        if not targets or self._commands.outline.isChecked() or not self._page.isVisible():
            self._marks.draw([])
        else:
            polygon = None if targets[-1].whole else self._session.polygon(targets[-1].rows[0])
            self._marks.draw(list(map(self._session.ground, targets)), polygon)

    def move_map(self) -> None:
        if self._targets:
            grounds = QgsGeometry.collectGeometry(list(map(self._session.ground, self._targets)))
            self._marks.move_to(grounds, self._session.outline(self._targets[-1].rows[:1]))

    def _show_target(self, target: Target) -> None:
        walk, (item, rows, _) = self._walk, target
        state, now = state_of(walk.marks, rows, item.given), walk.marks.name(rows[0])
        other = now if state is State.RELABELLED else item.suggested
        caption = "Suggested" if other else "Closest other"
        other = other or closest_class(
            np.median(walk.samples.spectra[spread(rows)], axis=0), walk.portraits, item.given
        )
        scene = self._session.grounds.scene_name(rows[0])
        facts = [counted(len(rows), "pixel"), f"{wording.percent(walk.confidence[rows].mean())} likely right", scene]
        if np.isnan(walk.confidence[rows]).any():
            facts[1] = "not assessed"
        self._page.card.show_suspect(
            item.given,
            "✓ Relabelled as" if state is State.RELABELLED else caption,
            other,
            list(filter(None, [item.kind.capitalize(), *facts])),
            item.reason,
            self._legend.colour,
        )
        if state not in (State.OPEN, State.RELABELLED):
            self._page.card.given.caption.setText(f"✓ {state.value.capitalize()}")
        upcoming = None if walk.slot is None else walk.queue.next_open(walk.slot + 1)
        self._page.evidence.show_rows(
            rows, item.given, other, None if upcoming is None else walk.queue.entry(upcoming).rows
        )
