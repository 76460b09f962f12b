"""Simulated scenes of any size, for timing. Each is written once, and kept on disk."""

import shutil
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy import ndimage

from support.files import CRS, TRANSFORM, box, point, reference, write_labels, write_raster

CACHE = Path.home() / ".cache" / "second-opinion" / "scenes"
_STRIP, _PATCH = 256, 100


@dataclass(frozen=True)
class Files:
    folder: Path

    @property
    def raster(self):
        return str(self.folder / "raster.tif")

    @property
    def labels(self):
        return str(self.folder / "labels.gpkg")

    @property
    def answers(self):
        return np.load(self.folder / "answers.npy")


def on_disk(scene):
    """A scene is written again when this file changes."""
    version = CACHE / f"{zlib.crc32(Path(__file__).read_bytes()):x}"
    files = Files(version / f"{zlib.crc32(repr(scene).encode()):x}")
    if not (files.folder / "answers.npy").exists():
        for stale in [files.folder, *(each for each in CACHE.glob("*") if each != version)]:
            shutil.rmtree(stale, ignore_errors=True)
        files.folder.mkdir(parents=True)
        np.save(files.folder / "answers.npy", scene.write(files))
    return files


@dataclass(frozen=True)
class Polygons:
    """Square labels. One in 20 has the wrong class, and one in 10 a wrong corner."""

    side: int
    bands: int
    classes: int
    polygons: int
    pixels: int  # labelled, roughly
    options: tuple = ("TILED=YES",)
    sparse: bool = False  # image only round the polygons, as a stand-in for a mosaic too large to simulate
    noise: float = 40  # in each band; classes lie about 300 apart

    def small(self):
        return replace(
            self, side=min(self.side, 300), polygons=4 * self.classes, pixels=self.pixels // 500 + 100 * self.classes
        )

    def write(self, files):
        """Returns the box (row, col, size) of each polygon's wrong part."""
        rng = np.random.default_rng(7)
        across = int(np.ceil(np.sqrt(self.polygons)))
        cell = self.side // across
        size = min(cell, round(np.sqrt(self.pixels / self.polygons)))
        top, left = (cell * index + (cell - size) // 2 for index in np.divmod(np.arange(self.polygons), across))
        truth = rng.permutation(self.polygons) % self.classes
        other = (truth + rng.integers(1, self.classes, self.polygons)) % self.classes
        fate = rng.random(self.polygons)
        given, corner = np.where(fate < 0.05, other, truth), np.where(fate > 0.9, size // 2, 0)
        spectra = self._smooth(rng, self.classes, 300) + 3000
        own = spectra[truth] + self._smooth(rng, self.polygons, 90)
        variation = self._smooth(rng, 4, 160)

        def ground(base, height, width):
            texture = rng.standard_normal((height, width, 4), np.float32) @ variation
            return base + texture + self.noise * rng.standard_normal((height, width, self.bands), np.float32)

        options = [*self.options, "BIGTIFF=IF_SAFER", "SPARSE_OK=TRUE"]
        image = gdal.GetDriverByName("GTiff").Create(
            files.raster, self.side, self.side, self.bands, gdal.GDT_Int16, options
        )
        image.SetGeoTransform(TRANSFORM)
        image.SetSpatialRef(reference(CRS))
        stripes = spectra[np.arange(self.side) // _PATCH % self.classes]
        backdrop = None if self.sparse else _cube(ground(stripes, min(_STRIP, self.side), self.side))
        for row in () if self.sparse else range(0, self.side, _STRIP):
            image.WriteArray(np.roll(backdrop[:, : self.side - row], 7 * row, axis=2), 0, row)
        for index in range(self.polygons):
            patch = ground(own[index], size, size)
            patch[: corner[index], : corner[index]] += spectra[other[index]] - own[index]
            image.WriteArray(_cube(patch), int(left[index]), int(top[index]))
        image.FlushCache()
        corners = zip(left.tolist(), top.tolist(), given)
        write_labels(files.labels, [(box(col, row, size, size), f"unit {name}") for col, row, name in corners])
        return np.column_stack([top, left, np.where(given != truth, size, corner)])

    def _smooth(self, rng, count, spread):
        curves = ndimage.gaussian_filter1d(rng.standard_normal((count, self.bands)), self.bands / 10)
        return (spread * curves / curves.std()).astype(np.float32)


@dataclass(frozen=True)
class Patches:
    """Eight classes all over a scene of 12 bands. They overlap, so that a forest's trees disagree as they would."""

    side: int

    def small(self):
        return Patches(min(self.side, 600))

    def write(self, files):
        """Returns the true class of every pixel."""
        rng, across = np.random.default_rng(0), -(-self.side // _PATCH)
        patches = rng.permutation(across**2).reshape(across, across) % 8
        truth = np.kron(patches, np.ones((_PATCH, _PATCH), int))[: self.side, : self.side].astype(np.uint8)
        means = 3_000 + 500 * ndimage.gaussian_filter1d(rng.standard_normal((12, 8)), 1, axis=0)
        light = 150 * rng.standard_normal(truth.shape, np.float32)
        cube = np.array([(own[truth] + light + rng.normal(0, 220, truth.shape)).astype(np.int16) for own in means])
        cells = [cell for code in range(8) for cell in np.argwhere(patches == code)[:10].tolist()]
        write_raster(files.raster, cube, options=["TILED=YES"])
        write_labels(
            files.labels, [(box(_PATCH * c + 5, _PATCH * r + 5, 20, 20), int(patches[r, c]) + 1) for r, c in cells]
        )
        return truth + 1


@dataclass(frozen=True)
class ClassMap:
    """A compressed map of 12 classes in which one pixel in ten is wrong, with 1,000 reference points."""

    side: int

    def small(self):
        return ClassMap(600)

    def write(self, files):
        rng, cell = np.random.default_rng(0), np.arange(self.side) // _PATCH
        truth = rng.integers(1, 13, (cell[-1] + 1,) * 2, np.uint8)[cell][:, cell]
        noise = rng.integers(1, 121, truth.shape, np.uint8)
        write_raster(files.raster, np.where(noise < 13, noise, truth)[None], options=["TILED=YES", "COMPRESS=DEFLATE"])
        points = rng.integers(self.side, size=(1_000, 2)).tolist()
        write_labels(files.labels, [(point(col, row), int(truth[row, col])) for row, col in points])
        return []


SMALL = Polygons(300, 12, 6, 50, 5_000)
MEDIUM = Polygons(1_000, 12, 8, 100, 90_000)
OVERLAPPING = Polygons(1_200, 12, 8, 100, 990_000, noise=600)
# PWEM's scores are speckled where classes partly overlap.
SPECKLED, TEN_TIMES_SPECKLED = (
    Polygons(1_200, 12, 8, 100, 10**6, noise=300),
    Polygons(3_800, 12, 8, 1_000, 10**7, noise=300),
)
FORTY_UNITS = Polygons(2_000, 12, 40, 800, 500_000)
HYPERSPECTRAL = Polygons(1_000, 224, 10, 200, 300_000, ("TILED=YES", "COMPRESS=DEFLATE", "INTERLEAVE=PIXEL"))
TILE = Polygons(10_980, 10, 12, 2_000, 5_000_000)
MANY_POLYGONS = Polygons(4_000, 12, 10, 50_000, 1_250_000)
MOSAIC = Polygons(40_000, 12, 8, 200, 80_000, sparse=True)
TO_MAP, TENTH_TO_MAP = Patches(2_000), Patches(632)
TILE_MAP = ClassMap(10_980)
ALL = [each for each in list(globals().values()) if isinstance(each, (Polygons, Patches, ClassMap))]


def _cube(patch):
    return np.ascontiguousarray(patch.transpose(2, 0, 1), np.int16)
