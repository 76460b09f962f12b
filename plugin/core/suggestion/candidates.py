"""A sample of the unlabelled pixels. Of a large scene, only some windows are read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..imagery import Imagery, NativeGrids, NativeImagery
from ..neighbourhood import MARGIN, Neighbourhood
from ..numerics.groups import at_most, members, places_in_group
from ..numerics.threads import in_threads
from ..progress import Progress
from ..samples import Samples, place, row_and_col

REACH = 2  # pixels on each side of a site: the ground that its label is expected to cover
_SIDE = 2 * MARGIN + 1
_MAX_PIXELS, _MAX_VALUES = 16_000_000, 200_000_000  # to read
_MIN_WINDOWS = 16
_COARSE = 8  # windows are taken in turn from the cells of a grid of this many rows and columns


class SceneWindow(NamedTuple):
    scene: int
    top: int
    left: int
    height: int
    width: int


@dataclass(frozen=True)
class Candidates:
    scene: np.ndarray
    row: np.ndarray
    col: np.ndarray
    features: np.ndarray  # (pixels, columns), as from `Describer`
    area: np.ndarray  # the pixels that each stands for, among those read
    room: np.ndarray  # the share of the pixels within reach that could be labelled

    def __len__(self) -> int:
        return len(self.row)

    @classmethod
    def joined(cls, parts: Sequence[Candidates]) -> Candidates:
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))


def native_width(grids: NativeGrids | None, scene: int) -> int:
    """About how many pixels wide a native pixel is."""
    return max(1, round(abs(np.linalg.det(grids.transform[scene, :, :2])) ** -0.5)) if grids else 1


class Describer:
    """A pixel's own components, then its neighbourhood. Distances count native pixels where an image was upsampled."""

    def __init__(self, samples: Samples, imagery: Imagery) -> None:
        self.imagery, self._grids = imagery, samples.native_grids
        self._native = NativeImagery(imagery, self._grids) if self._grids else imagery
        self._neighbourhood = Neighbourhood.fit(self._on_native_pixels(samples), self._native)
        count = self._neighbourhood.blocks[0].stop
        later = (slice(each.start + count, each.stop + count) for each in self._neighbourhood.blocks)
        self.blocks = [slice(0, count), *later]

    def step(self, scene: int) -> int:
        return native_width(self._grids, scene)

    def of_samples(self, samples: Samples, progress: Progress) -> np.ndarray:
        native = self._on_native_pixels(samples)
        around = self._neighbourhood.at(self._native, native.scene, native.row, native.col, progress)
        return np.hstack([self._own(samples.spectra), around])

    def in_window(self, window: np.ndarray, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        """Ground beyond the window counts as no data."""
        own = self._own(window[:, row, col].T)
        if len(row) * _SIDE**2 < window[0].size:  # then the patches, one below another, are less work than the window
            down, across = (axis[:, None] + np.arange(-MARGIN, MARGIN + 1) for axis in (row, col))
            inside = ((down >= 0) & (down < window.shape[1]))[:, :, None]
            inside = inside & ((across >= 0) & (across < window.shape[2]))[:, None]
            flat = (down[:, :, None] * window.shape[2] + across[:, None]) * inside
            patches = window.reshape(len(window), -1).take(flat.reshape(-1, _SIDE), axis=1)
            patches[:, ~inside.reshape(-1, _SIDE)] = np.nan
            window, row, col = patches, np.arange(len(row)) * _SIDE + MARGIN, np.full(len(row), MARGIN)
        return np.hstack([own, self._neighbourhood.in_window(window, row, col)])

    def _own(self, spectra: np.ndarray) -> np.ndarray:
        return self._neighbourhood.components(spectra.T[:, :, None])[:, :, 0].T

    def _on_native_pixels(self, samples: Samples) -> Samples:
        if self._grids is None:
            return samples
        row, col = self._grids.native(samples.scene, samples.row, samples.col)
        return replace(samples, row=row, col=col)


def draw_candidates(
    describer: Describer,
    samples: Samples,
    windows: Sequence[SceneWindow],
    taken: np.ndarray,
    count: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Candidates | None:
    """About `count` pixels with data, out of reach of the `taken` places. None where there is no such pixel.

    `windows` tile the ground. Those that hold nothing do not count towards the limit on reading.
    """
    if not windows:
        return None
    size = max(each.height * each.width for each in windows)
    wanted = max(min(_MAX_PIXELS, _MAX_VALUES // samples.spectra.shape[1]) // size, _MIN_WINDOWS)
    waiting = _spread_order(windows, samples, wanted // 4, rng)
    wanted, seed = min(wanted, len(waiting)), int(rng.integers(2**31))
    draw = partial(_draw, describer, np.sort(taken, kind="stable"), seed)
    chosen_size = sum(each.height * each.width for each in waiting[:wanted])
    found: dict[SceneWindow, Candidates] = {}
    while waiting and len(found) < wanted:
        done, needed = len(found) / wanted, wanted - len(found)
        batch, waiting = waiting[:needed], waiting[needed:]
        work = [(each, -(-count * each.height * each.width // chosen_size)) for each in batch]
        parts = in_threads(draw, work, progress.part(done, done + (1 - done) * (not found)))
        found.update((window, part) for window, part in zip(batch, parts) if part is not None)
    if 0 < sum(map(len, found.values())) < count // 2:  # most windows were empty, so the others give more each
        total = sum(part.area.sum() for part in found.values())
        work = [(window, int(np.ceil(count * part.area.sum() / total))) for window, part in found.items()]
        return Candidates.joined(list(filter(None, in_threads(draw, work, progress.cancel_only))))
    return Candidates.joined(list(found.values())) if found else None


def _spread_order(
    windows: Sequence[SceneWindow], samples: Samples, max_labelled: int, rng: np.random.Generator
) -> list[SceneWindow]:
    """Any first few lie all over the scenes. One for each of the smallest classes leads, or those could be missed."""
    table = np.array(windows, np.int64)[rng.permutation(len(windows))]
    scene, top, left, height, width = table.T
    down, across = (_COARSE * (axis - axis.min()) // (np.ptp(axis) + 1) for axis in (top, left))
    turn = places_in_group((scene * _COARSE + down) * _COARSE + across)
    for rows in sorted(filter(len, members(samples.label)), key=len)[:max_labelled]:
        pixel = rng.choice(rows)
        row, col = samples.row[pixel] - top, samples.col[pixel] - left
        turn[(scene == samples.scene[pixel]) & (row >= 0) & (row < height) & (col >= 0) & (col < width)] = -1
    return [SceneWindow(*each) for each in table[np.argsort(turn, kind="stable")].tolist()]


def _draw(describer: Describer, taken: np.ndarray, seed: int, work: tuple[SceneWindow, int]) -> Candidates | None:
    (scene, top, left, height, width), count = work
    step, rng = describer.step(scene), np.random.default_rng([seed, scene, top, left])
    window = describer.imagery.read(scene, top, left, height, width)[:, ::step, ::step]
    free = ~np.isnan(window.max(axis=0))
    start, end = np.searchsorted(taken, place(np.array([top, top + height]), np.zeros(2, int), scene))
    row, col = row_and_col(taken[start:end])
    if (inside := (col >= left) & (col < left + width)).any():
        labelled = np.zeros(free.shape, bool)
        labelled[(row[inside] - top) // step, (col[inside] - left) // step] = True
        eligible = np.flatnonzero(free & ~ndimage.maximum_filter(labelled, 2 * REACH + 1))
    else:
        eligible = np.flatnonzero(free)
    if not len(eligible):
        return None
    row, col = np.divmod(at_most(eligible, count, rng), free.shape[1])
    around, padded = np.arange(2 * REACH + 1), np.pad(free, REACH)
    return Candidates(
        scene=np.full(len(row), scene),
        row=top + row * step,
        col=left + col * step,
        features=describer.in_window(window, row, col),
        area=np.full(len(row), len(eligible) * step**2 / len(row)),
        room=padded[row[:, None, None] + around[:, None], col[:, None, None] + around].mean(axis=(1, 2)),
    )
