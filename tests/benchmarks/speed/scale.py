"""Time, peak memory, progress and cancelling on large simulated inputs. Each run has a process of its own."""

import argparse
import tempfile
from pathlib import Path

from .jobs import DETECTORS, parameters_for
from .simulated import Layout
from .watch import in_own_process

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


def main(cases, algorithms):
    print("\n| Input | Algorithm | Seconds | Peak MB above QGIS | Longest still progress, s | Slowest cancel, s |")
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
    main(**vars(parser.parse_args()))
