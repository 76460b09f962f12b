"""Labelling in the QGIS desktop with QGIS's own tools, from an empty layer, while the dock follows."""

import numpy as np
import pytest
from desktop.screen import Desktop, class_map, export
from osgeo import gdal
from qgis.core import Qgis

from second_opinion.plugin.core.datasets import glacier
from support import ROOT
from support.files import TRANSFORM, write_labels, write_raster
from support.scene import BOXES, HEIGHT, WIDTH, make_cube

SHOTS = ROOT / "build" / "screenshots" / Qgis.version().split("-")[0]


@pytest.fixture
def desktop(tmp_path):
    with Desktop(tmp_path, SHOTS, "1440x900") as desktop:
        yield desktop


def place(col, row):
    return f"on_map(*{gdal.ApplyGeoTransform(TRANSFORM, col, row)})"


def whole_image(desktop):
    desktop.ask("canvas.zoomToFullExtent()")
    desktop.wait("not canvas.isDrawing()")


def trace(desktop, *corners):
    for corner in corners:
        desktop.click(place(*corner))
    desktop.click(place(*corners[-1]), button=3)


def rectangle(col, row, width, height):
    return (col, row), (col + width, row), (col + width, row + height), (col, row + height)


def draw(desktop, *box, name):
    """With the Add Polygon tool, and its form."""
    trace(desktop, *rectangle(*box))
    fill_form(desktop, name)


def fill_form(desktop, name):
    desktop.wait("form()")
    desktop.click("centre(class_editor())")
    desktop.type(name)
    desktop.press("Return")
    desktop.wait("not form()")
    desktop.ask("window.activateWindow()")
    desktop.wait("window.isActiveWindow()")


def test_the_tutorials_polygon_over_the_glaciers_margin(desktop):
    """Its screenshot is the manual's picture."""
    desktop.start()
    desktop.click("centre(menu_button())")
    desktop.wait("bool(controller()) and controller().dock.start.isVisible()")
    desktop.click("centre(controller().dock.start.demo)")
    desktop.wait("settled()")
    desktop.press("a", "a")
    desktop.wait("decisions() == 2 and settled()")
    desktop.ask("(iface.setActiveLayer(labels()), hide_browser())")
    desktop.click("action('mActionToggleEditing')")
    desktop.click("action('mActionAddFeature')")

    scene = glacier()
    taken = np.zeros(scene.truth.shape, bool)
    for label in scene.labels:
        taken[label.row, label.col] = True
    spots = ((row, col, np.s_[row : row + 18, col : col + 22]) for row in range(60, 240) for col in range(278))
    row, col = next(
        (row, col) for row, col, at in spots if not taken[at].any() and 0.7 < np.mean(scene.truth[at] == "ice") < 0.75
    )
    desktop.ask(f"show_pixels({col - 30}, {row - 30}, {col + 52}, {row + 48})")
    corners = [f"on_pixel({col + x}, {row + y})" for x, y in ((2, 1), (17, 0), (22, 8), (19, 18), (5, 17), (0, 9))]
    for corner in corners:
        desktop.click(corner)
    desktop.click(corners[-1], button=3)
    fill_form(desktop, "ice")
    desktop.wait("bool(review().model.drawn) and settled()")
    title, name, _, fix = desktop.ask("verdict()")
    assert (title, name, fix) == ("Probably wrong", "ice", "Cut the outlined part out")
    assert np.mean(scene.truth[tuple(np.transpose(desktop.ask("shown()")["pixels"]))] == "rock") > 0.8
    desktop.shot("dock")
    desktop.press("q")
    desktop.wait("card() == 'Fits its class' and settled()")
    desktop.ask("labels().rollBack()")
    assert desktop.quit() == 0


