"""Samples with a review's decisions applied."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransformContext, QgsGeometry

from ..core.groups import members, ranges
from ..core.places import MOST_SIDE, place
from ..core.progress import SILENT, Progress
from ..core.wording import counted
from ..data.rasterise import rasterise
from ..data.sampling import Sampled
from ..review.decisions import apply_decisions
from .geometry import Projector, from_wkb, shapes
from .review_file import Review


def reviewed(
    sampled: Sampled, review: Review, context: QgsCoordinateTransformContext, progress: Progress = SILENT
) -> Sampled:
    """Corrected labels replace the old ones, excluded pixels go, and all that were seen are marked."""
    if not review.decisions:
        return sampled
    under = rows_under(sampled, review, context)
    samples, remains = apply_decisions(sampled.samples, review.decisions, under)
    changed = np.count_nonzero(samples.label != sampled.samples.label)
    progress.info(
        f"Applied {counted(len(under), 'review decision')}: {counted(changed, 'pixel')} relabelled, "
        f"{np.count_nonzero(samples.confirmed) - changed:,} confirmed and {np.count_nonzero(~remains):,} left out."
    )
    if idle := sum(not samples.reviewed[rows].any() for rows in under):
        progress.warn(f"No label of the decided class lies under {counted(idle, 'review decision')}.")
    corrected = replace(sampled, samples=samples.renumbered() if remains.all() else samples)
    return corrected if remains.all() else corrected.subset(remains)


def rows_under(sampled: Sampled, review: Review, context: QgsCoordinateTransformContext) -> list[np.ndarray]:
    """The sample rows on each decision's ground."""
    samples = sampled.samples
    places = place(samples.row, samples.col, samples.scene)
    crs = QgsCoordinateReferenceSystem.fromWkt(review.crs)
    owners, rows = [], []
    for number, stack in enumerate(sampled.stacks):
        project = Projector(crs, stack.grid.crs, context)
        grounds = shapes(
            project(from_wkb(decision.ground)) if decision.scene in ("", stack.name) else QgsGeometry()
            for decision in review.decisions
        )
        runs = rasterise(grounds, stack.grid)
        start = runs.start + number * MOST_SIDE**2
        first, end = np.searchsorted(places, start), np.searchsorted(places, start + runs.length)
        owners.append(np.repeat(grounds.owner[runs.part], end - first))
        rows.append(ranges(first, end - first))
    found = np.concatenate(rows)
    return [found[own] for own in members(np.concatenate(owners), len(review.decisions))]
