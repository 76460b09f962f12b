"""Spectra made ready to plot: on an axis with gaps, in one of three views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from ..core.continuum import remove_continuum

_ENVELOPE = (10, 50, 90)  # percentiles
_FEWEST_HYPERSPECTRAL = 30  # bands
_GAP_STEPS = 4  # in a hyperspectral file, a jump of this many usual steps is a stretch of removed bands
_MIXED_UNITS = 100  # one band varies this many times as much as the usual one, or as little


class SpectrumView(str, Enum):
    VALUES = "Values"
    CONTINUUM = "Continuum removed"
    STANDARDISED = "Standardised"


@dataclass(frozen=True)
class Axis:
    """The bands to plot, from left to right."""

    columns: np.ndarray  # of the spectra
    x: np.ndarray
    stretch: np.ndarray  # bands that share a number are joined by a line
    in_nanometres: bool

    @classmethod
    def of(cls, wavelengths: Sequence[float | None], used: Sequence[int], by_wavelength: bool) -> Axis:
        """`wavelengths` is of all bands, and `used` holds the band of each column of the spectra."""
        x = np.array([wavelength or np.nan for wavelength in wavelengths], float)
        by_wavelength = by_wavelength and np.count_nonzero(~np.isnan(x[list(used)])) > 1
        x = x if by_wavelength else np.arange(1.0, len(x) + 1)
        order = np.argsort(x, kind="stable")[: np.count_nonzero(~np.isnan(x))]
        column = np.full(len(x), -1)
        column[list(used)] = np.arange(len(used))
        x, column = x[order], column[order]
        breaks = column < 0
        if len(x) >= _FEWEST_HYPERSPECTRAL:
            breaks = breaks | (np.diff(x, prepend=x[0]) > _GAP_STEPS * np.median(np.diff(x)))
        return cls(column[column >= 0], x[column >= 0], np.cumsum(breaks)[column >= 0], bool(by_wavelength))

    def between(self, low: float, high: float) -> Axis:
        inside = (self.x >= low) & (self.x <= high)
        return replace(self, columns=self.columns[inside], x=self.x[inside], stretch=self.stretch[inside])


class Spectra:
    def __init__(self, wavelengths: Sequence[float | None], used: Sequence[int], typical: np.ndarray) -> None:
        self._mean, self._scale = typical.mean(axis=0), typical.std(axis=0)
        self._scale[self._scale == 0] = 1
        self._spectral = Axis.of(wavelengths, used, True)
        # Magnetics or elevation have no wavelength, so only the standardised view can show them beside the rest.
        self._all = self._spectral if len(self._spectral.x) == len(used) else Axis.of(wavelengths, used, False)

    @property
    def first_view(self) -> SpectrumView:
        mixed = np.abs(np.log(self._scale / np.median(self._scale))).max() > np.log(_MIXED_UNITS)
        return SpectrumView.STANDARDISED if mixed or self._all is not self._spectral else SpectrumView.VALUES

    def axis(self, view: SpectrumView) -> Axis:
        return self._all if view is SpectrumView.STANDARDISED else self._spectral

    def envelope(self, spectra: np.ndarray, view: SpectrumView, axis: Axis) -> np.ndarray:
        """(3, bands): low, middle and high. The continuum is fitted to the bands of the axis alone."""
        values = spectra[:, axis.columns]
        if view is SpectrumView.CONTINUUM:
            values = remove_continuum(axis.x, values)
        elif view is SpectrumView.STANDARDISED:
            values = (values - self._mean[axis.columns]) / self._scale[axis.columns]
        # By rank, since NaN sorts last and numpy's own nanpercentile loops over the bands.
        last = np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)
        ranks = np.round(np.outer(_ENVELOPE, last) / 100).astype(int)
        return np.take_along_axis(np.sort(values, axis=0), ranks, axis=0)
