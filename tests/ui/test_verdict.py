"""The verdict on a label that was just drawn, the classes that a pixel is like, the tiers, and a shifted layer."""

import re
from dataclasses import replace

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsCoordinateTransform, QgsGeometry, QgsPointXY
from qgis.gui import QgsMapToolEdit
from qgis.PyQt.QtCore import Qt

from second_opinion.plugin.core.detectors.check import check_label
from second_opinion.plugin.core.enums import Support
from second_opinion.plugin.review import verdict
from support.dock import CORNER, WRONG_BOX, classes_at, wait
from support.files import TRANSFORM, box, point

IN_BASALT, ACROSS_THE_CONTACT = box(3, 34, 10, 3), box(8, 34, 16, 3)  # granite begins at column 20


@pytest.fixture
def drawing(dock):
    dock.canvas.setMapTool(tool := QgsMapToolEdit(dock.canvas))
    dock.canvas.setExtent(dock.raster.extent())
    dock.canvas.setFocus()
    extent = dock.canvas.extent()
    yield dock
    assert (dock.canvas.extent(), dock.canvas.mapTool(), dock.canvas.hasFocus()) == (extent, tool, True)


def card(dock):
    card = dock.page.card
    return card.banner.title, card.given.name.text(), dock.page.fix.shown_title


def outlined(dock, wkt):
    shape, wanted = dock.review.highlight.suspect[-1].asGeometry(), QgsGeometry.fromWkt(wkt)
    return shape.symDifference(wanted).area() < 1e-3 * wanted.area()


@pytest.mark.parametrize(
    ("wkt", "name", "expected", "outline"),
    [
        (IN_BASALT, "basalt", ("Fits its class", "basalt", ""), IN_BASALT),
        (IN_BASALT, "shale", ("Probably wrong", "shale", "Label it “basalt”"), IN_BASALT),
        (ACROSS_THE_CONTACT, "basalt", ("Probably wrong", "basalt", "Cut the outlined part out"), box(20, 34, 4, 3)),
    ],
)
def test_it_comes_before_the_layer_is_read_and_holds_afterwards(drawing, wkt, name, expected, outline):
    count = len(drawing.cursor.samples)
    drawing.draw(wkt, name)
    wait(lambda: drawing.review.model.drawn)
    assert len(drawing.cursor.samples) == count
    for stage in (str, drawing.follow, drawing.settle):
        stage()
        assert (card(drawing), outlined(drawing, outline)) == (expected, True)


@pytest.mark.parametrize("at_once", [True, False])
def test_one_key_gives_the_class_in_the_layer_and_undo_takes_it_back(drawing, at_once):
    drawing.draw(IN_BASALT, "shale")
    wait(lambda: drawing.review.model.drawn) if at_once else drawing.settle()
    drawing.press("kxa1q")  # while drawing, all keys but Q are QGIS's
    drawing.settle()
    assert (classes_at(drawing.labels, 5, 35), drawing.cursor.history.done) == (["basalt"], [])
    assert card(drawing) == ("Fits its class", "basalt", "")
    drawing.labels.undoStack().undo()
    drawing.settle()
    assert card(drawing)[:2] == ("Probably wrong", "shale")


def test_one_key_cuts_out_the_part_that_differs(drawing):
    drawing.draw(ACROSS_THE_CONTACT, "basalt")
    drawing.settle()
    drawing.press("q")
    drawing.settle()
    assert [classes_at(drawing.labels, col, 35) for col in (8, 19, 20, 23)] == [["basalt"], ["basalt"], [], []]
    assert (card(drawing)[0], outlined(drawing, box(8, 34, 12, 3))) == ("Fits its class", True)


def test_the_other_parts_of_a_feature_keep_their_class(drawing):
    parts = [QgsGeometry.fromWkt(each) for each in (IN_BASALT, box(44, 34, 4, 3))]
    drawing.draw(QgsGeometry.collectGeometry(parts).asWkt(), "shale")
    drawing.settle()
    drawing.press("q")
    (decision,) = drawing.cursor.history.decisions
    assert (decision.new, decision.pixels, classes_at(drawing.labels, 45, 35)) == ("basalt", 30, ["shale"])


