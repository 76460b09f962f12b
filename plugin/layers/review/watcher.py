"""Notices every edit of the labels layer, and tells which features must be read again."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

from qgis.core import QgsFeature, QgsFeatureRequest, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..fields import DERIVED
from ..inputs.importers import LabelReader, label_reader
from ..inputs.sources import UNSAVED_EDITS, FeatureSource
from ..inputs.value_maps import value_map


@dataclass(frozen=True)
class HandEdits:
    """What has happened to the layer since it was last read."""

    read: LabelReader | None = None  # the layer as it is now; None where only the review file may have changed
    features: frozenset[int] = frozenset()  # the ids of those that have changed in any way
    deleted: frozenset[int] = frozenset()  # among those
    commands: Mapping[int, int] = field(default_factory=dict)  # by the id of a changed label: QGIS's edit command
    renumbered: bool = False  # or filtered anew, so all must be read


class LayerWatcher(QObject):
    edited = pyqtSignal()  # at the first edit since `edits` was called, and at the end of each edit command
    saving = pyqtSignal()  # before the layer's edits are saved, which may renumber its features

    def __init__(self, layer: QgsVectorLayer, label_fields: Iterable[str], selected_only: bool = False) -> None:
        """`label_fields` are those that make a label what it is: its class and its scene."""
        super().__init__()
        self._layer, self._label_fields = layer, list(filter(None, label_fields))
        # The selection as it was at the start. QGIS's own tools change it all the time.
        self._selected = set(layer.selectedFeatureIds()) if selected_only else None
        self._deleted_in_file: list[int] = []
        self._command, self._announced = 0, False
        self.mark_read()
        self._follow_fields()
        self._links = [
            (layer.featureAdded, self._added),
            (layer.featureDeleted, self._removed),
            (layer.geometryChanged, self._label_changed),
            (layer.attributeValueChanged, self._value_changed),
            (layer.undoStack().indexChanged, self._command_ended),
            (layer.editCommandEnded, self._command_ended),
            (layer.editCommandDestroyed, self._command_ended),
            (layer.beforeCommitChanges, self._before_saving),
            (layer.committedFeaturesAdded, self._numbered),
            (layer.committedFeaturesRemoved, self._removed_from_file),
            (layer.afterCommitChanges, self._saved),
            (layer.afterRollBack, self._read_all),
            (layer.dataChanged, self._read_all),
            (layer.updatedFields, self._fields_changed),
            (layer.subsetStringChanged, self._replaced),
            (layer.dataSourceChanged, self._replaced),
            (layer.crsChanged, self._replaced),
        ]
        for signal, slot in self._links:
            signal.connect(slot)

    def close(self) -> None:
        for signal, slot in self._links:
            signal.disconnect(slot)

    @property
    def has_edits(self) -> bool:
        return bool(self._features or self._renumbered)

    @property
    def changed_labels(self) -> set[int] | None:
        """The ids of the features whose shape, class or scene may have changed. None if that holds of all."""
        return None if self._all_changed else set(self._commands)

    @property
    def last_drawn(self) -> int | None:
        """The id of the one label that the last edit drew or changed. QGIS may also have adjusted its neighbours."""
        last = max(self._commands.values(), default=None)
        changed = [fid for fid, command in self._commands.items() if command == last and fid not in self._deleted]
        meant = [fid for fid in changed if fid in self._new] or changed
        return meant[0] if len(meant) == 1 and not self._renumbered else None

    @property
    def by_review(self) -> bool:
        """Whether an Apply, a renaming or a move has been made or undone since `mark_read`."""
        return self._batches != list(self._layer.property(UNSAVED_EDITS) or ())

    def reader(self) -> LabelReader:
        """Of the layer as it is now."""
        read, selected = label_reader(self._layer), list(self._selected or ())
        return read if self._selected is None else lambda progress: _only(read(progress), selected)

    def edits(self) -> HandEdits:
        """All since `mark_read`."""
        self._announced = False
        return HandEdits(
            read=self.reader(),
            features=frozenset(self._features),
            deleted=frozenset(self._deleted),
            commands=dict(self._commands),
            renumbered=self._renumbered,
        )

    def mark_read(self) -> None:
        self._features: set[int] = set()
        self._deleted: set[int] = set()
        self._new: set[int] = set()
        self._batches = list(self._layer.property(UNSAVED_EDITS) or ())
        self._commands: dict[int, int] = {}
        self._renumbered = self._all_changed = False

    def _added(self, fid: int) -> None:
        if self._selected is not None and fid < 0:
            self._selected.add(fid)
        self._deleted.discard(fid)
        self._new.add(fid)
        self._label_changed(fid)

    def _removed(self, fid: int) -> None:
        self._deleted.add(fid)
        self._label_changed(fid)

    def _label_changed(self, fid: int, *_: object) -> None:
        self._commands[fid] = self._command
        self._feature_changed(fid)

    def _value_changed(self, fid: int, column: int, *_: object) -> None:
        if self._columns is None or column in self._columns:
            self._commands[fid] = self._command
        self._feature_changed(fid)

    def _feature_changed(self, fid: int) -> None:
        self._features.add(fid)
        if not self._announced:
            self._announced = True
            self.edited.emit()

    def _command_ended(self, *_: object) -> None:
        self._command += 1
        if self.has_edits:
            self.edited.emit()

    def _before_saving(self, *_: object) -> None:
        self.saving.emit()

    def _numbered(self, _: str, features: list[QgsFeature]) -> None:
        if self._selected is not None:
            self._selected.update(each.id() for each in features)

    def _removed_from_file(self, _: str, fids: Iterable[int]) -> None:
        self._deleted_in_file = sorted(fids)

    def _saved(self) -> None:
        deleted, self._deleted_in_file = self._deleted_in_file, []
        if self._selected is not None:
            kept = (fid for fid in self._selected - set(deleted) if fid >= 0)
            closes_gaps = self._layer.storageType() == "ESRI Shapefile"
            self._selected = {fid - bisect_left(deleted, fid) * closes_gaps for fid in kept}
        self._commands.clear()  # saving announces each new feature again, under its lasting id
        self._read_all()

    def _read_all(self) -> None:
        self._renumbered = True
        self.edited.emit()

    def _replaced(self) -> None:
        self._all_changed = True
        self._read_all()

    def _fields_changed(self) -> None:
        before = self._fields
        self._follow_fields()
        if self._fields != before:
            self._read_all()

    def _follow_fields(self) -> None:
        fields = self._layer.fields()
        columns = {fields.lookupField(name) for name in self._label_fields} - {-1}
        self._fields = fields.names(), [value_map(fields[column]) for column in sorted(columns)]
        # A virtual class field may depend on any other.
        self._columns = None if any(fields.fieldOrigin(column) in DERIVED for column in columns) else columns


def _only(source: FeatureSource, fids: list[int]) -> FeatureSource:
    def fetch(request: QgsFeatureRequest) -> Iterable[QgsFeature]:
        asked = request.filterFids() if request.filterType() == QgsFeatureRequest.FilterType.FilterFids else fids
        return source.fetch(request.setFilterFids(list(set(asked).intersection(fids))))

    def hidden() -> Iterable[QgsFeature]:
        return chain(source.fetch(QgsFeatureRequest()), source.hidden())

    return replace(source, fetch=fetch, count=len(fids), is_partial=True, hidden=hidden)
