"""Labels with a review applied and their doubtful pixels cut away."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from qgis.core import QgsCoordinateTransformContext, QgsRasterLayer

from ...core.detectors.registry import DETECTORS
from ...core.enums import Cleaning, LetterCase
from ...core.errors import SecondOpinionError
from ...core.learning.weights import class_thresholds, training_weights
from ...core.messages import counted, left_out, listed
from ...core.progress import Progress
from ...core.samples import row_and_col
from ...core.scores import DOUBTFUL
from ...data.scenes import RasterSource, count_on, scene_numbers
from ...data.write.confidence import Confidence, class_keys
from ...data.write.geotiff import path_beside
from ...review.decisions import UNSEEN, PixelStates, digest
from ..geometry import Projector
from ..inputs.labels import Labels
from ..inputs.sources import FeatureSource, raster_source
from ..outputs.tables import Table
from ..outputs.training_layer import Counts, Summary, TrainingLayer
from ..review.file import Review
from .apply_review import MatchedReview, PixelRows, match_review
from .corrections import Corrections
from .cutting import Cut, divide_many
from .label_table import LabelTable
from .parts import Edited, Footprint, Part, WeightedPixels, parts_of


@dataclass(frozen=True)
class Rule:
    cleaning: Cleaning
    threshold: float
    explicit: bool  # the user set the threshold, so it holds for every class
    classes: Collection[str]  # those that it applies to
    as_points: bool


@dataclass(frozen=True)
class AssessedPixels:
    """One scene's labelled pixels."""

    footprint: Footprint
    label: np.ndarray  # index into the cleaner's classes
    confidence: np.ndarray  # NaN where it was not assessed
    certain: np.ndarray  # the analyst has confirmed it


@dataclass(frozen=True)
class CleanOptions:
    class_field: str
    context: QgsCoordinateTransformContext
    scene_field: str = ""  # empty for the one that the detector used
    letter_case: LetterCase = LetterCase.AUTOMATIC
    cleaning: Cleaning = Cleaning.FILTER
    threshold: float | None = None  # None for the detector's default
    classes: Callable[[Collection[str]], Collection[str]] = set  # picks those to clean; none means all
    points: bool = False

    @property
    def weighted(self) -> bool:
        return self.cleaning is not Cleaning.FILTER

    @property
    def as_points(self) -> bool:
        return self.weighted or self.points


@dataclass(frozen=True)
class Cleaned:
    table: Table
    code_field: str
    summary: Summary
    threshold: float | None  # None where nothing was filtered by confidence


def open_confidence(sources: Sequence[RasterSource], progress: Progress) -> list[Confidence]:
    """Those that are given, and those that the first one's run left beside it."""
    rasters = [Confidence.open(source) for source in {source.path: source for source in sources}.values()]
    missing = []
    for name in rasters[0].scenes if rasters else ():
        path = path_beside(Path(sources[0].path), name)
        if name in [raster.scene.name for raster in rasters]:
            continue
        if path.is_file():
            rasters.append(Confidence.open(raster_source(QgsRasterLayer(str(path), path.stem))))
        else:
            missing.append(name)
    if missing:
        progress.warn(f"No confidence raster was found for: {listed(missing)}. Give them as MORE_CONFIDENCE.")
    return rasters


def clean_labels(
    source: FeatureSource, review: Review, rasters: Sequence[Confidence], options: CleanOptions, progress: Progress
) -> Cleaned:
    """Points and weights need at least one raster."""
    for raster in rasters:
        raster.require_decisions(len(review.decisions), digest(review.decisions[: raster.decisions]))
    scene_field = options.scene_field or (rasters[0].scene_field if rasters else "")
    settings = source, options.class_field, scene_field, options.letter_case
    given = LabelTable.read(*settings, context=options.context, progress=progress.part(0, 0.05))
    grids = [(each.scene, each.stack.grid) for each in rasters]
    matched = match_review(given, review, grids, progress.part(0.05, 0.08))
    corrections = Corrections(matched, progress.part(0.08, 0.15))
    if review.decisions or review.edits:
        progress.info(f"Applied the review. {' '.join(corrections.summary)}")
        matched.tell(progress)
    corrected = corrections.table
    reviewed, cleaner = Edited.of(corrected.labels, progress), Cleaner(matched, corrected, rasters)
    cleaner.assess(progress.part(0.15, 0.3))
    original = parts_of(matched.table.labels)
    names = {part.name for part in (*original, *reviewed.parts)}
    rule = _rule(options, rasters, names, progress)
    layer, scenes = TrainingLayer(corrected, names), cleaner.weighted_pixels(rule, progress)
    before, after_review = Counts.of(original, cleaner.given), Counts.of(reviewed.parts, [s.footprint for s in scenes])
    if options.as_points:
        kept = _point_counts(scenes, reviewed, corrected.labels, progress)
        table = layer.points(scenes, scene_field, options.weighted, progress.part(0.3, 1))
        if len(scenes) > 1:
            field = scene_field or table.fields.names()[-1 - options.weighted]
            progress.info(f"Each point names its scene, in “{field}”.")
    else:
        if rasters:
            cleaner.warn_of_other_scenes(progress)
        filtered = cleaner.filtered(scenes, progress.part(0.3, 0.8))
        kept = Counts.of(filtered.parts, cleaner.footprints(filtered, progress.part(0.8, 0.85)))
        table = layer.shapes(filtered, progress.part(0.85, 1))
    summary = Summary(layer.codes, before, after_review, kept, cleaner.unassessed)
    summary.log(progress)
    if not kept.features:
        raise SecondOpinionError("Cleaning leaves no label at all. Lower the threshold, or check the review.")
    filters = rasters and options.cleaning is not Cleaning.WEIGHT
    return Cleaned(table, layer.code_field, summary, rule.threshold if filters else None)


