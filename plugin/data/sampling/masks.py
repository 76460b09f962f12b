"""An area that the user wants left out, such as cloud, given as polygons or as a raster."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...core.samples import row_and_col
from ..rasterise import Shapes, rasterise
from ..read.stack import Stack
from ..scenes import RasterSource


@dataclass(frozen=True)
class Mask:
    area: Shapes | RasterSource  # of a raster: where its first band is neither 0 nor NoData
    keeps: bool = False  # keep the area, and leave out the rest

    def hides(self, stack: Stack, places: np.ndarray) -> np.ndarray:
        return self.on(stack)(places)

    def on(self, stack: Stack) -> Callable[[np.ndarray], np.ndarray]:
        """`hides` for one raster, to be asked many times."""
        if isinstance(self.area, Shapes):
            runs = rasterise(self.area, stack.grid)
            return lambda places: runs.cover(places) != self.keeps
        both = Stack.open(stack.rasters[0].source, [self.area])
        first = replace(both, bands=(next(band for band in both.bands if band.raster == 1),))
        return lambda places: (np.nan_to_num(first.read_pixels(*row_and_col(places))[:, 0]) != 0) != self.keeps
