"""A classifier's map of a whole scene, with its probabilities, their entropy, and the pixels like no label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from osgeo import gdal, gdal_array

from ...core.detectors.query_strategies import entropy
from ...core.imagery import Imagery, KeptWindow
from ...core.learning.map_model import MapModel
from ...core.learning.spatial_forest import Components, SpatialForest
from ...core.numerics.threads import blocks
from ...core.progress import Progress
from ...core.samples import place
from ..grid import Window
from ..pixel_area import PixelArea
from ..read.class_counts import PREVIEW_SIDE, ClassCounts
from ..read.stack import Stack
from ..sampling.surroundings import StackImagery
from ..training_record import TrainingRecord
from .class_legend import Legend
from .generalise import IndexRaster
from .geotiff import FLOAT_NODATA, Derived, write_derived

UNLIKE_NODATA = 255
_TILE = 128
_NOVELTY_SAMPLE = 20_000  # pixels, from which the share that is like no label is estimated


@dataclass(frozen=True)
class MapFiles:
    classes: Path
    probability: Path | None = None
    entropy: Path | None = None
    unlike: Path | None = None


class WrittenMap(NamedTuple):
    counts: ClassCounts
    unlike: float  # the share that is like no label
    unsieved: Counter[str]  # each class's pixels before the minimum mapping unit; empty without an index raster


@dataclass(frozen=True)
class SceneMapper:
    """Classifies one scene. A pixel with no data in any band has none in the outputs."""

    model: MapModel
    legend: Legend
    stack: Stack
    scene: int
    hidden: Callable[[np.ndarray], np.ndarray] | None  # the mask, which keeps clouds out of their neighbours' means
    record: TrainingRecord

    def write(self, files: MapFiles, index: IndexRaster | None, progress: Progress) -> WrittenMap:
        """With `index`, the classes pass through that."""
        classifier, (kind, nodata) = self.model.classifier, self.legend.storage
        code = np.array([nodata, *(self.legend.codes[name] for name in classifier.classes)], kind)
        order, tally = np.argsort(code[1:]), _Tally(self.stack, code[1:])
        final = Derived(
            files.classes, ["Class"], gdal_array.NumericTypeCodeToGDALTypeCode(kind.type), nodata, self._stamp
        )
        outputs = [index.file if index else final]
        if files.probability:
            outputs.append(Derived(files.probability, [classifier.classes[each] for each in order]))
        if files.entropy:
            outputs.append(Derived(files.entropy, ["Entropy, from 0 (sure) to 1"]))
        if files.unlike:
            outputs.append(Derived(files.unlike, ["Like no training label"], gdal.GDT_Byte, UNLIKE_NODATA))
        grid, novel, unsieved = self.stack.grid, [], []
        step = 1 if files.unlike else max(1, int((grid.width * grid.height / _NOVELTY_SAMPLE) ** 0.5))
        reach = margin = 0
        if isinstance(classifier, SpatialForest):
            reach = classifier.margin(self.scene)
            margin = 0 if isinstance(classifier.features.imagery, Components) else reach

        def encoded(window: Window, number: np.ndarray) -> np.ndarray:
            tally.add(window, number)
            return code.take(number)

        def compute(window: Window) -> list[np.ndarray]:
            top, left = window.row - margin, window.col - margin
            size = window.height + 2 * margin, window.width + 2 * margin
            around = self._imagery.read(self.scene, top, left, *size)
            values = around[:, margin : margin + window.height, margin : margin + window.width]
            known = ~np.isnan(values.max(axis=0))
            number, shares = self._classify(around, window, known, bool(files.probability or files.entropy), progress)
            tables = [number if index else encoded(window, number)]
            if index:
                unsieved.append(np.bincount(number.ravel(), minlength=len(code))[1:])
            if files.probability:
                tables.append(_spread(shares[order], known, FLOAT_NODATA))
            if files.entropy:
                doubt = np.clip(entropy(shares) / np.float32(np.log(len(order))), 0, 1)
                tables.append(_spread(doubt[None], known, FLOAT_NODATA))
            lattice = np.s_[..., -window.row % step :: step, -window.col % step :: step]
            unlike = self.model.novelty(values[lattice][:, known[lattice]].T, progress.cancel_only)
            novel.append((np.count_nonzero(unlike), len(unlike)))
            return tables + ([_spread(unlike[None].astype(np.uint8), known, UNLIKE_NODATA)] if files.unlike else [])

        write_derived(self.stack, outputs, compute, progress.part(0, 0.8 if index else 1), reach)
        if index:
            index.sieve(progress.part(0.8, 0.95))
            write_derived(self.stack, [final], lambda each: [encoded(each, index.read(each))], progress.part(0.95, 1))
        flagged, asked = np.sum(novel, axis=0)
        pixels = Counter(dict(zip(classifier.classes, map(int, map(sum, zip(*unsieved))))))
        return WrittenMap(tally.counts, float(flagged / max(asked, 1)), pixels)

    def _stamp(self, dataset: gdal.Dataset) -> None:
        self.legend.stamp(dataset)
        self.record.stamp(dataset)

    def _classify(
        self, around: np.ndarray, window: Window, known: np.ndarray, with_shares: bool, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's class counted from 1, or 0; and, if wanted, the (classes, known pixels) probabilities."""
        classifier, progress = self.model.classifier, progress.cancel_only
        number = np.zeros(known.shape, np.uint16)
        if isinstance(classifier, SpatialForest):
            table = self._spatial(classifier, around, window, known, progress).reshape(known.size, -1)
            shares = (table if known.all() else table[known.ravel()]).T
        else:
            values = around.reshape(len(around), -1)
            spectra = (values if known.all() else values.compress(known.ravel(), axis=1)).T
            if not with_shares:
                number[known] = classifier.predict(spectra, progress) + 1
                return number, np.empty((0, 0))
            shares = classifier.probabilities(spectra, progress)
        number[known] = shares.argmax(axis=0) + 1
        return number, shares

    def _spatial(
        self, forest: SpatialForest, around: np.ndarray, window: Window, known: np.ndarray, progress: Progress
    ) -> np.ndarray:
        """(rows, columns, classes)"""
        margin = (around.shape[1] - window.height) // 2
        cube, shares = around[:, margin:, margin:], np.empty((*known.shape, len(forest.classes)), np.float32)
        for which, imagery in self._neighbours(forest, around, window, known):
            for down, across in product(blocks(window.height, _TILE), blocks(window.width, _TILE)):
                progress.stop_if_cancelled()
                if (own := which[down, across]).any():
                    row, col = np.nonzero(own)
                    where = self.scene, row + window.row + down.start, col + window.col + across.start
                    shares[down, across][own] = forest.probabilities(cube[:, down, across][:, own].T, imagery, *where)
        return shares

    def _neighbours(
        self, forest: SpatialForest, around: np.ndarray, window: Window, known: np.ndarray
    ) -> list[tuple[np.ndarray, Imagery]]:
        """Masks of the window's pixels, each with its imagery. Only masked pixels see masked neighbours."""
        margin, features = (around.shape[1] - window.height) // 2, forest.features
        corner = self.scene, window.row - margin, window.col - margin
        hidden = np.zeros(around.shape[1:], bool)
        if self.hidden and forest.blend.scales and (present := ~np.isnan(around[0])).any():
            row, col = np.nonzero(present)
            hidden[present] = self.hidden(place(row + corner[1], col + corner[2]))
        masked = hidden[margin:, margin:][: window.height, : window.width]
        if isinstance(features.imagery, Components):
            whole = Components(self._imagery, features.neighbourhood.projection)
            return [(known & masked, whole), (known & ~masked, features.imagery)]
        clear = np.where(hidden, np.float32(np.nan), around) if hidden.any() else around
        return [
            (known & masked, KeptWindow(self._imagery, corner, around)),
            (known & ~masked, KeptWindow(features.imagery, corner, clear)),
        ]

    @property
    def _imagery(self) -> Imagery:
        """Without the mask."""
        return StackImagery([self.stack] * (self.scene + 1), [None] * (self.scene + 1))


