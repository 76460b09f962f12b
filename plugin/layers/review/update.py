"""A review's labels read again after hand edits. Only what has changed is sampled, and it may run on any thread."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from qgis.core import QgsFeatureRequest

from ...core.progress import Progress
from ...data.sampling.resample import ChangedParts, resample
from ...data.sampling.sampler import Sampled, Scene
from ...review.decisions import Decision, Fit
from ..editing.apply_review import MatchedReview, match_review
from ..editing.carry_over import CarryOver, Decided, Versions
from ..editing.label_table import LabelTable
from ..inputs.sources import FeatureSource
from .file import Edit, Review
from .reviewed import ReviewSamples, read_table
from .watcher import HandEdits

_FEW_PIXELS = 10_000  # with fewer, what they show about bands and fills is found again whenever they have doubled


@dataclass(frozen=True)
class LabelUpdate:
    source: ReviewSamples
    kept: np.ndarray  # for each earlier part of the original labels: its number now, or -1
    moved: np.ndarray  # the same for each earlier row
    # What the review file does not hold yet, though `source` counts on it.
    versions: Versions = field(default_factory=dict)
    edits: Sequence[Edit] = ()

    @classmethod
    def read(
        cls, before: ReviewSamples, edits: HandEdits, review: Review, decided: Decided, progress: Progress
    ) -> LabelUpdate:
        layer = before.layer
        if edits.read is not None:
            source = _with_edits(layer, edits.read(progress.part(0, 0.1)), edits)
            layer = read_table(replace(before.job, labels=source), progress.part(0.1, 0.3))
        scenes = [(scene, stack.grid) for scene, stack in zip(before.job.scenes, before.sampled.stacks)]
        matched = match_review(layer, review, scenes, progress.part(0.3, 0.4))
        versions: Versions = {}
        rebuilt: list[Edit] = []
        if edits.commands and matched.table.changes == before.matched.table.changes:
            grids = [grid for _, grid in scenes]
            carry = CarryOver(before.matched, decided, matched.originals.layer, commands=edits.commands, grids=grids)
            rebuilt, versions = carry.edits(matched, progress.cancel_only)
            if rebuilt:
                review = _carried_over(review, versions, rebuilt)
                matched = match_review(layer, review, scenes, progress.cancel_only)
            if more := carry.versions(matched):
                versions |= more
                matched = match_review(layer, _carried_over(review, more, []), scenes, progress.cancel_only)
        kept = before.matched.table.parts_kept_in(matched.table, matched.pixels.tolerance)
        after = _sampled_again(before, replace(before, layer=layer, matched=matched), kept, progress.part(0.4, 1))
        return cls(after, *_moved_rows(before, after, kept), versions, rebuilt)

    def rows(
        self, decision: Decision, earlier: tuple[Decision, np.ndarray] | None, before: MatchedReview
    ) -> np.ndarray:
        """`earlier` is the decision and its rows before the edit. They are found anew only if it has changed."""
        old, under = earlier or (None, np.zeros(0, int))
        if old and old.label and decision.label and old.fit is decision.fit is Fit.FITS and old.whole == decision.whole:
            part = self.kept[before.part_of[old.label.id]]
            if part == self.source.matched.part_of[decision.label.id]:
                return self.moved[under]
        return self.source.rows(decision)


def _with_edits(before: LabelTable, now: FeatureSource, edits: HandEdits) -> FeatureSource:
    """The layer as it is now, of which only the edited features are fetched."""
    if edits.renumbered or now.is_copy:
        return now
    edited = {
        each.id(): each for each in now.fetch(QgsFeatureRequest().setFilterFids(list(edits.features - edits.deleted)))
    }
    features = [
        edited.pop(fid, feature)
        for fid, feature in zip(before.labels.fids, before.features)
        if fid in edited or fid not in edits.features
    ]
    features += [edited[fid] for fid in sorted(edited, key=abs)]
    return replace(now, fetch=lambda _: features, count=len(features))


def _carried_over(review: Review, versions: Versions, edits: Sequence[Edit]) -> Review:
    def carried(decision: Decision) -> Decision:
        version = versions.get(decision.id)
        return replace(decision, versions=(*decision.versions, version)) if version else decision

    decisions, undone = (list(map(carried, each)) for each in (review.decisions, review.undone))
    return replace(review, decisions=decisions, undone=undone, edits=[*review.edits, *edits])


def _sampled_again(before: ReviewSamples, after: ReviewSamples, kept: np.ndarray, progress: Progress) -> ReviewSamples:
    """`after` still has the job and the samples of `before`."""
    labels, old = after.matched.table.labels, before.sampled
    job, feature_of = replace(before.job, labels=after.matched.table.source), np.array(labels.parts[0], int)
    added = np.setdiff1d(np.arange(len(feature_of)), kept).tolist()
    fids = np.array(labels.fids, np.int64)[feature_of]
    sampled: Sampled
    if not added and (kept >= 0).all():
        sampled = replace(old, part=kept[old.part].astype(np.int32), fid=fids[kept[old.part]])
    else:
        scenes = list(map(Scene, old.stacks, job.shapes_of(labels, added, old.stacks), before.masks))
        names = np.array(labels.names, object)[feature_of].tolist()
        sampled = resample(old, ChangedParts(kept, scenes, names, fids), progress.part(0, 0.9))
        enough = len(sampled.samples.classes) > 1 and sampled.samples.class_sizes.max() > 1
        if enough and before.screened < min(_FEW_PIXELS, len(sampled.samples) / 2):
            sampled = job.run(progress.cancel_only, labels, covered=True)
            return replace(after, job=job, sampled=sampled, screened=len(sampled.samples))
    return replace(after, job=job, sampled=sampled)


def _moved_rows(before: ReviewSamples, after: ReviewSamples, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`kept`, less the parts that now give other pixels; and the new number of each row."""
    if after.sampled.samples is before.sampled.samples:
        return kept, np.arange(len(before.sampled.part))
    old_sizes = np.bincount(before.sampled.part, minlength=len(kept))
    new_sizes = np.bincount(after.sampled.part, minlength=kept.max(initial=0) + 1)
    kept = np.where(old_sizes == new_sizes[kept], kept, -1)
    moved, same = np.full(len(before.sampled.part), -1), np.flatnonzero(kept >= 0)
    moved[before.by_part.of(same)] = after.by_part.of(kept[same])
    return kept, moved
