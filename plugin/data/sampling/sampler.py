"""From labelled shapes on one or more scenes to samples, with a log of all that is left out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.classes import natural_order
from ...core.errors import MAX_PIXELS, MAX_VALUES, SecondOpinionError
from ...core.messages import counted
from ...core.numerics.groups import in_longer_runs, look_up, one_each, rows_of, run_starts
from ...core.numerics.outliers import clip_outliers
from ...core.progress import Progress
from ...core.samples import MAX_SIDE, Samples, place, row_and_col
from ..rasterise import POLYGON, Runs, Shapes, rasterise
from ..read.band_choice import matching_bands, with_chosen_bands
from ..read.bands import Band, brief_names
from ..read.native_resolution import with_native_pixels
from ..read.screening import Screening, pack, screen
from ..read.stack import Stack
from .masks import Mask
from .skipped import SkipLog
from .surroundings import StackImagery


@dataclass(frozen=True)
class Scene:
    stack: Stack
    shapes: Shapes  # in the stack's CRS; owners are indices into the skip log's features
    mask: Mask | None = None


def assign_pixels(
    scene: Scene, runs: Runs, label_of: np.ndarray, skip_log: SkipLog, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The part and place of each labelled pixel, in an order that does not depend on the order of the features.

    The third result has a part and a place in each column: those of labels that yield a pixel to another label.
    """
    owner = scene.shapes.owner
    label = label_of[owner]
    size, spread = (
        np.bincount(runs.part, w, len(owner)) for w in (runs.length, runs.length * (runs.start % 1_000_003))
    )
    skip_log.skip_parts(owner[size == 0], "outside the raster")
    if clipped := np.count_nonzero(runs.clipped & (size > 0)):
        progress.info(f"Polygons and lines that lie partly outside the raster: {clipped:,}.")
    # Of two parts on one pixel the smaller comes first, since it was drawn with more care.
    precedence = np.argsort(np.lexsort((label, spread, size, runs.small)))
    order = np.argsort(runs.start, kind="stable")
    part, where = replace(runs, part=runs.part[order], start=runs.start[order], length=runs.length[order]).pixels()
    covered = np.empty((2, 0), np.int64)
    progress(0.3)
    if not (where[1:] > where[:-1]).all():
        order = np.argsort(where, kind="stable")
        part, where = part[order], where[order]
        progress(0.6)
        first = run_starts(where)
        shared = np.flatnonzero(in_longer_runs(first))
        part[shared] = part[shared][np.lexsort((precedence[part[shared]], where[shared]))]
        competing, pixel = part[shared], np.cumsum(first[shared])
        repeat = np.ones(len(shared), bool)
        repeat[np.unique(pixel * (label.max() + 1) + label[competing], return_index=True)[1]] = False
        displaced = runs.small[competing] & ~first[shared] & ~repeat
        again = repeat & ~run_starts(pixel, competing)  # a line can cross its own pixel twice
        skip_log.skip_pixels(owner[competing[repeat & ~again]], "already counted for another feature of the same class")
        skip_log.skip_pixels(
            owner[competing[displaced]], "under a polygon smaller than a pixel, but covered by another label"
        )
        covered = np.array([each[shared[(repeat & ~again) | displaced]] for each in (part, where)], np.int64)
        part, where = np.delete(part, shared[repeat | displaced]), np.delete(where, shared[repeat | displaced])
    small = len(np.unique(part[runs.small[part]]))
    if small:
        progress.info(f"Polygons smaller than a pixel, each labelling the pixel under it: {small:,}.")
    if scene.mask:
        hidden = scene.mask.hides(scene.stack, where)
        skip_log.skip_pixels(owner[part[hidden]], "masked")
        part, where = part[~hidden], where[~hidden]
    return part, where, covered


class NoOverlap(SecondOpinionError):
    """The caller knows both CRSs, so it words the message."""


