"""What every detector returns, and its mapping back from the native pixels of an upsampled image."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from .enums import Kind
from .imagery import NativeImagery
from .numerics.groups import means, ranges, run_starts
from .progress import Progress
from .samples import Samples, row_and_col

DOUBTFUL = 0.5  # a label with less confidence than this is more likely wrong than right
TIERS = {True: "probably wrong", False: "worth a glance"}  # by `Suspect.probable`


@dataclass(frozen=True)
class Suspect:
    """One item of the review queue. Its pixels lie in one feature, share one label and are not yet reviewed."""

    pixels: np.ndarray  # row indices into the samples
    kind: Kind
    reason: str  # one line in plain words
    score: float  # the detector's own priority; U(x) for re-querying
    suggested: int | None = None  # index into the samples' classes
    probable: bool | None = None  # probably wrong, or only worth a glance; None where a detector cannot tell
    rival: int | None = None  # the other class that the reason names, also where it is too unlikely to be suggested


@dataclass(frozen=True)
class Scores:
    confidence: np.ndarray  # (pixels,) float32 probability that the label is right; NaN where not assessed
    suspects: list[Suspect]  # the first is asked first
    not_assessed: dict[str, str]  # class name -> why

    def of_rows(self: AnyScores, rows: np.ndarray) -> AnyScores:
        """With these rows of each value that is given by pixel."""
        return replace(self, confidence=self.confidence[rows])


AnyScores = TypeVar("AnyScores", bound=Scores)


def warn_not_assessed(not_assessed: dict[str, str], progress: Progress) -> None:
    for name, why in not_assessed.items():
        progress.warn(f"The class “{name}” was not assessed: {why}.")


def doubtful_share(group: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Of each group's assessed pixels; NaN where it has none."""
    return means(group, np.where(np.isnan(confidence), np.nan, confidence < DOUBTFUL))


def on_native_pixels(samples: Samples, detect: Callable[[Samples], AnyScores]) -> AnyScores:
    """`detect` sees each native pixel of a label once, with rows and columns counted in native pixels.

    Confidence and suspects come back in the rows of `samples`. Classes and features keep their numbers.
    """
    if samples.native_place is None or samples.native_centre is None:
        return detect(samples)
    order = np.lexsort((~samples.native_centre, samples.label, samples.feature, samples.native_place, samples.scene))
    keys = samples.scene, samples.native_place, samples.feature, samples.label
    starts = np.flatnonzero(run_starts(*(key[order] for key in keys)))
    sizes, central = np.diff(starts, append=len(order)), order[starts]
    row, col = row_and_col(samples.native_place[central])
    reviewed = np.logical_and.reduceat(samples.reviewed[order], starts)
    coarse = replace(samples.only(central), row=row, col=col, native_place=None, native_centre=None, native_grids=None)
    if samples.imagery and samples.native_grids:
        coarse = replace(coarse, imagery=NativeImagery(samples.imagery, samples.native_grids))
    scores = detect(replace(coarse, reviewed=reviewed, confirmed=coarse.confirmed & reviewed))

    native_row = np.empty(len(samples), np.int32)
    native_row[order] = np.repeat(np.arange(len(starts)), sizes)
    scores = scores.of_rows(native_row)
    scores.confidence[samples.confirmed] = 1
    suspects = []
    for suspect in scores.suspects:
        rows = np.sort(order[ranges(starts[suspect.pixels], sizes[suspect.pixels])])
        suspects.append(replace(suspect, pixels=rows[~samples.reviewed[rows]]))
    return replace(scores, suspects=suspects)
