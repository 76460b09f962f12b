import sqlite3
from contextlib import closing

import numpy as np
import pytest
from qgis.core import QgsCategorizedSymbolRenderer, QgsCoordinateReferenceSystem, QgsFillSymbol, QgsRendererCategory
from qgis.gui import QgsMapToolEdit
from qgis.PyQt.QtCore import QEvent, QItemSelectionModel, Qt
from qgis.PyQt.QtGui import QKeyEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QLabel

from second_opinion.plugin.layers.geometry import from_wkb
from support.dock import CORNER, WRONG_BOX, wait
from support.files import box

CONTROL = Qt.KeyboardModifier.ControlModifier


def saved(dock):
    return [(each.action.value, each.old, each.new, each.pixels) for each in dock.review.session.file.read().decisions]


def test_the_first_suspect_is_told_in_words_and_outlined_on_the_map(dock):
    card = dock.page.card
    assert (card.given.name.text(), card.other.name.text(), dock.pixels) == ("basalt", "shale", WRONG_BOX)
    assert "128 pixels" in card.facts.text()
    assert "shale" in card.reason.text()
    outline = dock.review.highlight.suspect[-1].asGeometry()
    assert outline.area() == 128 * 900
    assert dock.canvas.extent().contains(outline.boundingBox().buffered(90))


@pytest.mark.parametrize(
    ("key", "decision"),
    [
        ("k", ("keep", "basalt", "", 128)),
        ("a", ("relabel", "basalt", "shale", 128)),
        ("2", ("relabel", "basalt", "granite", 128)),
        ("1", ("keep", "basalt", "", 128)),
        ("x", ("exclude", "basalt", "", 128)),
        ("u", ("unsure", "basalt", "", 128)),
    ],
)
def test_one_key_saves_a_decision_and_moves_on(dock, key, decision):
    dock.press(key)
    assert (saved(dock), dock.pixels) == ([decision], CORNER)
    assert dock.status.startswith("Saved")


def test_undo_and_redo_reach_the_file_and_return_to_the_item(dock):
    dock.press("zyax")
    dock.press("z")
    assert (len(saved(dock)), dock.pixels) == (1, CORNER)
    QTest.keyClick(dock.page, "z", CONTROL)
    assert (saved(dock), dock.pixels) == ([], WRONG_BOX)
    dock.press("y")
    assert (saved(dock), dock.pixels) == ([("relabel", "basalt", "shale", 128)], CORNER)
    dock.press("ky")
    assert [action for action, *_ in saved(dock)] == ["relabel", "keep"]


def test_keep_takes_back_a_relabelling(dock):
    dock.press("ap")
    assert (dock.page.card.banner.title, dock.page.card.other.name.text()) == ("✓ Relabelled", "shale")
    dock.press("kp")
    assert saved(dock)[-1] == ("relabel", "shale", "basalt", 128)
    assert dock.page.card.banner.title == "✓ Kept"
    assert dock.page.progress.findings.found == [0]


def test_a_held_key_decides_once(dock):
    for repeat in (False, True, True):
        event = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_K, Qt.KeyboardModifier.NoModifier, "k", repeat)
        QApplication.sendEvent(dock.page, event)
    assert len(saved(dock)) == 1


def test_keys_work_on_the_map_but_not_while_digitising_or_hidden(dock):
    dock.press("k", dock.canvas)
    QTest.keyClick(dock.canvas, "z", CONTROL)
    assert len(saved(dock)) == 1
    tool = QgsMapToolEdit(dock.canvas)
    dock.canvas.setMapTool(tool)
    dock.press("k", dock.canvas)
    dock.controller.dock.close()
    dock.canvas.unsetMapTool(tool)
    dock.press("k", dock.canvas)
    assert len(saved(dock)) == 1
    assert not dock.review.highlight.suspect[-1].isVisible()
    assert not set(dock.review.commands.by_key) & set("STR")


def test_the_scope_is_a_pixel_the_item_or_the_polygon(dock):
    dock.press("nww")
    (first,) = dock.pixels
    dock.press("x")
    assert len(dock.pixels) == 1
    assert first not in dock.pixels
    dock.press("wa")
    dock.click_pixel(20, 10)
    dock.press("wwk")
    assert saved(dock) == [
        ("exclude", "basalt", "", 1),
        ("relabel", "basalt", "granite", 11),
        ("keep", "basalt", "", 117),
    ]


def test_a_whole_polygon_is_saved_as_it_was_drawn(analyst, scene):
    drawn = box(42.2, 38.3, 15.7, 7.6)
    analyst.find(scene.raster, scene.write_labels([*scene.features[:-1], (drawn, "basalt")]))
    analyst.press("a")
    geometry = from_wkb(analyst.review.session.file.read().decisions[0].geometry)
    assert geometry.isGeosEqual(geometry.fromWkt(drawn))