@pytest.mark.parametrize(("name", "title"), [(None, "Empty class"), ("bassalt", "Possible typo")])
def test_one_key_mends_an_empty_or_misspelt_class(drawing, name, title):
    drawing.draw(IN_BASALT, name)
    drawing.settle()
    assert card(drawing)[::2] == (title, "Label it “basalt”")
    drawing.press("q")
    drawing.settle()
    assert (classes_at(drawing.labels, 5, 35), card(drawing)[0]) == (["basalt"], "Fits its class")


def test_a_new_class_waits_for_the_scores_and_is_not_called_right(drawing):
    drawing.draw(IN_BASALT, "tuff")
    drawing.follow()
    assert card(drawing)[0] == "Not yet scored"
    drawing.settle()
    assert card(drawing)[0] in ("Cannot tell", "Worth a glance", "Probably wrong")


def test_the_only_label_of_a_class_cannot_support_itself(analyst, scene):
    analyst.find(scene.raster, scene.write_labels(scene.features[:8]))
    analyst.draw(box(41, 1, 18, 40), "shale")
    analyst.settle()
    assert (card(analyst)[0], "No other label" in analyst.page.card.reason.text()) == ("Cannot tell", True)
    analyst.draw(box(42, 43, 16, 4), "shale")
    analyst.settle()
    assert card(analyst)[0] == "Fits its class"


def test_scores_that_include_a_label_do_not_overrule_a_doubt_about_it(drawing, monkeypatch):
    def undecided(*arguments):
        scores = check_label(*arguments)
        return replace(scores, support=np.full_like(scores.support, Support.CANNOT_TELL))

    monkeypatch.setattr(verdict, "check_label", undecided)
    drawing.draw(IN_BASALT, "basalt")
    drawing.settle()
    assert (set(drawing.cursor.support[drawing.cursor.drawn]), card(drawing)[0]) == ({Support.SUPPORTED}, "Cannot tell")


def test_a_label_off_the_raster_or_deleted_again_leaves_no_verdict(drawing):
    drawing.draw(box(100, 100, 3, 3), "basalt")
    drawing.settle()
    assert card(drawing)[0] == "Label not used"
    drawing.draw(IN_BASALT, "shale")
    wait(lambda: drawing.review.model.drawn)
    drawing.labels.undoStack().undo()
    drawing.settle()
    assert (drawing.review.model.fix, 30 in drawing.cursor.queue.items.sizes) == (None, False)


def test_n_returns_to_the_place_in_the_queue(dock):
    dock.press("n")
    dock.draw(IN_BASALT, "basalt")
    dock.settle()
    dock.press("n")
    assert dock.pixels == CORNER


def test_a_cut_that_would_split_a_single_part_feature_is_a_decision(analyst, scene):
    gdal.VectorTranslate(path := scene.path(".gpkg"), scene.labels, geometryType="POLYGON")
    scene.cube[:, 34:37, 8:11] = scene.cube[:, 34:37, 28:31]
    analyst.find(scene.write_raster(scene.cube), path)
    analyst.draw(box(1, 34, 17, 3), "basalt")
    analyst.settle()
    analyst.press("q")
    (decision,) = analyst.cursor.history.decisions
    assert (decision.action.value, decision.pixels, analyst.labels.undoStack().count()) == ("exclude", 9, 1)


@pytest.mark.parametrize("ending", [".shp", ".gpkg"])
def test_an_invalid_polygon_in_another_crs_is_cut_and_saved(analyst, scene, ending):
    gdal.VectorTranslate(path := scene.path(ending), scene.labels, dstSRS="EPSG:4326", geometryType="MULTIPOLYGON")
    analyst.find(scene.raster, path)
    corners = [(1, 34), (6, 38), (24, 38), (24, 34), (6, 34), (1, 38), (1, 34)]  # its left end is twisted
    shape = QgsGeometry.fromMultiPolygonXY([[[QgsPointXY(*gdal.ApplyGeoTransform(TRANSFORM, *xy)) for xy in corners]]])
    shape.transform(QgsCoordinateTransform(analyst.raster.crs(), analyst.labels.crs(), analyst.project))
    analyst.draw(shape.asWkt(), "basalt")
    analyst.settle()
    count = len(analyst.cursor.samples)
    analyst.press("q")
    assert analyst.labels.commitChanges()
    analyst.settle()
    assert (count - len(analyst.cursor.samples), analyst.cursor.history.done) == (16, [])


