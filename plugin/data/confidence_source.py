"""A detector's confidence raster, read back."""

from __future__ import annotations

import json
from dataclasses import dataclass

import numpy as np

from ..core.errors import SecondOpinionError
from ..core.progress import Progress
from .confidence_raster import DECISIONS, METHOD, SCENE, SCENE_FIELD, SCENES
from .source import RasterSource
from .stack import Stack


@dataclass(frozen=True)
class Confidence:
    stack: Stack
    method: str  # empty for a raster from another program
    scene: RasterSource  # the image that it scores; only its name and file name are known
    scenes: list[str]  # the names of all the scenes of its run
    scene_field: str
    decisions: int  # of a review, applied before the labels were scored

    @classmethod
    def open(cls, source: RasterSource) -> Confidence:
        stack = Stack.open(source)
        if len(stack.bands) > 1:
            raise _not_confidence(source.name, f"has {len(stack.bands)} bands")
        told = stack.rasters[0].dataset.GetMetadata()
        files, name = json.loads(told.get(SCENES, "{}")), told.get(SCENE, source.name)
        scene = RasterSource(files.get(name, name), name)
        return cls(
            stack, told.get(METHOD, ""), scene, list(files), told.get(SCENE_FIELD, ""), int(told.get(DECISIONS, 0))
        )

    def read(self, row: np.ndarray, col: np.ndarray, progress: Progress) -> np.ndarray:
        values = self.stack.read_pixels(row, col, progress)[:, 0]
        if ((values < 0) | (values > 1)).any():
            raise _not_confidence(self.stack.name, "has values outside 0 to 1")
        return values

    def require_decisions(self, count: int) -> None:
        """Its values are about the corrected labels, so they would vouch for the uncorrected ones."""
        if count < self.decisions:
            raise SecondOpinionError(
                f"“{self.stack.name}” scores the labels as they were after {self.decisions:,} review decisions, but "
                f"{count:,} are given here. Give the same Review decisions (REVIEW), or run the detector again."
            )


def _not_confidence(name: str, why: str) -> SecondOpinionError:
    return SecondOpinionError(f"“{name}” {why}. Choose the Label confidence raster that Check labels or PWEM made.")