def test_several_rows_are_one_step_and_each_takes_its_own_suggestion(dock):
    table = dock.page.queue.table
    flags = QItemSelectionModel.SelectionFlag
    table.selectionModel().setCurrentIndex(table.model().index(1, 0), flags.Select | flags.Rows)
    assert dock.page.position.text() == "2 selected"
    dock.press("a", table)
    assert saved(dock) == [("relabel", "basalt", "shale", 128), ("relabel", "basalt", "granite", 12)]
    dock.press("z")
    assert saved(dock) == []


def test_a_click_inspects_a_pixel_and_control_adds_more(dock, scene):
    dock.click_pixel(4, 25)
    assert (dock.pixels, dock.page.card.given.name.text()) == ({(4, 25)}, "granite")
    np.testing.assert_array_equal(dock.page.evidence.plot.envelopes[-1][1], scene.cube[:, 4, 25])
    dock.press("a")
    assert "None is suggested" in dock.status
    dock.click_pixel(5, 25, CONTROL)
    dock.press("x")
    assert saved(dock) == [("exclude", "granite", "", 1)] * 2
    dock.click_pixel(0, 45)
    assert (dock.page.card.banner.title, dock.page.card.given.name.text()) == ("Unlabelled pixel", "shale")
    np.testing.assert_array_equal(dock.page.evidence.plot.envelopes[-1][1], scene.cube[:, 0, 45])
    dock.press("kx1")
    assert len(saved(dock)) == 2
    dock.press("n")
    assert dock.pixels == WRONG_BOX


def test_the_class_list_searches_and_takes_a_new_name(dock):
    for typed in ("RAN", "wet  <b>&shale", "Wet <b>&Shale"):
        dock.click_pixel(3 + len(saved(dock)), 5)
        dock.press("c", dock.page)
        dock.press([*typed, Qt.Key.Key_Return], dock.review.picker.search)
    assert [new for _, _, new, _ in saved(dock)] == ["granite", "wet <b>&shale", "wet <b>&shale"]
    assert dock.review.model.legend.digits["4"] == dock.page.card.other.name.text() == "wet <b>&shale"
    labels = dock.page.findChildren(QLabel) + dock.controller.dock.status.findChildren(QLabel)
    assert {each.textFormat() for each in labels if "<b>" in each.text()} == {Qt.TextFormat.PlainText}
    assert not [each for each in labels if "<b>" in each.toolTip()]


def test_a_note_goes_with_the_next_decision_or_onto_one_that_is_made(dock):
    dock.press(["m", *"kink band 2", Qt.Key.Key_Return, "u", "k", "p"])
    file = dock.review.session.file
    assert [each.note for each in file.read().decisions] == ["kink band 2", ""]
    dock.review.cursor.go(1)
    dock.press(["m", *"fresh", Qt.Key.Key_Return])
    assert (file.read().decisions[-1].note, saved(dock)[-1]) == ("fresh", ("keep", "basalt", "", 12))
    assert len(dock.page.progress.findings.found) == 2


def test_the_queue_filters_and_goes_pixel_by_pixel(dock):
    model = dock.page.queue.model
    dock.arrange("Kind > Part of a polygon", "Pixel by pixel", "State > To do")
    assert model.rowCount() == 12
    dock.press("aak")
    assert model.rowCount() == 9
    dock.arrange("State > Relabelled")
    assert [model.index(row, 3).data() for row in range(model.rowCount())] == ["✓ granite"] * 2
    dock.arrange("Class > shale")
    assert (model.rowCount(), dock.cursor.current) == (0, None)
    assert "filter" in dock.page.card.reason.text()


@pytest.mark.parametrize("algorithm", ["pwem", "requery"])
def test_each_batch_is_scored_again_and_nothing_is_asked_twice(analyst, scene, algorithm):
    analyst.find(scene.raster, scene.labels, algorithm, COUNT=5, BATCH=5)
    analyst.page.progress.batch.setValue(3)
    asked = []
    for key in "kuxkuxkuxkux":
        asked += analyst.pixels
        analyst.press(key)
        showing = analyst.cursor.current and analyst.pixels
        analyst.settle()
        assert not showing or analyst.pixels == showing
    assert len(set(asked)) == len(asked) == 12


def test_scoring_again_lowers_the_estimate_of_what_remains(dock):
    before = dock.page.progress.findings.expected
    dock.press("aag")
    dock.settle()
    findings = dock.page.progress.findings
    assert (findings.found, before > 100, findings.expected < 10) == ([128, 12], True, True)
    dock.page.tabs.setCurrentWidget(dock.page.progress)
    assert "2 errors (140 pixels) found in 2 inspections" in dock.page.progress.words.text()


