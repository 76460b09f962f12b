"""Which classes are labelled near a pixel. Far from all labels it says nothing, so it cannot extrapolate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..numerics.groups import run_starts
from ..numerics.linalg import group_centres, product, search_tree
from ..samples import MAX_SIDE, place

_WIDTH = 1.2  # of the Gaussian kernel, in distances between neighbouring labels
_MIN_WIDTH = 4.0  # pixels
_CUT_OFF = 4  # widths
_EVERYWHERE = 0.1  # labels; this much of the overall class shares lies at every pixel


@dataclass(frozen=True)
class Places:
    """Where some labelled pixels lie."""

    scene: np.ndarray
    row: np.ndarray
    col: np.ndarray
    region: np.ndarray  # from `folds.regions`, since cleaning may cut one polygon into many features

    def __getitem__(self, rows: np.ndarray) -> Places:
        return Places(self.scene[rows], self.row[rows], self.col[rows], self.region[rows])


@dataclass(frozen=True)
class LocalPrior:
    """A kernel density of each class's labels, which are gathered in cells of half the kernel's width."""

    width: float
    cell: np.ndarray  # the `place` of each cell's centre, ascending; once for each class that it holds
    label: np.ndarray
    weight: np.ndarray  # in labels of average size, over the class's share of them all
    classes: int

    @classmethod
    def fit(cls, places: Places, label: np.ndarray, weight: np.ndarray) -> LocalPrior:
        """Every class number occurs in `label`."""
        region = np.unique(places.region, return_inverse=True)[1]
        count, classes = int(region.max()) + 1, int(label.max()) + 1
        points = np.column_stack([places.scene.astype(float) * MAX_SIDE, places.row, places.col])
        centres = group_centres(region, points, np.ones(len(region)), count)
        apart = search_tree(centres).query(centres, 2)[0][:, 1]
        apart = apart[apart < MAX_SIDE]
        width = max(_WIDTH * float(np.median(apart)) if len(apart) else 0, _MIN_WIDTH)
        step = int(width // 2)
        row, col = (np.minimum(each // step * step + step // 2, MAX_SIDE - 1) for each in (places.row, places.col))
        cell = place(row, col, places.scene)
        order = np.lexsort((label, cell))
        starts = np.flatnonzero(run_starts(cell[order], label[order]))
        share = weight * count / np.bincount(label, weight)[label]
        return cls(width, cell[order][starts], label[order][starts], np.add.reduceat(share[order], starts), classes)

    def in_tile(self, scene: int, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        """(pixels, classes): how much likelier each class is here than overall, but for a constant.

        The pixels lie close together.
        """
        reach = int(_CUT_OFF * self.width)
        top, bottom, left, right = int(row.min()), int(row.max()), int(col.min()), int(col.max())
        limits = place(np.array([max(top - reach, 0), min(bottom + reach + 1, MAX_SIDE)]), np.zeros(2, int), scene)
        near = np.arange(*np.searchsorted(self.cell, limits))
        near = near[np.abs(self.cell[near] % MAX_SIDE - (left + right) / 2) <= (right - left) / 2 + reach]
        if not len(near):
            return np.full((len(row), self.classes), _EVERYWHERE, np.float32)
        (rows, down), (cols, across) = (
            np.unique(each, return_inverse=True) for each in np.divmod(self.cell[near] % MAX_SIDE**2, MAX_SIDE)
        )
        cells = np.zeros((len(rows), len(cols), self.classes), np.float32)
        cells[down, across, self.label[near]] = self.weight[near]
        along = np.matmul(self._kernel(np.arange(left, right + 1), cols), cells)
        density = product(self._kernel(np.arange(top, bottom + 1), rows), along.reshape(len(rows), -1))
        return density.reshape(-1, self.classes).take((row - top) * (right + 1 - left) + col - left, 0) + _EVERYWHERE

    def _kernel(self, pixels: np.ndarray, cells: np.ndarray) -> np.ndarray:
        distance = np.abs(pixels[:, None] - cells)
        inside = distance <= int(_CUT_OFF * self.width)
        return (np.exp(-0.5 * (distance * inside / self.width) ** 2) * inside).astype(np.float32)
