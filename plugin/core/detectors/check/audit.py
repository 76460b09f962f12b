"""The audit of a map: whether the imagery supports each stretch of contact, and the bodies that the map may lack."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...enums import ContactFinding, Kind
from ...imagery import NativeImagery
from ...numerics.groups import look_up, members, run_starts
from ...numerics.linalg import search_tree
from ...samples import MAX_SIDE, Samples, place
from ...scores import DOUBTFUL, Suspect
from .detector import CheckScores
from .pixels import MAX_WHOLE
from .regions import touching

# In steps of the coarsest grid on which a polygon was assessed, which as a rule is one pixel.
_STRETCH, _REACH, _NEAR, _MIN_MOVE = 20, 12, 4, 2
_MIN_CELLS = 6  # near the contact, on each side
_MIN_SEPARATION = 0.7  # the share of two classes' pixels that the imagery tells apart, for it to move their contact
_OWN_SIDE, _OTHER_SIDE = 0.65, 0.8  # the shares of the pixels that must agree, to support a contact and to move it
_MIN_STRIP = 0.25  # the share of a stretch along which wrong labels must lie, to move it
_MIN_BODY, _MIN_ENCLOSED = 5, 0.7  # pixels, and the share of its outline that lies inside its host


@dataclass(frozen=True)
class Stretch:
    """A short piece of the contact between two classes."""

    scene: int
    classes: tuple[int, int]
    edges: np.ndarray  # (edges, 2 ends, 2) rows and columns of pixels' corners
    finding: ContactFinding
    support: float  # the share of the pixels near it that look like their own side; 0.5 is chance; NaN for too few
    move_into: int | None  # the class into whose area the imagery would move it
    pixels: float  # how far


def contact_stretches(samples: Samples, scores: CheckScores) -> list[Stretch]:
    """Wherever polygons of two classes touch. The least supported come first."""
    first, second = _touching_classes(samples)
    if not len(first):
        return []
    model, unit = scores.model, int(scores.model.step.max())
    row, col, scale = samples.row[first], samples.col[first], 1.0
    if isinstance(imagery := model.samples.imagery, NativeImagery):
        row, col = imagery.grids.native(samples.scene[first], row, col)
        scale = float(abs(np.linalg.det(imagery.grids.transform[0, :, :2])) ** -0.5)
    pair = np.sort([samples.label[first], samples.label[second]], axis=0)
    where = _coordinates(samples.scene[first], row, col, pair, unit)
    stretch = _stretches(where)
    threshold, separation = model.ensemble.pair_thresholds(model.ensemble.imagery_stack)
    counts = _profiles(scores, where, stretch, threshold, unit)
    ends = np.stack([samples.row[second], samples.col[second]], axis=1)
    edges = np.stack([ends, ends + np.where(samples.row[first] == samples.row[second], [[1], [0]], [[0], [1]]).T], 1)
    strips, found = _wrong_strips(samples, scores, first, second, round(_NEAR * unit * scale)), []
    for rows, profile in zip(members(stretch), counts):
        one, other = pair[:, rows[0]].tolist()
        finding, support, move = _finding(profile, separation[one, other] >= _MIN_SEPARATION)
        into = (other if move > 0 else one) if move else None
        pixels = abs(move) * unit * scale
        # The check's own outlines are finer than the cells of a large map.
        for label in (one, other) if finding is not ContactFinding.MOVE else ():
            depth = strips[:, rows][samples.label[np.array([first[rows], second[rows]])] == label]
            if np.mean(depth >= _MIN_MOVE * scale) >= _MIN_STRIP:
                finding, into, pixels = ContactFinding.MOVE, label, float(np.median(depth[depth > 0]))
        scene = int(samples.scene[first[rows[0]]])
        found.append(Stretch(scene, (one, other), edges[rows], finding, support, into, pixels))
    return sorted(found, key=lambda each: (each.move_into is None, np.nan_to_num(each.support, nan=0.5)))


def _touching_classes(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows with different labels, of which the second lies east or south of the first."""
    places = place(samples.row, samples.col, samples.scene)
    rows = np.flatnonzero(np.bincount(samples.feature)[samples.feature] > 1)
    rows = rows[np.argsort(places[rows], kind="stable")]
    rows = rows[run_starts(places[rows])]
    places, pairs = places[rows], [np.empty((2, 0), int)]
    for step in (1, MAX_SIDE) if len(rows) else ():
        other, found = look_up(places, places + step)
        found &= samples.label[rows[other]] != samples.label[rows]
        pairs.append(np.stack([rows[found], rows[other[found]]]))
    first, second = np.hstack(pairs)
    return first, second


def _wrong_strips(
    samples: Samples, scores: CheckScores, first: np.ndarray, second: np.ndarray, reach: int
) -> np.ndarray:
    """(2, edges) how many pixels deep, on each side, the labels are probably wrong and look like the other side."""
    places, depth = place(samples.row, samples.col, samples.scene), np.zeros((2, len(first)), int)
    wrong = np.flatnonzero(scores.confidence < DOUBTFUL)
    wrong = wrong[np.argsort(places[wrong], kind="stable")]
    for side, (here, there) in enumerate(((first, second), (second, first)) if len(wrong) else ()):
        edges = np.arange(len(first))
        for step in range(2 * reach):
            at, found = look_up(
                places[wrong], places[here[edges]] + step * (places[here[edges]] - places[there[edges]])
            )
            edges = edges[found & (scores.looks_like[wrong[at]] == samples.label[there[edges]])]
            depth[side, edges] += 1
    return depth


