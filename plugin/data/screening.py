"""Finds what the labelled pixels show about the bands: alpha, undeclared fill values, and bands of no use.

Tables are (pixels, bands), and can be gigabytes, so they are changed in place and never copied.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.errors import SecondOpinionError
from ..core.progress import Progress
from ..core.threads import blocks
from ..core.wording import listed
from .bands import Band
from .stack import Stack, all_zero

Span = tuple[float, float]

_USUAL_FILLS = (-9999.0, -32767.0, -32768.0, -99999.0, -999999.0, -2147483648.0, 32767.0, 65535.0)
# How far outside a band's other values a fill must lie, in units of their range.
_USUAL_GAP = 0.25
_ANY_GAP = 1_000  # a noisy band's spikes reach past 100
_FEWEST_ZERO_BANDS = 3  # with fewer, 0 in every band can well be a measurement
_MOST_MISSING = 0.5
_ROUGH_PIXELS = 256
_BLOCK_VALUES = 1 << 19


def screen_values(stack: Stack, values: np.ndarray, progress: Progress) -> Stack:
    """Set hidden and fill pixels to NaN. Returns a stack that reads them as NaN too."""
    alphas = [index for index, band in enumerate(stack.bands) if band.alpha and _is_alpha(values[:, index])]
    for index in alphas:
        same_file = np.array([band.raster == stack.bands[index].raster for band in stack.bands])
        values[np.ix_(values[:, index] == 0, same_file)] = np.nan
    spans, _ = _survey(values, progress.part(0, 0.5))
    bands = []
    filled: dict[float, int] = defaultdict(int)
    for band, layer, span in zip(progress.part(0.5, 1).over(stack.bands), values.T, spans):
        fills = _blank_fills(band, layer, span)
        for fill, count in fills.items():
            filled[fill] = max(filled[fill], count)
        bands.append(replace(band, nodata=band.nodata + tuple(fills)))
    for fill, count in filled.items():
        if count:
            progress.warn(f"“{stack.name}”: {fill:g} is taken as an undeclared NoData value ({count:,} pixels).")
    return replace(stack, bands=tuple(bands), alphas=tuple(stack.bands[index] for index in alphas))


def screen_bands(stack: Stack, values: np.ndarray, progress: Progress) -> list[int]:
    """The indices of the bands worth keeping. A band goes before it can cost most of the pixels."""
    spans, known = _survey(values, progress)
    alphas = {(band.raster, band.number) for band in stack.alphas}
    rough = values[:: max(1, len(values) // _ROUGH_PIXELS)]
    kept: list[int] = []
    dropped = defaultdict(list)
    alike: dict[bytes, list[int]] = defaultdict(list)
    for index, (band, (low, high)) in enumerate(zip(stack.bands, spans)):
        earlier = alike[rough[:, index].tobytes()]
        if (band.raster, band.number) in alphas:
            dropped["alpha, used as a mask"].append(band.name)
        elif band.bad:
            continue
        elif known[index] <= _MOST_MISSING * known.max():
            dropped["no data under most labels" if known[index] else "no data under the labels"].append(band.name)
        elif low == high:
            dropped["the same value under every label"].append(band.name)
        elif any(np.array_equal(values[:, index], values[:, other], equal_nan=True) for other in earlier):
            dropped["a copy of another band"].append(band.name)
        else:
            earlier.append(index)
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
    has_true_black = len(bands) == _FEWEST_ZERO_BANDS and bool(stack.alphas)  # a colour picture with a mask of its own
    return replace(stack, bands=bands, zero_is_fill=len(bands) >= _FEWEST_ZERO_BANDS and not has_true_black)


def pack(stack: Stack, values: np.ndarray, kept: Sequence[int], progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """The kept bands of the pixels that have data in all of them, in the memory of `values`; and a mask of those."""
    usable = np.ones(len(values), bool)
    packed = values.reshape(-1)[: len(values) * len(kept)].reshape(-1, len(kept))
    end = 0
    for block in progress.over(_blocks(values)):
        rows = values[block] if len(kept) == values.shape[1] else values[block][:, kept]
        usable[block][np.flatnonzero(np.isnan(rows)) // len(kept)] = False
        if stack.zero_is_fill:
            usable[block][all_zero(rows.T, stack.bands)] = False
        rows = rows if usable[block].all() else rows[usable[block]]
        packed[end : end + len(rows)] = rows
        end += len(rows)
    return packed[:end], usable


def _blocks(values: np.ndarray) -> list[slice]:
    return blocks(len(values), max(1, _BLOCK_VALUES // values.shape[1]))


def _survey(values: np.ndarray, progress: Progress) -> tuple[list[Span], np.ndarray]:
    """Each band's lowest and highest value, and how many values it has."""
    low, high = np.full((2, values.shape[1]), np.nan)
    known = np.full(values.shape[1], len(values))
    for block in progress.over(_blocks(values)):
        layers = np.ascontiguousarray(values[block].T)
        low, high = np.fmin(low, np.fmin.reduce(layers, axis=1)), np.fmax(high, np.fmax.reduce(layers, axis=1))
        if (missing := np.isnan(layers)).any():
            known -= missing.sum(axis=1)
    return list(zip(low.tolist(), high.tolist())), known


def _is_alpha(layer: np.ndarray) -> bool:
    """GDAL tags the fourth band of any 8-bit GeoTIFF as alpha, even near-infrared. Real alpha is all or nothing."""
    known = layer[~np.isnan(layer)]
    return not len(known) or bool(np.mean((known == 0) | (known == known.max())) >= 0.9)


def _span(layer: np.ndarray) -> Span:
    return float(np.fmin.reduce(layer, initial=np.nan)), float(np.fmax.reduce(layer, initial=np.nan))


def _blank_fills(band: Band, layer: np.ndarray, span: Span) -> dict[float, int]:
    """Stored values that mean no data in this band, with how many pixels each blanked."""
    usual = dict(zip(band.scaled(np.array(_USUAL_FILLS, np.float32)).tolist(), _USUAL_FILLS))
    rough = layer[:: max(1, len(layer) // _ROUGH_PIXELS)]
    rough_span = _span(rough[(rough > span[0]) & (rough < span[1]) & ~np.isin(rough, list(usual))])
    fills = {}
    ends = list(span)
    while ends:
        end = ends.pop()
        # The rough look spares an ordinary band two passes over all its pixels.
        if end in usual or _is_fill(end, rough_span, False):
            is_end = layer == np.float32(end)
            rest = _span(layer[~is_end])
            if _is_fill(end, rough_span if rest[0] in usual else rest, end in usual):
                layer[is_end] = np.nan
                fills[usual.get(end, (end - band.offset) / band.scale)] = int(is_end.sum())
                span, ends = rest, list(rest)
    # Those that no label touches still matter when the whole scene is classified.
    return {stored: 0 for fill, stored in usual.items() if _is_fill(fill, span, True)} | fills


def _is_fill(value: float, others: Span, usual: bool) -> bool:
    low, high = others
    gap = max(low - value, value - high)
    return high > low and (gap > (_USUAL_GAP if usual else _ANY_GAP) * (high - low) or (usual and value < 0 <= low))
