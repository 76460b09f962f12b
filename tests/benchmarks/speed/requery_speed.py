"""Rounds of re-querying on Shuttle through the loop that the dock uses, beside refits from nothing, as JSON."""

import json
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from second_opinion.plugin.core import api

from .memory import peak_megabytes
from .timing import at_best_threads, seconds

ROUNDS = 30


def measure(data):
    table, rng = np.load(data / "tab_shuttle" / "shuttle.npz"), np.random.default_rng(7)
    rows = rng.choice(len(table["y"]), 30_000, replace=False)
    clean = api.Samples.of(table["X"][rows], table["y"][rows])
    given = api.plant_noise(clean, 0.1, seed=7).label

    def ours():
        ask, seen = api.Requery(), np.zeros(len(rows), bool)
        for _ in range(ROUNDS):
            samples = replace(clean, label=np.where(seen, clean.label, given), reviewed=seen, confirmed=seen)
            seen[[suspect.pixels[0] for suspect in ask(samples).suspects]] = True

    before = peak_megabytes()
    found = {"ours": seconds(ours), "megabytes": peak_megabytes() - before}
    from .speed_peers import refitted_rounds  # only now, so that loading scikit-learn counts in our memory

    return found | {"theirs": at_best_threads(lambda: refitted_rounds(clean.spectra, given, clean.label, ROUNDS))}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(measure(Path(sys.argv[1]))))
