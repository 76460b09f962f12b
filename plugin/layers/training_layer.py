"""Cleaned labels as a layer that any classifier takes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from qgis.core import QgsGeometry, QgsPoint, QgsWkbTypes

from ..core.class_codes import class_codes
from ..core.class_names import class_name
from ..core.places import row_and_col
from ..core.progress import Progress
from ..core.threads import blocks
from .class_values import ClassValues
from .cleaner import Weighed
from .fields import field_index, fields, plain, with_room
from .labels import Labels
from .parts import Edited, edited_type
from .sources import FeatureSource
from .tables import Row, Table

CODE_FIELD, WEIGHT_FIELD, SCENE_FIELD = "class_code", "weight", "scene"
_BLOCK_PIXELS = 5_000


class TrainingLayer:
    """The labels' own fields, then the class's code, then for points any scene and weight."""

    def __init__(
        self, source: FeatureSource, labels: Labels, class_field: str, names: Collection[str], progress: Progress
    ) -> None:
        self._source, self._labels = source, labels
        self._class = field_index(source.fields, class_field, source.name)
        self._copied = with_room(source.fields, self._class, list(names))
        self._attributes = {each.id(): each.attributes() for each in source.features(progress)}
        given = [self._attributes[fid][self._class] for fid in labels.fids]
        values = ClassValues(source.fields[self._class], given, names)
        self._values = {name: values(name) for name in sorted(names)}
        for name, number in values.numbered.items():
            progress.warn(f"The field “{class_field}” holds numbers, so the new class “{name}” is written as {number}.")
        written = {name: class_name(plain(value)) for name, value in self._values.items()}
        codes = class_codes(written.values())
        self.codes = dict(sorted(((name, codes[written[name]]) for name in names), key=lambda item: item[1]))

    def shapes(self, edited: Edited, progress: Progress) -> Table:
        rows = edited.rows(self._labels, self._row, progress)
        return Table(fields({CODE_FIELD: int}, self._copied), edited_type(self._source), self._source.crs, rows)

    def points(self, scenes: Sequence[Weighed], scene_field: str, weighted: bool, progress: Progress) -> Table:
        """With several scenes each point names its own, in the labels' scene field if they have one."""
        own: dict[str, type] = {CODE_FIELD: int}
        own |= {SCENE_FIELD: str} if len(scenes) > 1 and not scene_field else {}
        columns = fields(own | ({WEIGHT_FIELD: float} if weighted else {}), self._copied)
        at = len(self._copied) + 1 if not scene_field else self._source.fields.lookupField(scene_field)

        def rows() -> Iterator[Row]:
            for scene, stage in progress.split(scenes):
                footprint, kept, last = scene.footprint, scene.kept, -1
                for block in stage.over(blocks(len(kept), _BLOCK_PIXELS)):
                    row, col = row_and_col(footprint.places[kept[block]])
                    x, y = footprint.grid.to_map(col + 0.5, row + 0.5)
                    pixels = footprint.part[kept[block]], x, y, scene.weight[kept[block]].astype(float).round(6)
                    for index, east, north, weight in zip(*(column.tolist() for column in pixels)):
                        if index != last:
                            part, last = footprint.parts[index], index
                            attributes = self._row(part.feature, part.name) + [None] * (SCENE_FIELD in own)
                            if len(scenes) > 1 and not self._labels.scenes[part.feature]:
                                attributes[at] = scene.scene
                        yield footprint.to_labels(QgsGeometry(QgsPoint(east, north))), attributes + [weight] * weighted

        return Table(columns, QgsWkbTypes.Type.Point, self._source.crs, rows())

    def _row(self, feature: int, name: str) -> list[Any]:
        attributes = [*self._attributes[self._labels.fids[feature]], self.codes[name]]
        if name != self._labels.names[feature]:
            attributes[self._class] = self._values[name]
        return attributes
