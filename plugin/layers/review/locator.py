"""From sample rows to geometries in a review's CRS, and back: for the map, the chips and the decisions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem, QgsFeature, QgsGeometry, QgsPointXY

from ...core.numerics.groups import members, ranges
from ...core.progress import SILENT
from ...core.samples import MAX_SIDE, place, row_and_col
from ...data.rasterise import rasterise
from ...data.scenes import EVERY_SCENE, match_scenes
from ...review.spectra import Pixels, spread
from ..editing.cutting import divide, merged
from ..editing.parts import Footprint, Part
from ..geometry import POLYGONS, Projector, flat, from_wkb, outline, shapes, to_wkb
from .reviewed import ReviewSamples

_SHAPES_KEPT = 256


class Locator:
    def __init__(self, source: ReviewSamples) -> None:
        self._source, self._table, self._sampled = source, source.matched.table, source.sampled
        self.crs, context = QgsCoordinateReferenceSystem.fromWkt(source.matched.review.crs), source.job.context
        self.to_scene = [Projector.onto(self.crs, stack.grid, context) for stack in self._sampled.stacks]
        self._from_scene = [project.reversed() for project in self.to_scene]
        self.from_labels = Projector(self._table.source.crs, self.crs, context)
        self._shapes = lru_cache(_SHAPES_KEPT)(self._shape)

    def rows_under(self, geometries: Sequence[bytes], scene: str = "") -> list[np.ndarray]:
        """The rows within each geometry, which is given as WKB. An empty name means every scene."""
        (wanted,) = match_scenes([scene], [stack.rasters[0].source for stack in self._sampled.stacks])
        owners, rows = [], []
        for number, (stack, project) in enumerate(zip(self._sampled.stacks, self.to_scene)):
            own = shapes(project(from_wkb(wkb)) for wkb in geometries if wanted in (number, EVERY_SCENE))
            runs = rasterise(own, stack.grid)
            start = runs.start + number * MAX_SIDE**2
            first, end = (
                np.searchsorted(self._source.by_part.places, start),
                np.searchsorted(self._source.by_part.places, start + runs.length),
            )
            owners.append(np.repeat(own.owner[runs.part], end - first))
            rows.append(ranges(first, end - first))
        found = np.concatenate(rows)
        return [found[own] for own in members(np.concatenate(owners), len(geometries))]

    def outline(self, rows: np.ndarray) -> QgsGeometry:
        """Of rows on one scene."""
        samples = self._sampled.samples
        return self.outline_on(samples.scene[rows[0]], samples.row[rows], samples.col[rows])

    def outline_on(self, scene: int, row: np.ndarray, col: np.ndarray) -> QgsGeometry:
        return self._from_scene[scene](outline(self._sampled.stacks[scene].grid, row, col))

    def scene_name(self, row: int) -> str:
        """Empty where there is one scene."""
        stacks = self._sampled.stacks
        return stacks[self._sampled.samples.scene[row]].name if len(stacks) > 1 else ""

    def scene_count(self, row: int) -> int:
        """On how many scenes the label of a row counts."""
        if len(self._sampled.stacks) == 1:
            return 1
        own = self._source.by_part.of([self._sampled.part[row]])
        return int(np.count_nonzero(np.bincount(self._sampled.samples.scene[own])))

    def rows_in(self, geometry: QgsGeometry) -> np.ndarray:
        return np.unique(self.rows_under([to_wkb(geometry)])[0])

    def read(self, geometry: QgsGeometry) -> Pixels | None:
        """Those under a geometry, labelled or not, on the first scene that has data there."""
        for number, (stack, project) in enumerate(zip(self._sampled.stacks, self.to_scene)):
            row, col = row_and_col(rasterise(shapes([project(flat(geometry))]), stack.grid).pixels()[1])
            if len(row):
                spectra = stack.read_pixels(spread(row), spread(col))
                if len(spectra := spectra[~np.isnan(spectra).any(axis=1)]):
                    return Pixels(number, row, col, spectra)
        return None

    def piece_at(self, row: int) -> int | None:
        """The part of the layer that holds a row, after any Apply. None if that has deleted it."""
        originals, pixel = self._source.matched.originals, self.from_labels.reversed()(self.outline(np.array([row])))
        pieces = originals.pieces_of(int(self._sampled.part[row]))
        return min(
            pieces, key=lambda piece: originals.layer.geometry_of(piece).distance(pixel.centroid()), default=None
        )

    def without(self, piece: int, rows: np.ndarray) -> list[QgsGeometry]:
        """What is left of a part of the layer without these rows' pixels, in the labels' CRS."""
        samples, layer = self._sampled.samples, self._source.matched.originals.layer
        grid = self._sampled.stacks[samples.scene[rows[0]]].grid
        to_grid = Projector.onto(layer.source.crs, grid, layer.context)
        footprint = Footprint([Part(0, "", layer.geometry_of(piece))], None, grid, to_grid, SILENT)
        cut = np.isin(footprint.places, place(samples.row[rows], samples.col[rows])).astype(np.int8)
        left = [each.geometry for is_cut, each in divide(footprint, 0, cut, 0, SILENT) if not is_cut]
        return merged(left) if layer.geometry_of(piece).type() == POLYGONS else left

    def offset_in_labels(self, east: float, north: float) -> tuple[float, float]:
        """A move in the map units of the main raster, as one in those of the labels. It is exact at their middle."""
        samples, grid = self._sampled.samples, self._sampled.stacks[0].grid
        x, y = map(float, grid.to_map(*(np.array(each[len(samples) // 2]) for each in (samples.col, samples.row))))
        line = QgsGeometry.fromPolylineXY([QgsPointXY(x, y), QgsPointXY(x + east, y + north)])
        to_labels = Projector(grid.crs, self._table.source.crs, self._table.context)
        start, end = to_labels(line).asPolyline()
        return (east, north) if to_labels.source == to_labels.target else (end.x() - start.x(), end.y() - start.y())

    def geometry(self, rows: np.ndarray, whole: bool = False) -> QgsGeometry:
        """In the review's CRS: the label as it was drawn where all of it is meant, and otherwise the pixels.

        The map, the chip, the bookmark and the decision all ask for the same one, and a large one is slow to make.
        """
        return self._shapes(_Rows(rows), whole)

    def polygon(self, row: int) -> QgsGeometry | None:
        """The one that gave a row, in the review's CRS. None for a line or a point."""
        geometry = self._table.geometry_of(self._sampled.part[row])
        if geometry.type() != POLYGONS:
            return None
        return self.from_labels(flat(geometry), near=self.outline(np.array([row])))

    def feature(self, row: int) -> QgsFeature:
        return self._table.features[self._table.feature_of(self._sampled.part[row])]

    def _shape(self, key: _Rows, whole: bool) -> QgsGeometry:
        """A whole label is meant without the pixels that have been given another class."""
        if not whole:
            return self.outline(key.rows)
        samples, first = self._sampled.samples, key.rows[0]
        part, scene = int(self._sampled.part[first]), int(samples.scene[first])
        shape = self.polygon(first)
        if shape is None:
            places = self._source.matched.pixels.runs(part, self._sampled.stacks[scene].grid).pixels()[1]
            shape = self.outline_on(scene, *row_and_col(np.unique(places)))
        own = self._source.by_part.of([part])
        others = np.setdiff1d(own[samples.feature[own] == samples.feature[first]], key.rows)
        return shape.makeValid().difference(self.outline(others)) if len(others) else shape


class _Rows:
    """Rows as a key to a cache."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows

    def __hash__(self) -> int:
        return hash((len(self.rows), self.rows[0]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Rows) and np.array_equal(self.rows, other.rows)
