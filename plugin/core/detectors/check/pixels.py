"""Pixels as the classifiers see them, and what is held out of the fit when one is assessed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

BLOCK = 12  # a large region is held out in blocks of this side, in steps of its grid
BUFFER = 6  # together with all of it that lies this near the block
MAX_WHOLE = 2 * BLOCK**2  # up to so many cells are held out as a whole


@dataclass(frozen=True)
class Pixels:
    spectrum: np.ndarray  # (pixels, components) float32
    surroundings: np.ndarray  # (pixels, features) of the neighbourhood; no columns without imagery
    position: np.ndarray  # (pixels, 3) row, column, and a number that sets scenes far apart
    label: np.ndarray
    region: np.ndarray  # -1 for unlabelled ground
    site: np.ndarray  # what is held out together: a region, or points that are near copies; see `Regions.sites`
    block: np.ndarray  # (pixels,) within the site; 0 throughout a small one
    step: np.ndarray  # of the grid on which the region is assessed
    confirmed: np.ndarray

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, which: np.ndarray | slice) -> Pixels:
        return Pixels(*(values[which] for values in vars(self).values()))

    @property
    def hold_out(self) -> np.ndarray:
        """Numbers from 0, one for each block of each site."""
        return np.unique((self.site.astype(np.int64) << 32) + self.block, return_inverse=True)[1]

    def fold(self, folds: int) -> np.ndarray:
        """The same throughout a block, whichever other pixels are asked about."""
        return (self.site + self.block) % folds


def positions(scene: np.ndarray, row: np.ndarray, col: np.ndarray) -> np.ndarray:
    return np.column_stack([row, col, scene * 1e6])


def block_of(row: np.ndarray, col: np.ndarray, step: np.ndarray, size: np.ndarray) -> np.ndarray:
    """`size` counts the pixels of the site that are assessed."""
    block = 1 + (row // (BLOCK * step)).astype(np.int64) * 32_771 + col // (BLOCK * step)
    return np.where(size > MAX_WHOLE, block, 0)
