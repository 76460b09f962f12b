"""What is known of each band of a raster, from wherever real products state it."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from ...core.errors import SecondOpinionError
from ..gdal_calls import decoded
from ..scenes import RasterSource

NUMBER = r"\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"

# Keys as `_plain` spells them. The first that a band has is taken.
_NAME_KEYS = ("bandname", "description", "name", "bandnames")
_WAVELENGTH_KEYS = ("wavelength", "centerwavelength", "centralwavelength", "netcdfdimwavelength")
_UNIT_KEYS = ("wavelengthunits", "wavelengthunit")
_GOOD_KEYS = ("bbl", "badbandmultiplier", "enmapboxbadbandmultiplier", "goodwavelength")
_NOT_ITEMS = ("IMAGE_STRUCTURE", "SUBDATASETS", "DERIVED_SUBDATASETS", "RPC", "GEOLOCATION", "COLOR_PROFILE")

_NANO, _MICRO = r"nm|nanomet(?:er|re)s?", r"[uµμ]m|micromet(?:er|re)s?|microns?"
_NANOMETRES_IN = {
    f"{_NANO}|{_MICRO}|unknown|": 0,  # the size tells which of the two, whatever the header says
    r"angstroms?|å": 0.1,
    r"mm|millimet(?:er|re)s?": 1e6,
    r"cm|centimet(?:er|re)s?": 1e7,
    r"m|met(?:er|re)s?": 1e9,
}
_MIN_NANOMETRES = 100
_MAX_BRIEF_LETTERS = 24
_OPTICAL = 200, 20_000  # nanometres
_DECIMAL = r"(?:(?<![a-z\d,])\d+,\d+|\d+(?:\.\d*)?)"
_IN_NAME = re.compile(rf"({_DECIMAL})(?:\s*[-–]\s*({_DECIMAL}))?[\s_]*(?:{_NANO}|{_MICRO})(?![a-z])", re.IGNORECASE)
Span = tuple[float, float]  # the lowest and the highest


class BandMetadata(NamedTuple):
    name: str  # empty where the file gives none
    wavelength: float | None  # nanometres
    bad: bool


def band_metadata(dataset: gdal.Dataset, path: str) -> list[BandMetadata]:
    """A band's own metadata comes before the dataset's lists, which a subset of the bands may have inherited."""
    count = dataset.RasterCount
    shared = _items(dataset)
    lists = {key: _listed(shared.get(key, "")) for key in ("bandnames", *_WAVELENGTH_KEYS, *_GOOD_KEYS)}
    lists = {key: values for key, values in lists.items() if len(values) == count}
    names, stated, units, bad = [], [], [], []
    for index, sidecar in enumerate(_stac_bands(path, count)):
        band = dataset.GetRasterBand(index + 1)
        own = _items(band)
        places = sidecar, own, {key: values[index] for key, values in lists.items()}
        names.append(decoded(band.GetDescription()).strip() or _first(_NAME_KEYS, *places))
        stated.append(
            _first((*_WAVELENGTH_KEYS, "centralwavelengthum"), *places) or _middle(own) or _in_name(names[-1])
        )
        units.append(_first(_UNIT_KEYS, sidecar, own, shared))
        bad.append(_number(_first(_GOOD_KEYS, *places)) == 0)
    return list(map(BandMetadata, names, _wavelengths(stated, units), bad))


def without_wavelength(name: str) -> str:
    return re.sub(r"\(\s*\)|,?\s*central wavelength", "", _IN_NAME.sub("", name)).strip(" _,:")


def _items(owner: gdal.MajorObject) -> dict[str, str]:
    """The metadata of all domains, the default one first."""
    found: dict[str, str] = {}
    for domain in sorted(owner.GetMetadataDomainList() or ()):
        if domain not in _NOT_ITEMS and ":" not in domain:  # such as xml:XMP
            for item in owner.GetMetadata_List(domain) or ():
                key, _, value = decoded(item).partition("=")
                found.setdefault(_plain(key), value.strip())
    return found


def _stac_bands(path: str, count: int) -> list[dict[str, str]]:
    """The EnMAP-Box keeps edited band properties in a STAC file beside the raster."""
    file = Path(f"{path}.stac.json")
    if not file.is_file():
        return [{}] * count
    try:
        bands = json.loads(file.read_bytes())["properties"].get("eo:bands", ())
        found = [{_plain(key): str(value) for key, value in band.items() if value is not None} for band in bands]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise SecondOpinionError(f"Cannot read the band properties in “{file.name}”. Correct or remove it.") from None
    units = [{"wavelengthunits": "um"} if "centerwavelength" in band else {} for band in found]
    return [band | unit for band, unit in zip(found, units)] if len(found) == count else [{}] * count


def _plain(key: str) -> str:
    return re.sub("[^a-z]", "", key.lower()).replace("wavelengths", "wavelength")


def _listed(text: str) -> list[str]:
    return [item.strip(" '\"\n") for item in text.strip("{}[] \n").split(",")] if text else []


def _first(keys: Sequence[str], *places: Mapping[str, str]) -> str:
    return next((place[key] for place in places for key in keys if place.get(key)), "")


def _number(text: str) -> float | None:
    match = re.match(NUMBER, text)
    return float(match[0]) if match else None


def _middle(items: Mapping[str, str]) -> str:
    """ArcGIS states the two ends of a band."""
    low, high = (_number(items.get(key, "")) for key in ("wavelengthmin", "wavelengthmax"))
    return str((low + high) / 2) if low and high else ""


def _wavelengths(stated: Sequence[str], units: Sequence[str]) -> list[float | None]:
    """None for an index, a wavenumber, a frequency or a date, all of which ENVI keeps as the wavelength."""
    numbers = [_number(text) for text in stated]
    units = [(re.sub(NUMBER, "", text, count=1).strip() or unit).lower() for text, unit in zip(stated, units)]
    known = [number for number in numbers if number is not None]
    counted = len(known) > 1 and all(a.is_integer() and b == a + 1 for a, b in zip(known, known[1:]))
    if counted and (known[0] < _MIN_NANOMETRES or not any(re.fullmatch(_NANO, unit) for unit in units)):
        return [None] * len(stated)
    found: list[float | None] = []
    for number, unit in zip(numbers, units):
        factor = next((factor for word, factor in _NANOMETRES_IN.items() if re.fullmatch(word, unit)), None)
        found.append(None if not number or factor is None else number * factor or _optical(number))
    return found


def _optical(number: float) -> float | None:
    nanometres = number * (1000 if number < _MIN_NANOMETRES else 1)
    return nanometres if _OPTICAL[0] <= nanometres <= _OPTICAL[1] else None


def _in_name(name: str) -> str:
    """As in "band 1 (418.24 Nanometers)" or "Red 630-690 nm"."""
    match = _IN_NAME.search(name)
    if not match:
        return ""
    high = float((match[2] or match[1]).replace(",", "."))
    low = float(match[1].replace(",", "."))
    return f"{(low + high) / 2 if high / 2 < low <= high else high} nm"  # "band 3 - 560 nm" is no range


@dataclass(frozen=True)
class Band:
    raster: int  # which raster of the stack
    number: int  # within that raster, from 1
    name: str  # for messages
    wavelength: float | None = None  # nanometres
    scale: float = 1.0
    offset: float = 0.0
    nodata: tuple[float, ...] = ()  # stored values
    nodata_ranges: tuple[Span, ...] = ()  # scaled values
    alpha: bool = False
    bad: bool = False  # on the file's bad-band list, or not chosen by the user
    description: str = ""  # its name in the file
    data_type: int = gdal.GDT_Float32

    @property
    def short_name(self) -> str:
        return _short_name(self.description)

    @property
    def title(self) -> str:
        return f"{self.name} ({self.wavelength:g} nm)" if self.wavelength else self.name

    def scaled(self, stored: np.ndarray) -> np.ndarray:
        """Float values as they are read. `stored` is changed in place."""
        if (self.scale, self.offset) != (1, 0):
            stored *= stored.dtype.type(self.scale)
            stored += stored.dtype.type(self.offset)
        return stored

    def in_nodata_ranges(self, scaled: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """`slack` allows for rounding, as a share of the value."""
        hidden = np.zeros(scaled.shape, bool)
        for ends in self.nodata_ranges:
            low, high = (end if np.isinf(end) else end + side * slack * abs(end) for side, end in zip((-1, 1), ends))
            hidden |= (scaled >= low) & (scaled <= high)
        return hidden


def brief_names(bands: Sequence[Band]) -> tuple[str, ...]:
    """For each band, as few words as tell it from the others."""
    choices = [
        (
            band.short_name if len(band.short_name) <= _MAX_BRIEF_LETTERS else "",
            f"{band.wavelength:.0f} nm" if band.wavelength else "",
            "" if band.raster else f"band {band.number}",
        )
        for band in bands
    ]
    uses = Counter(name for names in choices for name in set(names) if name)
    return tuple(next((name for name in names if uses[name] == 1), band.name) for band, names in zip(bands, choices))


def describe_bands(dataset: gdal.Dataset, source: RasterSource, raster: int) -> list[Band]:
    bands = []
    for number, (description, wavelength, bad) in enumerate(band_metadata(dataset, source.path), 1):
        band = dataset.GetRasterBand(number)
        if gdal.DataTypeIsComplex(band.DataType):
            raise SecondOpinionError(f"“{source.name}” holds complex numbers. Convert it to amplitude first.")
        nodata, short_name = band.GetNoDataValue(), _short_name(description)
        bands.append(
            Band(
                raster=raster,
                number=number,
                name=f"{source.name} band {number}" + (f" ({short_name})" if short_name else ""),
                wavelength=wavelength,
                scale=band.GetScale() or 1.0,
                offset=band.GetOffset() or 0.0,
                nodata=() if nodata is None or nodata != nodata or number in source.ignores_nodata else (nodata,),
                nodata_ranges=source.user_nodata.get(number, ()),
                alpha=band.GetColorInterpretation() == gdal.GCI_AlphaBand,
                bad=bad,
                description=description,
                data_type=band.DataType,
            )
        )
    return bands


def _short_name(description: str) -> str:
    """Empty where it says no more than the band's number and wavelength."""
    name = without_wavelength(description)
    return "" if re.fullmatch(r"(band|layer)?[\s_]*[\d.]*", name, re.IGNORECASE) else name
