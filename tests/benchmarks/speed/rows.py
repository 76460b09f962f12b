"""Each piece of work beside its peer, with its peak memory."""

import argparse
import json
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from osgeo import gdal
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from second_opinion.plugin.core import api
from support import session
from support.files import read_raster
from support.scene import run

from ..accuracy.referee import cases, measures
from . import speed_peers
from .classify_speed import classify_rows
from .jobs import DETECTORS, parameters_for
from .requery_speed import ROUNDS
from .simulated import LARGE, MEDIUM, SMALL
from .timing import HEADING, at_best_threads, row, seconds
from .watch import in_own_process, result_of

PWEM_SEEDS = range(7, 17)  # on one scene, which of the two ranks errors better is largely chance


def beside_peer(algorithm, layout, peer, seed=7):
    """Our seconds, the peer's, our megabytes, our average precision and the peer's."""
    with tempfile.TemporaryDirectory() as folder:
        raster, labels, errors = layout.write(Path(folder), seed)
        parameters, theirs = parameters_for(algorithm, raster, labels, folder), f"{folder}/peer.tif"
        ours = seconds(partial(run, algorithm, **parameters))
        peer_time = at_best_threads(partial(speed_peers.file_to_file, peer, raster, labels, theirs))
        wrong = np.zeros((layout.side, layout.side), bool)
        for top, left, size in errors:
            wrong[top : top + size, left : left + size] = True
        scores = (read_raster(path)[0] for path in (parameters["OUTPUT"], theirs))
        precision = [average_precision_score(wrong[~np.isnan(each)], -each[~np.isnan(each)]) for each in scores]
        return ours, peer_time, in_own_process(algorithm, parameters)["megabytes"], *precision


def pwem_row():
    """Returns the average precision of both on each scene."""
    found = np.array([beside_peer("pwem", MEDIUM, speed_peers.gaussian_mixture_loop, seed) for seed in PWEM_SEEDS])
    ours, theirs = found[:, :2].mean(axis=0)
    work = f"`pwem`, 90,000 pixels, 8 classes, mean of {len(found)} scenes"
    row(work, ours, 10, found[:, 2].max(), "a loop over GaussianMixture", theirs)
    return found[:, 3:]


def check_rows():
    for classes, layout in (("distinct", LARGE), ("overlapping", replace(LARGE, noise=600))):
        ours, theirs, megabytes, *_ = beside_peer("check", layout, speed_peers.cleanlab_default)
        row(f"`check`, 990,000 pixels, {classes} classes", ours, 2, megabytes, "cleanlab's default", theirs)


def without_threadpoolctl_rows():
    with tempfile.TemporaryDirectory() as folder:
        raster, labels, _ = MEDIUM.write(Path(folder), seed=7)
        for algorithm, module in product(("check", "pwem"), ("watch", "as_installed")):
            parameters = json.dumps(parameters_for(algorithm, raster, labels, folder))
            found = result_of(f"benchmarks.speed.{module}", algorithm, parameters)
            work = (
                f"`{algorithm}`, 90,000 pixels, first run, {'with' if module == 'watch' else 'without'} threadpoolctl"
            )
            row(work, found["seconds"], "", found["megabytes"])


def small_work_rows():
    with tempfile.TemporaryDirectory() as folder:
        raster, labels, _ = SMALL.write(Path(folder), seed=7)
        for algorithm in DETECTORS:
            first = in_own_process(algorithm, parameters_for(algorithm, raster, labels, folder))
            row(f"`{algorithm}`, 5,000 pixels, first run", first["seconds"], "under 1 s", first["megabytes"])
    median = sorted((result_of("benchmarks.speed.load_speed") for _ in range(5)), key=lambda load: load["seconds"])[2]
    row("loading the plugin", median["seconds"], "under 0.05 s", median["megabytes"])


def pwem_on_real_scenes(data):
    """Average precision on each case of planted mixed errors: ours, and the loop's."""
    found = []
    gdal.PushErrorHandler("CPLQuietErrorHandler")  # one scene has a harmless fault in its header
    for name, seed in product(cases.SCENES, range(3)):
        case = cases.plant(cases.load(data, name), name, "mixed", seed)
        ours = api.pwem(api.Samples.of(case.spectra, case.label)).confidence
        with threadpool_limits(1):
            theirs = speed_peers.gaussian_mixture_loop(case.spectra, case.label)
        found.append([measures.average_precision(case, each) for each in (ours, theirs)])
    gdal.PopErrorHandler()
    return np.array(found)


def print_precision(precision):
    print("\n| Average precision | Cases | `pwem` | The loop | Cases lower | Worst case |\n" + "|---" * 6 + "|")
    for name, table in precision.items():
        gap = table[:, 0] - table[:, 1]
        means, worst = "{:.3f} | {:.3f}".format(*table.mean(axis=0)), table[gap.argmin()]
        print(f"| {name} | {len(gap)} | {means} | {np.sum(gap < 0)} | {worst[0]:.3f} against {worst[1]:.3f} |")


def main(data):
    print(HEADING)
    precision = {"The timed simulated scenes": pwem_row()}
    check_rows()
    if data.is_dir():
        found = result_of("benchmarks.speed.requery_speed", str(data))
        row(f"re-query, {ROUNDS} rounds on Shuttle", target=5, peer="scikit-learn, refitted each round", **found)
        precision["Real scenes, mixed errors"] = pwem_on_real_scenes(data)
    classify_rows()
    small_work_rows()
    without_threadpoolctl_rows()
    print_precision(precision)
    if not data.is_dir():
        print(f"\nThe figures that need real data are left out, since {data} is not there.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    warnings.simplefilter("ignore")
    session.start()
    main(parser.parse_args().data)
    session.leave(0)
