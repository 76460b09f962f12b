"""Errors of other shapes and rates than the referee's, and variants of a scene to plant them in.

The detector is fitted on these as well, so that it learns what a mistake is and not how one was planted.

  blobs      patches of any share, at the rim or inside a polygon, from another class or from none
  soft       the same, fading into their surroundings over about three pixels
  most       patches that cover 40% to 80% of their polygon
  strips     one side of a polygon drawn one or two pixels too far out
  lumped     two classes under one name, so that some patches are right, and then the errors of `blobs`
  swaps      whole polygons of any size, single pixels included
  contacts   the contacts between touching polygons drawn two pixels off
  survey     a few hundred points, with 2% to 25% wrong
  both       polygons with all of their errors, and points beside them
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from benchmarks.accuracy.referee.cases import Case

KINDS = ("blobs", "soft", "most", "strips", "lumped", "swaps", "contacts", "survey", "both")


def plant(scene: Case, kind: str, rng: np.random.Generator) -> Case:
    """A copy of the scene with errors of one kind."""
    case = copy_of(scene)
    if kind in ("swaps", "both"):
        _swap_polygons(case, rng.uniform(0.03, 0.15), rng)
    if kind == "lumped":
        _lump_two_classes(case, rng)
    if kind in ("blobs", "soft", "lumped", "both"):
        _paste_patches(case, rng.uniform(0.1, 0.4), partial(_blob, shares=(0.03, 0.45), soft=kind == "soft"), rng)
    if kind == "most":
        _paste_patches(case, rng.uniform(0.03, 0.12), partial(_blob, shares=(0.4, 0.8)), rng)
    if kind == "strips":
        _paste_patches(case, rng.uniform(0.1, 0.4), _strip, rng)
    if kind == "contacts":
        shift_contacts(case, rng)
    if kind == "survey":
        case.keep(np.sort(rng.permutation(len(case.label))[: int(np.exp(rng.uniform(np.log(80), np.log(2500))))]))
        _scatter_points(case, np.arange(len(case.label)), rng)
    if kind == "both":
        chosen = np.isin(case.feature, rng.permutation(np.unique(case.feature))[::4]) & ~case.wrong
        kept = ~chosen | (rng.random(len(chosen)) < 0.15)
        case.keep(kept)
        _scatter_points(case, np.flatnonzero(chosen[kept]), rng)
    return _renumbered(case)


def variant(scene: Case, rng: np.random.Generator) -> Case:
    """The scene with, by chance, fewer bands, fewer classes, coarser pixels or other polygons."""
    case = copy_of(scene)
    if rng.random() < 0.5:
        count = rng.integers(3, min(len(case.cube), 30) + 1)
        case.cube = case.cube[np.sort(rng.choice(len(case.cube), count, replace=False))]
    if rng.random() < 0.4:
        classes = rng.permutation(np.unique(case.label))
        case.keep(np.isin(case.label, classes[: rng.integers(3, len(classes) + 1)]))
    if rng.random() < 0.25 and len(case.label) > 2000:
        case.keep((case.row % 2 == 0) & (case.col % 2 == 0))
        case.cube, case.row, case.col = case.cube[:, ::2, ::2], case.row // 2, case.col // 2
    if rng.random() < 0.4:
        side = rng.integers(4, 25)
        tiles = np.c_[case.feature, case.row // side, case.col // side]
        case.feature = np.unique(tiles, axis=0, return_inverse=True)[1].ravel()
        kept = rng.random(case.feature.max() + 1) < max(rng.uniform(0.2, 0.7), 25 / (case.feature.max() + 1))
        case.keep(kept[case.feature])
    return _renumbered(case)


def shift_contacts(case: Case, rng: np.random.Generator, pixels: int = 2) -> None:
    """Each pixel joins the polygon that lies so many pixels off, in one direction, if that is of another class."""
    index = np.full(case.cube.shape[1:], -1)
    index[case.row, case.col] = np.arange(len(case.row))
    step = pixels * np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])[rng.integers(4)]
    source = np.pad(index, pixels, constant_values=-1)[case.row + pixels + step[0], case.col + pixels + step[1]]
    moved = (source >= 0) & (case.label[source] != case.label)
    case.label[moved], case.feature[moved] = case.label[source[moved]], case.feature[source[moved]]
    case.wrong |= moved
    case.mistakes += len(np.unique(case.feature[moved]))


def copy_of(scene: Case) -> Case:
    arrays = ("cube", "row", "col", "label", "feature", "wrong")
    return replace(scene, **{name: getattr(scene, name).copy() for name in arrays})


def _renumbered(case: Case) -> Case:
    case.label, case.feature = (np.unique(values, return_inverse=True)[1] for values in (case.label, case.feature))
    return case


def _another(label: int, classes: np.ndarray, rng: np.random.Generator) -> int:
    others = classes[classes != label]
    return rng.choice(others) if len(others) else label


def _swap_polygons(case: Case, share: float, rng: np.random.Generator) -> None:
    polygons, classes = np.unique(case.feature), np.unique(case.label)
    for polygon in rng.permutation(polygons)[: max(1, round(share * len(polygons)))]:
        member = case.feature == polygon
        old = case.label[member][0]
        new = _another(old, classes, rng)
        if new != old and member.sum() < min((case.label == old).sum(), ((case.label == new) & ~case.wrong).sum()):
            case.label[member], case.wrong[member] = new, True
            case.mistakes += 1


def _scatter_points(case: Case, points: np.ndarray, rng: np.random.Generator) -> None:
    classes = np.unique(case.label)
    case.feature[points] = case.feature.max() + 1 + np.arange(len(points))
    for point in points[rng.random(len(points)) < np.exp(rng.uniform(np.log(0.02), np.log(0.25)))]:
        case.label[point], case.wrong[point] = _another(case.label[point], classes, rng), True
        case.mistakes += 1


def _lump_two_classes(case: Case, rng: np.random.Generator) -> None:
    classes = np.unique(case.label)
    if len(classes) < 3:
        return
    kept, absorbed = rng.permutation(classes)[:2]
    ground, class_at = case.cube.copy(), _class_map(case)
    for host in np.unique(case.feature[np.isin(case.label, (kept, absorbed))]):
        member = np.flatnonzero(case.feature == host)
        if rng.random() < 0.5:
            cover = _blob(case.row[member], case.col[member], rng, (0.1, 0.5))
            _paste(case, member, cover, ground, class_at == kept + absorbed - case.label[member[0]], rng)
    case.label[case.label == absorbed] = kept


def _paste_patches(case: Case, share: float, shape, rng: np.random.Generator) -> None:
    """`shape` gives how much of each of a polygon's pixels the patch covers."""
    ground, class_at = case.cube.copy(), _class_map(case)
    classes = np.unique(case.label[~case.wrong])
    if len(classes) > 3 and rng.random() < 0.5:
        case.keep(case.label != rng.choice(classes))
    copied = np.zeros(class_at.shape, bool)
    hosts = np.setdiff1d(np.flatnonzero(np.bincount(case.feature) >= 6), case.feature[case.wrong])
    hosts = rng.permutation(hosts)[: max(1, round(share * len(hosts)))]
    for host in hosts:
        member = np.flatnonzero(case.feature == host)
        cover = shape(case.row[member], case.col[member], rng)
        its_class = case.label == case.label[member[0]]
        if case.wrong[its_class].sum() + cover.sum() > 0.4 * its_class.sum():
            continue  # nothing could tell which ground the class stands for
        donors = class_at == _another(case.label[member[0]], classes, rng)
        rows, cols = _paste(case, member, cover, ground, donors, rng)[:, cover > 0.5]
        case.wrong[member[cover > 0.5]], copied[rows, cols] = True, True
        case.mistakes += bool(len(rows))
    # A twin under the right label would give the patch away.
    case.keep(~copied[case.row, case.col] | np.isin(case.feature, hosts))


