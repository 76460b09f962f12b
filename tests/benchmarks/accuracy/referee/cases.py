"""Real labelled scenes with known errors planted in them.

Kinds of error:
  points     point labels, one in ten with the wrong class, moved so that position tells nothing
  polygon    whole polygons carry the wrong class
  intrusion  a corner of a polygon covers ground of another class
  foreign    a corner of a polygon covers ground that belongs to no labelled class
  mixed      polygon, intrusion and foreign errors together, as in real work
  none       the labels as published

Half of the wrong classes are drawn at random, half from the two spectrally nearest classes.
The published labels count as right, so their own mistakes cap every detector's score.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr, osr

KINDS = ("points", "polygon", "intrusion", "foreign", "mixed")
SCENES = {
    "sistan": ("geo_sistan_landsat8/Sistan_Landsat8.tif", "geo_sistan_landsat8/derived/labels.gpkg", "class_id"),
    "diamantina": ("geo_diamantina/derived/stack.tif", "geo_diamantina/lithology.shp", "Unidades"),
    "pines": ("indian_pines/derived/cube.tif", "indian_pines/derived/labels.gpkg", "class_id"),
    "salinas": ("salinas_a/derived/cube.tif", "salinas_a/derived/labels.gpkg", "class_id"),
    "potsdam": ("enmap_potsdam/derived/mosaic.tif", "enmap_potsdam/derived/labels.gpkg", "class_id"),
    "carolina": ("nc_landsat7/derived/stack.tif", "nc_landsat7/landsat96_polygons.shp", "label"),
    "landsat5": ("rstoolbox_landsat5/derived/stack.tif", "rstoolbox_landsat5/derived/labels.gpkg", "class"),
    "sentinel2": ("rstoolbox_sentinel2/derived/sen2.tif", "rstoolbox_sentinel2/derived/labels.gpkg", "class"),
}  # fmt: skip


@dataclass
class Case:
    """Labelled pixels, one array entry each, and the cube they lie on."""

    cube: np.ndarray  # (bands, rows, columns), NaN where there is no data
    row: np.ndarray
    col: np.ndarray
    label: np.ndarray
    feature: np.ndarray  # which polygon or point gave the label
    wrong: np.ndarray
    mistakes: int = 0  # separate errors planted: polygons, patches or points
    as_points: bool = False

    @property
    def spectra(self) -> np.ndarray:
        return self.cube[:, self.row, self.col].T.astype(float)

    def keep(self, which: np.ndarray) -> None:
        for name in ("row", "col", "label", "feature", "wrong"):
            setattr(self, name, getattr(self, name)[which])


def load(data: Path, name: str) -> Case:
    """One of `SCENES`, from the data folder."""
    raster, labels, field = SCENES[name]
    return read_scene(data / raster, data / labels, field)


def read_scene(raster: Path, labels: Path, field: str) -> Case:
    """Sample by the pixel-centre rule; each part of a multipolygon is a polygon of its own."""
    image = gdal.Open(str(raster))
    cube = image.ReadAsArray().astype("float32")
    for index, band in enumerate(cube, 1):
        band[band == image.GetRasterBand(index).GetNoDataValue()] = np.nan
    cube = cube[~np.isnan(cube).all(axis=(1, 2))]
    reproject = {"dstSRS": image.GetProjection()} if image.GetProjection() else {}
    source = gdal.VectorTranslate("/vsimem/source.gpkg", str(labels), geometryType="PROMOTE_TO_MULTI", **reproject)
    store = ogr.GetDriverByName("GPKG").CreateDataSource("/vsimem/parts.gpkg")
    parts = store.CreateLayer("parts", source.GetLayer(0).GetSpatialRef())
    classes = [None]
    for feature in source.GetLayer(0):
        for geometry in feature.GetGeometryRef():
            part = ogr.Feature(parts.GetLayerDefn())
            part.SetGeometry(geometry)
            parts.CreateFeature(part)
            classes.append(str(feature[field]))
    burnt = _grid(cube, gdal.GDT_Int32)
    burnt.SetGeoTransform(image.GetGeoTransform())
    burnt.SetProjection(image.GetProjection())
    numbered = store.ExecuteSQL("SELECT geom, fid + 0 AS part FROM parts")
    gdal.RasterizeLayer(burnt, [1], numbered, options=["ATTRIBUTE=part"])
    store.ReleaseResultSet(numbered)
    del source, store
    for name in ("source", "parts"):
        gdal.Unlink(f"/vsimem/{name}.gpkg")
    part_of = burnt.ReadAsArray()
    row, col = np.nonzero((part_of > 0) & np.isfinite(cube).all(axis=0))
    feature = part_of[row, col]
    label = np.unique([classes[part] for part in feature], return_inverse=True)[1]
    return Case(cube, row, col, label, feature, np.zeros(len(row), bool))


def plant(scene: Case, name: str, kind: str, seed: int) -> Case:
    """A copy of the scene with errors of one kind."""
    rng = np.random.RandomState(zlib.crc32(f"{name} {kind} {seed}".encode()))
    case = Case(*(np.copy(a) for a in (scene.cube, scene.row, scene.col, scene.label, scene.feature, scene.wrong)))
    confuse = _confuser(scene, rng)
    share = 0.5 if kind == "mixed" else 1.0
    if kind == "points":
        _flip_points(case, confuse, rng)
    if kind in ("foreign", "mixed"):
        _paste_foreign(case, 0.35 * share, rng)
    if kind in ("polygon", "mixed"):
        _flip_polygons(case, confuse, 0.12 * share, rng)
    if kind in ("intrusion", "mixed"):
        _paste_intrusions(case, confuse, 0.35 * share, rng)
    case.label = np.unique(case.label, return_inverse=True)[1]
    feature = np.unique(case.feature, return_inverse=True)[1]
    case.feature = rng.permutation(feature.max() + 1)[feature]
    return case


def write(case: Case, folder: Path) -> tuple[str, str]:
    """Save as raster.tif and labels.gpkg (text field `class`), on a 30 m UTM grid."""
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(32633)
    raster, labels = str(folder / "raster.tif"), str(folder / "labels.gpkg")
    image = gdal.GetDriverByName("GTiff").Create(
        raster, *case.cube.shape[:0:-1], len(case.cube), gdal.GDT_Float32, ["INTERLEAVE=BAND"]
    )
    image.SetGeoTransform(TRANSFORM)
    image.SetSpatialRef(crs)
    image.GetRasterBand(1).SetNoDataValue(float("nan"))
    image.WriteArray(case.cube)
    store = ogr.GetDriverByName("GPKG").CreateDataSource(labels)
    layer = store.CreateLayer("labels", crs, ogr.wkbPoint if case.as_points else ogr.wkbMultiPolygon)
    layer.CreateField(ogr.FieldDefn("class", ogr.OFTString))
    layer.StartTransaction()
    for number in range(case.feature.max() + 1):
        member = case.feature == number
        feature = ogr.Feature(layer.GetLayerDefn())
        feature["class"] = f"class {case.label[member][0]}"
        feature.SetGeometry(_outline(case.row[member], case.col[member], case.as_points))
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    return raster, labels


TRANSFORM = (500_000.0, 30.0, 0.0, 5_000_000.0, 0.0, -30.0)


def centres(row: np.ndarray, col: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return TRANSFORM[0] + 30 * (col + 0.5), TRANSFORM[3] - 30 * (row + 0.5)


def _grid(cube: np.ndarray, data_type: int) -> gdal.Dataset:
    return gdal.GetDriverByName("MEM").Create("", cube.shape[2], cube.shape[1], 1, data_type)


def _outline(row: np.ndarray, col: np.ndarray, as_point: bool) -> ogr.Geometry:
    x, y = centres(row, col)
    if as_point:
        return ogr.CreateGeometryFromWkt(f"POINT ({x[0]} {y[0]})")
    starts = np.flatnonzero(np.r_[True, (np.diff(row) != 0) | (np.diff(col) != 1)])
    runs = ",".join(
        f"(({west} {south},{east} {south},{east} {south + 30},{west} {south + 30},{west} {south}))"
        for west, east, south in zip(x[starts] - 15, x[np.r_[starts[1:], len(x)] - 1] + 15, y[starts] - 15)
    )
    return ogr.ForceToMultiPolygon(ogr.CreateGeometryFromWkt(f"MULTIPOLYGON ({runs})").UnionCascaded())


def _confuser(scene: Case, rng: np.random.RandomState):
    """A function that draws a wrong class for a right one, among the classes allowed."""
    spectra = scene.spectra
    spectra /= spectra.std(axis=0) + 1e-9
    means = np.array([spectra[scene.label == c].mean(axis=0) for c in range(scene.label.max() + 1)])

    def confuse(right: int, allowed: np.ndarray) -> int:
        others = np.setdiff1d(allowed, right)
        nearest = others[np.argsort(((means[others] - means[right]) ** 2).sum(axis=1))]
        return int(rng.choice(nearest[:2] if rng.rand() < 0.5 else nearest))

    return confuse


def _flip_points(case: Case, confuse, rng: np.random.RandomState) -> None:
    case.keep(np.sort(rng.choice(len(case.label), min(len(case.label) // 2, 1000), replace=False)))
    case.feature, case.as_points = np.arange(len(case.label)), True
    classes = np.unique(case.label)
    for index in rng.choice(len(case.label), len(case.label) // 10, replace=False):
        case.label[index], case.wrong[index] = confuse(case.label[index], classes), True
        case.mistakes += 1
    spectra = case.cube[:, case.row, case.col]
    places = rng.choice(case.cube[0].size, len(case.label), replace=False)
    case.row, case.col = np.divmod(places, case.cube.shape[2])
    case.cube[:] = np.nan
    case.cube[:, case.row, case.col] = spectra


def _flip_polygons(case: Case, confuse, share: float, rng: np.random.RandomState) -> None:
    """Both classes keep a clear majority of right labels, or nothing could tell which is which."""
    polygons, classes = np.unique(case.feature), np.unique(case.label)
    left = max(2, round(share * len(polygons)))
    for polygon in rng.permutation(polygons):
        member = case.feature == polygon
        old = case.label[member][0]
        new = confuse(old, classes)
        right_old, right_new = ((case.label == c) & ~case.wrong for c in (old, new))
        wrong_new = ((case.label == new) & case.wrong).sum() + member.sum()
        if (
            left
            and 4 <= member.sum() <= 0.5 * right_old.sum()
            and not case.wrong[member].any()
            and len(np.unique(case.feature[right_old])) >= 3
            and wrong_new <= 0.6 * right_new.sum()
        ):
            case.label[member], case.wrong[member] = new, True
            case.mistakes += 1
            left -= 1


def _paste_intrusions(case: Case, confuse, share: float, rng: np.random.RandomState) -> None:
    classes = np.unique(case.label)
    unspent = np.ones(len(case.label), bool)
    for host in _hosts(case, share, rng):
        donors = (case.label == confuse(case.label[case.feature == host][0], classes)) & ~case.wrong
        _paste(case, host, donors, unspent, 0.4, rng)
    case.keep(unspent)


def _paste_foreign(case: Case, share: float, rng: np.random.RandomState) -> None:
    """One class is taken out of the labels, and its ground turns up inside other polygons."""
    sizes = np.bincount(case.label)
    donors = case.label == rng.choice(np.flatnonzero((sizes >= 50) & (sizes < sizes.max())))
    unspent = np.ones(len(case.label), bool)
    for host in _hosts(case, share, rng, without=donors):
        _paste(case, host, donors, unspent, 1.0, rng)
    case.keep(~donors)


def _hosts(case: Case, share: float, rng: np.random.RandomState, without: np.ndarray | None = None) -> np.ndarray:
    taken = case.wrong if without is None else case.wrong | without
    polygons = np.setdiff1d(np.flatnonzero(np.bincount(case.feature) >= 12), case.feature[taken])
    return rng.permutation(polygons)[: max(2, round(share * len(polygons)))]


def _paste(
    case: Case, host: int, donors: np.ndarray, unspent: np.ndarray, most: float, rng: np.random.RandomState
) -> None:
    """Move a corner of one donor polygon on to a corner of the host polygon."""
    if not (donors & unspent).any():
        return
    source = (case.feature == rng.choice(case.feature[donors & unspent])) & donors & unspent
    target = (case.feature == host) & unspent
    size = int(min(target.sum() * rng.uniform(0.15, 0.35), source.sum() * most))
    if size < 2:
        return
    to, origin = _corner(case, target, size, rng), _corner(case, source, size, rng)
    case.cube[:, case.row[to], case.col[to]] = case.cube[:, case.row[origin], case.col[origin]]
    case.cube[:, case.row[origin], case.col[origin]] = np.nan
    case.wrong[to], unspent[origin] = True, False
    case.mistakes += 1


def _corner(case: Case, member: np.ndarray, size: int, rng: np.random.RandomState) -> np.ndarray:
    index = np.flatnonzero(member)
    row, col, angle = case.row[index], case.col[index], rng.uniform(0, 2 * np.pi)
    tip = np.argmax(row * np.cos(angle) + col * np.sin(angle))
    return np.sort(index[np.argsort(np.hypot(row - row[tip], col - col[tip]), kind="stable")[:size]])
