"""Each algorithm's parameters for a scene, with its default settings."""

DETECTORS = ("check", "pwem", "requery")
_OUTPUTS = {
    **{name: {"OUTPUT": ".tif", "SUSPECTS": ".gpkg"} for name in DETECTORS},
    "clean": {"OUTPUT": ".gpkg"},
    "classify": {"OUTPUT": ".tif"},
    "split": {"OUTPUT": ".gpkg"},
    "selectbands": {"REPORT": ".html"},
    "evaluate": {"REPORT": ".html"},
    "testdetectors": {"REPORT": ".html"},
}
ALGORITHMS = tuple(_OUTPUTS)


def parameters_for(algorithm, raster, labels, folder, field="class"):
    """`clean` takes the raster that `check` left in the same folder."""
    scene = {"CONFIDENCE": f"{folder}/check.tif"} if algorithm == "clean" else {"INPUT": str(raster)}
    outputs = {name: f"{folder}/{algorithm}{ending}" for name, ending in _OUTPUTS[algorithm].items()}
    return {**scene, "LABELS": str(labels), "CLASS_FIELD": field, **outputs}
