"""What a review changes in the label features, and those changes made in a layer's edit buffer."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from qgis.core import QgsFeature, QgsGeometry, QgsVectorDataProvider, QgsVectorLayer, QgsWkbTypes

from ..core.errors import SecondOpinionError
from ..core.progress import Progress
from ..review.decisions import Action
from .class_values import ClassValues
from .corrections import Corrections, Piece
from .cutting import joined, like, single_parts
from .fields import field_index
from .review_file import Review
from .sampling import SamplingJob

_NEEDED = ("AddFeatures", "DeleteFeatures", "ChangeAttributeValues", "ChangeGeometries")


@dataclass(frozen=True)
class Edits:
    features: list[QgsFeature]  # all of the layer
    column: int  # of the class field
    pieces: dict[int, list[tuple[QgsGeometry, Any]]]  # by feature id: what replaces it, with each piece's class value
    numbered: dict[str, int]  # new classes that a number field cannot spell

    @property
    def longest_name(self) -> str:
        values = (value for own in self.pieces.values() for _, value in own if isinstance(value, str))
        return max(values, key=lambda value: len(value.encode()), default="")

    def attributes(self, feature: QgsFeature, value: Any) -> list[Any]:
        return [value if index == self.column else own for index, own in enumerate(feature.attributes())]


def find_edits(job: SamplingJob, review: Review, progress: Progress) -> Edits:
    source = job.labels
    features = list(source.features(progress.part(0, 0.2)))
    labels = job.holding(features).read_labels()
    column = field_index(source.fields, job.class_field, source.name)
    new_names = [each.new for each in review.decisions if each.new]
    value_of = ClassValues(source.fields[column], (feature[column] for feature in features), new_names)
    # Ground that was only confirmed is no reason to split a feature.
    decisions = [
        replace(each, action=Action.UNSURE) if each.action is Action.KEEP else each for each in review.decisions
    ]
    corrections = Corrections(replace(review, decisions=decisions), source.crs, job.context)
    changed = {}
    for feature, name, scene in zip(progress.part(0.2, 1).over(features), labels.names, labels.scenes):
        pieces = corrections.apply(feature.geometry(), name, scene)
        if pieces is None:
            continue
        shapes = _by_class(feature.geometry(), pieces)
        if list(shapes) != [name] or not shapes[name].isGeosEqual(feature.geometry()):
            changed[feature.id()] = [
                (shapes[each], feature[column] if each == name else value_of(each))
                for each in sorted(shapes, key=lambda each: each != name)
            ]
    return Edits(features, column, changed, value_of.numbered)


def apply_edits(layer: QgsVectorLayer, edits: Edits) -> None:
    """As one step of QGIS's own Undo. Nothing is saved."""
    field, provider = layer.fields()[edits.column], layer.dataProvider()
    if 0 < field.length() < len(edits.longest_name.encode()):
        raise SecondOpinionError(
            f"The class “{edits.longest_name}” is too long for the field “{field.name()}”. "
            "Export the corrected labels instead."
        )
    able = all(provider.capabilities() & getattr(QgsVectorDataProvider.Capability, name) for name in _NEEDED)
    if not able or not (layer.isEditable() or layer.startEditing()):
        raise SecondOpinionError(f"“{layer.name()}” cannot be edited. Export the corrected labels instead.")
    layer.beginEditCommand("Apply Second Opinion review")
    if all(_replace(layer, feature, edits) for feature in edits.features if feature.id() in edits.pieces):
        layer.endEditCommand()
        layer.triggerRepaint()
    else:
        layer.destroyEditCommand()
        raise SecondOpinionError(f"“{layer.name()}” refused an edit, so none was made. Export the corrected labels.")


def _by_class(original: QgsGeometry, pieces: list[Piece]) -> dict[str, QgsGeometry]:
    shapes: dict[str, QgsGeometry] = {}
    for piece in pieces:
        both = [part for shape in (shapes.get(piece.name), piece.geometry) if shape for part in single_parts(shape)]
        shapes[piece.name] = like(original, [joined(both)]) if piece.name in shapes else piece.geometry
    return shapes


def _replace(layer: QgsVectorLayer, feature: QgsFeature, edits: Edits) -> bool:
    """The first piece keeps the feature's id."""
    pieces = edits.pieces[feature.id()]
    if not QgsWkbTypes.isMultiType(layer.wkbType()):
        pieces = [(part, value) for shape, value in pieces for part in shape.asGeometryCollection()]
    if not pieces:
        return layer.deleteFeature(feature.id())
    (shape, value), *others = pieces
    done = shape.equals(feature.geometry()) or layer.changeGeometry(feature.id(), shape)
    done &= value == feature[edits.column] or layer.changeAttributeValue(feature.id(), edits.column, value)
    for shape, value in others:
        added = QgsFeature(layer.fields())
        added.setGeometry(shape)
        added.setAttributes(edits.attributes(feature, value))
        for key in layer.primaryKeyAttributes():
            added.setAttribute(key, layer.dataProvider().defaultValueClause(key) or None)
        done &= layer.addFeature(added)
    return done
