"""The experiments on held-out labels: their inputs from layers, and their results as tables."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from qgis.core import QgsCoordinateTransformContext
from scipy.sparse.csgraph import connected_components

from ...core.errors import SecondOpinionError
from ...core.evaluation.cleaning_gain import Background, Evaluation, Reviewed, Study, evaluate, overlooks_target
from ...core.evaluation.folds import hold_out
from ...core.evaluation.label_comparison import LabelComparison, compare_labels
from ...core.evaluation.simulated_review import Experiment, Findings, run_experiment
from ...core.numerics.groups import members
from ...core.progress import SILENT, Progress
from ...core.samples import MAX_SIDE, place
from ...data.grid import Grid
from ...data.read.stack import Stack
from ...data.sampling.background import read_background
from ...data.sampling.masks import Mask
from ...data.sampling.sampler import Sampled
from ...data.scenes import RasterSource
from ...report.comparison_report import comparison_lines, comparison_report
from ...report.gain_report import evaluation_report, overlooked, summary_lines
from ..fields import known
from ..geometry import Projector, flat, from_wkb, full_turn, shapes, to_wkb
from ..inputs.job import SamplingJob
from ..outputs.tables import Table, plain_table
from ..review.file import Review
from ..review.reviewed import run_reviewed

_MESH = np.linspace(0, 1, 9)
_LINE = struct.Struct("<BII")  # the head of a line string as WKB


@dataclass(frozen=True)
class EvaluationData:
    """What Evaluate the gain from cleaning works on."""

    job: SamplingJob
    sampled: Sampled
    reviewed: Reviewed | None
    free_scenes: Sequence[Stack]  # known to hold none of the target

    @classmethod
    def read(
        cls, job: SamplingJob, review: Review, free: Sequence[RasterSource], *, test_reviewed: bool, progress: Progress
    ) -> EvaluationData:
        if test_reviewed and not review.decisions:
            raise SecondOpinionError("Testing on the reviewed labels needs Review decisions (REVIEW).")
        stacks = [Stack.open(source, job.extras) for source in free]
        if both := {source.path for source in free} & {scene.path for scene in job.scenes}:
            raise SecondOpinionError(f"“{min(both)}” is given both as a labelled scene and as one free of the target.")
        run = run_reviewed(job, review, progress)
        if not run.paired:
            return cls(run.job, run.before, None, stacks)
        sampled, corrected, remains = run.paired
        return cls(run.job, sampled, Reviewed(corrected, remains, test_reviewed), stacks)

    def default_target(self, ignored: Sequence[str], progress: Progress) -> str:
        samples = self.sampled.samples
        polygons = np.bincount(samples.label[np.unique(self.sampled.part, return_index=True)[1]])
        untestable = (polygons < 2) | np.isin(samples.classes, ignored)
        target = samples.classes[np.lexsort((samples.class_sizes, untestable))[0]]
        progress.info(f"The target is “{target}”, the rarest class that can be tested.")
        return target

    def evaluate(self, study: Study, progress: Progress) -> tuple[Evaluation, str]:
        """With its report as HTML."""
        free = _free_background(self.sampled, self.free_scenes, progress.part(0, 0.02))
        unlabelled = unlabelled_background(self.job, self.sampled, progress.part(0.02, 0.04))
        location, notes = shared_locations(self.sampled, self.job.context), []
        if study.components >= self.sampled.samples.spectra.shape[1]:
            study = replace(study, components=0)
        for stage in (progress.part(0.04, 0.07), progress.part(0.07, 0.1)):
            if not (instead := overlooks_target(self.sampled.samples, study, location, stage)):
                break
            notes.append(overlooked(study, instead))
            progress.warn(notes[-1])
            if study.balanced:
                break
            study = replace(study, balanced=True)
        result = evaluate(
            self.sampled.samples,
            study,
            unlabelled=unlabelled,
            free=free,
            reviewed=self.reviewed,
            location=location,
            progress=progress.part(0.1, 1),
        )
        for line in summary_lines(result):
            progress.info(line)
        return result, evaluation_report(
            result,
            [stack.name for stack in self.sampled.stacks],
            estimated=any(background.scale > 1 for background in (*unlabelled, *free)),
            tested_on_review=bool(self.reviewed and self.reviewed.tests),
            notes=notes,
        )

    def compare(self, study: Study, progress: Progress) -> tuple[LabelComparison, str]:
        """For all the classes, with its report as HTML."""
        location = shared_locations(self.sampled, self.job.context)
        result = compare_labels(self.sampled.samples, study, self.reviewed, location, progress)
        for line in comparison_lines(result):
            progress.info(line)
        return result, comparison_report(result, [stack.name for stack in self.sampled.stacks])


def compare_detectors(
    job: SamplingJob, sampled: Sampled, experiment: Experiment, max_pixels: int, progress: Progress
) -> Findings:
    training, test = hold_out(sampled.samples, max_pixels, experiment.seed, shared_locations(sampled, job.context))
    progress.info(f"Training on {len(training):,} pixels, and testing on {len(test):,} others.")
    findings = run_experiment(training, test, experiment, progress)
    progress.info(f"{findings.best} found the simulated errors fastest.")
    return findings


def evaluation_table(result: Evaluation) -> Table:
    measures = ("precision", "recall", "f_measure", "mistaken", "unlabelled", "free")
    rows = (
        [result.study.target, name, float(c), *(known(getattr(outcome, measure)[index]) for measure in measures)]
        for name, outcome in result.outcomes.items()
        for index, c in enumerate(result.study.c_values)
    )
    return plain_table({"target": str, "variant": str, **dict.fromkeys(("c", *measures), float)}, rows)


def comparison_table(result: LabelComparison) -> Table:
    """With the fields of `evaluation_table` that apply, where each class is the target in turn."""
    rows = (
        [
            name,
            variant,
            *(known(each[index]) for each in (own.precision, own.recall, own.f_measure)),
            known(own.overall),
        ]
        for variant, (own, _) in result.variants.items()
        for index, name in enumerate(own.classes)
    )
    measures = dict.fromkeys(("precision", "recall", "f_measure", "accuracy"), float)
    return plain_table({"target": str, "variant": str, **measures}, rows)


def experiment_table(findings: Findings) -> Table:
    rows = (
        [name, done, known(found), known(findings.accuracy[name][done])]
        for name, curve in findings.found.items()
        for done, found in enumerate(curve)
    )
    return plain_table({"method": str, "round": int, "found": float, "accuracy": float}, rows)


def unlabelled_background(job: SamplingJob, sampled: Sampled, progress: Progress) -> list[Background]:
    """Without masked areas, and without the edges of labels that an inward buffer kept out of the samples.

    An area that is labelled on another scene is left out too, since it is trained on.
    """
    labels = job.read_labels()
    backgrounds = []
    for number, stage in progress.split(range(len(sampled.stacks))):
        stack = sampled.stacks[number]
        project = Projector.onto(job.labels.crs, stack.grid, job.context)
        present = zip(stage.part(0, 0.2).over(labels.geometries), labels.names)
        labelled = shapes(project(flat(each)) for each, name in present if name)
        masks = [mask for mask in (Mask(labelled), job.mask_on(stack, SILENT)) if mask]
        backgrounds.append(read_background(stack, masks, stage.part(0.2, 1)))
    return backgrounds


def _free_background(sampled: Sampled, stacks: Sequence[Stack], progress: Progress) -> list[Background]:
    backgrounds = []
    for stack, stage in progress.split([sampled.like(stack) for stack in stacks]):
        backgrounds.append(read_background(stack, (), stage))
        if not len(backgrounds[-1].spectra):
            raise SecondOpinionError(f"“{stack.name}” has no pixel with data in every band, More bands included.")
    return backgrounds


def shared_locations(sampled: Sampled, context: QgsCoordinateTransformContext) -> np.ndarray:
    """Each pixel's cell on a grid that all scenes share, for `core.evaluation.folds`.

    Scenes that touch or overlap use the first one's grid, with cells that hold the largest of their pixels.
    """
    samples, grids = sampled.samples, [stack.grid for stack in sampled.stacks]
    meet = np.zeros((len(grids),) * 2, bool)
    for one, other in combinations(range(len(grids)), 2):
        meet[one, other] = _meets(grids[other], grids[one], context)
    location, rows_by_scene = place(samples.row, samples.col, samples.scene), members(samples.scene, len(grids))
    for scenes in members(connected_components(meet, directed=False)[1]):
        frame, rows = grids[scenes[0]], [rows_by_scene[scene] for scene in scenes]
        cell = np.max([_pixel_size(sampled.stacks[scene], frame, context) for scene in scenes], axis=0)
        if len(scenes) == 1 and (cell == 1).all():
            continue
        centres = [
            _on(frame, grids[scene], samples.col[own] + 0.5, samples.row[own] + 0.5, context)
            for scene, own in zip(scenes, rows)
        ]
        cells = np.floor(np.round(np.concatenate(centres, axis=1) / cell[:, None], 3))
        cells -= cells.min(axis=1, keepdims=True, initial=0)
        if not (cells < MAX_SIDE).all():
            raise SecondOpinionError(
                f"The scenes next to “{sampled.stacks[scenes[0]].name}” extend beyond the valid area of its "
                "CRS, so their overlap cannot be found. Use fewer scenes at a time, or reproject them to one CRS."
            )
        col, row = cells.astype(np.int64)
        location[np.concatenate(rows)] = place(row, col, scenes[0])
    return location


def _mesh(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    col, row = np.meshgrid(_MESH * grid.width, _MESH * grid.height)
    return col.ravel(), row.ravel()


def _pixel_size(stack: Stack, frame: Grid, context: QgsCoordinateTransformContext) -> np.ndarray:
    """The width and height, in the frame's pixels, of a box around any of the scene's native pixels."""
    grid, (height, width) = stack.grid, stack.native_pixel
    col, row = _mesh(grid)
    corner, across, down = (_on(frame, grid, col + x, row + y, context) for x, y in ((0, 0), (width, 0), (0, height)))
    return np.round((abs(across - corner) + abs(down - corner)).max(axis=1), 5)


def _meets(grid: Grid, frame: Grid, context: QgsCoordinateTransformContext) -> bool:
    """Either way round, since a large scene may not fit a small one's CRS."""
    for one, other in ((grid, frame), (frame, grid)):
        mesh, size = _on(other, one, *_mesh(one), context), np.array([other.width, other.height])
        margin = 1 + np.ptp(mesh, axis=1) / 100  # an edge bends between the points of the mesh
        if ((mesh.min(axis=1) <= size + margin) & (mesh.max(axis=1) >= -margin)).all():
            return True
    return False


def _on(
    frame: Grid, grid: Grid, col: np.ndarray, row: np.ndarray, context: QgsCoordinateTransformContext
) -> np.ndarray:
    """(2, points): the frame's fractional column and row. NaN where its CRS cannot show them."""
    project, points = Projector(grid.crs, frame.crs, context), np.column_stack(grid.to_map(col, row))
    if grid.crs != frame.crs and len(points):
        line = project(from_wkb(_LINE.pack(1, 2, len(points)) + points.astype("<f8").tobytes()))
        if line.isEmpty():
            return np.full((2, len(points)), np.nan)
        points = np.frombuffer(to_wkb(line), "<f8", offset=_LINE.size).reshape(-1, 2)
    x, y = points.T
    if turn := full_turn(project.target):  # the longitude that is nearest to the frame, for all points alike
        x = x - turn * np.round((x[:1] - np.mean(frame.extent[::2])) / turn)
    return np.array(frame.to_pixels(x, y))
