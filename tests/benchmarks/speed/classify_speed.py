"""Times `classify` beside Orfeo ToolBox's ImageClassifier, file to file, on a simulated scene.

Our time includes sampling and training, in a QGIS that is already up. Orfeo's is its ImageClassifier alone.
"""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from support.files import box, read_raster, write_labels, write_raster
from support.scene import run

from .timing import row, seconds
from .watch import in_own_process

SIDE, BANDS, CLASSES, TREES, PATCH = 3_000, 12, 8, 100, 100
TRAINING_PIXELS = 1_000  # a class, which is Orfeo's default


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


def forests(depth):
    ours = {"LEARNER": "forest", "TREES": TREES, "DEPTH": depth}
    theirs = {"max": depth, "nbtrees": TREES, "min": 2, "acc": 0}
    return ours, {"classifier": "rf", **{f"classifier_rf_{name}": value for name, value in theirs.items()}}


def classify_rows():
    """Orfeo's default depth is 5, and ours is 12. Each side's accuracy stands beside its name."""
    rivals = {
        ("linear", "Bayes model", 5): ({"LEARNER": "svm"}, {"classifier": "bayes"}),
        **{(f"{TREES} trees of depth {depth}", "forest", 2): forests(depth) for depth in (5, 12)},
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        raster, labels, truth = write_scene(folder, SIDE)
        model, ours, theirs = (str(folder / file) for file in ("model.txt", "ours.tif", "orfeo.tif"))
        inputs = {"INPUT": raster, "LABELS": labels, "CLASS_FIELD": "class", "MOST_PIXELS": TRAINING_PIXELS}
        sampling = {"sample_vfn": "class", "sample_mt": TRAINING_PIXELS, "sample_bm": 0, "sample_vtr": 0}
        for (our_model, their_model, target), (our_options, their_options) in rivals.items():
            parameters = {**inputs, "OUTPUT": ours, **our_options}
            megabytes = in_own_process("classify", parameters)["megabytes"]
            our_time = seconds(partial(run, "classify", **parameters), 2)
            orfeo("TrainImagesClassifier", io_il=raster, io_vd=labels, io_out=model, **sampling, **their_options)
            files = {"in": raster, "model": model, "out": theirs}
            best = min(orfeo("ImageClassifier", threads, **files) for threads in sorted({1, os.cpu_count()}))
            right = [f"({np.mean(read_raster(path)[0] == truth):.1%} right)" for path in (ours, theirs)]
            work, peer = f"`classify`, {our_model} {right[0]}", f"Orfeo ToolBox's {their_model} {right[1]}"
            row(work, our_time, target, megabytes, peer, best)
