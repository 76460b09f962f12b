"""The shapes that stand for sample rows in a review: on the map, in a chip and in a decision."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from qgis.core import QgsFeature, QgsGeometry

from ..data.sampling import Sampled
from .geometry import POLYGONS, Projector, flat, to_wkb
from .grounds import Grounds
from .sampling import SamplingJob

_SHAPES_KEPT = 256


class _Rows:
    """Rows as a key to a cache."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows

    def __hash__(self) -> int:
        return hash((len(self.rows), self.rows[0]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Rows) and np.array_equal(self.rows, other.rows)


class ReviewShapes:
    def __init__(self, job: SamplingJob, features: dict[int, QgsFeature], sampled: Sampled, grounds: Grounds) -> None:
        self._features, self._sampled, self._grounds = features, sampled, grounds
        self._from_labels = Projector(job.labels.crs, grounds.crs, job.context)
        self._shapes = lru_cache(_SHAPES_KEPT)(self._shape)

    def ground(self, rows: np.ndarray, whole: bool = False) -> QgsGeometry:
        """In the review's CRS: the polygon as it was drawn where all of it is meant, and otherwise the pixels.

        The map, the chip, the bookmark and the decision all ask for the same one, and a large one is slow to make.
        """
        return self._shapes(_Rows(rows), whole)

    def polygon(self, row: int) -> QgsGeometry | None:
        """The part of the source feature that gave a row, in the review's CRS. None for a line or a point."""
        geometry = self._from_labels(flat(self.feature(row).geometry()))
        parts = [part for part in geometry.asGeometryCollection() if part.type() == POLYGONS and not part.isEmpty()]
        centre = self._grounds.outline(np.array([row])).centroid()
        near = [part for part in parts if part.boundingBox().intersects(centre.boundingBox())] or parts
        return min(near, key=centre.distance) if near else None

    def feature(self, row: int) -> QgsFeature:
        return self._features[int(self._sampled.fid[row])]

    def _shape(self, key: _Rows, whole: bool) -> QgsGeometry:
        polygon = self.polygon(key.rows[0]) if whole else None
        if polygon is not None:
            covered = np.zeros(len(self._sampled.samples), bool)
            covered[self._grounds.rows_under([(to_wkb(polygon), "")])[0]] = True
            if covered[key.rows].all():
                return polygon
        return self._grounds.outline(key.rows)
