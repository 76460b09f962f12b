"""Continuum removal, which shows mineral absorptions free of brightness and slope."""

from __future__ import annotations

import numpy as np


def remove_continuum(x: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Each of (pixels, bands) spectra over its upper convex hull; NaN where the hull is not positive. `x` ascends."""
    hull = spectra.astype(float)
    band = np.arange(len(x))
    corner = np.zeros(len(spectra), int)
    # Gift wrapping, all spectra at once: from each corner, the next is the band seen at the steepest slope.
    while len(rows := np.flatnonzero(corner < len(x) - 1)):
        at = corner[rows, None]
        run, height = x - x[at], spectra[rows[:, None], at]
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = np.where(band > at, (spectra[rows] - height) / np.maximum(run, 1e-9), -np.inf)
        following = len(x) - 1 - slopes[:, ::-1].argmax(axis=1)[:, None]  # the furthest of equals
        line = height + np.take_along_axis(slopes, following, axis=1) * run
        hull[rows] = np.where((band > at) & (band < following), line, hull[rows])
        corner[rows] = following[:, 0]
    return spectra / np.where(hull > 0, hull, np.nan)