def test_shapes_that_are_tiny_or_partly_off_the_raster_masked_or_without_data(analyst, scene):
    scene.cube[:, 34:37, :8] = np.nan
    mask = analyst.add(scene.write_labels([(box(40, 33, 20, 2), "cloud")]))
    analyst.find(scene.write_raster(scene.cube), scene.labels, MASK=mask.id())
    for wkt, name, pixels in [
        (box(30.1, 35.1, 0.2, 0.2), "granite", 1),
        (IN_BASALT, "basalt", 15),
        (box(54, 34, 20, 3), "shale", 12),
    ]:
        analyst.draw(wkt, name)
        analyst.follow()
        assert (len(analyst.cursor.drawn), card(analyst)[0]) == (pixels, "Fits its class")


def test_a_point(analyst, scene):
    names = ("basalt", "granite", "shale")
    spots = [(col, row) for col in range(4, 60, 6) for row in range(4, 46, 6)]
    analyst.find(scene.raster, scene.write_labels([(point(*each), names[each[0] // 20]) for each in spots]))
    analyst.draw(point(31, 25), "shale")
    wait(lambda: analyst.review.model.drawn)
    assert card(analyst) == ("Probably wrong", "shale", "Label it “granite”")


def test_an_upsampled_image(analyst, scene):
    fine = scene.write_raster(scene.cube.repeat(3, 1).repeat(3, 2), transform=(500_000, 10, 0, 5_000_000, 0, -10))
    analyst.find(fine, scene.labels)
    analyst.draw(ACROSS_THE_CONTACT, "basalt")
    wait(lambda: analyst.review.model.drawn)
    assert outlined(analyst, box(20, 34, 4, 3))


def test_a_method_that_keeps_no_model_answers_when_it_has_scored_again(analyst, scene):
    analyst.find(scene.raster, scene.labels, "pwem")
    analyst.draw(IN_BASALT, "shale")
    analyst.follow()
    assert card(analyst)[0] == "Not yet scored"
    analyst.settle()
    assert card(analyst)[0] in ("Probably wrong", "Worth a glance")


def test_classes_that_the_imagery_cannot_separate_are_never_called_right(analyst, scene):
    names = ["basalt", "andesite", "andesite", "basalt"]
    twins = [(wkt, name) for (wkt, _), name in zip(scene.features, names)]
    analyst.find(scene.raster, scene.write_labels([*twins, *scene.features[4:]]))
    analyst.click_pixel(30, 10)
    banner = analyst.page.card.banner
    assert (banner.title, "%" in banner.detail) == ("Cannot tell", False)
    analyst.click_pixel(30, 30)
    assert banner.title == "Fits its class"
    analyst.page.tabs.setCurrentWidget(analyst.page.progress)
    share = re.search(r"cannot tell whether (\d+)%", analyst.page.progress.words.text())
    assert 20 < int(share[1]) <= 33  # the two classes have a third of the pixels


def test_the_class_that_a_reason_names_is_the_one_compared_and_offered_first(drawing, monkeypatch):
    def faint(*arguments):
        scores = check_label(*arguments)
        other = scores.model.samples.classes.index("granite")
        return replace(scores, suspects=[replace(scores.suspects[0], suggested=None, probable=False, rival=other)])

    monkeypatch.setattr(verdict, "check_label", faint)
    drawing.draw(IN_BASALT, "shale")
    drawing.follow()
    assert card(drawing) == ("Worth a glance", "shale", "Choose its class…")
    assert drawing.page.card.other.name.text() == "granite"
    drawing.press("q")
    drawing.press([Qt.Key.Key_Return], drawing.review.picker.search)
    drawing.window.activateWindow()  # as a window manager would
    drawing.settle()
    assert (classes_at(drawing.labels, 5, 35), drawing.cursor.history.done) == (["granite"], [])


def test_a_clicked_pixel_says_which_classes_it_is_like(analyst, scene):
    scene.cube[:, 35, 50] = scene.cube[:, 35, 50][::-1] * 3
    analyst.find(scene.write_raster(scene.cube), scene.labels)
    for pixel, words in {
        (35, 30): "most like “granite”",
        (30, 50): "most like “shale”",
        (15, 3): "most like “granite”",
        (35, 50): "like no labelled class",
    }.items():
        analyst.click_pixel(*pixel)
        assert words in analyst.page.card.reason.text()


def test_the_queue_counts_and_filters_its_tiers(dock):
    assert dock.page.queue.tiers.accessibleName().startswith("2 probably wrong, ")
    dock.arrange("Doubt > Probably wrong")
    assert (len(dock.cursor.queue.shown), dock.pixels) == (2, WRONG_BOX)
    dock.press("a", dock.page)
    assert dock.page.queue.tiers.accessibleName().startswith("1 probably wrong, ")
    dock.arrange("Doubt > Worth a glance")
    assert dock.page.card.banner.title != "Probably wrong"


@pytest.fixture
def shifted(analyst, scene):
    rng = np.random.default_rng(0)
    units = rng.integers(3, size=(8, 10))
    spectra = scene.cube[:, 0, ::20].T
    cube = spectra[np.kron(units, np.ones((12, 12), int))].transpose(2, 0, 1)
    cube = (cube + rng.normal(0, 0.1 * spectra.std(), cube.shape)).astype(np.float32)
    labels = [(box(12 * col + 3, 12 * row - 2, 12, 12), "abc"[unit]) for (row, col), unit in np.ndenumerate(units)]
    analyst.find(scene.write_raster(cube), scene.write_labels(labels))


def test_a_shifted_layer_that_is_left_gives_the_suspects_that_the_move_would_mend(analyst, shifted):
    def suspect_pixels():
        analyst.settle()
        return sum(len(analyst.cursor.queue.entry(slot).rows) for slot in analyst.cursor.queue.open)

    samples, hidden = analyst.cursor.samples, suspect_pixels()
    analyst.press("k")
    shown = suspect_pixels()
    assert hidden < 0.02 * len(samples) < 0.15 * len(samples) < shown
    analyst.find()
    assert (suspect_pixels(), analyst.cursor.queue.leading) == (shown, [])
    analyst.press("z")
    assert (suspect_pixels(), analyst.page.card.banner.title) == (hidden, "Shifted layer")


def test_a_layer_that_is_moved_by_hand_cannot_be_moved_again_before_it_is_scored(analyst, shifted):
    layer = analyst.labels
    analyst.edit(lambda: not any(layer.translateFeature(each.id(), -90, -60) for each in layer.getFeatures()))
    analyst.review.edit_reader.catch_up()
    analyst.press("a")
    assert (analyst.cursor.queue.leading, layer.undoStack().count()) == ([], 1)


def test_a_shifted_layer_leads_the_queue_and_one_step_moves_it(analyst, shifted):
    before = analyst.labels.extent()
    assert analyst.page.card.banner.title == "Shifted layer"
    assert "90 m west and 60 m south" in analyst.page.card.reason.text()
    analyst.press("a")
    analyst.settle()
    first = analyst.labels.getFeature(1).geometry()
    assert first.symDifference(QgsGeometry.fromWkt(box(0, 0, 12, 12))).area() == 0
    assert (analyst.cursor.queue.leading, analyst.labels.undoStack().count()) == ([], 1)
    analyst.press("z")
    analyst.settle()
    assert (analyst.labels.getFeature(1).geometry().boundingBox().xMinimum(), len(analyst.cursor.queue.leading)) == (
        before.xMinimum(),
        1,
    )
