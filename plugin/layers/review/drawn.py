"""The label that was just drawn or changed. It is read by itself, so its verdict never waits for the other labels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from qgis.core import QgsFeature, QgsFeatureRequest, QgsGeometry

from ...core.detectors.check import Model
from ...core.errors import Cancelled, SecondOpinionError
from ...core.progress import Progress
from ...core.samples import Samples
from ...data.sampling.resample import sample_alone
from ...data.sampling.sampler import Scene
from ...review.verdict import Verdict, verdict_on
from ..editing.label_table import LabelTable
from ..geometry import POLYGONS, flat, to_wkb
from ..inputs.sources import FeatureSource
from .locator import Locator
from .reviewed import ReviewSamples, read_table


@dataclass(frozen=True, eq=False)
class DrawnLabel:
    feature: QgsFeature
    verdict: Verdict | None = None  # None if it has no class, or no pixel
    geometry: QgsGeometry | None = None  # of what the verdict is about, in the review's CRS


def check_drawn(
    source: ReviewSamples, locator: Locator, layer: FeatureSource, fid: int, *, model: Model | None, progress: Progress
) -> DrawnLabel | None:
    """`source` holds the labels as they were before the edit, and `layer` as they are now."""
    features = list(layer.fetch(QgsFeatureRequest().setFilterFids([fid])))
    if not features:
        return None
    try:
        table = read_table(replace(source.job, labels=replace(layer, fetch=lambda _: features, count=1)), progress)
    except Cancelled:
        raise
    except SecondOpinionError:  # it has no class; the reading of the whole layer tells of any other cause
        return DrawnLabel(features[0])
    part = _changed_part(table, source.layer)
    samples = None if part is None else _samples(source, table, part, progress)
    if part is None or samples is None:
        return DrawnLabel(features[0])
    verdict = verdict_on(samples, model)
    rows, shape = verdict.item.rows, table.geometry_of(part)
    if len(rows) == len(samples) and shape.type() == POLYGONS:
        return DrawnLabel(features[0], verdict, locator.from_labels(flat(shape)))
    return DrawnLabel(features[0], verdict, locator.outline_on(samples.scene[0], samples.row[rows], samples.col[rows]))


def _changed_part(table: LabelTable, before: LabelTable) -> int | None:
    """Of the table's one feature: the largest part that is new or, after a change of class, the largest of all."""
    parts = table.labels.parts[1]
    earlier = set()
    if len(parts) > 1 and table.labels.fids[0] in before.labels.fids:
        index = before.labels.fids.index(table.labels.fids[0])
        earlier = {to_wkb(before.geometry_of(part)) for part in before.parts_of(index)}
    return max(range(len(parts)), key=lambda i: (to_wkb(parts[i]) not in earlier, parts[i].area()), default=None)


def _samples(source: ReviewSamples, table: LabelTable, part: int, progress: Progress) -> Samples | None:
    """On the first scene where it has data."""
    stacks, name = source.sampled.stacks, source.matched.table.spelling(table.name_of(part))
    scenes = list(map(Scene, stacks, source.job.shapes_of(table.labels, [part], stacks), source.masks))
    samples = sample_alone(source.sampled, scenes, name, progress)
    return samples.only(np.flatnonzero(samples.scene == samples.scene[0])) if len(samples) else None
