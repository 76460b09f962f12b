"""The suggested sites in the dock, from two polygons a class and with no suspects."""

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsGeometry, QgsVectorLayer
from qgis.PyQt.QtCore import QPoint, Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QFileDialog

from second_opinion.plugin.core.errors import SecondOpinionError
from support.dock import classes_at, wait
from support.files import TRANSFORM, box, point, read_features
from support.scene import HEIGHT, NAMES, run

PLACES = [(20 * stripe + 6, row, stripe) for stripe in range(3) for row in (4, 38)]
FEW = [(box(col, row, 5, 5), NAMES[stripe]) for col, row, stripe in PLACES]


def begin(analyst, scene, labels=FEW, **options):
    analyst.find(scene.raster, scene.write_labels(labels, **options) if isinstance(labels, list) else labels)
    analyst.page.tabs.setCurrentWidget(analyst.page.queue)
    analyst.page.sites.count.setValue(4)
    return find_sites(analyst)


def find_sites(analyst):
    analyst.press("j")
    wait(lambda: not analyst.review.model.sites.searching)
    return analyst.review.model.sites


def places(sites):
    return [(each.site.col, each.site.row) for each in sites.sites]


def states(sites):
    return [each.state.value for each in sites.sites]


def true_key(sites):
    return str(sites.current.site.col // 20 + 1)


def test_the_dock_goes_to_the_same_sites_as_the_algorithm(analyst, scene):
    sites = begin(analyst, scene)
    inputs = {"INPUT": scene.raster, "LABELS": analyst.labels.source(), "CLASS_FIELD": "class", "COUNT": 4}
    expected = read_features(run("suggest", **inputs, OUTPUT=scene.path(".gpkg"))["OUTPUT"])
    assert not len(analyst.cursor.queue.open) and analyst.page.tabs.currentWidget() is analyst.page.sites
    for each in expected:
        centre = QgsGeometry.fromWkt(each["geometry"].ExportToWkt())
        assert analyst.page.card.reason.text().startswith(each["reason"])
        assert analyst.page.position.text() == f"Site {each['rank']} of 4 · 4 to do"
        assert analyst.review.highlight.suspect[0].asGeometry().contains(centre)
        assert analyst.canvas.extent().contains(centre.asPoint())
        analyst.press("n")
    assert sites.current.rank == 1 and not analyst.labels.isEditable()


@pytest.mark.parametrize("patient", [True, False])
def test_one_key_labels_each_site_and_the_next_round_lies_elsewhere(analyst, scene, patient):
    sites = begin(analyst, scene)
    first = places(sites)
    for _ in first:
        analyst.press(true_key(sites))
        if patient:
            analyst.settle()
    analyst.settle()
    assert [classes_at(analyst.labels, *each) for each in first] == [[NAMES[col // 20]] for col, _ in first]
    assert analyst.page.card.banner.title == "Round finished" and "labelled 4 sites" in analyst.page.card.reason.text()
    assert analyst.labels.commitChanges() and QgsVectorLayer(analyst.labels.source()).featureCount() == 10
    analyst.settle()
    assert all(not classes_at(analyst.labels, *each) for each in places(find_sites(analyst))) and len(sites.open) == 4


def test_labels_and_skips_are_undone_and_redone_in_their_order(analyst, scene):
    sites = begin(analyst, scene)
    steps = [
        ("1", ["labelled", "to do", "to do"], 2, 7),
        ("x", ["labelled", "skipped", "to do"], 3, 7),
        ("z", ["labelled", "to do", "to do"], 2, 7),
        ("z", ["to do", "to do", "to do"], 1, 6),
        ("y", ["labelled", "to do", "to do"], 2, 7),
        ("y", ["labelled", "skipped", "to do"], 3, 7),
    ]
    for key, expected, rank, count in steps:
        analyst.press(key)
        analyst.settle()
        assert (states(sites)[:3], sites.current.rank, analyst.labels.featureCount()) == (expected, rank, count)
    analyst.labels.rollBack()
    analyst.settle()
    assert states(sites)[:2] == ["to do", "skipped"] and sites.current.rank == 1


def test_a_skip_is_remembered_by_the_review_file(analyst, scene):
    skipped = np.array(places(begin(analyst, scene)))
    analyst.press("xxxx")
    review = str(analyst.review.session.file.path)
    analyst.review.commands.leave.trigger()
    wait(lambda: analyst.review is None)
    analyst.find()
    again = np.array(places(find_sites(analyst)))
    inputs = {"INPUT": scene.raster, "LABELS": analyst.labels.source(), "CLASS_FIELD": "class", "REVIEW": review}
    found = read_features(run("suggest", **inputs, COUNT=10, OUTPUT=scene.path(".gpkg"))["OUTPUT"])
    assert np.linalg.norm(skipped[:, None] - again, axis=2).min() >= 5
    assert [each["geometry"].GetPoint_2D() for each in found] == [
        tuple(QgsGeometry.fromWkt(point(*each)).asPoint()) for each in again
    ]


def test_an_outline_of_ones_own_takes_the_class_that_is_given_next(analyst, scene):
    sites = begin(analyst, scene)
    site, grid = sites.current.site, analyst.review.session.sampled.stacks[0].grid
    analyst.press("e")
    corners = [(0, 0), (2, 0), (2, 1), (0, 1), (0, 1)]
    for number, (across, down) in enumerate(corners):
        at = analyst.canvas.getCoordinateTransform().transform(*grid.to_map(site.col + across, site.row + down))
        button = Qt.MouseButton.RightButton if number == 4 else Qt.MouseButton.LeftButton
        QTest.mouseClick(analyst.canvas.viewport(), button, pos=QPoint(round(at.x()), round(at.y())))
    wait(lambda: sites.current.is_drawn)
    assert analyst.labels.featureCount() == 6
    analyst.press("2")
    analyst.settle()
    (added,) = analyst.labels.editBuffer().addedFeatures().values()
    assert added["class"] == "granite" and added.geometry().area() == pytest.approx(2 * 30 * 30, rel=0.2)
    assert sites.current.rank == 2


def test_an_outline_that_reaches_into_another_label_is_not_taken_for_that_one(analyst, scene):
    sites = begin(analyst, scene)
    first = sites.current
    with pytest.raises(SecondOpinionError, match="already has a label"):
        sites.reshape(first, QgsGeometry.fromWkt(box(7, 5, 2, 2)))
    sites.reshape(first, QgsGeometry.fromWkt(box(7, 5, 5, 4)))
    analyst.press("2")
    analyst.settle()
    assert first.given == "granite"
    analyst.press("z")
    analyst.settle()
    assert (sites.current, first.state.value) == (first, "to do")


def test_a_label_drawn_with_qgis_gets_its_verdict_and_settles_the_site(analyst, scene):
    sites = begin(analyst, scene)
    col, row = places(sites)[0]
    analyst.draw(box(col, row, 2, 2), NAMES[col // 20])
    analyst.settle()
    assert states(sites)[0] == "labelled" and analyst.review.model.drawn is not None
    analyst.press("n")
    assert sites.current.rank == 2


def test_a_site_may_be_the_first_of_a_new_class(analyst, scene):
    first = places(begin(analyst, scene))[0]
    analyst.press("c")
    QTest.keyClicks(analyst.review.picker.search, "tuff")
    QTest.keyClick(analyst.review.picker.search, Qt.Key.Key_Return)
    analyst.settle()
    assert classes_at(analyst.labels, *first) == ["tuff"] and analyst.review.model.sites.current.rank == 2


def test_a_field_of_numbers_refuses_a_name_and_takes_a_number(analyst, scene):
    sites = begin(analyst, scene, [(wkt, NAMES.index(name) + 1) for wkt, name in FEW])
    analyst.review.picker.chosen.emit("tuff")
    assert "holds numbers" in analyst.status and sites.current.rank == 1 and analyst.labels.featureCount() == 6
    analyst.press("3")
    assert classes_at(analyst.labels, *places(sites)[0]) == [3]


@pytest.mark.parametrize("form", ["POINT", "LINESTRING", "MULTIPOLYGON"])
def test_a_new_label_has_the_layers_own_geometry_crs_and_code(analyst, scene, form):
    shapes = {
        "POINT": lambda col, row: QgsGeometry.fromWkt(point(col, row)),
        "LINESTRING": lambda col, row: QgsGeometry.fromPolylineXY(
            QgsGeometry.fromWkt(box(col, row, 4, 4)).asPolygon()[0]
        ),
        "MULTIPOLYGON": lambda col, row: QgsGeometry.collectGeometry([QgsGeometry.fromWkt(box(col, row, 4, 4))]),
    }
    rows = [(shapes[form](col, row).asWkt(), NAMES[stripe], 10 + stripe) for col, row, stripe in PLACES]
    in_degrees = scene.path(".gpkg")
    gdal.VectorTranslate(in_degrees, scene.write_labels(rows, fields=("class", "code")), dstSRS="EPSG:4326")
    sites = begin(analyst, scene, in_degrees)
    analyst.press("2")
    analyst.settle()
    assert analyst.labels.commitChanges()
    analyst.settle()
    added = read_features(analyst.labels.source())[-1]
    assert (added["class"], added["code"], added["geometry"].GetGeometryName()) == ("granite", 11, form)
    assert states(sites) == ["labelled", "to do", "to do", "to do"]


def test_the_place_among_the_suspects_is_kept(analyst, scene):
    wrong = [(box(46, 20, 5, 5), "basalt"), (box(6, 26, 5, 5), "granite")]
    sites = begin(analyst, scene, [*scene.features[::4], *scene.features[3::4], *wrong])
    analyst.press("jn")
    before = analyst.pixels
    assert analyst.cursor.queue.position(analyst.cursor.slot) == 1
    analyst.press("jnj")
    assert analyst.pixels == before and analyst.page.tabs.currentWidget() is analyst.page.queue
    analyst.press("j")
    assert sites.current.rank == 2


def test_no_reason_names_a_class_that_has_been_renamed(analyst, scene):
    sites = begin(analyst, scene)
    analyst.review.layer_actions.rename(sites.current.site.likely, "tuff")
    analyst.settle()
    assert sites.sites == [] and analyst.page.card.banner.title == "No sites"


def test_the_sites_that_are_to_do_are_exported_as_waypoints(analyst, scene, tmp_path, monkeypatch):
    sites = begin(analyst, scene)
    analyst.press("x")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "field"), "GPX (*.gpx)"))
    analyst.page.sites.export.click()
    analyst.settle()
    exported = [(each["name"], each["desc"]) for each in read_features(tmp_path / "field.gpx")]
    assert exported == [(f"Site {each.rank}", each.site.reason) for each in sites.sites[1:]]


def test_labels_that_cover_the_raster_leave_no_site_and_the_dock_says_why(analyst, scene):
    begin(analyst, scene, [(box(20 * stripe, 0, 20, HEIGHT), NAMES[stripe]) for stripe in range(3)])
    assert analyst.page.card.banner.title == "No sites" and "no room for a site" in analyst.status


def test_sites_on_a_class_raster_can_be_skipped_but_not_labelled(analyst, scene):
    codes = np.zeros((1, *scene.cube.shape[1:]), np.uint8)
    for col, row, stripe in PLACES:
        codes[0, row : row + 5, col : col + 5] = stripe + 1
    sites = begin(analyst, scene, scene.write_raster(codes, nodata=0))
    analyst.press("1x")
    assert states(sites)[:2] == ["skipped", "to do"] and "cannot be edited" in analyst.page.card.reason.text()


def test_a_label_on_a_further_scene_names_that_scene(analyst, scene):
    beside = analyst.add(scene.write_raster(scene.cube[:, ::-1]), "later")
    labels = scene.write_labels([(*each, "layer") for each in FEW], fields=("class", "date"))
    analyst.find(scene.raster, labels, SCENES=[beside.id()], SCENE_FIELD="date")
    sites = find_sites(analyst)
    analyst.page.sites.chosen.emit(next(each.rank - 1 for each in sites.sites if each.site.scene == 1))
    chosen = sites.current
    analyst.press(true_key(sites))
    analyst.settle()
    assert classes_at(analyst.labels, chosen.site.col, chosen.site.row, "date") == ["later"]
    assert chosen.state.value == "labelled"


def test_the_outline_covers_native_pixels_of_an_upsampled_image_in_every_round(analyst, scene):
    fine = (TRANSFORM[0], 10.0, 0.0, TRANSFORM[3], 0.0, -10.0)
    analyst.find(scene.write_raster(scene.cube.repeat(3, 1).repeat(3, 2), transform=fine), scene.write_labels(FEW))
    analyst.page.sites.count.setValue(1)
    for _ in range(2):
        site = find_sites(analyst).current
        assert 10 < site.shape.area() / 30**2 < 25
        analyst.press("1")
        analyst.settle()