def _class_map(case: Case) -> np.ndarray:
    class_at = np.full(case.cube.shape[1:], -1)
    class_at[case.row, case.col] = np.where(case.wrong, -1, case.label)
    return class_at


def _paste(
    case: Case, member: np.ndarray, cover: np.ndarray, ground: np.ndarray, donors: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Blend in a window on the donors' ground, which so keeps its texture. Returns the rows and columns copied."""
    row, col, places = case.row[member], case.col[member], np.argwhere(donors)
    shifts = places[rng.integers(len(places), size=8)] - [row[cover.argmax()], col[cover.argmax()]]
    rows, cols = (row + shifts[:, :1]) % donors.shape[0], (col + shifts[:, 1:]) % donors.shape[1]
    best = (donors[rows, cols] @ cover).argmax()
    # Where the window leaves the donors, the nearest of them stands in.
    source = ndimage.distance_transform_edt(~donors, False, False, True)[:, rows[best], cols[best]]
    case.cube[:, row, col] += cover * (ground[:, source[0], source[1]] - case.cube[:, row, col])
    return source


def _blob(row: np.ndarray, col: np.ndarray, rng: np.random.Generator, shares, soft: bool = False) -> np.ndarray:
    """An ellipse round any pixel, or all that lies beyond a straight line."""
    centre, angle = rng.integers(len(row)), rng.uniform(0, 2 * np.pi)
    turned = (row - row[centre] + 1j * (col - col[centre])) * np.exp(1j * angle)
    stretch = rng.uniform(1, 1.7)
    distance = turned.real if rng.random() < 0.35 else np.hypot(turned.real * stretch, turned.imag / stretch)
    depth = np.quantile(distance, np.exp(rng.uniform(*np.log(shares)))) + 1e-6 - distance
    return np.clip(0.5 + depth / 3, 0, 1) if soft else (depth > 0).astype(float)


def _strip(row: np.ndarray, col: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The pixels nearest to one side, blurred as a sensor would. Nothing in a polygon that is too thin."""
    inside = np.zeros((np.ptp(row) + 7, np.ptp(col) + 7))
    place = row - row.min() + 3, col - col.min() + 3
    inside[place] = 1
    beyond = 1 - np.roll(inside, rng.choice([-2, -1, 1, 2]), rng.integers(2))
    cover = (ndimage.gaussian_filter(beyond * inside, 0.6) / (ndimage.gaussian_filter(inside, 0.6) + 1e-9))[place]
    return cover * (cover.mean() < 0.4)