@dataclass(frozen=True)
class Sampled:
    samples: Samples  # sorted by scene, row and column
    fid: np.ndarray  # (pixels,) the id of the source feature
    stacks: tuple[Stack, ...]  # one a scene; each reads just the bands of the samples, with the same NoData
    all_bands: tuple[Band, ...]  # of the first scene, with those that were left out
    part: np.ndarray  # (pixels,) which of the labels' single polygons, lines and points
    small: np.ndarray  # (pixels,) from a polygon that holds no pixel's centre
    like: Callable[[Stack], Stack]  # sets a further scene to read the same bands, with the same fills

    def with_samples(self, samples: Samples, rows: np.ndarray) -> Sampled:
        """For samples that were made of these rows."""
        return replace(self, samples=samples, fid=self.fid[rows], part=self.part[rows], small=self.small[rows])

    @property
    def output_names(self) -> list[str]:
        """What each scene adds to the name of an output raster. The first adds nothing."""
        return ["", *(stack.name for stack in self.stacks[1:])]

    @property
    def band_indices(self) -> list[int]:
        """For each column of the spectra, its place among `all_bands`."""
        index = {(band.raster, band.number): index for index, band in enumerate(self.all_bands)}
        return [index[band.raster, band.number] for band in self.stacks[0].bands]

    @property
    def feature_fids(self) -> np.ndarray:
        """The source feature's id for each feature number of the samples."""
        return one_each(self.samples.feature, self.fid)


def sample(
    scenes: Sequence[Scene],
    skip_log: SkipLog,
    bands: str,
    progress: Progress,
    *,
    covered: bool = False,
    by_order: bool = False,
    check_classes: Callable[[list[str]], None] = lambda _: None,
) -> Sampled:
    """With `covered`, a label also has rows where it yields to another, since a review may uncover them.

    `by_order` matches the scenes' bands by their order alone. `check_classes` gets the class of each part that lies
    on a scene, before any pixel is read.
    """
    model = scenes[0].stack
    stacks, chosen = with_chosen_bands([scene.stack for scene in scenes], bands, by_order, progress)
    runs = [rasterise(scene.shapes, scene.stack.grid) for scene in scenes]
    require_sensible_size(sum(int(own.length.sum()) for own in runs), len(stacks[0].bands))
    present = {
        (source, owner)
        for scene, own in zip(scenes, runs)
        for source, owner in np.c_[scene.shapes.source, scene.shapes.owner][np.unique(own.part)].tolist()
    }
    check_classes([skip_log.names[owner] for _, owner in present])
    names, label_of = np.unique(np.array(skip_log.names, object), return_inverse=True)
    owner_of = np.concatenate([scene.shapes.owner for scene in scenes])
    assigned = [
        assign_pixels(scenes[number], runs[number], label_of, skip_log, stage)
        for number, stage in progress.part(0, 0.15).split(range(len(scenes)))
    ]
    first_parts = np.cumsum([0, *(len(scene.shapes.owner) for scene in scenes)], dtype=np.int32)
    part = np.concatenate([own + first for (own, *_), first in zip(assigned, first_parts)])
    yielded = np.hstack([own + np.c_[[first_parts[n], n * MAX_SIDE**2]] for n, (*_, own) in enumerate(assigned)])
    row, col = row_and_col(np.concatenate([where for _, where, _ in assigned]))
    scene = np.repeat(np.arange(len(scenes), dtype=np.int16), [len(own) for own, *_ in assigned])
    del assigned
    if not len(part):
        raise SecondOpinionError("The mask leaves no labelled pixel. Check the mask, and which side of it is kept.")

    label = label_of.astype(np.int32)[owner_of][part]
    screening, stacks, spectra, usable = _read_spectra(stacks, scene, row, col, label, progress.part(0.15, 0.88))
    skip_log.skip_pixels(owner_of[part[~usable]], "on NoData in some band, or 0 in all")
    part, row, col, scene, label = (column[usable] for column in (part, row, col, scene, label))
    owner = owner_of[part]
    skip_log.close(owner)
    progress(0.89)
    unseen = np.zeros(len(part), bool)
    samples = Samples(
        spectra, label, tuple(names), feature=part, row=row, col=col, scene=scene, reviewed=unseen, confirmed=unseen
    ).renumbered()
    _describe(samples, progress)
    _clip_outliers(samples, progress)
    progress(0.92)
    is_polygon = np.concatenate([each.shapes.kind == POLYGON for each in scenes])[part]
    stacks, samples = with_native_pixels(stacks, samples, is_polygon, progress.part(0.92, 0.98))
    hidden = [each.mask.on(stack) if each.mask else None for each, stack in zip(scenes, stacks)]
    samples = replace(samples, imagery=StackImagery(stacks, hidden), band_names=brief_names(stacks[0].bands))
    if covered and yielded.size:
        rows, part = _with_yielded(place(row, col, scene), part, *yielded)
        owner = owner_of[part]
        samples = replace(samples.only(rows), label=label_of[owner], classes=tuple(names), feature=part).renumbered()
    source = np.concatenate([each.shapes.source for each in scenes]).astype(np.int32)[part]
    small = np.concatenate([own.small for own in runs])[part]

    def like(other: Stack) -> Stack:
        matched = matching_bands(model.bands, model.name, other, chosen, by_order)
        return screening(other.with_bands(matched))

    return Sampled(
        samples,
        fid=skip_log.fids[owner],
        stacks=tuple(stacks),
        all_bands=model.bands,
        part=source,
        small=small,
        like=like,
    )


