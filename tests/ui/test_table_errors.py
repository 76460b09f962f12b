"""Errors of the table in the queue, and the renaming and moving that decisions survive."""

import pytest
from osgeo import gdal
from qgis.core import QgsGeometry, QgsVectorLayer
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication, QComboBox, QDoubleSpinBox

from second_opinion.plugin.layers.review.table_errors import is_misspelling
from second_opinion.plugin.review.decisions import Fit
from support.dock import WRONG_BOX, classes_at
from support.files import box
from support.scene import NAMES, run


def swapped(wkt):
    geometry = QgsGeometry.fromWkt(wkt)
    geometry.get().swapXy()
    return geometry.asWkt()


def contents(layer):
    return [(each.geometry().asWkt(), each.attributes()) for each in layer.getFeatures()]


@pytest.mark.parametrize(
    ("rare", "usual", "expected"),
    [
        ("forrest", "forest", True),
        ("granit", "granite", True),
        ("basatl", "basalt", True),
        ("Formacao Sopa-Brumadinho", "Formação Sopa Brumadinho", True),
        ("sand stone", "sandstone", True),
        ("silt", "salt", False),
        ("dolomite", "dolerite", False),
        ("Member A", "Member B", False),
        ("unit 11", "unit 12", False),
        ("Qal12a", "Qal13a", False),
        ("unit 1.1", "unit 11", False),
        ("Zone XVII", "Zone XVIII", False),
    ],
)
def test_misspellings(plugin, rare, usual, expected):
    assert is_misspelling(rare, usual) == expected


@pytest.mark.parametrize(
    ("spoil", "title"),
    [
        (lambda wkt: (wkt, "grannite", 9), "Possible typo"),
        (lambda wkt: (wkt, None, None), "Empty class"),
        (lambda wkt: (swapped(wkt), "granite", 2), "Swapped coordinates"),
    ],
)
def test_one_key_mends_it_as_one_step(analyst, scene, spoil, title):
    rows = [(*row, NAMES.index(row[1]) + 1) for row in scene.features]
    right = contents(QgsVectorLayer(scene.write_labels(rows, fields=("class", "code"))))
    rows[5] = spoil(rows[5][0])
    analyst.find(scene.raster, scene.write_labels(rows, fields=("class", "code")))
    spoilt = contents(analyst.labels)
    assert analyst.page.card.banner.title == title
    assert analyst.canvas.extent().contains(QgsGeometry.fromWkt(scene.features[5][0]).boundingBox())
    analyst.press("aa")  # the second comes too soon
    analyst.settle()
    assert (contents(analyst.labels), analyst.labels.undoStack().count(), len(analyst.pixels)) == (right, 1, 12)
    analyst.press("z")
    analyst.settle()
    assert (contents(analyst.labels), len(analyst.cursor.queue.leading)) == (spoilt, 1)
    analyst.press("y")
    assert contents(analyst.labels) == right


def test_one_that_is_kept_is_not_asked_again_until_that_is_undone(analyst, scene):
    analyst.find(scene.raster, scene.write_labels([*scene.features, (box(22, 11, 4, 2), "granites")]))
    analyst.press("k")
    analyst.find()
    assert (analyst.cursor.queue.leading, analyst.labels.isEditable()) == ([], False)
    assert "Applied" not in scene.detect(REVIEW=str(analyst.review.session.file.path)).log
    analyst.press("z")
    assert analyst.page.card.banner.title == "Possible typo"


def test_a_typo_that_is_made_while_drawing_joins_the_queue(dock):
    dock.draw(box(22, 11, 4, 2), "granit")
    dock.settle()
    assert (dock.page.card.banner.title, dock.status) == ("Possible typo", "Added to the queue: possible typo")
    dock.press("n")
    assert dock.pixels == WRONG_BOX
    dock.press("p")
    assert (dock.page.card.given.name.text(), dock.page.card.other.name.text()) == ("granit", "granite")


def test_a_layer_that_is_all_swapped_is_mended_from_the_message(analyst, scene):
    analyst.find(scene.raster, scene.write_labels([(swapped(wkt), name) for wkt, name in scene.features]))
    assert "X and Y were swapped" in analyst.status
    analyst.controller.dock.status.button.click()
    analyst.settle()
    assert len(analyst.pixels) == 12


def answer(dock, action, kind, fill):
    def accept():
        dialog = QApplication.activeModalWidget()
        fill(*dialog.findChildren(kind))
        dialog.accept()

    QTimer.singleShot(0, accept)
    action.trigger()
    dock.settle()
    dock.window.activateWindow()


def rename(dock, old, new):
    answer(
        dock,
        dock.review.commands.rename,
        QComboBox,
        lambda one, two: (one.setCurrentText(old), two.setCurrentText(new)),
    )


def move(dock, east, north):
    answer(dock, dock.review.commands.move, QDoubleSpinBox, lambda one, two: (one.setValue(east), two.setValue(north)))


