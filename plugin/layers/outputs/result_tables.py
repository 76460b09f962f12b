"""A detector's results as layers: its suspects, and the scores of the features and of the pixels."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from qgis.core import QgsCoordinateTransformContext, QgsGeometry, QgsPoint, QgsWkbTypes

from ...core.numerics.groups import means
from ...core.numerics.threads import blocks
from ...core.progress import Progress
from ...core.scores import TIERS, Scores, doubtful_share
from ...data.sampling.sampler import Sampled
from ..fields import fields, known
from ..geometry import Projector, outline
from ..inputs.sources import FeatureSource
from .tables import Row, Table

SUSPECT_COLUMNS = {"rank": int, "class": str, "suggested": str, "confidence": float, "kind": str, "reason": str}
SUSPECT_COLUMNS |= {"pixels": int, "feature": int, "score": float, "scene": str, "verdict": str}
_BLOCK_PIXELS = 5_000


def suspects_table(
    sampled: Sampled, scores: Scores, context: QgsCoordinateTransformContext, progress: Progress
) -> Table:
    samples = sampled.samples
    projectors = to_first_scene(sampled, context)

    def rows() -> Iterator[Row]:
        for rank, suspect in enumerate(progress.over(scores.suspects), 1):
            pixels, first = suspect.pixels, suspect.pixels[0]
            stack = sampled.stacks[samples.scene[first]]
            shape = projectors[samples.scene[first]](outline(stack.grid, samples.row[pixels], samples.col[pixels]))
            attributes = [
                rank,
                samples.classes[samples.label[first]],
                None if suspect.suggested is None else samples.classes[suspect.suggested],
                known(scores.confidence[pixels].mean()),
                suspect.kind.value,
                suspect.reason,
                len(pixels),
                int(sampled.fid[first]),
                known(suspect.score),
                stack.name,
                None if suspect.probable is None else TIERS[suspect.probable],
            ]
            yield shape, attributes

    return Table(fields(SUSPECT_COLUMNS), QgsWkbTypes.Type.MultiPolygon, projectors[0].target, rows())


def features_table(sampled: Sampled, scores: Scores, labels: FeatureSource, progress: Progress) -> Table:
    """Every feature of the labels, with the scores of its pixels."""
    fids, feature = np.unique(sampled.fid, return_inverse=True)
    lowest = np.full(len(fids), np.nan, np.float32)
    np.fmin.at(lowest, feature, scores.confidence)
    measures = np.column_stack([means(feature, scores.confidence), lowest, doubtful_share(feature, scores.confidence)])
    scored = {
        fid: [size, *map(known, own)] for fid, size, own in zip(fids.tolist(), np.bincount(feature).tolist(), measures)
    }
    rows = (
        (each.geometry(), each.attributes() + scored.get(each.id(), [0, None, None, None]))
        for each in labels.features(progress)
    )
    columns = fields({"pixels": int, "confidence": float, "lowest": float, "doubtful": float}, labels.fields)
    return Table(columns, QgsWkbTypes.multiType(labels.wkb_type), labels.crs, rows)


def pixels_table(sampled: Sampled, scores: Scores, context: QgsCoordinateTransformContext, progress: Progress) -> Table:
    samples, projectors = sampled.samples, to_first_scene(sampled, context)

    def rows() -> Iterator[Row]:
        for index, point in enumerate(_pixel_centres(sampled, projectors, progress)):
            name, scene = samples.classes[samples.label[index]], sampled.stacks[samples.scene[index]].name
            position = int(samples.row[index]), int(samples.col[index])
            yield point, [name, known(scores.confidence[index]), int(sampled.fid[index]), *position, scene]

    columns = fields({"class": str, "confidence": float, "feature": int, "row": int, "column": int, "scene": str})
    return Table(columns, QgsWkbTypes.Type.Point, projectors[0].target, rows())


def _pixel_centres(sampled: Sampled, projectors: list[Projector], progress: Progress) -> Iterator[QgsGeometry]:
    """One point for each row of the samples, in the first scene's CRS."""
    samples = sampled.samples
    for block in progress.over(blocks(len(samples), _BLOCK_PIXELS)):
        for scene in np.unique(samples.scene[block]):
            own = samples.scene[block] == scene
            x, y = sampled.stacks[scene].grid.to_map(samples.col[block][own] + 0.5, samples.row[block][own] + 0.5)
            yield from (projectors[scene](QgsGeometry(QgsPoint(*xy))) for xy in zip(x.tolist(), y.tolist()))


def to_first_scene(sampled: Sampled, context: QgsCoordinateTransformContext) -> list[Projector]:
    """One layer holds the results of all scenes, in the first one's CRS."""
    return [Projector(stack.grid.crs, sampled.stacks[0].grid.crs, context) for stack in sampled.stacks]
