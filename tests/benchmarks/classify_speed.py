"""Times `classify` beside Orfeo ToolBox's ImageClassifier, file to file, on a simulated scene.

Our time includes sampling and training, in a QGIS that is already up. Orfeo's is its ImageClassifier alone.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from support import session
from support.files import box, read_raster, write_labels, write_raster

BANDS, CLASSES, TREES, PATCH = 12, 8, 100, 100
TRAINING_PIXELS = 1_000  # a class, which is Orfeo's default


class Timing(NamedTuple):
    ours: float  # seconds
    orfeo: float  # at its best thread setting
    ours_accuracy: float
    orfeo_accuracy: float


def write_scene(folder, side):
    """Patches of every class all over the scene. The classes overlap, so that the trees disagree as they would."""
    rng = np.random.default_rng(0)
    across = side // PATCH
    patches = rng.permutation(across**2).reshape(across, across) % CLASSES
    truth = np.kron(patches, np.ones((PATCH, PATCH), np.uint8))
    means = 3_000 + 500 * ndimage.gaussian_filter1d(rng.standard_normal((BANDS, CLASSES)), 1, axis=0)
    light = 150 * rng.standard_normal(truth.shape, np.float32)
    cube = np.array([(own[truth] + light + rng.normal(0, 220, truth.shape)).astype(np.int16) for own in means])
    cells = [cell for code in range(CLASSES) for cell in np.argwhere(patches == code)[:10].tolist()]
    labels = [(box(PATCH * col + 5, PATCH * row + 5, 20, 20), int(patches[row, col]) + 1) for row, col in cells]
    raster = write_raster(folder / "scene.tif", cube, options=["TILED=YES"])
    return raster, write_labels(folder / "labels.gpkg", labels), truth + 1


def orfeo(application, threads=None, **options):
    words = [word for name, value in options.items() for word in ("-" + name.replace("_", "."), str(value))]
    environment = {**os.environ, "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": str(threads or os.cpu_count())}
    start = time.perf_counter()
    subprocess.run([f"otbcli_{application}", *words], env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def classify_times(side=3_000, depth=5):
    """A `Timing` for "linear" (our SVM, and Orfeo's Bayes model) and for "forest" (the same size and depth)."""
    session.start()
    import sklearn.ensemble  # noqa: F401  (loaded once in a session of QGIS, so it is not timed)

    from support.scene import run

    forest = {
        "classifier_rf_max": depth,
        "classifier_rf_nbtrees": TREES,
        "classifier_rf_min": 2,
        "classifier_rf_acc": 0,
    }
    rivals = {
        "linear": ({"LEARNER": "svm"}, {"classifier": "bayes"}),
        "forest": ({"LEARNER": "forest", "TREES": TREES, "DEPTH": depth}, {"classifier": "rf", **forest}),
    }
    timings = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        raster, labels, truth = write_scene(folder, side)
        model, ours, theirs = (str(folder / file) for file in ("model.txt", "ours.tif", "orfeo.tif"))
        inputs = {"INPUT": raster, "LABELS": labels, "CLASS_FIELD": "class", "MOST_PIXELS": TRAINING_PIXELS}
        sampling = {"sample_vfn": "class", "sample_mt": TRAINING_PIXELS, "sample_bm": 0, "sample_vtr": 0}
        for kind, (our_options, their_options) in rivals.items():
            start = time.perf_counter()
            run("classify", **inputs, OUTPUT=ours, **our_options)
            seconds = time.perf_counter() - start
            orfeo("TrainImagesClassifier", io_il=raster, io_vd=labels, io_out=model, **sampling, **their_options)
            files = {"in": raster, "model": model, "out": theirs}
            best = min(orfeo("ImageClassifier", threads, **files) for threads in sorted({1, os.cpu_count()}))
            timings[kind] = Timing(seconds, best, *(np.mean(read_raster(path)[0] == truth) for path in (ours, theirs)))
    return timings


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=3_000)
    parser.add_argument("--depth", type=int, default=5, help="Orfeo's default is 5, and ours is 12")
    for kind, timing in classify_times(**vars(parser.parse_args())).items():
        print(
            f"{kind}: {timing.ours:.2f} s beside Orfeo's {timing.orfeo:.2f} s, {timing.orfeo / timing.ours:.1f} times "
            f"as fast. Accuracy {timing.ours_accuracy:.3f} and {timing.orfeo_accuracy:.3f}."
        )
    session.leave(0)
