"""Decisions carried over to a label that has been edited by hand.

A label is known by its shape, so any edit would make all its decisions stale. One is carried over if it then changes
exactly the pixels that it changed before, from the same class.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qgis.core import QgsGeometry

from ...core.errors import Cancelled, SecondOpinionError
from ...core.progress import Progress
from ...core.samples import MAX_SIDE
from ...data.grid import Grid
from ...review.decisions import Decision, Fit, Label, PixelStates, Version
from ..geometry import POLYGONS, to_wkb
from ..review.file import Edit
from .apply_review import MatchedReview, Piece
from .cutting import merged
from .decided_pixels import grid_of
from .label_table import LabelTable, same_shape

Versions = dict[int, Version]  # by the id of their decision


class Decided(NamedTuple):
    """A review's decisions, as they stood to the labels before an edit."""

    in_force: Sequence[Decision]
    redoable: Sequence[Decision]
    undone: Sequence[Decision]  # all of them


@dataclass(frozen=True)
class CarryOver:
    before: MatchedReview
    decided: Decided
    layer: LabelTable  # after the edit
    commands: Mapping[int, int]  # by the id of each edited feature: which of QGIS's edit commands last touched it
    grids: Sequence[Grid]  # of the scenes

    def edits(self, after: MatchedReview, progress: Progress) -> tuple[list[Edit], Versions]:
        """Where a piece of an applied label was edited: the original as it would be with that edit.

        The applied decisions can then still be taken back.
        """
        edits: list[Edit] = []
        versions: Versions = {}
        known = {each.id: each for each in (*self.decided.undone, *self.decided.in_force) if each.fit is Fit.FITS}
        for edit in self.before.originals.edits:
            if edit.label.id in after.originals.overridden and edit.pieces and known.keys() >= set(edit.decisions):
                part = self.before.part_of[edit.label.id]
                kept = (
                    each
                    for each in self._by_part.get(part, ())
                    if not each.changes_label and each in self.decided.in_force
                )
                applied = sorted([*kept, *(known[number] for number in edit.decisions)], key=lambda each: each.id)
                try:
                    rebuilt = self._rebuilt(edit, applied, after, progress)
                except Cancelled:
                    raise
                except SecondOpinionError:  # GEOS could not join the pieces, so they stand as labels of their own
                    rebuilt = None
                if rebuilt and not self._is_known(rebuilt[0], after):
                    edits.append(rebuilt[0])
                    versions |= rebuilt[1]
        return edits, versions

    def versions(self, after: MatchedReview) -> Versions:
        now = {each.id: each for each in (*after.undone, *after.decisions)}
        versions: Versions = {}
        for part, decisions in self._by_part.items():
            lost = {each.id for each in decisions if each.id in now and now[each.id].fit is not Fit.FITS}
            # What was applied to a piece must not be applied to it again.
            lost -= {number for edit in after.originals.overridden.values() for number in edit.decisions}
            pieces = self.before.originals.pieces_of(part) if lost else ()
            for successor in dict.fromkeys(after.originals.original_of(p) for own in pieces for p in self._now(own)):
                label = after.table.name_of(successor), after.table.geometry_of(successor)
                carried = self._carried(part, label, lost - versions.keys(), after.by_part.get(successor, []))
                versions |= {each.id: Version(after.label_of(successor), each.whole) for each in carried}
        return versions

    def _successors(self, piece: int) -> list[int]:
        """The parts that an edit has made of one of the layer: in its own feature, or split from it or merged."""
        old, new = self.before.originals.layer, self.layer
        fid, index = old.fid_of(piece), old.feature_of(piece)
        if fid not in self.commands:
            return []

        def follows(part: int) -> bool:
            other = new.fid_of(part)
            in_one_command = self.commands.get(other) == self.commands[fid]
            return other == fid or (in_one_command and (other not in self._fids[0] or fid not in self._fids[1]))

        near = (part for part in new.parts_near(old.geometry_of(piece).boundingBox()) if self._is_new[part])
        alike = (part for part in near if new.entry(new.feature_of(part))[1:] == old.entry(index)[1:])
        return sorted(filter(follows, alike), key=lambda part: new.fid_of(part) != fid)

    @cached_property
    def kept(self) -> np.ndarray:
        """For each part of the layer before the edit, its number now or -1."""
        return self.before.originals.layer.parts_kept_in(self.layer, self.before.pixels.tolerance)

    def _now(self, piece: int) -> list[int]:
        return [int(self.kept[piece])] if self.kept[piece] >= 0 else self._successors(piece)

    @cached_property
    def _is_new(self) -> np.ndarray:
        is_new = np.ones(len(self.layer.labels.parts[0]), bool)
        is_new[self.kept[self.kept >= 0]] = False
        return is_new

    @cached_property
    def _fids(self) -> tuple[set[int], set[int]]:
        return set(self.before.originals.layer.labels.fids), set(self.layer.labels.fids)

    @cached_property
    def _by_part(self) -> dict[int, list[Decision]]:
        found = defaultdict(list)
        for each in (*self.decided.in_force, *self.decided.redoable):
            if each.fit is Fit.FITS and each.label:
                found[self.before.part_of[each.label.id]].append(each)
        return found

    def _carried(self, part: int, label: Piece, wanted: set[int], present: Sequence[Decision]) -> list[Decision]:
        """Those of the `wanted` that suit the new label, which already has the `present` decisions."""
        decisions = self._by_part[part]
        last = max((each.id for each in self.decided.in_force), default=0)
        old = self._replay(self._label(part), decisions)
        touched, new = old.touched(decisions), self._replay(label, decisions)
        carried = [new.as_on(old, each) for each in decisions if each.id in wanted and new.can_take(old, each)]
        while True:
            fitting = {each.id: each for each in (*present, *carried)}
            now = new.touched([fitting[number] for number in sorted(fitting)])
            # Without a later decision that overrode it, one would come back into force.
            lost = [each for each in decisions if each.id not in fitting and each.id <= last]
            suited = [
                each
                for each in carried
                if np.array_equal(now[each.id], touched[each.id])
                and not any(_overrides(later, each, touched) for later in lost)
            ]
            if len(suited) == len(carried):
                return carried
            carried = suited

    def _rebuilt(
        self, edit: Edit, applied: Sequence[Decision], after: MatchedReview, progress: Progress
    ) -> tuple[Edit, Versions] | None:
        """None unless the applied decisions make exactly the edited pieces of the new original."""
        part, layer, tolerance = self.before.part_of[edit.label.id], after.originals.layer, after.pixels.tolerance
        successors = list(map(self._now, self.before.originals.pieces_of(part)))
        pieces = list(dict.fromkeys(each for own in successors for each in own))
        if not all(successors):
            return None
        name, drawn = original = self._label(part)
        excluded = [piece.geometry for piece, out in self.before.divided(original, applied, progress) if out]
        shapes = [*map(layer.geometry_of, pieces), *excluded]
        shapes = merged(shapes) if drawn.type() == POLYGONS else shapes
        if len(shapes) != 1:
            return None
        old, new = self._replay(original, applied), self._replay((name, shapes[0]), applied)
        carried = [new.as_on(old, each) for each in applied if new.can_take(old, each)]
        then, now = old.touched(applied), new.touched(carried)
        if not all(number in now and np.array_equal(then[number], now[number]) for number in edit.decisions):
            return None
        made = after.pieces_of((name, shapes[0]), carried, progress)
        if len(made) != len(pieces) or not all(
            any(layer.name_of(p) == own and same_shape(layer.geometry_of(p), shape, tolerance) for p in pieces)
            for own, shape in made
        ):
            return None
        label = Label(to_wkb(shapes[0]), edit.label.crs, name, edit.label.fid, edit.label.values, changes=layer.changes)
        rebuilt = replace(edit, label=label, pieces=[layer.describe(each, tolerance) for each in pieces])
        return rebuilt, {each.id: Version(label, each.whole) for each in carried if each.id in edit.decisions}

    def _is_known(self, edit: Edit, after: MatchedReview) -> bool:
        """As after an undo, when an earlier record describes the pieces again."""
        pieces = (after.originals.layer.find(each, after.pixels.tolerance) for each in edit.pieces)
        families = after.originals.families.values()
        claimed = {piece for family in families for origin in family.origins if origin.edit for piece in origin.pieces}
        return not claimed.isdisjoint(pieces)

    def _label(self, part: int) -> Piece:
        return self.before.table.name_of(part), self.before.table.geometry_of(part)

    def _replay(self, label: Piece, decisions: Sequence[Decision]) -> _Replay:
        own = dict.fromkeys(map(grid_of, decisions))
        grids = [*self.grids, *(grid for grid in own if not any(map(grid.matches, self.grids)))]
        return _Replay(self.before, label, grids)


