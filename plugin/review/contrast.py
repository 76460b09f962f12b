"""How best to show the difference between classes: a colour composite, and two axes for a scatter plot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.numerics.threads import one_blas_thread

_STRETCH = (2, 98)  # percentiles
_HEADROOM = 0.15  # of that range, for the surroundings
_SHRINKAGE = 0.1  # towards uncorrelated bands; without it, 200 bands separate any two samples of 300 pixels
_MIN_NOVELTY = 0.05


class Channel(NamedTuple):
    column: int  # of the spectra
    low: float
    high: float


def composite(classes: Sequence[np.ndarray], band_order: np.ndarray) -> tuple[Channel, ...]:
    """Red, green and blue for the (pixels, bands) spectra of one class or more. `band_order` is each column's rank.

    The first band is the one that best separates the classes. Each further one also differs from those before it,
    or the picture would be grey.
    """
    pooled = np.concatenate(classes).astype(float)
    separation = np.std([np.median(each, axis=0) for each in classes], axis=0) / _spread(classes)
    merit = separation + 0.1 * separation.max() + 1e-9
    residual = (pooled - pooled.mean(axis=0)) / _spread([pooled])
    columns: list[int] = []
    for _ in range(min(3, pooled.shape[1])):
        score = merit * np.sqrt(np.square(residual).mean(axis=0) + _MIN_NOVELTY**2)
        score[columns] = -1
        columns.append(int(score.argmax()))
        chosen = residual[:, columns[-1], None]
        residual = residual - chosen * (chosen * residual).sum(axis=0) / max(np.square(chosen).sum(), 1e-9)
    columns = sorted((columns * 3)[:3], key=lambda column: -band_order[column])
    ends = np.concatenate([np.percentile(each[:, columns], _STRETCH, axis=0) for each in classes])
    low, high = ends.min(axis=0), ends.max(axis=0)
    room = np.where(high > low, _HEADROOM * (high - low), np.maximum(np.abs(high), 1) * _HEADROOM)
    return tuple(map(Channel, columns, (low - room).tolist(), (high + room).tolist()))


class Projection(NamedTuple):
    centre: np.ndarray  # (bands,)
    axes: np.ndarray  # (bands, 2)

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        """(pixels, 2), in standard deviations within the classes."""
        return np.einsum("pb,ba->pa", spectra - self.centre, self.axes)


def separating_axes(classes: Sequence[np.ndarray]) -> Projection:
    """The first axis is the linear discriminant from the first class to the second.

    The second is that towards a third class, if there is one. Otherwise it is where the pixels vary most besides.
    """
    scale, means = _spread(classes), [each.mean(axis=0, dtype=float) for each in classes]
    within = np.concatenate([(each - mean) / scale for each, mean in zip(classes, means)])
    with one_blas_thread():
        covariance = within.T @ within / len(within)
        variances, directions = np.linalg.eigh((1 - _SHRINKAGE) * covariance + _SHRINKAGE * np.eye(len(scale)))
        whiten = directions / np.sqrt(variances)
        towards = [((mean - means[0]) / scale) @ whiten for mean in means[1:]]
        axes: list[np.ndarray] = []
        for axis in (*towards, *np.eye(len(scale))[::-1][:2]):
            axis = axis - sum(axis @ each * each for each in axes)
            axes += [axis / length] if (length := np.linalg.norm(axis)) > 1e-6 else []
        both = np.column_stack([*axes, np.zeros(len(scale))][:2])
        return Projection(np.mean(means[:2], axis=0), whiten @ both / scale[:, None])


def _spread(classes: Sequence[np.ndarray]) -> np.ndarray:
    """Of each band within the classes; never 0."""
    spread = np.sqrt(np.mean([each.var(axis=0, dtype=float) for each in classes], axis=0))
    overall = np.concatenate(classes).std(axis=0, dtype=float)
    return np.where(overall > 0, np.maximum(spread, 0.01 * overall), 1)
