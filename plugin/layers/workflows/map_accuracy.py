"""A class map against reference labels, and a random sample to serve as such labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from qgis.core import QgsCoordinateTransformContext, QgsGeometry, QgsPoint, QgsWkbTypes

from ...core.classes import WHOLE_NUMBER, is_class, natural_order
from ...core.enums import CodeZero, LetterCase
from ...core.errors import SecondOpinionError
from ...core.evaluation.accuracy import Observations, estimate_accuracy, sample_sizes
from ...core.evaluation.class_matching import match_classes
from ...core.messages import listed
from ...core.progress import Progress
from ...core.samples import MAX_SIDE
from ...data.pixel_area import PixelArea
from ...data.read.class_counts import ClassCounts, count_classes
from ...data.read.class_raster import classes_of, code_names, open_class_raster
from ...data.scenes import RasterSource
from ...data.training_record import TrainingRecord
from ...report.accuracy_report import AssessedMap, Comparison, SamplePlan, accuracy_report, cautions, summary
from ..fields import fields, known
from ..inputs.reference import STRATUM_FIELD, STRATUM_WEIGHT_FIELD, Reference, runs_on
from ..inputs.sources import CLASS_FIELD, FeatureSource, crs_wkt
from ..inputs.value_maps import value_map_setup
from ..outputs.tables import Table, plain_table
from .mapped_classes import MappedClasses

_MAX_SAMPLE = 100_000
_KINDS = {QgsWkbTypes.GeometryType.PointGeometry: "point", QgsWkbTypes.GeometryType.LineGeometry: "line"}


@dataclass(frozen=True)
class AssessmentJob:
    """Holds no layer, so it may run on any thread."""

    map: RasterSource
    colours: Mapping[float, str]  # by code
    reference: FeatureSource | None
    class_field: str
    context: QgsCoordinateTransformContext
    training: FeatureSource | None = None  # what the map was trained on, where its file does not say
    code_zero: CodeZero = CodeZero.AUTOMATIC
    letter_case: LetterCase = LetterCase.AUTOMATIC

    def run(self, progress: Progress) -> Assessment:
        stack, reference = open_class_raster(self.map), None
        grid = stack.grid
        if self.reference:
            if self.reference.crs.isValid() != bool(grid.crs):
                lacking, other = (self.reference.name, stack.name)[:: 1 if grid.crs else -1]
                progress.warn(f"“{lacking}” has no CRS, so it is assumed to have the CRS of “{other}”.")
                grid = replace(grid, crs=grid.crs or crs_wkt(self.reference.crs) * stack.rasters[0].is_placed)
            settings = {"letter_case": self.letter_case, "context": self.context, "progress": progress.part(0, 0.1)}
            reference = Reference.read(self.reference, self.class_field, grid, **settings)
            if not len(reference.runs.part):
                raise SecondOpinionError(
                    f"No label of “{self.reference.name}” lies on “{stack.name}”. Check that they show the same place, "
                    "and assign any missing or wrong CRS under Layer Properties > Source."
                )
        runs = reference.runs if reference else None
        counts = count_classes(stack, PixelArea.of(grid), progress.part(0.1, 1), runs)
        mapped, matched = self._classes(counts, reference, progress)
        if not mapped.pixels.any():
            raise SecondOpinionError(f"“{stack.name}” has no classified pixel.")
        comparison = self._compare(mapped, reference, matched, progress) if reference else None
        colours = {name: self.colours.get(own[0], "") for name, own in mapped.codes.items() if own}
        shown = AssessedMap(
            name=stack.name,
            description=mapped.description(),
            classes=list(mapped.codes),
            areas=mapped.areas,
            in_hectares=counts.pixel_area.in_hectares,
            preview=mapped.preview(colours),
        )
        if comparison:
            progress.info(summary(comparison))
            for caution in cautions(shown, comparison):
                progress.warn(caution)
        return Assessment(mapped, shown, comparison)

    def _classes(
        self, counts: ClassCounts, reference: Reference | None, progress: Progress
    ) -> tuple[MappedClasses, dict[str, str]]:
        """The map's classes in order of code, then the reference's other ones. And the class of each reference name."""
        stack, pixels = counts.stack, counts.pixels
        names = reference.names if reference else []
        parts = np.unique(reference.runs.part).tolist() if reference else []
        given = sorted({names[part] for part in parts}, key=natural_order)
        stored = dict(reference.labels.codes) if reference else {}
        stored |= {name: int(name) for name in given if WHOLE_NUMBER.fullmatch(name)}
        named = {int(code): name for code, name in code_names(stack.rasters[0], pixels).items() if not code % 1}
        legend = classes_of(stack, pixels, self.code_zero, progress, {stored[name] for name in given if name in stored})
        unused = {code: name for code, name in named.items() if code not in pixels and is_class(name)}
        matched = match_classes(unused | legend, given, stored)
        if given and not set(matched.values()) & set(legend.values()):
            raise SecondOpinionError(
                f"No class of the reference is on the map. The field “{self.class_field}” has: "
                f"{listed(given)}. “{stack.name}” has: "
                f"{listed([name for _, name in sorted(legend.items())])}. Choose the field that holds the map's names "
                "or codes, or name the map's codes under Layer Properties > Symbology > Paletted/Unique values."
            )
        better = {own: name for name, own in matched.items() if WHOLE_NUMBER.fullmatch(own) and name != own}
        codes: dict[str, list[int]] = {}
        for code, name in sorted(legend.items()):
            codes.setdefault(better.get(name, name), []).append(code)
        matched = {name: better.get(own := matched.get(name, name), own) for name in given}
        codes |= {name: [] for name in sorted(set(matched.values()) - set(codes), key=natural_order)}
        return MappedClasses(counts, codes), matched

    def _compare(
        self, mapped: MappedClasses, reference: Reference, matched: Mapping[str, str], progress: Progress
    ) -> Comparison:
        part, code, pixels = mapped.counts.under
        on_map, runs, feature_of = mapped.index(code), reference.runs, reference.feature_of
        part, on_map, pixels = (column[on_map >= 0] for column in (part, on_map.astype(np.int64), pixels))
        if not len(part):
            raise SecondOpinionError(f"Every label of “{reference.source.name}” lies where the map has no class.")
        used, why = np.unique(part), "where the map has no class"
        reference.skip_log.skip_features(feature_of[np.unique(runs.part)].tolist(), why)
        lost = np.bincount(runs.part, runs.length)[used].sum() - pixels.sum()
        reference.skip_log.close(feature_of[used])
        if lost:
            progress.warn(f"Left out {lost:,.0f} of the other labels' pixels: {why}.")
        index = {name: number for number, name in enumerate(mapped.codes)}
        label = np.array([index[matched[name]] if name in matched else -1 for name in reference.names])
        weights = reference.design_weights(used, progress)
        sample = Observations(
            part, on_map, label[part], pixels, np.ones(len(part)) if weights is None else weights[part]
        )
        trained = self._trained_on(mapped, reference)
        rest = sample.only(~trained[part]) if trained is not None and trained[part].any() else None
        singles = runs.start[np.bincount(runs.part, runs.length)[runs.part] == 1]
        beside = np.isin(singles[:, None] + [1, -1, MAX_SIDE, -MAX_SIDE], singles).any(axis=1)
        shapes, totals = reference.labels.parts[1], (mapped.areas, mapped.pixels)
        return Comparison(
            reference=reference.source.name,
            class_field=reference.class_field,
            kinds=Counter(_KINDS.get(shapes[each].type(), "polygon") for each in used.tolist()),
            labels=np.bincount(label[used], minlength=len(index)),
            accuracy=estimate_accuracy(sample, *totals),
            is_drawn_sample=weights is not None,
            adjacent=int(beside.sum()),
            trained=None if trained is None else int(trained[used].sum()),
            trained_fids=[] if trained is None else _fids(reference, used[trained[used]]),
            independent=estimate_accuracy(rest, *totals) if rest is not None and len(rest.unit) else None,
        )

    def _trained_on(self, mapped: MappedClasses, reference: Reference) -> np.ndarray | None:
        """A mask of the reference's parts that hold a training pixel. None where those are not known."""
        stack, grid = mapped.counts.stack, mapped.counts.pixel_area.grid
        record = TrainingRecord.read(stack.rasters[0].original)
        if self.training:
            drawn = (each.geometry() for each in self.training.features())
            record = TrainingRecord.of_runs(grid, runs_on(grid, drawn, self.training, self.context))
        if record is None:
            return None
        shapes = reference.labels.parts[1]
        runs = (
            reference.runs
            if record.grid.matches(grid)
            else runs_on(record.grid, shapes, reference.source, self.context)
        )
        return np.bincount(runs.part[record.meets(runs)], minlength=len(shapes)) > 0


