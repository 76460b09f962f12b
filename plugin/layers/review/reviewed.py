"""Samples with a review's decisions applied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.messages import counted
from ...core.progress import SILENT, Progress
from ...core.samples import Samples, place
from ...data.grid import Grid
from ...data.read.stack import Stack
from ...data.sampling.masks import Mask
from ...data.sampling.sampler import Sampled
from ...data.scenes import RasterSource
from ...review.decisions import Decision, Fit, apply_decisions, uncovered
from ..editing.apply_review import MatchedReview, PixelRows, match_review
from ..editing.label_table import LabelTable
from ..inputs.job import SamplingJob
from .file import Review


@dataclass(frozen=True)
class ReviewSamples:
    """The pixels of the labels that a review is about, also those where one label covers another."""

    job: SamplingJob  # on those labels
    layer: LabelTable  # as it was read
    matched: MatchedReview
    sampled: Sampled
    masks: Sequence[Mask | None]  # of each scene
    screened: int  # how many pixels there were when the bands and fills were found

    @classmethod
    def read(cls, job: SamplingJob, review: Review, progress: Progress) -> ReviewSamples:
        layer = read_table(job, progress.part(0, 0.1))
        matched = match_review(layer, review, scene_grids(job), progress.part(0.1, 0.2))
        job = replace(job, labels=matched.table.source)
        sampled = job.run(progress.part(0.2, 1), matched.table.labels, covered=True)
        masks = [job.mask_on(stack, SILENT) for stack in sampled.stacks]
        return cls(job, layer, matched, sampled, masks, screened=len(sampled.samples))

    @property
    def band_count(self) -> int:
        return self.sampled.samples.spectra.shape[1]

    def rows(self, decision: Decision) -> np.ndarray:
        return self.matched.rows(decision, self.by_part)

    @cached_property
    def by_part(self) -> PixelRows:
        samples, grids = self.sampled.samples, [stack.grid for stack in self.sampled.stacks]
        return PixelRows(grids, place(samples.row, samples.col, samples.scene), self.sampled.part)


@dataclass(frozen=True)
class ReviewedRun:
    """What an algorithm works on. Without a review, `before` and `after` are the same."""

    job: SamplingJob  # on the labels as they were before any Apply; the samples' feature ids are of these
    before: Sampled
    after: Sampled
    paired: tuple[Sampled, Samples, np.ndarray] | None = None  # the same rows before and after, and those that remain
    matched: MatchedReview | None = None

    @property
    def in_layer(self) -> Sampled:
        """`after`, with the ids that its features have in the layer, where an Apply has cut them."""
        if self.matched is None or not self.matched.originals.families:
            return self.after
        originals, samples, fid = self.matched.originals, self.after.samples, self.after.fid.copy()
        by_part, layer = PixelRows([], fid, self.after.part), originals.layer
        for index, family in originals.families.items():
            for origin, part in zip(family.origins, originals.table.parts_of(index)):
                rows = by_part.of([part])
                for piece in origin.pieces:
                    if (name := layer.name_of(piece)) in samples.classes:
                        own = rows[samples.label[rows] == samples.classes.index(name)]
                        fid[own] = layer.labels.fids[layer.feature_of(piece)]
        return replace(self.after, fid=fid)


def read_table(job: SamplingJob, progress: Progress) -> LabelTable:
    settings = job.labels, job.class_field, job.scene_field, job.letter_case
    return LabelTable.read(*settings, context=job.context, progress=progress)


def scene_grids(job: SamplingJob) -> list[tuple[RasterSource, Grid]]:
    return [(scene, Stack.open(scene).grid) for scene in job.scenes]


def match_job(job: SamplingJob, review: Review, progress: Progress) -> MatchedReview:
    return match_review(read_table(job, progress.part(0, 0.5)), review, scene_grids(job), progress.part(0.5, 1))


def run_reviewed(job: SamplingJob, review: Review, progress: Progress) -> ReviewedRun:
    """Corrected labels replace the old ones, excluded pixels go, and all that were seen are marked."""
    if not review.decisions and not review.edits:
        sampled = job.run(progress)
        return ReviewedRun(job, sampled, sampled)
    source = ReviewSamples.read(job, review, progress.part(0, 0.9))
    sampled, decisions = source.sampled, source.matched.decisions
    under = [source.rows(each) for each in progress.part(0.9, 1).over(decisions)]
    samples, remains = apply_decisions(sampled.samples, decisions, under, sampled.small)
    given = uncovered(sampled.samples, np.ones(len(samples), bool), sampled.small)
    changed, excluded = samples.label != sampled.samples.label, samples.reviewed & ~samples.confirmed & ~remains & given
    progress.info(
        f"Applied {counted(sum(each.fit is not Fit.STALE for each in decisions), 'review decision')}: "
        f"{counted(int(changed.sum()), 'pixel')} relabelled, {(samples.confirmed & ~changed).sum():,} confirmed and "
        f"{excluded.sum():,} left out."
    )
    source.matched.tell(progress)
    either = given | remains
    pair = sampled.with_samples(sampled.samples.only(either), either), samples.only(either), remains[either]
    before = sampled.with_samples(sampled.samples.subset(given), given)
    return ReviewedRun(source.job, before, sampled.with_samples(samples.subset(remains), remains), pair, source.matched)
