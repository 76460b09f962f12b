"""How time grows with the input, and the memory, progress and cancelling of the largest runs."""

from . import simulated_scenes as scenes
from .jobs import parameters_for
from .measure import measure

GROWTH_HEADERS = ["Work", "Seconds", "With ten times the pixels", "Times as long", "Peak MB"]
LARGE_HEADERS = ["Work", "Seconds", "Peak MB", "Longest pause in progress, s", "Slowest cancel, s"]
_LABELLED = "1 million labelled pixels", scenes.SPECKLED, scenes.TEN_TIMES_SPECKLED
_GROWTH = {
    "check": _LABELLED,
    "pwem": _LABELLED,
    "clean": ("after that `pwem`", *_LABELLED[1:]),
    "requery": _LABELLED,
    "classify": ("a map of 400,000 pixels", scenes.TENTH_TO_MAP, scenes.TO_MAP),
}
_LARGE = {  # `clean` follows `check`
    "Sentinel-2 tile, 5 million labelled pixels": (scenes.TILE, ("check", "clean")),
    "224 bands, compressed": (scenes.HYPERSPECTRAL, ("check", "classify")),
    "40 units": (scenes.FORTY_UNITS, ("check", "pwem")),
    "50,000 polygons": (scenes.MANY_POLYGONS, ("check", "clean")),
    "mosaic of 40,000 x 40,000 pixels": (scenes.MOSAIC, ("check",)),
}


def growth(files_of, folder):
    def measured(algorithm, files):
        own = folder / files.folder.name
        own.mkdir(exist_ok=True)
        return measure(algorithm, parameters_for(algorithm, files.raster, files.labels, own, detector="pwem"))

    for algorithm, (size, *both) in _GROWTH.items():
        small, large = (measured(algorithm, files_of(scene)) for scene in both)
        times = (f"{each:.1f}" for each in (small.seconds, large.seconds, large.seconds / small.seconds))
        yield [f"`{algorithm}`, {size}", *times, large.megabytes]


def large(files_of, folder):
    for name, (scene, algorithms) in _LARGE.items():
        files = files_of(scene)
        for algorithm in algorithms:
            run = measure(algorithm, parameters_for(algorithm, files.raster, files.labels, folder), cancel=True)
            yield [
                f"`{algorithm}`, {name}",
                f"{run.seconds:.1f}",
                run.megabytes,
                f"{run.still:.1f}",
                f"{run.cancel:.1f}",
            ]
