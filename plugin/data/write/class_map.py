"""A classifier's map of a whole scene, with its probabilities and their entropy."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array

from ...core.detectors.query_strategies import entropy
from ...core.learning.classifier import Classifier
from ...core.progress import Progress
from ..grid import Grid
from ..read.stack import Stack
from .geotiff import FLOAT_NODATA, Derived, new_geotiff, write_derived
from .sparse import write_pixels


@dataclass(frozen=True)
class Legend:
    codes: Mapping[str, int]  # by class name; ascending
    colours: Mapping[str, str]  # as #rrggbb

    @property
    def storage(self) -> tuple[np.dtype, int]:
        """The smallest type that holds the codes, and a NoData value that is none of them: 0 if that is free."""
        codes = set(self.codes.values())
        for kind in (np.uint8, np.uint16, np.int32, np.uint32):
            limits = np.iinfo(kind)
            free = [value for value in (0, limits.max) if value not in codes]
            if free and limits.min <= min(codes) and max(codes) <= limits.max:
                return np.dtype(kind), free[0]
        return np.dtype(np.float64), 0 if 0 not in codes else min(codes) - 1

    def stamp(self, dataset: gdal.Dataset) -> None:
        band, (kind, nodata) = dataset.GetRasterBand(1), self.storage
        if kind.itemsize > 2:  # too many entries for a colour table
            band.SetDefaultRAT(self._attribute_table())
            return
        table, names = gdal.ColorTable(), [""] * (max(self.codes.values()) + 1)
        table.SetColorEntry(nodata, (0, 0, 0, 0))
        for name, code in self.codes.items():
            table.SetColorEntry(code, (*bytes.fromhex(self.colours[name][1:]), 255))
            names[code] = name
        band.SetColorTable(table)
        band.SetCategoryNames(names)

    def _attribute_table(self) -> gdal.RasterAttributeTable:
        table = gdal.RasterAttributeTable()
        table.CreateColumn("Value", gdal.GFT_Real, gdal.GFU_MinMax)
        table.CreateColumn("Class", gdal.GFT_String, gdal.GFU_Name)
        for row, (name, code) in enumerate(self.codes.items()):
            table.SetValueAsDouble(row, 0, float(code))
            table.SetValueAsString(row, 1, name)
        return table


def write_labelled_classes(
    path: Path, grid: Grid, row: np.ndarray, col: np.ndarray, codes: np.ndarray, legend: Legend, progress: Progress
) -> None:
    """A class raster that has values only at these pixels."""
    kind, nodata = legend.storage
    with new_geotiff(path, grid, 1, gdal_array.NumericTypeCodeToGDALTypeCode(kind.type), nodata) as dataset:
        legend.stamp(dataset)
        write_pixels(dataset, row, col, codes, progress)


def write_class_map(
    stack: Stack,
    classifier: Classifier,
    legend: Legend,
    path: Path,
    *,
    probability_path: Path | None,
    entropy_path: Path | None,
    progress: Progress,
) -> int:
    """Returns the number of pixels classified. A pixel with no data in any band has none in the outputs."""
    kind, nodata = legend.storage
    code = np.array([legend.codes[name] for name in classifier.classes], kind)
    order = np.argsort(code)
    files = [Derived(path, ["Class"], gdal_array.NumericTypeCodeToGDALTypeCode(kind.type), nodata, legend.stamp)]
    files += [Derived(probability_path, [classifier.classes[index] for index in order])] if probability_path else []
    files += [Derived(entropy_path, ["Entropy, from 0 (sure) to 1"])] if entropy_path else []
    counts = []

    def compute(values: np.ndarray) -> list[np.ndarray]:
        known = ~np.isnan(values.max(axis=0))
        spectra = (values if known.all() else values.compress(known, axis=1)).T
        tables = []
        if len(files) == 1:
            found = classifier.predict(spectra, progress.cancel_only)
        else:
            probabilities = classifier.probabilities(spectra, progress.cancel_only)
            found = probabilities.argmax(axis=0)
            tables += [probabilities[order]] if probability_path else []
            tables += (
                [np.clip(entropy(probabilities) / np.float32(np.log(len(code))), 0, 1)[None]] if entropy_path else []
            )
        counts.append(np.bincount(found, minlength=len(code)))
        return [
            _spread(code.take(found)[None], known, nodata),
            *(_spread(table, known, FLOAT_NODATA) for table in tables),
        ]

    write_derived(stack, files, compute, progress)
    total = np.sum(counts, axis=0)
    by_class = ", ".join(f"{classifier.classes[each]} (code {int(code[each])}): {total[each]:,}" for each in order)
    progress.info(f"Classified {total.sum():,} pixels of “{stack.name}”. {by_class}.")
    return int(total.sum())


def _spread(table: np.ndarray, known: np.ndarray, nodata: float) -> np.ndarray:
    if known.all():
        return table
    whole = np.full((len(table), len(known)), nodata, table.dtype)
    whole[:, known] = table
    return whole
