"""Where the labelled pixels lie: the regions that they form, which pixels touch, and where two classes meet."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...numerics.groups import (
    look_up,
    number_by_appearance,
    one_each,
)
from ...numerics.linalg import linked_groups, search_tree
from ...samples import Samples
from .pixels import MAX_WHOLE, Pixels, positions

_MIN_CLUSTERED, _MAX_COMPARED, _COMPARED_COMPONENTS = 12, 20_000, 8
_MIN_SITES = 6  # with fewer, the points form a regular grid, unless they cover every pixel
_GAP = 3.5  # regions this near count as meeting, in steps of their grid
_REACH = 16  # a contact further off than this tells nothing


@dataclass(frozen=True)
class Regions:
    """A region is the pixels of one feature that share one label: as a rule a polygon, a line or a point."""

    of_pixel: np.ndarray  # (pixels,)
    size: np.ndarray  # (regions,)
    label: np.ndarray  # (regions,)

    @classmethod
    def of(cls, samples: Samples) -> Regions:
        region = samples.feature
        label = one_each(region, samples.label)
        if (label[region] != samples.label).any():
            pairs = region.astype(np.int64) * len(samples.classes) + samples.label
            region = number_by_appearance(np.unique(pairs, return_inverse=True)[1])[0]
            label = one_each(region, samples.label)
        return cls(region, np.bincount(region), label)

    def only(self, rows: np.ndarray) -> Regions:
        """The rows must hold some of every region."""
        return Regions(self.of_pixel[rows], np.bincount(self.of_pixel[rows]), self.label)

    def sites(self, samples: Samples, spectrum: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """For each region, the first of those that are held out with it.

        Several points on one outcrop, or a row that a table holds twice, would otherwise support each other.
        """
        site, rows = np.arange(len(self.size)), np.flatnonzero(self.size[self.of_pixel] == 1)
        if len(rows) < _MIN_CLUSTERED or (not samples.has_positions and len(rows) > _MAX_COMPARED):
            return site
        if samples.has_positions:
            where = positions(samples.scene[rows], samples.row[rows], samples.col[rows])
        else:
            where = spectrum(samples.spectra[rows])[:, :_COMPARED_COMPONENTS]
        cluster, label = _clusters(where, samples.label[rows], samples.has_positions), samples.label[rows]
        size = np.bincount(cluster)[cluster]
        # Holding out much of a class would leave nothing to compare it with.
        kept = (size <= np.bincount(label)[label] / 3) | (samples.has_positions & (size > MAX_WHOLE))
        region = self.of_pixel[rows]
        site[region[kept]] = one_each(cluster[::-1], region[::-1])[cluster[kept]]
        return site

    def in_blocks(self, which: np.ndarray, pixels: int) -> list[np.ndarray]:
        """The rows of the regions picked by a mask, region by region, in blocks of about so many. None is divided."""
        rows = np.flatnonzero(which[self.of_pixel])
        region = self.of_pixel[rows].astype(np.min_scalar_type(len(which)))  # numpy sorts small types in linear time
        rows, starts = rows[np.argsort(region, kind="stable")], np.cumsum(self.size[which])[:-1]
        return np.split(rows, starts[np.diff(starts // pixels, prepend=0) > 0]) if len(rows) else []


def _clusters(where: np.ndarray, label: np.ndarray, on_grid: bool) -> np.ndarray:
    """Numbers the tight clusters of points of one class. Points that are merely scattered each stay alone."""
    tree, count = search_tree(where), len(where)
    some = where[:: 1 + count // 2000]
    usual = max(float(np.median(tree.query(some, [2])[0])), 1 if on_grid else 1e-3)
    neighbours = min(8, count)
    gap, other = tree.query(where, neighbours, distance_upper_bound=3 * usual)
    one, other = np.repeat(np.arange(count), neighbours), np.minimum(other.ravel(), count - 1)

    def within(radius: float, alike: np.ndarray | bool = True) -> tuple[int, np.ndarray]:
        near = (gap.ravel() <= radius) & alike
        return linked_groups(one[near], other[near], count)

    # Scattered points run together as the radius doubles. Clusters have gaps between them, and stay apart.
    tight, loose = within(1.5 * usual)[0], within(3 * usual)[0]
    clustered = tight < 0.6 * count and loose > 0.7 * tight and (loose >= _MIN_SITES or (on_grid and usual < 1.5))
    touch = 1.5 if on_grid and usual > 4 else 0  # where points are sparse, they do not touch by chance
    return within(1.5 * usual if clustered else touch, label[one] == label[other])[1]


def touching(group: np.ndarray, row: np.ndarray, col: np.ndarray) -> np.ndarray:
    """(2, links) pairs of pixels of one group that share a side, or a corner where no side joins them."""
    row, col = (values.astype(np.int64) - values.min() for values in (row, col))
    width = col.max() + 2
    place = (group.astype(np.int64) * (row.max() + 2) + row) * width + col
    order = np.argsort(place, kind="stable")
    place = place[order]

    def beside(pixels: np.ndarray, step: int) -> np.ndarray:
        other, found = look_up(place, place[pixels] + step)
        return np.stack([pixels, other])[:, found]

    def unlinked(*linked: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.bincount(np.concatenate(linked), minlength=len(place)) == 0)

    west = np.flatnonzero(np.diff(place) <= 1)
    north, south = beside(np.arange(len(place)), width)
    corners = beside(unlinked(north, west), width + 1), beside(unlinked(north, west + 1), width - 1)
    return order[np.hstack([[west, west + 1], [north, south], *corners])]


class Contacts:
    def __init__(self, samples: Samples, regions: Regions, step: np.ndarray) -> None:
        """Keeps the pixels on the outlines of all the polygons."""
        rims = [np.empty(0, int)]
        for rows in regions.in_blocks((regions.size > 0) & samples.has_positions, 250_000):
            region = regions.of_pixel[rows]
            links = touching(region, samples.row[rows] // step[region], samples.col[rows] // step[region])
            rims.append(rows[np.bincount(links.ravel(), minlength=len(rows)) < 4])
        self.rows = rim = np.concatenate(rims)
        self._label = np.r_[samples.label[rim], -1]
        self._region = np.r_[regions.of_pixel[rim], -1]
        self._tree = (
            search_tree(positions(samples.scene[rim], samples.row[rim], samples.col[rim])) if len(rim) else None
        )
        self.touching = 0.0  # about how many pixels of polygons touch another class
        some = np.flatnonzero(regions.size[self._region[:-1]] > 1)
        if self._tree and len(some):
            count, some = len(some), some[:: 1 + len(some) // 4000]
            gap, found = self._tree.query(self._tree.data[some], 9, distance_upper_bound=1.5 * step.max())
            near = gap < 1.5 * step[self._region[some], None]
            self.touching = count * (near & (self._label[found] != self._label[some, None])).any(axis=1).mean()

    def nearest(self, pixels: Pixels, on_rim: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel, how far it is to its region's nearest contact, and the row of the samples across that.

        Without one, the distance is the greatest that counts and the row is -1.
        """
        distance, across = np.full(len(pixels), _REACH, np.float32), np.full(len(pixels), -1)
        rim = np.flatnonzero(on_rim)
        if self._tree is None or not len(rim):
            return distance, across
        gap, found = self._tree.query(pixels.position[rim], 12, distance_upper_bound=_GAP * pixels.step.max())
        other = (self._label[found] != pixels.label[rim, None]) & (gap <= _GAP * pixels.step[rim, None])
        other &= self._region[found] != pixels.region[rim, None]  # a label that was given another class since
        meets = other.any(axis=1)
        if not meets.any():
            return distance, across
        first = np.flatnonzero(meets), other[meets].argmax(axis=1)
        rim, gap, opposite = rim[meets], gap[first] / pixels.step[rim[meets]], self.rows[found[first]]
        apart = np.column_stack([pixels.position[:, :2] / pixels.step[:, None], pixels.region * 2.0 * _REACH])
        inward, contact = search_tree(apart[rim]).query(apart, distance_upper_bound=_REACH)
        near = np.isfinite(inward)
        distance[near], across[near] = np.minimum(inward[near] + gap[contact[near]], _REACH), opposite[contact[near]]
        return distance, across