def _rule(options: CleanOptions, rasters: Sequence[Confidence], names: Collection[str], progress: Progress) -> Rule:
    threshold = options.threshold
    methods = " and ".join(sorted({raster.method or "another program" for raster in rasters}))
    if threshold is None:
        known = {each.id: each.threshold for each in DETECTORS}
        defaults = {known.get(raster.method, DOUBTFUL) for raster in rasters} or {DOUBTFUL}
        if len(defaults) > 1:
            raise SecondOpinionError(f"The rasters come from {methods}, so set a threshold for them all.")
        threshold = defaults.pop()
    if rasters and options.cleaning is not Cleaning.WEIGHT:
        progress.info(f"The confidence is from {methods}. Pixels below {threshold:g} are dropped.")
    classes = set(options.classes(names) or names)
    return Rule(options.cleaning, threshold, options.threshold is not None, classes, options.as_points)


def _point_counts(scenes: Sequence[WeightedPixels], reviewed: Edited, labels: Labels, progress: Progress) -> Counts:
    pixels: Counter[str] = Counter()
    left, off = [], {part.feature for part in reviewed.parts}
    for scene in scenes:
        pixels += scene.footprint.class_counts(scene.kept)
        left += scene.footprint.parts_at(scene.weight > 0)
        off -= {part.feature for part in scene.footprint.parts_at(slice(None))}
    if off:
        progress.warn(left_out(sorted(labels.fids[index] for index in off), "on no confidence raster"))
    return replace(Counts.of(left, []), pixels=pixels)