class _Tally:
    """Counts the map as it is written, on any thread, which saves reading it again."""

    def __init__(self, stack: Stack, codes: np.ndarray) -> None:
        grid, step = stack.grid, -(-max(stack.grid.width, stack.grid.height) // PREVIEW_SIDE)
        preview = np.full((-(-grid.height // step), -(-grid.width // step)), np.nan)
        self._counts = ClassCounts(stack, PixelArea.of(grid), {}, {}, np.empty((3, 0), int), preview, step)
        self._codes, self._areas = codes.astype(np.int64).tolist(), dict[Window, np.ndarray]()

    def add(self, window: Window, number: np.ndarray) -> None:
        counts, size = self._counts, len(self._codes) + 1
        pixels, area, step = np.bincount(number.ravel(), minlength=size), counts.pixel_area, counts.preview_step
        if area.is_uniform:
            self._areas[window] = pixels * area.nodes.item()
        else:
            row, col = np.indices(number.shape).reshape(2, -1)
            self._areas[window] = np.bincount(number.ravel(), area.at(row + window.row, col + window.col), size)
        counts.by_window[window] = Counter(dict(zip(self._codes, pixels[1:].tolist())))
        seen = np.array([np.nan, *self._codes])[number[-window.row % step :: step, -window.col % step :: step]]
        counts.preview[-(-window.row // step) :, -(-window.col // step) :][: len(seen), : seen.shape[1]] = seen

    @property
    def counts(self) -> ClassCounts:
        total = np.sum([self._areas[window] for window in sorted(self._areas)], axis=0)
        return replace(self._counts, areas=dict(zip(self._codes, total[1:].tolist())))


def _spread(table: np.ndarray, known: np.ndarray, nodata: float) -> np.ndarray:
    if known.all():
        return table
    whole = np.full((len(table), known.size), nodata, table.dtype)
    whole[:, known.ravel()] = table
    return whole
