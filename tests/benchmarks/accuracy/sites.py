"""What `classify` learns from 30 suggested sites, beside 30, 60 and 90 random ones.

The labels start as two small polygons a class. Each site adds the pixels of its true class within 2.3 pixels.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy import ndimage

from support import session
from support.files import read_features

from ..tables import print_table
from .referee import cases, drawn

RANDOM = (30, 60, 90)
ROUNDS, ROUND = 3, 10
RADIUS = 2.3


class Labelling:
    """A simulated analyst, who reads each site's class from the reference map."""

    def __init__(self, scene, folder):
        self.scene, self.truth, self.folder = scene, drawn.grid(scene), folder

    def run(self, algorithm, sites, ending, **parameters):
        """The output's path, and the scene's number of each class."""
        from support.scene import run

        truth, owner = self.truth, np.full(self.truth.shape, -1)
        rows, cols = np.indices(truth.shape)
        for number, (row, col) in reversed(list(enumerate(sites))):
            owner[(np.hypot(rows - row, cols - col) <= RADIUS) & (truth == truth[row, col]) & (truth >= 0)] = number
        case = drawn.case_of(
            np.where(truth < 0, np.nan, self.scene.cube), truth, np.where(owner < 0, -1, truth), owner, 0
        )
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        raster, labels = cases.write(case, folder)
        output = str(folder / f"output{ending}")
        run(algorithm, INPUT=raster, LABELS=labels, CLASS_FIELD="class", OUTPUT=output, **parameters)
        return output, dict(zip(case.label.tolist(), truth[case.row, case.col].tolist()))

    def suggested(self, sites):
        inverse = gdal.InvGeoTransform(cases.TRANSFORM)
        found = read_features(self.run("suggest", sites, ".gpkg", COUNT=ROUND)[0])
        places = (gdal.ApplyGeoTransform(inverse, *each["geometry"].GetPoint_2D()) for each in found)
        return [(int(row), int(col)) for col, row in places]

    def accuracy(self, sites):
        output, unit = self.run("classify", sites, ".tif")
        names = gdal.Info(output, format="json")["bands"][0]["categories"]
        mapped = np.array([unit[int(each.split()[1])] if each else -1 for each in names])
        return np.mean(mapped[gdal.Open(output).ReadAsArray()[self.scene.row, self.scene.col]] == self.scene.label)


def measure(scene, seed, folder):
    labelling, rng = Labelling(scene, folder), np.random.RandomState(seed)

    def random_sites(where, count):
        return list(zip(*np.unravel_index(rng.choice(np.flatnonzero(where), count), where.shape)))

    interiors = [ndimage.binary_erosion(labelling.truth == unit) for unit in np.unique(scene.label)]
    start = [site for interior in interiors if interior.sum() >= 20 for site in random_sites(interior, 2)]
    at_random, sites = random_sites(labelling.truth >= 0, max(RANDOM)), list(start)
    for _ in range(ROUNDS):
        sites += labelling.suggested(sites)
    return [*(labelling.accuracy(start + at_random[:count]) for count in RANDOM), labelling.accuracy(sites)]


def main(data, scenes, seeds):
    session.start()
    found = {}
    for name in scenes:
        raster, reference, field = drawn.SCENES[name]
        scene = drawn.read_scene(data / raster, data / reference, field)
        with tempfile.TemporaryDirectory() as folder:
            found[name] = np.mean([measure(scene, seed, folder) for seed in seeds], axis=0)
    found["Mean"] = np.mean(list(found.values()), axis=0)
    headers = ["Scene", *(f"{count} random" for count in RANDOM), f"{ROUNDS * ROUND} suggested"]
    print_table("suggested-sites", headers, ([name, *figures] for name, figures in found.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenes", nargs="+", default=list(drawn.SCENES), choices=drawn.SCENES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    main(**vars(parser.parse_args()))
    session.leave(0)
