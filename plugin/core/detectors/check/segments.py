"""The segments of like ground that each region falls into. A mistake is, as a rule, one of them or a few together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...numerics.groups import (
    one_each,
)

_MIN_SIZE = 3  # anything smaller is assessed pixel by pixel
_SLACK = 1.5  # a merge may cost this many times the cheapest one open to either segment
_PATIENT_ROUNDS = 14  # after which the slack grows, so that no layout takes long


@dataclass(frozen=True)
class Segments:
    """Nested, from a few pixels up to whole regions. The regions come last."""

    holds: sparse.csr_matrix  # (pixels, segments) 1 where the segment holds the pixel
    size: np.ndarray  # (segments,)
    region: np.ndarray  # (segments,)
    parent: np.ndarray  # (segments,) the smallest that holds it; a region is its own
    pixel: np.ndarray  # (segments,) any one of its pixels

    @classmethod
    def of(cls, points: np.ndarray, links: np.ndarray, region: np.ndarray) -> Segments:
        tree, count, region_size = grow(points, links), len(points), np.bincount(region)
        size, node_region = tree.sums(np.ones(count)), tree.spread_up(region)
        is_part = (size >= _MIN_SIZE) & (size < region_size[node_region])
        parts = np.count_nonzero(is_part)
        number = np.where(is_part, np.cumsum(is_part) - 1, parts + node_region)
        above = np.where(tree.parent < 0, parts + node_region, number[tree.parent])
        parent = np.r_[above[is_part], parts + np.arange(len(region_size))]
        small = (tree.parent[:count] >= 0) & (size[tree.parent[:count]] < _MIN_SIZE)
        pixel, segment, pairs = np.arange(count), above[np.where(small, tree.parent[:count], np.arange(count))], []
        while len(pixel):
            pairs.append([pixel, segment])
            pixel, segment = pixel[segment < parts], parent[segment[segment < parts]]
        pixel, segment = np.hstack(pairs)
        holds = sparse.csr_matrix((np.ones(len(pixel), np.float32), (pixel, segment)), (count, len(parent)))
        a_pixel = one_each(segment, pixel)
        return cls(holds, np.bincount(segment).astype(np.float32), region[a_pixel], parent, a_pixel)

    @property
    def whole(self) -> np.ndarray:
        """For each segment, the one that is its whole region."""
        return self.region + len(self.region) - self.region[-1] - 1

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(segments, ...) from (pixels, ...)."""
        return self.holds.T @ values

    def inner_sums(self, links: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(segments, columns) totals of the (links, columns) values, over the links with both ends in the segment."""
        return self.holds[links[0]].multiply(self.holds[links[1]]).T @ values


def smoother(links: np.ndarray, count: int) -> sparse.csr_matrix:
    """Times a table of pixels, it gives the mean of each and of those that it is linked to."""
    ends = np.hstack([links, links[::-1], [np.arange(count)] * 2])
    return sparse.csr_matrix(((1 / np.bincount(ends[0]))[ends[0]].astype(np.float32), tuple(ends)), (count, count))


@dataclass(frozen=True)
class Tree:
    """Nodes are numbered with the pixels first, then the segments made in each round."""

    parent: np.ndarray  # (nodes,) -1 for a segment that touches no other
    rounds: list[sparse.csr_matrix]  # (segments made, nodes before them): 1 for each child

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(nodes, ...) totals of the (pixels, ...) values."""
        totals = np.zeros((len(self.parent), *values.shape[1:]), np.float32)
        totals[: len(values)] = values
        for children in self.rounds:
            made, before = children.shape
            totals[before : before + made] += children @ totals[:before]
        return totals

    def spread_up(self, values: np.ndarray) -> np.ndarray:
        """For each node, a value that all of its pixels share."""
        spread = np.resize(values, len(self.parent))
        for children in self.rounds:
            spread[self.parent[children.indices]] = spread[children.indices]
        return spread


def grow(points: np.ndarray, links: np.ndarray) -> Tree:
    """Merge linked (pixels, columns) points in rounds, by least gain in scatter for each link of shared border."""
    count = len(points)
    mean, size = np.zeros((2 * count, points.shape[1]), np.float32), np.ones(2 * count, np.float32)
    mean[:count] = points
    parent = np.full(2 * count, -1)
    rounds: list[sparse.csr_matrix] = []
    live = np.arange(count)
    first, second = links
    border = np.ones(len(first), np.float32)
    tie_breaks = 1 + np.random.default_rng(0).random(len(first), np.float32)
    while len(first):
        one, other = live[first], live[second]
        gap = mean.take(one, 0) - mean.take(other, 0)
        cost = np.einsum("ij,ij->i", gap, gap) + 1e-5 * tie_breaks[: len(gap)]
        cost /= border * (1 / size[one] + 1 / size[other])
        merged = _cheap_links(first, second, cost, _SLACK * 1.3 ** max(0, len(rounds) - _PATIENT_ROUNDS), len(live))
        graph = sparse.csr_matrix((border[merged], (first[merged], second[merged])), (len(live), len(live)))
        groups, group = connected_components(graph, directed=False)
        grown = np.bincount(group) > 1
        node = np.empty(groups, int)
        node[group] = live
        made = slice(count, count + np.count_nonzero(grown))
        node[grown] = np.arange(made.start, made.stop)
        child = live[grown[group]]
        parent[child] = node[group[grown[group]]]
        shape = made.stop - count, count
        children = sparse.csr_matrix((np.ones(len(child), np.float32), (parent[child] - count, child)), shape)
        size[made] = children @ size[:count]
        weighted = sparse.csr_matrix((size[children.indices], children.indices, children.indptr), shape)
        mean[made] = weighted @ mean[:count] / size[made, None]
        first, second = group[first], group[second]
        inside = first == second
        first, second, border = _joined(first[~inside], second[~inside], border[~inside], groups)
        rounds.append(children)
        live, count = node, made.stop
    return Tree(parent[:count], rounds)


def _cheap_links(first: np.ndarray, second: np.ndarray, cost: np.ndarray, slack: float, segments: int) -> np.ndarray:
    """The links that are the cheapest of one segment, and within the slack of the cheapest of the other."""
    ends = np.concatenate([first, second])
    # Sorting by segment through a sparse matrix is far quicker than `np.minimum.at` before numpy 1.25.
    by_segment = sparse.csc_matrix((np.tile(cost, 2), ends, np.arange(len(ends) + 1)), (segments, len(ends))).tocsr()
    linked = np.diff(by_segment.indptr) > 0
    cheapest = np.zeros(segments, np.float32)
    cheapest[linked] = np.minimum.reduceat(by_segment.data, by_segment.indptr[:-1][linked])
    one, other = cheapest[first], cheapest[second]
    return np.flatnonzero((cost <= np.maximum(one, other)) & (cost <= slack * np.minimum(one, other)))


def _joined(first: np.ndarray, second: np.ndarray, border: np.ndarray, segments: int) -> tuple[np.ndarray, ...]:
    """One link for each pair of segments, with their whole border."""
    pairs = sparse.csr_matrix((border, (np.minimum(first, second), np.maximum(first, second))), (segments, segments))
    return np.repeat(np.arange(segments), np.diff(pairs.indptr)), pairs.indices.astype(int), pairs.data
