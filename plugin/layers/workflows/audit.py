"""What only the check gives: the audit of a map, the offset of the labels, and the report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from qgis.core import QgsGeometry, QgsLineString, QgsWkbTypes

from ...core.detectors.check import CheckScores, audit
from ...core.enums import Support
from ...core.messages import counted, listed
from ...core.progress import Progress
from ...data.write.class_legend import Legend, write_labelled_classes
from ...report.check_report import CheckInputs, check_report
from ...report.colours import SUPPORT_COLOURS
from ..fields import fields, known
from ..geometry import from_pixels
from ..outputs.result_tables import suspects_table, to_first_scene
from ..outputs.tables import Row, Table
from .mapped_classes import cell_shape
from .scoring import Scoring

SUPPORT_LEGEND = Legend(
    {each.words: each.value for each in Support}, {each.words: SUPPORT_COLOURS[each] for each in Support}
)
_CONTACT_COLUMNS = {"class_1": str, "class_2": str, "finding": str, "support": float, "move_into": str}
_CONTACT_COLUMNS |= {"move_px": float, "length_px": int, "scene": str}


@dataclass(frozen=True)
class Audit:
    scoring: Scoring
    scores: CheckScores  # those of `scoring`

    @property
    def offset(self) -> tuple[float, float]:
        """East and north, in the first scene's map units."""
        return self.scoring.sampled.stacks[0].grid.to_map_move(*self.scores.offset)

    @property
    def offset_message(self) -> str:
        stacks, advice = self.scoring.sampled.stacks, "The estimate may be inexact, so check again afterwards."

        def move(scene: int, offset: tuple[float, float]) -> str:
            (x, y), pixels = stacks[scene].grid.to_map_move(*offset), counted(round(np.hypot(*offset)), "pixel")
            return f"{x:+.6g} in x and {y:+.6g} in y, in the raster's map units (about {pixels})"

        if any(self.scores.offset):
            return (
                "The labels are shifted as a whole. They fit the imagery better when they are moved by "
                f"{move(0, self.scores.offset)}. Correct a wrong CRS, or move the labels. {advice} Suspects that "
                "this move would mend are not listed."
            )
        return " ".join(
            f"The labels fit “{stacks[scene].name}” better when they are moved by {move(scene, offset)}. The other "
            "scenes do not agree, so check this scene's georeferencing before you review its suspects."
            for scene, offset in self.scores.scene_offsets.items()
        )

    def write_support(self, scene: int, progress: Progress, path: Path) -> None:
        self._write(self.scores.support, SUPPORT_LEGEND, scene, progress, path)

    def write_looks_like(self, legend: Legend, scene: int, progress: Progress, path: Path) -> None:
        code = np.array([legend.codes[name] for name in self.scoring.sampled.samples.classes])
        self._write(
            np.where(
                audit.has_looks_like(self.scores)[self.scoring.sampled.samples.label], code[self.scores.looks_like], -1
            ),
            legend,
            scene,
            progress,
            path,
        )

    def _write(self, codes: np.ndarray, legend: Legend, scene: int, progress: Progress, path: Path) -> None:
        samples, grid = self.scoring.sampled.samples, self.scoring.sampled.stacks[scene].grid
        own = (samples.scene == scene) & (codes >= 0)
        write_labelled_classes(path, grid, samples.row[own], samples.col[own], codes[own], legend, progress)

    def contacts_table(self, progress: Progress) -> Table:
        sampled = self.scoring.sampled
        names, projectors = sampled.samples.classes, to_first_scene(sampled, self.scoring.job.context)

        def rows() -> Iterator[Row]:
            for each in progress.over(audit.contact_stretches(sampled.samples, self.scores)):
                edges = [QgsGeometry(QgsLineString(x, y)) for y, x in each.edges.transpose(0, 2, 1).tolist()]
                stack = sampled.stacks[each.scene]
                line = from_pixels(stack.grid, QgsGeometry.collectGeometry(edges).mergeLines().simplify(0))
                move = (None, None) if each.move_into is None else (names[each.move_into], each.pixels)
                finding = [each.finding.value, known(each.support), *move]
                yield (
                    projectors[each.scene](line),
                    [*(names[n] for n in each.classes), *finding, len(edges), stack.name],
                )

        return Table(fields(_CONTACT_COLUMNS), QgsWkbTypes.Type.MultiLineString, projectors[0].target, rows())

    def bodies_table(self, progress: Progress) -> Table:
        sampled = self.scoring.sampled
        bodies = replace(self.scores, suspects=audit.unmapped_bodies(sampled.samples, self.scores))
        return suspects_table(sampled, bodies, self.scoring.job.context, progress)

    def report(self, seed: int) -> str:
        job, sampled = self.scoring.job, self.scoring.sampled
        bands = sampled.stacks[0].bands
        given = {
            "Imagery": listed([f"{each.name} ({Path(each.path).name})" for each in (*job.scenes, *job.extras)]),
            "Bands": f"{len(bands):,} of {len(sampled.all_bands):,}"
            + (f", chosen as {job.bands}" if job.bands else ""),
            "Labels": f"{job.labels.name}, with the class in “{job.class_field}”",
            "Mask": job.mask.name + (", kept" if job.mask_keeps else ", left out") if job.mask else "none",
            "Inward buffer": f"{job.buffer:g} m" if job.buffer else "none",
            "Review decisions": f"{len(self.scoring.review.decisions):,}",
            "Random seed": str(seed),
        }
        inputs = CheckInputs(
            given=given,
            feature_names=[str(fid) for fid in sampled.feature_fids],
            wavelengths=[band.wavelength for band in bands],
            scenes=[(stack.name, *cell_shape(stack.grid), stack.grid.transform[5] > 0) for stack in sampled.stacks],
            offset_message=self.offset_message,
        )
        return check_report(sampled.samples, self.scores, inputs)
