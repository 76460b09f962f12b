"""The dock's edits of the labels layer, each one step of QGIS's own Undo. Nothing is saved.

The review is told whether those that concern it are then saved or discarded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsMessageLog,
    QgsVectorDataProvider,
    QgsVectorLayer,
    QgsVectorLayerUtils,
)
from qgis.PyQt.QtCore import QObject

from ...core.classes import WHOLE_NUMBER, class_name
from ...core.errors import SecondOpinionError
from ..fields import DERIVED, json_value, plain
from ..geometry import assembled, single_parts, to_wkb
from ..inputs.sources import UNSAVED_EDITS, crs_wkt
from ..inputs.value_maps import value_map
from ..review.file import Edit, EditState, Move, Renaming, ReviewFile
from .apply_review import MatchedReview
from .corrections import Corrections

_NEEDED = ("AddFeatures", "DeleteFeatures", "ChangeAttributeValues", "ChangeGeometries")
_EXPORT_INSTEAD = " Export the corrected labels instead."


def start_editing(layer: QgsVectorLayer, advice: str = "") -> None:
    needed = (getattr(QgsVectorDataProvider.Capability, name) for name in _NEEDED)
    able = all(layer.dataProvider().capabilities() & each for each in needed)
    if not able or not (layer.isEditable() or layer.startEditing()):
        raise SecondOpinionError(f"“{layer.name()}” cannot be edited.{advice or ' Save it as a GeoPackage first.'}")


def apply_corrections(layer: QgsVectorLayer, corrections: Corrections, edits: list[Edit], file: ReviewFile) -> None:
    changed = [*filter(None, corrections.changed.values()), *(each for each, _ in corrections.added)]
    _require_writable(layer, corrections.layer.column, (each.attributes() for each in changed), _EXPORT_INSTEAD)
    start_editing(layer, _EXPORT_INSTEAD)
    batch, before = uuid4().hex, corrections.layer.features
    file.add_edits(edits, batch, EditState.UNSAVED, corrections.layer.source.file)

    def edit() -> bool:
        done = all(_change(layer, before[index], after) for index, after in corrections.changed.items())
        return done and all(_add(layer, feature, restored, corrections) for feature, restored in corrections.added)

    _recorded(layer, "Apply Second Opinion review", edit, file, batch)


class LayerEditor:
    """The mending of errors of the table. `matched` must be of the layer as it is now."""

    def __init__(self, layer: QgsVectorLayer, matched: MatchedReview, file: ReviewFile) -> None:
        self._layer, self._matched, self._file = layer, matched, file
        self._table = matched.originals.layer

    def set_class(self, fids: Sequence[int], name: str) -> None:
        values = self._matched.values.of(name)
        self._start_writing(values)
        self._matched.save_findings(self._file)
        _in_one_step(self._layer, f"Set the class to {name}", lambda: self._write(fids, values))

    def add_label(self, shape: QgsGeometry, scene: str, name: str) -> None:
        """Other fields take their default values. `scene` is for the scene field, if there is one."""
        layer, table = self._layer, self._table
        if name not in table.labels.stored:
            self._stored(name)  # it says so if the field cannot hold a new name
        values = dict(self._matched.values.of(name))
        if scene and table.scene_field:
            values[table.source.fields.lookupField(table.scene_field)] = scene
        self._start_writing(values)
        self._matched.save_findings(self._file)
        geometry = assembled(single_parts(shape), int(layer.wkbType()))
        feature = QgsVectorLayerUtils.createFeature(layer, geometry, values, layer.createExpressionContext())
        _in_one_step(layer, f"Add a label of {name}", lambda: layer.addFeature(feature))

    def rename(self, old: str, new: str) -> None:
        """Or merge, where the layer already has the new class. Fields that follow the class then change too."""
        table, column = self._table, self._table.column
        self._require_no_filter()
        merges = new in table.labels.stored
        values = self._matched.values.of(new) if merges else {column: self._stored(new)}
        self._start_writing(values)
        own = [feature for feature, name in zip(table.features, table.labels.names) if name == old]
        spellings = {class_name(plain(feature[column])) for feature in own}
        request = QgsFeatureRequest().setFlags(QgsFeatureRequest.Flag.NoGeometry)
        fids = [each.id() for each in self._layer.getFeatures(request) if class_name(plain(each[column])) in spellings]
        names = {each: table.source.fields[each].name() for each in values}
        renaming = Renaming(
            old=old,
            new=new,
            merges=merges,
            old_values={name: json_value(own[0][each]) for each, name in names.items()},
            new_values={name: json_value(values[each]) for each, name in names.items()},
        )
        self._change_layer(f"Rename {old} to {new}", renaming, lambda: self._write(fids, values))

    def move(self, east: float, north: float) -> None:
        """In the layer's own CRS."""
        self._require_no_filter()
        start_editing(self._layer)
        move = Move(crs_wkt(self._table.source.crs), east, north)
        self._change_layer(
            "Move all labels", move, lambda: _reshape(self._layer, None, lambda each: each.translate(east, north))
        )

    def set_outline(self, part: int, *outlines: QgsGeometry) -> None:
        """Of one polygon, line or point. The other parts of its feature stay."""
        table, index = self._table, self._table.feature_of(part)
        parts = [
            new for each in table.parts_of(index) for new in (outlines if each == part else [table.geometry_of(each)])
        ]
        geometry = assembled(parts, int(table.labels.geometries[index].wkbType()))
        start_editing(self._layer)
        _in_one_step(self._layer, "Redraw a label", lambda: self._layer.changeGeometry(table.fid_of(part), geometry))

    def _change_layer(self, title: str, what: Renaming | Move, edit: Callable[[], bool]) -> None:
        batch = uuid4().hex
        self._file.add_layer_change(what, batch)
        _recorded(self._layer, title, edit, self._file, batch)

    def _stored(self, name: str) -> Any:
        field = self._table.source.fields[self._table.column]
        if value_map(field):
            raise SecondOpinionError(
                f"The class names of the field “{field.name()}” come from its value map. Add “{name}” there, under "
                "Layer Properties > Attributes Form, and then merge the two classes here."
            )
        if field.isNumeric() and not WHOLE_NUMBER.fullmatch(name):
            raise SecondOpinionError(f"The field “{field.name()}” holds numbers, so a class must be a whole number.")
        return int(name) if field.isNumeric() else name

    def _start_writing(self, values: Mapping[int, Any]) -> None:
        row = [values.get(column) for column in range(len(self._table.source.fields))]
        _require_writable(self._layer, self._table.column, [row], "")
        start_editing(self._layer)

    def _write(self, fids: Iterable[int], values: Mapping[int, Any]) -> bool:
        return all(self._layer.changeAttributeValue(fid, *change) for fid in fids for change in values.items())

    def _require_no_filter(self) -> None:
        if self._layer.subsetString():
            raise SecondOpinionError(f"Clear the filter of “{self._layer.name()}” first, since it hides some features.")


