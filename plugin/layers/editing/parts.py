"""Labels as single polygons, lines and points, which can be edited and written out again, and the pixels under them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from qgis.core import QgsGeometry, QgsWkbTypes

from ...core.errors import MAX_PIXELS, SecondOpinionError
from ...core.messages import left_out
from ...core.numerics.groups import run_starts
from ...core.progress import Progress
from ...core.samples import MAX_SIDE
from ...data.grid import Grid
from ...data.rasterise import rasterise
from ..geometry import Projector, assembled, flat, shapes
from ..inputs.labels import Labels
from ..inputs.sources import FeatureSource
from ..outputs.tables import Row


@dataclass(frozen=True)
class Part:
    feature: int  # index into the labels
    name: str
    geometry: QgsGeometry  # single, in the labels' CRS
    tile: str = ""  # a polygon that is cut very finely is first divided into tiles, each a row of the output


@dataclass(frozen=True)
class Edited:
    parts: list[Part]
    changed: set[int] = field(default_factory=set)  # features whose class or geometry is no longer as it was given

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
                progress.warn(left_out(lost, why))
        return cls(parts_of(labels))

    def rows(self, labels: Labels, attributes: Callable[[int, str], list[Any]], progress: Progress) -> Iterator[Row]:
        """One row for each feature, class and tile. `attributes` makes its values from the first two."""
        grouped: dict[tuple[int, str, str], list[Part]] = defaultdict(list)
        for part in self.parts:
            grouped[part.feature, part.name, part.tile].append(part)
        for index, name, tile in progress.over(list(grouped)):
            geometry, own = (
                QgsGeometry(labels.geometries[index]),
                [part.geometry for part in grouped[index, name, tile]],
            )
            yield (
                assembled(own, int(geometry.wkbType())) if index in self.changed else geometry,
                attributes(index, name),
            )


def parts_of(labels: Labels) -> list[Part]:
    return [Part(index, labels.names[index], geometry) for index, geometry in zip(*labels.parts)]


def edited_type(source: FeatureSource) -> QgsWkbTypes.Type:
    """Cutting can divide a polygon or a line, but not a point."""
    points = QgsWkbTypes.geometryType(source.wkb_type) == QgsWkbTypes.GeometryType.PointGeometry
    return source.wkb_type if points else QgsWkbTypes.multiType(source.wkb_type)


class Footprint:
    """The pixels under each part on one grid, sorted by part and then by place."""

    def __init__(
        self, parts: Sequence[Part], present: Sequence[bool] | None, grid: Grid, to_grid: Projector, progress: Progress
    ) -> None:
        """`present` says of each feature whether it counts on this scene. With None, all do."""
        self.parts, self.grid = parts, grid
        self.to_grid, self.to_labels = to_grid, to_grid.reversed()
        here = (
            part.geometry if present is None or present[part.feature] else QgsGeometry()
            for part in progress.over(parts)
        )
        found = shapes(to_grid(flat(geometry)) for geometry in here)
        runs = rasterise(found, grid)
        if runs.length.sum() > MAX_PIXELS:
            raise SecondOpinionError(
                f"The labels cover {runs.length.sum():,} pixels, and the limit is {MAX_PIXELS:,}. Use part of them."
            )
        progress.stop_if_cancelled()
        order = np.lexsort((runs.start, runs.part))
        order = order[run_starts(runs.part[order], runs.start[order])]  # a line can cross its own pixel twice
        owner = found.owner[runs.part[order]]
        self.part, self.places = replace(runs, part=owner, start=runs.start[order], length=runs.length[order]).pixels()
        if len(found.owner) > len(np.unique(found.owner)):  # the edge of a world map has cut a part in two
            self.places = self.places[np.lexsort((self.places, self.part))]
        along = np.argsort(runs.start[order])
        first, length = runs.start[order][along], runs.length[order][along]
        self._apart = bool((first[1:] >= (first + length)[:-1]).all())  # no pixel has two labels
        self._ends = np.searchsorted(self.part, np.arange(len(parts) + 1))
        self.clipped = set(found.owner[runs.clipped].tolist())

    def rows_of(self, index: int) -> slice:
        return slice(self._ends[index], self._ends[index + 1])

    def parts_at(self, rows: np.ndarray | slice) -> list[Part]:
        return [self.parts[index] for index in np.flatnonzero(np.bincount(self.part[rows])).tolist()]

    def per_pixel(self, values: Sequence[Any], dtype: type) -> np.ndarray:
        """From one value a part."""
        return np.array(values, dtype)[self.part]

    def one_for_each_class(self, rows: np.ndarray) -> np.ndarray:
        """Those rows, less any that repeats a pixel of its class."""
        if self._apart:
            return rows
        numbers = {name: number for number, name in enumerate({part.name for part in self.parts})}
        label = self.per_pixel([numbers[part.name] for part in self.parts], np.int64)[rows]
        keys = self.places[rows] + label * MAX_SIDE**2
        order = np.argsort(keys, kind="stable")
        first = np.zeros(len(rows), bool)
        first[order] = run_starts(keys[order])
        return rows[first]

    @cached_property
    def pixel_counts(self) -> Counter[str]:
        return self.class_counts(self.one_for_each_class(np.arange(len(self.part))))

    def class_counts(self, rows: np.ndarray) -> Counter[str]:
        counts: Counter[str] = Counter()
        for part, size in zip(self.parts, np.bincount(self.part[rows]).tolist()):
            counts[part.name] += size
        return +counts


@dataclass(frozen=True)
class WeightedPixels:
    """One scene's labelled pixels."""

    scene: str
    footprint: Footprint
    weight: np.ndarray  # 0 for a pixel that is dropped

    @cached_property
    def kept(self) -> np.ndarray:
        return self.footprint.one_for_each_class(np.flatnonzero(self.weight > 0))
