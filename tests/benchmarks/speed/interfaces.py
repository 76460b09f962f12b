"""Each algorithm through the core, Processing and qgis_process, on a small and a large simulated scene."""

import tempfile
from functools import partial
from pathlib import Path

from qgis.core import QgsRasterLayer, QgsVectorLayer

from second_opinion.plugin.core import api
from second_opinion.plugin.layers.inputs.job import SamplingJob
from second_opinion.plugin.layers.inputs.sources import FeatureSource, raster_source
from support import session
from support.command import Profile
from support.scene import run

from .jobs import ALGORITHMS, DETECTORS, parameters_for
from .simulated import LARGE, SMALL
from .timing import seconds


def time_scene(layout, profile, folder):
    raster, labels, _ = layout.write(folder, seed=7)
    job = SamplingJob([raster_source(QgsRasterLayer(raster))], FeatureSource.of_layer(QgsVectorLayer(labels)), "class")
    samples = job.run().samples
    print(f"| sampling alone | {len(samples):,} | | {seconds(job.run):.2f} | |")
    for algorithm in ALGORITHMS:
        parameters = parameters_for(algorithm, raster, labels, folder)
        core = f"{seconds(partial(getattr(api, algorithm), samples), 2):.2f}" if algorithm in DETECTORS else ""
        times = (seconds(partial(runner, algorithm, **parameters), 1) for runner in (run, profile.run))
        print("| `{}` | {:,} | {} | {:.2f} | {:.2f} |".format(algorithm, len(samples), core, *times), flush=True)


if __name__ == "__main__":
    session.start()
    with tempfile.TemporaryDirectory() as scratch:
        profile = Profile(Path(scratch, "profile"))
        print(f"\nqgis_process itself takes {seconds(partial(profile.attempt, 'check')):.1f} s to start.\n")
        print("| Algorithm | Pixels | Core | Processing | qgis_process |\n|---|---|---|---|---|")
        for layout in (SMALL, LARGE):
            time_scene(layout, profile, Path(tempfile.mkdtemp(dir=scratch)))
    session.leave(0)
