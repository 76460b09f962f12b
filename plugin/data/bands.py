"""What is known of each band of a raster."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from osgeo import gdal

from ..core.errors import SecondOpinionError
from .source import RasterSource

NUMBER = r"\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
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
    good = re.findall(NUMBER, dataset.GetMetadataItem("bbl", "ENVI") or "")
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


def _wavelength(band: gdal.Band) -> float | None:
    stated = {key.lower(): value for key, value in band.GetMetadata().items()}.get("wavelength")
    stated = stated or band.GetMetadataItem("CENTRAL_WAVELENGTH_UM", "IMAGERY")
    number = re.match(NUMBER, (stated or "").strip())
    if not number:
        return None
    return float(number[0]) * (1000 if float(number[0]) < _FEWEST_NANOMETRES else 1)
