"""From labelled shapes on one or more scenes to samples, with an account of all that is left out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.class_names import natural_order
from ..core.errors import SecondOpinionError
from ..core.groups import in_longer_runs, run_starts
from ..core.limits import MOST_PIXELS, MOST_VALUES
from ..core.places import place, row_and_col
from ..core.progress import Progress
from ..core.samples import Samples
from ..core.wording import counted, listed
from .bands import Band, choose_bands
from .ledger import Ledger
from .masks import Mask
from .rasterise import Runs, rasterise
from .screening import keep_bands, pack, screen_bands, screen_values
from .shapes import Shapes
from .stack import Stack


class NoOverlap(SecondOpinionError):
    """The caller knows both CRSs, so it words the message."""


@dataclass(frozen=True)
class Scene:
    stack: Stack
    shapes: Shapes  # in the stack's CRS; owners are indices into the ledger's features
    mask: Mask | None = None


@dataclass(frozen=True)
class Sampled:
    samples: Samples  # sorted by scene, row and column
    fid: np.ndarray  # (pixels,) the id of the source feature
    stacks: tuple[Stack, ...]  # one a scene; each reads just the bands of the samples, with the same NoData
    all_bands: tuple[Band, ...]  # of the first scene, with those that were left out

    def subset(self, which: np.ndarray) -> Sampled:
        return replace(self, samples=self.samples.subset(which), fid=self.fid[which])

    @property
    def feature_fids(self) -> np.ndarray:
        """The source feature's id for each feature number of the samples."""
        fids = np.zeros(self.samples.feature.max() + 1, np.int64)
        fids[self.samples.feature] = self.fid
        return fids


def sample(scenes: Sequence[Scene], ledger: Ledger, bands: str, progress: Progress) -> Sampled:
    stacks = _chosen_bands([scene.stack for scene in scenes], bands, progress)
    runs = [rasterise(scene.shapes, scene.stack.grid) for scene in scenes]
    _require_sensible_size(sum(int(own.length.sum()) for own in runs), len(stacks[0].bands))
    names, label_of = np.unique(np.array(ledger.names, object), return_inverse=True)
    owner_of = np.concatenate([scene.shapes.owner for scene in scenes])
    claims = [
        _claim_pixels(scenes[number], runs[number], label_of, ledger, stage)
        for number, stage in progress.part(0, 0.15).split(range(len(scenes)))
    ]
    first_parts = np.cumsum([0, *(len(scene.shapes.owner) for scene in scenes)], dtype=np.int32)
    part = np.concatenate([own + first for (own, _), first in zip(claims, first_parts)])
    row, col = row_and_col(np.concatenate([where for _, where in claims]))
    scene = np.repeat(np.arange(len(scenes), dtype=np.int16), [len(own) for own, _ in claims])
    del claims
    if not len(part):
        raise SecondOpinionError("The mask leaves no labelled pixel. Check the mask, and which side of it is kept.")

    stacks, spectra, usable = _read_spectra(stacks, scene, row, col, progress.part(0.15, 0.9))
    ledger.lose_pixels(owner_of[part[~usable]], "on NoData in some band, or 0 in all")
    part, row, col, scene = (column[usable] for column in (part, row, col, scene))
    owner = owner_of[part]
    ledger.close(owner)
    progress(0.93)
    unseen = np.zeros(len(part), bool)
    samples = Samples(spectra, label_of[owner], tuple(names), part, row, col, scene, unseen, unseen).renumbered()
    progress(0.96)
    _describe(samples, progress)
    return Sampled(samples, ledger.fids[owner], tuple(stacks), scenes[0].stack.bands)


def _read_spectra(
    stacks: Sequence[Stack], scene: np.ndarray, row: np.ndarray, col: np.ndarray, progress: Progress
) -> tuple[list[Stack], np.ndarray, np.ndarray]:
    """Stacks of the useful bands, the spectra in those bands, and a mask of the pixels that have one."""
    values = np.empty((len(scene), len(stacks[0].bands)), np.float32)
    screened = []
    for number, stage in progress.part(0, 0.9).split(range(len(stacks))):
        own = slice(*np.searchsorted(scene, [number, number + 1]))
        stacks[number].read_pixels(row[own], col[own], stage.part(0, 0.9), out=values[own])
        screened.append(screen_values(stacks[number], values[own], stage.part(0.9, 1)))
    kept = screen_bands(screened[0], values, progress.part(0.9, 0.95))
    screened = [keep_bands(stack, kept) for stack in screened]
    return screened, *pack(screened[0], values, kept, progress.part(0.95, 1))