class Cleaner:
    def __init__(self, matched: MatchedReview, corrected: LabelTable, rasters: Sequence[Confidence]) -> None:
        self._matched, self._corrected, self._rasters = matched, corrected, rasters
        self.classes = sorted({*matched.table.labels.names, *corrected.labels.names} - {""})
        self.unassessed: Counter[str] = Counter()  # pixels by class
        self.given: list[Footprint] = []  # on each scene, before the review
        self.assessed: list[AssessedPixels] = []  # and after it

    def assess(self, progress: Progress) -> None:
        table = self._matched.table
        given, reviewed = parts_of(table.labels), parts_of(self._corrected.labels)
        for number, stage in progress.split(range(len(self._rasters))):
            before = after = self._footprint(number, table, given, stage.part(0, 0.3))
            if table is not self._corrected:
                after = self._footprint(number, self._corrected, reviewed, stage.part(0.3, 0.6))
            table.labels.require_clear_case([part.name for part in before.parts_at(slice(None))])
            self.given.append(before)
            self.assessed.append(self._assess(self._rasters[number], before, after, stage.part(0.6, 1)))
        if self._rasters and not any(len(each.part) for each in self.given):
            raise SecondOpinionError(
                f"No label lies on “{self._rasters[0].stack.name}”. Choose the confidence raster that was made from "
                "these labels, and check the CRS of both."
            )
        unknown = sum(self.unassessed.values())
        if unknown and unknown == sum(len(each.label) for each in self.assessed) and self._rasters[0].labels:
            raise self._rasters[0].made_for_others("It scores none of their pixels")
        if unknown:
            progress.info(f"Kept {counted(unknown, 'pixel')} that the detector did not assess.")

    def warn_of_other_scenes(self, progress: Progress) -> None:
        labels = self._corrected.labels
        others = Counter(name for name, number in zip(labels.scenes, self._scene_of(self._corrected)) if number is None)
        if others:
            progress.warn(
                f"{counted(sum(others.values()), 'feature')} stayed unfiltered. No confidence raster is given for: "
                f"{listed(sorted(others))}."
            )

    def weighted_pixels(self, rule: Rule, progress: Progress) -> list[WeightedPixels]:
        thresholds = np.full(len(self.classes), rule.threshold)
        cleaned = np.array([name in rule.classes for name in self.classes])
        if self.assessed and not rule.explicit and rule.cleaning is not Cleaning.WEIGHT:
            thresholds = self._class_thresholds(rule)
            for index in np.flatnonzero(cleaned & (thresholds < rule.threshold)):
                progress.warn(
                    f"“{self.classes[index]}” has low scores overall, like a rare or hard class, so only its pixels "
                    f"below {thresholds[index]:.2g} are dropped. Review its labels, or set the threshold yourself."
                )
        return [
            WeightedPixels(
                raster.scene.name,
                each.footprint,
                training_weights(
                    each.confidence, rule.cleaning, thresholds[each.label], cleaned[each.label] & ~each.certain
                ),
            )
            for raster, each in zip(self._rasters, self.assessed)
        ]

    def filtered(self, scenes: Sequence[WeightedPixels], progress: Progress) -> Edited:
        """A label that counts on several scenes loses the area that is dropped on any of them."""
        parts = parts_of(self._corrected.labels)
        left: dict[int, list[Part]] = {}
        for scene, stage in progress.split(scenes):
            footprint, dropped = scene.footprint, scene.weight == 0
            touched = np.flatnonzero(np.bincount(footprint.part[dropped])).tolist()
            for index in (index for index in touched if index in left):  # an earlier scene has cut it
                rows = footprint.rows_of(index)
                rest = Footprint(left[index], None, footprint.grid, footprint.to_grid, stage.cancel_only)
                lost = np.isin(rest.places, footprint.places[rows][dropped[rows]])
                left[index] = [*chain(*_without(rest, lost, range(len(rest.parts)), stage.cancel_only).values())]
            left.update(_without(footprint, dropped, [index for index in touched if index not in left], stage))
        pieces = [piece for index, part in enumerate(parts) for piece in left.get(index, [part])]
        return Edited(pieces, {parts[index].feature for index in left})

    def footprints(self, edited: Edited, progress: Progress) -> list[Footprint]:
        if not edited.changed:
            return [each.footprint for each in self.assessed]
        numbers = progress.split(range(len(self._rasters)))
        return [self._footprint(number, self._corrected, edited.parts, stage) for number, stage in numbers]

    def _assess(self, raster: Confidence, before: Footprint, after: Footprint, progress: Progress) -> AssessedPixels:
        given, label = (self._labels(each, self.classes) for each in (before, after))
        states, rows = PixelStates(self.classes, given), PixelRows([before.grid], before.places, before.part)
        for decision in self._matched.decisions:
            states.apply(decision, self._matched.rows(decision, rows))
        keys, decided = class_keys(after.places, label), class_keys(before.places, states.label)
        certain, seen = (np.isin(keys, decided[mask]) for mask in (states.certain, states.action != UNSEEN))
        confidence = raster.read(*row_and_col(after.places), progress)
        if raster.labels is not None:
            classes = [self._corrected.spelling(name) for name in raster.labels.classes.tolist()]
            scored = [class_keys(each.places, self._labels(each, classes)) for each in (before, after)]
            other = ~raster.labels.has(scored[1]) & ~np.isnan(confidence) & ~seen
            if other.any():  # the score may be that of another label on the pixel
                explained = [each.places[raster.labels.has(own)] for each, own in zip((before, after), scored)]
                if count := np.count_nonzero(~np.isin(after.places[other], np.concatenate(explained))):
                    raise raster.made_for_others(f"The class of {counted(count, 'pixel')} has changed since")
            confidence = raster.labels.confidence(scored[1], confidence)
        self.unassessed += after.class_counts(np.flatnonzero(np.isnan(confidence) & ~certain))
        return AssessedPixels(after, label, confidence, certain)

    def _class_thresholds(self, rule: Rule) -> np.ndarray:
        confidence = np.concatenate([np.where(each.certain, 1, each.confidence) for each in self.assessed])
        label = np.concatenate([each.label for each in self.assessed])
        present = sum(
            np.bincount(each.footprint.part, minlength=len(each.footprint.parts)) > 0 for each in self.assessed
        )
        scenes = 1 if rule.as_points else int(np.max(present))
        return class_thresholds(confidence, label, len(self.classes), rule.threshold, scenes)

    @staticmethod
    def _labels(footprint: Footprint, classes: Sequence[str]) -> np.ndarray:
        """-1 for a class that is not among them."""
        numbers = {name: number for number, name in enumerate(classes)}
        return footprint.per_pixel([numbers.get(part.name, -1) for part in footprint.parts], np.int16)

    def _scene_of(self, table: LabelTable) -> list[int | None]:
        return scene_numbers(table.labels.scenes, [raster.scene for raster in self._rasters]) if table.features else []

    def _footprint(self, number: int, table: LabelTable, parts: Sequence[Part], progress: Progress) -> Footprint:
        grid = self._rasters[number].stack.grid
        to_grid = Projector.onto(table.source.crs, grid, table.context)
        return Footprint(parts, count_on(number, self._scene_of(table)), grid, to_grid, progress)


def _without(
    footprint: Footprint, dropped: np.ndarray, indices: Sequence[int], progress: Progress
) -> dict[int, list[Part]]:
    """What is left of each of these parts. `dropped` is for all the footprint's pixels."""
    cuts = [Cut(index, dropped[footprint.rows_of(index)].view(np.int8), main=0) for index in indices]
    return {index: [piece for _, piece in own] for index, own in divide_many(footprint, cuts, progress, True).items()}
