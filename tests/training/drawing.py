"""Labels drawn on an untouched image, with errors of many shapes and rates. None of this is the referee's code."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from benchmarks.accuracy.referee import drawn
from benchmarks.accuracy.referee.cases import Case

from .scenes import MappedImage, field, log_uniform

Confuser = Callable[[int], int]


def variant(image: MappedImage, side: int, rng: np.random.Generator) -> MappedImage:
    """A window of about `side` squared mapped pixels with, by chance, fewer bands or classes, or coarser pixels."""
    cube, truth = image.cube, image.truth
    if rng.random() < 0.25 and (truth >= 0).sum() > 10_000:
        cube, truth = cube[:, ::2, ::2], truth[::2, ::2]
    centre = np.argwhere(truth >= 0)[rng.integers((truth >= 0).sum())]
    for reach in range(side // 2, 400, 8):
        window = tuple(slice(max(at - reach, 0), at + reach) for at in centre)
        if (truth[window] >= 0).sum() >= 0.8 * side**2:
            break
    cube, truth = cube[(slice(None), *window)], truth[window].copy()
    if rng.random() < 0.4:
        cube = cube[np.sort(rng.choice(len(cube), rng.integers(3, min(len(cube), 30) + 1), replace=False))]
    if rng.random() < 0.06:  # imagery that shows little or nothing of the classes
        noise = field((min(len(cube), 12), *truth.shape), log_uniform(0.1, 5, rng), rng) * 10 ** rng.uniform(0.2, 1.5)
        cube = (cube[:12] / (np.nanstd(cube[:12], axis=(1, 2), keepdims=True) + 1e-9) + noise).astype(np.float32)
    classes = np.unique(truth[truth >= 0])
    if len(classes) > 3 and rng.random() < 0.25:
        for each in rng.permutation(classes)[: rng.integers(1, len(classes) - 1)]:
            truth[truth == each] = rng.choice(classes) if rng.random() < 0.7 else -1
    truth[truth >= 0] = np.unique(truth[truth >= 0], return_inverse=True)[1]
    return MappedImage(cube, truth)


def confuser(spectra: np.ndarray, label: np.ndarray, rng: np.random.Generator) -> Confuser:
    """Wrong classes: any, a look-alike, a common one, or always the same one, in shares that differ by case."""
    spectra = spectra / (spectra.std(axis=0) + 1e-9)
    size = np.bincount(label)
    centres = np.array([spectra[label == each].mean(axis=0) for each in range(len(size))])
    other = 1 - np.eye(len(size))
    distance = ((centres[:, None] - centres) ** 2).sum(axis=2) + 1e-6
    habit = np.eye(len(size))[(rng.random(other.shape) * other).argmax(axis=1)]
    ways = [each * other for each in (other, distance ** -rng.uniform(1, 2.5), size, habit)]
    table = sum(s * w / w.sum(axis=1, keepdims=True) for s, w in zip(rng.dirichlet([1.5, 1.5, 0.4, 0.3]), ways))
    return lambda right: int(rng.choice(len(size), p=table[right] / table[right].sum()))


def flipped(label: np.ndarray, confuse: Confuser, rng: np.random.Generator) -> np.ndarray:
    """Point labels, of which none to four in ten are wrong, and at times far more in some classes than in others."""
    rate = rng.choice([0, log_uniform(0.01, 0.2, rng), rng.uniform(0.05, 0.42)], p=[0.2, 0.35, 0.45])
    by_class = np.exp(rng.choice([0, 0.5, 1.5], p=[0.55, 0.25, 0.2]) * rng.standard_normal(label.max() + 1))
    chance = np.minimum(rate * by_class[label] / by_class[label].mean(), 0.38 if label.max() == 1 else 0.5)
    given, wrong = label.copy(), rng.random(len(label)) < chance
    given[wrong] = [confuse(each) for each in label[wrong]]
    return given


def stations(image: MappedImage, rng: np.random.Generator) -> Case:
    """Spread evenly, in clusters, or by class. Some may stand in the wrong place."""
    truth = image.truth
    row, col = np.nonzero(truth >= 0)
    chance = np.bincount(truth[row, col])[truth[row, col]] ** -rng.choice([0.0, 0.0, 0.5, 1.0])
    if rng.random() < 0.3:
        chance *= np.exp(rng.uniform(1, 2.5) * field(truth.shape, rng.uniform(2, 8), rng))[row, col]
    count = min(int(log_uniform(60, 1100, rng)), len(row) // 4)
    picked = rng.choice(len(row), count, replace=False, p=chance / chance.sum())
    row, col = row[picked], col[picked]
    seen = truth[row, col]
    if rng.random() < 0.12:
        away = rng.normal(0, rng.uniform(1, 6), (2, count)) * (rng.random(count) < rng.uniform(0.1, 0.6))
        there = ndimage.map_coordinates(truth, np.array([row, col]) + away, order=0, mode="nearest")
        seen = np.where(there < 0, seen, there)
    label, feature = np.full(truth.shape, -1), np.full(truth.shape, -1)
    label[row, col], feature[row, col] = flipped(seen, _confuser(image, rng), rng), np.arange(count)
    return _case(image, label, feature)


def training_polygons(image: MappedImage, rng: np.random.Generator) -> Case:
    """Boxes, strips and rounded shapes, at times with points. Some are misnamed, and some overrun their unit."""
    truth, confuse = image.truth, _confuser(image, rng)
    label, feature = np.full(truth.shape, -1), np.full(truth.shape, -1)
    size = np.bincount(truth[truth >= 0])
    count = int(np.clip(len(size) * log_uniform(3, 20, rng), 8, 160))
    usual = np.clip(min(size.sum() * rng.uniform(0.08, 0.45), 4500) / count, 6, 400)
    chance = (size >= 20) * size ** rng.choice([0.0, 0.5])
    misnamed, overrun = rng.uniform(0, [0.22, 0.35]) * (rng.random(2) < 0.88) * (rng.random() < 0.93)
    points, spread = rng.choice([0, 0.5], p=[0.9, 0.1]), rng.uniform(0.2, 0.9)
    for number, unit in enumerate(rng.choice(len(size), count, p=chance / chance.sum())):
        places = np.argwhere((truth == unit) & (label < 0))
        area = 1 if rng.random() < points else usual * np.exp(spread * rng.standard_normal())
        overruns, found = rng.random() < overrun, None
        for _ in range(60 if len(places) else 0):
            row, col = _shape(places[rng.integers(len(places))], area, (truth >= 0) & (label < 0), rng)
            foreign = (truth[row, col] != unit).mean()
            if found is None and foreign == 0:
                found = row, col
                if not overruns:
                    break
            elif found is None:
                area = max(area * 0.94, min(area, 5))
            elif 0.04 < foreign < 0.88:  # of the same size as a careful one
                found = row, col
                break
        if found is not None:
            label[found], feature[found] = confuse(unit) if rng.random() < misnamed else unit, number
    return _case(image, label, feature)


def whole_map(image: MappedImage, rng: np.random.Generator) -> Case:
    """Misnamed, omitted and invented bodies, and contacts that are moved or generalised, up to a drawn rate."""
    truth, confuse = image.truth, _confuser(image, rng)
    label, body, mapped = truth.copy(), drawn.polygons(truth), truth >= 0
    size, body_size = np.bincount(truth[mapped]), np.bincount(body[mapped])
    rate, largest = log_uniform(0.03, 0.25, rng) * (rng.random() < 0.93), log_uniform(0.01, 0.06, rng) * size.sum()
    sorts = ["misnamed", "omitted", "invented", "advanced", "warped", "generalised"]
    shares = rng.dirichlet([2, 2, 0.7, 1.5, 0.8, 0.4])
    edges = np.argwhere(
        mapped & (ndimage.grey_dilation(truth, 5) != ndimage.grey_erosion(np.where(mapped, truth, 99), 5))
    )
    weight = body_size * (body_size <= largest) + 1e-9
    for sort in rng.choice(sorts, rng.integers(8, 50), p=shares):
        if (label != truth).sum() >= rate * size.sum() or not len(edges):
            break
        new, patch, centre = truth.copy(), np.zeros_like(mapped), edges[rng.integers(len(edges))]
        patch[_shape(centre, log_uniform(0.15, 3, rng) * largest, mapped, rng)] = True
        if sort in ("misnamed", "omitted"):
            patch = body == rng.choice(len(weight), p=weight / weight.sum())
            around = truth[ndimage.binary_dilation(patch, iterations=rng.integers(1, 3)) & ~patch & mapped]
            new[patch] = rng.choice(around) if sort == "omitted" and len(around) else confuse(truth[patch][0])
        elif sort == "invented":
            patch[:] = False
            centre = np.argwhere(mapped)[rng.integers(size.sum())]
            patch[_shape(centre, log_uniform(0.05, 0.7, rng) * largest, mapped, rng)] = True
            new[patch] = confuse(truth[tuple(centre)])
        elif sort == "advanced":
            unit = truth[tuple(centre)]
            reach = log_uniform(2, 14, rng) * (1 + 0.3 * field(truth.shape, 4, rng))
            new[ndimage.distance_transform_edt(truth != unit) <= reach] = unit
        elif sort == "warped":
            move = np.minimum(ndimage.distance_transform_edt(patch), log_uniform(2, 10, rng))
            angle = rng.uniform(0, 2 * np.pi)
            source = np.indices(truth.shape) + move * np.array([np.cos(angle), np.sin(angle)])[:, None, None]
            new = ndimage.map_coordinates(truth, source, order=0, mode="nearest")
        else:
            scale = rng.uniform(2, 6)
            new = np.argmax(
                [ndimage.gaussian_filter(1.0 * (truth == each), scale) for each in range(len(size))], axis=0
            )
        patch &= (new >= 0) & (new != truth) & (label == truth)
        lost = np.bincount(truth[patch | (label != truth)], minlength=len(size))
        if 6 <= patch.sum() <= largest and (lost <= 0.45 * size).all():
            label[patch] = new[patch]
    feature = drawn.polygons(label)
    if rng.random() < 0.15:  # map sheets
        sheet = np.indices(truth.shape) // rng.integers(25, 70)
        feature = feature * 10_000 + sheet[0] * 100 + sheet[1]
    return _case(image, label, feature)


def _confuser(image: MappedImage, rng: np.random.Generator) -> Confuser:
    mapped = image.truth >= 0
    return confuser(image.cube[:, mapped].T, image.truth[mapped], rng)


def _case(image: MappedImage, label: np.ndarray, feature: np.ndarray) -> Case:
    return drawn.case_of(image.cube, image.truth, label, feature, 1)


def _shape(
    centre: np.ndarray, area: float, free: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the free pixels in a turned box, diamond or ellipse that touch its centre."""
    stretch, power = log_uniform(1, rng.choice([1.6, 3], p=[0.8, 0.2]), rng), rng.choice([1.2, 2, 8])
    radius = np.sqrt(area / 3.2)
    reach = int(1.5 * radius * stretch) + 1
    window = tuple(slice(max(at - reach, 0), min(at + reach + 1, side)) for at, side in zip(centre, free.shape))
    row, col = np.mgrid[window]
    turned = (row - centre[0] + 1j * (col - centre[1])) * np.exp(1j * rng.uniform(0, np.pi))
    inside = np.abs(turned.real / stretch) ** power + np.abs(turned.imag * stretch) ** power <= radius**power
    piece = ndimage.label(inside & free[window], np.ones((3, 3)))[0]
    kept = piece == piece[centre[0] - window[0].start, centre[1] - window[1].start]
    return row[kept], col[kept]
