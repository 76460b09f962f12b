"""The speed tables. Each row is printed as soon as it is measured. Run nothing else meanwhile."""

import argparse
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from itertools import tee
from pathlib import Path

from support import session

from ..tables import print_table
from . import comparisons, interfaces, scale, simulated_scenes

_COMPARED = ("check", "classify", "pwem", "clean", "suggest", "accuracy", "evaluate")
_IN_README = ("check", "classify")
PARTS = {  # the table, its headers, and what gives the rows
    **{name: ("speed", comparisons.HEADERS, getattr(comparisons, name)) for name in _COMPARED},
    "dock": None,
    "growth": ("speed-growth", scale.GROWTH_HEADERS, scale.growth),
    "large": ("speed-large", scale.LARGE_HEADERS, scale.large),
    "interfaces": ("speed-interfaces", interfaces.HEADERS, interfaces.interfaces),
}


def run(name, small):
    def files_of(scene):
        return simulated_scenes.on_disk(scene.small() if small else scene)

    if name == "dock":  # it needs a QGIS of its own
        subprocess.run([sys.executable, "-m", f"{__package__}.dock"], check=True)
        return
    table, headers, rows = PARTS[name]
    trial = "-trial" * small  # no page has a table of that name
    with tempfile.TemporaryDirectory() as folder:
        measured, again = tee(rows(files_of, Path(folder)))
        print_table(table + trial, headers, measured, keep_other_rows=True)
    if name in _IN_README:
        print_table(f"speed-headline{trial}", headers[:5], (row[:5] for row in again), keep_other_rows=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all: {', '.join(PARTS)}")
    parser.add_argument("--small", action="store_true", help="a trial on tiny scenes, whose figures mean nothing")
    parser.add_argument("--prepare", action="store_true", help="only write the scenes, which take 4 GB")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"There is no part named {', '.join(unknown)}.")
    if options.prepare:
        print(*(simulated_scenes.on_disk(scene).folder for scene in simulated_scenes.ALL), sep="\n")
        return 0
    warnings.simplefilter("ignore")
    failures = 0
    for name in options.parts or PARTS:
        start = time.perf_counter()
        try:
            run(name, options.small)
        except (RuntimeError, subprocess.CalledProcessError):  # the other parts are still worth their time
            traceback.print_exc()
            failures += 1
        print(f"\n{name} took {time.perf_counter() - start:.0f} s.", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    code = main()
    session.leave(code)
    sys.exit(code)
