"""One round of self-training. People label clear ground, so the forest also learns from the pixels around it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..imagery import read_around
from ..neighbourhood import tiles
from ..numerics.groups import look_up
from ..numerics.threads import in_threads
from ..progress import Progress
from ..samples import MAX_SIDE, Samples, place, row_and_col
from .classifier import TrainingSet
from .spatial_forest import SpatialForest

_MAX_PIXELS = 5_000
_PER_LABELLED_PIXEL = 2
_MAX_REACH = 40  # pixels, so that little more of the image is read than for the labels
_TILE, _MAX_TILES = 256, 16


def with_pseudo_labels(
    model: SpatialForest,
    samples: Samples,
    table: np.ndarray,
    chosen: TrainingSet,
    given_weight: np.ndarray,
    seed: int,
    progress: Progress,
) -> tuple[np.ndarray, TrainingSet, np.ndarray]:
    """The arguments of `grow`, with unlabelled pixels in the model's own classes, weighted by its probability."""
    imagery, rng = samples.imagery, np.random.default_rng(seed)
    if imagery is None:
        return table, chosen, given_weight
    scene, row, col = _near_labels(samples, chosen.rows, min(2 * model.prior.width, _MAX_REACH), rng)

    def classify(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        number = int(scene[rows[0]])
        window, down, across = read_around(imagery, number, row[rows], col[rows], 0)
        spectra = window[:, down, across].T
        known = np.isfinite(spectra).all(axis=1)
        if not known.any():
            return table[:0], np.empty((0, len(model.classes)))
        where = number, row[rows[known]], col[rows[known]]
        x = model.features.in_tile(spectra[known], model.features.imagery, *where)
        return x, model.of_features(x, *where)

    found = list(tiles(scene, row, col, _TILE))
    if not found:
        return table, chosen, given_weight
    x, shares = map(np.vstack, zip(*in_threads(classify, found[:: -(-len(found) // _MAX_TILES)], progress)))
    label, sure = np.r_[chosen.label, shares.argmax(axis=1)], shares.max(axis=1)
    more = replace(chosen, label=label, weight=np.r_[chosen.weight, sure * chosen.weight.mean()])
    return np.vstack([table, x]), more, np.r_[given_weight, sure * np.quantile(given_weight, 0.75)]


def _near_labels(
    samples: Samples, rows: np.ndarray, reach: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scene, row and column of random pixels that have no label. Some may lie beyond the raster."""
    start = rng.choice(rows, min(_PER_LABELLED_PIXEL * len(rows), _MAX_PIXELS))
    steps = rng.uniform(-reach, reach, (2, len(start))).round().astype(int)
    row, col = np.clip(np.array([samples.row[start], samples.col[start]]) + steps, 0, MAX_SIDE - 1)
    places = np.unique(place(row, col, samples.scene[start]))
    labelled = place(samples.row, samples.col, samples.scene)
    places = places[~look_up(np.sort(labelled, kind="stable"), places)[1]]
    return (places // MAX_SIDE**2).astype(np.int16), *row_and_col(places)
