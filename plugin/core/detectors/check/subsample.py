"""Which pixels the classifiers are fitted on, and which stand for the rest of a large polygon."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...numerics.groups import (
    look_up,
    places_in_group,
)
from ...numerics.linalg import (
    squared_lengths,
)
from ...numerics.threads import blocks
from ...progress import Progress
from ...samples import Samples
from .regions import Regions

_REFERENCES = 1024
_POINT_REFERENCES, _MAX_POINTS = 2048, 50_000  # points are not near copies of each other, so more of them pay
_MIN_A_CLASS = 6
_CONFIRMED_WEIGHT = 3
_CANDIDATES = 200_000
_ASSESSED = 20_000  # about so many pixels are assessed in all,
_MIN_CELLS = 32  # but a region is not thinned to fewer than so many,
_MANY_CELLS, _FEWEST_CELLS = 100_000, 2.5  # unless thousands of polygons would then give more than so many cells
_CHUNK = 250_000


def reference_rows(samples: Samples, regions: Regions, rng: np.random.Generator) -> np.ndarray:
    most = _POINT_REFERENCES if len(samples) <= _MAX_POINTS else _REFERENCES
    return drawn_rows(samples, regions, int(np.clip(len(regions.size), _REFERENCES, most)), rng)


def drawn_rows(samples: Samples, regions: Regions, count: int, rng: np.random.Generator) -> np.ndarray:
    """About so many, of every class. A large polygon or class counts for more, but not in proportion."""
    weight = regions.size**-0.4
    weight /= np.sqrt(np.bincount(regions.label, weight * regions.size))[regions.label]
    wait = rng.standard_exponential(len(samples), np.float32) / weight.astype(np.float32)[regions.of_pixel]
    wait[samples.confirmed] /= _CONFIRMED_WEIGHT
    order = np.argpartition(wait, _CANDIDATES)[:_CANDIDATES] if len(wait) > _CANDIDATES else np.arange(len(wait))
    order = order[np.argsort(wait[order], kind="stable")]
    needed = order[places_in_group(samples.label[order]) < _MIN_A_CLASS]
    return np.union1d(order[:count], needed)


@dataclass(frozen=True)
class Thinning:
    """A region is cut into square cells, and the pixel nearest the middle of each is assessed."""

    step: np.ndarray  # (regions,) the side of a cell; 1 where every pixel is assessed
    kept: np.ndarray  # (cells,) rows of the samples
    cell: np.ndarray  # (pixels,) index into `kept`

    @classmethod
    def of(cls, samples: Samples, regions: Regions, overall_step: int, progress: Progress) -> Thinning:
        cells = np.clip(
            _MANY_CELLS / np.count_nonzero(regions.size > 1, keepdims=True).clip(1), _FEWEST_CELLS, _MIN_CELLS
        )
        step = np.minimum(overall_step, np.sqrt(regions.size / cells).astype(np.int32))
        step = np.maximum(step, 1)
        stand_in = np.arange(len(samples), dtype=np.int32)
        for rows in progress.over(regions.in_blocks(step > 1, _CHUNK)):
            region, row, col = regions.of_pixel[rows], samples.row[rows], samples.col[rows]
            side = step[region]
            down, across = row // side, col // side
            off_centre = np.abs(row - down * side - side // 2) + np.abs(col - across * side - side // 2)
            key = _key(region, down, across)
            order = np.argsort(key, kind="stable")
            starts = np.flatnonzero(np.diff(key[order], prepend=-1))
            best = np.minimum.reduceat((off_centre[order].astype(np.int64) << 32) + rows[order], starts) & 0xFFFFFFFF
            stand_in[rows[order]] = np.repeat(best, np.diff(starts, append=len(rows)))
        is_kept = stand_in == np.arange(len(samples), dtype=np.int32)
        return cls(step, np.flatnonzero(is_kept), (np.cumsum(is_kept, dtype=np.int32) - 1)[stand_in])

    def refined(
        self, samples: Samples, regions: Regions, doubt: np.ndarray, scale: np.ndarray, progress: Progress
    ) -> np.ndarray:
        """`cell`, but where the cells' `doubt` changes, each pixel follows the most alike of the nine cells around it.

        So the outline of a mistake keeps its detail. `scale` puts the bands on one scale.
        """
        coarse = np.flatnonzero(self.step[regions.of_pixel[self.kept]] > 1)
        if not len(coarse):
            return self.cell
        rows = self.kept[coarse]
        region = regions.of_pixel[rows]
        key = _key(region, samples.row[rows] // self.step[region], samples.col[rows] // self.step[region])
        order = np.argsort(key)
        key, coarse = key[order], coarse[order]
        steps = [(down << 21) + across for down in (0, -1, 1) for across in (0, -1, 1)]
        around = np.array([np.where(found, coarse[at], coarse) for at, found in (look_up(key, key + s) for s in steps)])
        changing = np.ptp(doubt[around], axis=0) > 0.2
        column = np.full(len(self.kept), -1, np.int32)
        column[coarse[changing]] = np.flatnonzero(changing)
        cell, unsure = self.cell.copy(), np.flatnonzero((column >= 0)[self.cell])
        for chunk in progress.over(blocks(len(unsure), 4096)):
            pixels = unsure[chunk]
            choices = around[:, column[self.cell[pixels]]]
            distance = squared_lengths((samples.spectra[self.kept[choices]] - samples.spectra[pixels]) / scale)
            cell[pixels] = choices[distance.argmin(axis=0), np.arange(len(pixels))]
        return cell


def overall_step(pixels: int) -> int:
    return max(1, round(np.sqrt(pixels / _ASSESSED)))


def _key(region: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    return (region.astype(np.int64) << 41) + ((down.astype(np.int64) + 1) << 21) + across + 1
