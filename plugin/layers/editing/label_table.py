"""The labelled features with all their attributes, and single labels found again among them by shape and class."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsPointXY,
    QgsRectangle,
    QgsWkbTypes,
)

from ...core.classes import class_name
from ...core.enums import LetterCase
from ...core.numerics.groups import ranges
from ...core.progress import Progress
from ...review.decisions import Label
from ..fields import field_index, json_value
from ..geometry import Projector, flat, from_wkb, shapes, single_parts, to_wkb
from ..inputs.labels import Labels, read_labels
from ..inputs.sources import FeatureSource, crs_wkt


class Entry(NamedTuple):
    feature: QgsFeature
    name: str
    scene: str


@dataclass(frozen=True)
class LabelTable:
    """A feature is known by its index, and a single polygon, line or point by its number in `labels.parts`."""

    source: FeatureSource
    column: int  # of the class field
    scene_field: str
    features: list[QgsFeature]
    labels: Labels
    context: QgsCoordinateTransformContext
    changes: tuple[str, ...] = ()  # the renamings and moves that a review knows to be in it

    @classmethod
    def read(
        cls,
        source: FeatureSource,
        class_field: str,
        scene_field: str,
        letter_case: LetterCase,
        *,
        context: QgsCoordinateTransformContext,
        progress: Progress,
    ) -> LabelTable:
        features: list[QgsFeature] = []

        def fetch(_: QgsFeatureRequest) -> Iterator[QgsFeature]:
            for feature in source.fetch(QgsFeatureRequest()):
                features.append(feature)
                yield feature

        labels = read_labels(replace(source, fetch=fetch), class_field, scene_field, letter_case, progress)
        column = field_index(source.fields, class_field, source.name)
        return cls(replace(source, fetch=lambda _: features), column, scene_field, features, labels, context)

    def entry(self, index: int) -> Entry:
        return Entry(self.features[index], self.labels.names[index], self.labels.scenes[index])

    def with_entries(self, entries: Sequence[Entry]) -> LabelTable:
        features = [each.feature for each in entries]
        labels = replace(
            self.labels,
            fids=[feature.id() for feature in features],
            names=[each.name for each in entries],
            scenes=[each.scene for each in entries],
            geometries=[feature.geometry() for feature in features],
        )
        source = replace(self.source, fetch=lambda _: features, count=len(features))
        return replace(self, source=source, features=features, labels=labels)

    def spelling(self, name: str) -> str:
        """The name that these labels have for a class. A review may know it by its code, or in other letter case."""
        if name in self.labels.stored:
            return name
        if "\ufffd" in name:  # it was read in the wrong encoding then
            garbled = re.compile(".?".join(map(re.escape, name.split("\ufffd"))) + "$")
            meant = list(filter(garbled.match, self.labels.stored))
            return meant[0] if len(meant) == 1 else name
        alike = (each for each in self.labels.stored if each.casefold() == name.casefold())
        return self.labels.aliases.get(name) or (
            name if self.labels.letter_case is LetterCase.DIFFERENT else next(alike, name)
        )

    def same_class(self, one: str, other: str) -> bool:
        """Also for names that the labels no longer have."""
        by_case = self.labels.letter_case is not LetterCase.DIFFERENT and one.casefold() == other.casefold()
        return by_case or self.spelling(one) == self.spelling(other)

    def feature_of(self, part: int) -> int:
        return self.labels.parts[0][part]

    def geometry_of(self, part: int) -> QgsGeometry:
        return self.labels.parts[1][part]

    def fid_of(self, part: int) -> int:
        return self.labels.fids[self.feature_of(part)]

    def name_of(self, part: int) -> str:
        return self.labels.names[self.feature_of(part)]

    def parts_of(self, index: int) -> range:
        return range(*self._first_parts[index : index + 2].tolist())

    def parts_near(self, box: QgsRectangle, swapped: bool = False) -> list[int]:
        """With `swapped`, those that would be near if their x and y changed places."""
        west, south, east, north = self._boxes.T[[1, 0, 3, 2]] if swapped else self._boxes.T
        near = (west <= box.xMaximum()) & (east >= box.xMinimum())
        return np.flatnonzero(near & (south <= box.yMaximum()) & (north >= box.yMinimum())).tolist()

    def extents(self, parts: Sequence[int]) -> np.ndarray:
        """The shorter side of each one's bounding box."""
        boxes = self._boxes[list(parts)]
        return (boxes[:, 2:] - boxes[:, :2]).min(axis=1)

    def parts_like(self, geometry: QgsGeometry, tolerance: float) -> list[int]:
        """Those of the same shape, in any class."""
        box, (order, wests) = np.array(_box(geometry)), self._from_the_west
        near = order[np.searchsorted(wests, box[0] - tolerance) : np.searchsorted(wests, box[0] + tolerance, "right")]
        near = near[(np.abs(self._boxes[near] - box) <= tolerance).all(axis=1)]
        return [part for part in near.tolist() if same_shape(self.geometry_of(part), geometry, tolerance)]

    def parts_kept_in(self, later: LabelTable, tolerance: float) -> np.ndarray:
        """For each part, its number in a later reading of the layer; -1 if its shape, class or scene has changed."""
        kept = np.full(len(self.labels.parts[0]), -1)
        if self._wkt != later._wkt:
            return kept
        # Features that no edit has touched are the very same objects.
        index_of = dict(zip(zip(map(id, later.features), later.labels.names), range(len(later.features))))
        new = np.array([index_of.get(each, -1) for each in zip(map(id, self.features), self.labels.names)], int)
        old, new = np.flatnonzero(new >= 0), new[new >= 0]
        counts = np.diff(self._first_parts)[old]
        kept[ranges(self._first_parts[old], counts)] = ranges(later._first_parts[new], counts)
        free = np.ones(len(later.labels.parts[0]), bool)
        free[kept[kept >= 0]] = False
        exact = defaultdict(list)
        for part in np.flatnonzero(free).tolist():
            exact[to_wkb(later.geometry_of(part))].append(part)
        # Of several alike, the one with the same id. A saved file may hold the same shape in other bytes.
        for same_id, same_bytes in ((True, True), (False, True), (False, False)):
            for part in np.flatnonzero(kept < 0).tolist() if free.any() else ():
                geometry, own = self.geometry_of(part), self._identity(part, same_id)
                alike = exact.get(to_wkb(geometry), ()) if same_bytes else later.parts_like(geometry, tolerance)
                kept[part] = match = next((p for p in alike if free[p] and later._identity(p, same_id) == own), -1)
                free[match] &= match < 0
        return kept

    def describe(self, part: int, tolerance: float) -> Label:
        geometry, name, fields = self.geometry_of(part), self.name_of(part), self.source.fields
        twins = [each for each in self.parts_like(geometry, tolerance) if self.name_of(each) == name]
        rivals = [self.features[self.feature_of(each)] for each in twins] + self._hidden_twins(part, tolerance)
        telling = {*self.source.filter_fields, *filter(None, [self.scene_field])}
        for column, field in enumerate(fields.names()) if len(rivals) > 1 else ():
            if field.lower() != "fid" and len({_text(each[column]) for each in rivals}) > 1:
                telling.add(field)
        columns = {field: fields.lookupField(field) for field in sorted(telling)}
        values = {field: self._text(part, column) for field, column in columns.items() if column != self.column}
        label = Label(to_wkb(geometry), self._wkt, name, self.fid_of(part), values)
        return replace(label, copies=sum(self.agrees(each, label) for each in twins), changes=self.changes)

    def find(self, label: Label, tolerance: float, taken: Container[int] = ()) -> int | None:
        """The feature's id counts only between labels that nothing else tells apart."""
        alike = self.copies_of(label, tolerance)
        free = [part for part in alike if part not in taken]
        same_id = [part for part in free if self.fid_of(part) == label.fid]
        return next(iter(same_id or (free if len(alike) == label.copies else [])), None)

    def copies_of(self, label: Label, tolerance: float) -> list[int]:
        name, alike = (
            self.spelling(label.name),
            self.parts_like(self.shape_of(label), tolerance) if label.copies else [],
        )
        return [part for part in alike if self.name_of(part) == name and self.agrees(part, label)]

    def agrees(self, part: int, label: Label) -> bool:
        columns = ((self.source.fields.lookupField(field), text) for field, text in label.values.items())
        return all(column < 0 or self._text(part, column) == text for column, text in columns)

    def shape_of(self, label: Label) -> QgsGeometry:
        """In the CRS of these labels."""
        shape = from_wkb(label.wkb)
        return shape if label.crs == self._wkt else Projector(label.crs, self.source.crs, self.context)(shape)

    def _identity(self, part: int, with_id: bool) -> tuple[object, ...]:
        index = self.feature_of(part)
        return self.labels.names[index], self.labels.scenes[index], with_id and self.labels.fids[index]

    def _text(self, part: int, column: int) -> str:
        return _text(self.features[self.feature_of(part)][column])

    def _hidden_twins(self, part: int, tolerance: float) -> list[QgsFeature]:
        """Features with a part of its shape and class that the filter or the selection leaves out."""
        geometry, value = self.geometry_of(part), self._text(part, self.column)
        features, parts, boxes = self._hidden
        near = np.flatnonzero((np.abs(boxes - _box(geometry)) <= tolerance).all(axis=1)).tolist()
        alike = (features[each] for each in near if same_shape(parts[each], geometry, tolerance))
        return [feature for feature in alike if _text(feature[self.column]) == value]

    @cached_property
    def _hidden(self) -> tuple[list[QgsFeature], list[QgsGeometry], np.ndarray]:
        """For each of their parts: the feature, the part and its bounding box."""
        shown = set(self.labels.fids) if self.source.is_partial else None
        hidden = [each for each in self.source.hidden() if each.id() not in shown] if shown else []
        pairs = [(feature, part) for feature in hidden for part in single_parts(feature.geometry())]
        return (
            [each for each, _ in pairs],
            [part for _, part in pairs],
            np.reshape([_box(p) for _, p in pairs], (-1, 4)),
        )

    @cached_property
    def _wkt(self) -> str:
        return crs_wkt(self.source.crs)

    @cached_property
    def _first_parts(self) -> np.ndarray:
        return np.searchsorted(self.labels.parts[0], np.arange(len(self.features) + 1))

    @cached_property
    def _boxes(self) -> np.ndarray:
        return np.array(list(map(_box, self.labels.parts[1]))).reshape(-1, 4)

    @cached_property
    def _from_the_west(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self._boxes[:, 0], kind="stable")
        return order, self._boxes[order, 0]


