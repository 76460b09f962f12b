"""A review as it reads after the dock has renamed a class or moved the whole layer.

Nothing stored is rewritten, since QGIS may undo or discard the change. Each record names the changes that were in
force when it was made, and is translated to those in force now.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from qgis.core import QgsGeometry, QgsWkbTypes

from ...review.decisions import Action, Decision, Label, Version
from ..geometry import Projector, from_wkb, to_wkb
from ..review.file import Edit, EditState, Move, Renaming, Review
from .label_table import LabelTable


def with_layer_changes(layer: LabelTable, review: Review) -> tuple[LabelTable, Review]:
    if not review.layer_changes:
        return layer, review
    translate = _Translation(layer, review)
    return replace(layer, changes=translate.in_force), replace(
        review,
        decisions=list(map(translate.decision, review.decisions)),
        undone=list(map(translate.decision, review.undone)),
        edits=list(map(translate.edit, review.edits)),
    )


class _Translation:
    def __init__(self, layer: LabelTable, review: Review) -> None:
        self._layer, self._review = layer, review
        self._projector = cache(lambda source, target: Projector(source, target, layer.context))
        self.in_force = tuple(
            batch
            for batch, state, _ in review.layer_changes
            if state is EditState.SAVED or (state is EditState.UNSAVED and batch in layer.source.unsaved)
        )
        partly = [each for each in review.decisions if each.action is Action.RELABEL and not each.whole]
        self._given_to_parts = {each.new for each in partly}
        self._divided = {label.id for each in partly for label in _labels(each)}

    def label(self, label: Label) -> Label:
        for step in self._steps(label.changes):
            if isinstance(step, Renaming):
                label = replace(label, name=self._renamed(label.name, step))
            elif label.wkb:
                label = replace(label, wkb=self._moved(label.wkb, label.crs, step))
        return replace(label, changes=self.in_force)

    def decision(self, decision: Decision) -> Decision:
        """One about a whole label goes with it. One about some of its pixels is about the image, and stays there."""
        for step in self._steps(decision.changes):
            if isinstance(step, Renaming):
                decision = self._in_new_class(decision, step)
            elif decision.whole or _is_about_a_point(decision):
                decision = replace(decision, geometry=self._moved(decision.geometry, self._review.crs, step))
                if _is_about_a_point(decision):
                    decision = _as_whole(decision, True)
        versions = tuple(Version(self.label(label), whole) for label, whole in decision.versions)
        label = decision.label and self.label(decision.label)
        return replace(decision, label=label, versions=versions, changes=self.in_force)

    def edit(self, edit: Edit) -> Edit:
        attributes, written, column = (
            edit.attributes,
            edit.written,
            self._layer.source.fields[self._layer.column].name(),
        )
        for step in self._steps(edit.changes):
            if isinstance(step, Renaming):
                if str(attributes.get(column)).casefold() == str(step.old_values.get(column)).casefold():
                    attributes = {**attributes, **step.new_values}
                written = {
                    self._renamed(name, step): {**values, **step.new_values} if name == step.old else values
                    for name, values in written.items()
                }
        return replace(
            edit,
            label=self.label(edit.label),
            pieces=list(map(self.label, edit.pieces)),
            sibling=edit.sibling and self.label(edit.sibling),
            attributes=attributes,
            written=written,
            changes=self.in_force,
        )

    def _steps(self, then: tuple[str, ...]) -> Iterator[Renaming | Move]:
        """Back through the changes that have been undone since, and on through the new ones."""
        for batch, _, what in reversed(self._review.layer_changes):
            if batch in then and batch not in self.in_force:
                if isinstance(what, Move):
                    yield Move(what.crs, -what.east, -what.north)
                elif not what.merges:
                    yield Renaming(what.new, what.old, False, what.new_values, what.old_values)
        yield from (
            what for batch, _, what in self._review.layer_changes if batch in self.in_force and batch not in then
        )

    def _in_new_class(self, decision: Decision, step: Renaming) -> Decision:
        old, new, suggested = (self._renamed(name, step) for name in (decision.old, decision.new, decision.suggested))
        reason = decision.reason.replace(f"“{step.old}”", f"“{step.new}”")
        if step.merges and f"“{step.old}”" in decision.reason:
            reason = f"It was a suspect before “{step.old}” was merged into “{step.new}”."
        decision = replace(decision, old=old, new=new, suggested=suggested * (suggested != old), reason=reason)
        joins = step.merges or step.new in self._given_to_parts  # so far, only decisions may have had the new name
        if joins and old == step.new and any(label.id in self._divided for label in _labels(decision)):
            # “All of this class” must not spread to pixels of the label that were in the other one.
            decision = _as_whole(decision, False)
        return (
            replace(decision, action=Action.KEEP, new="")
            if decision.action is Action.RELABEL and old == new
            else decision
        )

    def _renamed(self, name: str, step: Renaming) -> str:
        return step.new if self._layer.same_class(name, step.old) else name

    def _moved(self, wkb: bytes, crs: str, step: Move) -> bytes:
        geometry = from_wkb(wkb)
        if crs == step.crs:
            geometry.translate(step.east, step.north)
            return to_wkb(geometry)
        moved = QgsGeometry(self._projector(crs, step.crs)(geometry))
        moved.translate(step.east, step.north)
        return to_wkb(self._projector(step.crs, crs)(moved, near=geometry))


def _labels(decision: Decision) -> list[Label]:
    return [*filter(None, [decision.label]), *(label for label, _ in decision.versions)]


def _as_whole(decision: Decision, whole: bool) -> Decision:
    return replace(decision, whole=whole, versions=tuple(Version(label, whole) for label, _ in decision.versions))


def _is_about_a_point(decision: Decision) -> bool:
    return any(from_wkb(each.wkb).type() == QgsWkbTypes.GeometryType.PointGeometry for each in _labels(decision))