class _Replay:
    """Decisions on the pixels that one label has on some grids."""

    def __init__(self, matched: MatchedReview, label: Piece, grids: Sequence[Grid]) -> None:
        self._pixels, self._name, self._grids = matched.pixels, label[0], grids
        self._geometry: QgsGeometry = label[1]
        own = [np.unique(matched.pixels.runs_of(label[1], grid).pixels()[1]) for grid in grids]
        self._own, self.places = own, np.concatenate([each + n * MAX_SIDE**2 for n, each in enumerate(own)])

    def can_take(self, earlier: _Replay, decision: Decision) -> bool:
        """A decision on a whole label also covers what lies beyond the raster, which its pixels cannot stand for."""
        return (
            not decision.whole
            or np.array_equal(earlier.places, self.places)
            or not self._pixels.runs_of(earlier._geometry, grid_of(decision)).clipped.any()
        )

    def as_on(self, earlier: _Replay, decision: Decision) -> Decision:
        """It does not spread to pixels that the label has gained."""
        return replace(decision, whole=decision.whole and np.array_equal(earlier.places, self.places))

    def touched(self, decisions: Sequence[Decision]) -> dict[int, np.ndarray]:
        """By id, the places that each decision changes."""
        states, touched = PixelStates([self._name], np.zeros(len(self.places), np.int32)), {}
        for each in decisions:
            outlined = (self._pixels.outlined(each, grid).cover(own) for grid, own in zip(self._grids, self._own))
            under = np.arange(len(self.places)) if each.whole else np.flatnonzero(np.concatenate(list(outlined)))
            touched[each.id] = self.places[states.apply(replace(each, fit=Fit.FITS), under).rows]
        return touched


def _overrides(later: Decision, earlier: Decision, touched: Mapping[int, np.ndarray]) -> bool:
    differs = (later.action, later.outcome) != (earlier.action, earlier.outcome)
    return later.id > earlier.id and differs and bool(np.isin(touched[earlier.id], touched[later.id]).any())
