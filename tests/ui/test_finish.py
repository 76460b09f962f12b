import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QDesktopServices

from support.files import box, point, read_features, read_raster
from support.scene import NAMES, run

AS_GIVEN = {"basalt": 5 * 128, "granite": 4 * 128, "shale": 3 * 128}
CORRECTED = {"basalt": 4 * 128 - 12 - 1, "granite": 4 * 128 + 12, "shale": 4 * 128}


def pixels_by_class(shapes):
    areas = Counter()
    for name, area in shapes:
        areas[name] += area / 900
    return dict(areas)


def in_layer(layer):
    return pixels_by_class((each["class"], each.geometry().area()) for each in layer.getFeatures())


def in_file(path):
    return pixels_by_class((each["class"], each["geometry"].GetArea()) for each in read_features(path))


def correct(dock):
    dock.press("aa")
    for key, pixel in {"x": (4, 4), "k": (28, 4), "u": (28, 30)}.items():
        dock.click_pixel(*pixel)
        dock.press(key)


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", "out.geojson"])
def test_the_corrected_labels_are_split_only_where_they_changed(dock, export, labels, name):
    correct(dock)
    path = export("labels", name)
    assert (in_file(path), len(read_features(path))) == (CORRECTED, 13)
    assert dock.status == f"Exported “{name}”. 3 features changed."
    assert (in_file(labels), dock.labels.isEditable()) == (AS_GIVEN, False)


def test_apply_is_one_step_in_the_edit_buffer(dock, labels):
    correct(dock)
    dock.page.finish.apply.click()
    dock.settle()
    assert (in_layer(dock.labels), in_file(labels)) == (CORRECTED, AS_GIVEN)
    dock.labels.undoStack().undo()
    assert in_layer(dock.labels) == AS_GIVEN
    dock.labels.undoStack().redo()
    assert dock.labels.commitChanges()
    assert in_file(labels) == CORRECTED
    dock.page.finish.apply.click()
    dock.settle()
    assert dock.status == "The layer already agrees with your decisions."
    dock.find()
    assert dock.page.progress.findings.found == [128, 12, 1, 0, 0]


def test_labels_in_another_crs_keep_their_shape(analyst, scene, labels, export):
    degrees = scene.path(".gpkg")
    gdal.VectorTranslate(degrees, labels, dstSRS="EPSG:4326")
    analyst.find(scene.raster, degrees)
    analyst.press("a")
    before, after = read_features(degrees), read_features(export("labels", "out.gpkg"))
    assert [each["class"] for each in after] == [name for _, name in scene.features]
    assert [each["geometry"].GetArea() for each in after] == [each["geometry"].GetArea() for each in before]


def test_points_are_relabelled_and_dropped(analyst, scene, export):
    rows = [(point(20 * stripe + 8, row), stripe) for stripe in range(3) for row in range(0, 40, 2)]
    analyst.find(scene.raster, scene.write_labels(rows))
    analyst.click_pixel(0, 8)
    analyst.press("x")
    analyst.click_pixel(2, 8)
    analyst.press("c")
    analyst.press([*"shadow", Qt.Key.Key_Return], analyst.review.picker.search)
    assert Counter(each["class"] for each in read_features(export("labels", "out.gpkg"))) == {0: 18, 1: 20, 2: 20, 3: 1}
    assert "“shadow” has the code 3" in analyst.status


def test_a_name_too_long_for_its_field_is_never_cut_short(analyst, scene, export):
    narrow = scene.path(".shp")
    gdal.VectorTranslate(narrow, scene.labels, layerCreationOptions=["RESIZE=YES"])
    analyst.find(scene.raster, narrow)
    analyst.press("c")
    analyst.press([*"hornblende granite", Qt.Key.Key_Return], analyst.review.picker.search)
    analyst.page.finish.apply.click()
    analyst.settle()
    assert ("too long" in analyst.status, analyst.labels.isModified()) == (True, False)
    assert in_file(export("labels", "out.shp"))["hornblende granite"] == 12


def test_the_log_has_who_when_old_new_and_an_inert_note(dock, export):
    dock.press(["m", *"=1+1", Qt.Key.Key_Return, *"akzx"])
    with export("log", "log.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [[each[name] for name in ("action", "old_class", "new_class", "note")] for each in rows] == [
        ["relabel", "basalt", "shale", "'=1+1"],
        ["exclude", "basalt", "", ""],
    ]
    assert all(each["who"] and each["when"].endswith("Z") for each in rows)


