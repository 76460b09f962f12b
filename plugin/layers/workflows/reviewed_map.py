"""The dock's map: Classify with its defaults and the decisions so far, written beside its report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...core.enums import Learner
from ...core.learning.classifier import Training
from ...core.progress import Progress
from ...data.write.class_map import MapFiles
from ...data.write.geotiff import mark_as_beside, path_beside, refuse_unrelated_beside
from ..inputs.job import SamplingJob
from ..outputs.files import Style, free_name, raster_style_text, write_bytes
from ..outputs.staging import Staging, Target
from ..outputs.styles import class_legend, style_class_map
from ..review.file import Review
from .classification import train_on_labels
from .mapping import MapMaker


@dataclass(frozen=True)
class ReviewedMap:
    rasters: list[Path]  # one for each scene
    style: Style
    report: Path
    findings: list[str]  # the accuracy, and then any cautions


def make_reviewed_map(
    job: SamplingJob, review: Review, path: Path, colours: Mapping[str, str], inputs: Iterable[Path], progress: Progress
) -> ReviewedMap:
    """`colours` are those of the labels, by stored value. `inputs` are the files that it must not replace."""
    report = path.with_name(f"{path.stem}_report.html")
    if report.exists() and not path.exists():  # the user agreed to replace only an earlier map, with its report
        report = free_name(report)
    with Staging(inputs, progress) as staging:
        staging.claim(path)
        staging.claim(report)
        training = Training(Learner.SPATIAL)
        trained = train_on_labels(job, review, training, weight_field="", code_field="", progress=progress.part(0, 0.4))
        legend = class_legend(trained.codes, colours, job.labels.class_aliases(job.class_field))
        style, rasters = partial(style_class_map, legend), []
        with MapMaker(trained, legend) as maker:
            for (scene, beside), stage in progress.part(0.4, 1).split(list(enumerate(trained.sampled.output_names))):
                if beside:
                    refuse_unrelated_beside(path, beside)
                rasters.append(path_beside(path, beside) if beside else path)
                staged = staging.path(rasters[-1])
                maker.write(scene, MapFiles(staged), stage)
                if beside:
                    mark_as_beside(staged, path)
                staging.set_style(Target(rasters[-1]), style, partial(raster_style_text, staged, style))
        write_bytes(staging.path(report), maker.report().encode())
        progress(1)
    return ReviewedMap(rasters, style, report, maker.findings)
