"""The dock's speed, on simulated scenes: `python -m benchmarks.speed.dock`."""

import os
import tempfile
import time
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from qgis.PyQt.QtWidgets import QApplication

from support import session
from support.dock import Analyst, wait
from support.files import box, write_labels, write_raster

from ..tables import print_table

CLASSES, BOX = 8, 10  # each label is a square of this side
FREE = 40  # unlabelled rows at the foot of a scene, where labels are drawn
DRAWN = 30  # the side of those
KEYS = "knxukpn2z"
PAUSES = (0.0, 0.1, 0.3, 0.6, 1.0)  # seconds between two drawn labels; the work that the first began is then under way
VERDICT, KEY = 300, 100  # the targets, in milliseconds


def scene(folder, pixels, bands):
    """Square labels, of which one in 25 shows another class, as does one pixel in 25."""
    rng = np.random.default_rng(0)
    across = int(np.ceil(np.sqrt(pixels / BOX**2)))
    given = rng.integers(CLASSES, size=(across + FREE // BOX, across))
    cover = np.kron(with_errors(given, rng), np.ones((BOX, BOX), int))
    spectra = 3000 + np.cumsum(rng.normal(0, 1500 / np.sqrt(bands), (bands, CLASSES)), axis=0)
    cover = with_errors(cover, rng)
    cube = np.array([band[cover] + rng.normal(0, 150, cover.shape) for band in spectra], np.int16)
    image = write_raster(folder / f"{pixels}.tif", cube, options=["TILED=YES"])
    features = [
        (box(BOX * col, BOX * row, BOX, BOX), f"unit {unit}") for (row, col), unit in np.ndenumerate(given[:across])
    ]
    return image, write_labels(folder / f"{pixels}.gpkg", features)


def with_errors(classes, rng):
    return np.where(rng.random(classes.shape) < 0.04, rng.integers(CLASSES, size=classes.shape), classes)


def open_review(analyst, files, algorithm, **parameters):
    analyst.canvas.setLayers([])
    if analyst.review:
        analyst.labels.rollBack()
    analyst.project.clear()
    analyst.choose(*files, algorithm, Path(files[0]).with_suffix(f".{algorithm}.gpkg"), **parameters)
    analyst.canvas.setLayers([analyst.labels, analyst.raster])
    analyst.find()
    if analyst.review is None:
        raise SystemExit(analyst.status)
    analyst.page.progress.batch.setValue(0)


def timed(act, done):
    """Until `done` holds and the dock is painted."""
    start = time.perf_counter()
    act()
    wait(done)
    QApplication.processEvents()
    return time.perf_counter() - start


def pause(seconds):
    end = time.perf_counter() + seconds
    wait(lambda: time.perf_counter() >= end)


def key(analyst, name):
    """Until the decision is on disk, and the card, the spectrum and the pictures are painted."""
    return timed(lambda: analyst.press(name, analyst.page), analyst.chips_drawn)


def keys(analyst):
    return [key(analyst, name) for name in KEYS * 6]


def keys_while_scoring(analyst):
    times, names = [], cycle(KEYS)
    analyst.press("kg", analyst.page)
    while analyst.controller.worker.busy:
        times.append(key(analyst, next(names)))
        pause(0.1)
    return times


def verdicts(analyst):
    """From the end of the edit to the painted verdict and outline."""
    model, top, times, seen = analyst.review.model, analyst.raster.height() - FREE + 5, [], []
    model.changed.connect(lambda: model.session.drawn in (None, *seen) or seen.append(model.session.drawn))
    analyst.labels.startEditing()
    for number, seconds in enumerate(PAUSES * 2):
        draw = partial(analyst.draw, box(number * DRAWN, top, DRAWN, DRAWN), "unit 0")
        times.append(timed(draw, lambda: len(seen) > len(times)))
        if np.isnan(seen[-1].verdict.confidence).all():
            raise SystemExit("The label got no verdict.")
        pause(seconds)
    return times


def row(what, seconds, target):
    return what, len(seconds), round(1000 * np.median(seconds)), round(1000 * max(seconds)), target


def rows(folder):
    analyst = Analyst()
    for pixels, bands in ((1_000_000, 12), (100_000, 224)):
        open_review(analyst, scene(folder, pixels, bands), "check")
        size = f"{len(analyst.cursor.samples):,} pixels of {bands} bands"
        yield row(f"Key, {size}", keys(analyst), KEY)
        yield row("The same, while they are scored again", keys_while_scoring(analyst), KEY)
        yield row(f"Verdict on a new polygon, {size}", verdicts(analyst), VERDICT)
    open_review(analyst, scene(folder, 250_000, 12), "pwem", COUNT=100_000)
    yield row(f"Key, PWEM with {len(analyst.cursor.queue.shown):,} items", keys(analyst), KEY)
    yield row("The same, while they are scored again", keys_while_scoring(analyst), KEY)
    analyst.leave()


if __name__ == "__main__":
    session.start()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = str(Path(scratch, "temp"))  # the dock keeps no review in the temporary folder
        Path(os.environ["TMPDIR"]).mkdir()
        print_table("dock", ("Action", "Times", "Median, ms", "Worst, ms", "Target, ms"), rows(Path(scratch)))
    session.leave(0)
