"""Labels with a review applied and their doubtful pixels cut away."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransformContext

from ..core.choices import Cleaning
from ..core.cleaning import training_weights
from ..core.errors import SecondOpinionError
from ..core.places import row_and_col
from ..core.progress import Progress
from ..core.wording import counted, listed
from ..data.confidence_source import Confidence
from .corrections import Corrections
from .cutting import single_parts
from .division import divide
from .footprint import Footprint
from .geometry import Projector
from .labels import Labels
from .parts import Edited, Part
from .review_file import Review
from .scene_names import EVERY_SCENE, count_on, scene_numbers


@dataclass(frozen=True)
class Rule:
    cleaning: Cleaning
    threshold: float
    classes: Collection[str]  # those that it applies to


@dataclass(frozen=True)
class Weighed:
    """One scene's labelled pixels."""

    scene: str
    footprint: Footprint
    weight: np.ndarray  # 0 for a pixel that is dropped

    @cached_property
    def kept(self) -> np.ndarray:
        return self.footprint.one_for_each_class(np.flatnonzero(self.weight > 0))


class Cleaner:
    def __init__(
        self,
        labels: Labels,
        crs: QgsCoordinateReferenceSystem,
        rasters: Sequence[Confidence],
        context: QgsCoordinateTransformContext,
    ) -> None:
        self._labels, self._crs, self._rasters, self._context = labels, crs, rasters, context
        self.unassessed: Counter[str] = Counter()  # pixels by class, of those weighed so far
        scenes = [raster.scene for raster in rasters]
        self._scene_of = scene_numbers(labels.scenes, scenes) if scenes else [None] * len(labels.scenes)

    def warn_of_other_scenes(self, progress: Progress) -> None:
        others = Counter(name for name, number in zip(self._labels.scenes, self._scene_of) if number is None)
        if others:
            progress.warn(
                f"{counted(sum(others.values()), 'feature')} stayed unfiltered, for want of a confidence raster of: "
                f"{listed(sorted(others))}."
            )

    def reviewed(self, given: Edited, review: Review, progress: Progress) -> Edited:
        if not review.decisions:
            return given
        labels, corrections = self._labels, Corrections(review, self._crs, self._context)
        own: dict[int, list[Part]] = defaultdict(list)
        for part in given.parts:
            own[part.feature].append(part)
        touched, changed = 0, set()
        for index in progress.over(list(own)):
            number = self._scene_of[index]
            scene = (
                labels.scenes[index] if number is None or number == EVERY_SCENE else self._rasters[number].scene.name
            )
            label = labels.geometries[index], labels.names[index], scene
            if (pieces := corrections.apply(*label)) is not None:
                own[index] = [Part(index, p.name, one, p.confirmed) for p in pieces for one in single_parts(p.geometry)]
                touched += 1
                if corrections.apply(*label, certainty=False) is not None:
                    changed.add(index)
        (progress.info if touched else progress.warn)(
            f"{counted(len(review.decisions), 'review decision')} changed {counted(len(changed), 'feature')}, and "
            f"confirmed all or part of {touched - len(changed):,} more."
        )
        return Edited([part for parts in own.values() for part in parts], changed)

    def pixel_counts(self, edited: Edited, progress: Progress) -> Counter[str]:
        counts: Counter[str] = Counter()
        for number, stage in progress.split(range(len(self._rasters))):
            footprint = self._footprint(number, edited.parts, stage)
            counts += footprint.class_counts(footprint.one_for_each_class(np.arange(len(footprint.part))))
        if self._rasters and not counts and not edited.changed:
            raise SecondOpinionError(
                f"No label lies on “{self._rasters[0].stack.name}”. Choose the confidence raster that was made from "
                "these labels, and check the CRS of both."
            )
        return counts

    def weighed(self, edited: Edited, rule: Rule, progress: Progress) -> Iterator[Weighed]:
        for number, stage in progress.split(range(len(self._rasters))):
            yield self._weigh(number, edited.parts, rule, stage)

    def filtered(self, edited: Edited, rule: Rule, progress: Progress) -> Edited:
        """A label that counts on several scenes loses the ground that is doubted on any of them."""
        parts, changed = edited.parts, set(edited.changed)
        for number, stage in progress.split(range(len(self._rasters))):
            weighed = self._weigh(number, parts, rule, stage.part(0, 0.2))
            footprint, dropped = weighed.footprint, weighed.weight == 0
            left = [[part] for part in parts]
            for index, step in stage.part(0.2, 1).split(np.flatnonzero(np.bincount(footprint.part[dropped])).tolist()):
                pieces = divide(footprint, index, dropped[footprint.rows_of(index)].astype(np.int8), 0, step)
                left[index] = [piece for lost, piece in pieces if not lost]
                changed.add(parts[index].feature)
            parts = [part for own in left for part in own]
        return Edited(parts, changed)

    def _weigh(self, number: int, parts: Sequence[Part], rule: Rule, progress: Progress) -> Weighed:
        raster, footprint = self._rasters[number], self._footprint(number, parts, progress.part(0, 0.4))
        confidence = raster.read(*row_and_col(footprint.places), progress.part(0.4, 1))
        if unknown := np.count_nonzero(np.isnan(confidence)):
            (progress.warn if unknown == len(confidence) else progress.info)(
                f"Kept {counted(unknown, 'pixel')} that “{raster.stack.name}” does not assess."
            )
            self.unassessed += footprint.class_counts(np.flatnonzero(np.isnan(confidence)))
        judged = footprint.per_pixel([part.name in rule.classes and not part.confirmed for part in parts], bool)
        return Weighed(
            raster.scene.name, footprint, training_weights(confidence, rule.cleaning, rule.threshold, judged)
        )

    def _footprint(self, number: int, parts: Sequence[Part], progress: Progress) -> Footprint:
        grid = self._rasters[number].stack.grid
        present = count_on(number, self._scene_of)
        return Footprint(parts, present, grid, Projector(self._crs, grid.crs, self._context), progress)
