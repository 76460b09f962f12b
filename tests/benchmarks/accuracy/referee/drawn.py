"""Errors made as people make them: the labels change, and the image never does.

Each scene has a wall-to-wall reference map, which counts as the truth. Kinds:
  training   training polygons; some overrun a real contact, and some carry the wrong class
  map        the whole map, with wrong units, bodies left out, and contacts drawn in the wrong place
  stations   field points where they stand, one in ten with the wrong class
  offset     the whole map, moved two to five pixels as a wrong datum moves it
"""

from __future__ import annotations

import zlib
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy import ndimage

from . import cases
from .cases import Case

KINDS = ("training", "map", "stations")  # "offset" is scored apart
SCENES = {name: cases.SCENES[name] for name in ("diamantina", "pines", "salinas", "potsdam")} | {
    "carolina": ("nc_landsat7/derived/stack.tif", "nc_landsat7/strata.tif", ""),
}
_SIDE = 200  # a larger map is cut to its middle


def read_scene(raster: Path, reference: Path, field: str) -> Case:
    """The reference is a polygon layer or, without a field, a class raster on the image's grid."""
    if field:
        scene = cases.read_scene(raster, reference, field)
        cube, truth = scene.cube, grid(scene)
    else:
        image, codes = gdal.Open(str(raster)), gdal.Open(str(reference))
        cube = image.ReadAsArray().astype("float32")
        cube[cube == image.GetRasterBand(1).GetNoDataValue()] = np.nan
        truth = np.nan_to_num(codes.ReadAsArray()).astype(int)
        truth[(truth <= 0) | (truth == codes.GetRasterBand(1).GetNoDataValue()) | np.isnan(cube).any(axis=0)] = -1
    if (truth >= 0).sum() > _SIDE**2:
        window = tuple(slice(max(0, (side - _SIDE) // 2), (side + _SIDE) // 2) for side in truth.shape)
        cube, truth = cube[(slice(None), *window)], truth[window]
    return case_of(cube, truth, truth, polygons(truth), 0)


def plant(scene: Case, name: str, kind: str, seed: int) -> Case:
    rng = np.random.RandomState(zlib.crc32(f"{name} {kind} {seed}".encode()))
    make = {"training": _training, "map": _map, "stations": stations, "offset": _offset}[kind]
    truth = grid(scene)
    label, feature, mistakes = make(truth, cases._confuser(scene, rng), rng)
    case = case_of(scene.cube, truth, label, feature, mistakes, as_points=kind == "stations")
    case.feature = rng.permutation(case.feature.max() + 1)[case.feature]
    return case


def shift(name: str, seed: int) -> tuple[int, int]:
    """By how many rows and columns `offset` moved the labels."""
    return _step(np.random.RandomState(zlib.crc32(f"{name} offset {seed}".encode())))


def _training(truth, confuse, rng):
    """About ten polygons a class. One in six overruns its unit and one in ten is misnamed, whatever its shape."""
    label, feature = np.full(truth.shape, -1), np.full(truth.shape, -1)
    classes = np.flatnonzero(np.bincount(truth[truth >= 0]) >= 60)
    usual = np.sqrt((truth >= 0).sum() / len(classes) / 30 / np.pi)

    def draw(unit, radii, least, most):
        free = (truth >= 0) & (label < 0)
        for radius in radii if (free & (truth == unit)).any() else []:
            shape = _largest(_blob(free & (truth == unit), radius, rng) & free)
            if shape.sum() >= 8 and least <= (truth[shape] != unit).mean() <= most:
                return shape, radius
        return None, 0

    mistakes = 0
    for number, unit in enumerate(rng.permutation(np.repeat(classes, 10))):
        fate = rng.choice(["careful", "overrun", "misnamed"], p=[0.73, 0.17, 0.10])
        shape, radius = draw(unit, np.geomspace(usual * rng.uniform(0.7, 1.5), 1.7, 60), 0, 0)
        if shape is not None and fate == "overrun":
            shape, _ = draw(unit, [radius] * 60, 0.15, 0.7)
        if shape is not None:
            label[shape], feature[shape] = confuse(unit, classes) if fate == "misnamed" else unit, number
            mistakes += fate != "careful"
    return label, feature, mistakes


def _map(truth, confuse, rng):
    """Four errors of each sort, each of 0.2% to 2% of the map, and none on another's ground."""
    label, polygon, total = truth.copy(), polygons(truth), (truth >= 0).sum()
    classes, sizes = np.unique(truth[truth >= 0]), np.bincount(truth[truth >= 0])
    mistakes = 0
    for sort in np.repeat(["unit", "left out", "contact"], 4):
        for _ in range(200):
            if sort == "contact":
                unit = rng.choice(classes)
                rim = ndimage.binary_dilation(truth == unit, iterations=2) & (truth >= 0) & (truth != unit)
                if not rim.any():
                    continue
                reach = ndimage.distance_transform_edt(truth != unit) <= rng.uniform(3, 8)
                shape = _largest(_blob(rim, np.sqrt(total) / 10, rng) & reach & (truth >= 0) & (truth != unit))
            else:
                shape = polygon == rng.randint(polygon.max() + 1)
                around = truth[ndimage.binary_dilation(shape) & ~shape & (truth >= 0)]
                others = np.setdiff1d(classes, around)
                if (sort == "left out" and not len(around)) or (sort == "unit" and len(others) < 2):
                    continue
                unit = np.bincount(around).argmax() if sort == "left out" else confuse(truth[shape][0], others)
            small = shape.any() and (np.bincount(truth[shape], minlength=len(sizes)) <= sizes / 3).all()
            if small and 0.002 <= shape.sum() / total <= 0.02 and (label[shape] == truth[shape]).all():
                label[shape], mistakes = unit, mistakes + 1
                break
    return label, polygons(label), mistakes


def stations(truth, confuse, rng, count=400, share=0.1):
    label, feature = np.full(truth.shape, -1), np.full(truth.shape, -1)
    places = rng.choice(np.flatnonzero(truth >= 0), count, replace=False)
    label.flat[places], feature.flat[places] = truth.flat[places], np.arange(count)
    classes, wrong = np.unique(truth.flat[places]), places[: round(share * count)]
    label.flat[wrong] = [confuse(right, classes) for right in truth.flat[wrong]]
    return label, feature, len(wrong)


def _offset(truth, _, rng):
    label = ndimage.shift(truth, _step(rng), order=0, cval=-1)
    return label, polygons(label), 1


def _step(rng: np.random.RandomState) -> tuple[int, int]:
    angle, length = rng.uniform(0, 2 * np.pi), rng.uniform(2, 5)
    return round(length * np.sin(angle)), round(length * np.cos(angle))


def _blob(centres: np.ndarray, radius: float, rng: np.random.RandomState) -> np.ndarray:
    """A lopsided ellipse about one of the given pixels."""
    centre = np.unravel_index(rng.choice(np.flatnonzero(centres)), centres.shape)
    down, across = (axis - at for axis, at in zip(np.indices(centres.shape), centre))
    angle, turns = np.arctan2(down, across), rng.uniform(0, 2 * np.pi, 2)
    return np.hypot(down, across) <= radius * (
        1 + 0.3 * np.cos(2 * angle + turns[0]) + 0.15 * np.cos(3 * angle + turns[1])
    )


def _largest(shape: np.ndarray) -> np.ndarray:
    piece, count = ndimage.label(shape)
    return piece == 1 + np.bincount(piece.ravel())[1:].argmax() if count else shape


def polygons(label: np.ndarray) -> np.ndarray:
    polygon = np.full(label.shape, -1)
    for unit in np.unique(label[label >= 0]):
        piece = ndimage.label(label == unit)[0]
        polygon[piece > 0] = piece[piece > 0] + polygon.max()
    return polygon


def grid(scene: Case) -> np.ndarray:
    """The labels as a raster, with -1 for none."""
    truth = np.full(scene.cube.shape[1:], -1)
    truth[scene.row, scene.col] = scene.label
    return truth


def case_of(cube, truth, label, feature, mistakes: int, as_points: bool = False) -> Case:
    row, col = np.nonzero((label >= 0) & (truth >= 0))
    wrong = label[row, col] != truth[row, col]
    numbered = (np.unique(values[row, col], return_inverse=True)[1] for values in (label, feature))
    return Case(cube, row, col, *numbered, wrong, mistakes * wrong.any(), as_points)
