"""Labels cut along pixel edges into the subclasses of a split class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from qgis.core import QgsCategorizedSymbolRenderer, QgsVectorLayer

from ...core.classes import class_name
from ...core.messages import counted
from ...core.numerics.groups import look_up
from ...core.progress import Progress
from ...core.samples import place
from ...data.sampling.sampler import Sampled
from ...data.scenes import count_on, scene_numbers
from ...data.write.class_legend import Legend
from ..fields import field, field_index, fields, plain, with_room
from ..geometry import Projector
from ..inputs.job import SamplingJob
from ..inputs.labels import Labels
from ..inputs.value_maps import value_map, value_map_setup
from ..outputs.styles import style_by_class
from ..outputs.tables import Table
from .cutting import Cut, divide_many
from .parts import Edited, Footprint, Part, edited_type


def split_table(
    job: SamplingJob, sampled: Sampled, subclass_of: np.ndarray, names: Mapping[str, Sequence[str]], progress: Progress
) -> Table:
    """`subclass_of` has a number for each row of the samples, and `names` the new names of each class that is split."""
    source, labels = job.labels, job.read_labels()
    given = Edited.of(labels, progress.part(0, 0.1))
    waiting = [part for part in given.parts if part.name in names]
    done = [part for part in given.parts if part.name not in names]
    changed: set[int] = set()
    # A label that counts on several scenes is divided as the first of them shows it.
    for scene, stage in progress.part(0.1, 0.8).split(range(len(sampled.stacks))):
        footprint = _footprint(job, sampled, labels, waiting, scene, stage.part(0, 0.2))
        numbers = _look_up(footprint, sampled, scene, subclass_of)
        with_pixels = np.unique(footprint.part[numbers >= 0]).tolist()
        cuts = [_cut(index, numbers[footprint.rows_of(index)]) for index in stage.part(0.2, 0.3).over(with_pixels)]
        divided = divide_many(footprint, cuts, stage.part(0.3, 1))
        done += [replace(piece, name=names[piece.name][number]) for own in divided.values() for number, piece in own]
        changed |= {waiting[index].feature for index in divided}
        waiting = [part for index, part in enumerate(waiting) if index not in divided]
    if waiting:
        progress.warn(f"{counted(len(waiting), 'label')} gave no pixel, and so kept the original class name.")
    at = field_index(source.fields, job.class_field, source.name)
    copied = with_room(source.fields, at, [name for own in names.values() for name in own])
    copied[at] = field(copied[at].name(), str) if copied[at].isNumeric() else copied[at]
    if stored := split_values(job, names):
        copied[at].setEditorWidgetSetup(value_map_setup(stored))
    attributes = {each.id(): each.attributes() for each in source.features()}

    def values(feature: int, name: str) -> list[Any]:
        old = attributes[labels.fids[feature]]
        value = class_name(plain(old[at])) if stored and name == labels.names[feature] else name
        return [*old[:at], value, *old[at + 1 :], labels.names[feature]]

    edited = Edited(sorted(done + waiting, key=lambda part: part.feature), changed)
    rows = edited.rows(labels, values, progress.part(0.8, 1))
    return Table(fields({"split_from": str}, copied), edited_type(source), source.crs, rows)


def split_values(job: SamplingJob, names: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """What the output stores for each name, where the labels have a value map. The old classes keep their values."""
    offered = value_map(job.labels.fields[field_index(job.labels.fields, job.class_field, job.labels.name)])
    subclasses = {name: name for own in names.values() for name in own} if offered else {}
    return {name: class_name(value) for value, name in offered.items()} | subclasses


def style_split(legend: Legend, class_field: str, stored: Mapping[str, str], layer: QgsVectorLayer) -> None:
    style_by_class(legend, class_field, layer)
    if stored and isinstance(renderer := layer.renderer(), QgsCategorizedSymbolRenderer):
        for index, name in enumerate(legend.codes):
            renderer.updateCategoryValue(index, stored.get(name, name))


def _footprint(
    job: SamplingJob, sampled: Sampled, labels: Labels, parts: Sequence[Part], scene: int, progress: Progress
) -> Footprint:
    grid = sampled.stacks[scene].grid
    present = count_on(scene, scene_numbers(labels.scenes, job.scenes))
    return Footprint(parts, present, grid, Projector.onto(job.labels.crs, grid, job.context), progress)


def _look_up(footprint: Footprint, sampled: Sampled, scene: int, subclass_of: np.ndarray) -> np.ndarray:
    """The subclass that each pixel of the footprint fell into; -1 where it was not sampled."""
    samples = sampled.samples
    numbers = np.full(len(footprint.part), -1)
    label = footprint.per_pixel([samples.classes.index(part.name) for part in footprint.parts], np.int16)
    for index in np.unique(label):
        rows, asked = np.flatnonzero((samples.label == index) & (samples.scene == scene)), label == index
        if len(rows):
            same, found = look_up(place(samples.row[rows], samples.col[rows]), footprint.places[asked])
            numbers[asked] = np.where(found, subclass_of[rows[same]], -1)
    return numbers


def _cut(index: int, numbers: np.ndarray) -> Cut:
    """The commonest subclass also takes the area that was not sampled."""
    main = int(np.bincount(numbers[numbers >= 0]).argmax())
    return Cut(index, np.where(numbers < 0, main, numbers), main)
