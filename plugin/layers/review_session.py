"""A review under way. Each decision reaches the file before it changes anything in memory."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import datetime, timezone
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
from qgis.core import QgsApplication, QgsFeature, QgsGeometry

from ..core.choices import Kind
from ..core.errors import SecondOpinionError
from ..core.groups import members
from ..core.progress import Progress
from ..core.samples import Samples
from ..core.scores import Scores, warn_not_assessed
from ..review.decisions import Action, Decision
from ..review.history import Step
from ..review.items import Item, Spot
from ..review.queue import State, View
from ..review.rounds import Round, score
from ..review.walk import Target, Walk
from .fields import known
from .geometry import POLYGONS, Projector, flat, to_wkb
from .grounds import Grounds
from .review_file import ReviewFile
from .sampling import SamplingJob

_SHAPES_KEPT = 256


class _Rows:
    """Rows as a key to a cache."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows

    def __hash__(self) -> int:
        return hash((len(self.rows), self.rows[0]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Rows) and np.array_equal(self.rows, other.rows)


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
        """`method` names `detect`. A bookmark that another method left is not followed."""
        self.file, self._method, self._detect = ReviewFile(path), method, detect
        review = self.file.read() if path.exists() else None
        self.features = {feature.id(): feature for feature in job.labels.features(progress.part(0, 0.05))}
        self.job = replace(job, labels=replace(job.labels, fetch=lambda _: self.features.values()))
        self.sampled = self.job.run(progress.part(0.05, 0.4))
        crs = self.sampled.stacks[0].grid.crs if review is None else review.crs
        self.grounds = Grounds(self.sampled, crs, job.context)
        self.walk = Walk(self.sampled.samples)
        self._from_labels = Projector(job.labels.crs, self.grounds.crs, job.context)
        self._shapes = lru_cache(_SHAPES_KEPT)(self._shape)
        if review is not None:
            self._replay(review.decisions, review.steps)
            if review.decisions and not self.walk.marks.action.any():
                progress.warn(f"None of the decisions in “{path.name}” lies on these labels.")
        scored = self._first_round(progress.part(0.4, 1))
        warn_not_assessed(scored.not_assessed, progress)
        self._resume(scored, review.bookmark if review else "")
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
        under = self.grounds.rows_under([(each.ground, each.scene) for each in decisions])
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
        walk = self.walk
        place = {"method": self._method, "view": asdict(walk.queue.view)}
        entry = None if walk.slot is None else walk.queue.entry(walk.slot)
        if entry and walk.state(entry) is State.OPEN:
            item = entry.item
            place["ground"], place["scene"] = (
                to_wkb(self.ground(item.rows, item.kind == Kind.WHOLE.value)).hex(),
                self.grounds.scene_name(item.rows[0]),
            )
            place["item"] = [item.given, item.suggested, item.kind, item.reason]
            place["pixel"] = "" if entry.pixel is None else to_wkb(self.grounds.outline(entry.rows)).hex()
        self.file.set_bookmark(json.dumps(place))

    def ground(self, rows: np.ndarray, whole: bool = False) -> QgsGeometry:
        """In the review's CRS: the polygon as it was drawn where all of it is meant, and otherwise the pixels.

        The map, the chip, the bookmark and the decision all ask for the same one, and a large one is slow to make.
        """
        return self._shapes(_Rows(rows), whole)

    def polygon(self, row: int) -> QgsGeometry | None:
        """The part of the source feature that gave a row, in the review's CRS. None for a line or a point."""
        geometry = self._from_labels(flat(self.feature(row).geometry()))
        parts = [part for part in geometry.asGeometryCollection() if part.type() == POLYGONS and not part.isEmpty()]
        centre = self.grounds.outline(np.array([row])).centroid()
        near = [part for part in parts if part.boundingBox().intersects(centre.boundingBox())] or parts
        return min(near, key=centre.distance) if near else None

    def feature(self, row: int) -> QgsFeature:
        return self.features[int(self.sampled.fid[row])]

    def _shape(self, key: _Rows, whole: bool) -> QgsGeometry:
        polygon = self.polygon(key.rows[0]) if whole else None
        if polygon is not None:
            covered = np.zeros(len(self.sampled.samples), bool)
            covered[self.grounds.rows_under([(to_wkb(polygon), "")])[0]] = True
            if covered[key.rows].all():
                return polygon
        return self.grounds.outline(key.rows)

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
                to_wkb(self.ground(rows, target.whole and len(rows) == len(target.rows))),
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
        under = self.grounds.rows_under([(each.ground, each.scene) for each in decisions])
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

    def _resume(self, scored: Round, bookmark: str) -> None:
        walk = self.walk
        place = json.loads(bookmark or "{}")
        if place.get("method") != self._method:
            walk.take(scored)
            return
        walk.queue.arrange(View(**place["view"]))
        if "item" not in place:
            walk.take(scored)
            return
        rows, pixel = self.grounds.rows_under(
            [(bytes.fromhex(place[key]), place["scene"]) for key in ("ground", "pixel")]
        )
        rows = rows[np.array(walk.marks.classes, object)[walk.marks.label[rows]] == place["item"][0]]
        walk.take(scored, Item(rows, *place["item"]))
        for row in walk.marks.unseen(np.intersect1d(pixel, rows)):
            walk.return_to(Spot(int(row)))
