"""A classifier's map of a whole scene, with its probabilities and their entropy."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..core.classifier import Classifier
from ..core.metrics import entropy
from ..core.progress import Progress
from .derived import FLOAT_NODATA, Derived, write_derived
from .stack import Stack


@dataclass(frozen=True)
class Legend:
    codes: Mapping[str, int]  # by class name; positive and ascending
    colours: Mapping[str, str]  # as #rrggbb

    def stamp(self, dataset: gdal.Dataset) -> None:
        table, names = gdal.ColorTable(), [""] * (max(self.codes.values()) + 1)
        table.SetColorEntry(0, (0, 0, 0, 0))
        for name, code in self.codes.items():
            table.SetColorEntry(code, (*bytes.fromhex(self.colours[name][1:]), 255))
            names[code] = name
        dataset.GetRasterBand(1).SetColorTable(table)
        dataset.GetRasterBand(1).SetCategoryNames(names)


def write_class_map(
    stack: Stack,
    classifier: Classifier,
    legend: Legend,
    progress: Progress,
    path: Path,
    probability_path: Path | None = None,
    entropy_path: Path | None = None,
) -> dict[str, int]:
    """Returns each class's pixel count. A pixel with no data in any band has none in the outputs."""
    small = max(legend.codes.values()) <= 255
    code = np.array([legend.codes[name] for name in classifier.classes], np.uint8 if small else np.uint16)
    order = np.argsort(code)
    files = [Derived(path, ["Class"], gdal.GDT_Byte if small else gdal.GDT_UInt16, 0, legend.stamp)]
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
            chances = classifier.probabilities(spectra, progress.cancel_only)
            found = chances.argmax(axis=0)
            tables += [chances[order]] if probability_path else []
            tables += [np.clip(entropy(chances) / np.float32(np.log(len(code))), 0, 1)[None]] if entropy_path else []
        counts.append(np.bincount(found, minlength=len(code)))
        return [_spread(code.take(found)[None], known, 0), *(_spread(table, known, FLOAT_NODATA) for table in tables)]

    write_derived(stack, files, compute, progress)
    total = np.sum(counts, axis=0)
    return {classifier.classes[index]: int(total[index]) for index in order}


def _spread(table: np.ndarray, known: np.ndarray, nodata: float) -> np.ndarray:
    if known.all():
        return table
    whole = np.full((len(table), len(known)), nodata, table.dtype)
    whole[:, known] = table
    return whole
