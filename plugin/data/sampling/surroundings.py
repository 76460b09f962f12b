"""The sampled rasters as imagery, so that the core can read around a label."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.imagery import padded
from ...core.samples import place
from ..grid import Window
from ..read.stack import Stack


@dataclass(frozen=True)
class StackImagery:
    """Masked pixels read as no data, so that a cloud does not colour the labels beside it."""

    stacks: Sequence[Stack]  # one a scene
    hidden: Sequence[Callable[[np.ndarray], np.ndarray] | None]  # for each scene, from `Mask.on`

    def read(self, scene: int, top: int, left: int, height: int, width: int) -> np.ndarray:
        stack, hidden = self.stacks[scene], self.hidden[scene]
        rows = range(max(top, 0), min(top + height, stack.grid.height))
        cols = range(max(left, 0), min(left + width, stack.grid.width))
        if not (rows and cols):
            return np.full((len(stack.bands), height, width), np.nan, np.float32)
        inside = stack.read(Window(cols.start, rows.start, len(cols), len(rows)))
        if hidden:
            places = place(np.array(rows)[:, None], np.array(cols))
            inside[:, hidden(places.ravel()).reshape(places.shape)] = np.nan
        return inside if inside.shape[1:] == (height, width) else padded(inside, top, left, height, width)
