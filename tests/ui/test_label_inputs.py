"""The dock guesses the class field, and reads the labels as Processing does."""

import csv
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsCategorizedSymbolRenderer, QgsEditorWidgetSetup, QgsVectorLayer

from second_opinion.ui.start.guesses import guess_field
from support.files import box, point, read_features
from support.labels import folder, google_earth, in_degrees, painted, placemark, with_palette
from support.scene import BOXES, NAMES

ROCKS = [name for name in NAMES for _ in range(4)]
COUNTED = list(range(1, 13))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Classcode": [None] * 12, "Classname": ROCKS, "Classvalue": [n // 4 for n in range(12)]}, "Classname"),
        ({"class": [" "] * 12, "rock": ROCKS}, "rock"),
        ({"Name": [f"site {n}" for n in COUNTED], "rock": ROCKS}, "rock"),
        ({"sample_code": COUNTED, "area": [n // 2 + 0.5 for n in COUNTED], "geo": [n // 4 for n in COUNTED]}, "geo"),
        ({"author": ["me"] * 12, "note": ["wet", "dry"] + [None] * 10, "rock": ROCKS}, "rock"),
        ({"roi_id": [f"s{n}" for n in COUNTED], "class_id": COUNTED, "macroclass_id": [1, 2] * 6}, "macroclass_id"),
        ({"age": ["old", "young"] * 6, "unit": [f"unit {n}" for n in COUNTED]}, "unit"),
        ({"Name": [f"site {min(n, 11)}" for n in COUNTED], "Gestein": ROCKS}, "Gestein"),
        ({"label": [f"P{n}" for n in COUNTED], "geo": ROCKS}, "geo"),
        ({"created_user": ["a", "b"] * 6, "date": ["May", "June"] * 6, "geo": ROCKS}, "geo"),
        ({"sample_type": ["chip", "core"] * 6, "lith": ROCKS}, "lith"),
        ({"Id": [1, 2, 3] * 4}, "Id"),
        ({"Id": COUNTED, "OBJECTID": COUNTED, "class": [None] * 12}, ""),
        ({"label": list(range(300)), "rock": ROCKS * 25}, "rock"),
        ({"class": [None] * 2_100 + ROCKS, "site": list(range(2_112))}, "class"),
    ],
)
def test_the_guess_is_never_an_empty_field_or_an_id(scene, columns, expected):
    rows = [(point(0, 0), *values) for values in zip(*columns.values())]
    assert guess_field(QgsVectorLayer(scene.write_labels(rows, fields=tuple(columns)))) == expected


def test_the_units_of_a_large_dissolved_map_are_no_id(scene):
    rows = [(box(n, 0, 1, 1), "ab"[n % 2], f"unit {n}") for n in range(150)]
    assert guess_field(QgsVectorLayer(scene.write_labels(rows, fields=("era", "unit")))) == "unit"


@pytest.mark.parametrize(("coloured_by", "expected"), [("age", "age"), ("fid", "class")])
def test_the_field_that_colours_the_layer(scene, coloured_by, expected):
    rows = [(point(0, 0), rock, "ab"[n % 2]) for n, rock in enumerate(ROCKS)]
    layer = QgsVectorLayer(scene.write_labels(rows, fields=("class", "age")))
    layer.setRenderer(QgsCategorizedSymbolRenderer(coloured_by, []))
    assert guess_field(layer) == expected


def folders(scene):
    states = [(placemark(wkt, f"site {number}"), name) for number, (wkt, name) in enumerate(scene.features)]
    by_class = (folder(name, *(mark for mark, own in states if own == name)) for name in NAMES)
    return QgsVectorLayer(google_earth(scene, folder("training", *by_class)), "labels")


def earth_engine(scene):
    rows = [(number, name, in_degrees(wkt).ExportToJson()) for number, (wkt, name) in enumerate(scene.features)]
    with Path(path := scene.path(".csv")).open("w", newline="") as file:
        csv.writer(file).writerows([("system:index", "rock", ".geo"), *rows])
    return QgsVectorLayer(path, "labels")


def collections(scene):
    gdal.VectorTranslate(
        path := scene.path(".geojson"), scene.labels, dstSRS="EPSG:4326", geometryType="GEOMETRYCOLLECTION"
    )
    return QgsVectorLayer(path, "labels")


def value_mapped(scene):
    layer = QgsVectorLayer(scene.write_labels([(wkt, NAMES.index(name)) for wkt, name in scene.features]), "labels")
    layer.setEditorWidgetSetup(1, QgsEditorWidgetSetup("ValueMap", {"map": [{n: str(i)} for i, n in enumerate(NAMES)]}))
    return layer


def paletted(scene):
    layer = with_palette(scene.write_raster(painted((0, 1, 2), 255)), dict(enumerate(NAMES)))
    layer.setName("labels")
    return layer


@pytest.mark.parametrize("make", [folders, earth_engine, collections, value_mapped, paletted])
def test_the_dock_finds_and_reads_each_kind_by_itself(analyst, scene, make):
    analyst.add(scene.raster)
    analyst.project.addMapLayer(make(scene))
    analyst.start.follow_project(None)
    analyst.find()
    samples = analyst.cursor.samples
    assert dict(zip(samples.classes, samples.class_sizes)) == dict.fromkeys(NAMES, 512)
    assert analyst.page.finish.apply.isEnabled() == (make in (collections, value_mapped))


def test_the_dock_judges_each_native_pixel_once(analyst, scene):
    fine = scene.write_raster(scene.cube.repeat(3, 1).repeat(3, 2), transform=(500_000, 10, 0, 5_000_000, 0, -10))
    expected = scene.detect("check", INPUT=fine).confidence
    analyst.find(fine, scene.labels)
    samples = analyst.cursor.samples
    np.testing.assert_allclose(analyst.cursor.confidence, expected[samples.row, samples.col])
    assert len(analyst.pixels) == 12 * 9


@pytest.mark.parametrize(
    ("raster_west", "labels_west"), [(290, -70), (-70, 290), (179.996, 179.996), (179.996, -180.004)]
)
def test_decisions_in_another_longitude_convention(analyst, scene, export, raster_west, labels_west):
    def from_longitude(west):
        return west, 0.001, 0, -16.5, 0, -0.001

    raster = scene.write_raster(scene.cube, transform=from_longitude(raster_west), crs="EPSG:4326")
    rows = [(box(*place, from_longitude(labels_west)), name) for *place, name in BOXES]
    analyst.find(raster, scene.write_labels(rows, crs="EPSG:4326"))
    analyst.press("u")
    (unsure,) = read_features(export("unsure", "unsure.csv"))
    assert abs(float(unsure["longitude"])) <= 180
    analyst.review.commands.undo.trigger()
    analyst.press("a")
    corrected = str(export("labels", "corrected.gpkg"))
    assert "basalt: 500, granite: 524" in scene.detect(INPUT=raster, LABELS=corrected).log
    assert all(labels_west < each["geometry"].Centroid().GetX() < labels_west + 1 for each in read_features(corrected))
    analyst.page.finish.apply.click()
    analyst.settle()
    assert "basalt: 500, granite: 524" in scene.detect(INPUT=raster, LABELS=analyst.labels).log
    analyst.labels.rollBack()


@pytest.mark.parametrize("make", [folders, earth_engine, paletted, value_mapped])
def test_corrected_labels_of_each_kind_can_be_exported(analyst, scene, export, make):
    analyst.add(scene.raster)
    analyst.project.addMapLayer(make(scene))
    analyst.start.follow_project(None)
    field = analyst.start.settings.parameters["CLASS_FIELD"]
    analyst.find()
    analyst.press("a")
    corrected = str(export("labels", "corrected.gpkg"))
    assert "basalt: 500, granite: 524" in scene.detect(LABELS=corrected, CLASS_FIELD=field).log
