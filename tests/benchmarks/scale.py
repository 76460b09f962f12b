"""Time, peak memory, progress and cancelling on large simulated inputs. Each run has a process of its own."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from qgis.core import QgsProcessingException

from support import session
from support.scene import Log, run

from .simulated import Layout

CASES = {
    "100,000 pixels": Layout(2_000, 12, 8, 100, 100_000),
    "1,000,000 pixels": Layout(2_000, 12, 8, 1_000, 1_000_000),
    "200 polygons, 1,000 x 1,000": Layout(1_000, 12, 8, 200, 80_000),
    "200 polygons, 40,000 x 40,000": Layout(40_000, 12, 8, 200, 80_000, sparse=True),
    "Sentinel-2 tile, 5 million pixels": Layout(10_980, 10, 12, 2_000, 5_000_000),
    "224 bands, compressed": Layout(
        1_000, 224, 10, 200, 300_000, ("TILED=YES", "COMPRESS=DEFLATE", "INTERLEAVE=PIXEL")
    ),
    "40 units": Layout(2_000, 12, 40, 800, 500_000),
    "50,000 polygons": Layout(4_000, 12, 10, 50_000, 1_250_000),
}
DETECTORS = ("check", "pwem", "requery")
CANCEL_AT = (0.15, 0.5, 0.85)  # shares of the whole run's time


def peak_megabytes():
    # getrusage would start from the parent's peak.
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(algorithm, parameters):
    session.start()
    log, moves, before = Log(), [time.perf_counter()], peak_megabytes()
    log.progressChanged.connect(lambda _: moves.append(time.perf_counter()))
    run(algorithm, log, **parameters)
    moves.append(time.perf_counter())
    seconds = moves[-1] - moves[0]
    return {
        "seconds": seconds,
        "megabytes": peak_megabytes() - before,
        "still": max(later - earlier for earlier, later in zip(moves, moves[1:])),
        "cancel": max(cancelling(algorithm, parameters, share * seconds) for share in CANCEL_AT),
    }


def cancelling(algorithm, parameters, after):
    log = Log()
    timer, start = threading.Timer(after, log.cancel), time.perf_counter()
    timer.start()
    try:
        run(algorithm, log, **parameters)
    except QgsProcessingException:
        if not log.isCanceled():
            raise
    timer.cancel()
    return max(0, time.perf_counter() - start - after)


def in_own_process(algorithm, parameters):
    command = [sys.executable, "-m", __spec__.name, "--measure", algorithm, json.dumps(parameters)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def parameters_for(algorithm, raster, labels, folder):
    inputs = {"INPUT": raster, "LABELS": labels, "CLASS_FIELD": "class"}
    if algorithm == "clean":
        return {**inputs, "CONFIDENCE": f"{folder}/check.tif", "OUTPUT": f"{folder}/clean.gpkg"}
    suspects = {"SUSPECTS": f"{folder}/{algorithm}.gpkg"} if algorithm in DETECTORS else {}
    return {**inputs, "OUTPUT": f"{folder}/{algorithm}.tif", **suspects}


def main(cases=CASES, algorithms=(*DETECTORS, "clean", "classify")):
    print("| Input | Algorithm | Seconds | Peak MB above QGIS | Longest still progress, s | Slowest cancel, s |")
    print("|---|---|---|---|---|---|")
    for name in cases:
        with tempfile.TemporaryDirectory() as folder:
            raster, labels, _ = CASES[name].write(Path(folder))
            for algorithm in algorithms:
                if algorithm == "classify" and CASES[name].sparse:  # its cost follows the scene
                    continue
                found = in_own_process(algorithm, parameters_for(algorithm, raster, labels, folder))
                figures = "{seconds:.1f} | {megabytes:.0f} | {still:.1f} | {cancel:.1f}".format(**found)
                print(f"| {name} | `{algorithm}` | {figures} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=CASES)
    parser.add_argument("--algorithms", nargs="+", default=[*DETECTORS, "clean", "classify"])
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(options.measure[0], json.loads(options.measure[1]))))
        session.leave(0)
    main(options.cases, options.algorithms)
