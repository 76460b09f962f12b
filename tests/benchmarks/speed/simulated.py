"""Simulated scenes of any size, for timing. One polygon in 20 has the wrong class, and one in 10 a wrong corner."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy import ndimage

from support.files import CRS, TRANSFORM, reference, ring, write_labels

_STRIP = 256


@dataclass(frozen=True)
class Layout:
    side: int
    bands: int
    classes: int
    polygons: int
    pixels: int  # labelled, roughly
    options: tuple = ("TILED=YES",)
    sparse: bool = False  # image only round the polygons, as a stand-in for a mosaic too large to simulate
    noise: float = 40  # in each band; classes lie about 300 apart

    def write(self, folder: Path, seed: int = 0):
        """The raster's and the labels' paths, and the box (row, col, size) of each planted error."""
        rng = np.random.default_rng(seed)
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

        raster = str(folder / "raster.tif")
        options = [*self.options, "BIGTIFF=IF_SAFER", "SPARSE_OK=TRUE"]
        image = gdal.GetDriverByName("GTiff").Create(raster, self.side, self.side, self.bands, gdal.GDT_Int16, options)
        image.SetGeoTransform(TRANSFORM)
        image.SetSpatialRef(reference(CRS))
        backdrop = None if self.sparse else _cube(ground(spectra[0], min(_STRIP, self.side), self.side))
        for row in () if self.sparse else range(0, self.side, _STRIP):
            image.WriteArray(backdrop[:, : self.side - row], 0, row)
        for index in range(self.polygons):
            patch = ground(own[index], size, size)
            patch[: corner[index], : corner[index]] += spectra[other[index]] - own[index]
            image.WriteArray(_cube(patch), int(left[index]), int(top[index]))
        image.FlushCache()
        boxes = [
            [(c, r), (c + size, r), (c + size, r + size), (c, r + size)] for r, c in zip(top.tolist(), left.tolist())
        ]
        labels = [(f"POLYGON ({ring(corners)})", f"unit {name}") for corners, name in zip(boxes, given)]
        errors = list(zip(top, left, np.where(given != truth, size, corner)))
        return raster, write_labels(folder / "labels.gpkg", labels), errors

    def _smooth(self, rng, count, spread):
        curves = ndimage.gaussian_filter1d(rng.standard_normal((count, self.bands)), self.bands / 10)
        return (spread * curves / curves.std()).astype(np.float32)


SMALL = Layout(300, 12, 6, 50, 5_000)
MEDIUM = Layout(1_000, 12, 8, 100, 90_000)
LARGE = Layout(1_200, 12, 8, 100, 990_000)


def _cube(patch):
    return np.ascontiguousarray(patch.transpose(2, 0, 1), np.int16)