def _with_yielded(
    places: np.ndarray, part: np.ndarray, yielding_part: np.ndarray, yielded_places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For the rows with the yielded ones after those of their pixel: a row on the same pixel, and the part."""
    same, sampled = look_up(places, yielded_places)
    after = np.searchsorted(places, yielded_places[sampled], side="right")
    return np.insert(np.arange(len(places)), after, same[sampled]), np.insert(part, after, yielding_part[sampled])


def _read_spectra(
    stacks: Sequence[Stack], scene: np.ndarray, row: np.ndarray, col: np.ndarray, label: np.ndarray, progress: Progress
) -> tuple[Screening, list[Stack], np.ndarray, np.ndarray]:
    """With stacks of the useful bands, the spectra in those bands, and a mask of the pixels that have one."""
    values = np.empty((len(scene), len(stacks[0].bands)), np.float32)
    rows = [rows_of(scene, number) for number in range(len(stacks))]
    for (stack, own), stage in progress.part(0, 0.8).split(list(zip(stacks, rows))):
        stack.read_pixels(row[own], col[own], stage, out=values[own])
    screening, screened = screen(stacks, values, label, rows, progress.part(0.8, 0.95))
    return screening, screened, *pack(values, screening.kept, progress.part(0.95, 1))


def _clip_outliers(samples: Samples, progress: Progress) -> None:
    if count := clip_outliers(samples.spectra, samples.label, progress.cancel_only):
        progress.info(
            f"Extreme values in {counted(count, 'pixel')} are capped, so that they do not distort the result."
        )


def require_sensible_size(pixels: int, bands: int) -> None:
    if not pixels:
        raise NoOverlap
    if pixels > MAX_PIXELS or pixels * bands > MAX_VALUES:
        raise SecondOpinionError(
            f"The labels cover {pixels:,} pixels of {bands} bands. The limits are {MAX_PIXELS:,} pixels, and "
            f"{MAX_VALUES:,} pixels times bands. Check part of the labels at a time, or choose fewer bands."
        )


def _describe(samples: Samples, progress: Progress) -> None:
    samples.require_two_classes()
    sizes = dict(zip(samples.classes, samples.class_sizes.tolist()))
    if max(sizes.values()) == 1:
        raise SecondOpinionError(
            f"Each of the {len(sizes)} classes has one pixel, so the class field looks like an id. "
            "Choose the field that holds the class."
        )
    conflicts = np.count_nonzero(~run_starts(place(samples.row, samples.col, samples.scene)))
    if conflicts:
        progress.warn(f"Labels of different classes overlap on {counted(conflicts, 'pixel')}.")
    by_class = ", ".join(f"{name}: {sizes[name]:,}" for name in sorted(sizes, key=natural_order))
    progress.info(f"Sampled {len(samples):,} pixels in {counted(samples.spectra.shape[1], 'band')}. {by_class}.")
