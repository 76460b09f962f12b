"""`make benchmark`: each piece of work beside its peer, then each algorithm through each interface."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from qgis.core import QgsRasterLayer, QgsVectorLayer
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from second_opinion.plugin.core import api
from second_opinion.plugin.layers.rasters import raster_source
from second_opinion.plugin.layers.sampling import SamplingJob
from second_opinion.plugin.layers.sources import FeatureSource
from support import session
from support.command import Profile
from support.files import read_raster
from support.scene import run

from . import speed_peers
from .classify_speed import classify_times
from .jobs import ALGORITHMS, DETECTORS, parameters_for
from .referee import cases, measures
from .simulated import Layout
from .watch import in_own_process

SMALL, MEDIUM, LARGE = (
    Layout(300, 12, 6, 50, 5_000),
    Layout(1_000, 12, 8, 100, 90_000),
    Layout(1_200, 12, 8, 100, 990_000),
)
ROUNDS = 30
_LOAD = """
import sys, time
from support import session
session.start_qgis()
start = time.perf_counter()
session.start()
print(time.perf_counter() - start)
session.leave(0)
"""


def seconds(work, repeats=3):
    """The best of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def at_best_threads(work):
    times = []
    for threads in sorted({1, os.cpu_count()}):
        with threadpool_limits(threads):
            first = seconds(work, 1)
            times.append(first if first > 20 else min(first, seconds(work, 1)))
    return min(times)


def row(work, ours, peer, target, megabytes=None):
    ratio = f"{peer:.2f} | {peer / ours:.1f}" if peer else " | "
    print(f"| {work} | {ours:.3f} | {ratio} | {target} | {'' if megabytes is None else round(megabytes)} |", flush=True)


def beside_peer(work, algorithm, layout, peer, target, folder):
    """Returns the average precision of both."""
    raster, labels, errors = layout.write(folder, seed=7)
    parameters, theirs = parameters_for(algorithm, raster, labels, folder), str(folder / "peer.tif")
    ours = seconds(partial(run, algorithm, **parameters))
    peer_time = at_best_threads(partial(speed_peers.file_to_file, peer, raster, labels, theirs))
    row(work, ours, peer_time, target, in_own_process(algorithm, parameters)["megabytes"])
    wrong = np.zeros((layout.side, layout.side), bool)
    for top, left, size in errors:
        wrong[top : top + size, left : left + size] = True
    scores = (read_raster(path)[0] for path in (parameters["OUTPUT"], theirs))
    return [average_precision_score(wrong[~np.isnan(each)], -each[~np.isnan(each)]) for each in scores]


