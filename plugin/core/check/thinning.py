"""Very large polygons are judged on a coarser grid, which bounds the work and the memory that one can take."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..bands import standardiser
from ..groups import look_up
from ..places import place
from ..progress import Progress
from ..samples import Samples
from ..threads import blocks, in_threads
from .arrays import squared_lengths
from .layout import Bodies

MOST_PIXELS = 16_384
_CHUNK = 100_000


def thinned(samples: Samples, bodies: Bodies, progress: Progress) -> tuple[Samples, np.ndarray]:
    """Samples with one pixel for each grid cell of a large body, and the row of them that stands for each pixel.

    A pixel is stood for by the most alike of the four nearest, so the outline of a mistake keeps its detail.
    """
    stand_in = np.arange(len(samples))
    large = bodies.in_blocks(bodies.size > MOST_PIXELS, 1)
    if not large:
        return samples, stand_in
    row, col = samples.row.copy(), samples.col.copy()
    for rows, found in zip(large, in_threads(lambda rows: _stand_ins(samples, rows, progress), large, progress)):
        stand_in[rows] = found
        row[rows] //= _step(rows)
        col[rows] //= _step(rows)
    kept = stand_in == np.arange(len(samples))
    return replace(samples, row=row, col=col).only(kept), (np.cumsum(kept) - 1)[stand_in]


def _step(rows: np.ndarray) -> int:
    return int(np.ceil(np.sqrt(len(rows) / MOST_PIXELS)))


def _stand_ins(samples: Samples, rows: np.ndarray, progress: Progress) -> np.ndarray:
    step = _step(rows)
    chunks = [rows[chunk] for chunk in blocks(len(rows), _CHUNK)]

    def cell(pixels: np.ndarray, down: int = 0, right: int = 0) -> np.ndarray:
        return place(samples.row[pixels] // step + down, samples.col[pixels] // step + right)

    def first_of_each_cell(pixels: np.ndarray) -> np.ndarray:
        progress.stop_if_cancelled()
        return pixels[np.unique(cell(pixels), return_index=True)[1]]

    kept = first_of_each_cell(np.concatenate([first_of_each_cell(chunk) for chunk in chunks]))
    cells, spectra = cell(kept), samples.spectra[kept]
    scale = standardiser(spectra).scale

    def most_alike(pixels: np.ndarray) -> np.ndarray:
        progress.stop_if_cancelled()
        here, spectrum = np.searchsorted(cells, cell(pixels)), samples.spectra[pixels]
        best, least = here, squared_lengths((spectrum - spectra[here]) / scale)
        for down, right in ((0, 1), (1, 0), (1, 1)):
            other, found = look_up(cells, cell(kept, down, right))
            there = np.where(found, other, np.arange(len(cells)))[here]
            distance = squared_lengths((spectrum - spectra[there]) / scale)
            best, least = np.where(distance < least, there, best), np.minimum(distance, least)
        return kept[best]

    return np.concatenate([most_alike(chunk) for chunk in chunks])