def swap_coordinates(layer: QgsVectorLayer, fids: Sequence[int]) -> None:
    start_editing(layer)
    _in_one_step(layer, "Swap X and Y", lambda: _reshape(layer, fids, lambda each: each.get().swapXy()))


def _reshape(layer: QgsVectorLayer, fids: Sequence[int] | None, change: Callable[[QgsGeometry], object]) -> bool:
    """None stands for all the features."""
    request = QgsFeatureRequest() if fids is None else QgsFeatureRequest().setFilterFids(list(fids))
    geometries = {
        each.id(): each.geometry() for each in layer.getFeatures(request.setNoAttributes()) if each.hasGeometry()
    }
    for geometry in geometries.values():
        change(geometry)
    return all(layer.changeGeometry(*each) for each in geometries.items())


def _in_one_step(layer: QgsVectorLayer, title: str, edit: Callable[[], bool]) -> None:
    layer.beginEditCommand(title)
    if not edit():
        layer.destroyEditCommand()
        raise SecondOpinionError(f"“{layer.name()}” refused an edit, so none was made.")
    layer.endEditCommand()
    layer.triggerRepaint()


def _recorded(layer: QgsVectorLayer, title: str, edit: Callable[[], bool], file: ReviewFile, batch: str) -> None:
    title = f"{title} ({len(layer.findChildren(_Watcher)) + 1})"  # the watcher knows its step by the title
    try:
        _in_one_step(layer, title, edit)
    except SecondOpinionError:
        file.set_edit_state(batch, EditState.DISCARDED)
        raise
    _Watcher(layer, ReviewFile(file.path), batch, title)


