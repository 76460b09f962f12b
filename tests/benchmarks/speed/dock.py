"""The dock's speed, on generated scenes: `python -m benchmarks.speed.dock`."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication

from support import session
from support.dock import Analyst, wait
from support.files import box, write_labels, write_raster

BANDS, CLASSES, BOX = 12, 8, 10  # each label is a square of this side
KEYS = "knxukpn2z" * 12
ROUNDS = 7


def scene(folder, pixels):
    """Square labels, one pixel in 25 of which shows another class."""
    rng = np.random.default_rng(0)
    count = pixels // BOX**2
    across = int(np.ceil(np.sqrt(count)))
    given = rng.integers(CLASSES, size=(across, across))
    geometry = np.kron(given, np.ones((BOX, BOX), int))
    geometry = np.where(rng.random(geometry.shape) < 0.04, rng.integers(CLASSES, size=geometry.shape), geometry)
    cube = rng.uniform(0.1, 0.5, (CLASSES, BANDS))[geometry] + rng.normal(0, 0.03, (*geometry.shape, BANDS))
    image = write_raster(folder / f"{pixels}.tif", cube.transpose(2, 0, 1).astype(np.float32), options=["TILED=YES"])
    places = [divmod(number, across) for number in range(count)]
    features = [(box(BOX * col, BOX * row, BOX, BOX), f"unit {given[row, col]}") for row, col in places]
    return image, write_labels(folder / f"{pixels}.gpkg", features)


class Stalls:
    """The longest time for which the main thread answered no event."""

    def __enter__(self):
        self.longest, self._last = 0.0, time.perf_counter()
        self._timer = QTimer(interval=1, timeout=self._tick)
        self._timer.start()
        return self

    def __exit__(self, *_):
        self._tick()
        self._timer.stop()

    def _tick(self):
        now = time.perf_counter()
        self.longest, self._last = max(self.longest, now - self._last), now


def key_to_evidence(analyst, key):
    """Until the decision is on disk, and the card, the spectrum and all three chips are painted."""
    start = time.perf_counter()
    analyst.press(key, analyst.page)
    wait(analyst.chips_drawn)
    QApplication.processEvents()
    return time.perf_counter() - start


def score_again(analyst):
    analyst.press("k", analyst.page)
    start = time.perf_counter()
    analyst.press("g", analyst.page)
    analyst.settle()
    return time.perf_counter() - start


def report(what, seconds):
    median, worst = 1000 * np.median(seconds), 1000 * np.max(seconds)
    print(f"{what:<66} median {median:6.0f} ms, worst {worst:6.0f} ms")


def open_review(analyst, files, algorithm, **parameters):
    analyst.canvas.setLayers([])
    analyst.project.clear()
    analyst.choose(*files, algorithm, Path(files[0]).with_suffix(f".{algorithm}.gpkg"), **parameters)
    analyst.canvas.setLayers([analyst.labels, analyst.raster])
    with Stalls() as stalls:
        analyst.find()
    if analyst.review is None:
        raise SystemExit(analyst.status)
    analyst.page.progress.batch.setValue(0)
    return stalls.longest


def main(folder):
    print()
    analyst = Analyst()
    opening = open_review(analyst, scene(folder, 250_000), "pwem", COUNT=100_000)
    queue = f"{len(analyst.cursor.queue.shown):,} items"
    report(f"Key to the next evidence, {queue}", [key_to_evidence(analyst, key) for key in KEYS])
    analyst.press("g", analyst.page)
    meanwhile = []
    while analyst.controller.worker.busy:
        meanwhile.append(key_to_evidence(analyst, "k"))
    report(f"The same while scoring again ({len(meanwhile)} keys)", meanwhile)
    with Stalls() as stalls:
        score_again(analyst)
    print(f"Longest stall with {queue}: {1000 * opening:.0f} ms opening, {1000 * stalls.longest:.0f} ms scoring again")
    files = scene(folder, 20_000)
    for algorithm in ("check", "pwem", "requery"):
        open_review(analyst, files, algorithm)
        what = f"Score {len(analyst.cursor.samples):,} pixels again ({BANDS} bands, {CLASSES} classes), {algorithm}"
        report(what, [score_again(analyst) for _ in range(ROUNDS)])
    analyst.leave()


if __name__ == "__main__":
    session.start()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TMPDIR"] = str(Path(scratch, "temp"))  # the dock keeps no review in the temporary folder
        Path(os.environ["TMPDIR"]).mkdir()
        main(Path(scratch))
    session.leave(0)
