"""Each class's signature, and spectra made ready to plot: on an axis with gaps, in one of three views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from ..core.numerics.groups import look_up, members
from ..core.samples import MAX_SIDE, Samples, place
from ..core.scores import DOUBTFUL

_MAX_SPECTRA = 300
_MAX_EXAMPLES = 6
_STEPS = np.array([-8, -4, -2, -1, 0, 1, 2, 4, 8])
_AROUND = (_STEPS[:, None] * MAX_SIDE + _STEPS).ravel()
_ENVELOPE = (10, 50, 90)  # percentiles
_MIN_HYPERSPECTRAL = 30  # bands
_GAP_STEPS = 4  # in a hyperspectral file, a jump of this many usual steps is a stretch of removed bands
_MIN_FOR_A_SPIKE = 5  # bands
_SPIKE_WINDOW = 9  # bands; a run of up to four can be a spike
_SPIKE = 0.25  # of a spectrum's range: a band that stands this far above its neighbours is a spike
_FENCE = 2  # times the range of most bands: what lies further out is left off the plot
_MIXED_UNITS = 100  # one band varies this many times as much as the usual one, or as little


def remove_continuum(x: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Each of (pixels, bands) spectra over its upper convex hull; NaN where the hull is not positive. `x` ascends."""
    hull = _upper_hull(x, spectra)
    return spectra / np.where(hull > 0, hull, np.nan)


def without_spikes(spectra: np.ndarray) -> np.ndarray:
    """Of narrow bands. One noisy band would otherwise lift the whole continuum."""
    smooth = median_filter(spectra, (1, _SPIKE_WINDOW), mode="mirror")
    return np.where(spectra - smooth > _SPIKE * np.ptp(smooth, axis=1, keepdims=True), smooth, spectra)


