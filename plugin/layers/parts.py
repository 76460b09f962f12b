"""Labels as single polygons, lines and points, which can be cut along pixel edges and written out again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from qgis.core import QgsField, QgsFields, QgsGeometry, QgsWkbTypes

from ..core.errors import SecondOpinionError
from ..core.groups import run_starts
from ..core.limits import MOST_PIXELS
from ..core.places import MOST_SIDE, place, row_and_col
from ..core.progress import Progress
from ..core.wording import counted, listed
from ..data.grid import Grid
from ..data.rasterise import rasterise
from .cutting import POINTS, Pixels, cut, joined, like, repaired, single_parts
from .geometry import POLYGONS, Projector, flat, shapes
from .labels import Labels
from .outlines import outline
from .sources import FeatureSource
from .tables import Row


@dataclass(frozen=True)
class Part:
    feature: int  # index into the labels
    name: str
    geometry: QgsGeometry  # single, in the labels' CRS
    confirmed: bool = False


@dataclass(frozen=True)
class Edited:
    parts: list[Part]
    changed: set[int] = field(default_factory=set)  # features whose class or ground is no longer as it was given

    @classmethod
    def of(cls, labels: Labels, progress: Progress) -> Edited:
        """Before any edit. Features that no classifier could use are left out, and named in the log."""
        for why, lost in (
            ("empty class", [fid for fid, name in zip(labels.fids, labels.names) if not name]),
            (
                "empty geometry",
                [f for f, n, g in zip(labels.fids, labels.names, labels.geometries) if n and g.isEmpty()],
            ),
        ):
            if lost:
                progress.warn(f"Left out {counted(len(lost), 'feature')}: {why}. Feature ids: {listed(lost)}.")
        named = [index for index, name in enumerate(labels.names) if name]
        return cls(
            [
                Part(i, labels.names[i], part)
                for i in progress.over(named)
                for part in single_parts(labels.geometries[i])
            ]
        )

    def rows(self, labels: Labels, attributes: Callable[[int, str], list[Any]], progress: Progress) -> Iterator[Row]:
        """One row for each feature and class, from which `attributes` makes its values."""
        grouped: dict[tuple[int, str], list[Part]] = defaultdict(list)
        for part in self.parts:
            grouped[part.feature, part.name].append(part)
        for index, name in progress.over(list(grouped)):
            geometry = QgsGeometry(labels.geometries[index])
            yield (
                _rejoined(geometry, grouped[index, name]) if index in self.changed else geometry,
                attributes(index, name),
            )


def edited_type(source: FeatureSource) -> QgsWkbTypes.Type:
    """Cutting can part a polygon or a line, but not a point."""
    points = QgsWkbTypes.geometryType(source.wkb_type) == POINTS
    return source.wkb_type if points else QgsWkbTypes.multiType(source.wkb_type)


def with_room(fields: QgsFields, index: int, names: Sequence[str]) -> list[QgsField]:
    """Copies of the fields, with the class field wide enough for every name."""
    copies = [QgsField(each) for each in fields]
    if not copies[index].isNumeric() and copies[index].length() > 0:
        copies[index].setLength(max([copies[index].length(), *(len(name.encode()) for name in names)]))
    return copies


def _rejoined(original: QgsGeometry, parts: Sequence[Part]) -> QgsGeometry:
    geometries = [part.geometry for part in parts]
    if len({part.confirmed for part in parts}) > 1 and original.type() == POLYGONS:
        geometries = [joined([repaired(geometry) for geometry in geometries])]
    return original if original.type() == POINTS and not original.isMultipart() else like(original, geometries)


class Footprint:
    """The pixels under each part on one grid, sorted by part and then by place."""

    def __init__(
        self, parts: Sequence[Part], present: Sequence[bool], grid: Grid, to_grid: Projector, progress: Progress
    ) -> None:
        """`present` says of each feature whether it counts on this scene."""
        self.parts, self.grid = parts, grid
        self._to_grid, self.to_labels = to_grid, to_grid.reversed()
        self._pixels = Pixels(grid)
        found = shapes(to_grid(flat(p.geometry)) if present[p.feature] else QgsGeometry() for p in progress.over(parts))
        runs = rasterise(found, grid)
        if runs.length.sum() > MOST_PIXELS:
            raise SecondOpinionError(
                f"The labels cover {runs.length.sum():,} pixels, and the limit is {MOST_PIXELS:,}. Use part of them."
            )
        progress.stop_if_cancelled()
        order = np.lexsort((runs.start, runs.part))
        order = order[run_starts(runs.part[order], runs.start[order])]  # a line can cross its own pixel twice
        owner = found.owner[runs.part[order]]
        self.part, self.places = replace(runs, part=owner, start=runs.start[order], length=runs.length[order]).pixels()
        self._ends = np.searchsorted(self.part, np.arange(len(parts) + 1))
        self._clipped = set(found.owner[runs.clipped].tolist())

    def rows_of(self, index: int) -> slice:
        return slice(self._ends[index], self._ends[index + 1])

    def parts_at(self, rows: np.ndarray | slice) -> list[Part]:
        return [self.parts[index] for index in np.flatnonzero(np.bincount(self.part[rows])).tolist()]

    def per_pixel(self, values: Sequence[Any], dtype: type) -> np.ndarray:
        """From one value a part."""
        return np.array(values, dtype)[self.part]

    def carve(self, index: int, shape: QgsGeometry, picked: np.ndarray) -> tuple[list[QgsGeometry], list[QgsGeometry]]:
        """The pieces of a part, or of what is left of it, on the `picked` of its pixels and off them."""
        if not picked.any():
            return [], [shape]
        if picked.all() and index not in self._clipped:
            return [shape], []
        own = self.places[self.rows_of(index)]
        places = np.r_[own[picked], self._margin(own, own[picked])] if shape.type() == POLYGONS else own[picked]
        ground = outline(self.grid, *row_and_col(places))
        on, off = cut(repaired(self._to_grid(flat(shape))), ground, self._pixels)
        if not (on and off):
            return ([shape], []) if on else ([], [shape])
        return [self.to_labels(each) for each in on], [self.to_labels(each) for each in off]

    def _margin(self, own: np.ndarray, picked: np.ndarray) -> np.ndarray:
        """The pixels beside the picked ones that the part only grazes. Left alone, they would make whiskers."""
        steps = place(*np.indices((3, 3)).reshape(2, -1) - 1)
        near = np.unique(picked[:, None] + steps)
        near = near[(near >= 0) & (near // MOST_SIDE < self.grid.height) & (near % MOST_SIDE < self.grid.width)]
        return near[own[np.minimum(np.searchsorted(own, near), len(own) - 1)] != near]
