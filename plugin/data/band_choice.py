"""Bands as the user names them, by number or by wavelength."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..core.errors import SecondOpinionError
from ..core.progress import Progress
from ..core.wording import listed
from .bands import NUMBER, Band
from .stack import Stack

_UNIT = r"nm|[uµμ]m"
_CHOICE = re.compile(rf"({NUMBER})\s*({_UNIT})?(?:\s*(?:-|–|to)\s*({NUMBER})\s*({_UNIT})?)?")


def _named_bands(bands: Sequence[Band], text: str) -> list[int]:
    """The indices that text such as "1-5, 8, 2000-2400 nm" names. Empty text names them all."""
    chosen: set[int] = set()
    for item in filter(None, (item.strip().lower() for item in re.split(r"[,;]|(?<=[\dm])\s+(?=\d)", text))):
        match = _CHOICE.fullmatch(item)
        if not match:
            raise SecondOpinionError(f"Cannot read “{item}” as bands. Write them like this: 1-5, 8, 2000-2400 nm.")
        low, high = sorted((float(match[1]), float(match[3] or match[1])))
        unit = match[4] or match[2]
        if unit:
            factor = 1 if unit == "nm" else 1000
            chosen.update(_by_wavelength(bands, low * factor, high * factor, item))
        elif low < 1 or high > len(bands) or not (low.is_integer() and high.is_integer()):
            raise SecondOpinionError(
                f"“{item}” is not among the band numbers, 1 to {len(bands)}. For wavelengths, add nm or um."
            )
        else:
            chosen.update(range(int(low) - 1, int(high)))
    return sorted(chosen) or list(range(len(bands)))


def _by_wavelength(bands: Sequence[Band], low: float, high: float, item: str) -> list[int]:
    known = {index: band.wavelength for index, band in enumerate(bands) if band.wavelength}
    if not known:
        raise SecondOpinionError(f"The raster states no wavelengths, so “{item}” names no band. Use band numbers.")
    if low == high:
        nearest = min(known, key=lambda index: abs(known[index] - low))
        found = [nearest] if abs(known[nearest] - low) <= 0.05 * low else []
    else:
        found = [index for index, wavelength in known.items() if low - 1e-6 <= wavelength <= high + 1e-6]
    if not found:
        span = f"{min(known.values()):g} to {max(known.values()):g} nm"
        raise SecondOpinionError(f"No band lies at {item}. The raster's bands run from {span}.")
    return found


def with_chosen_bands(stacks: Sequence[Stack], text: str, progress: Progress) -> list[Stack]:
    bands = stacks[0].bands
    for stack in stacks[1:]:
        stack.require_bands(len(bands), stacks[0].name)
    chosen = _named_bands(bands, text)
    bad = [index for index in chosen if any(stack.bands[index].bad for stack in stacks)]
    if len(bad) == len(chosen):
        raise SecondOpinionError("Every chosen band is on the file's bad-band list. Choose other bands.")
    if bad:
        progress.info(f"Bands left out (on the bad-band list): {listed([bands[index].name for index in bad])}.")
    # An alpha band that was not chosen must still hide its pixels.
    wanted = sorted(set(chosen) - set(bad) | {index for index, band in enumerate(bands) if band.alpha})
    return [
        replace(stack, bands=tuple(replace(stack.bands[index], bad=index not in chosen) for index in wanted))
        for stack in stacks
    ]