def plotted_range(envelopes: Sequence[np.ndarray]) -> tuple[float, float]:
    """The lowest and highest value of (rows, bands) tables, less the few bands that would flatten all the others."""
    values = np.concatenate(envelopes)
    lows, highs = (each[np.isfinite(each)] for each in (np.fmin.reduce(values), np.fmax.reduce(values)))
    if not len(lows):
        return 0.0, 1.0
    if len(lows) >= _MIN_HYPERSPECTRAL:
        smooth = median_filter(np.array([lows, highs]), (1, _SPIKE_WINDOW), mode="mirror")
        reach = _SPIKE * np.ptp(smooth) or np.inf
        low, high = min(smooth.min() - reach, 0), smooth.max() + reach  # an absorption is never cut off, however narrow
    else:
        few = 0 if len(lows) < _MIN_FOR_A_SPIKE else max(1, len(lows) // 10)
        low, high = np.sort(lows)[few], np.sort(highs)[-1 - few]
        reach = _FENCE * (high - low) or np.inf
        low, high = low - reach, high + reach
    return float(lows[lows >= low].min()), float(highs[highs <= high].max())


def _upper_hull(x: np.ndarray, spectra: np.ndarray) -> np.ndarray:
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
    return hull


class Pixels(NamedTuple):
    """Some pixels of one scene, labelled or not."""

    scene: int
    row: np.ndarray
    col: np.ndarray
    spectra: np.ndarray  # of few enough of them to plot

    @classmethod
    def of(cls, samples: Samples, rows: np.ndarray) -> Pixels:
        return cls(int(samples.scene[rows[0]]), samples.row[rows], samples.col[rows], samples.spectra[spread(rows)])


@dataclass(frozen=True)
class ClassSignature:
    spectra: np.ndarray  # (pixels, bands) spread over the class's trusted pixels
    median: np.ndarray  # (bands,)
    examples: np.ndarray  # rows, the most typical first, each from another feature


def spread(rows: np.ndarray) -> np.ndarray:
    """Few enough to plot at once, from all over."""
    return rows[:: -(-len(rows) // _MAX_SPECTRA)]


def signatures(samples: Samples, confidence: np.ndarray, among: np.ndarray) -> dict[str, ClassSignature]:
    """Of the rows that the mask `among` picks."""
    places = place(samples.row, samples.col, samples.scene)
    trusted = among & ~(confidence < DOUBTFUL)  # also where it was not assessed
    found = {}
    for name, own in zip(samples.classes, members(samples.label)):
        own = own[trusted[own]] if trusted[own].any() else own[among[own]]
        if not len(own):
            continue
        rows = spread(own)
        spectra = samples.spectra[rows]
        median = np.median(spectra, axis=0)
        distance = _distances(spectra, median, spectra.std(axis=0))
        # A chip shows a pixel's surroundings, so one well inside its polygon is better than one at the edge.
        near, labelled = look_up(places, places[rows, None] + _AROUND)
        alike = labelled & (samples.label[near] == samples.label[rows, None]) & trusted[near]
        best = rows[np.lexsort((distance, -alike.sum(axis=1), distance > np.median(distance)))]
        firsts = np.sort(np.unique(samples.feature[best], return_index=True)[1])[:_MAX_EXAMPLES]
        found[name] = ClassSignature(spectra, median, best[firsts])
    return found


def nearest_classes(spectra: np.ndarray, among: dict[str, ClassSignature]) -> list[str]:
    """All the classes, first that whose median is nearest to the median of these spectra."""
    if not among:
        return []
    medians = np.array([each.median for each in among.values()])
    scale = np.sqrt(np.mean([each.spectra.var(axis=0) for each in among.values()], axis=0))
    order = np.argsort(_distances(medians, np.median(spectra, axis=0), scale), kind="stable")
    return np.array(list(among), object)[order].tolist()


def _distances(spectra: np.ndarray, to: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.square((spectra - to) / np.where(scale > 0, scale, 1)).sum(axis=1)


class SpectrumView(str, Enum):
    VALUES = "values"
    CONTINUUM = "continuum"
    STANDARDISED = "standardised"


@dataclass(frozen=True)
class Axis:
    """The bands to plot, from left to right."""

    columns: np.ndarray  # of the spectra
    x: np.ndarray
    stretch: np.ndarray  # bands that share a number are joined by a line
    in_nanometres: bool
    unused: np.ndarray  # (spans, 2): the left and right of each run of bands that is left out or missing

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
        breaks, step = column < 0, np.median(np.diff(x)) if len(x) > 1 else 1
        if len(x) >= _MIN_HYPERSPECTRAL:
            breaks = breaks | (np.diff(x, prepend=x[0]) > _GAP_STEPS * step)
        shown, stretch = x[column >= 0], np.cumsum(breaks)[column >= 0]
        ends = np.flatnonzero(np.diff(stretch))
        margin = np.minimum(step / 2, (shown[ends + 1] - shown[ends]) / 4)
        unused = np.c_[shown[ends] + margin, shown[ends + 1] - margin]
        return cls(column[column >= 0], shown, stretch, bool(by_wavelength), unused)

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

    @property
    def has_continuum(self) -> bool:
        """A stack of bands in different units is not a spectrum."""
        return self._spectral.in_nanometres or self.first_view is SpectrumView.VALUES

    def axis(self, view: SpectrumView) -> Axis:
        return self._all if view is SpectrumView.STANDARDISED else self._spectral

    def envelope(self, spectra: np.ndarray, view: SpectrumView, axis: Axis) -> np.ndarray:
        """(3, bands): low, middle and high. The continuum is fitted to the bands of the axis alone."""
        values = spectra[:, axis.columns]
        if view is SpectrumView.CONTINUUM:
            if len(order := self._spectral.columns) >= _MIN_HYPERSPECTRAL:
                values = without_spikes(spectra[:, order])[:, np.isin(order, axis.columns)]
            values = remove_continuum(axis.x, values)
        elif view is SpectrumView.STANDARDISED:
            values = (values - self._mean[axis.columns]) / self._scale[axis.columns]
        # By rank, since NaN sorts last and numpy's own nanpercentile loops over the bands.
        last = np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)
        ranks = np.round(np.outer(_ENVELOPE, last) / 100).astype(int)
        return np.take_along_axis(np.sort(values, axis=0), ranks, axis=0)