@pytest.mark.parametrize("ending", [".gpkg", ".gpx", ".kml", ".csv"])
def test_what_is_still_unsure_becomes_points(dock, export, ending):
    assert not export("unsure", f"none{ending}").exists()
    dock.press(["u", "m", *"ask", Qt.Key.Key_Return, "u"])
    dock.click_pixel(40, 50)
    dock.press("wk")
    (mark,) = read_features(export("unsure", f"field{ending}"))
    assert [each for each in mark.values() if str(each).startswith("ask")]
    expected = (15.0015, 45.1493) if ending in (".gpx", ".kml") else (500_120, 4_999_535)
    assert mark["geometry"].GetPoint_2D() == pytest.approx(expected, abs=1e-4)


def test_no_export_replaces_the_labels_or_the_review(dock, export, labels):
    dock.press("a")
    export("labels", Path(labels).name)
    assert "is also an input" in dock.status
    export("log", dock.review.session.file.path.name)
    assert "holds review decisions" in dock.status
    assert (in_file(labels), len(dock.review.session.file.read().decisions)) == (AS_GIVEN, 1)


def test_an_overlap_is_settled_by_one_key(analyst, scene, export):
    analyst.find(scene.raster, scene.write_labels([*scene.features, (box(24, 4, 3, 2), "shale")]))
    assert "Overlap" in analyst.page.card.facts.text()
    analyst.press("xg")
    analyst.settle()
    assert list(analyst.cursor.queue.items.column("kind")).count("overlap") == 1
    assert in_file(export("labels", "out.gpkg")) == dict.fromkeys(("basalt", "granite", "shale"), 4 * 128)


def test_clean_reads_the_docks_file_and_agrees_with_the_export(dock, scene, labels):
    correct(dock)
    review = str(dock.review.session.file.path)
    cleaned = run("clean", LABELS=labels, CLASS_FIELD="class", REVIEW=review, OUTPUT=scene.path(".gpkg"))
    assert in_file(cleaned["OUTPUT"]) == CORRECTED


def test_an_exported_layer_joins_the_project_once_and_above_the_labels(dock, export):
    correct(dock)
    dock.labels.renderer().symbol().setColor(QColor("#123456"))
    for _ in range(2):
        export("labels", "out.gpkg")
    export("unsure", "field.gpx")
    export("log", "log.csv")
    names = [each.name() for each in dock.project.layerTreeRoot().findLayers()]
    (layer,), (points,) = map(dock.project.mapLayersByName, ("out", "field"))
    assert names == ["out", "field", "layer", "layer"]
    assert (in_layer(layer), layer.renderer().symbol().color().name()) == (CORRECTED, "#123456")
    assert points.featureCount() == 1


def test_make_the_map_loads_it_and_compares_it_with_that_before_the_review(dock, export, scene, labels, monkeypatch):
    dock.press("aa")
    for _ in range(2):
        path = export("map", "map.tif")
    (layer,), finish, opened = dock.project.mapLayersByName("map"), dock.page.finish, []
    assert [each.label for each in layer.renderer().classes()] == list(NAMES)
    assert np.bincount(read_raster(path)[0].astype(int).ravel()).tolist() == [0, 948, 972, 960]
    before, after = map(
        float, re.search(r"([\d.]+)% before the review, and ([\d.]+)%", finish.accuracy.text()).groups()
    )
    assert before < after == 100
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    finish.report.click()
    assert "Before and after the review" in Path(opened[0].toLocalFile()).read_text("utf-8")

    inputs = {"INPUT": scene.raster, "LABELS": labels, "CLASS_FIELD": "class", "OUTPUT": scene.path(".tif")}
    assert finish.accuracy.text() in run("classify", **inputs, REVIEW=str(dock.review.session.file.path)).log


def test_the_maps_report_replaces_no_unrelated_file(dock, export, tmp_path):
    (tmp_path / "map_report.html").write_text("mine")
    export("map", "map.tif")
    assert (tmp_path / "map_report.html").read_text() == "mine"
    assert "before the review" not in dock.page.finish.accuracy.text()
    assert len(list(tmp_path.glob("map_report*.html"))) == 2