def _chosen_bands(stacks: Sequence[Stack], text: str, progress: Progress) -> list[Stack]:
    bands = stacks[0].bands
    for stack in stacks[1:]:
        if len(stack.bands) != len(bands):
            raise SecondOpinionError(
                f"“{stack.name}” has {len(stack.bands)} bands and “{stacks[0].name}” has {len(bands)}. "
                "Scenes that are checked together need the same bands in the same order."
            )
    chosen = choose_bands(bands, text)
    bad = [index for index in chosen if any(stack.bands[index].bad for stack in stacks)]
    if len(bad) == len(chosen):
        raise SecondOpinionError("Every chosen band is on the file's bad-band list. Choose other bands.")
    if bad:
        progress.info(f"Bands left out (on the bad-band list): {listed([bands[index].name for index in bad])}.")
    # An alpha band that was not chosen must still hide its pixels.
    wanted = sorted(set(chosen) - set(bad) | {index for index, band in enumerate(bands) if band.alpha})
    return [
        replace(stack, bands=tuple(replace(stack.bands[index], bad=index not in chosen) for index in wanted))
        for stack in stacks
    ]


def _require_sensible_size(pixels: int, bands: int) -> None:
    if not pixels:
        raise NoOverlap
    if pixels > MOST_PIXELS or pixels * bands > MOST_VALUES:
        raise SecondOpinionError(
            f"The labels cover {pixels:,} pixels of {bands} bands. The limits are {MOST_PIXELS:,} pixels, and "
            f"{MOST_VALUES:,} pixels times bands. Check part of the labels at a time, or choose fewer bands."
        )


def _claim_pixels(
    scene: Scene, runs: Runs, label_of: np.ndarray, ledger: Ledger, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The part and place of each labelled pixel, in an order that does not depend on the order of the features."""
    owner = scene.shapes.owner
    label = label_of[owner]
    size, spread = (
        np.bincount(runs.part, w, len(owner)) for w in (runs.length, runs.length * (runs.start % 1_000_003))
    )
    ledger.lose_parts(owner[size == 0], "off the raster")
    if clipped := np.count_nonzero(runs.clipped & (size > 0)):
        progress.info(f"Polygons and lines that reach beyond the raster, where they give no pixels: {clipped:,}.")
    # Of two parts on one pixel the smaller comes first, since it was drawn with more care.
    standing = np.argsort(np.lexsort((label, spread, size, runs.small)))
    order = np.argsort(runs.start, kind="stable")
    part, where = replace(runs, part=runs.part[order], start=runs.start[order], length=runs.length[order]).pixels()
    progress(0.3)
    if not (where[1:] > where[:-1]).all():
        order = np.argsort(where, kind="stable")
        part, where = part[order], where[order]
        progress(0.6)
        first = run_starts(where)
        shared = np.flatnonzero(in_longer_runs(first))
        part[shared] = part[shared][np.lexsort((standing[part[shared]], where[shared]))]
        rivals, pixel = part[shared], np.cumsum(first[shared])
        repeat = np.ones(len(shared), bool)
        repeat[np.unique(pixel * (label.max() + 1) + label[rivals], return_index=True)[1]] = False
        crowded = runs.small[rivals] & ~first[shared] & ~repeat
        again = repeat & ~run_starts(pixel, rivals)  # a line can cross its own pixel twice
        ledger.lose_pixels(owner[rivals[repeat & ~again]], "already counted for another feature of the same class")
        ledger.lose_pixels(owner[rivals[crowded]], "under a polygon smaller than a pixel, but held by another label")
        part, where = np.delete(part, shared[repeat | crowded]), np.delete(where, shared[repeat | crowded])
    small = len(np.unique(part[runs.small[part]]))
    if small:
        progress.info(f"Polygons smaller than a pixel, each standing for the pixel under it: {small:,}.")
    if scene.mask:
        hidden = scene.mask.hides(scene.stack, where)
        ledger.lose_pixels(owner[part[hidden]], "masked")
        part, where = part[~hidden], where[~hidden]
    return part, where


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
