"""Each algorithm's parameters for a scene, with its default settings."""

DETECTORS = ("check", "pwem", "requery")
_OUTPUTS = {
    **{name: {"OUTPUT": ".tif", "SUSPECTS": ".gpkg"} for name in DETECTORS},
    "clean": {"OUTPUT": ".gpkg"},
    "suggest": {"OUTPUT": ".gpkg"},
    "classify": {"OUTPUT": ".tif"},
    "accuracy": {"REPORT": ".html"},
    "split": {"OUTPUT": ".gpkg"},
    "selectbands": {"REPORT": ".html"},
    "evaluate": {"REPORT": ".html"},
    "testdetectors": {"REPORT": ".html"},
}
ALGORITHMS = tuple(_OUTPUTS)


def parameters_for(algorithm, raster, labels, folder, field="class", detector="check"):
    """`clean` and `accuracy` take the rasters that the detector and `classify` left in the same folder."""
    earlier = {"clean": {"CONFIDENCE": f"{folder}/{detector}.tif"}, "accuracy": {"MAP": f"{folder}/classify.tif"}}
    scene = earlier.get(algorithm, {"INPUT": str(raster)})
    outputs = {name: f"{folder}/{algorithm}{ending}" for name, ending in _OUTPUTS[algorithm].items()}
    return {**scene, "LABELS": str(labels), "CLASS_FIELD": field, **outputs}
