"""The scenes that the error model is fitted and measured on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy import ndimage
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks.accuracy.referee import cases, drawn
from benchmarks.accuracy.referee.cases import Case

gdal.UseExceptions()
gdal.PushErrorHandler("CPLQuietErrorHandler")  # one scene has a harmless fault in its header

# Each fold's scenes are measured by an error model that saw none of their ground, under any protocol.
FOLDS = (
    ("diamantina", "sistan"),
    ("pines", "landsat5", "segment"),
    ("salinas", "sentinel2", "mufrocks", "satellite"),
    ("potsdam", "leipzig", "optdigits"),
    ("carolina", "teamlucc", "shuttle"),
)
TABLES = ("satellite", "segment", "optdigits", "shuttle")


class Data:
    """Where the real scenes are. A script sets it from its arguments."""

    folder: Path


@dataclass(frozen=True)
class MappedImage:
    cube: np.ndarray  # (bands, rows, columns)
    truth: np.ndarray  # (rows, columns) classes, -1 for none


@cache
def mapped(name: str) -> Case:
    """One of the second referee's scenes, or a map that it does not have."""
    if name == "mufrocks":
        scene = _read("geo_mufrocks/Cropped_Colombia_Area_3.tiff", "geo_mufrocks/Geologia_Valle.shp", "Cod")
        rows, cols = (side // 6 for side in scene.cube.shape[1:])
        cube = scene.cube[:3, : 6 * rows, : 6 * cols].reshape(3, rows, 6, cols, 6).mean(axis=(2, 4))
        truth = drawn.grid(scene)[3::6, 3::6][:rows, :cols]
        return drawn.case_of(cube, truth, truth, drawn.polygons(truth), 0)
    if name == "diamantina, earlier map":
        return _read("geo_diamantina/derived/stack.tif", "geo_diamantina/lito_Sirgas.shp", "Unidades")
    raster, reference, field = drawn.SCENES[name]
    return drawn.read_scene(Data.folder / raster, Data.folder / reference, field)


@cache
def published(name: str) -> Case:
    """One of the first referee's scenes."""
    return _read(*cases.SCENES[name])


@cache
def table(name: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(next((Data.folder / f"tab_{name}").glob("*.npz"))) as file:
        return file["X"].astype(np.float32), file["y"].astype(int)


def stale_labels() -> Case:
    """Labels drawn for 1986 on the image of 2001. Those drawn for 2001 are the answer."""
    files = "teamlucc_landsat5/derived/L5TSR_2001.tif", "teamlucc_landsat5/derived/labels.gpkg"
    old, new = (_read(*files, field) for field in ("class_1986", "class_2001"))
    old.wrong = old.label != new.label
    old.mistakes = len(np.unique(old.feature[old.wrong]))
    return old


def mapped_image(name: str, rng: np.random.Generator) -> MappedImage:
    """An image with a class everywhere: a published map where there is one, or else a model-labelled one."""
    if name == "simulated":
        return simulated(rng)
    if name == "carolina":
        return _whole_carolina()
    if name in (*drawn.SCENES, "mufrocks"):
        scene = mapped("diamantina, earlier map" if name == "diamantina" and rng.random() < 0.4 else name)
        return MappedImage(scene.cube, drawn.grid(scene))
    return _model_labelled(_image(name), rng)


def _read(raster: str, labels: str, field: str) -> Case:
    return cases.read_scene(Data.folder / raster, Data.folder / labels, field)


@cache
def _whole_carolina() -> MappedImage:
    cube = published("carolina").cube
    codes = np.nan_to_num(gdal.Open(str(Data.folder / "nc_landsat7/strata.tif")).ReadAsArray())
    return MappedImage(cube, np.where((codes > 0) & np.isfinite(cube).all(axis=0), codes, -1).astype(int))


@cache
def _image(name: str) -> Case:
    if name == "leipzig":
        return _read("leipzig_sentinel2/leipzig_raster.tif", "leipzig_sentinel2/leipzig_points.gpkg", "land_cover")
    return stale_labels() if name == "teamlucc" else published(name)


def _model_labelled(scene: Case, rng: np.random.Generator) -> MappedImage:
    """A generalised map made from all the bands, over an image that keeps only some, so that it does not tell all."""
    valid = np.isfinite(scene.cube).all(axis=0)
    cube = np.nan_to_num(scene.cube - scene.cube[:, valid].mean(axis=1)[:, None, None])
    cube /= cube[:, valid].std(axis=1)[:, None, None] + 1e-9
    pixels = cube.reshape(len(cube), -1).T
    if scene.label.max() >= 3 and rng.random() < 0.6:
        forest = ExtraTreesClassifier(10, min_samples_leaf=3, random_state=rng.integers(1000))
        classes = forest.fit(cube[:, scene.row, scene.col].T, scene.label).predict(pixels)
    else:
        means = KMeans(rng.integers(3, 10), n_init=1, random_state=rng.integers(1000))
        classes = means.fit(pixels[valid.ravel()][::20]).predict(pixels)
    scale = np.exp(rng.uniform(np.log(0.7), np.log(4)))
    votes = [
        ndimage.gaussian_filter(1.0 * (classes == each).reshape(valid.shape), scale) for each in np.unique(classes)
    ]
    kept = np.sort(rng.choice(len(cube), rng.integers(3, len(cube) + 1), replace=False))
    return MappedImage(scene.cube[kept], np.where(valid, np.argmax(votes, axis=0), -1))


def field(shape: tuple[int, ...], scale: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of deviation 1 over the last two axes."""
    rows, cols = shape[-2:]
    frequency = np.fft.fftfreq(rows)[:, None] ** 2 + np.fft.rfftfreq(cols) ** 2
    spectrum = np.fft.rfft2(rng.standard_normal(shape)) * (1 + (2 * np.pi * scale) ** 2 * frequency) ** -1.75
    spectrum[..., 0, 0] = 0
    values = np.fft.irfft2(spectrum, (rows, cols))
    return values / values.std(axis=(-2, -1), keepdims=True)


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def simulated(rng: np.random.Generator) -> MappedImage:
    """Folded strata with intrusions, fields, or patchy cover, under an image that shows them well or badly."""
    shape, classes = tuple(rng.integers(70, 150, 2).tolist()), int(log_uniform(2, 17, rng))
    abundance = rng.dirichlet(np.full(classes, rng.uniform(1, 5)))
    style, grid = rng.choice(["strata", "fields", "cover"], p=[0.45, 0.3, 0.25]), np.indices(shape)
    if style == "strata":
        angle = rng.uniform(0, np.pi)
        depth = grid[0] * np.cos(angle) + grid[1] * np.sin(angle) + rng.uniform(5, 40) * field(shape, 15, rng)
        depth += rng.uniform(0, 30) * (field(shape, 60, rng) > 0) + rng.uniform(0, 2) * field(shape, 2, rng)
        beds = rng.integers(classes, 2 * classes + 3)
        truth = np.digitize(depth, np.quantile(depth, np.cumsum(rng.dirichlet(np.full(beds, 2)))[:-1].clip(0, 1)))
        truth %= classes
        for _ in range(rng.integers(0, 4)):
            truth[field(shape, rng.uniform(2, 7), rng) > rng.uniform(1.4, 2.2)] = rng.integers(classes)
    elif style == "fields":
        count = int(log_uniform(2 * classes + 4, 150, rng))
        seeds = rng.uniform(0, shape, (count, 2))[:, :, None, None]
        parcel = np.linalg.norm(grid - seeds, rng.choice([2, np.inf]), axis=1).argmin(axis=0)
        truth = rng.choice(classes, count, p=abundance)[parcel]
    else:
        scores = field((classes, *shape), log_uniform(0.7, 6, rng), rng) + 0.7 * field((classes, *shape), 15, rng)
        truth = (scores + 0.5 * np.log(abundance)[:, None, None]).argmax(axis=0)
    body, cover_type = drawn.polygons(truth), truth.copy()
    if rng.random() < 0.6:  # specks and scraps of other classes, too small for the map to show
        scale, height = log_uniform(0.4, 1.6, rng), rng.uniform(1.1, 2.3)
        patchiness = field((classes, *shape), scale, rng) + rng.uniform(0, 0.5) * field((classes, *shape), 10, rng)
        shown = patchiness.max(axis=0) > height + 0.55 * np.log(classes)
        cover_type[shown] = patchiness.argmax(axis=0)[shown]
    factors, bands = rng.integers(3, 12), int(log_uniform(3, 30, rng))
    strength = np.arange(1, factors + 1) ** -rng.uniform(0.3, 1.2)
    centres = rng.standard_normal((classes, factors)) * strength
    for each in np.flatnonzero(rng.random(classes) < 0.35):  # look-alikes
        centres[each] = centres[rng.integers(classes)] + rng.uniform(0.15, 0.6) * centres[each]
    spread = log_uniform(0.12, 1.3, rng) * np.exp(0.35 * rng.standard_normal(classes))
    shares = np.sqrt(rng.dirichlet([1, 1.5, 1, 2]))
    variation = shares[0] * rng.standard_normal((factors, body.max() + 1))[:, body]
    for share, scale in zip(shares[1:], (rng.uniform(8, 25), rng.uniform(1.5, 4), rng.uniform(0.1, 0.7))):
        variation += share * field((factors, *shape), scale, rng)
    latent = centres.T[:, cover_type] + variation * spread[truth] * strength[:, None, None]
    for _ in range(rng.integers(0, 3)):  # vegetation, soil or shadow, which hide the class and leave the label right
        cover = np.clip(2 * (field(shape, rng.uniform(0.7, 4), rng) - rng.uniform(0.8, 2.2)), 0, rng.uniform(0.4, 1))
        latent += cover * ((rng.standard_normal(factors) * strength)[:, None, None] - latent)
    blur = rng.uniform(0.2, 0.8) + (rng.random(factors) < rng.choice([0, 0.6])) * rng.uniform(1, 3)  # as in geophysics
    latent = np.array([ndimage.gaussian_filter(each, scale) for each, scale in zip(latent, blur)])
    cube = np.tensordot(rng.standard_normal((bands, factors)), latent, 1)
    cube += log_uniform(0.02, 0.6, rng) * rng.standard_normal(cube.shape)
    if rng.random() < 0.4:  # scraps on the map that the image does not show
        for each in rng.choice(classes, 4, p=abundance):
            truth[field(shape, log_uniform(0.6, 2, rng), rng) > rng.uniform(1.8, 2.8)] = each
    if rng.random() < 0.6:  # no map is exact
        truth = ndimage.map_coordinates(
            truth, grid + rng.uniform(0.3, 1.5) * field((2, *shape), 4, rng), order=0, mode="nearest"
        )
    if style == "fields" and rng.random() < 0.5:
        truth[ndimage.maximum_filter(parcel, 2) != ndimage.minimum_filter(parcel, rng.integers(2, 4))] = -1
    return MappedImage(cube.astype(np.float32), truth)
