"""The one way in which a review meets the labels: for the dock, Export, Apply and every algorithm.

`match_review` finds the label of each decision. `PixelStates` then settles each pixel, whether the result is wanted
as rows of a table (`MatchedReview.rows`) or as geometries (`MatchedReview.pieces`).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from qgis.core import QgsGeometry

from ...core.classes import class_name
from ...core.messages import counted, listed
from ...core.numerics.groups import look_up
from ...core.progress import SILENT, Progress
from ...core.samples import MAX_SIDE
from ...data.grid import Grid
from ...data.scenes import RasterSource
from ...review.decisions import Action, Decision, Fit, Label, PixelStates, RowIndex, Version
from ..geometry import POLYGONS
from ..review.file import Move, Review, ReviewFile
from .class_values import ClassValues
from .cutting import divide, joined_lines, merged
from .decided_pixels import DecidedPixels
from .label_table import LabelTable
from .layer_changes import with_layer_changes
from .originals import Originals, originals
from .parts import Part
from .version_1 import with_grids, with_labels

Piece = tuple[str, QgsGeometry]  # a class, and a single geometry in the labels' CRS


class PixelRows(RowIndex):
    """A table of labelled pixels, indexed by the part that gave them."""

    def __init__(self, grids: Sequence[Grid], places: np.ndarray, part: np.ndarray) -> None:
        """`places` hold the scene, which is an index into `grids`."""
        self.grids, self.places = grids, places
        super().__init__(part)


@dataclass
class MatchedReview:
    review: Review
    originals: Originals
    pixels: DecidedPixels
    decisions: list[Decision]  # those in force, each with its fit, and its classes spelt as the labels spell them
    part_of: dict[str, int]  # by label id
    completed: list[Decision]  # of format version 1, whose label has now been found
    undone: list[Decision] = field(default_factory=list)  # as `decisions`

    @property
    def table(self) -> LabelTable:
        """The labels that the decisions are about: without what an Apply has done to them."""
        return self.originals.table

    @cached_property
    def values(self) -> ClassValues:
        values = ClassValues(self.table, self.review.classes)
        values.reserve(each.new for each in self.decisions if each.new)
        return values

    @property
    def misfits(self) -> list[Decision]:
        return self.misfits_among(self.decisions, self.undone)

    def misfits_among(self, in_force: Sequence[Decision], undone: Sequence[Decision]) -> list[Decision]:
        """Those that have no effect, or that cannot be taken back, since their label has changed."""
        applied = {number for edit in self.originals.overridden.values() for number in edit.decisions}
        stuck = [
            replace(each, fit=Fit.IRREVERSIBLE) for each in undone if each.id in applied and each.fit is not Fit.FITS
        ]
        return [each for each in in_force if each.fit is Fit.STALE] + stuck

    @cached_property
    def applied(self) -> set[int]:
        """The ids of the decisions that the layer shows, and that can be taken back there."""
        return {number for edit in self.originals.edits for number in edit.decisions}

    @cached_property
    def by_part(self) -> dict[int, list[Decision]]:
        found = defaultdict(list)
        for decision in self.decisions:
            if decision.fit is Fit.FITS and decision.label:
                found[self.part_of[decision.label.id]].append(decision)
        return dict(found)

    def label_of(self, part: int) -> Label:
        """For a new decision or edit."""
        if part not in self._labels:
            self._labels[part] = label = self.table.describe(part, self.pixels.tolerance)
            self.part_of[label.id] = part
        return self._labels[part]

    def rows(self, decision: Decision, among: PixelRows) -> np.ndarray:
        """Those of the decision's label that lie within its outline, on every scene on which the label counts."""
        if decision.fit is not Fit.FITS or decision.label is None:
            parts = self.pixels.parts_on(decision) if decision.fit is Fit.PRESENT else []
        else:
            parts = [self.part_of[decision.label.id]]
        rows = among.of(parts)
        if decision.whole and decision.fit is Fit.FITS:
            return rows
        scene, places = np.divmod(among.places[rows], MAX_SIDE**2)
        meant = np.zeros(len(rows), bool)
        for number in np.unique(scene).tolist():
            runs = self.pixels.on_grid(decision, parts, among.grids[number])
            meant[scene == number] = runs.cover(places[scene == number])
        return rows[meant]

    def pieces(self, part: int, progress: Progress = SILENT) -> list[Piece]:
        """What the decisions leave of a label. One that is decided as a whole keeps its exact geometry."""
        label = self.table.name_of(part), self.table.geometry_of(part)
        return self.pieces_of(label, self.by_part.get(part, []), progress)

    def divided(self, label: Piece, decisions: Sequence[Decision], progress: Progress) -> list[tuple[Part, bool]]:
        """Each piece with whether it is excluded."""
        pieces = [(Part(0, *label), False)]
        for _, run in groupby(decisions, lambda each: each.grid):
            own = list(run)
            pieces = [each for piece, excluded in pieces for each in self._decided(piece, excluded, own, progress)]
        return pieces

    def pieces_of(self, label: Piece, decisions: Sequence[Decision], progress: Progress) -> list[Piece]:
        if not any(each.changes_label for each in decisions):
            return [label]
        pieces, drawn = self.divided(label, decisions, progress), label[1]
        by_name = defaultdict(list)
        for piece in (piece for piece, excluded in pieces if not excluded):
            by_name[piece.name].append(piece.geometry)
        if [len(own) for own in by_name.values()] == [len(pieces)]:
            return [(name, drawn) for name in by_name]
        adjoining = len({each.grid for each in decisions}) > 1 or any(piece.tile for piece, _ in pieces)
        join = joined_lines if drawn.type() != POLYGONS else merged if adjoining else list
        return [(name, geometry) for name, own in by_name.items() for geometry in join(own)]

    def save_findings(self, file: ReviewFile) -> None:
        """Keep what had to be worked out, so that it is the same ever after."""
        if self.completed or self.values.new:
            file.complete(self.completed, self.values.new)

    def tell(self, progress: Progress) -> None:
        if present := sum(each.fit is Fit.PRESENT for each in self.decisions):
            progress.info(f"The labels already hold the result of {counted(present, 'review decision')}.")
        if text := misfit_warning(self.misfits):
            progress.warn(text)

    def _decided(
        self, piece: Part, excluded: bool, decisions: Sequence[Decision], progress: Progress
    ) -> list[tuple[Part, bool]]:
        """After decisions on one grid. Excluded pieces are kept, since a later decision may bring them back."""
        partial = [each for each in decisions if not each.whole]
        footprint = self.pixels.footprint(piece, partial[0]) if partial else None
        places = np.zeros(0, np.int64) if footprint is None else footprint.places
        states = PixelStates([piece.name], np.zeros(len(places) + 1, np.int32))  # one more, for what has no pixel
        every = np.arange(len(states.label))
        if excluded:
            states.apply(Decision(b"", Action.EXCLUDE, piece.name), every)
        for decision in progress.cancel_only.over(decisions):
            if decision.whole:
                states.apply(decision, every)
            elif len(places):
                rows, found = look_up(places, self.pixels.places(decision))
                states.apply(decision, rows[found])
        group = 2 * states.label + states.excluded()
        main = int(group[-1])
        divided = [(main, piece)] if footprint is None else divide(footprint, 0, group[:-1], main, progress.cancel_only)
        return [(replace(each, name=states.classes[number // 2]), bool(number % 2)) for number, each in divided]

    @cached_property
    def _labels(self) -> dict[int, Label]:
        decided = (each.label for each in (*self.undone, *self.decisions) if each.label)
        known = [*(each.label for each in self.review.edits), *decided]
        return {self.part_of[label.id]: label for label in known if label.id in self.part_of}


def match_review(
    layer: LabelTable, review: Review, scenes: Sequence[tuple[RasterSource, Grid]], progress: Progress = SILENT
) -> MatchedReview:
    """`scenes` are those of the run, if it has any."""
    layer, review = with_layer_changes(layer, review)
    layer = _with_new_classes(layer, review)
    decisions = with_grids(review, scenes, layer.context)
    pixels = DecidedPixels(layer, review.crs, {each.grid for each in decisions + review.undone}, [g for _, g in scenes])
    original = originals(layer, review, pixels.tolerance)
    pixels.table = table = original.table
    part_of = {
        origin.edit.label.id: part
        for index, family in original.families.items()
        for origin, part in zip(family.origins, table.parts_of(index))
        if origin.edit
    }
    decisions = _with_versions(decisions, original, part_of, pixels.tolerance, progress.part(0, 0.4))
    undone = _with_versions(review.undone, original, part_of, pixels.tolerance, progress.part(0.4, 0.5))
    matched = MatchedReview(review, original, pixels, decisions, part_of, completed=[], undone=undone)
    found = with_labels(decisions, pixels, [source for source, _ in scenes], matched.label_of)
    matched.completed = [new for old, new in zip(decisions, found) if new.label and not old.label]
    moved = any(isinstance(each.what, Move) and each.batch in layer.changes for each in review.layer_changes)
    matched.decisions, matched.undone = (
        _with_fits(each, part_of, pixels, moved, stage) for each, stage in progress.part(0.5, 1).split([found, undone])
    )
    return matched


def _with_versions(
    decisions: Sequence[Decision], original: Originals, part_of: dict[str, int], tolerance: float, progress: Progress
) -> list[Decision]:
    """Each with the latest version of its label that the layer has, which is entered in `part_of`."""
    table, taken, missing = original.table, set(part_of.values()), set(original.overridden)
    found = [
        replace(each, old=table.spelling(each.old), new=each.new and table.spelling(each.new)) for each in decisions
    ]
    waiting = {i: [Version(each.label, each.whole), *each.versions] for i, each in enumerate(found) if each.label}
    while waiting:
        for index in progress.cancel_only.over(list(waiting)[::-1]):
            label, whole = waiting[index].pop()
            if label.id not in part_of and label.id not in missing:
                if (part := table.find(label, tolerance, taken)) is None:
                    missing.add(label.id)
                else:
                    part_of[label.id] = part
                    taken.add(part)
            if label.id in part_of and found[index].versions:
                found[index] = replace(found[index], label=label, whole=whole)
            if label.id in part_of or not waiting[index]:
                del waiting[index]
    return found


def misfit_warning(misfits: Sequence[Decision]) -> str:
    """Empty if there is none."""
    lines = []
    for fit, text in (
        (Fit.STALE, "Not applied, since the label was edited, deleted or hidden after the decision"),
        (Fit.IRREVERSIBLE, "Not taken back, since the label was edited or hidden after the Apply"),
    ):
        if own := [each for each in misfits if each.fit is fit]:
            steps = sorted({each.step for each in own})
            lines.append(f"{text}: {counted(len(own), 'decision')} (step{'s' * (len(steps) > 1)} {listed(steps)}).")
    return " ".join(lines)


def _with_new_classes(layer: LabelTable, review: Review) -> LabelTable:
    """The number that the review gave a new class goes by that class's name."""
    labels, column = layer.labels, layer.source.fields[layer.column]
    numbers: dict[str, Any] = (
        {name: values.get(column.name()) for name, values in review.classes.items()} if column.isNumeric() else {}
    )
    numbers = {
        name: number
        for name, number in numbers.items()
        if number is not None and name not in labels.stored and class_name(number) not in labels.aliases
    }
    if not numbers:
        return layer
    renamed = {class_name(number): name for name, number in numbers.items()}
    stored, codes = ({k: v for k, v in own.items() if k not in renamed} for own in (labels.stored, labels.codes))
    codes |= {name: int(number) for name, number in numbers.items() if number == int(number)}
    names = [renamed.get(name, name) for name in labels.names]
    return replace(layer, labels=replace(labels, names=names, stored=stored | numbers, codes=codes))


def _with_fits(
    decisions: Sequence[Decision], part_of: dict[str, int], pixels: DecidedPixels, moved: bool, progress: Progress
) -> list[Decision]:
    """Where the layer has been `moved`, a label may have left all the pixels of a decision."""
    fitted = []
    later: dict[object, Fit] = {}
    for decision in progress.over(decisions[::-1]):
        part = part_of.get(decision.label.id) if decision.label else None
        if part is not None and (decision.whole or not moved or pixels.lies_on(decision, part)):
            fit = Fit.FITS
        elif (key := (decision.label and decision.label.id, decision.geometry)) in later:
            fit = later[key]  # the analyst changed their mind, so only the last word has to show
        else:
            fit = later[key] = Fit.PRESENT if pixels.show_result(decision) else Fit.STALE
        fitted.append(replace(decision, fit=fit))
    return fitted[::-1]
