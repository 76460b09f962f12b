"""The dock follows the labels layer while it is edited."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsGeometry, QgsPointXY, QgsVectorLayer
from qgis.gui import QgsMapToolEdit
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication

from second_opinion.plugin.data.read.stack import Stack
from second_opinion.plugin.review.decisions import Fit
from support.dock import CORNER, WRONG_BOX, classes_at, wait
from support.files import TRANSFORM, box, point, ring


def shape(*place):
    return QgsGeometry.fromWkt(box(*place))


def sizes(dock):
    samples = dock.cursor.samples
    return dict(zip(samples.classes, samples.class_sizes.tolist()))


def fits(dock):
    return [each.fit for each in dock.cursor.history.decisions]


def listed(dock):
    queue = dock.cursor.queue
    return [len(queue.entry(slot).rows) for slot in queue.open]


def test_every_kind_of_edit_is_followed_without_reopening(dock):
    session, layer, given = dock.review.session, dock.labels, sizes(dock)
    steps = [
        (lambda: dock.draw(box(22, 11, 4, 2), "granite"), {"granite": 8}),
        (lambda: dock.edit(layer.changeGeometry, 1, shape(2, 2, 16, 9)), {"granite": 8, "basalt": 16}),
        (lambda: dock.edit(layer.changeAttributeValue, 3, 1, "tuff"), {"granite": 8, "basalt": -112, "tuff": 128}),
        (layer.undoStack().undo, {"granite": 8, "basalt": 16}),
        (lambda: dock.edit(layer.deleteFeature, 9), {"granite": 8, "basalt": 16, "shale": -128}),
        (layer.rollBack, {}),
        (lambda: layer.setSubsetString("fid != 5"), {"granite": -128}),
        (lambda: layer.setSubsetString(""), {}),
    ]
    for step, change in steps:
        step()
        dock.settle()
        assert sizes(dock) == {name: given.get(name, 0) + change.get(name, 0) for name in {*given, *change}}
        dock.press("n" * dock.cursor.picked)  # from the verdict on the edited label
        assert (dock.review.session, dock.pixels) == (session, WRONG_BOX)
        assert set(dock.review.model.legend.digits.values()) == set(sizes(dock))


def test_only_pixels_that_had_no_label_are_sampled(dock, monkeypatch):
    read, real = [], Stack.read_pixels
    monkeypatch.setattr(Stack, "read_pixels", lambda own, row, *more: read.append(len(row)) or real(own, row, *more))
    dock.edit(dock.labels.changeGeometry, 1, shape(2, 2, 16, 9))
    dock.follow()
    dock.press("n")
    dock.labels.beginEditCommand("Field calculator")
    for feature in dock.labels.getFeatures():
        dock.labels.changeAttributeValue(feature.id(), 1, feature["class"].upper() + " rock")
        QApplication.processEvents()
    dock.labels.endEditCommand()
    dock.settle()
    assert dock.labels.commitChanges()
    dock.settle()
    assert (read, set(sizes(dock))) == ([16], {"BASALT rock", "GRANITE rock", "SHALE rock"})
    assert "“SHALE rock”" in dock.page.card.reason.text()


def test_an_edited_suspect_is_withdrawn_at_once_and_scored_again(dock):
    dock.press("n")
    reason = dock.page.card.reason.text()
    dock.edit(dock.labels.changeGeometry, 2, shape(4, 14, 14, 8))
    dock.review.edit_reader.start()
    assert (dock.cursor.current, 12 in listed(dock), dock.page.card.banner.title) == (None, False, "Label edited")
    assert not dock.review.highlight.suspect[-1].isVisible()
    dock.press("ka1")
    dock.settle()
    assert (dock.pixels, dock.cursor.history.done) == ({pixel for pixel in CORNER if pixel[1] >= 4}, [])
    assert "granite" in dock.page.card.reason.text() != reason
    dock.edit(dock.labels.changeGeometry, 2, shape(7, 14, 11, 8))
    dock.settle()
    assert (len(dock.pixels), dock.page.card.banner.title) == (88, "Fits its class")
    dock.press("n")
    assert dock.pixels == WRONG_BOX
    dock.edit(lambda: all(dock.labels.changeAttributeValue(*each) for each in ((12, 1, "shale"), (1, 1, "tuff"))))
    dock.settle()
    assert (dock.cursor.current, "nothing in it is suspect" in dock.page.card.reason.text()) == (None, True)


def test_a_class_that_is_renamed_by_hand_points_to_the_way_that_keeps_decisions(dock):
    dock.press("aa")
    dock.edit(lambda: all(dock.labels.changeAttributeValue(fid, 1, "lava") for fid in (1, 2, 3, 4, 12)))
    dock.settle()
    assert "overrides 2 decisions" in dock.status and "choose Rename" in dock.status
    dock.labels.undoStack().undo()
    dock.settle()
    assert (fits(dock), dock.status) == ([Fit.FITS] * 2, "In force again: 2 decisions")


def test_what_a_decided_label_gains_is_not_called_the_whole_label(dock):
    dock.click_pixel(4, 4)
    dock.press("wwk")
    dock.edit(dock.labels.changeGeometry, 1, shape(2, 2, 16, 9))
    dock.settle()
    assert "Undecided part · 16 pixels" in dock.page.card.facts.text()


def test_a_locked_file_is_named_after_an_edit_and_the_decision_is_carried_over_later(dock):
    dock.press("na")
    with closing(sqlite3.connect(dock.review.session.file.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        dock.edit(dock.labels.changeGeometry, 2, shape(2, 14, 14, 8))
        dock.settle()
        assert dock.page.card.banner.title == "Waiting for the labels" and "locked" in dock.page.card.reason.text()
    dock.press("g")
    dock.settle()
    assert (fits(dock), sizes(dock)["basalt"], listed(dock)) == ([Fit.FITS], 5 * 128 - 16, [128])


def test_an_overlap_goes_with_the_other_label(analyst, scene):
    analyst.find(scene.raster, scene.write_labels([*scene.features, (box(24, 4, 3, 2), "shale")]))
    assert "also labelled “granite”" in analyst.page.card.reason.text()
    analyst.edit(analyst.labels.deleteFeature, 5)
    analyst.review.edit_reader.start()
    assert analyst.cursor.current is None
    analyst.settle()
    assert "overlap" not in analyst.cursor.queue.items.column("kind")


def test_a_suspect_that_other_edits_have_cleared_says_so(dock):
    for fid in (9, 10, 11):
        dock.edit(dock.labels.changeAttributeValue, fid, 1, "basalt")
    dock.follow()
    assert "shale" not in dock.page.card.reason.text() + dock.page.card.other.name.text()


def test_edits_leave_the_map_the_tool_the_keyboard_and_a_half_typed_note(dock):
    dock.press(["m", *"half"])
    dock.canvas.setMapTool(tool := QgsMapToolEdit(dock.canvas))
    dock.canvas.setExtent(dock.raster.extent())
    dock.canvas.setFocus()
    extent = dock.canvas.extent()
    dock.draw(box(22, 11, 8, 2), "basalt")
    dock.settle()
    assert (16 in listed(dock), dock.page.bar.note.text()) == (True, "half")
    dock.edit(dock.labels.changeGeometry, 12, shape(42, 38, 15, 8))
    dock.settle()
    assert len(dock.pixels) == 120
    assert (dock.canvas.extent(), dock.canvas.mapTool(), dock.canvas.hasFocus()) == (extent, tool, True)


def test_the_selection_and_the_history_survive_an_edit_and_a_save_that_renumbers(analyst, scene):
    gdal.VectorTranslate(path := scene.path(".shp"), scene.labels)
    analyst.find(scene.raster, path, "pwem", COUNT=9)
    analyst.press("kxz")
    analyst.review._select([2, 3])
    chosen = [entry.rows for entry in analyst.cursor.chosen]
    places = [(analyst.cursor.samples.row[rows].tolist(), analyst.cursor.samples.col[rows].tolist()) for rows in chosen]
    analyst.edit(analyst.labels.deleteFeature, 0)
    analyst.draw(box(22, 0, 4, 1), "granite")
    assert analyst.labels.commitChanges()
    analyst.settle()
    samples = analyst.cursor.samples
    assert [
        (samples.row[each.rows].tolist(), samples.col[each.rows].tolist()) for each in analyst.cursor.chosen
    ] == places
    assert len(analyst.page.queue.table.selectionModel().selectedRows()) == 2
    assert set(analyst.review.session.sampled.fid) == set(analyst.labels.allFeatureIds())
    analyst.press("y")
    assert (fits(analyst), np.count_nonzero(analyst.cursor.states.action)) == ([Fit.FITS] * 2, 2)


def test_a_decision_in_mid_reading_is_not_lost(dock):
    dock.draw(box(22, 11, 4, 2), "granite")
    dock.review.edit_reader.start()
    dock.press("a")
    dock.settle()
    assert (fits(dock), sizes(dock)["granite"], np.count_nonzero(dock.cursor.states.action)) == ([Fit.FITS], 520, 128)


@pytest.mark.parametrize("ending", [".gpkg", ".shp"])
def test_a_review_of_a_selection_takes_new_labels_and_ignores_later_selections(analyst, scene, ending):
    gdal.VectorTranslate(path := scene.path(ending), scene.labels)
    analyst.choose(scene.raster, path)
    fids = sorted(analyst.labels.allFeatureIds())
    analyst.labels.selectByIds(fids[2:8])
    analyst.start.selected_only.setChecked(True)
    analyst.find()
    analyst.labels.selectAll()
    analyst.draw(box(22, 11, 4, 2), "granite")
    analyst.edit(analyst.labels.deleteFeature, fids[0])
    analyst.edit(analyst.labels.changeGeometry, fids[-1], shape(42, 38, 3, 3))
    for save in (lambda: True, analyst.labels.commitChanges):
        assert save()
        analyst.settle()
        assert sizes(analyst) == {"basalt": 256, "granite": 520}


def test_with_no_label_left_it_waits_and_keeps_the_history(dock):
    dock.press("a")
    dock.edit(dock.labels.deleteFeatures, dock.labels.allFeatureIds())
    dock.settle()
    assert (dock.page.card.banner.title, listed(dock)) == ("Waiting for the labels", [])
    dock.labels.undoStack().undo()
    dock.settle()
    assert (dock.pixels, fits(dock)) == (CORNER, [Fit.FITS])


def test_a_review_waits_for_two_classes_and_then_starts_by_itself(analyst, scene):
    analyst.find(
        scene.raster,
        analyst.project.addMapLayer(QgsVectorLayer("Polygon?crs=EPSG:32633&field=class:string", "new", "memory")),
    )
    assert "holds no class" in analyst.controller.waiting.words.text()
    analyst.canvas.setMapTool(tool := QgsMapToolEdit(analyst.canvas))
    analyst.canvas.setFocus()
    analyst.draw(*scene.features[0])
    wait(lambda: "only the class “basalt”" in analyst.controller.waiting.words.text())
    analyst.draw(*scene.features[4])
    wait(lambda: analyst.review)
    assert (analyst.canvas.mapTool(), analyst.canvas.hasFocus(), analyst.controller.waiting) == (tool, True, None)
    for feature in [*scene.features[1:4], *scene.features[5:]]:
        analyst.draw(*feature)
        analyst.follow()
    analyst.settle()
    assert (sizes(analyst), 12 in listed(analyst)) == (dict.fromkeys(("basalt", "granite", "shale"), 512), True)


def test_a_band_that_did_not_vary_under_the_first_labels_comes_back(analyst, scene):
    scene.cube[0, :10] = 7
    analyst.find(scene.write_raster(scene.cube), scene.write_labels(scene.features[0:5:4]))
    assert analyst.review.session.source.band_count == 4
    for feature in scene.features[1:4]:
        analyst.draw(*feature)
    analyst.settle()
    assert len(analyst.page.evidence.plot.axis.x) == 5


def test_an_upsampled_image_is_still_judged_by_its_native_pixels(analyst, scene):
    fine = scene.write_raster(scene.cube.repeat(3, 1).repeat(3, 2), transform=(500_000, 10, 0, 5_000_000, 0, -10))
    analyst.find(fine, scene.write_labels(scene.features[:-1]))
    analyst.draw(*scene.features[-1])
    analyst.settle()
    samples = analyst.cursor.samples
    np.testing.assert_allclose(
        analyst.cursor.confidence, scene.detect("check", INPUT=fine).confidence[samples.row, samples.col]
    )


class TestCarryingOver:
    """The second basalt box has its wrong corner relabelled, and one pixel excluded."""

    @pytest.fixture
    def decided(self, dock):
        dock.press("na")
        dock.click_pixel(20, 10)
        dock.press("x")
        return dock

    def pull(self, dock, fid, old=(18, 22), new=(19, 24)):
        geometry = dock.labels.getFeature(fid).geometry()
        vertex = geometry.closestVertex(QgsPointXY(*gdal.ApplyGeoTransform(TRANSFORM, *old)))[1]
        geometry.moveVertex(*gdal.ApplyGeoTransform(TRANSFORM, *new), vertex)
        dock.edit(dock.labels.changeGeometry, fid, geometry)
        dock.settle()

    def result(self, export):
        path = export("labels", "out.gpkg")
        return [classes_at(path, *pixel) for pixel in ((3, 15), (10, 20), (17, 22))]

    @pytest.mark.parametrize("then", ["nothing", "undo", "rollBack", "save", "reopen"])
    def test_moving_a_vertex_keeps_the_decisions(self, decided, export, then):
        self.pull(decided, 2)
        layer = decided.labels
        {
            "undo": layer.undoStack().undo,
            "rollBack": layer.rollBack,
            "save": layer.commitChanges,
            "reopen": decided.find,
        }.get(then, str)()
        decided.settle()
        assert fits(decided) == [Fit.FITS] * 2
        assert self.result(export) == [["granite"], [], ["basalt"] * (then not in ("undo", "rollBack"))]

    def test_a_save_right_after_the_edit_keeps_them_for_the_algorithms(self, decided, scene):
        decided.edit(decided.labels.changeGeometry, 2, shape(2, 14, 17, 9))
        assert decided.labels.commitChanges()
        log = scene.detect(LABELS=decided.labels.source(), REVIEW=str(decided.review.session.file.path)).log
        assert "12 pixels relabelled, 0 confirmed and 1 left out" in log

    def test_one_whose_pixels_were_cut_off_is_listed_until_the_edit_is_undone(self, decided):
        decided.edit(decided.labels.changeGeometry, 2, shape(3, 14, 15, 8))
        decided.settle()
        assert (fits(decided), decided.page.finish.misfits.count()) == ([Fit.STALE, Fit.FITS], 1)
        assert "overrides 1 decision" in decided.status
        decided.labels.undoStack().undo()
        decided.settle()
        assert (fits(decided), decided.page.finish.misfits.count()) == ([Fit.FITS] * 2, 0)

    def test_one_that_was_overridden_does_not_come_back(self, decided, export):
        decided.click_pixel(20, 12)
        decided.press("wwk")
        decided.edit(decided.labels.changeGeometry, 2, shape(2, 14, 15, 8))
        decided.settle()
        assert self.result(export)[:2] == [["granite"], ["basalt"]]

    def test_a_whole_polygon_decision_does_not_spread_to_new_pixels(self, dock, export):
        dock.press("a")
        dock.edit(dock.labels.changeGeometry, 12, shape(42, 38, 16, 10))
        path = export("labels", "out.gpkg")
        assert (classes_at(path, 50, 45), classes_at(path, 50, 46)) == (["shale"], ["basalt"])

    def test_they_follow_a_split_but_not_a_label_that_is_drawn_in_its_place(self, decided):
        decided.edit(lambda: not decided.labels.splitFeatures([QgsPointXY(500_240, y) for y in (4_999_610, 4_999_310)]))
        decided.settle()
        assert (decided.labels.featureCount(), fits(decided)) == (13, [Fit.FITS] * 2)
        decided.labels.rollBack()
        decided.settle()
        decided.edit(decided.labels.deleteFeature, 2)
        decided.draw(box(2, 14, 17, 9), "basalt")
        decided.settle()
        assert fits(decided) == [Fit.STALE] * 2

    @pytest.mark.parametrize("saved", [False, True])
    def test_applied_ones_can_still_be_taken_back_after_a_piece_is_edited(self, decided, export, saved):
        decided.apply(saved)
        self.pull(decided, 2)
        assert (fits(decided), decided.apply(False)) == (
            [Fit.FITS] * 2,
            "The layer already agrees with your decisions.",
        )
        decided.press("zz", decided.page)
        decided.apply()
        pulled = QgsGeometry.fromWkt(f"POLYGON ({ring([(2, 14), (18, 14), (19, 24), (2, 22)])})")
        assert (decided.labels.featureCount(), decided.labels.getFeature(2).geometry().isGeosEqual(pulled)) == (
            12,
            True,
        )

    def test_one_made_after_an_apply_goes_to_its_piece(self, decided, export):
        decided.apply()
        decided.click_pixel(15, 3)
        decided.press("x", decided.page)
        decided.edit(decided.labels.changeGeometry, 13, shape(1, 13, 5, 4))
        decided.settle()
        assert fits(decided) == [Fit.PRESENT, Fit.PRESENT, Fit.FITS]
        assert self.result(export)[0] == []


class TestDrawing:
    def corners(self, dock, *corners):
        for col, row in corners:
            dock.click_pixel(row - 0.5, col - 0.5)
        dock.click_pixel(0, 0, button=Qt.MouseButton.RightButton)

    def test_one_key_redraws_the_label_and_returns_to_the_queue(self, dock):
        dock.press("ne")
        self.corners(dock, (7, 14), (18, 14), (18, 22), (7, 22))
        wait(dock.labels.isModified)
        dock.settle()
        assert (sizes(dock)["basalt"], dock.labels.featureCount(), dock.page.hasFocus()) == (640 - 40, 12, True)
        assert dock.cursor.current and not dock.pixels & CORNER
        dock.press("z")
        dock.settle()
        assert (sizes(dock)["basalt"], dock.status) == (640, "Undone: label redrawn")

    def test_escape_gives_up(self, dock):
        dock.press("e")
        dock.click_pixel(3, 3)
        QTest.keyClick(dock.canvas, Qt.Key.Key_Escape)
        wait(dock.page.hasFocus)
        dock.press("k")
        assert (dock.labels.isModified(), len(fits(dock))) == (False, 1)

    def test_a_point_is_placed_anew(self, analyst, scene):
        rows = [(point(20 * stripe + 8, row), name) for stripe, name in enumerate("abc") for row in range(0, 40, 2)]
        analyst.find(scene.raster, scene.write_labels([*rows, (point(30, 5), "a")]))
        analyst.press("e")
        analyst.click_pixel(5, 10)
        wait(analyst.labels.isModified)
        assert (analyst.labels.featureCount(), analyst.labels.getFeature(61).geometry().asPoint().x()) == (
            61,
            pytest.approx(500_315, abs=3),
        )

    def test_a_drawn_area_decides_only_the_label_on_show(self, dock, export):
        dock.press("nd")
        self.corners(dock, (0, 8), (7, 8), (7, 18), (0, 18))
        assert dock.pixels == {(row, col) for row in range(14, 18) for col in range(2, 7)}
        dock.press("a")
        path = export("labels", "out.gpkg")
        assert [classes_at(path, *pixel) for pixel in ((6, 17), (7, 17), (3, 9))] == [
            ["granite"],
            ["basalt"],
            ["basalt"],
        ]

    def test_elsewhere_it_takes_every_label_in_one_step(self, dock):
        dock.press("d")
        self.corners(dock, (16, 8), (24, 8), (24, 12), (16, 12))
        dock.press("x")
        (step,) = dock.cursor.history.done
        assert [(each.old, each.pixels) for each in step.decisions] == [("basalt", 4), ("granite", 4)]
