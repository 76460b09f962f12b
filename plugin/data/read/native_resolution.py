"""Finds the grid that an image had before it was resampled to a finer one.

Nearest neighbour leaves steps on the old pixels' edges, and interpolation leaves bends on their centres. Either is a
periodic pattern, so the old grid is a peak of a Fourier transform, at any factor, offset or small rotation.
Smooth kernels and low factors leave faint bends, but they lower the rank of the rows and of the columns.
Cubes are (bands, rows, columns), and axis 0 runs down the rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product

import numpy as np

from ...core.imagery import NativeGrids
from ...core.numerics.groups import look_up, rows_of
from ...core.progress import Progress
from ...core.samples import MAX_SIDE, Samples, place
from ..grid import Grid, Window
from .nodata import fills_among
from .stack import Stack

IMAGE_BANDS = 3  # so many bands with full detail keep their pixel, however many coarse ones lie beside them
_MIN_PERIODS = 4  # native pixels across the window
_MAX_HARMONICS, _MAX_PEAKS = 32, 4  # looked at, and tried, on each axis
_MIN_AREA = 1.1  # of a native pixel; below it, copies are too few to matter
_MIN_INTERPOLATED = 2.4  # at a lower factor, its bends do not tell an interpolated image from a soft one
_MAX_ALIAS, _MIN_SWING = 4, 0.3  # a factor of 1.5 has the period of 3 too, but its bends vary less about their mean
_MIN_PEAK = 6  # times the spectrum's median, for bends
_MAX_RANK_LENGTH = 144  # pixels of each row
_KERNEL_REACH = 8  # a wide kernel adds up to so many native pixels from beyond the ends of a row
_MIN_FALL = 0.6  # powers of ten, over three eigenvalues
_MIN_ON_EDGES = 0.9  # of a band's steps
_MAX_INSIDE = 0.25  # how often a band may change within a native pixel, against how often between two
_FINER = 1.25  # a band that changes this many times as often as the native pixel does has more detail
# The share of the bands that may have more detail, such as elevation. Sentinel-2's 10 m bands are a third.
_MAX_FINER, _MAX_FINER_EXTRAS = 1 / 6, 1 / 3
_MAX_ROUGHNESS = 2.4  # 1 for a ramp between native pixels; the factor itself for a natural image
_PROBE_SIDE, _WINDOW_SIDE = 24, 256
_WINDOWS = 0.5, 0.2, 0.8  # where among the labelled pixels to look, until one shows a grid
_MAX_BANDS = 14
_SHIFTS = np.array([0, 1, -1, 2, -2, 3, -3, 4]) / 8  # of a native pixel
_AROUND = [(down, across) for down in (0, -1, 1) for across in (0, -1, 1)]


@dataclass(frozen=True)
class Axis:
    """One axis of the native grid: a count of native pixels that rises by 1 from each edge to the next."""

    down: float  # for each row of the image
    across: float  # for each column
    start: float = 0.0

    def at(self, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        """At the centres of these pixels."""
        return self.down * (row + 0.5) + self.across * (col + 0.5) + self.start

    def moved(self, row: int, col: int) -> Axis:
        """From a window that starts there to the whole image."""
        return Axis(self.down, self.across, (self.start - self.down * row - self.across * col) % 1)

    def from_zero(self, grid: Grid) -> Axis:
        """With a count above 0 all over the image, also where the grid is rotated."""
        lowest = min(self.down * grid.height, 0) + min(self.across * grid.width, 0)
        return self if self in UNCHANGED else replace(self, start=self.start + 1 + np.ceil(-lowest))


UNCHANGED = Axis(1, 0), Axis(0, 1)


@dataclass(frozen=True)
class NativeGrid:
    waves: tuple[Axis, Axis]  # its rows, and its columns
    finer: np.ndarray  # (bands,) those that have more detail than it
    repeated: np.ndarray  # (bands,) those that have one value in each native pixel; none where it was interpolated

    @property
    def pixel(self) -> tuple[float, float]:
        """A native pixel's height and width."""
        height, width = (1 / float(np.hypot(wave.down, wave.across)) for wave in self.waves)
        return height, width


