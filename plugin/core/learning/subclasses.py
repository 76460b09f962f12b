"""A class that is really two or more, such as bright and dark sulfur, found by Gaussian mixtures and BIC."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..errors import SecondOpinionError
from ..messages import counted, listed
from ..numerics.groups import at_most
from ..numerics.mixture import Moments, Problem, fit_mixtures, k_means_starts
from ..numerics.projection import principal_components, standardiser
from ..numerics.threads import blocks, one_blas_thread
from ..progress import SILENT, Progress
from ..samples import Samples

_FIT_PIXELS = 5_000
_BLOCK_PIXELS = 32_768
_MAX_COLUMNS = 6
_PIXELS_PER_COLUMN = 25
_RESTARTS = 4
_MIN_SHARE, _MIN_PIXELS = 0.05, 10  # a smaller subclass is a few outliers
_DISTINCT = 4.0  # deviations apart; one skewed or flat distribution, cut in two, gives up to about 3.5


@dataclass(frozen=True)
class Split:
    part: np.ndarray  # (pixels,) from 0, the brightest subclass first; all 0 where one Gaussian fits best
    bic: dict[int, float]  # for each number of subclasses that could be fitted; the lowest is chosen
    separation: float  # between the two nearest subclasses, in standard deviations; 0 if there is one

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.part)

    @property
    def distinct(self) -> bool:
        """Whether a gap lies between the subclasses. BIC alone splits any large class that is not quite Gaussian."""
        return self.separation >= _DISTINCT


def split_class(spectra: np.ndarray, *, max_subclasses: int = 2, seed: int = 0, progress: Progress = SILENT) -> Split:
    """From the (pixels, bands) table of one class."""
    whole = np.zeros(len(spectra), np.int32)
    if len(spectra) < 2 * _MIN_PIXELS:
        return Split(whole, {}, 0.0)
    rng = np.random.default_rng(seed)
    picked = spectra[at_most(np.arange(len(spectra)), _FIT_PIXELS, rng)]
    reduce = principal_components(picked, int(np.clip(len(picked) // _PIXELS_PER_COLUMN, 1, _MAX_COLUMNS)))
    x = reduce(picked)
    whiten, moments, weight = standardiser(x), Moments(x.shape[1]), np.ones(len(x))
    expanded = moments(whiten(x))
    minimum = max(_MIN_PIXELS, _MIN_SHARE * len(x))
    with one_blas_thread():
        starts = [np.ones((1, len(x)))]
        for restart in range(_RESTARTS):  # whitened starts find a gap that runs across the brightness axis
            starts += k_means_starts(whiten(x) if restart % 2 else x, weight, range(2, max_subclasses + 1), rng)
        fits = sorted(
            fit_mixtures(moments, [Problem(expanded, weight, starts)], progress=progress)[0], key=lambda fit: fit.bic
        )
    parted = [(fit, fit.responsibilities(expanded).argmax(axis=0)) for fit in fits]
    parted = [(fit, part) for fit, part in parted if np.bincount(part, minlength=len(fit)).min() >= minimum]
    bic = dict(sorted({len(fit): fit.bic for fit, _ in reversed(parted)}.items()))
    best, part = parted[0]
    count = len(best)
    if count == 1:
        return Split(whole, bic, 0.0)
    brightness = standardiser(picked)(picked).mean(axis=1)
    rank = np.argsort(np.argsort([-brightness[part == index].mean() for index in range(count)]))
    for block in progress.over(blocks(len(spectra), _BLOCK_PIXELS)):
        whole[block] = rank[best.responsibilities(moments(whiten(reduce(spectra[block])))).argmax(axis=0)]
    return Split(whole, bic, min(_separation(x[part == a], x[part == b]) for a, b in combinations(range(count), 2)))


def _separation(one: np.ndarray, other: np.ndarray) -> float:
    """The Mahalanobis distance between two clusters' means, under their mean covariance."""
    gap = one.mean(axis=0, dtype=float) - other.mean(axis=0, dtype=float)
    spread = np.atleast_2d(np.cov(one.T) + np.cov(other.T)) / 2 + 1e-6 * np.eye(len(gap))
    return float(np.sqrt(gap @ np.linalg.solve(spread, gap)))


def split_classes(
    samples: Samples, names: Sequence[str] = (), *, max_subclasses: int = 2, seed: int = 0, progress: Progress = SILENT
) -> tuple[np.ndarray, dict[str, list[str]]]:
    """Each pixel's subclass, and the new names of each class that is split.

    A class in `names` is split as BIC prefers. With none named, those are split whose subclasses are distinct.
    """
    subclass_of, new_names = np.zeros(len(samples), np.int32), {}
    for name, stage in progress.split(names or samples.classes):
        rows = np.flatnonzero(samples.label == samples.classes.index(name))
        split = split_class(samples.spectra[rows], max_subclasses=max_subclasses, seed=seed, progress=stage)
        count = len(split.sizes)
        if count == 1:
            why = "no split into large enough subclasses lowers the BIC" if split.bic else "it has too few pixels"
            (progress.warn if names else progress.info)(f"“{name}” was not split: {why}.")
        elif not names and not split.distinct:
            progress.info(f"“{name}” was not split: its clusters overlap. To split it anyway, name it in CLASSES.")
        else:
            own = [f"bright {name}", f"dark {name}"] if count == 2 else [f"{name} part {n + 1}" for n in range(count)]
            if taken := {each.casefold() for each in own} & {each.casefold() for each in samples.classes}:
                raise SecondOpinionError(
                    f"“{name}” cannot be split: “{min(taken)}” is already a class. Rename that one."
                )
            subclass_of[rows], new_names[name] = split.part, own
            sizes = listed([f"{each}: {counted(size, 'pixel')}" for each, size in zip(own, split.sizes.tolist())])
            progress.info(
                f"Split “{name}” into {sizes}. BIC fell by {split.bic[1] - split.bic[count]:,.0f}, and they lie "
                f"{split.separation:.1f} standard deviations apart."
            )
    return subclass_of, new_names
