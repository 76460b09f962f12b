"""What speaks for or against a label, for a point, a whole polygon and a piece of one. Nothing here has a unit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .arrays import group_sums, log_odds, others_only, own, squared_lengths
from .classifiers import Pixels
from .layout import touching
from .panel import Panel
from .tree import Tree, grow

Evidence = dict[str, np.ndarray]  # name -> one value for each thing judged

_LARGEST_PART = 0.5  # of its polygon. Of two parts that differ, the smaller is the one in doubt
_PRIOR = 8  # pixels' worth of the typical covariance in a polygon's own


@dataclass(frozen=True)
class Polygons:
    """A block of bodies of more than one pixel, with the pieces that they fall into."""

    body: np.ndarray  # (pixels,) numbered from 0 within the block
    links: np.ndarray  # (2, links)
    tree: Tree
    parts: np.ndarray  # the nodes of the tree that are judged
    part_evidence: Evidence
    whole_evidence: Evidence


def of_points(panel: Panel, rows: np.ndarray) -> Evidence:
    pixels = panel.pixels(rows)
    evidence = {}
    for name in ("linear", "student", "kernel", "neighbours"):
        votes = getattr(panel, name).votes(pixels)
        evidence[f"{name} vote"] = log_odds(own(votes, pixels.label))
        evidence[f"{name} rival"] = log_odds(others_only(votes, pixels.label).max(axis=1))
    evidence["class size"] = np.log(panel.class_sizes / panel.class_sizes.mean())[pixels.label]
    evidence["point share"] = np.full(len(rows), panel.point_share)
    return evidence | _of_scene(panel, len(rows))


def of_polygons(panel: Panel, rows: np.ndarray) -> Polygons:
    """The rows hold whole bodies, one after another."""
    pixels = panel.pixels(rows)
    body = np.cumsum(np.diff(pixels.body, prepend=pixels.body[0]) != 0)
    size = np.bincount(body).astype(np.float32)
    means = group_sums(body, pixels.points, len(size)) / size[:, None]
    texture = (pixels.points - means.take(body, 0)) @ panel.texture_axes
    vote = own(panel.linear.votes(pixels), pixels.label)
    links = touching(body, panel.samples.row[rows], panel.samples.col[rows])
    tree = grow(texture, links)
    parts, part_evidence = _of_parts(tree, body, links, texture, vote)
    part_evidence |= _of_scene(panel, len(parts))
    return Polygons(body, links, tree, parts, part_evidence, _of_wholes(panel, pixels, body, means, vote))


def _of_scene(panel: Panel, count: int) -> Evidence:
    """How well the labels agree with the imagery at all. Where few do, one that does not is no surprise."""
    return {
        "linear agreement": np.full(count, log_odds(panel.linear_agreement), np.float32),
        "kernel agreement": np.full(count, log_odds(panel.kernel_agreement), np.float32),
    }


def _of_wholes(panel: Panel, pixels: Pixels, body: np.ndarray, means: np.ndarray, vote: np.ndarray) -> Evidence:
    size = np.bincount(body)
    first = np.cumsum(size) - size
    label = pixels.label[first]
    to_own, to_other = panel.peers.distances(means, label, size, panel.in_sample[pixels.body[first]])
    some = np.flatnonzero((np.arange(len(body)) - first[body]) % (1 + size // 64)[body] == 0)
    held_out = own(panel.kernel.votes(pixels[some]), pixels.label[some])
    return {
        "linear vote": log_odds(np.bincount(body, vote) / size),
        "kernel vote": log_odds(np.bincount(body[some], held_out) / np.bincount(body[some])),
        "distance to own class": np.log(to_own + 0.05),
        "distance to other class": np.log(to_other + 0.05),
        "share of class": size / panel.class_sizes[label],
        "smallness": 1 / size,
    } | _of_scene(panel, len(size))


def _of_parts(
    tree: Tree, body: np.ndarray, links: np.ndarray, texture: np.ndarray, vote: np.ndarray
) -> tuple[np.ndarray, Evidence]:
    """`texture` is each pixel's offset from its body's mean."""
    columns = texture.shape[1]
    body_size = np.bincount(body).astype(np.float32)
    degree = np.bincount(links.ravel(), minlength=len(body))
    scalars = np.column_stack([np.ones(len(body)), vote, squared_lengths(texture), degree, degree < 4])
    totals = tree.sums(scalars).T
    node_body = tree.spread_up(body)
    parts = np.flatnonzero(totals[0] <= _LARGEST_PART * body_size[node_body])
    size, votes, squares, degrees, rim = totals[:, parts]
    whole, whole_votes, whole_squares, whole_degrees, _ = group_sums(body, scalars, len(body_size))[node_body[parts]].T
    whole, whole_votes, whole_squares, whole_degrees = (
        v.astype(np.float32) for v in (whole, whole_votes, whole_squares, whole_degrees)
    )
    rest = whole - size

    sums = tree.sums(texture)
    total = sums.take(parts, 0)
    between = squared_lengths(total) / size
    parent = tree.parent[parts]
    # A piece that touches no other has the rest of its body for a neighbour.
    beside_size = np.where(parent < 0, whole, totals[0][parent]) - size
    beside = (sums.take(parent, 0) * (parent >= 0)[:, None] - total) / beside_size[:, None]
    explained = squared_lengths(tree.sums(_whitened_by_body(texture, body)).take(parts, 0)) * whole / (size * rest)
    explained = np.minimum(explained, 0.999)
    inner = 2 * tree.sums(tree.inner_links)[parts]
    outline = np.maximum(4 * size - inner, 1)

    def log_mean(squared: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(squared, 0) / columns + 0.02)

    return parts, {
        "linear vote": log_odds(votes / size),
        "linear vote of the rest": log_odds((whole_votes - votes) / rest),
        "contrast": log_mean(between / size * (whole / rest) ** 2),
        "contrast in own spread": log_mean(explained / (1 - explained) * (whole + _PRIOR) * whole / (size * rest)),
        "scatter explained": log_odds(explained, 0.005),
        "contrast to neighbour": log_mean(squared_lengths(total / size[:, None] - beside)),
        "size to neighbour": np.log(size / (size + beside_size)),
        "spread": log_mean((squares - between + columns / 2) / (size - 0.5)),
        "spread of the rest": log_mean((whole_squares - squares - between * whole / rest + columns / 2) / (rest - 0.5)),
        "size": np.log(size),
        "share": np.log(size / whole),
        "outline": np.log(outline / np.sqrt(size)),
        "rim": rim / size,
        "enclosed": np.minimum((degrees - inner) / outline, 1),
        "polygon thickness": whole_degrees / whole,
    }


def _whitened_by_body(texture: np.ndarray, body: np.ndarray) -> np.ndarray:
    """In units of each body's own scatter. Sparse products do this for all bodies at once."""
    count, columns = texture.shape
    places = (body[:, None] * columns + np.arange(columns)).ravel()
    by_body = sparse.csr_matrix((texture.ravel().astype(np.float64), places, np.arange(count + 1) * columns))
    scatter = (by_body.T @ texture).reshape(-1, columns, columns) + _PRIOR * np.eye(columns)
    return by_body @ np.linalg.cholesky(np.linalg.inv(scatter)).reshape(-1, columns)
