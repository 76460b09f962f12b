"""Patches of plainly different ground that are too small for a large polygon's coarse grid to show."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...enums import Support
from ...numerics.groups import means, members, one_each
from ...numerics.linalg import (
    group_centres,
    linked_groups,
    others_only,
    own,
    product,
    squared_distances,
    squared_lengths,
)
from ...numerics.threads import blocks, in_threads
from ...progress import Progress
from ...samples import Samples
from ...scores import DOUBTFUL
from .findings import PixelFindings
from .fitted_model import Model
from .regions import Regions, touching

_REMOTE = 4  # times the squared distance that nine in ten of a class's pixels stay within
_MIN_PIXELS = 9
# A patch's doubt falls from the first to 0 as this share of its class is remote, since such ground is then usual.
_MAX_DOUBT, _USUAL_SHARE = 0.85, 0.01
_BLOCK_VALUES = 1 << 19


def with_small_patches(
    found: PixelFindings, model: Model, samples: Samples, regions: Regions, progress: Progress
) -> PixelFindings:
    """`found` has a value for each of the samples. Each pixel is measured by its plain distance from its class."""
    if model.step.max() == 1:
        return found
    ensemble, projection, classes = model.ensemble, model.projection, len(samples.classes)
    axes = (np.asarray(projection.axes) @ ensemble.student.axes / projection.scale[:, None]).astype(np.float32)
    points, label = ensemble.references.spectrum @ ensemble.student.axes, ensemble.references.label
    centres = group_centres(label, points, ensemble.trust, classes).astype(np.float32)
    distance = squared_lengths(points - centres[label]) * (ensemble.trust > 0.5)
    limit = _REMOTE * np.array([max(np.quantile(distance[rows], 0.9), axes.shape[1]) for rows in members(label)])

    def is_remote(block: slice) -> np.ndarray:
        label = samples.label[block]
        offset = product(samples.spectra[block] - projection.mean, axes) - centres.take(label, 0)
        return squared_lengths(offset) > limit[label]

    size = _BLOCK_VALUES // samples.spectra.shape[1]
    rows = np.flatnonzero(np.concatenate(list(in_threads(is_remote, blocks(len(samples), size), progress))))
    rows = rows[(found.doubt[rows] <= DOUBTFUL) & ~samples.reviewed[rows] & (model.step[regions.of_pixel[rows]] > 1)]
    share = np.bincount(samples.label[rows], minlength=classes) / samples.class_sizes
    doubt = _MAX_DOUBT * (1 - share / _USUAL_SHARE)
    rows = rows[doubt[samples.label[rows]] > DOUBTFUL / 2]
    patch = _patches(samples, regions, rows)
    rows, patch = rows[patch >= 0], patch[patch >= 0]
    if not len(rows):
        return found

    count, given = patch.max() + 1, one_each(patch, samples.label[rows])
    mean = group_centres(patch, product(samples.spectra[rows] - projection.mean, axes), np.ones(len(rows)), count)
    to_others = others_only(squared_distances(mean, centres.astype(float)), given, np.inf)
    rival = to_others.argmin(axis=1)
    seen = own(to_others, rival) < limit[rival] / _REMOTE
    found.doubt[rows] = np.maximum(found.doubt[rows], doubt[given][patch])
    found.support[rows] = np.where(found.doubt[rows] > DOUBTFUL, Support.CONTRADICTED, Support.CANNOT_TELL)
    found.looks_like[rows] = np.where(seen[patch], rival[patch], found.looks_like[rows])
    is_new = (means(patch, found.suspect[rows] >= 0) < 0.5)[patch]
    found.suspect[rows[is_new]] = len(found.rival) + patch[is_new]
    added = {"rival": rival, "rival_chance": 0.9 * seen, "seen": seen, "foreign": ~seen, "on_edge": seen & False}
    return replace(found, **{name: np.r_[getattr(found, name), values] for name, values in added.items()})


def _patches(samples: Samples, regions: Regions, rows: np.ndarray) -> np.ndarray:
    """Numbers the groups of touching pixels; -1 for those of a group that is too small."""
    if not len(rows):
        return rows
    first, second = touching(regions.of_pixel[rows], samples.row[rows], samples.col[rows])
    group = linked_groups(first, second, len(rows))[1]
    large = np.bincount(group) >= _MIN_PIXELS
    return np.where(large, np.cumsum(large) - 1, -1)[group]
