"""One run of a detector on the labels, with a review's decisions applied, and its outputs."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ...core.detectors.overlaps import with_overlaps
from ...core.detectors.registry import Detector, Options
from ...core.messages import counted
from ...core.numerics.groups import rows_of
from ...core.progress import Progress
from ...core.samples import place
from ...core.scores import DOUBTFUL, Scores, warn_not_assessed
from ...data.sampling.sampler import Sampled
from ...data.write import confidence
from ...review.decisions import digest
from ..fields import known
from ..inputs.job import SamplingJob
from ..outputs.result_tables import features_table, pixels_table, suspects_table
from ..outputs.tables import Table
from ..review.file import Review
from ..review.reviewed import run_reviewed


@dataclass(frozen=True)
class Scoring:
    detector: Detector
    job: SamplingJob
    review: Review
    sampled: Sampled
    scores: Scores

    @classmethod
    def run(cls, detector: Detector, options: Options, job: SamplingJob, review: Review, progress: Progress) -> Scoring:
        detect = detector.build(options)
        sampled = run_reviewed(job, review, progress.part(0, 0.375)).in_layer
        scores = with_overlaps(sampled.samples, detect(sampled.samples, progress.part(0.375, 1)))
        warn_not_assessed(scores.not_assessed, progress)
        scoring = cls(detector, job, review, sampled, scores)
        probable = sum(bool(suspect.probable) for suspect in scores.suspects)
        progress.info(
            f"{scoring.doubtful_count:,} of {len(scoring.assessed):,} assessed pixels score below {DOUBTFUL}. "
            f"{counted(len(scores.suspects), 'suspect')} to review"
            + (f", with {probable:,} probably wrong." if detector.calibrated else ".")
        )
        return scoring

    @cached_property
    def assessed(self) -> np.ndarray:
        """The confidence of each pixel that has one."""
        return self.scores.confidence[~np.isnan(self.scores.confidence)]

    @property
    def doubtful_count(self) -> int:
        return int(np.count_nonzero(self.assessed < DOUBTFUL))

    @property
    def mean_confidence(self) -> float | None:
        return known(self.assessed.mean(dtype=float)) if len(self.assessed) else None

    def write_raster(self, scene: int, progress: Progress, path: Path) -> None:
        samples, stack = self.sampled.samples, self.sampled.stacks[scene]
        metadata = {
            confidence.METHOD: self.detector.id,
            confidence.SCENE: stack.name,
            confidence.DECISIONS: str(len(self.review.decisions)),
            confidence.DECISIONS_DIGEST: digest(self.review.decisions),
            confidence.SCENES: json.dumps({each.name: Path(each.path).name for each in self.job.scenes}),
            confidence.SCENE_FIELD: self.job.scene_field,
        }
        own = rows_of(samples.scene, scene)
        row, col, values = samples.row[own], samples.col[own], self.scores.confidence[own]
        labels = confidence.ScoredLabels.of(samples.classes, place(row, col), samples.label[own], values)
        confidence.write_confidence(
            path, stack.grid, row, col, values, metadata=metadata, labels=labels, progress=progress
        )

    def suspects_table(self, progress: Progress) -> Table:
        return suspects_table(self.sampled, self.scores, self.job.context, progress)

    def features_table(self, progress: Progress) -> Table:
        return features_table(self.sampled, self.scores, self.job.labels, progress)

    def pixels_table(self, progress: Progress) -> Table:
        return pixels_table(self.sampled, self.scores, self.job.context, progress)
