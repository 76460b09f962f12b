"""What one pass over a class raster finds: each code's pixels and area, the codes under some shapes, and a preview."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import MAX_CLASSES
from ...core.numerics.groups import members, ranges, run_starts
from ...core.numerics.threads import in_threads
from ...core.progress import Progress
from ...core.samples import MAX_SIDE, row_and_col
from ..grid import Window
from ..pixel_area import PixelArea
from ..rasterise import Runs
from .class_raster import codes_of, not_class_codes, read_cells
from .stack import Stack

_WINDOW_PIXELS = 1 << 20
_MAX_COMPARED = 32  # codes; up to here, a comparison with each is quicker than one sort
_EVEN_AREA = 1e-3  # pixels whose areas differ by less than this share are measured at their centre
_MIN_HALVED = 1 << 14  # pixels
PREVIEW_SIDE = 640
_CANDIDATES = 10  # for each point of a sample, where pixels differ in area


@dataclass(frozen=True)
class ClassCounts:
    """Cells with no data are in none of these."""

    stack: Stack
    pixel_area: PixelArea
    by_window: dict[Window, Counter[int]]  # pixels by code
    areas: Mapping[int, float]  # by code
    under: np.ndarray  # (3, rows): a part, a code, and a number of pixels. A pair may have several rows.
    preview: np.ndarray  # the code of every `preview_step`th pixel, or NaN
    preview_step: int

    @property
    def pixels(self) -> Counter[int]:
        total: Counter[int] = Counter()
        for counts in self.by_window.values():
            total.update(counts)
        return total

    def draw(
        self, strata: Sequence[Sequence[int]], sizes: Sequence[int], seed: int, progress: Progress
    ) -> list[np.ndarray]:
        """For each group of codes, the (2, size) rows and columns of random pixels. Equal areas have equal chances."""
        rng, windows = np.random.default_rng(seed), list(self.by_window)
        wanted: dict[Window, list[tuple[int, np.ndarray]]] = {}
        for stratum, (codes, size) in enumerate(zip(strata, sizes)):
            counts = np.array([sum(each[code] for code in codes) for each in self.by_window.values()], np.int64)
            ends, size = np.cumsum(counts), size if self.pixel_area.is_uniform else size * _CANDIDATES
            ranks = rng.choice(ends[-1], min(size, ends[-1]), replace=False)
            for index, own in enumerate(members(np.searchsorted(ends, ranks, "right"))):
                if len(own):
                    wanted.setdefault(windows[index], []).append((stratum, ranks[own] - ends[index] + counts[index]))
        tally = _Tally(self.stack)

        def locate(window: Window) -> list[tuple[int, np.ndarray]]:
            cells, hidden = read_cells(self.stack, window)
            found, stored = [], tally.values(_shown(cells, hidden))[0]
            for stratum, ranks in wanted[window]:
                own = [cells == value for value, code in zip(stored, tally.codes(stored)) if code in strata[stratum]]
                inside = np.logical_or.reduce(own if hidden is None else [each & ~hidden for each in own])
                row, col = np.divmod(np.flatnonzero(inside)[ranks], window.width)
                found.append((stratum, np.array([row + window.row, col + window.col])))
            return found

        drawn = [[np.empty((2, 0), np.int64)] for _ in strata]
        for found in in_threads(locate, list(wanted), progress):
            for stratum, pixels in found:
                drawn[stratum].append(pixels)
        candidates = [np.hstack(each) for each in drawn]
        keys = [rng.exponential(size=each.shape[1]) / self.pixel_area.at(*each) for each in candidates]
        return [each[:, np.argsort(key)[:size]] for each, key, size in zip(candidates, keys, sizes)]


def count_classes(stack: Stack, pixel_area: PixelArea, progress: Progress, runs: Runs | None = None) -> ClassCounts:
    """Memory does not grow with the raster, nor with the area under the `runs`, which must be in order of place."""
    grid, (width, height) = stack.grid, stack.tile
    windows = grid.windows(width, height * max(1, _WINDOW_PIXELS // (width * height)))
    step, tally = -(-max(grid.width, grid.height) // PREVIEW_SIDE), _Tally(stack)
    preview = np.full((-(-grid.height // step), -(-grid.width // step)), np.nan)

    def count(window: Window) -> tuple[Counter[int], Counter[int], np.ndarray]:
        cells, hidden = read_cells(stack, window)
        pixels, areas = Counter[int](), Counter[int]()
        for stored, counts, area in _measure(cells, hidden, window, pixel_area, tally):
            for code, own_count, own_area in zip(tally.codes(stored), counts.tolist(), area.tolist()):
                if code is not None:
                    pixels[code] += own_count
                    areas[code] += own_area
        lattice = np.s_[-window.row % step :: step, -window.col % step :: step]
        seen, (top, left) = cells[lattice], (-(-window.row // step), -(-window.col // step))
        shown = preview[top : top + seen.shape[0], left : left + seen.shape[1]]
        shown[:] = seen if hidden is None else np.where(hidden[lattice], np.nan, seen)
        return pixels, areas, np.empty((3, 0)) if runs is None else _under(runs, cells, hidden, window, tally)

    by_window, areas, under = {}, Counter[int](), []
    for index, (own_pixels, own_areas, own_under) in enumerate(in_threads(count, windows, progress)):
        by_window[windows[index]] = own_pixels
        areas.update(own_areas)
        under.append(own_under)
    scaled = stack.bands[0].scaled(preview)
    return ClassCounts(stack, pixel_area, by_window, areas, np.hstack(under).astype(np.int64), scaled, step)


class _Tally:
    """Counts stored values, trying those of earlier windows first. Threads may share it."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._codes: dict[float, int | None] = {}  # by stored value

    def values(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `np.unique` with its counts."""
        if len(known := sorted(self._codes.copy())) <= _MAX_COMPARED:
            stored = np.array(known, cells.dtype)
            counts = np.array([np.count_nonzero(cells == value) for value in stored], np.int64)
            if counts.sum() == cells.size:
                return stored[counts > 0], counts[counts > 0]
        if cells.dtype in (np.uint8, np.uint16):
            counts = np.bincount(cells.ravel())
            stored, counts = np.flatnonzero(counts).astype(cells.dtype), counts[counts > 0]
        else:
            stored, counts = np.unique(cells, return_counts=True)
        codes = codes_of(self._stack, stored)
        self._codes.update({value: None if code is None else int(code) for value, code in zip(stored.tolist(), codes)})
        if any(code % 1 for code in codes if code is not None) or len(self._codes) > MAX_CLASSES + 1:
            raise not_class_codes(self._stack)
        return stored, counts

    def codes(self, stored: np.ndarray) -> list[int | None]:
        """Of values that it has counted. None for no data."""
        return [self._codes[value] for value in stored.tolist()]


def _shown(values: np.ndarray, hidden: np.ndarray | None) -> np.ndarray:
    return values if hidden is None else values[~hidden]


def _measure(
    cells: np.ndarray, hidden: np.ndarray | None, window: Window, pixel_area: PixelArea, tally: _Tally
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Stored values with their pixels and areas. The window is halved until its pixels are alike in area, or few."""
    corners, (col, row, width, height) = pixel_area.corners(window), window
    few = cells.size <= _MIN_HALVED and not pixel_area.is_uniform
    if few or np.ptp(corners) <= _EVEN_AREA * corners.mean():
        stored, counts = tally.values(shown := _shown(cells, hidden))
        area = counts * corners[1, 1]
        if few:
            each = _shown(pixel_area.at(*np.mgrid[row : row + height, col : col + width]), hidden)
            area = np.bincount(np.searchsorted(stored, shown.ravel()), each.ravel())
        yield stored, counts, area
        return
    by_rows = np.ptp(corners, axis=0).max() >= np.ptp(corners, axis=1).max()
    size = (width, (height + 1) // 2) if by_rows else ((width + 1) // 2, height)
    for part in pixel_area.grid.cut(window).windows(*size):
        inside = np.s_[part.row : part.row + part.height, part.col : part.col + part.width]
        moved = part._replace(col=col + part.col, row=row + part.row)
        yield from _measure(cells[inside], None if hidden is None else hidden[inside], moved, pixel_area, tally)


def _under(runs: Runs, cells: np.ndarray, hidden: np.ndarray | None, window: Window, tally: _Tally) -> np.ndarray:
    own = slice(*np.searchsorted(runs.start, [window.row * MAX_SIDE, (window.row + window.height) * MAX_SIDE]))
    row, col = row_and_col(runs.start[own])
    first, end = (np.clip(edge - window.col, 0, window.width) for edge in (col, col + runs.length[own]))
    if not (end > first).any():
        return np.empty((3, 0))
    at = ranges((row - window.row) * window.width + first, end - first)
    hidden = None if hidden is None else hidden.take(at)
    part, value = _shown(np.repeat(runs.part[own], end - first), hidden), _shown(cells.take(at), hidden)
    starts = np.flatnonzero(run_starts(part, value))
    stored, index = np.unique(value[starts], return_inverse=True)
    pairs, pair = np.unique(part[starts].astype(np.int64) * len(stored) + index, return_inverse=True)
    code = np.array(tally.codes(stored), float)[pairs % max(len(stored), 1)]
    table = np.array([pairs // max(len(stored), 1), code, np.bincount(pair, np.diff(starts, append=len(part)))])
    return table[:, ~np.isnan(code)]
