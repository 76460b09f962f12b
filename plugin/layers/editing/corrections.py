"""The label features as the decisions leave them, changed as little as can be, and the record of those changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from typing import Any, NamedTuple

from qgis.core import QgsFeature, QgsGeometry, QgsWkbTypes

from ...core.messages import counted
from ...core.progress import Progress
from ..fields import json_value, plain
from ..geometry import assembled
from ..review.file import Edit
from .apply_review import MatchedReview, misfit_warning
from .label_table import Entry, LabelTable, same_shape
from .originals import Family

_NEW_ID = -(1 << 29)  # and those below it, for features that the layer does not have yet


class _Piece(NamedTuple):
    original: int  # index of the original feature
    position: int  # of the label among its parts
    geometry: QgsGeometry


@dataclass(eq=False)
class _Holder:
    """A feature of the result."""

    entry: Entry
    index: int  # of the layer's feature that it is, or that it follows if it is new
    wkb_type: int
    pieces: list[_Piece] = field(default_factory=list)
    restored: bool = False  # it had been deleted
    changed: bool = False


class Corrections:
    """`table` is the result. Features of the layer are known by their index in `layer`."""

    def __init__(self, matched: MatchedReview, progress: Progress) -> None:
        self.matched, self.layer = matched, matched.originals.layer
        decided = {matched.table.feature_of(part) for part in matched.by_part}
        self._families = {
            index: matched.originals.family(index) for index in sorted({*decided, *matched.originals.families})
        }
        self._holders: dict[int, _Holder] = {}
        self._added: list[_Holder] = []
        self._changed_families: set[int] = set()
        self._edited: dict[tuple[int, int], list[int]] = {}  # by original feature and position: the decisions' ids
        self._new_classes: list[str] = []
        arriving = {index: self._keep_pieces(index, progress) for index in progress.over(list(self._families))}
        for index, pieces in arriving.items():
            self._place(index, pieces)
        for holder in (*self._holders.values(), *self._added):
            holder.pieces.sort(key=lambda piece: piece[:2])
            if holder.changed and holder.pieces:
                feature = QgsFeature(holder.entry.feature)
                feature.setGeometry(assembled([piece.geometry for piece in holder.pieces], holder.wkb_type))
                holder.entry = holder.entry._replace(feature=feature)

    @property
    def any(self) -> bool:
        return bool(self._changed_families)

    @property
    def changed(self) -> dict[int, QgsFeature | None]:
        """None for a feature that goes."""
        return {i: each.entry.feature if each.pieces else None for i, each in self._holders.items() if each.changed}

    @property
    def added(self) -> list[tuple[QgsFeature, bool]]:
        """Each with whether it is a deleted feature that comes back."""
        return [(each.entry.feature, each.restored) for each in self._added]

    @cached_property
    def table(self) -> LabelTable:
        if not self.any:
            return self.layer
        table = self.layer.with_entries([entry for entry, _ in self._in_order()])
        stored = {name: self.matched.values.of(name)[table.column] for name in dict.fromkeys(self._new_classes)}
        codes = {name: value for name, value in stored.items() if isinstance(value, int)}
        labels = replace(table.labels, stored=stored | table.labels.stored, codes=codes | table.labels.codes)
        return replace(table, labels=labels)

    @property
    def summary(self) -> list[str]:
        lines = [f"{counted(len(self._changed_families), 'feature')} changed."]
        return lines + self.matched.values.remarks(self._new_classes) if self._new_classes else lines

    @property
    def message(self) -> str:
        return " ".join([*self.summary, misfit_warning(self.matched.misfits)]).strip()

    def edits(self, all_families: bool) -> list[Edit]:
        """For the review to keep: of the features that change now, or of all that differ from their originals."""
        parts = defaultdict(list)
        for number, (_, holder) in enumerate(self._in_order()):
            for piece, part in zip(holder.pieces if holder else (), self.table.parts_of(number)):
                parts[piece[:2]].append(part)
        tolerance, edits = self.matched.pixels.tolerance, []
        for index in self._families if all_families else sorted(self._changed_families):
            family, own = self._families[index], list(enumerate(self.matched.table.parts_of(index)))
            unedited = [parts[index, position][0] for position, _ in own if (index, position) not in self._edited]
            sibling = self.table.describe(unedited[0], tolerance) if 0 < len(unedited) < len(own) else None
            attributes = self._by_field_name(dict(enumerate(family.entry.feature.attributes())))
            for position, part in (each for each in own if (index, each[0]) in self._edited):
                pieces = [self.table.describe(each, tolerance) for each in parts[index, position]]
                others = {piece.name for piece in pieces} - {family.entry.name}
                edit = Edit(
                    label=self.matched.label_of(part),
                    pieces=pieces,
                    decisions=self._edited[index, position],
                    family=index,
                    position=position,
                    sibling=sibling,
                    wkb_type=family.wkb_type,
                    attributes=attributes,
                    written={name: self._by_field_name(self.matched.values.of(name)) for name in others},
                    changes=self.layer.changes,
                )
                edits.append(edit)
        return edits

    def _keep_pieces(self, index: int, progress: Progress) -> list[tuple[str, _Piece]]:
        """Leave in their features the pieces that are already right. Returns the others, each with its class."""
        matched, layer, arriving = self.matched, self.layer, []
        for position, (origin, part) in enumerate(zip(self._families[index].origins, matched.table.parts_of(index))):
            wanted, held = matched.pieces(part, progress), list(origin.pieces)
            original = matched.table.name_of(part), matched.table.geometry_of(part)
            if origin.edit or len(wanted) != 1 or wanted[0][0] != original[0] or wanted[0][1] is not original[1]:
                self._edited[index, position] = [own.id for own in matched.by_part.get(part, ()) if own.changes_label]
            for name, geometry in wanted:
                alike = (each for each in held if layer.name_of(each) == name)
                same = next(
                    (p for p in alike if same_shape(layer.geometry_of(p), geometry, matched.pixels.tolerance)), None
                )
                if same is None:
                    arriving.append((name, _Piece(index, position, geometry)))
                else:
                    held.remove(same)
                    self._holder(layer.feature_of(same)).pieces.append(_Piece(index, position, layer.geometry_of(same)))
            for leaving in held:
                self._holder(layer.feature_of(leaving)).changed = True
                self._changed_families.add(index)
        return arriving

    def _place(self, index: int, arriving: list[tuple[str, _Piece]]) -> None:
        """In a feature of the family that has the class; or else in one that has been emptied, or in a new one."""
        family, layer = self._families[index], self.layer
        held = (layer.feature_of(part) for origin in family.origins for part in origin.pieces)
        holders = [
            self._holder(each) for each in dict.fromkeys(chain([] if family.home is None else [family.home], held))
        ]
        wkb_type = layer.source.wkb_type
        multipart = QgsWkbTypes.isMultiType(wkb_type) or QgsWkbTypes.flatType(wkb_type) == QgsWkbTypes.Type.Unknown
        wanted = {name for name, _ in arriving}
        for name, piece in sorted(arriving, key=lambda each: each[0] != family.entry.name):
            holder = next(
                (each for each in holders if each.entry.name == name and (multipart or not each.pieces)), None
            )
            if holder is None:
                holder = next((each for each in holders if not each.pieces and each.entry.name not in wanted), None)
                if holder is None:
                    holder = self._new_holder(family, first=not holders)
                    holders.append(holder)
                holder.entry = self._in_class(holder, family, name)
            holder.pieces.append(piece)
            holder.changed, holder.wkb_type = True, family.wkb_type
            self._changed_families.add(index)
            self._new_classes += [name] * (name != family.entry.name)

    def _holder(self, index: int) -> _Holder:
        if index not in self._holders:
            self._holders[index] = _Holder(
                self.layer.entry(index), index, int(self.layer.labels.geometries[index].wkbType())
            )
        return self._holders[index]

    def _new_holder(self, family: Family, first: bool) -> _Holder:
        feature = QgsFeature(family.entry.feature)
        feature.setId(_NEW_ID - len(self._added))
        for column, taken in self._keys.items() if not first else ():
            feature[column] = value = _unused(plain(feature[column]), taken)
            taken.add(value)
        follows = len(self.layer.features) - 1 if family.home is None else family.home
        self._added.append(_Holder(family.entry._replace(feature=feature), follows, family.wkb_type, restored=first))
        return self._added[-1]

    @cached_property
    def _keys(self) -> dict[int, set[Any]]:
        """By column, the values that a new feature must not repeat. GDAL goes by the `id` of a GeoJSON file."""
        source, keys = self.layer.source, {}
        for column, name in enumerate(map(str.lower, source.fields.names())):
            if name != "fid" and (name == "id" or column in source.unique) and column != self.layer.column:
                values = [json_value(each[column]) for each in self.matched.table.features]
                if column in source.unique or (
                    len(set(values)) == len(values) and not self.matched.values.follows(column)
                ):
                    keys[column] = {
                        *values,
                        *(json_value(f[column]) for f in chain(self.layer.features, source.hidden())),
                    }
        return keys

    def _in_class(self, holder: _Holder, family: Family, name: str) -> Entry:
        feature, values = QgsFeature(holder.entry.feature), self.matched.values
        if name == holder.entry.name:
            return holder.entry
        for column, value in values.of(name).items():
            feature[column] = family.entry.feature[column] if name == family.entry.name else value
        return Entry(feature, name, holder.entry.scene)

    def _in_order(self) -> Iterator[tuple[Entry, _Holder | None]]:
        """A new feature comes after the one that it was cut from."""
        following = defaultdict(list)
        for holder in self._added:
            following[holder.index].append(holder)
        for index in range(len(self.layer.features)):
            own = self._holders.get(index)
            if own is None or own.pieces:
                yield (self.layer.entry(index), None) if own is None else (own.entry, own)
            yield from ((each.entry, each) for each in following.get(index, ()))

    def _by_field_name(self, values: dict[int, Any]) -> dict[str, Any]:
        return {self.layer.source.fields[column].name(): json_value(value) for column, value in values.items()}


def _unused(value: Any, taken: set[Any]) -> Any:
    if isinstance(value, str):
        return next(text for number in count(2) if (text := f"{value}_{number}") not in taken)
    return max(each for each in taken if each is not None) + 1 if isinstance(value, (int, float)) else None