def _coordinates(scene: np.ndarray, row: np.ndarray, col: np.ndarray, pair: np.ndarray, unit: int) -> np.ndarray:
    """In which the contacts of other classes and scenes lie far away."""
    return np.column_stack([row / unit, col / unit, 2.0 * _STRETCH * np.c_[scene, pair.T]])


def _stretches(where: np.ndarray) -> np.ndarray:
    """Numbers the edges by the square that they lie in. A mere corner of a square joins the stretch beside it."""
    square = np.unique(where // _STRETCH, axis=0, return_inverse=True)[1].ravel()
    short = np.bincount(square)[square] < _STRETCH / 2
    if short.any() and not short.all():
        gap, nearest = search_tree(where[~short]).query(where[short], distance_upper_bound=_STRETCH / 3)
        square[np.flatnonzero(short)[np.isfinite(gap)]] = square[~short][nearest[np.isfinite(gap)]]
    return np.unique(square, return_inverse=True)[1]


def _profiles(
    scores: CheckScores, where: np.ndarray, stretch: np.ndarray, threshold: np.ndarray, unit: int
) -> np.ndarray:
    """(stretches, distances, 2) the area that looks like the first class and like the second.

    The distances run from the far side of the first class to the far side of the second.
    """
    samples, found = scores.model.samples, scores.findings
    step = scores.model.step[scores.model.regions.of_pixel]
    depth = ((found.contact_distance - 1) * step / unit).astype(int).clip(0)
    rows = np.flatnonzero((found.across >= 0) & (depth < _REACH))
    across, label = found.across[rows], samples.label[rows]
    pair = np.sort([label, samples.label[across]], axis=0)
    contact = _coordinates(samples.scene[across], samples.row[across], samples.col[across], pair, unit)
    gap, edge = search_tree(where).query(contact, distance_upper_bound=_NEAR)
    known = np.isfinite(gap)
    is_second, like_own = label == pair[1], found.contact_margin[rows] > threshold[label, samples.label[across]]
    shape = stretch.max() + 1, 2 * _REACH, 2
    distance = np.where(is_second, _REACH + depth[rows], _REACH - 1 - depth[rows])
    cell = np.ravel_multi_index((stretch[edge * known], distance, is_second == like_own), shape)
    return np.bincount(cell, known * (step[rows] / unit) ** 2, np.prod(shape)).reshape(shape)


def _finding(profile: np.ndarray, separable: bool) -> tuple[ContactFinding, float, int]:
    """With the support, and the move in steps towards the second class."""

    def share(start: int, end: int, like: int) -> float:
        area = profile[max(_REACH + start, 0) : _REACH + end].sum(axis=0)
        return float(area[like] / area.sum()) if area.sum() >= _MIN_CELLS else np.nan

    sides = share(-_NEAR, 0, 0), share(0, _NEAR, 1)
    gain = np.r_[0, np.cumsum(profile[:, 0] - profile[:, 1])]
    move = int(np.argmax(gain - 1e-3 * np.abs(np.arange(len(gain)) - _REACH))) - _REACH
    low, high = sorted((0, move))
    # The strip must look like the other side, and an edge must show: the class itself lies beyond it.
    shows = share(low, high, int(move < 0)), share(low - _NEAR, low, 0), share(high, high + _NEAR, 1)
    if separable and abs(move) >= _MIN_MOVE and shows[0] >= _OTHER_SIDE and np.min(shows[1:]) >= _OWN_SIDE:
        return ContactFinding.MOVE, sum(sides) / 2, move
    finding = ContactFinding.SUPPORTED if np.min(sides) >= _OWN_SIDE else ContactFinding.CANNOT_TELL
    return finding, sum(sides) / 2, 0


def has_looks_like(scores: CheckScores) -> np.ndarray:
    """For each class, whether any of it is left to learn from when a pixel's polygon is held out."""
    regions = scores.model.regions
    return (scores.model.class_regions > 1) | (np.bincount(regions.label, regions.size) > MAX_WHOLE)


def unmapped_bodies(samples: Samples, scores: CheckScores) -> list[Suspect]:
    """The suspects that lie inside their polygon, and not along its outline."""
    patches = [
        each for each in scores.suspects if each.kind in (Kind.PART, Kind.FOREIGN) and len(each.pixels) >= _MIN_BODY
    ]
    if not patches:
        return []
    patch = np.full(len(samples), len(patches))
    for number, each in enumerate(patches):
        patch[each.pixels] = number
    rows = np.flatnonzero(np.isin(samples.feature, [samples.feature[each.pixels[0]] for each in patches]))
    one, other = patch[rows][touching(samples.feature[rows], samples.row[rows], samples.col[rows])]
    inner, enclosed = (
        np.bincount(np.r_[one[which], other[which]], minlength=len(patches)) for which in (one == other, one != other)
    )
    return [
        each
        for each, within, around in zip(patches, inner, enclosed)
        if around >= _MIN_ENCLOSED * (4 * len(each.pixels) - within)
    ]