def _fids(reference: Reference, parts: np.ndarray) -> list[int]:
    return [reference.labels.fids[index] for index in np.unique(reference.feature_of[parts]).tolist()]


@dataclass(frozen=True)
class Assessment:
    mapped: MappedClasses
    shown: AssessedMap
    comparison: Comparison | None  # None without reference labels

    def report(self, plan: SamplePlan | None = None) -> str:
        return accuracy_report(self.shown, self.comparison, plan)

    def table(self) -> Table:
        """One row for each class. Shares and accuracies run from 0 to 1, and each `_95` is half of an interval."""
        areas, blank = self.shown.areas, np.full((3, 2, len(self.shown.areas)), np.nan)
        found, hectares = self.comparison and self.comparison.accuracy, 1 if self.shown.in_hectares else np.nan
        share, users, producers = np.array([found.area, found.users, found.producers]) if found else blank
        pairs = {"hectares": share * areas.sum() * hectares, "share": share, "users": users, "producers": producers}
        measures = {"mapped_ha": areas * hectares}
        for name, (value, margin) in pairs.items():
            measures |= {name: value, f"{name}_95": margin}
        labels = self.comparison.labels if self.comparison else np.zeros(len(areas), int)
        rows = (
            [name, own[0] if own else None, int(pixels), int(count), *map(known, values)]
            for (name, own), pixels, count, *values in zip(
                self.mapped.codes.items(), self.mapped.pixels, labels, *measures.values()
            )
        )
        whole = dict.fromkeys(("code", "pixels", "labels"), int)
        return plain_table({"class": str, **whole, **dict.fromkeys(measures, float)}, rows)

    def sample(self, margin: float, minimum: int, seed: int, progress: Progress) -> tuple[Table, SamplePlan]:
        """In random order, so that a part of it is a random sample too. It does not show the map's class."""
        areas, grid, found = self.shown.areas, self.mapped.counts.pixel_area.grid, self.comparison
        earlier = found.accuracy if found and not found.trained else None
        sizes = np.minimum(sample_sizes(areas, margin, minimum, earlier), self.mapped.pixels)
        if sizes.sum() > _MAX_SAMPLE:
            raise SecondOpinionError(
                f"The sample would have {sizes.sum():,} points, and the limit is {_MAX_SAMPLE:,}. "
                "Ask for a wider margin, or for fewer points in each class."
            )
        drawn = self.mapped.counts.draw(list(self.mapped.codes.values()), sizes.tolist(), seed, progress)
        (row, col), stratum = np.hstack(drawn), np.repeat(np.arange(len(sizes)), sizes)
        rng = np.random.default_rng(seed)
        order, letters = rng.permutation(len(stratum)), rng.permutation(len(sizes)) + 1
        points = *grid.to_map(col + 0.5, row + 0.5), letters[stratum], (areas / areas.sum())[stratum]
        rows = [
            (QgsGeometry(QgsPoint(x, y)), [number, None, *design])
            for number, (x, y, *design) in enumerate(zip(*(column[order].tolist() for column in points)), 1)
        ]
        columns = fields({"number": int, CLASS_FIELD: str, STRATUM_FIELD: int, STRATUM_WEIGHT_FIELD: float})
        choice = columns[1]
        choice.setEditorWidgetSetup(value_map_setup({name: name for name in self.mapped.codes}))
        columns[1] = choice
        progress.info(f"Drew {len(rows):,} random points. Fill in their field “{CLASS_FIELD}”, then run this again.")
        table = Table(columns, QgsWkbTypes.Type.Point, self.mapped.crs, rows)
        return table, SamplePlan(sizes, margin, minimum, seed, from_reference=earlier is not None)
