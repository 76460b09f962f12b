"""A review under way. Each decision reaches the file before it changes anything in memory."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from itertools import groupby
from pathlib import Path

import numpy as np
from qgis.core import QgsApplication, QgsFeature

from ...core.detectors.check import Model
from ...core.detectors.registry import CHECK
from ...core.errors import Cancelled, SecondOpinionError
from ...core.numerics.groups import look_up, members
from ...core.progress import SILENT, Progress
from ...core.samples import place
from ...core.scores import warn_not_assessed
from ...data.read.native_resolution import with_native_pixels
from ...data.read.stack import Stack
from ...data.sampling.sampler import Sampled
from ...review.changes import Change, announces
from ...review.cursor import Cursor, PauseReason, Target, renumbered
from ...review.decisions import Action, Decision, PixelStates, Skip
from ...review.history import History, Step
from ...review.queue import Item, ItemKey, Picked
from ...review.rescoring import Round, Scoring
from ...review.spectra import ClassSignature, signatures
from ...review.verdict import verdict_on
from ..editing.apply_review import MatchedReview
from ..editing.carry_over import Decided
from ..editing.decided_pixels import stored_grid
from ..fields import known
from ..geometry import POLYGONS, to_wkb
from ..inputs.importers import LabelReader
from ..inputs.job import SamplingJob
from .bookmark import bookmark_of, resume
from .drawn import DrawnLabel, check_drawn
from .file import Review, ReviewFile
from .locator import Locator
from .reviewed import ReviewSamples, read_table, scene_grids
from .settings import Settings
from .table_errors import MANY_EMPTY, AllSwapped, TableError, TableErrors, TableKind, shifted_layer, swapped_features
from .update import LabelUpdate
from .watcher import HandEdits


@dataclass(frozen=True)
class Update:
    """All that a session needs to go on with the labels as they are now."""

    revision: int | None  # of the review when the work began
    labels: LabelUpdate
    locator: Locator
    history: History
    signatures: dict[str, ClassSignature]
    table_errors: list[TableError]
    new_rows: np.ndarray  # those of the labels that were drawn or changed
    needs_scoring: bool


class Session:
    """It holds no layer. It may be made on any thread, and is then used on one."""

    def __init__(self, job: SamplingJob, settings: Settings, progress: Progress = SILENT) -> None:
        self.settings, self.file = settings, ReviewFile(Path(settings.review))
        self._detect = settings.detector.build(settings.parameters)
        self.name_of: Callable[[QgsFeature], str] = lambda _: ""  # as the layer shows a feature
        exists = self.file.exists()
        review = self.file.read() if exists else Review([], Stack.open(job.scenes[0]).grid.crs)
        self.file.revision = review.revision
        self.source = _read(job, review, progress.part(0, 0.4))
        self.locator = Locator(self.source)
        self._undone: dict[int, Decision] = {}  # since the labels were last read, by id
        self._offset: tuple[float, float] | None = None  # east and north, in the raster's map units
        self.model: Model | None = None  # of the last scoring, if that was the check's
        self._drawn: DrawnLabel | None = None
        self.cursor = cursor = Cursor(self.sampled.samples, _history(self.source, self.source.rows))
        self.announcer = cursor.announcer
        for inspection in cursor.history.inspections():
            if inspection.first.confidence is not None:
                cursor.confidence[inspection.rows] = inspection.first.confidence
        self.matched.tell(progress)
        scored = self._first_round(progress.part(0.4, 1))
        warn_not_assessed(scored.not_assessed, progress)
        self._table_errors = TableErrors(self.source, self.locator).find(scored.signatures, scored.model)
        self._keep(scored)
        resume(cursor, scored, review.bookmark, settings.method, self.locator)
        _prepare_for_keys(self.source)
        if not exists:
            ReviewFile.create(self.file.path, review.crs)
        with suppress(SecondOpinionError):  # a file that cannot be written must still open
            self.matched.save_findings(self.file)

    @property
    def sampled(self) -> Sampled:
        return self.source.sampled

    @property
    def matched(self) -> MatchedReview:
        return self.source.matched

    @property
    def misfits(self) -> list[Decision]:
        return self.matched.misfits_among(self.cursor.history.decisions, self._all_undone())

    @property
    def table_error(self) -> TableError | None:
        """The one on show."""
        current = self.cursor.current
        return self._listed.get(current.item.id) if current else None

    @property
    def drawn(self) -> DrawnLabel | None:
        """The one on show, until the labels have been read again."""
        return self._drawn if self.cursor.pause_reason is PauseReason.DRAWN else None

    def checking(self, read: LabelReader, fid: int) -> Callable[[Progress], DrawnLabel | None]:
        """Work for another thread, on one feature that was just edited. Its result goes to `show_drawn`."""
        source, locator = self.source, self.locator
        # The model knows nothing of the decisions on this label, so that must wait for the next scoring.
        model = None if self.cursor.states.action[self._rows_of([fid])].any() else self.model
        return lambda progress: check_drawn(source, locator, read(progress), fid, model=model, progress=progress)

    @announces(Change.CURSOR | Change.QUEUE)
    def show_drawn(self, drawn: DrawnLabel | None) -> None:
        """None takes away the one on show."""
        self._drawn = drawn
        if drawn is not None:
            self.cursor.pause(PauseReason.DRAWN)
        elif self.cursor.pause_reason is PauseReason.DRAWN:
            self.cursor.step(True)

    @announces(Change.CURSOR | Change.QUEUE)
    def take_scores(self, scored: Round) -> None:
        self._keep(scored)
        self.cursor.take(scored)

    def scoring(self) -> Callable[[Progress], Round]:
        """Work for another thread, on the labels and decisions as they are now."""
        source, history, detect = self.source, self.cursor.history, self._detect
        if self.settings.detector is CHECK and any(skip.kind == TableKind.SHIFTED for skip in history.skips):
            detect = CHECK.build(self.settings.parameters, may_move=False)
        scoring = Scoring(self.sampled.samples, self.sampled.small, detect, history.decisions, history.under)
        return lambda progress: _with_native_pixels(scoring, source, progress.cancel_only)(progress)

    @announces(Change.DECISIONS)
    def decide(self, action: Action, new: str = "", note: str = "") -> Step:
        """RELABEL without a new class takes each item's own suggestion, and passes over those that have none."""
        cursor = self.cursor
        targets = [each for each in cursor.targets() if action is not Action.RELABEL or new or each.item.suggested]
        if not targets:
            raise SecondOpinionError("No class is suggested here. Choose one with C or a digit.")
        step = self._save(
            [each for target in targets for each in self._decisions(target, action, new, note)], cursor.item_key
        )
        cursor.advance()
        return step

    @announces(Change.DECISIONS)
    def relabel_class(self, old: str, new: str) -> Step:
        """For a class that only decisions have given, so that there is nothing to rename in the layer."""
        states = self.cursor.states
        rows = np.flatnonzero((states.label == states.classes.index(old)) & ~states.excluded())
        labels = (rows[own] for own in members(self.cursor.samples.feature[rows]) if len(own))
        targets = [Target(Item(own, old, kind=Picked.AREA.value), own, False) for own in labels]
        if not targets:
            raise SecondOpinionError(f"No pixel has the class “{old}”.")
        step = self._save(
            [each for target in targets for each in self._decisions(target, Action.RELABEL, new, "")], None
        )
        self.cursor.queue.refresh()
        return step

    @announces(Change.DECISIONS)
    def skip(self, item: Item, geometry: bytes, note: str = "") -> Step:
        """An item that has no pixels. `geometry` is its place, as WKB in the review's CRS."""
        who, when = _signature()
        skip = self.file.add_skip(Skip(geometry, item.kind, item=item.id, note=note, who=who, when=when))
        self.cursor.history.do(step := _skipping(skip))
        self._list_table_errors()
        self.cursor.step(True)
        return step

    @announces(Change.DECISIONS)
    def undo(self) -> Step:
        self.file.set_undone(self.cursor.history.done[-1].number, True)
        step = self.cursor.history.undo()
        self._undone |= {each.id: each for each in step.decisions}
        return self._return_to(step)

    @announces(Change.DECISIONS)
    def redo(self) -> Step:
        self.file.set_undone(self.cursor.history.undone[-1].number, False)
        step = self._return_to(self.cursor.history.redo())
        if step.skip:
            self.cursor.go(self.cursor.queue.next_open(self.cursor.slot))
        else:
            self.cursor.advance()
        return step

    def save_place(self) -> None:
        self.file.set_bookmark(bookmark_of(self.cursor, self.settings.method, self.locator))

    def withdraw(self, fids: Collection[int] | None) -> None:
        """At once, the items in these features of the layer. None stands for all of them."""
        self.cursor.withdraw(np.arange(len(self.sampled.part)) if fids is None else self._rows_of(fids))

    def updating(self, edits: HandEdits) -> Callable[[Progress], Update]:
        """Work for another thread, whose result goes to `take`. It also reads the review file again."""
        before, revision, old = self.source, self.file.revision, self.cursor.history
        done, redoable, confidence, model = list(old.done), list(old.undone), self.cursor.confidence, self.model
        decided = Decided(
            old.decisions, [each for step in redoable[::-1] for each in step.decisions], self._all_undone()
        )
        earlier = {each.id: (each, rows) for step in done + redoable for each, rows in zip(step.decisions, step.under)}
        known_signatures, known_errors, states = self.cursor.signatures, self._table_errors, old.states.copy()

        def update(progress: Progress) -> Update:
            review = self.file.read()
            labels = LabelUpdate.read(before, edits, review, decided, progress.part(0, 0.9))
            source, samples, locator = labels.source, labels.source.sampled.samples, Locator(labels.source)

            def rows(decision: Decision) -> np.ndarray:
                return labels.rows(decision, earlier.get(decision.id), before.matched)

            history = _history(source, rows)
            history.keep_places(done, labels.moved)
            history.undone = [
                _redoable(step, source, rows, labels.moved) for step in redoable if review.revision == revision
            ]
            changed = samples is not before.sampled.samples or not states.same_as(history.states)
            found = known_signatures
            if changed:
                corrected = replace(samples, label=history.states.label, classes=tuple(history.states.classes))
                scores = renumbered(confidence, labels.moved, len(samples), np.nan)
                found = signatures(corrected, scores, ~history.states.excluded())
            is_new = np.ones(len(samples) + 1, bool)
            is_new[labels.moved] = False
            _prepare_for_keys(source)
            same_bands = source.sampled.band_indices == before.sampled.band_indices
            errors = TableErrors(source, locator, known_errors).find(found, model if same_bands else None)
            return Update(
                revision=revision,
                labels=labels,
                locator=locator,
                history=history,
                signatures=found,
                table_errors=errors,
                new_rows=np.flatnonzero(is_new[:-1]),
                needs_scoring=changed,
            )

        return update

    def take(self, update: Update) -> bool:
        """False if the analyst has decided since the work began. It must then be done again."""
        if update.revision != self.file.revision:
            return False
        labels, cursor = update.labels, self.cursor
        if labels.versions or labels.edits:
            file = ReviewFile(self.file.path)
            file.revision = labels.source.matched.review.revision
            file.carry_over(labels.versions, labels.edits)
        self.file.revision = labels.source.matched.review.revision + bool(labels.versions or labels.edits)
        edited = self._rows_now(cursor.watched_row, update)
        with self.announcer.announcing(Change.EVERYTHING):
            # The shift was found for the labels as they were, and they may now have been moved by hand.
            if labels.source.matched.table.changes != self.matched.table.changes or np.mean(labels.moved < 0) > 0.5:
                self._offset = None
            lost_class = self.model and not set(self.model.samples.classes) <= set(update.history.states.classes)
            if lost_class or labels.source.sampled.band_indices != self.sampled.band_indices:
                self.model = None
            self.source, self.locator, self._undone = labels.source, update.locator, {}
            self._table_errors = update.table_errors
            if update.needs_scoring:
                cursor.signatures = update.signatures
            cursor.follow(self.sampled.samples, update.history, labels.moved, edited)
            self._list_table_errors()
            if self.drawn is not None:
                self._find_drawn(self.drawn)
        return True

    def _find_drawn(self, drawn: DrawnLabel) -> None:
        """Among the labels as they have now been read, so that every key works on it. An error of the table leads."""
        cursor, fids, verdict = self.cursor, self.matched.originals.layer.labels.fids, drawn.verdict
        for error in self._listed.values():
            if drawn.feature.id() in (fids[index] for index in error.features) and error.item.id != MANY_EMPTY:
                cursor.show_drawn_error(error.item)
                return
        own = np.sort(self._rows_of([drawn.feature.id()]))
        if verdict is None or not len(own):
            cursor.pause(PauseReason.UNUSED)
            return
        verdict = verdict if self.model else verdict_on(verdict.samples, None)
        samples, places = verdict.samples, self.source.by_part.places
        index, found = look_up(places[own], place(samples.row, samples.col, samples.scene))
        # The parts of one feature may overlap.
        feature = cursor.samples.feature[own[index]]
        found &= feature == np.bincount(feature[found], minlength=1).argmax()
        if found.any():
            cursor.show_verdict(verdict, np.where(found, own[index], -1))
        else:
            cursor.pause(PauseReason.UNUSED)

    def _rows_of(self, fids: Collection[int]) -> np.ndarray:
        """Of these features of the layer."""
        originals = self.matched.originals
        features = np.flatnonzero(np.isin(originals.layer.labels.fids, list(fids))).tolist()
        parts = (originals.original_of(piece) for index in features for piece in originals.layer.parts_of(index))
        return self.source.by_part.of(list(dict.fromkeys(parts)))

    def _keep(self, scored: Round) -> None:
        self.model = scored.model
        self._offset = self.sampled.stacks[0].grid.to_map_move(*scored.offset) if any(scored.offset) else None
        self._list_table_errors()

    def _rows_now(self, row: int | None, update: Update) -> np.ndarray:
        """Those of the label that had this row before the update: itself, or what its feature has become."""
        sampled = update.labels.source.sampled
        if row is None:
            return np.zeros(0, int)
        if update.labels.moved[row] >= 0:
            return update.labels.source.by_part.of([sampled.part[update.labels.moved[row]]])
        return update.new_rows[sampled.fid[update.new_rows] == self.sampled.fid[row]]

    def _all_undone(self) -> list[Decision]:
        in_force = {each.id for each in self.cursor.history.decisions}
        undone = {each.id: each for each in self.matched.undone} | self._undone
        return [each for number, each in undone.items() if number not in in_force]

    def _list_table_errors(self) -> None:
        skipped = {skip.item for skip in self.cursor.history.skips}
        shifted = [shifted_layer(self.source, self.locator, self._offset)] if self._offset else []
        self._listed = {each.item.id: each for each in (*shifted, *self._table_errors) if each.item.id not in skipped}
        self.cursor.lead_with([each.item for each in self._listed.values()])

    def _save(self, decisions: list[Decision], item_key: ItemKey | None) -> Step:
        under, values = list(map(self.source.rows, decisions)), self.matched.values
        values.reserve(each.new for each in decisions if each.new)
        decisions = self.file.add(decisions, values.new)
        self.cursor.history.do(step := Step(decisions[0].step, decisions, under, item_key))
        return step

    def _decisions(self, target: Target, action: Action, new: str, note: str) -> list[Decision]:
        """One for each class that the rows now have. KEEP means the given class, so it takes back a relabelling."""
        item, states, (who, when) = target.item, self.cursor.states, _signature()
        wanted = {Action.KEEP: item.given, Action.RELABEL: new or item.suggested}.get(action)
        decisions = []
        for own in filter(len, members(states.label[target.rows])):
            rows = target.rows[own]
            old = states.name(rows[0])
            real = action if wanted is None else Action.KEEP if wanted == old else Action.RELABEL
            whole = target.whole and len(rows) == len(target.rows)
            decision = Decision(
                geometry=to_wkb(self.locator.geometry(rows, whole)),
                action=real,
                old=old,
                new=wanted if wanted and real is Action.RELABEL else "",
                scene=self.locator.scene_name(rows[0]),
                note=note,
                who=who,
                when=when,
                kind=item.kind,
                suggested=item.suggested,
                reason=item.reason,
                confidence=known(self.cursor.mean_confidence(rows)),
                pixels=len(rows),
                feature_name=self.name_of(self.locator.feature(rows[0])),
                label=self.matched.label_of(int(self.sampled.part[rows[0]])),
                grid=stored_grid(self.sampled.stacks[self.sampled.samples.scene[rows[0]]].grid),
                whole=whole,
                changes=self.matched.table.changes,
            )
            decisions.append(decision)
        return decisions

    def _return_to(self, step: Step) -> Step:
        self._list_table_errors()
        if step.item_key is not None:
            self.cursor.return_to(step.item_key)
        return step

    def _first_round(self, progress: Progress) -> Round:
        try:
            return self.scoring()(progress)
        except SecondOpinionError as error:
            progress.stop_if_cancelled()
            if not self.cursor.history.decisions:
                raise
            # They may have left one class only. The review must still open, or they could never be undone.
            progress.warn(f"The labels were scored without your decisions. With them: {error}")
            return Scoring(self.sampled.samples, self.sampled.small, self._detect)(progress)