def shuttle_rounds(data):
    table, rng = np.load(data / "tab_shuttle" / "shuttle.npz"), np.random.default_rng(7)
    rows = rng.choice(len(table["y"]), 30_000, replace=False)
    clean = api.Samples.of(table["X"][rows], table["y"][rows])
    given, flipped = clean.label.copy(), rng.choice(len(rows), len(rows) // 10, replace=False)
    given[flipped] = (given[flipped] + rng.integers(1, len(clean.classes), len(flipped))) % len(clean.classes)

    def ours():
        ask, seen = api.Requery(), np.zeros(len(rows), bool)
        for _ in range(ROUNDS):
            samples = replace(clean, label=np.where(seen, clean.label, given), reviewed=seen, confirmed=seen)
            seen[[suspect.pixels[0] for suspect in ask(samples).suspects]] = True

    peer = at_best_threads(partial(speed_peers.refitted_rounds, clean.spectra, given, clean.label, ROUNDS))
    row("re-query, 30 rounds on Shuttle; scikit-learn refitted", seconds(ours), peer, "5 times")


def pwem_on_real_scenes(data):
    """Mean average precision on planted mixed errors: ours, and the loop's."""
    found = []
    for name, seed in product(cases.SCENES, range(3)):
        case = cases.plant(cases.load(data, name), name, "mixed", seed)
        ours = api.pwem(api.Samples.of(case.spectra, case.label)).confidence
        with threadpool_limits(1):
            theirs = speed_peers.gaussian_mixture_loop(case.spectra, case.label)
        found.append([measures.average_precision(case, each) for each in (ours, theirs)])
    return np.mean(found, axis=0)


def targets(data, folder):
    print("| Work; peer | Ours, s | Peer, s | Times as fast | Target | Peak MB above QGIS |\n|---|---|---|---|---|---|")
    work = "`pwem`, 90,000 pixels; a loop over GaussianMixture"
    precision = beside_peer(work, "pwem", MEDIUM, speed_peers.gaussian_mixture_loop, "10 times", folder / "medium")
    work = "`check`, 990,000 pixels; cleanlab's default"
    beside_peer(work, "check", LARGE, speed_peers.cleanlab_default, "2 times", folder / "large")
    if data.is_dir():
        shuttle_rounds(data)
    times = classify_times()
    row("`classify`, linear, 3,000 x 3,000 x 12; Orfeo's Bayes", *times["linear"][:2], "5 times")
    row("`classify`, 100 trees of depth 5; Orfeo's forest", *times["forest"][:2], "2 times")
    small_work(folder)
    print("\nAverage precision of `pwem` and of the loop: {:.4f} and {:.4f} on the timed scene.".format(*precision))
    if data.is_dir():
        print("On the real scenes with planted mixed errors: {:.3f} and {:.3f}.".format(*pwem_on_real_scenes(data)))
    else:
        print(f"The figures that need real data are left out, since {data} is not there.")


def small_work(folder):
    raster, labels, _ = SMALL.write(folder / "small", seed=7)
    for algorithm in DETECTORS:
        first = in_own_process(algorithm, parameters_for(algorithm, raster, labels, folder / "small"))
        row(f"`{algorithm}`, 5,000 pixels, first run of a session", first["seconds"], None, "1 s", first["megabytes"])
    loads = [subprocess.run([sys.executable, "-c", _LOAD], capture_output=True, check=True).stdout for _ in range(5)]
    row("loading the plugin", float(np.median([float(each) for each in loads])), None, "0.05 s")


def interfaces(folder):
    profile = Profile(folder / "profile")
    start_up = seconds(partial(profile.attempt, "check"))
    print(f"\nSeconds through each interface. qgis_process itself takes {start_up:.1f} s to start.\n")
    print("| Algorithm | Pixels | Core | Processing | qgis_process |\n|---|---|---|---|---|")
    cores = {"check": api.check, "pwem": api.pwem, "requery": api.requery}
    for name in ("small", "large"):
        raster, labels = str(folder / name / "raster.tif"), str(folder / name / "labels.gpkg")
        job = SamplingJob(
            [raster_source(QgsRasterLayer(raster))], FeatureSource.of_layer(QgsVectorLayer(labels)), "class"
        )
        samples = job.run().samples
        print(f"| sampling alone | {len(samples):,} | | {seconds(job.run):.2f} | |")
        for algorithm in ALGORITHMS[: -2 if name == "large" else None]:  # the last two are experiments of many runs
            parameters = parameters_for(algorithm, raster, labels, folder / name)
            core = f"{seconds(partial(cores[algorithm], samples), 2):.2f}" if algorithm in cores else ""
            times = (seconds(partial(runner, algorithm, **parameters), 1) for runner in (run, profile.run))
            print("| `{}` | {:,} | {} | {:.2f} | {:.2f} |".format(algorithm, len(samples), core, *times), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    warnings.simplefilter("ignore")
    session.start()
    with tempfile.TemporaryDirectory() as scratch:
        for size in ("small", "medium", "large"):
            Path(scratch, size).mkdir()
        targets(parser.parse_args().data, Path(scratch))
        interfaces(Path(scratch))
    session.leave(0)
