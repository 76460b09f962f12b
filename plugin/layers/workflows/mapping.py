"""From a trained classifier to the map of each scene, its polygons and its report."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransformContext, QgsGeometry, QgsWkbTypes

from ...core.progress import Progress
from ...core.samples import place
from ...data.grid import Window
from ...data.pixel_area import PixelArea
from ...data.sampling.surroundings import StackImagery
from ...data.training_record import TrainingRecord
from ...data.write.class_legend import Legend
from ...data.write.class_map import MapFiles, SceneMapper
from ...data.write.generalise import IndexRaster
from ...report.accuracy_report import AssessedMap
from ...report.map_report import MapFacts, map_cautions, map_report, map_summary
from ..fields import fields
from ..geometry import Projector, from_wkb
from ..outputs.tables import Row, Table
from .classification import Trained
from .mapped_classes import MappedClasses


class MapMaker(ExitStack):
    """Its temporary files last until the `with` block ends. `min_area` is in hectares, or in pixels without a CRS."""

    def __init__(self, trained: Trained, legend: Legend, min_area: float = 0, *, with_polygons: bool = False) -> None:
        super().__init__()
        self._trained, self._legend, self._min_area, self._with_polygons = trained, legend, min_area, with_polygons
        self._indexes: list[IndexRaster] = []
        self._maps: list[AssessedMap] = []
        self._unlike: list[float] = []  # pixels
        self._unsieved, self._pixels = Counter[str](), Counter[str]()
        self.pixel_count = 0

    def write(self, scene: int, files: MapFiles, progress: Progress) -> None:
        """Call it for each scene in turn."""
        trained, stack = self._trained, self._trained.sampled.stacks[scene]
        samples, grid = trained.sampled.samples, stack.grid
        used = (samples.scene == scene) & (trained.weight > 0)
        record = TrainingRecord.of_places(grid, place(samples.row[used], samples.col[used]))
        hidden = samples.imagery.hidden[scene] if isinstance(samples.imagery, StackImagery) else None
        index = None
        if self._min_area or self._with_polygons:
            pixel = PixelArea.of(grid).corners(Window(0, 0, grid.width, grid.height))[1, 1]
            index = self.enter_context(IndexRaster.temporary(grid, math.ceil(self._min_area / pixel - 1e-6)))
            self._indexes.append(index)
        mapper = SceneMapper(trained.model, self._legend, stack, scene, hidden, record)
        counts, unlike, unsieved = mapper.write(files, index, progress)
        mapped = MappedClasses(counts, {name: [code] for name, code in self._legend.codes.items()})
        preview, total = mapped.preview(self._legend.colours), int(mapped.pixels.sum())
        in_hectares = counts.pixel_area.in_hectares
        self._maps.append(
            AssessedMap(stack.name, mapped.description(), list(mapped.codes), mapped.areas, in_hectares, preview)
        )
        self._unlike.append(unlike * total)
        self._unsieved.update(unsieved)
        self._pixels.update(dict(zip(mapped.codes, mapped.pixels.tolist())))
        self.pixel_count += total
        by_class = (
            f"{name} (code {code}): {n:,}" for (name, code), n in zip(self._legend.codes.items(), mapped.pixels)
        )
        progress.info(f"Classified {total:,} pixels of “{stack.name}”. {', '.join(by_class)}.")

    def polygons(self, context: QgsCoordinateTransformContext, progress: Progress) -> Table:
        """Of all scenes, in the first one's CRS. Read its rows before the `with` block ends."""
        first = self._indexes[0].grid.crs
        columns = {"class": str, "code": int, "hectares" if first else "pixels": float}
        columns |= {"scene": str} if len(self._indexes) > 1 else {}
        crs = QgsCoordinateReferenceSystem.fromWkt(first)
        return Table(fields(columns), QgsWkbTypes.Type.Polygon, crs, self._polygon_rows(context, progress))

    def _polygon_rows(self, context: QgsCoordinateTransformContext, progress: Progress) -> Iterator[Row]:
        classes, first = self._trained.model.classifier.classes, self._indexes[0].grid.crs
        for (index, mapped), stage in progress.split(list(zip(self._indexes, self._maps))):
            area, project = PixelArea.of(index.grid), Projector(index.grid.crs, first, context)
            scene = [mapped.name] if len(self._indexes) > 1 else []
            for number, outline in index.polygons(stage):
                shape, name = from_wkb(outline), classes[number]
                values = [name, int(self._legend.codes[name]), _area_of(shape, area), *scene]
                yield (shape if index.grid.crs == first else project(shape)), values

    @property
    def _facts(self) -> MapFacts:
        titles = [band.title for band in self._trained.sampled.stacks[0].bands]
        unlike = sum(self._unlike) / max(self.pixel_count, 1)
        sieved = {name: 1 - self._pixels[name] / before for name, before in self._unsieved.items() if before}
        return MapFacts(self._trained.model, self._maps, titles, unlike, self._min_area, sieved)

    def report(self) -> str:
        return map_report(self._facts)

    @property
    def findings(self) -> list[str]:
        """The accuracy, and then any cautions."""
        return [map_summary(self._trained.model), *map_cautions(self._facts)]


def _area_of(shape: QgsGeometry, area: PixelArea) -> float:
    """Its number of pixels, times the area of the pixel at its centroid."""
    _, a, b, _, c, d = area.grid.transform
    pixels = round(shape.area() / abs(a * d - b * c))
    if area.is_uniform:
        return pixels * area.nodes.item()
    centre = shape.centroid().asPoint()
    col, row = area.grid.to_pixels(np.array([centre.x()]), np.array([centre.y()]))
    return pixels * area.at(row - 0.5, col - 0.5).item()
