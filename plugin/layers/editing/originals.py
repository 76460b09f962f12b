"""The labels as they were before a review was applied to them.

Decisions are always about those. So an applied decision is never applied twice, and can still be taken back.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from qgis.core import QgsFeature, QgsGeometry

from ...core.classes import class_name
from ..fields import field_value, json_value, plain
from ..geometry import assembled
from ..review.file import Edit, EditState, Review
from .label_table import Entry, LabelTable

_UNUSED_ID = -(1 << 30)  # and those below it, for features that an Apply deleted


class Origin(NamedTuple):
    """One original label."""

    geometry: QgsGeometry
    pieces: list[int]  # the parts of the layer that it has become
    edit: Edit | None = None


@dataclass
class Family:
    """One original feature."""

    entry: Entry
    home: int | None  # the feature of the layer that stands for it; None if it was deleted
    origins: list[Origin]  # one for each of its parts
    wkb_type: int


@dataclass(frozen=True)
class Originals:
    layer: LabelTable  # as it is
    table: LabelTable  # as it was
    homes: Sequence[int | None]  # for each feature of `table`
    families: dict[int, Family] = field(default_factory=dict)  # by feature of `table`, where it differs from its home
    overridden: dict[str, Edit] = field(default_factory=dict)  # by label id: edits whose pieces were then changed

    @property
    def edits(self) -> list[Edit]:
        """Those that the layer shows."""
        return [origin.edit for family in self.families.values() for origin in family.origins if origin.edit]

    def pieces_of(self, part: int) -> list[int]:
        """The parts of the layer that an original label has become."""
        index = self.table.feature_of(part)
        return self.family(index).origins[part - self.table.parts_of(index).start].pieces

    def original_of(self, piece: int) -> int:
        """The original label that a part of the layer stands for."""
        if piece in self._applied:
            return self._applied[piece]
        home = self.layer.feature_of(piece)
        return self.table.parts_of(self._at_home[home])[piece - self.layer.parts_of(home).start]

    @cached_property
    def _at_home(self) -> dict[int | None, int]:
        return {home: index for index, home in enumerate(self.homes)}

    @cached_property
    def _applied(self) -> dict[int, int]:
        return {
            piece: part
            for index, family in self.families.items()
            for origin, part in zip(family.origins, self.table.parts_of(index))
            for piece in origin.pieces
        }

    def family(self, index: int) -> Family:
        if index in self.families:
            return self.families[index]
        home = self.homes[index]
        origins = [Origin(self.layer.geometry_of(part), [part]) for part in self.layer.parts_of(home or 0)]
        return Family(self.table.entry(index), home, origins, int(self.table.labels.geometries[index].wkbType()))


def originals(layer: LabelTable, review: Review, tolerance: float) -> Originals:
    intact, overridden = _latest_edits(layer, review, tolerance)
    if not intact:
        return Originals(layer, layer, range(len(layer.features)), {}, overridden)
    pieces = {part for own in intact for _, parts in own for part in parts}

    def untouched(index: int) -> list[Origin]:
        return [Origin(layer.geometry_of(part), [part]) for part in layer.parts_of(index) if part not in pieces]

    at_home: dict[int, Family] = {}
    deleted: list[Family] = []
    for own in intact:
        first, holders = own[0][0], [layer.feature_of(part) for _, parts in own for part in parts]
        name = layer.spelling(first.label.name)
        sibling = layer.find(first.sibling, tolerance, pieces) if first.sibling else None
        homes = [] if sibling is None else [layer.feature_of(sibling)]
        homes += [index for index in holders if layer.labels.names[index] == name]
        homes += [index for index in holders if not untouched(index)]
        home = next((i for i in homes if i not in at_home or at_home[i].entry.name == name), None)
        if home is None:
            family = Family(_deleted_entry(layer, first, _UNUSED_ID - len(deleted)), None, [], first.wkb_type)
            deleted.append(family)
        else:
            family = Family(_original_entry(layer, home, first), home, untouched(home), first.wkb_type)
            family = at_home.setdefault(home, family)
        for edit, parts in sorted(own, key=lambda each: each[0].position):
            family.origins.insert(edit.position, Origin(layer.shape_of(edit.label), parts, edit))
    touched = {layer.feature_of(part) for part in pieces}
    for index in touched - at_home.keys():
        if added := untouched(index):  # parts that the user gave it
            at_home[index] = Family(layer.entry(index), index, added, int(layer.labels.geometries[index].wkbType()))
    kept = [index for index in range(len(layer.features)) if index in at_home or index not in touched]
    families = {number: at_home[home] for number, home in enumerate(kept) if home in at_home}
    families |= dict(enumerate(deleted, len(kept)))
    entries = [*map(layer.entry, kept), *(family.entry for family in deleted)]
    for number, family in families.items():
        feature = QgsFeature(family.entry.feature)
        feature.setGeometry(assembled([origin.geometry for origin in family.origins], family.wkb_type))
        entries[number] = family.entry = family.entry._replace(feature=feature)
    table = layer.with_entries(entries)
    # An Apply may have left no feature of a class.
    stored = {family.entry.name: plain(family.entry.feature[layer.column]) for family in families.values()}
    table = replace(table, labels=replace(table.labels, stored=stored | table.labels.stored))
    return Originals(layer, table, [*kept, *[None] * len(deleted)], families, overridden)


def _latest_edits(
    layer: LabelTable, review: Review, tolerance: float
) -> tuple[list[list[tuple[Edit, list[int]]]], dict[str, Edit]]:
    """Of each label: by family, with its pieces, where those are as it left them; by label where they are not."""
    file, undone = layer.source.file, {each.id for each in review.undone}
    exports = {edit.file for edit in review.edits if edit.state is EditState.EXPORTED} - {file}
    latest: dict[str, tuple[Edit, list[int] | None]] = {}
    taken: set[int] = set()
    for edit in sorted(review.edits, key=lambda edit: file is not None and edit.file == file)[::-1]:  # its own first
        if edit.label.id in latest or (edit.state is EditState.EXPORTED and edit.file != file):
            continue
        pieces = []
        for piece in edit.pieces:
            if (part := layer.find(piece, tolerance, taken)) is not None:
                pieces.append(part)
                taken.add(part)
        whole = len(pieces) == len(edit.pieces)
        # QGIS may have ended before it saved the edit, or the edit was to an export. Then only the labels can tell.
        unsaved = edit.state is EditState.UNSAVED and edit.batch not in layer.source.unsaved
        if (whole and pieces) or not (unsaved or edit.file in exports):
            latest[edit.label.id] = edit, pieces if whole else None
        if not whole:
            taken.difference_update(pieces)
    intact, overridden = defaultdict(list), {}
    for edit, found in latest.values():
        if found is None:
            edited = True
        elif found:
            edited = bool(undone.intersection(edit.decisions)) and _has_typed_text(layer, edit, found)
        else:  # it was deleted, but it may have been put back
            copies = set(layer.copies_of(edit.label, tolerance)) - taken
            edited = len(copies) >= edit.label.copies or layer.source.hides(_deleted_entry(layer, edit, 0).feature)
        if edited:
            overridden[edit.label.id] = edit
        else:
            intact[edit.batch, edit.family].append((edit, found or []))
    return list(intact.values()), overridden


def _has_typed_text(layer: LabelTable, edit: Edit, pieces: Sequence[int]) -> bool:
    """Whether joining the pieces again would lose a text that the user has given one of them."""
    entries = [layer.entry(index) for index in dict.fromkeys(map(layer.feature_of, pieces))]
    name = layer.spelling(edit.label.name)
    home = next((each for each in entries if each.name == name), None if edit.sibling else entries[0])
    for entry in (each for each in entries if each is not home):
        known = {*map(str, edit.attributes.values()), *(str(v) for own in edit.written.values() for v in own.values())}
        for column, value in enumerate(entry.feature.attributes()):
            typed = isinstance(value, str) and value and value not in known and column not in layer.source.unique
            if typed and column != layer.column and (home is None or value != home.feature[column]):
                return True
    return False


def _original_entry(layer: LabelTable, home: int, edit: Edit) -> Entry:
    """What the relabelling wrote goes back. What the user has typed since then stays."""
    entry, name, fields = layer.entry(home), layer.spelling(edit.label.name), layer.source.fields
    if entry.name == name:
        return entry
    written = next((values for own, values in edit.written.items() if layer.spelling(own) == entry.name), {})
    feature = QgsFeature(entry.feature)
    for column, own in enumerate(fields):
        as_written = own.name() in written and json_value(feature[column]) == written[own.name()]
        if own.name() in edit.attributes and (as_written or column == layer.column):
            feature[column] = field_value(own, edit.attributes[own.name()])
    return Entry(feature, name, entry.scene)


def _deleted_entry(layer: LabelTable, edit: Edit, fid: int) -> Entry:
    feature = QgsFeature(layer.source.fields, fid)
    feature.setAttributes([field_value(own, edit.attributes.get(own.name())) for own in layer.source.fields])
    scene = class_name(plain(feature[layer.scene_field])) if layer.scene_field else ""
    return Entry(feature, layer.spelling(edit.label.name), scene)