def test_a_locked_file_gives_a_message_and_nothing_moves(dock):
    with closing(sqlite3.connect(dock.review.session.file.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        dock.press("a")
    assert dock.status.startswith("The decision was not saved")
    assert (dock.pixels, dock.cursor.history.done, saved(dock)) == (WRONG_BOX, [], [])
    dock.press("a")
    assert dock.status.startswith("Saved")


def test_colours_follow_the_style_and_the_map_shows_the_pixels_under_the_labels(dock):
    colours = {"basalt": "#102030", "granite": "#ff8080", "shale": "#008040"}
    groups = [QgsRendererCategory(name, QgsFillSymbol.createSimple({"color": colours[name]}), name) for name in colours]
    dock.labels.setRenderer(QgsCategorizedSymbolRenderer("class", groups))
    wait(lambda: {name: dock.review.model.legend.colour(name).name() for name in colours} == colours)
    dock.canvas.setLayers([dock.labels, dock.raster])

    def middle_of_the_map():
        dock.canvas.refresh()
        drawn = []
        dock.canvas.mapCanvasRefreshed.connect(lambda: drawn.append(True))
        wait(lambda: drawn)
        picture = dock.canvas.grab().toImage()
        return picture.pixelColor(picture.rect().center()).name()

    assert middle_of_the_map() != colours["basalt"]
    dock.press("l")
    assert middle_of_the_map() == colours["basalt"]
    dock.press("l")
    dock.controller.dock.close()
    assert dock.canvas.layerStyleOverrides() == {}


def test_the_chips_show_the_suspect_and_both_classes(dock):
    evidence = dock.page.evidence
    assert [view.chip.caption for view in evidence.chips[:3]] == ["Suspect", "basalt", "shale"]
    images = [evidence.reader.image(view.chip.square) for view in evidence.chips[:3]]
    suspect, basalt, shale = (image.pixelColor(image.rect().center()).green() for image in images)
    assert abs(suspect - shale) < 80 < shale - basalt
    first = evidence.chips[1].chip.square
    evidence.chips[1].click()
    assert evidence.chips[1].chip.square != first


def test_the_spectrum_has_wavelengths_gaps_zoom_and_a_continuum(analyst, scene):
    def stamp(image):
        for number in range(1, 6):
            image.GetRasterBand(number).SetMetadataItem("wavelength", str(500 * number))

    analyst.find(scene.write_raster(scene.cube, edit=stamp), scene.labels, BANDS="1-3, 5")
    plot = analyst.page.evidence.plot
    assert (plot.axis.x.tolist(), plot.axis.stretch.tolist()) == ([500, 1000, 1500, 2500], [0, 0, 0, 1])
    analyst.press("v")
    plot.grab()
    start, end = plot.rect().center(), plot.rect().center()
    start.setX(1)
    end.setX(plot.width() * 3 // 4)
    QTest.mousePress(plot, Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseRelease(plot, Qt.MouseButton.LeftButton, pos=end)
    assert plot.envelopes[-1][1] == pytest.approx([1, 120 / 160, 1], abs=0.06)
    QTest.mouseDClick(plot, Qt.MouseButton.LeftButton)
    assert len(plot.axis.x) == 4


def test_the_map_may_be_in_another_crs(dock):
    dock.canvas.setDestinationCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
    dock.press("n")
    assert dock.canvas.extent().contains(dock.review.highlight.suspect[-1].asGeometry().boundingBox())
    assert dock.canvas.center().x() == pytest.approx(15, abs=0.01)
    QTest.mouseClick(dock.canvas.viewport(), Qt.MouseButton.LeftButton)
    assert dock.cursor.picked
    assert dock.pixels < CORNER


def test_the_dock_fits_a_small_screen(dock):
    dock.window.resize(800, 600)
    wait(lambda: dock.page.tabs.currentWidget() is dock.page.evidence)
    minimum = dock.controller.dock.minimumSizeHint()
    assert (minimum.width() <= 320, minimum.height() <= 600) == (True, True)


def test_new_scores_wait_for_a_multiple_selection_and_a_huge_one_is_refused(analyst, scene):
    analyst.find(scene.raster, scene.labels, "pwem", COUNT=1200)
    table = analyst.page.queue.table
    table.selectAll()
    assert ("at most 1,000" in analyst.status, len(analyst.cursor.chosen)) == (True, 1)
    assert len(table.selectionModel().selectedRows()) == 1
    QTest.keyClick(table, Qt.Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    analyst.press("g", table)
    analyst.settle()
    assert len(table.selectionModel().selectedRows()) == len(analyst.cursor.chosen) == 2
    analyst.press("x", table)
    assert [action for action, *_ in saved(analyst)] == ["exclude"] * 2