def may_be_upsampled(cube: np.ndarray) -> bool:
    """A fast test on a small window, which rules out most images."""
    steps = [_differences(cube, axis) for axis in (0, 1)]
    repeats = max(_mean(np.mean(step == 0, axis=0) > 0.6, ~np.isnan(step[0])) for step in steps)
    soft = any(np.median(_roughness(cube, axis, 2)) < 1.3 for axis in (0, 1))
    soft_steps = all(np.median(_roughness(steps[axis], axis, 2)) < 2.1 for axis in (0, 1))  # as at a factor of 2
    return repeats > 1 - 1 / np.sqrt(_MIN_AREA) or soft or soft_steps


def native_grid(cube: np.ndarray, is_main: np.ndarray) -> NativeGrid | None:
    """The coarsest that keeps the detail. `is_main` marks the main raster's bands. No data is NaN in every band."""
    for grid in chain(_repeated(cube), _by_rank(cube) or _interpolated(cube)):
        detailed = np.count_nonzero(grid.finer[is_main])
        if detailed < IMAGE_BANDS and grid.finer.mean() <= (_MAX_FINER if detailed else _MAX_FINER_EXTRAS):
            return grid
    return None


def _repeated(cube: np.ndarray) -> Iterator[NativeGrid]:
    differences = [_differences(cube, axis) for axis in (0, 1)]
    known = [~np.isnan(each[0]) for each in differences]
    steps = np.hstack([each[:, own] != 0 for each, own in zip(differences, known)]).astype(np.float32)
    row, col = np.indices(cube.shape[1:])

    def crossings(wave: Axis) -> np.ndarray:
        count = np.floor(wave.at(row, col))
        return np.concatenate([(np.diff(count, axis=axis) != 0)[known[axis]] for axis in (0, 1)])

    options = []
    for axis in (0, 1):
        signal = np.where(known[axis], np.mean(differences[axis] != 0, axis=0), np.nan)
        waves = [wave for wave in _waves(signal, axis, 0.5, aliases=True) if _explains(wave, axis, signal)]
        options.append([(wave, crossings(wave)) for wave in (*waves, UNCHANGED[axis])])
    directions = slice(np.count_nonzero(known[0])), slice(np.count_nonzero(known[0]), None)
    totals = np.array([steps[:, own].sum(axis=1) for own in directions])
    total = totals.sum(axis=0)
    for (rows, one), (columns, other) in sorted(product(*options), key=lambda pair: -_area(pair[0][0], pair[1][0])):
        edges = one | other
        if _area(rows, columns) < _MIN_AREA or edges.all() or not edges.any():
            continue
        on = steps @ edges.astype(np.float32)
        fits = (on >= _MIN_ON_EDGES * total) & ((total - on) / (~edges).sum() < _MAX_INSIDE * on / edges.sum())
        if fits.any() and fits.sum() >= np.count_nonzero(total) / 2:
            finer = totals > _FINER * np.array([[edges[own].sum()] for own in directions])
            yield NativeGrid((rows, columns), finer.any(axis=0), fits)


def _explains(wave: Axis, axis: int, steps: np.ndarray) -> bool:
    """Whether steps along an axis are rare within its native pixels."""
    row, col = np.indices(steps.shape)
    crossed = np.floor(wave.at(row, col)) != np.floor(wave.at(row + 1 - axis, col + axis))
    known = ~np.isnan(steps)
    return bool((known & ~crossed).any() and _mean(steps, known & ~crossed) < _mean(steps, known & crossed) / 2)


def _by_rank(cube: np.ndarray) -> list[NativeGrid]:
    """Any kernel that runs along the rows and columns leaves each with only as many free values as native pixels."""
    found = []
    for lines in (cube.transpose(0, 2, 1), cube):
        if not (period := _rank_period(lines)):
            return []
        found.append(period)
    (down, top), (across, left) = found
    nothing = np.zeros(len(cube), bool)  # one band with more detail would fill the rank
    return [NativeGrid((Axis(down, 0, top), Axis(0, across, left)), nothing, nothing)]


