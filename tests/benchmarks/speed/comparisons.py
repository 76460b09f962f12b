"""Each algorithm beside another way to do its work, or beside the least that the work can cost."""

import os
import tempfile
from functools import partial

import numpy as np
from osgeo import gdal
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from support.files import read_raster

from . import rivals
from . import simulated_scenes as scenes
from .jobs import parameters_for
from .measure import measure, seconds

HEADERS = ["Work", "Compared with", "Ours, s", "Other, s", "Times as fast", "Target", "Peak MB", "Result: ours, other"]


def classify(files_of, folder):
    files, model, theirs = files_of(scenes.TO_MAP), folder / "model.txt", folder / "orfeo.tif"
    parameters = parameters_for("classify", files.raster, files.labels, folder)
    ours = measure("classify", parameters)
    forest = {f"classifier_rf_{name}": value for name, value in {"max": 12, "nbtrees": 100, "min": 2, "acc": 0}.items()}
    sampling = {"sample_vfn": "class", "sample_bm": 0, "sample_vtr": 0}
    files_in = {"io_il": files.raster, "io_vd": files.labels}
    rivals.orfeo("TrainImagesClassifier", **files_in, io_out=model, classifier="rf", **sampling, **forest)
    other = seconds(partial(rivals.orfeo, "ImageClassifier", **{"in": files.raster}, model=model, out=theirs))
    right = ", ".join(
        f"{np.mean(read_raster(path)[0] == files.answers):.1%}" for path in (parameters["OUTPUT"], theirs)
    )
    yield _row("`classify`, 2,000 x 2,000 pixels", "Orfeo ToolBox's forest", ours, other, 5, f"{right} right")


def check(files_of, folder):
    ours, other, result = _beside_script("check", files_of(scenes.OVERLAPPING), rivals.cleanlab_default, folder)
    yield _row("`check`, 990,000 pixels", "cleanlab's default", ours, other, 8, result)


def pwem(files_of, folder):
    files = files_of(scenes.FORTY_UNITS)
    ours, other, outputs = _beside_release("pwem", files, folder)
    yield _row("`pwem`, 40 units, 500,000 pixels", "release 0.2.0", ours, other, 4, _precision(files, outputs))
    ours, other, result = _beside_script("pwem", files_of(scenes.MEDIUM), rivals.gaussian_mixture_loop, folder)
    yield _row("`pwem`, 8 units, 90,000 pixels", "a loop over GaussianMixture", ours, other, 10, result)


def clean(files_of, folder):
    for size, scene in (("1", scenes.SPECKLED), ("10", scenes.TEN_TIMES_SPECKLED)):
        files = files_of(scene)
        before, ours = (
            measure(name, parameters_for(name, files.raster, files.labels, folder, detector="pwem"))
            for name in ("pwem", "clean")
        )
        yield _row(f"`clean`, {size} million pixels", "the `pwem` before it", ours, before.seconds, 1)


def evaluate(files_of, folder):
    """Release 0.2.0 always studied one target. Without one, all classes are now compared with the spatial forest."""
    files = files_of(scenes.HYPERSPECTRAL)
    ours, other, _ = _beside_release("evaluate", files, folder, TARGET="unit 0")
    yield _row("`evaluate` of one class, 224 bands", "release 0.2.0", ours, other, 5)
    ours = measure("evaluate", parameters_for("evaluate", files.raster, files.labels, folder))
    yield _row("`evaluate` of all classes, 224 bands", "release 0.2.0, one class", ours, other, 5)


def suggest(files_of, folder):
    files, labels = files_of(scenes.TILE), str(folder / "few.gpkg")
    gdal.VectorTranslate(labels, files.labels, where="fid % 10 = 0").FlushCache()
    reading = seconds(partial(rivals.read_whole, files.raster), np.inf)  # the first fills the disk's cache
    ours = measure("suggest", parameters_for("suggest", files.raster, labels, folder))
    yield _row("`suggest`, Sentinel-2 tile", "reading the tile", ours, reading, 0.5)


def accuracy(files_of, folder):
    files = files_of(scenes.TILE_MAP)
    reading = seconds(partial(rivals.read_whole, files.raster), np.inf)
    ours = measure("accuracy", parameters_for("accuracy", files.raster, files.labels, folder) | {"MAP": files.raster})
    yield _row("`accuracy`, map of a Sentinel-2 tile", "reading the map", ours, reading, 0.5)


def _row(work, rival, ours, other, target, result=""):
    times = f"{ours.seconds:.2f}", f"{other:.2f}", f"{other / ours.seconds:.1f}"
    return [work, rival, *times, f"{target:g}" + " (missed)" * (other < target * ours.seconds), ours.megabytes, result]


def _beside_script(algorithm, files, script, folder):
    """The script has the better of one thread and all."""
    parameters, theirs, times = parameters_for(algorithm, files.raster, files.labels, folder), f"{folder}/other.tif", []
    ours = measure(algorithm, parameters)
    for threads in sorted({1, os.cpu_count()}):
        with threadpool_limits(threads):
            times.append(seconds(partial(rivals.file_to_file, script, files.raster, files.labels, theirs)))
    return ours, min(times), _precision(files, [parameters["OUTPUT"], theirs])


def _beside_release(algorithm, files, folder, **options):
    now, then = (
        parameters_for(algorithm, files.raster, files.labels, tempfile.mkdtemp(dir=folder)) | options for _ in range(2)
    )
    release = rivals.release_0_2_0(tempfile.mkdtemp(dir=folder))
    times = measure(algorithm, now), measure(algorithm, then, source=release).seconds
    return *times, [each.get("OUTPUT") for each in (now, then)]


def _precision(files, outputs):
    scores = [read_raster(path)[0] for path in outputs]
    wrong, scored = np.zeros(scores[0].shape, bool), ~np.isnan(scores).any(axis=0)
    for top, left, size in files.answers:
        wrong[top : top + size, left : left + size] = True
    return "AP " + ", ".join(f"{average_precision_score(wrong[scored], -each[scored]):.3f}" for each in scores)
