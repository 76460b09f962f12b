"""An image of many bands, kept in memory in a few, for work that would otherwise unpack its file again and again."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .imagery import Imagery
from .numerics.projection import Projection, standardiser
from .samples import Samples

_BLOCK = 256  # the usual side of a file's own blocks
_MAX_BYTES = 300 << 20
_MAX_LABELLED_VALUES = 20_000_000
_BINS = 32


class ReducedImagery:
    """`reduce` takes a (pixels, bands) table to one of fewer columns. For any thread."""

    def __init__(self, whole: Imagery, reduce: Callable[[np.ndarray], np.ndarray]) -> None:
        self._whole, self._reduce = whole, reduce
        self._lock = threading.Lock()
        self._blocks: OrderedDict[tuple[int, int, int], tuple[threading.Lock, list[np.ndarray]]] = OrderedDict()
        self._capacity = 1 << 10

    def read(self, scene: int, top: int, left: int, height: int, width: int) -> np.ndarray:
        def pieces(start: int, length: int) -> list[tuple[int, slice]]:
            numbers = range(start // _BLOCK, (start + length - 1) // _BLOCK + 1)
            return [(n, slice(max(start - n * _BLOCK, 0), start + length - n * _BLOCK)) for n in numbers]

        return np.block(
            [
                [self._block(scene, down, across)[:, rows, cols] for across, cols in pieces(left, width)]
                for down, rows in pieces(top, height)
            ]
        )

    def _block(self, *key: int) -> np.ndarray:
        scene, down, across = key
        with self._lock:
            reading, found = self._blocks.setdefault((scene, down, across), (threading.Lock(), []))
            self._blocks.move_to_end((scene, down, across))
            while len(self._blocks) > self._capacity:
                del self._blocks[next(iter(self._blocks))]
        with reading:
            if not found:
                cube = self._whole.read(scene, down * _BLOCK, across * _BLOCK, _BLOCK, _BLOCK)
                reduced = self._reduce(cube.reshape(len(cube), -1).T).T
                found.append(np.ascontiguousarray(reduced, np.float32).reshape(-1, _BLOCK, _BLOCK))
                self._capacity = _MAX_BYTES // found[0].nbytes
        return found[0]


def in_fewer_bands(samples: Samples) -> Samples:
    """Very many labelled values become the means of 32 groups of neighbouring bands. Other samples stay as they are."""
    bands = samples.spectra.shape[1]
    if samples.spectra.size <= _MAX_LABELLED_VALUES or bands < 2 * _BINS:
        return samples
    standard, member = standardiser(samples.spectra), np.eye(_BINS, dtype=np.float32)[np.arange(bands) * _BINS // bands]
    binned = Projection(standard.mean, standard.scale, member / member.sum(axis=0))
    imagery = samples.imagery and ReducedImagery(samples.imagery, binned)
    return replace(samples, spectra=binned.in_blocks(samples.spectra), imagery=imagery, band_names=())
