"""A detector's confidence raster, written and read back. Its cost follows the labelled pixels, not the scene's size."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
from osgeo import gdal

from ...core.errors import SecondOpinionError
from ...core.numerics.groups import in_longer_runs, look_up, run_starts
from ...core.progress import Progress
from ...core.samples import MAX_SIDE
from ..grid import Grid
from ..read.stack import Stack
from ..scenes import RasterSource
from .geotiff import new_geotiff
from .sparse import write_pixels

NODATA = -1.0
METHOD, SCENE, DECISIONS = "SECOND_OPINION_METHOD", "SECOND_OPINION_SCENE", "SECOND_OPINION_DECISIONS"
SCENES = "SECOND_OPINION_SCENES"  # of the whole run, as JSON: each scene's file name by its layer name
SCENE_FIELD = "SECOND_OPINION_SCENE_FIELD"
DECISIONS_DIGEST = "SECOND_OPINION_DECISIONS_DIGEST"
SCORED_LABELS = "LABELS", "SECOND_OPINION"  # a name and a domain, which keeps it out of the layer's properties


def class_keys(places: np.ndarray, label: np.ndarray) -> np.ndarray:
    """A pixel and a class as one number."""
    return label.astype(np.int64) * MAX_SIDE**2 + places


@dataclass(frozen=True)
class ScoredLabels:
    classes: np.ndarray  # their names
    starts: np.ndarray  # the first key of each run of pixels along a row, ascending
    lengths: np.ndarray
    shared: np.ndarray  # ascending keys of the pixels that have several classes; the raster shows only their lowest
    shared_confidence: np.ndarray

    @classmethod
    def of(cls, classes: Sequence[str], places: np.ndarray, label: np.ndarray, confidence: np.ndarray) -> ScoredLabels:
        """`places` ascend."""
        breaks = run_starts(label)
        breaks[1:] |= np.diff(places) != 1
        firsts, shared = np.flatnonzero(breaks), np.flatnonzero(in_longer_runs(run_starts(places)))
        order, shared = np.argsort(label[firsts], kind="stable"), shared[np.argsort(label[shared], kind="stable")]
        starts, lengths = class_keys(places[firsts], label[firsts])[order], np.diff(firsts, append=len(places))[order]
        before = np.cumsum(lengths) - lengths
        joined = np.flatnonzero(run_starts(starts - before))  # an overlap has broken its runs into single pixels
        lengths = np.diff(before[joined], append=len(places))
        keys = class_keys(places[shared], label[shared])
        return cls(np.array(classes, str), starts[joined], lengths, keys, confidence[shared])

    @classmethod
    def from_text(cls, text: str) -> ScoredLabels:
        arrays = dict(np.load(BytesIO(b64decode(text))))
        return cls(**arrays | {name: np.cumsum(arrays[name]) for name in ("starts", "shared")})

    def to_text(self) -> str:
        steps = {name: np.diff(getattr(self, name), prepend=0) for name in ("starts", "shared")}  # these compress well
        packed = BytesIO()
        np.savez_compressed(packed, **vars(self) | steps)
        return b64encode(packed.getvalue()).decode()

    def has(self, keys: np.ndarray) -> np.ndarray:
        return (
            keys
            < np.r_[np.iinfo(np.int64).min, self.starts + self.lengths][np.searchsorted(self.starts, keys, "right")]
        )

    def confidence(self, keys: np.ndarray, lowest: np.ndarray) -> np.ndarray:
        """Of each pixel's own class, given the raster's values. NaN where that class was not scored there."""
        own = np.where(self.has(keys), lowest, np.float32(np.nan))
        if len(self.shared):
            index, found = look_up(self.shared, keys)
            own[found] = self.shared_confidence[index[found]]
        return own


def write_confidence(
    path: Path,
    grid: Grid,
    row: np.ndarray,
    col: np.ndarray,
    confidence: np.ndarray,
    *,
    metadata: Mapping[str, str],
    labels: ScoredLabels,
    progress: Progress,
) -> None:
    """Where several values fall on one pixel, in an overview too, the lowest is written."""
    if not (known := ~np.isnan(confidence)).all():
        row, col, confidence = row[known], col[known], confidence[known]
    with new_geotiff(path, grid, 1, gdal.GDT_Float32, NODATA) as dataset:
        dataset.SetMetadata(dict(metadata))
        dataset.SetMetadataItem(SCORED_LABELS[0], labels.to_text(), SCORED_LABELS[1])
        band = dataset.GetRasterBand(1)
        band.SetDescription("Probability that the label is right")
        if len(confidence):  # QGIS's own sampled statistics would miss sparse patches
            band.SetStatistics(*(float(measure(confidence)) for measure in (np.min, np.max, np.mean, np.std)))
        write_pixels(dataset, row, col, confidence, progress)


@dataclass(frozen=True)
class Confidence:
    stack: Stack
    method: str  # empty for a raster from another program
    scene: RasterSource  # the image that it scores; only its name and file name are known
    scenes: list[str]  # the names of all the scenes of its run
    scene_field: str
    decisions: int  # of a review, applied before the labels were scored
    digest: str  # of those decisions; empty for a raster from 0.2.0
    labels: ScoredLabels | None  # None for a raster from 0.2.0 or from another program

    @classmethod
    def open(cls, source: RasterSource) -> Confidence:
        stack = Stack.open(source)
        if len(stack.bands) > 1:
            raise _not_confidence(source.name, f"has {len(stack.bands)} bands")
        metadata = stack.rasters[0].dataset.GetMetadata()
        files, name = json.loads(metadata.get(SCENES, "{}")), metadata.get(SCENE, source.name)
        scene = RasterSource(files.get(name, name), name)
        scored = stack.rasters[0].dataset.GetMetadataItem(*SCORED_LABELS)
        return cls(
            stack=stack,
            method=metadata.get(METHOD, ""),
            scene=scene,
            scenes=list(files),
            scene_field=metadata.get(SCENE_FIELD, ""),
            decisions=int(metadata.get(DECISIONS, 0)),
            digest=metadata.get(DECISIONS_DIGEST, ""),
            labels=ScoredLabels.from_text(scored) if scored else None,
        )

    def read(self, row: np.ndarray, col: np.ndarray, progress: Progress) -> np.ndarray:
        values = self.stack.read_pixels(row, col, progress)[:, 0]
        if ((values < 0) | (values > 1)).any():
            raise _not_confidence(self.stack.name, "has values outside 0 to 1")
        return values

    def require_decisions(self, count: int, digest: str) -> None:
        """Its values depend on what was decided. `digest` is that of as many decisions as it knew of."""
        if count < self.decisions or self.digest not in ("", digest):
            given = f"{count:,} are given here" if count < self.decisions else "those given here differ"
            raise SecondOpinionError(
                f"“{self.stack.name}” scores the labels as they were after {self.decisions:,} review decisions, but "
                f"{given}. Give the same Review decisions (REVIEW), or run the detector again."
            )

    def made_for_others(self, evidence: str) -> SecondOpinionError:
        return SecondOpinionError(
            f"“{self.stack.name}” was made for other labels. {evidence}. Run the detector again on these labels. If "
            "only an Apply has changed them, you can give its Review decisions (REVIEW) instead."
        )


def _not_confidence(name: str, why: str) -> SecondOpinionError:
    return SecondOpinionError(f"“{name}” {why}. Choose the Label confidence raster that Check labels or PWEM made.")