def _read(job: SamplingJob, review: Review, progress: Progress) -> ReviewSamples:
    try:
        return ReviewSamples.read(job, review, progress)
    except Cancelled:
        raise
    except SecondOpinionError:
        table = read_table(job, progress.cancel_only)
        swapped = [] if table.source.is_copy else swapped_features(table, [grid for _, grid in scene_grids(job)])
        if 2 * len(swapped) > len(table.features):
            raise AllSwapped(table.source.name, [table.labels.fids[index] for index in swapped]) from None
        raise


def _history(source: ReviewSamples, rows: Callable[[Decision], np.ndarray]) -> History:
    samples, matched = source.sampled.samples, source.matched
    history = History(PixelStates(samples.classes, samples.label))
    decided = (list(own) for _, own in groupby(matched.decisions, lambda each: each.step))
    steps = [Step(own[0].step, own, list(map(rows, own))) for own in decided]
    for step in sorted([*steps, *map(_skipping, matched.review.skips)], key=lambda step: step.number):
        history.do(step if step.skip else replace(step, item_key=history.place_of(step)))
    return history


def _skipping(skip: Skip) -> Step:
    return Step(skip.step, (), (), ItemKey(-1, 0, skip.item), skip)


def _redoable(step: Step, source: ReviewSamples, rows: Callable[[Decision], np.ndarray], moved: np.ndarray) -> Step:
    decisions = [each for each in source.matched.undone if each.step == step.number]
    item_key = step.item_key and step.item_key.renumbered(moved)
    return replace(step, decisions=decisions, under=list(map(rows, decisions)), item_key=item_key)


def _prepare_for_keys(source: ReviewSamples) -> None:
    """Whatever is worked out on first use, a key must not wait for."""
    matched, part = source.matched, int(source.sampled.part[0])
    matched.label_of(part)
    matched.values.of(source.sampled.samples.classes[0])
    source.by_part.of([part])


def _with_native_pixels(scoring: Scoring, source: ReviewSamples, progress: Progress) -> Scoring:
    """They are found again after an edit, but only when the labels are scored."""
    sampled = source.sampled
    if sampled.samples.native_place is not None or all(stack.native_pixel == (1, 1) for stack in sampled.stacks):
        return scoring
    is_polygon = np.array([each.type() == POLYGONS for each in source.matched.table.labels.parts[1]])[sampled.part]
    return replace(scoring, samples=with_native_pixels(sampled.stacks, sampled.samples, is_polygon, progress)[1])


def _signature() -> tuple[str, str]:
    """Who decides, and when."""
    who = QgsApplication.userFullName().strip(", ") or QgsApplication.userLoginName()
    return who, datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
