"""Samples brought up to date after some labels have changed. Only pixels that had no label before are read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.errors import SecondOpinionError
from ...core.imagery import Imagery, KeptWindow, read_around
from ...core.neighbourhood import MARGIN
from ...core.numerics.groups import in_longer_runs, look_up, run_starts
from ...core.numerics.outliers import clip_outliers
from ...core.progress import Progress
from ...core.samples import MAX_SIDE, Samples, place, row_and_col
from ..rasterise import rasterise
from .sampler import Sampled, Scene, require_sensible_size

_MAX_KEPT_VALUES = 1 << 23
_REFERENCE_PIXELS = 4_096  # of the earlier ones, against which new values are judged to be extreme


@dataclass(frozen=True)
class ChangedParts:
    """The single polygons, lines and points of the labels, before and after an edit."""

    kept: np.ndarray  # for each earlier part: its number now, or -1 if it has changed or gone
    added: Sequence[Scene]  # for each scene, the shapes of all the other parts, with their numbers as owners
    names: Sequence[str]  # the class of each part
    fids: np.ndarray  # the feature id of each part


def resample(before: Sampled, parts: ChangedParts, progress: Progress) -> Sampled:
    """With the bands and fills of `before`, and with rows also where one label covers another.

    The native pixels of an upsampled image are left for `with_native_pixels` to find again.
    """
    old = replace(before.samples, native_place=None, native_centre=None)
    places = place(old.row, old.col, old.scene)
    kept = np.flatnonzero(parts.kept[before.part] >= 0)
    new = _new_rows(parts.added, int(old.feature.max()) + 1, len(kept))
    twin, known = look_up(places, new.places)
    spectra = _read(before, new.places[~known], progress)
    usable = known.copy()
    usable[~known] = ~np.isnan(spectra).any(axis=1)
    spectra, new, twin, known = spectra[usable[~known]], new.only(usable), twin[usable], known[usable]
    if not len(kept) + len(new.places):
        raise SecondOpinionError("No label lies on the raster's data. Draw some, or undo the last edit.")

    def joined(earlier: np.ndarray, added: np.ndarray) -> np.ndarray:
        return np.concatenate([earlier[kept], added.astype(earlier.dtype)])

    part, small = joined(parts.kept[before.part], new.part).astype(np.int32), joined(before.small, new.small)
    places = joined(places, new.places)
    order = _by_place(places, len(kept), part, small)
    classes, label_of = np.unique(np.array(parts.names, object), return_inverse=True)
    label, (row, col) = label_of.astype(np.int32)[part], row_and_col(places[order])
    samples = replace(
        old.only(np.r_[kept, twin][order]),
        label=label[order],
        classes=tuple(classes),
        feature=joined(old.feature, new.feature)[order],
        row=row,
        col=col,
        scene=(places[order] // MAX_SIDE**2).astype(np.int16),
    )
    if len(spectra):
        read, step = len(kept) + np.flatnonzero(~known), len(kept) // _REFERENCE_PIXELS + 1
        table = np.concatenate([old.spectra[kept[::step]], spectra])
        clip_outliers(table, np.r_[label[: len(kept) : step], label[read]])
        position = np.empty(len(order), int)
        position[order] = np.arange(len(order))
        samples.spectra[position[read]] = table[-len(spectra) :]
    part = part[order]
    return replace(before, samples=samples.renumbered(), fid=parts.fids[part], part=part, small=small[order])


def sample_alone(before: Sampled, scenes: Sequence[Scene], name: str, progress: Progress) -> Samples:
    """The pixels of one label of this class, with the bands and fills of `before`. There may be none.

    A small label is read together with its neighbourhood, which its imagery then holds.
    """
    old, places = before.samples, _new_rows(scenes, 0, 0).places
    spectra, imagery = _read_with_margin(before, places) or (_read(before, places, progress), old.imagery)
    usable = ~np.isnan(spectra).any(axis=1)
    places, step = places[usable], len(old) // _REFERENCE_PIXELS + 1
    table = np.concatenate([old.spectra[::step], spectra[usable]])
    label = old.classes.index(name) if name in old.classes else len(old.classes)
    clip_outliers(table, np.r_[old.label[::step], np.full(len(places), label)])
    (row, col), zeros = row_and_col(places), np.zeros(len(places), np.int32)
    return replace(
        old,
        spectra=table[len(table) - len(places) :],
        label=zeros,
        classes=(name,),
        feature=zeros,
        row=row,
        col=col,
        scene=(places // MAX_SIDE**2).astype(np.int16),
        reviewed=zeros > 0,
        confirmed=zeros > 0,
        native_place=None,
        native_centre=None,
        imagery=imagery,
    )


@dataclass(frozen=True)
class _Rows:
    places: np.ndarray  # ascending
    part: np.ndarray
    feature: np.ndarray
    small: np.ndarray

    def only(self, which: np.ndarray) -> _Rows:
        return _Rows(self.places[which], self.part[which], self.feature[which], self.small[which])


def _new_rows(scenes: Sequence[Scene], first_feature: int, other_pixels: int) -> _Rows:
    columns = []
    for number, scene in enumerate(scenes):
        runs = rasterise(scene.shapes, scene.stack.grid)
        other_pixels += int(runs.length.sum())
        require_sensible_size(other_pixels + 1, len(scene.stack.bands))
        shape, places = runs.pixels()
        if scene.mask and len(places):
            shown = ~scene.mask.hides(scene.stack, places)
            shape, places = shape[shown], places[shown]
        columns.append(
            (places + number * MAX_SIDE**2, scene.shapes.owner[shape], shape + first_feature, runs.small[shape])
        )
        first_feature += len(runs.small)
    rows = _Rows(*map(np.concatenate, zip(*columns)))
    rows = rows.only(np.lexsort((rows.feature, rows.places)))
    return rows.only(run_starts(rows.places, rows.feature))  # a line can cross its own pixel twice


def _read(sampled: Sampled, places: np.ndarray, progress: Progress) -> np.ndarray:
    scene, (row, col) = places // MAX_SIDE**2, row_and_col(places)
    spectra = np.empty((len(places), sampled.samples.spectra.shape[1]), np.float32)
    for number, stage in progress.split(np.unique(scene).tolist()):
        own = scene == number
        spectra[own] = sampled.stacks[number].read_pixels(row[own], col[own], stage)
    return spectra


def _read_with_margin(sampled: Sampled, places: np.ndarray) -> tuple[np.ndarray, Imagery] | None:
    """None if that would be too much, or on several scenes."""
    scenes, (row, col), imagery = np.unique(places // MAX_SIDE**2), row_and_col(places), sampled.samples.imagery
    if imagery is None or len(scenes) != 1:
        return None
    scene = int(scenes[0])
    stack = sampled.stacks[scene]
    margin = MARGIN if stack.native_pixel == (1, 1) else int((MARGIN + 2) * max(stack.native_pixel))
    if (int(np.ptp(row)) + 2 * margin) * (int(np.ptp(col)) + 2 * margin) * len(stack.bands) > _MAX_KEPT_VALUES:
        return None
    cube, down, across = read_around(imagery, scene, row, col, margin)
    corner = scene, int(row.min()) - margin, int(col.min()) - margin
    return cube[:, down, across].T, KeptWindow(imagery, corner, cube)


def _by_place(places: np.ndarray, kept: int, part: np.ndarray, small: np.ndarray) -> np.ndarray:
    """The order of rows of which the first `kept` and the rest are each sorted. On one pixel, smaller parts lead."""
    at = np.searchsorted(places[:kept], places[kept:], side="right")
    order = np.insert(np.arange(kept), at, np.arange(kept, len(places)))
    shared = np.flatnonzero(in_longer_runs(run_starts(places[order])))
    rows = order[shared]
    order[shared] = rows[np.lexsort((np.bincount(part)[part[rows]], small[rows], places[rows]))]
    return order
