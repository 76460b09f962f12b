"""The image around the labelled pixels, read by window."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

_MAX_READ_VALUES = 1 << 18  # pixels of the finer grid in one read


class Imagery(Protocol):
    def read(self, scene: int, top: int, left: int, height: int, width: int) -> np.ndarray:
        """(bands, height, width) float32 in the samples' bands. NaN for no data, and beyond the raster's edge."""


@dataclass(frozen=True)
class ArrayImagery:
    cubes: Sequence[np.ndarray]  # (bands, rows, columns) for each scene

    def read(self, scene: int, top: int, left: int, height: int, width: int) -> np.ndarray:
        inside = self.cubes[scene][:, max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        return padded(inside, top, left, height, width)


@dataclass(frozen=True)
class KeptWindow:
    """One window is held in memory, for a file whose blocks are slow to unpack."""

    whole: Imagery
    corner: tuple[int, int, int]  # its scene, top and left
    cube: np.ndarray

    def read(self, scene: int, top: int, left: int, height: int, width: int) -> np.ndarray:
        down, across = top - self.corner[1], left - self.corner[2]
        inside = self.cube[:, max(down, 0) : max(down + height, 0), max(across, 0) : max(across + width, 0)]
        if scene == self.corner[0] and inside.shape[1:] == (height, width):
            return inside.copy()
        return self.whole.read(scene, top, left, height, width)


def padded(inside: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    """A whole window, from the part of it that lies on the raster."""
    window = np.full((len(inside), height, width), np.nan, np.float32)
    window[:, max(-top, 0) :, max(-left, 0) :][:, : inside.shape[1], : inside.shape[2]] = inside
    return window


@dataclass(frozen=True)
class NativeGrids:
    """For images that were resampled to a finer grid: where their native pixels lie."""

    # (scenes, 2, 3) takes (row, column, 1) to the native row and column. Whole numbers are pixels' corners.
    transform: np.ndarray

    def native(self, scene: np.ndarray | int, row: np.ndarray, col: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The native pixel under each pixel's centre."""
        return _mapped(self.transform[scene], row, col)

    def centre(self, scene: np.ndarray | int, row: np.ndarray, col: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixel under each native pixel's centre."""
        inverse = np.linalg.inv(self.transform[..., :2])
        return _mapped(np.concatenate([inverse, -inverse @ self.transform[..., 2:]], axis=-1)[scene], row, col)


def _mapped(transform: np.ndarray, row: np.ndarray, col: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    down, across = (
        np.floor(axis[..., 0] * (row + 0.5) + axis[..., 1] * (col + 0.5) + axis[..., 2]).astype(np.int32)
        for axis in np.moveaxis(transform, -2, 0)
    )
    return down, across


@dataclass(frozen=True)
class NativeImagery:
    """Rows and columns count native pixels, and each has the value at its centre."""

    fine: Imagery
    grids: NativeGrids

    def read(self, scene: int, top: int, left: int, height: int, width: int) -> np.ndarray:
        row, col = self.grids.centre(scene, *np.mgrid[top : top + height, left : left + width])
        pieces = min(height, (int(np.ptp(row)) + 1) * (int(np.ptp(col)) + 1) // _MAX_READ_VALUES + 1)
        strips = []
        for down, across in zip(np.array_split(row, pieces), np.array_split(col, pieces)):
            window, down, across = read_around(self.fine, scene, down, across, 0)
            strips.append(window[:, down, across])
        return np.concatenate(strips, axis=1)


def read_around(
    imagery: Imagery, scene: int, row: np.ndarray, col: np.ndarray, margin: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The smallest window with this margin around the pixels, and their rows and columns in it."""
    top, left = int(row.min()) - margin, int(col.min()) - margin
    height, width = int(row.max()) + margin + 1 - top, int(col.max()) + margin + 1 - left
    return imagery.read(int(scene), top, left, height, width), row - top, col - left