def _rank_period(cube: np.ndarray) -> tuple[float, float] | None:
    """The frequency and start of a wave along the rows, if the eigenvalues of their steps fall abruptly."""
    rim = cube.shape[1] // 16  # GDAL takes another kernel along an image's rim
    steps = _differences(cube[:, rim : cube.shape[1] - rim], 1).astype(float)
    scale = _mean(np.abs(steps), ~np.isnan(steps[0]))
    rows = np.concatenate(steps / np.where(scale > 0, scale, np.inf)[:, None, None])
    length = min(rows.shape[1], len(rows) // 4, _MAX_RANK_LENGTH)
    left = (rows.shape[1] - length) // 2
    rows = rows[:, left : left + length]
    rows = rows[~np.isnan(rows).any(axis=1)]
    if length < _MAX_RANK_LENGTH / 3 or len(rows) < 2 * length or not rows.any():
        return None
    values, vectors = np.linalg.eigh(rows.T @ rows)
    levels = np.log10(np.maximum(values[::-1] / values[-1], 1e-9))
    falls = levels[:-3] - levels[3:]
    steep = np.flatnonzero((falls[3:] > _MIN_FALL) & (falls[3:] > 3 * falls[:-3])) + 3
    if not len(steep) or not 2 * _MIN_PERIODS < steep[0] < 0.8 * length:
        return None
    rank = steep[0] + 1 + np.diff(levels[steep[0] : steep[0] + 5]).argmin()
    # A step is freest on the edge of a native pixel. The ends of a row are free whatever the grid.
    inner = np.arange(_KERNEL_REACH, length - _KERNEL_REACH)
    freedom = np.square(vectors[inner, -rank:]).sum(axis=1)
    frequencies = np.linspace(rank - _KERNEL_REACH, rank + 2, 801) / length
    transform = np.exp(2j * np.pi * np.outer(frequencies, left + inner + 1)) @ (freedom - freedom.mean())
    best = np.abs(transform).argmax()
    if abs(transform[best]) < len(inner) * max(freedom.std() / 3, 1e-3):  # no one period stands out
        return None
    return float(frequencies[best]), float(-np.angle(transform[best]) / (2 * np.pi))


def _interpolated(cube: np.ndarray) -> Iterator[NativeGrid]:
    waves, rough = [], []
    for axis in (0, 1):
        bends = np.abs(_differences(_differences(cube, axis), axis))
        scale = _mean(bends, ~np.isnan(bends[0]))
        signal = np.mean(bends / np.where(scale > 0, scale, np.inf)[:, None, None], axis=0)
        found = _waves(signal, axis, 1.0, min_peak=_MIN_PEAK)[:1]
        factor = 1 / (found[0].down, found[0].across)[axis] if found else 0
        if factor < _MIN_INTERPOLATED:
            return
        swing = np.nanmean(
            (signal / np.nanmean(signal) - 1) * np.exp(2j * np.pi * found[0].at(*np.indices(signal.shape)))
        )
        if factor < _MAX_ALIAS and abs(swing) < _MIN_SWING:
            return
        waves.append(Axis(found[0].down, found[0].across, found[0].start + 0.5))  # the bends lie on the centres
        rough.append(_roughness(cube, axis, round(factor)) > min(_MAX_ROUGHNESS, np.sqrt(factor)))
    yield NativeGrid((waves[0], waves[1]), rough[0] | rough[1], np.zeros(len(cube), bool))


def _waves(signal: np.ndarray, axis: int, shift: float, aliases: bool = False, min_peak: float = 0) -> list[Axis]:
    """Its strongest periods along an axis, the longest first. The signal lies `shift` past the pixels' centres.

    A native pixel under twice the image's own shows as a longer period, so `aliases` offers both readings.
    """
    signal = signal if axis else signal.T
    known = ~np.isnan(signal)
    signal = np.where(known, signal - _mean(signal, known), 0)
    height, width = signal.shape
    if not signal.any() or width < 2 * _MIN_PERIODS:
        return []
    size = 2 * max(signal.shape)
    strength = np.abs(np.fft.rfft2(signal, (size, size)))
    side, along = np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size)
    strength *= (along >= _MIN_PERIODS / width) & (np.abs(side) <= np.maximum(along, 0.1))
    y, x = np.arange(height) + 0.5, np.arange(width) + 0.5 + shift

    def transform(sides: np.ndarray, alongs: np.ndarray) -> np.ndarray:
        return np.exp(2j * np.pi * np.outer(sides, y)) @ (signal @ np.exp(2j * np.pi * np.outer(x, alongs)))

    peaks: list[tuple[float, float]] = []
    highest = strength.max()
    for _ in range(_MAX_HARMONICS):
        i, j = divmod(int(strength.argmax()), strength.shape[1])
        if strength[i, j] <= highest / 2:
            break
        if strength[i, j] >= min_peak * np.median(strength[np.arange(i - 16, i + 17) % size, max(j - 16, 0) : j + 17]):
            peaks.append((float(along[j]), float(side[i, 0])))
        strength[np.arange(i - 4, i + 5) % size, max(j - 4, 0) : j + 5] = 0
    waves = []
    for a, b in sorted(peaks)[:_MAX_PEAKS]:
        for reach in 0.2 ** np.arange(4) / size:
            steps = np.linspace(-reach, reach, 11)
            i, j = divmod(int(np.abs(transform(b + steps, a + steps)).argmax()), len(steps))
            a, b = a + steps[j], b + steps[i]
        for fast, slow in [(a, b), (1 - a, -b)][: 1 + aliases]:
            start = float(-np.angle(transform(np.array([slow]), np.array([fast]))[0, 0]) / (2 * np.pi))
            waves.append(Axis(slow, fast, start) if axis else Axis(fast, slow, start))
    return waves


