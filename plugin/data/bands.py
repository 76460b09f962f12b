"""What is known of each band of a raster, and the user's choice among them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from osgeo import gdal

from ..core.errors import SecondOpinionError
from .source import RasterSource

_NUMBER = r"\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_UNIT = r"nm|[uµμ]m"
_CHOICE = re.compile(rf"({_NUMBER})\s*({_UNIT})?(?:\s*(?:-|–|to)\s*({_NUMBER})\s*({_UNIT})?)?")
_FEWEST_NANOMETRES = 100  # a smaller wavelength is in micrometres, whatever the header says


@dataclass(frozen=True)
class Band:
    raster: int  # which raster of the stack
    number: int  # within that raster, from 1
    name: str
    wavelength: float | None = None  # nanometres
    scale: float = 1.0
    offset: float = 0.0
    nodata: tuple[float, ...] = ()  # stored values
    nodata_ranges: tuple[tuple[float, float], ...] = ()  # scaled values
    alpha: bool = False
    bad: bool = False  # on the file's bad-band list, or not chosen by the user

    def scaled(self, stored: np.ndarray) -> np.ndarray:
        """Float32 values as they are read. `stored` is float32, and is changed in place."""
        if (self.scale, self.offset) != (1, 0):
            stored *= np.float32(self.scale)
            stored += np.float32(self.offset)
        return stored


def describe_bands(dataset: gdal.Dataset, source: RasterSource, raster: int) -> list[Band]:
    good = re.findall(_NUMBER, dataset.GetMetadataItem("bbl", "ENVI") or "")
    bands = []
    for number in range(1, dataset.RasterCount + 1):
        band = dataset.GetRasterBand(number)
        if gdal.DataTypeIsComplex(band.DataType):
            raise SecondOpinionError(f"“{source.name}” holds complex numbers. Convert it to amplitude first.")
        nodata = band.GetNoDataValue()
        bands.append(
            Band(
                raster,
                number,
                f"{source.name} band {number}",
                _wavelength(band),
                band.GetScale() or 1.0,
                band.GetOffset() or 0.0,
                () if nodata is None or np.isnan(nodata) or number in source.ignores_nodata else (nodata,),
                source.user_nodata.get(number, ()),
                band.GetColorInterpretation() == gdal.GCI_AlphaBand,
                len(good) == dataset.RasterCount and float(good[number - 1]) == 0,
            )
        )
    return bands


def choose_bands(bands: Sequence[Band], text: str) -> list[int]:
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


def _wavelength(band: gdal.Band) -> float | None:
    stated = {key.lower(): value for key, value in band.GetMetadata().items()}.get("wavelength")
    stated = stated or band.GetMetadataItem("CENTRAL_WAVELENGTH_UM", "IMAGERY")
    number = re.match(_NUMBER, (stated or "").strip())
    if not number:
        return None
    return float(number[0]) * (1000 if float(number[0]) < _FEWEST_NANOMETRES else 1)
