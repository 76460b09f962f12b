"""Sites to label next, from the sampled labels to points on the map."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransformContext, QgsGeometry, QgsPointXY, QgsWkbTypes

from ...core.progress import Progress
from ...core.samples import Samples, place
from ...core.suggestion.candidates import SceneWindow
from ...core.suggestion.sites import Site, suggest_sites
from ...data.read.stack import Stack
from ...data.sampling.sampler import Sampled
from ...data.sampling.surroundings import StackImagery
from ..fields import fields
from ..geometry import Projector
from ..outputs.tables import Table
from ..outputs.waypoints import GPS_FORMATS, waypoints_table

_MIN_SIDE = 64  # of a window, so that most of its pixels have their neighbourhood in it
_MASK_STEP = 4  # pixels; ground narrower than this has no room for a site


@dataclass(frozen=True)
class SiteFinder:
    """Points are in the CRS of the first scene."""

    sampled: Sampled  # all the labels, also those that a review has excluded
    context: QgsCoordinateTransformContext

    def find(
        self, samples: Samples, count: int, *, skipped: Sequence[QgsGeometry] = (), seed: int = 0, progress: Progress
    ) -> list[Site]:
        """`samples` are the labels to learn from. `skipped` are the points of earlier sites."""
        given, stacks = self.sampled.samples, self.sampled.stacks
        windows = [window for scene, stack in enumerate(stacks) for window in _windows(scene, stack)]
        if isinstance(given.imagery, StackImagery):
            windows = [each for each in progress.part(0, 0.05).over(windows) if _shows(given.imagery, each)]
        taken = place(given.row, given.col, given.scene)
        return suggest_sites(
            samples,
            windows,
            count,
            taken=taken,
            skipped=self._places(skipped),
            seed=seed,
            progress=progress.part(0.05, 1),
        )

    def point(self, site: Site) -> QgsGeometry:
        x, y = self.sampled.stacks[site.scene].grid.to_map(np.array(site.col + 0.5), np.array(site.row + 0.5))
        return self._to_scene(site.scene).reversed()(QgsGeometry.fromPointXY(QgsPointXY(float(x), float(y))))

    def table(self, sites: Sequence[Site], ending: str = "") -> Table:
        """`ending` is that of the file to be written."""
        crs, ranked = QgsCoordinateReferenceSystem.fromWkt(self.sampled.stacks[0].grid.crs), enumerate(sites, 1)
        if ending.lower() in GPS_FORMATS:
            points = [(self.point(site), f"Site {rank}", site.reason) for rank, site in ranked]
            return waypoints_table(points, crs, ending, self.context)
        columns = {"rank": int, "class": str, "kind": str, "reason": str, "likely": str, "second": str, "scene": str}
        names = [stack.name for stack in self.sampled.stacks]
        rows = [
            (self.point(site), [rank, None, site.kind.value, site.reason, site.likely, site.second, names[site.scene]])
            for rank, site in ranked
        ]
        return Table(fields(columns), QgsWkbTypes.Type.Point, crs, rows)

    def _to_scene(self, scene: int) -> Projector:
        return Projector.onto(self.sampled.stacks[0].grid.crs, self.sampled.stacks[scene].grid, self.context)

    def _places(self, points: Sequence[QgsGeometry]) -> np.ndarray:
        """On every scene that holds them."""
        places = []
        for scene, stack in enumerate(self.sampled.stacks):
            moved = [each.asPoint() for each in map(self._to_scene(scene), points) if not each.isEmpty()]
            col, row = stack.grid.to_pixels(*np.array([(each.x(), each.y()) for each in moved]).reshape(-1, 2).T)
            inside = (col >= 0) & (col < stack.grid.width) & (row >= 0) & (row < stack.grid.height)
            places.append(place(row[inside].astype(int), col[inside].astype(int), scene))
        return np.concatenate(places)


def _windows(scene: int, stack: Stack) -> list[SceneWindow]:
    """Made of whole blocks of the file, so that nothing is decoded in vain."""
    width, height = (side * -(-_MIN_SIDE // side) for side in stack.tile)
    return [
        SceneWindow(scene, each.row, each.col, each.height, each.width) for each in stack.grid.windows(width, height)
    ]


def _shows(imagery: StackImagery, window: SceneWindow) -> bool:
    """Whether the mask leaves any of it."""
    scene, top, left, height, width = window
    if (hidden := imagery.hidden[scene]) is None:
        return True
    rows, cols = np.arange(top, top + height, _MASK_STEP), np.arange(left, left + width, _MASK_STEP)
    return not hidden(place(rows[:, None], cols).ravel()).all()
