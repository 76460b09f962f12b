"""Sites to label next, from the sampled labels to points on the map."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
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
from ...review.decisions import Skip
from ..fields import fields
from ..geometry import Projector, from_wkb
from ..outputs.tables import Table
from ..outputs.waypoints import GPS_FORMATS, waypoints_table

SITE = "site"  # the kind of a skip in a review file
_MIN_SIDE = 64  # of a window, so that most of its pixels have their neighbourhood in it
_MASK_STEP = 4  # pixels; ground narrower than this has no room for a site


@dataclass(frozen=True)
class SiteFinder:
    """Points are in the CRS of the first scene."""

    sampled: Sampled  # all the labels, also those that a review has excluded
    context: QgsCoordinateTransformContext

    def find(
        self, samples: Samples, count: int, skips: Sequence[Skip], skips_crs: str, *, seed: int = 0, progress: Progress
    ) -> list[Site]:
        """`samples` are the labels to learn from. New sites keep away from those among a review's `skips`."""
        given, stacks = self.sampled.samples, self.sampled.stacks
        windows = [window for scene, stack in enumerate(stacks) for window in _windows(scene, stack)]
        if isinstance(given.imagery, StackImagery):
            windows = [each for each in progress.part(0, 0.05).over(windows) if _shows(given.imagery, each)]
        taken = place(given.row, given.col, given.scene)
        skipped = self._places([from_wkb(each.geometry).centroid() for each in skips if each.kind == SITE], skips_crs)
        return suggest_sites(
            samples, windows, count, taken=taken, skipped=skipped, seed=seed, progress=progress.part(0.05, 1)
        )

    def point(self, site: Site) -> QgsGeometry:
        first, grid = (self.sampled.stacks[scene].grid for scene in (0, site.scene))
        x, y = map(float, grid.to_map(np.array(site.col + 0.5), np.array(site.row + 0.5)))
        return Projector(grid.crs, first.crs, self.context)(QgsGeometry.fromPointXY(QgsPointXY(x, y)))

    def table(self, ranked: Iterable[tuple[int, Site]], ending: str) -> Table:
        """Each site comes after its rank. `ending` is that of the file to be written."""
        crs = QgsCoordinateReferenceSystem.fromWkt(self.sampled.stacks[0].grid.crs)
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

    def _places(self, points: Sequence[QgsGeometry], crs: str) -> np.ndarray:
        """On every scene that holds them."""
        places = []
        for scene, stack in enumerate(self.sampled.stacks):
            moved = [
                each.asPoint()
                for each in map(Projector.onto(crs, stack.grid, self.context), points)
                if not each.isEmpty()
            ]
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
