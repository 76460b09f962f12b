"""Finds what the labelled pixels show about the bands: alpha, undeclared fill values, and bands of no use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.errors import SecondOpinionError
from ..core.progress import Progress
from ..core.wording import listed
from .bands import Band
from .stack import Stack, all_zero

_USUAL_FILLS = (-9999.0, -32767.0, -32768.0, -99999.0, -999999.0, -2147483648.0, 32767.0, 65535.0)
# How far outside a band's other values a fill must lie, in units of their range.
_USUAL_GAP = 0.25
_ANY_GAP = 100
_FEWEST_ZERO_BANDS = 3  # with fewer, 0 in every band can well be a measurement
_MOST_MISSING = 0.5


def screen_values(stack: Stack, values: np.ndarray, progress: Progress) -> Stack:
    """Set hidden and fill pixels of a (bands, pixels) table to NaN. Returns a stack that reads them as NaN too."""
    alphas = [index for index, band in enumerate(stack.bands) if band.alpha and _is_alpha(values[index])]
    for index in alphas:
        same_file = [other for other, band in enumerate(stack.bands) if band.raster == stack.bands[index].raster]
        values[np.ix_(np.array(same_file), np.flatnonzero(values[index] == 0))] = np.nan
    bands = []
    filled: dict[float, int] = defaultdict(int)
    for band, layer in zip(progress.over(stack.bands), values):
        fills = _blank_fills(band, layer)
        for fill, count in fills.items():
            filled[fill] = max(filled[fill], count)
        bands.append(replace(band, nodata=band.nodata + tuple(fills)))
    for fill, count in filled.items():
        if count:
            progress.warn(f"“{stack.name}”: {fill:g} is taken as an undeclared NoData value ({count:,} pixels).")
    return replace(stack, bands=tuple(bands), alphas=tuple(stack.bands[index] for index in alphas))


def screen_bands(stack: Stack, values: np.ndarray, progress: Progress) -> list[int]:
    """The indices of the bands worth keeping. A band goes before it can cost most of the pixels."""
    known = np.array([np.count_nonzero(layer == layer) for layer in values])
    alphas = {(band.raster, band.number) for band in stack.alphas}
    kept: list[int] = []
    dropped = defaultdict(list)
    seen: dict[tuple[float, float], list[int]] = defaultdict(list)
    for index, (band, layer) in enumerate(zip(progress.over(stack.bands), values)):
        span = _span(layer)
        if (band.raster, band.number) in alphas:
            dropped["alpha, used as a mask"].append(band.name)
        elif band.bad:
            continue
        elif known[index] <= _MOST_MISSING * known.max():
            dropped["no data under most labels" if known[index] else "no data under the labels"].append(band.name)
        elif span[0] == span[1]:
            dropped["the same value under every label"].append(band.name)
        elif any(np.array_equal(layer, values[other], equal_nan=True) for other in seen[span]):
            dropped["a copy of another band"].append(band.name)
        else:
            seen[span].append(index)
            kept.append(index)
    for why, names in dropped.items():
        progress.warn(f"Bands left out ({why}): {listed(names)}.")
    if not kept:
        raise SecondOpinionError(
            f"“{stack.name}” has no usable band under the labels: {' or '.join(dropped)}. "
            "Check that the labels lie on the imaged ground, and the raster's NoData settings."
        )
    return kept


def keep_bands(stack: Stack, kept: Sequence[int]) -> Stack:
    bands = tuple(stack.bands[index] for index in kept)
    return replace(stack, bands=bands, zero_is_fill=len(bands) >= _FEWEST_ZERO_BANDS)


def usable_pixels(stack: Stack, values: np.ndarray, kept: Sequence[int]) -> np.ndarray:
    """A mask of the pixels that have data in every kept band. `stack` holds only those."""
    usable = np.ones(values.shape[1], bool)
    for index in kept:
        usable &= values[index] == values[index]
    if stack.zero_is_fill:
        zero = np.flatnonzero(values[kept[0]] == np.float32(stack.bands[0].offset))
        usable[zero[all_zero(values[np.ix_(np.array(kept), zero)], stack.bands)]] = False
    return usable


def _is_alpha(layer: np.ndarray) -> bool:
    """GDAL tags the fourth band of any 8-bit GeoTIFF as alpha, even near-infrared. Real alpha is all or nothing."""
    known = layer[layer == layer]
    return not len(known) or bool(np.mean((known == 0) | (known == known.max())) >= 0.9)


def _span(layer: np.ndarray) -> tuple[float, float]:
    return float(np.fmin.reduce(layer, initial=np.nan)), float(np.fmax.reduce(layer, initial=np.nan))


def _blank_fills(band: Band, layer: np.ndarray) -> dict[float, int]:
    """Stored values that mean no data in this band, with how many pixels each blanked."""
    usual = dict(zip(band.scaled(np.array(_USUAL_FILLS, np.float32)).tolist(), _USUAL_FILLS))
    fills = {}
    low, high = _span(layer)
    rough = np.unique(layer[:: max(1, len(layer) // 256)])
    rough_span = _span(rough[(rough > low) & (rough < high)])
    for end in (low, high):
        # The rough look spares an ordinary band two passes over all its pixels.
        if end in usual or _lies_outside(end, rough_span, _ANY_GAP):
            is_end = layer == np.float32(end)
            rest = _span(layer[~is_end])
            if _lies_outside(end, rest, _USUAL_GAP if end in usual else _ANY_GAP):
                layer[is_end] = np.nan
                fills[usual.get(end, (end - band.offset) / band.scale)] = int(is_end.sum())
                low, high = rest
    # Those that no label touches still matter when the whole scene is classified.
    return {stored: 0 for fill, stored in usual.items() if _lies_outside(fill, (low, high), _USUAL_GAP)} | fills


def _lies_outside(value: float, span: tuple[float, float], gap: float) -> bool:
    low, high = span
    return high > low and max(low - value, value - high) > gap * (high - low)
