"""A classifier trained on the labels, with the weights and codes that they carry beside their class."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...core.classes import LARGEST_EXACT, class_codes, stored_codes
from ...core.errors import SecondOpinionError
from ...core.learning.classifier import Training
from ...core.learning.map_model import MapModel, fit_map_model
from ...core.messages import counted, listed
from ...core.progress import Progress
from ...data.sampling.sampler import Sampled
from ..fields import field_index, plain
from ..inputs.job import SamplingJob
from ..inputs.sources import FeatureSource
from ..review.file import Review
from ..review.reviewed import run_reviewed
from .experiments import shared_locations


@dataclass(frozen=True)
class Trained:
    sampled: Sampled
    model: MapModel
    weight: np.ndarray  # for each pixel
    codes: dict[str, int]  # of the classes that it knows, ascending


def train_on_labels(
    job: SamplingJob, review: Review, training: Training, *, weight_field: str, code_field: str, progress: Progress
) -> Trained:
    """Either field may be empty."""
    run = run_reviewed(job, review, progress.part(0, 0.3))
    given, sampled = run.before, run.after
    weights, numbers = (
        _read_numbers(run.job.labels, name, progress.part(0.3, 0.3)) if name else None
        for name in (weight_field, code_field)
    )
    known = _given_codes(given, *numbers, code_field) if numbers else {}
    names = [*given.samples.classes, *sampled.samples.classes]
    codes = class_codes(names, known or stored_codes(names, job.labels.class_aliases(job.class_field)))
    if run.paired:  # the same rows before and after the review, so that both are tested alike
        sampled = run.paired[0]
    weight = _pixel_weights(sampled, *weights, progress) if weights else np.ones(len(sampled.samples))
    earlier = None
    if run.paired:
        _, corrected, remains = run.paired
        earlier = sampled.samples.label, weight
        sampled, weight = replace(sampled, samples=corrected), weight * remains
    location = shared_locations(sampled, job.context)
    model = fit_map_model(sampled.samples, weight, training, location, progress.part(0.3, 1), earlier)
    if unused := [name for name in codes if name not in model.classifier.classes]:
        progress.warn(
            f"These classes are not on the map, because none of their labels has any weight: {listed(unused)}."
        )
    return Trained(sampled, model, weight, {name: code for name, code in codes.items() if name not in unused})


def _read_numbers(source: FeatureSource, name: str, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """Ascending feature ids, and the field's value for each: 0 or more, or NaN where it is empty."""
    index = field_index(source.fields, name, source.name)

    def number(fid: int, value: object) -> float:
        try:
            found = math.nan if value in (None, "") else float(str(value))
        except ValueError:
            found = -1
        if found < 0 or math.isinf(found):
            raise SecondOpinionError(f"The field “{name}” must hold numbers of 0 or more. Feature {fid} has “{value}”.")
        return found

    pairs = ((each.id(), number(each.id(), plain(each[index]))) for each in source.features(progress, [index]))
    table = np.sort(np.fromiter(pairs, [("fid", np.int64), ("value", float)]), order="fid", kind="stable")
    return table["fid"], table["value"]


def _pixel_weights(sampled: Sampled, fids: np.ndarray, values: np.ndarray, progress: Progress) -> np.ndarray:
    weight = values[np.searchsorted(fids, sampled.fid)]
    if empty := np.count_nonzero(np.isnan(weight)):
        progress.warn(f"The weight is empty for {counted(empty, 'pixel')}, and is taken as 1.")
    return np.nan_to_num(weight, nan=1)


def _given_codes(sampled: Sampled, fids: np.ndarray, values: np.ndarray, name: str) -> dict[str, int]:
    """By class name, in ascending order."""
    value, classes = values[np.searchsorted(fids, sampled.fid)], sampled.samples.classes
    code = np.zeros(len(classes))
    code[sampled.samples.label] = value
    fit = (code < LARGEST_EXACT) & (code % 1 == 0)
    if not fit.all() or len(set(code)) < len(code) or (code[sampled.samples.label] != value).any():
        raise SecondOpinionError(
            f"The field “{name}” must give each class one whole number of its own. "
            "Leave the code field empty to have the classes numbered."
        )
    return {classes[index]: int(code[index]) for index in np.argsort(code)}
