"""What the ground around a pixel is like. The check and the classifiers use these same features."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from .imagery import Imagery, read_around
from .numerics.groups import members
from .numerics.linalg import product
from .numerics.projection import principal_components
from .numerics.threads import in_threads
from .progress import SILENT, Progress
from .reduced_imagery import ReducedImagery
from .samples import Samples, place

SCALES = (1.5, 4.0)  # of the Gaussian means, in pixels
MARGIN = 12  # pixels; nothing further off has any effect
TEXTURES = 4  # the leading components, whose local variance is a feature
_COMPONENTS, _SMOOTHED = 96, 16
_TILE = 128
_READ_VALUES = 1 << 22
_FIT_TILES = 12
_MANY_BANDS = 48  # with more, each block of the file is worth unpacking only once
_MAX_DEVIATIONS = 8  # a cloud or a fill value beside a label counts for no more than this


@dataclass(frozen=True)
class Neighbourhood:
    """For each scale: the local means of the minimum noise fraction's components, then the logs of local variances."""

    mean: np.ndarray  # (bands,)
    axes: np.ndarray  # (bands, components) to components of deviation 1 over the labelled pixels

    @classmethod
    def fit(cls, samples: Samples, imagery: Imagery, progress: Progress = SILENT) -> Neighbourhood:
        """Noise is what differs between pixels that lie side by side, in a few tiles that hold labels."""
        principal = principal_components(samples.spectra, _COMPONENTS)
        some = slice(None, None, max(1, len(samples) // 20_000))
        points = principal(samples.spectra[some])
        total = np.atleast_2d(np.cov(points.T)) + 1e-6 * np.eye(points.shape[1])
        limit = _MAX_DEVIATIONS * np.sqrt(np.diag(total))
        scene, row, col = samples.scene[some], samples.row[some], samples.col[some]
        found = list(tiles(scene, row, col))

        def steps_in(rows: np.ndarray) -> np.ndarray:
            steps = []
            window, down, across = read_around(imagery, scene[rows[0]], row[rows], col[rows], 1)
            for south, east in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                step = principal(window[:, down + south, across + east].T) - points[rows]
                steps.append(np.clip(step[np.isfinite(step).all(axis=1)], -limit, limit))
            return np.vstack(steps)

        step = np.vstack(list(in_threads(steps_in, found[:: -(-len(found) // _FIT_TILES)], progress))).astype(
            np.float64
        )
        # With no pixels side by side, the prior leaves the principal components as they are.
        noise = (product(step.T, step) / 2 + 10 * np.eye(len(total))) / (len(step) + 10) + 1e-3 * np.eye(len(total))
        variance, axes = (each[..., ::-1][..., :_SMOOTHED] for each in linalg.eigh(total, noise))
        axes = np.asarray(principal.axes) @ axes * variance**-0.5 / principal.scale[:, None]
        return cls(principal.mean, axes.astype(np.float32))

    def projection(self, spectra: np.ndarray) -> np.ndarray:
        """(pixels, components) of single pixels."""
        return product(spectra - self.mean, self.axes)

    @property
    def blocks(self) -> list[slice]:
        """The features' columns: means, then variances, for each scale in turn."""
        count = self.axes.shape[1]
        ends = np.cumsum([count, min(count, TEXTURES)] * len(SCALES)).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends)]

    def at(
        self, imagery: Imagery, scene: np.ndarray, row: np.ndarray, col: np.ndarray, progress: Progress = SILENT
    ) -> np.ndarray:
        """(pixels, features). Only the ground near these pixels is read, a tile at a time."""
        if len(self.mean) > _MANY_BANDS and _fills_blocks(scene, row, col):
            count = self.axes.shape[1]
            of_components = Neighbourhood(np.zeros(count, np.float32), np.eye(count, dtype=np.float32))
            return of_components.at(ReducedImagery(imagery, self.projection), scene, row, col, progress)
        features = np.empty((len(row), self.blocks[-1].stop), np.float32)

        def in_one_read(rows: np.ndarray) -> None:
            window, down, across = read_around(imagery, scene[rows[0]], row[rows], col[rows], MARGIN)
            for own in tiles(scene[rows], row[rows], col[rows]):
                top, left = down[own].min() - MARGIN, across[own].min() - MARGIN
                tile = window[:, top : down[own].max() + MARGIN + 1, left : across[own].max() + MARGIN + 1]
                features[rows[own]] = self.in_window(tile, down[own] - top, across[own] - left)

        # A margin reaches into the file's next blocks, so small reads would unpack each block many times.
        side = _TILE * int(np.clip(np.sqrt(_READ_VALUES / len(self.mean)) // _TILE, 1, 4))
        list(in_threads(in_one_read, list(tiles(scene, row, col, side)), progress))
        return features

    def in_window(self, window: np.ndarray, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        """(pixels, features) for pixels at least `MARGIN` inside the window. Means are over valid pixels only."""
        components = self.components(window)
        count, height, width = components.shape
        valid = np.isfinite(components[0])
        components[:, ~valid] = 0
        layers = np.concatenate([valid[None], components, components[:TEXTURES] ** 2])
        (rows, down), (cols, across) = (np.unique(each, return_inverse=True) for each in (row, col))
        features = []
        for scale in SCALES:
            # As two matrix products, which is several times quicker than a filter, and skips what is not asked for.
            sums = product(_gaussian(cols, width, scale), layers.reshape(-1, width).T)
            sums = product(sums.reshape(-1, height), _gaussian(rows, height, scale).T)
            sums = sums.reshape(len(cols), len(layers), len(rows))[across, :, down]
            mean, square = np.split(sums[:, 1:] / np.maximum(sums[:, :1], 1e-9), [count], axis=1)
            variance = np.maximum(square - mean[:, :TEXTURES] ** 2, 0)
            features += [mean, np.log(variance + 1e-3)]
        return np.hstack(features)

    def components(self, window: np.ndarray) -> np.ndarray:
        """(components, height, width), NaN where any band is."""
        centred = window.reshape(len(window), -1) - self.mean[:, None]
        components = product(self.axes.T, centred)
        np.maximum(np.minimum(components, _MAX_DEVIATIONS, out=components), -_MAX_DEVIATIONS, out=components)
        return components.reshape(-1, *window.shape[1:])


def tiles(scene: np.ndarray, row: np.ndarray, col: np.ndarray, side: int = _TILE) -> Iterator[np.ndarray]:
    """The indices of the pixels in each tile that holds any."""
    for rows in filter(len, members(scene)):
        tile = np.unique(place(row[rows] // side, col[rows] // side), return_inverse=True)[1]
        yield from (rows[each] for each in members(tile))


def _fills_blocks(scene: np.ndarray, row: np.ndarray, col: np.ndarray) -> bool:
    """Whether the pixels are many, and lie in most tiles of the blocks that they touch."""
    small, large = (sum(1 for _ in tiles(scene, row, col, side)) for side in (_TILE, 2 * _TILE))
    return small > max(4, 2 * large)


def _gaussian(centres: np.ndarray, length: int, scale: float) -> np.ndarray:
    """(centres, length) weights, cut off at three times the scale."""
    distance = np.arange(length, dtype=np.float32)
    return (np.exp(-0.5 * np.minimum(distance / scale, 4) ** 2) * (distance <= 3 * scale))[
        np.abs(centres[:, None] - np.arange(length))
    ]