def _roughness(cube: np.ndarray, axis: int, lag: int) -> np.ndarray:
    """(bands,) how much the change from pixel to pixel exceeds that of an even slope over `lag` pixels."""
    near, far = (_differences(cube, axis, each) for each in (1, lag))
    near, far = (_mean(np.square(each, dtype=float), ~np.isnan(each[0])) for each in (near, far))
    return lag**2 * near / np.where(far > 0, far, np.inf)


def _differences(cube: np.ndarray, axis: int, lag: int = 1) -> np.ndarray:
    return cube[:, :, lag:] - cube[:, :, :-lag] if axis else cube[:, lag:] - cube[:, :-lag]


def _mean(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Over the last two axes; 0 where nothing is known."""
    return values[..., known].sum(axis=-1) / max(1, np.count_nonzero(known))


def _area(rows: Axis, columns: Axis) -> float:
    return 1 / max(abs(rows.down * columns.across - rows.across * columns.down), 1e-9)


def with_native_pixels(
    stacks: Sequence[Stack], samples: Samples, is_polygon: np.ndarray, progress: Progress
) -> tuple[list[Stack], Samples]:
    """`is_polygon` says of each row whether a polygon gave it."""
    stacks, transform = list(stacks), np.tile(np.eye(2, 3), (len(stacks), 1, 1))
    for number, stack in enumerate(progress.over(stacks)):
        own = rows_of(samples.scene, number)
        columns = _spread_columns(stack)
        grid = _find(stack, columns, samples.row[own], samples.col[own])
        if grid is None:
            continue
        if samples.native_place is None or samples.native_centre is None:
            places, centres = place(samples.row, samples.col), np.ones(len(samples), bool)
            samples = replace(samples, native_place=places, native_centre=centres, native_grids=NativeGrids(transform))
        grid = replace(grid, waves=(grid.waves[0].from_zero(stack.grid), grid.waves[1].from_zero(stack.grid)))
        transform[number] = [[wave.down, wave.across, wave.start] for wave in grid.waves]
        values = samples.spectra[own][:, columns[grid.repeated if grid.repeated.any() else ~grid.finer]]
        pixels = samples.feature[own], samples.row[own], samples.col[own], is_polygon[own], values
        places[own], centres[own] = _assign(grid, *pixels, progress)
        stacks[number] = replace(stack, native_pixel=grid.pixel)
        height, width = grid.pixel
        progress.info(
            f"“{stack.name}” was resampled to a finer grid: one native pixel covers {width:.3g} by {height:.3g} "
            "of its pixels. Each native pixel is scored once."
        )
    return stacks, samples


def _spread_columns(stack: Stack) -> np.ndarray:
    count = len(stack.bands)
    spread = np.linspace(0, count - 1, min(count, _MAX_BANDS)).round().astype(int)
    return np.union1d(np.arange(min(count, IMAGE_BANDS)), spread)


def _find(stack: Stack, columns: np.ndarray, row: np.ndarray, col: np.ndarray) -> NativeGrid | None:
    bands = tuple(stack.bands[column] for column in columns)
    few = replace(stack, bands=bands, pixel_fills=fills_among(stack.pixel_fills, columns.tolist()))
    is_main = np.array([not band.raster for band in few.bands])

    def read(index: int, side: int) -> tuple[Window, np.ndarray]:
        width, height = min(side, stack.grid.width), min(side, stack.grid.height)
        left = int(np.clip(col[index] - width // 2, 0, stack.grid.width - width))
        window = Window(left, int(np.clip(row[index] - height // 2, 0, stack.grid.height - height)), width, height)
        cube = few.read(window)
        cube[:, np.isnan(cube).any(axis=0)] = np.nan
        return window, cube

    for index in dict.fromkeys(int(share * len(row)) for share in _WINDOWS if len(row)):
        if not may_be_upsampled(read(index, _PROBE_SIDE)[1]):
            return None
        window, cube = read(index, _WINDOW_SIDE // (2 if len(stack.bands) > 100 else 1))  # cubes are slow to unpack
        if grid := native_grid(cube, is_main):
            rows, across = (wave.moved(window.row, window.col) for wave in grid.waves)
            return replace(grid, waves=(rows, across))
    return None


def _assign(
    grid: NativeGrid,
    feature: np.ndarray,
    row: np.ndarray,
    col: np.ndarray,
    is_polygon: np.ndarray,
    values: np.ndarray,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's native pixel, and whether it lies at its centre.

    As at the native size, a polygon holds the native pixels whose centres it holds. Its slivers of others join the
    most similar of those beside them.
    """
    counts = []
    for axis, wave in enumerate(grid.waves):
        fitted = grid.repeated.any() and wave != UNCHANGED[axis]
        counts.append(wave.at(row, col) + (_shifts(wave, axis, feature, row, col, values)[feature] if fitted else 0))
        progress.stop_if_cancelled()
    inverse = np.linalg.inv([[wave.down, wave.across] for wave in grid.waves])
    # The small offset decides a centre that falls on the edge between two pixels.
    is_centre = (np.abs(inverse @ (np.array(counts) % 1 - 0.5) - 0.03) <= 0.5).all(axis=0)
    down, across = (np.floor(count).astype(np.int64) for count in counts)
    width = across.max() + 2
    cell = (feature.astype(np.int64) * (down.max() + 2) + down) * width + across
    centres = np.flatnonzero(is_centre)
    cells, first = np.unique(cell[centres], return_index=True)
    if len(cells):
        centres, scale = centres[first], np.maximum(values[centres].std(axis=0), 1e-30)
        at, found = look_up(cells, cell)
        settled = found & (values == values[centres[at]]).all(axis=1) if grid.repeated.any() else found
        rows = np.flatnonzero(is_polygon & ~settled)
        nearest = np.full(len(rows), np.inf)
        for step_down, step_across in progress.cancel_only.over(_AROUND):
            at, found = look_up(cells, cell[rows] + step_down * width + step_across)
            distance = np.where(found, np.square((values[rows] - values[centres[at]]) / scale).sum(axis=1), np.inf)
            better = distance < nearest
            nearest[better] = distance[better]
            down[rows[better]], across[rows[better]] = down[centres[at[better]]], across[centres[at[better]]]
    return place(down, across), is_centre


def _shifts(
    wave: Axis, axis: int, feature: np.ndarray, row: np.ndarray, col: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """For each feature, the shift that puts the native pixels' edges on its steps. No one grid fits a whole scene."""
    places = place(row, col)
    after, found = look_up(places, places + (1 if axis else MAX_SIDE))
    before = np.flatnonzero(found & (values != values.take(after, axis=0)).any(axis=1))
    one, owner = wave.at(row[before], col[before]) % 1, feature[before]
    other = one + (wave.across if axis else wave.down)
    misses = [
        np.bincount(owner[np.floor(one + shift) == np.floor(other + shift)], minlength=feature.max() + 1)
        for shift in _SHIFTS
    ]
    return _SHIFTS[np.argmin(misses, axis=0)]
