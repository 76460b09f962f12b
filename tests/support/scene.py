"""A small simulated scene with known errors, and a way to run algorithms on it."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from qgis.core import QgsProcessingFeedback

from .files import box, read_features, read_raster, write_labels, write_raster

NAMES = ("basalt", "granite", "shale")
HEIGHT, WIDTH = 48, 60
# Three stripes of ground, 20 columns each, with four 16 x 8 boxes on each: (col, row, width, height, class).
BOXES = [(20 * stripe + 2, row, 16, 8, NAMES[stripe]) for stripe in range(3) for row in (2, 14, 26, 38)]
WRONG = (slice(14, 17), slice(2, 6))  # a corner of the second basalt box lies on granite


def make_cube(seed=0):
    """Whole numbers from 1 to 254, so that every data type and format holds them exactly."""
    rng = np.random.default_rng(seed)
    spectra = np.array([[60, 80, 70, 90, 50], [150, 120, 170, 110, 140], [100, 180, 110, 190, 200]])
    ground = np.tile(np.arange(WIDTH) // 20, (HEIGHT, 1))
    ground[WRONG] = 1
    cube = spectra[ground].transpose(2, 0, 1) + rng.normal(0, 8, (5, HEIGHT, WIDTH))
    return np.clip(np.round(cube), 1, 254).astype(np.float32)


class Log(QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.lines = []

    def pushInfo(self, text):
        self.lines.append(text)

    def pushWarning(self, text):
        self.lines.append(text)


@dataclass
class Run:
    results: dict
    log: str

    def __getitem__(self, name):
        return self.results[name]

    @property
    def confidence(self):
        return read_raster(self["OUTPUT"])[0]

    @property
    def suspects(self):
        return read_features(self["SUSPECTS"])


def run(algorithm, feedback=None, **parameters):
    import processing

    log = feedback or Log()
    return Run(processing.run(f"secondopinion:{algorithm}", parameters, feedback=log), "\n".join(log.lines))


class Scene:
    def __init__(self, folder):
        self.folder = folder
        self._numbers = count()
        self.cube = make_cube()
        self.features = [(box(*place), name) for *place, name in BOXES]
        self.raster = self.write_raster(self.cube)
        self.labels = self.write_labels(self.features)

    def path(self, ending):
        return str(self.folder / f"file{next(self._numbers)}{ending}")

    def write_raster(self, cube, ending=".tif", **options):
        return write_raster(self.path(ending), cube, **options)

    def write_labels(self, features, **options):
        return write_labels(self.path(".gpkg"), features, **options)

    def detect(self, algorithm="pwem", **parameters):
        inputs = {"INPUT": self.raster, "LABELS": self.labels, "CLASS_FIELD": "class"}
        return run(algorithm, **{**inputs, "OUTPUT": self.path(".tif"), "SUSPECTS": self.path(".gpkg"), **parameters})