def same_shape(one: QgsGeometry, other: QgsGeometry, tolerance: float) -> bool:
    """Whatever the order of the vertices, the rounding of a file format, or further vertices on the same edges."""
    if one.type() != other.type() or np.abs(np.subtract(_box(one), _box(other))).max() > tolerance:
        return False
    if one.type() == QgsWkbTypes.GeometryType.PointGeometry or to_wkb(one) == to_wkb(other):
        return True
    geometries = flat(one), flat(other)
    probes = list(map(_probes, geometries))
    if abs(geometries[0].length() - geometries[1].length()) > tolerance * (4 + len(probes[0]) ** 0.5):
        return False
    cells = [np.round(each / tolerance) for each in probes]
    for own, own_cells, their_cells, theirs in zip(probes, cells, cells[::-1], geometries[::-1]):
        for point in own[~np.isin(own_cells, their_cells)].tolist():
            if (
                theirs.closestSegmentWithContext(QgsPointXY(point.real, point.imag), tolerance**2 * 1e-6)[0]
                > tolerance**2
            ):
                return False
    return True


def _probes(geometry: QgsGeometry) -> np.ndarray:
    """The vertices, as complex numbers, and two points on each edge: other edges may join the same vertices."""
    outline = shapes([geometry])
    corners, joined = outline.x + 1j * outline.y, np.diff(outline.ring) == 0
    return np.concatenate([corners, *((corners[:-1] + share * np.diff(corners))[joined] for share in (0.382, 0.618))])


def _text(value: Any) -> str:
    return class_name(json_value(value))


def _box(geometry: QgsGeometry) -> tuple[float, float, float, float]:
    box = geometry.boundingBox()
    return box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()