class _Watcher(QObject):
    """It belongs to the layer, since the user may save or discard the edits long after the dock has closed."""

    def __init__(self, layer: QgsVectorLayer, file: ReviewFile, batch: str, title: str) -> None:
        super().__init__(layer)
        self._layer, self._file, self._batch, self._title = layer, file, batch, title
        self._position = layer.undoStack().index()
        self._state: EditState | None = EditState.UNSAVED  # None once it is final
        self._mark(True)
        layer.undoStack().indexChanged.connect(self._follow_undo)
        layer.afterCommitChanges.connect(self._committed)
        layer.afterRollBack.connect(self._rolled_back)

    def _follow_undo(self, index: int) -> None:
        stack = self.sender()
        if self._state is not None and stack.count():  # saving empties the stack before it is announced
            made = index >= self._position and stack.text(self._position - 1) == self._title
            self._record(EditState.UNSAVED if made else EditState.DISCARDED)

    def _committed(self) -> None:
        self._finish(EditState.SAVED if self._state is EditState.UNSAVED else EditState.DISCARDED)

    def _rolled_back(self) -> None:
        self._finish(EditState.DISCARDED)

    def _finish(self, state: EditState) -> None:
        if self._state is not None:
            self._record(state)
            self._state = None

    def _record(self, state: EditState) -> None:
        if state is self._state:
            return
        self._state = state
        self._mark(state is not EditState.DISCARDED)
        try:
            self._file.set_edit_state(self._batch, state)
        except SecondOpinionError as error:  # the next reading then judges by the labels themselves
            QgsMessageLog.logMessage(str(error), "Second Opinion", Qgis.MessageLevel.Warning)

    def _mark(self, made: bool) -> None:
        others = [each for each in self._layer.property(UNSAVED_EDITS) or () if each != self._batch]
        self._layer.setProperty(UNSAVED_EDITS, others + [self._batch] * made)


def _require_writable(layer: QgsVectorLayer, column: int, rows: Iterable[Sequence[Any]], advice: str) -> None:
    """`column` is that of the class, and `rows` hold the attributes to be written."""
    field = layer.fields()[column]
    if layer.fields().fieldOrigin(column) in DERIVED:
        raise SecondOpinionError(f"The field “{field.name()}” is virtual or joined, so it cannot be changed.{advice}")
    for row in rows:
        if isinstance(name := row[column], str) and 0 < field.length() < len(name.encode()):
            raise SecondOpinionError(f"The class “{name}” is too long for the field “{field.name()}”.{advice}")
        if any(isinstance(value, str) and "\ufffd" in value for value in row):
            raise SecondOpinionError(
                f"Some text in “{layer.name()}” is garbled, and would be saved that way. Set the layer's encoding "
                "under Layer Properties > Source, and try again."
            )


def _change(layer: QgsVectorLayer, before: QgsFeature, after: QgsFeature | None) -> bool:
    if after is None:
        return layer.deleteFeature(before.id())
    values = enumerate(zip(before.attributes(), after.attributes()))
    changes = [(column, new) for column, (old, new) in values if plain(old) != plain(new)]
    same = to_wkb(before.geometry()) == to_wkb(after.geometry())
    done = same or layer.changeGeometry(before.id(), after.geometry())
    return done and all(layer.changeAttributeValue(before.id(), *change) for change in changes)


def _add(layer: QgsVectorLayer, feature: QgsFeature, restored: bool, corrections: Corrections) -> bool:
    """A feature that comes back takes its old key again, if that is surely free."""
    added = QgsFeature(feature)
    for key in layer.primaryKeyAttributes():
        value = plain(feature[key])
        free = restored and not layer.subsetString() and isinstance(value, int)
        if not free or any(each[key] == value for each in corrections.layer.features):
            added.setAttribute(key, layer.dataProvider().defaultValueClause(key) or None)
    return layer.addFeature(added)