def cleaned(dock, scene, layer):
    given = {"LABELS": layer, "CLASS_FIELD": "class", "REVIEW": str(dock.review.session.file.path)}
    return run("clean", **given, OUTPUT=scene.path(".gpkg"))["OUTPUT"]


@pytest.mark.parametrize("applied", [False, True])
@pytest.mark.parametrize("then", ["save", "undo", "kill"])
def test_decisions_survive_a_renaming(dock, scene, labels, applied, then):
    dock.press("aa")
    if applied:
        dock.apply()
    rename(dock, "basalt", "lava")
    rename(dock, "granite", "basalt")
    dock.click_pixel(4, 4)
    dock.review.picker.chosen.emit("basalt")
    assert [each.fit for each in dock.cursor.history.decisions] == [Fit.FITS] * 3
    for _ in range(2 * (then == "undo")):
        dock.labels.undoStack().undo()
    assert then != "save" or dock.labels.commitChanges()
    result = cleaned(dock, scene, QgsVectorLayer(labels) if then == "kill" else dock.labels)
    one, two = ("lava", "basalt") if then == "save" else ("basalt", "granite")
    assert [classes_at(result, *pixel) for pixel in ((50, 40), (3, 15), (4, 4), (9, 20))] == [
        ["shale"],
        [two],
        [two],
        [one],
    ]
    if applied and then == "save":
        dock.settle()
        dock.press("zzz", dock.page)
        dock.apply()
        assert classes_at(dock.labels, 50, 40) + classes_at(dock.labels, 3, 15) == ["lava"] * 2


@pytest.mark.parametrize(
    ("new", "reason", "suggests"),
    [("slate", "more like “slate” than “basalt”", True), ("basalt", "before “shale” was merged into “basalt”", False)],
)
def test_a_suspect_that_comes_back_after_a_renaming_has_the_new_name(dock, new, reason, suggests):
    dock.press("k")
    rename(dock, "shale", new)
    assert dock.labels.commitChanges()
    dock.settle()
    dock.press("z", dock.page)
    assert reason in dock.page.card.reason.text()
    assert (dock.pixels, dock.review.commands.accept.isEnabled()) == (WRONG_BOX, suggests)


def test_a_merge_does_not_spread_a_decision(dock, export):
    dock.press("na")
    dock.click_pixel(20, 10)
    dock.press("wwx")
    rename(dock, "granite", "basalt")
    path = export("labels", "out.gpkg")
    assert (classes_at(path, 3, 15), classes_at(path, 10, 20)) == (["basalt"], [])


def test_nor_does_a_renaming_to_a_class_that_only_decisions_have(dock, export):
    dock.press("n")
    dock.review.picker.chosen.emit("tuff")
    dock.click_pixel(20, 10)
    dock.press("wwx")
    rename(dock, "basalt", "tuff")
    path = export("labels", "out.gpkg")
    assert (classes_at(path, 3, 15), classes_at(path, 10, 20)) == (["tuff"], [])


def test_a_class_that_only_decisions_have_is_renamed_by_a_decision(dock, export):
    dock.review.picker.chosen.emit("slate")
    rename(dock, "slate", "schist")
    assert (classes_at(export("labels", "out.gpkg"), 50, 40), dock.labels.isEditable()) == (["schist"], False)


def test_a_filter_or_a_number_field_is_a_reason_to_refuse(analyst, scene):
    analyst.find(scene.raster, scene.write_labels([(wkt, NAMES.index(name)) for wkt, name in scene.features]))
    rename(analyst, "1", "granite")
    assert "holds numbers" in analyst.status
    analyst.labels.setSubsetString("fid > 1")
    move(analyst, 30, 0)
    assert ("Clear the filter" in analyst.status, analyst.labels.isModified()) == (True, False)


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326"])
@pytest.mark.parametrize("applied", [False, True])
def test_decisions_survive_a_move(analyst, scene, labels, export, crs, applied):
    gdal.VectorTranslate(path := scene.path(".gpkg"), labels, dstSRS=crs)
    analyst.find(scene.raster, path)
    analyst.press("aa")
    if applied:
        analyst.apply()

    def result():
        gdal.VectorTranslate(back := scene.path(".gpkg"), str(export("labels", "out.gpkg")), dstSRS="EPSG:32633")
        assert [each.fit for each in analyst.cursor.history.decisions] == [Fit.FITS] * 2
        return [classes_at(back, *pixel) for pixel in ((42, 40), (58, 40), (2, 15), (5, 15), (6, 15))]

    move(analyst, 30, 0)
    # The polygon's decision goes with it. The corner's stays on its pixels.
    assert result() == [[], ["shale"], [], ["granite"], ["basalt"]]
    analyst.press("z", analyst.page)
    assert result() == [["shale"], [], ["granite"], ["granite"], ["basalt"]]
