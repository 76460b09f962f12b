"""The pixels that a decision's ground was outlined along, worked out from the outline. A review holds no raster."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from qgis.core import (
    QgsGeometry,
)

from ..data.grid import Grid
from .geometry import shapes

_MOST_PIXELS_AN_EDGE = 12  # of the shortest edge of an outline
_TOLERANCE = 1e-3  # pixels


def pixel_grids(grounds: Sequence[QgsGeometry]) -> list[Grid | None]:
    """For each ground that is outlined along pixel edges, a grid of those pixels."""
    steps = [_step(ground) for ground in grounds]
    finest = min((abs(step) for _, step in filter(None, steps)), default=1.0)

    def grid(corner: complex, step: complex) -> Grid:
        if _whole(np.array([abs(step) / finest])):  # a block of 4 x 4 pixels alone would pass for one pixel
            step *= finest / abs(step)
        return Grid(1, 1, (corner.real, step.real, step.imag, corner.imag, step.imag, -step.real), "")

    return [grid(*step) if step else None for step in steps]


def _step(ground: QgsGeometry) -> tuple[complex, complex] | None:
    """A corner, and the longest step along an edge that reaches every corner of the ground on a square grid."""
    outline = shapes([ground])
    corners = outline.x + 1j * outline.y
    edges = np.diff(corners)[np.diff(outline.ring) == 0]
    edges = edges[edges != 0]
    for pixels in range(1, _MOST_PIXELS_AN_EDGE + 1) if len(edges) else ():
        step = edges[np.abs(edges).argmin()] / pixels
        along = edges / step
        if _whole(along) and (np.minimum(np.abs(along.real), np.abs(along.imag)) < _TOLERANCE).all():
            return complex(corners[0]), complex(step)
    return None


def _whole(values: np.ndarray) -> bool:
    return bool((np.abs(values - np.round(values)) < _TOLERANCE).all())
