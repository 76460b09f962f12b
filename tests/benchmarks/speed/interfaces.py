"""Each algorithm through the core, Processing and qgis_process."""

from functools import partial

from support import session
from support.command import Profile

from . import simulated_scenes as scenes
from .jobs import ALGORITHMS, DETECTORS, parameters_for
from .measure import seconds

HEADERS = ["Work", "Core, s", "Processing, s", "qgis_process, s"]
_CASES = {"5,000 pixels": (scenes.SMALL, ALGORITHMS), "990,000 pixels": (scenes.OVERLAPPING, DETECTORS)}


def interfaces(files_of, folder):
    session.start_qgis()
    yield ["Loading the plugin", "", f"{seconds(session.start, 0):.2f}", ""]
    from qgis.core import QgsRasterLayer, QgsVectorLayer

    from second_opinion.plugin.core import api
    from second_opinion.plugin.layers.inputs.job import SamplingJob
    from second_opinion.plugin.layers.inputs.sources import FeatureSource, raster_source
    from support.scene import run

    profile = Profile(folder / "profile")
    yield ["Starting qgis_process", "", "", f"{seconds(partial(profile.attempt, 'check'), 60):.2f}"]
    for size, (scene, algorithms) in _CASES.items():
        files = files_of(scene)
        raster, labels = QgsRasterLayer(files.raster), QgsVectorLayer(files.labels)
        samples = SamplingJob([raster_source(raster)], FeatureSource.of_layer(labels), "class").run().samples
        for algorithm in algorithms:
            parameters = parameters_for(algorithm, files.raster, files.labels, folder)
            core = f"{seconds(partial(getattr(api, algorithm), samples), 1):.2f}" if algorithm in DETECTORS else ""
            times = (
                seconds(partial(run, algorithm, **parameters), 1),
                seconds(partial(profile.run, algorithm, **parameters), 0),
            )
            yield [f"`{algorithm}`, {size}", core, *(f"{each:.2f}" for each in times)]