def test_drawing_reshaping_and_reclassifying(desktop):
    image, labels = write_raster(desktop.home / "image.tif", make_cube()), desktop.home / "labels.gpkg"
    write_labels(desktop.home / "one.gpkg", [("POLYGON ((0 0, 1 0, 1 1, 0 0))", "none")])
    gdal.VectorTranslate(str(labels), str(desktop.home / "one.gpkg"), where="fid < 0", geometryType="POLYGON")
    desktop.start(image, labels)
    desktop.click("centre(menu_button())")
    desktop.wait("bool(controller()) and controller().dock.start.isVisible()")
    desktop.click("centre(controller().dock.start.find)")
    desktop.wait("bool(controller().waiting) and controller().waiting.isVisible()")
    desktop.shot("live-1-waiting")
    desktop.click("centre(controller().waiting.draw)")
    whole_image(desktop)
    extent = desktop.ask("canvas.extent().toString()")

    # The review starts by itself at the second class. Drawing just goes on, and the last box gets a wrong class.
    drawn = [BOXES[index] for index in (0, 4, 8, 1, 5, 9, 2, 6, 10)] + [(*BOXES[11][:4], "basalt")]
    for *box, name in drawn:
        draw(desktop, *box, name=name)
    desktop.wait("settled() and len(review().cursor.samples) == 1280")
    assert desktop.ask("verdict()") == ["Probably wrong", "basalt", 128, "Label it “shale”"]
    assert desktop.ask("canvas.extent().toString()") == extent
    assert desktop.ask("canvas.mapTool().action().objectName()") == "mActionAddFeature"
    assert {("basalt", 128), ("basalt", 12)} <= set(map(tuple, desktop.ask("queue()")))
    desktop.shot("live-2-drawn")

    # One key gives it the suggested class, and QGIS's own Undo takes that back.
    desktop.press("q")
    desktop.wait("settled() and ('basalt', 128) not in queue()")
    assert desktop.ask("verdict()") == ["Fits its class", "shale", 128, ""]
    desktop.press("ctrl+z")
    desktop.wait("settled() and ('basalt', 128) in queue()")

    # A polygon runs over a contact. The same key cuts off the part that differs, also in the middle of the next one.
    draw(desktop, 8, 38, 16, 8, name="basalt")
    desktop.wait("settled() and len(review().cursor.samples) == 1408")
    assert desktop.ask("verdict()") == ["Probably wrong", "basalt", 32, "Cut the outlined part out"]
    desktop.shot("live-2-part")
    first, *others = rectangle(*BOXES[7][:4])
    desktop.click(place(*first))
    desktop.press("q")
    desktop.wait("settled() and len(review().cursor.samples) == 1376")
    assert desktop.ask("verdict()") == ["Fits its class", "basalt", 96, ""]

    # That next one has a typo, which the same key mends.
    trace(desktop, *others)
    fill_form(desktop, "granit")
    desktop.wait("card() == 'Possible typo' and settled()")
    desktop.shot("live-2-typo")
    desktop.press("q")
    desktop.wait("settled() and 'granit' not in review().model.legend.names")
    assert desktop.ask("verdict()") == ["Fits its class", "granite", 128, ""]
    assert desktop.ask("canvas.extent().toString()") == extent

    # The wrong box gets its class in QGIS's own form, and leaves the queue.
    desktop.click("action('mActionSelectFeatures')")
    desktop.click(place(50, 42))
    desktop.wait("labels().selectedFeatureCount() == 1")
    desktop.ask(
        "QTimer.singleShot(0, lambda: iface.openFeatureForm(labels(), labels().selectedFeatures()[0], False, True))"
    )
    desktop.wait("form()")
    desktop.click("centre(class_editor())")
    desktop.press("ctrl+a")
    desktop.type("shale")
    desktop.press("Return")
    desktop.wait("not form()")
    desktop.ask("(window.activateWindow(), labels().removeSelection())")
    desktop.wait("window.isActiveWindow() and settled() and ('basalt', 128) not in queue()")
    assert desktop.ask("verdict()") == ["Fits its class", "shale", 128, ""]

    # The wrong corner is relabelled. That decision outlives a reshaping of the far side of its polygon.
    desktop.click("action_of(review().commands.inspect)")
    desktop.click(place(3.5, 15.5))
    desktop.wait("card() == 'Probably wrong'")
    desktop.press("w", "a")
    desktop.wait("decisions() == 1 and settled()")
    whole_image(desktop)
    desktop.press("shift+e")
    desktop.wait("canvas.mapTool().action() is window.findChild(QAction, 'mActionReshapeFeatures')")
    desktop.shot("live-3-reshape")
    trace(desktop, (14, 13), (14, 23))
    desktop.wait("settled() and len(review().cursor.samples) == 1472 and page().hasFocus()")
    assert desktop.ask("(review().session.misfits, labels().selectedFeatureCount())") == [[], 0]

    # One key redraws a label. Another draws the area of a decision.
    whole_image(desktop)
    desktop.click(place(30.5, 5.5))
    desktop.wait("review().cursor.picked and shown()['given'] == 'granite'")
    desktop.press("e")
    desktop.wait("bool(review().layer_actions.redraw.tool)")
    trace(desktop, *rectangle(22, 2, 10, 10))
    desktop.wait("settled() and len(review().cursor.samples) == 1444 and page().hasFocus()")
    whole_image(desktop)
    desktop.press("d")
    desktop.wait("canvas.hasFocus()")
    trace(desktop, *rectangle(40, 12, 6, 5))
    desktop.wait("review().cursor.picked and len(shown()['pixels']) == 12")
    desktop.press("x")
    desktop.wait("decisions() == 2 and settled()")
    desktop.click(place(4.5, 42.5))
    desktop.wait("card() == 'Unlabelled pixel' and settled()")
    assert desktop.ask("page().card.given.name.text()") == "basalt"
    desktop.shot("live-4-unlabelled")

    desktop.click("action('mActionSaveLayerEdits')")
    desktop.wait("not labels().isModified() and settled()")
    assert desktop.ask("(decisions(), review().session.misfits, min(review().session.sampled.fid.tolist()))") == [
        2,
        [],
        1,
    ]
    desktop.click("tab('Finish')")
    export(desktop, "labels")
    desktop.shot("live-6-exported")
    desktop.ask("labels().rollBack()")
    assert desktop.quit() == 0

    expected = np.full((HEIGHT, WIDTH), "", object)
    for col, row, width, height, name in (BOXES[index] for index in range(len(BOXES)) if index not in (3, 4)):
        expected[row : row + height, col : col + width] = name
    expected[2:12, 22:32], expected[14:22, 14:18] = "granite", ""
    expected[38:46, 8:20] = "basalt"
    assert np.array_equal(class_map(labels, image), expected)
    expected[14:17, 2:6], expected[14:17, 42:46] = "granite", ""
    assert np.array_equal(class_map(desktop.home / "labels_class_corrected.gpkg", image), expected)
