"""The check from start to finish, and of one new label by a model that was kept."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...enums import Support
from ...imagery import NativeImagery, read_around
from ...messages import counted
from ...neighbourhood import tiles
from ...numerics.groups import (
    look_up,
    means,
    places_in_group,
)
from ...numerics.linalg import own
from ...numerics.threads import in_threads, one_blas_thread
from ...progress import SILENT, Progress
from ...samples import Samples, place
from ...scores import DOUBTFUL, Scores, on_native_pixels
from ..overlaps import conflicts
from .error_model import ErrorModel, shipped
from .findings import BY_CELL, BY_PIXEL, PixelFindings, assess
from .fitted_model import Model
from .offset import Move, common_move, offsets
from .pixels import Pixels
from .regions import Regions
from .small_patches import with_small_patches
from .subsample import Thinning, overall_step
from .suspects import MAX_SUSPECTS, queue

MIN_PIXELS = 3  # of a class, for it to be assessed
_BLOCK, _BLOCK_CELLS = 16_384, 2**20  # pixels, and pixels times classes
_MOVED_PIXELS = 8  # of a suspect, that are looked at where a move would put them
_NEW_PIXELS = 2048  # about so many of a new label are assessed


@dataclass(frozen=True)
class CheckScores(Scores):
    support: np.ndarray  # (pixels,) values of `Support`
    looks_like: np.ndarray  # (pixels,) the likeliest class by the imagery alone, held out
    model: Model
    findings: PixelFindings  # its `BY_CELL` values are in the rows of the model's samples
    offset: tuple[float, float] = (0, 0)  # the rows and columns of the first scene by which to move the labels
    scene_offsets: Mapping[int, tuple[float, float]] = field(default_factory=dict)  # of each scene that has one

    def of_rows(self, rows: np.ndarray) -> CheckScores:
        return replace(super().of_rows(rows), support=self.support[rows], looks_like=self.looks_like[rows])


def check(
    samples: Samples,
    *,
    seed: int = 0,
    progress: Progress = SILENT,
    error_model: ErrorModel | None = None,
    may_move: bool = True,
) -> CheckScores:
    """The probability that each label is right, and the likely mistakes. Only benchmarks pass an `error_model`.

    Unless the layer `may_move`, the suspects include those that a move would mend.
    """
    samples.require_two_classes()
    # A stream of its own: labels that were simulated from the same seed would steer the sample.
    rng = np.random.default_rng(np.random.SeedSequence(seed).spawn(1)[0])
    with one_blas_thread():
        regions = Regions.of(samples)
        thinning = Thinning.of(samples, regions, overall_step(len(samples)), progress.part(0, 0.05))
        coarse = samples.only(thinning.kept) if len(thinning.kept) < len(samples) else samples
        model = Model(coarse, regions.only(thinning.kept), thinning.step, rng, progress.part(0.05, 0.35))
        moves = offsets(samples, model.neighbourhood, rng, progress.part(0.35, 0.4))
        move = common_move(list(moves.values()))
        found = _assessed(
            model, error_model or shipped(), model.labelled, coarse, model.regions, progress.part(0.4, 0.85)
        )
        found = _refined(found, model, samples, regions, thinning, progress.part(0.85, 0.9))
        found = with_small_patches(found, model, samples, regions, progress.part(0.9, 0.97))
        found = _without_moved(found, model, samples, regions, move) if may_move else found
        scores = _scores(model, samples, regions, found)
    progress(1)
    by_scene = {scene: _in_raster_pixels(each, samples, scene) for scene, each in moves.items() if any(each)}
    return replace(scores, offset=_in_raster_pixels(move, samples, 0), scene_offsets=by_scene)


def check_label(model: Model, samples: Samples) -> CheckScores | None:
    """Of the pixels of one label that was drawn or changed since the fit. None if the model lacks its class.

    The result's classes are those of the model's samples.
    """
    classes, name = model.samples.classes, samples.classes[samples.label[0]]
    if name not in classes:
        return None
    label, feature = np.full(len(samples), classes.index(name)), np.zeros(len(samples), int)
    return on_native_pixels(replace(samples, label=label, classes=classes, feature=feature), partial(_of_label, model))


def _of_label(model: Model, samples: Samples) -> CheckScores:
    regions = Regions.of(samples)
    thinning = Thinning.of(samples, regions, int(np.ceil(np.sqrt(len(samples) / _NEW_PIXELS))), SILENT)
    coarse = samples.only(thinning.kept)
    with one_blas_thread():
        pixels = model.unseen(coarse, model.region_under(samples), thinning.step[0])
        found = _assessed(model, shipped(), pixels.__getitem__, coarse, regions.only(thinning.kept), SILENT)
    return _scores(model, samples, regions, _refined(found, model, samples, regions, thinning, SILENT))


def _assessed(
    model: Model,
    error_model: ErrorModel,
    pixels: Callable[[np.ndarray], Pixels],
    samples: Samples,
    regions: Regions,
    progress: Progress,
) -> PixelFindings:
    """For each of the samples, which are already thinned. `pixels` gives some of their rows."""
    unknown = np.isin(samples.label, list(_not_assessed(model)))
    size = int(np.clip(min(len(samples) // 2 + 1, _BLOCK_CELLS // len(samples.classes)), 2048, _BLOCK))
    jobs = [rows for which in (regions.size > 1, regions.size == 1) for rows in regions.in_blocks(which, size)]

    def work(rows: np.ndarray) -> PixelFindings:
        return assess(model, error_model, pixels(rows), samples.reviewed[rows] | unknown[rows])

    parts, before = [], 0
    for part in in_threads(work, jobs, progress):
        parts.append(replace(part, suspect=np.where(part.suspect < 0, -1, part.suspect + before).astype(np.int32)))
        before += len(part.rival)
    found = PixelFindings(*map(np.concatenate, zip(*(vars(part).values() for part in parts))))
    found = found.of_rows(np.argsort(np.concatenate(jobs)), BY_PIXEL + BY_CELL)
    found.doubt[unknown], found.support[unknown] = np.nan, Support.CANNOT_TELL
    return found


def _refined(
    found: PixelFindings, model: Model, samples: Samples, regions: Regions, thinning: Thinning, progress: Progress
) -> PixelFindings:
    """From the cells of the coarse grids to every pixel."""
    found = found.of_rows(thinning.refined(samples, regions, found.doubt, model.spread, progress), BY_PIXEL)
    found.doubt[samples.confirmed], found.support[samples.confirmed] = 0, Support.SUPPORTED
    if samples.has_positions:
        _share_conflicts(found, samples)
    return found


def _share_conflicts(found: PixelFindings, samples: Samples) -> None:
    """Of two classes on one pixel only one can be right, so their confidences must not add up to more than 1."""
    pairs = conflicts(samples).T
    pairs = pairs[:, ~samples.confirmed[pairs].all(axis=0)]
    doubt = np.clip(found.doubt[pairs], 1e-6, 1 - 1e-6)
    against = doubt / (1 - doubt)
    found.doubt[pairs] = np.fmax(found.doubt[pairs], against / against.sum(axis=0))
    rows = pairs[(found.doubt[pairs] > DOUBTFUL / 2) & (found.support[pairs] == Support.SUPPORTED)]
    found.support[rows] = Support.CANNOT_TELL


def _without_moved(found: PixelFindings, model: Model, samples: Samples, regions: Regions, move: Move) -> PixelFindings:
    """Without the suspects that moving the layer would mend, since the move is reported once for them all."""
    rows = np.flatnonzero(found.suspect >= 0)
    if move == (0, 0) or not len(rows):
        return found
    places = place(samples.row + move[0], samples.col + move[1], samples.scene)
    order = np.argsort(places, kind="stable")
    index, covered = look_up(places[order], place(samples.row[rows], samples.col[rows], samples.scene[rows]))
    changes = ~covered | (samples.label[order[index]] != samples.label[rows])
    suspect = found.suspect.copy()
    item, region_size = suspect[rows], regions.size[regions.of_pixel[rows]]
    mended = means(item, changes)[item] > 0.6
    # A small polygon leaves its pixels whatever its class, so the ground that it would move to must decide.
    # A map's specks are too small for that.
    whole = mended & (np.bincount(item)[item] > region_size / 2) & ((region_size > 4) | (model.point_share > 0.2))
    asked = np.flatnonzero(whole)[places_in_group(item[whole]) < _MOVED_PIXELS][: _MOVED_PIXELS * MAX_SUSPECTS]
    fits = _fits_after(move, model, samples.only(rows[asked]))
    mended[whole] = means(item[asked], fits, item.max() + 1)[item[whole]] > 0.5
    suspect[rows[mended]] = -1
    return replace(found, suspect=suspect)


def _fits_after(move: Move, model: Model, samples: Samples) -> np.ndarray:
    """Whether each pixel would look like its class after the move."""
    row, col, spectra = samples.row + move[0], samples.col + move[1], np.full_like(samples.spectra, np.nan)
    known = np.flatnonzero((row >= 0) & (col >= 0))
    for rows in (known[each] for each in tiles(samples.scene[known], row[known], col[known])):
        if samples.imagery:
            window, down, across = read_around(samples.imagery, samples.scene[rows[0]], row[rows], col[rows], 0)
            spectra[rows] = window[:, down, across].T
    fits = np.isfinite(spectra).all(axis=1)
    if fits.any():
        probability = model.native_probabilities(spectra[fits], samples.scene[fits], row[fits], col[fits]).probability
        fits[fits] = own(probability, samples.label[fits]) > probability.max(axis=1) / 2
    return fits


def _in_raster_pixels(move: Move, samples: Samples, scene: int) -> tuple[float, float]:
    native = samples.imagery.grids.transform[scene, :, :2] if isinstance(samples.imagery, NativeImagery) else np.eye(2)
    down, across = np.linalg.solve(native, move).tolist()
    return down, across


def _scores(model: Model, samples: Samples, regions: Regions, found: PixelFindings) -> CheckScores:
    suspects = queue(model, samples, found, regions)
    for suspect in suspects:
        found.support[suspect.pixels] = np.minimum(found.support[suspect.pixels], Support.CANNOT_TELL)
    not_assessed = {samples.classes[label]: why for label, why in _not_assessed(model).items()}
    return CheckScores(1 - found.doubt, suspects, not_assessed, found.support, found.looks_like, model, found)


def _not_assessed(model: Model) -> dict[int, str]:
    if not model.ensemble.references.spectrum.any():
        return dict.fromkeys(range(len(model.class_area)), "no band varies over the labelled pixels")
    return {
        label: f"it has only {counted(int(size), 'labelled pixel')}, and at least {MIN_PIXELS} are needed"
        for label, size in enumerate(model.class_area)
        if size < MIN_PIXELS
    }
