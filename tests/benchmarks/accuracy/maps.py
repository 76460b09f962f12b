"""The map's accuracy after `check`, `clean` and `classify`, on the unlabelled rest of each reference map.

The labels are training polygons, of which some overrun a contact and some are misnamed: see `referee.drawn`.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr
from sklearn.ensemble import RandomForestClassifier

from support import session

from ..tables import print_table
from .referee import cases, drawn

ACCURACY = ("Plain forest", "Ours, uncleaned", "Ours", "Our hold-out estimate")
CLEANING = ("Ours, uncleaned", "Weighted", "Ours", "Cut, with suggestions")
TITLES = {"Ours, uncleaned": "Uncleaned", "Ours": "Cut (default)"}  # in the table of the cleanings


def with_suggestions(cleaned, suspects, path):
    """The cut labels, and each suspect that was cut away under its suggested class."""
    shutil.copy(cleaned, path)
    store, queue = ogr.Open(path, True), ogr.Open(suspects)
    layer = store.GetLayer(0)
    kept = ogr.Geometry(ogr.wkbMultiPolygon)
    for each in layer:
        kept = kept.Union(each.GetGeometryRef())
    for suspect in queue.GetLayer(0):
        if suspect["suggested"] and not (cut := suspect.GetGeometryRef().Difference(kept)).IsEmpty():
            feature = ogr.Feature(layer.GetLayerDefn())
            feature["class"] = suspect["suggested"]
            feature.SetGeometry(ogr.ForceToMultiPolygon(cut))
            layer.CreateFeature(feature)
    return path


def measure(scene, name, seed, folder):
    from support.scene import run

    case = drawn.plant(scene, name, "training", seed)
    unit = np.full(case.label.max() + 1, -1)  # each class's number in the scene
    unit[case.label[~case.wrong]] = drawn.grid(scene)[case.row, case.col][~case.wrong]
    rest = (drawn.grid(case)[scene.row, scene.col] < 0) & np.isin(scene.label, unit)
    raster, labels = cases.write(case, folder)
    confidence, suspects, cut, weighted, mended, output = (
        str(folder / each)
        for each in ("check.tif", "suspects.gpkg", "cut.gpkg", "weighted.gpkg", "mended.gpkg", "map.tif")
    )

    def accuracy(classes):
        return np.mean((np.r_[unit, -2][classes] == scene.label)[rest])

    def classify(layer, **options):
        result = run("classify", INPUT=raster, LABELS=layer, CLASS_FIELD="class", OUTPUT=output, **options)
        names = gdal.Info(output, format="json")["bands"][0]["categories"]
        number = np.array([int(each.split()[1]) if each else -1 for each in names])
        return accuracy(number[gdal.Open(output).ReadAsArray()[scene.row, scene.col]]), result["ACCURACY"]

    run("check", INPUT=raster, LABELS=labels, CLASS_FIELD="class", OUTPUT=confidence, SUSPECTS=suspects)
    for mode, path in (("filter", cut), ("weight", weighted)):
        run("clean", LABELS=labels, CLASS_FIELD="class", CONFIDENCE=confidence, MODE=mode, OUTPUT=path)
    forest = RandomForestClassifier(100, random_state=0).fit(case.spectra, case.label)
    return {
        "Plain forest": accuracy(forest.predict(scene.spectra)),
        "Ours, uncleaned": classify(labels)[0],
        **dict(zip(("Ours", "Our hold-out estimate"), classify(cut))),
        "Weighted": classify(weighted, WEIGHT_FIELD="weight")[0],
        "Cut, with suggestions": classify(with_suggestions(cut, suspects, mended))[0],
    }


def main(data, scenes, seeds):
    session.start()
    found = defaultdict(list)
    for name in scenes:
        raster, reference, field = drawn.SCENES[name]
        scene = drawn.read_scene(data / raster, data / reference, field)
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                found[name].append(measure(scene, name, seed, Path(folder)))
    found["Mean"] = [run for runs in found.values() for run in runs]
    for table, columns, titles in (("map-accuracy", ACCURACY, {}), ("map-cleaning", CLEANING, TITLES)):
        rows = ([name, *(np.mean([run[each] for run in runs]) for each in columns)] for name, runs in found.items())
        print_table(table, ["Scene", *(titles.get(each, each) for each in columns)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenes", nargs="+", default=list(drawn.SCENES), choices=drawn.SCENES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    main(**vars(parser.parse_args()))
    session.leave(0)
