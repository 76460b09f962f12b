"""A review under way. Each decision reaches the file before it changes anything in memory."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, timezone
from itertools import groupby
from pathlib import Path

from qgis.core import QgsApplication

from ..core.errors import SecondOpinionError
from ..core.groups import members
from ..core.progress import Progress
from ..core.samples import Samples
from ..core.scores import Scores, warn_not_assessed
from ..review.decisions import Action, Decision
from ..review.history import Step
from ..review.items import Spot
from ..review.rounds import Round, score
from ..review.walk import Target, Walk
from .bookmark import bookmark_of, resume
from .fields import known
from .geometry import to_wkb
from .grounds import Grounds
from .review_file import ReviewFile
from .review_shapes import ReviewShapes
from .sampling import SamplingJob


class Session:
    """It holds no layer. It may be made on any thread, and is then used on one."""

    def __init__(
        self,
        job: SamplingJob,
        method: str,
        detect: Callable[[Samples, Progress], Scores],
        path: Path,
        progress: Progress,
    ) -> None:
        """`method` names `detect`."""
        self.file, self._method, self._detect = ReviewFile(path), method, detect
        review = self.file.read() if path.exists() else None
        features = {feature.id(): feature for feature in job.labels.features(progress.part(0, 0.05))}
        self.job = job.holding(features.values())
        self.sampled = self.job.run(progress.part(0.05, 0.4))
        crs = self.sampled.stacks[0].grid.crs if review is None else review.crs
        self.grounds = Grounds(self.sampled, crs, job.context)
        self.walk = Walk(self.sampled.samples)
        self.shapes = ReviewShapes(job, features, self.sampled, self.grounds)
        if review is not None:
            self._replay(review.decisions, review.steps)
            if review.decisions and not self.walk.marks.action.any():
                progress.warn(f"None of the decisions in “{path.name}” lies on these labels.")
        scored = self._first_round(progress.part(0.4, 1))
        warn_not_assessed(scored.not_assessed, progress)
        resume(self.walk, scored, review.bookmark if review else "", method, self.grounds)
        if review is None:
            ReviewFile.create(path, crs)

    def scoring(self) -> Callable[[Progress], Round]:
        """Work for another thread, on the decisions as they are now."""
        samples, decisions, under = self.sampled.samples, self.walk.history.decisions, self.walk.history.under
        return lambda progress: score(samples, decisions, under, self._detect, progress)

    def decide(self, action: Action, new: str = "", note: str = "") -> Step:
        """RELABEL without a new class takes each item's own suggestion, and passes over those that have none."""
        walk = self.walk
        targets = [each for each in walk.targets() if action is not Action.RELABEL or new or each.item.suggested]
        if not targets:
            raise SecondOpinionError("No class is suggested here. Choose one with C or a digit.")
        decisions = [each for target in targets for each in self._decisions(target, action, new, note)]
        under = self.grounds.rows_decided(decisions)
        step = Step(self.file.add(decisions), decisions, under, walk.spot)
        walk.history.do(step)
        walk.advance()
        return step

    def undo(self) -> Step:
        self.file.set_undone(self.walk.history.done[-1].number, True)
        return self._return_to(self.walk.history.undo())

    def redo(self) -> Step:
        self.file.set_undone(self.walk.history.undone[-1].number, False)
        step = self._return_to(self.walk.history.redo())
        self.walk.advance()
        return step

    def save_place(self) -> None:
        self.file.set_bookmark(bookmark_of(self.walk, self._method, self.shapes, self.grounds))

    def _decisions(self, target: Target, action: Action, new: str, note: str) -> list[Decision]:
        """One for each class that the rows now have. KEEP means the given class, so it takes back a relabelling."""
        item, marks = target.item, self.walk.marks
        wanted = {Action.KEEP: item.given, Action.RELABEL: new or item.suggested}.get(action)
        decisions = []
        for own in filter(len, members(marks.label[target.rows])):
            rows = target.rows[own]
            old = marks.name(rows[0])
            real = action if wanted is None else Action.KEEP if wanted == old else Action.RELABEL
            decision = Decision(
                to_wkb(self.shapes.ground(rows, target.whole and len(rows) == len(target.rows))),
                real,
                old,
                wanted if wanted and real is Action.RELABEL else "",
                self.grounds.scene_name(rows[0]),
                note,
                QgsApplication.userFullName().strip(", ") or QgsApplication.userLoginName(),
                datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
                item.kind,
                item.suggested,
                item.reason,
                known(self.walk.confidence[rows].mean()),
                len(rows),
            )
            decisions.append(decision)
        return decisions

    def _return_to(self, step: Step) -> Step:
        self.walk.queue.refresh()
        if step.spot is not None:
            self.walk.return_to(step.spot)
        return step

    def _replay(self, decisions: list[Decision], steps: list[int]) -> None:
        walk = self.walk
        under = self.grounds.rows_decided(decisions)
        for number, group in groupby(range(len(decisions)), steps.__getitem__):
            own = list(group)
            rows = under[own[-1]]
            meant = (row for row in rows if decisions[own[-1]].concerns(walk.marks.name(row)))
            spot = next((Spot(int(row), len(rows)) for row in meant), None)
            walk.history.do(Step(number, [decisions[i] for i in own], [under[i] for i in own], spot))
        for look in walk.history.looks():
            if look.first.confidence is not None:
                walk.confidence[look.rows] = look.first.confidence

    def _first_round(self, progress: Progress) -> Round:
        try:
            return self.scoring()(progress)
        except SecondOpinionError as error:
            progress.stop_if_cancelled()
            if not self.walk.history.done:
                raise
            # They may have left one class only. The review must still open, or they could never be undone.
            progress.warn(f"The labels were scored without your decisions. With them: {error}")
            return score(self.sampled.samples, [], [], self._detect, progress)
