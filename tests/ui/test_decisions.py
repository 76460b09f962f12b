"""What was decided in the dock is what Export, Apply and the algorithms give."""

import csv
import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr
from qgis.core import QgsFeature, QgsField, QgsGeometry, QgsVectorLayer
from qgis.PyQt.QtCore import QDate, QVariant

from second_opinion.plugin.layers.review.file import ReviewFile
from second_opinion.plugin.review.decisions import Action, Decision, Fit
from support.dock import classes_at, wait
from support.files import box, read_features, ring
from support.scene import BOXES, NAMES, run

WRITTEN_BY_0_2_0 = Path(__file__).parents[1] / "layers" / "version_1_dock_review.gpkg"  # never made anew


def contents(layer):
    return {each.id(): (each.geometry().asWkt(), each.attributes()) for each in layer.getFeatures()}


def decide(dock, col, row, keys):
    dock.click_pixel(row, col)
    dock.press(keys)


def name_class(dock, col, row, name):
    decide(dock, col, row, "ww")
    dock.review.picker.chosen.emit(name)


def clean(dock, scene, **more):
    given = {"LABELS": dock.labels, "CLASS_FIELD": "class", "REVIEW": str(dock.review.session.file.path)}
    return run("clean", **given | more, OUTPUT=scene.path(".gpkg"))


def edit(layer, change):
    layer.startEditing()
    assert change()
    assert layer.commitChanges()


def draw(layer, wkt, name):
    feature = QgsFeature(layer.fields())
    feature.setGeometry(QgsGeometry.fromWkt(wkt))
    feature["class"] = name
    edit(layer, lambda: layer.addFeature(feature))


def test_a_label_that_is_redrawn_after_its_exclusion_stays(dock, export):
    dock.press("x")
    dock.apply()
    draw(dock.labels, box(*BOXES[-1][:4]), "basalt")
    assert classes_at(export("labels", "out.gpkg"), 50, 40) == ["basalt"]
    assert (dock.page.finish.misfits.count(), "Not applied" in dock.apply()) == (1, True)
    dock.press("z")
    dock.apply()
    assert classes_at(dock.labels, 50, 40) == ["basalt"]


@pytest.mark.parametrize("saved", [False, True])
def test_a_class_that_is_set_back_by_hand_stays_and_the_decision_is_listed(dock, scene, export, saved):
    dock.press("a")
    dock.apply(saved)
    dock.labels.startEditing()
    dock.labels.changeAttributeValue(12, 1, "basalt")
    dock.find()
    assert dock.page.finish.misfits.item(0).text() == "Step 1: “basalt” → “shale”, 128 pixels"
    assert classes_at(export("labels", "out.gpkg"), 50, 40) == ["basalt"]
    assert "Not applied" in dock.status
    cleaned = clean(dock, scene)
    assert (classes_at(cleaned["OUTPUT"], 50, 40), "1 decision (step 1)" in cleaned.log) == (["basalt"], True)
    with export("log", "log.csv").open(encoding="utf-8-sig") as file:
        assert [row["state"] for row in csv.DictReader(file)] == ["not applied: its label has changed"]


def test_a_hand_edit_of_an_export_wins_too(dock, scene, export):
    dock.press("a")
    copy = QgsVectorLayer(str(export("labels", "out.gpkg")))
    edit(copy, lambda: copy.changeAttributeValue(12, copy.fields().lookupField("class"), "basalt"))
    assert classes_at(clean(dock, scene, LABELS=copy)["OUTPUT"], 50, 40) == ["basalt"]
    assert classes_at(clean(dock, scene)["OUTPUT"], 50, 40) == ["shale"]


@pytest.mark.parametrize("way", ["undo", "discard", "kill"])
def test_an_apply_that_was_never_saved_is_still_to_do(dock, scene, labels, way):
    dock.press("ax")
    dock.apply(save=False)
    {"undo": dock.labels.undoStack().undo, "discard": dock.labels.rollBack, "kill": lambda: None}[way]()
    cleaned = clean(dock, scene, LABELS=QgsVectorLayer(labels) if way == "kill" else dock.labels)["OUTPUT"]
    assert (classes_at(cleaned, 50, 40), classes_at(cleaned, 3, 15)) == (["shale"], [])


@pytest.mark.parametrize("keys", ["aa", "xx"])
@pytest.mark.parametrize("dissolved", [False, True])
def test_undo_after_a_saved_apply_restores_every_feature_exactly(analyst, scene, keys, dissolved):
    rows = [*scene.features[:-1], (scene.features[-1][0], "basalt")]
    if dissolved:
        parts = {name: [QgsGeometry.fromWkt(wkt) for wkt, own in rows if own == name] for name in NAMES}
        rows = [(QgsGeometry.collectGeometry(own).asWkt(), name) for name, own in parts.items()]
    layer = analyst.add(scene.write_labels([(*row, NAMES.index(row[1]) + 1) for row in rows], fields=("class", "code")))
    layer.dataProvider().addAttributes([QgsField("seen", QVariant.Date)])
    layer.updateFields()
    edit(layer, lambda: all(layer.changeAttributeValue(n, 3, QDate(2020, 1, n)) for n in layer.allFeatureIds()))
    before = contents(layer)
    analyst.find(scene.raster, layer)
    analyst.press(keys)
    analyst.apply()
    assert contents(layer) != before
    analyst.find()
    analyst.press("zz")
    assert "Apply again" in analyst.status
    analyst.apply()
    assert contents(layer) == before


def test_a_decision_that_cannot_be_taken_back_says_so(dock):
    dock.press("na")
    dock.apply()
    edit(dock.labels, lambda: dock.labels.changeGeometry(13, QgsGeometry.fromWkt(box(2, 14, 3, 3))))
    edited = contents(dock.labels)
    dock.find()
    dock.press("z")
    assert ("stays as it is" in dock.status, dock.page.finish.misfits.count()) == (True, 1)
    assert ("Not taken back" in dock.apply(), contents(dock.labels)) == (True, edited)


def test_a_later_decision_finds_its_label_after_an_apply_has_changed_the_usual_spelling(analyst, scene):
    spelt = [(wkt, name.title() if number in (0, 1) else name) for number, (wkt, name) in enumerate(scene.features)]
    analyst.find(scene.raster, scene.write_labels([*spelt[:-1], (spelt[-1][0], "basalt")]))
    analyst.press("a")
    analyst.apply()
    analyst.press("a")
    analyst.apply()
    assert (classes_at(analyst.labels, 50, 40), classes_at(analyst.labels, 3, 15)) == (["shale"], ["granite"])


@pytest.mark.parametrize(("inner", "keys", "expected"), [("basalt", "3", "shale"), ("shale", "31", "basalt")])
def test_a_label_inside_the_decided_one_is_left_alone(analyst, scene, inner, keys, expected):
    rows = [*scene.features[:-1], (scene.features[-1][0], "basalt"), (box(46, 40, 3, 3), inner)]
    analyst.find(scene.raster, scene.write_labels(rows))
    decide(analyst, 55, 44, "ww" + keys)
    analyst.apply()
    assert classes_at(analyst.labels, 47, 41) == [expected, inner]


def test_a_patch_changes_only_its_own_pixels(analyst, scene, export):
    scene.cube[:, 3:7, 3:7] = scene.cube[:, 3:7, 23:27]
    analyst.find(scene.write_raster(scene.cube), scene.write_labels([(box(2, 2, 6, 6), "basalt"), *scene.features[2:]]))
    decide(analyst, 4, 4, "wa")
    areas = [(each["class"], each["geometry"].GetArea() / 900) for each in read_features(export("labels", "out.gpkg"))]
    assert areas[:2] == [("basalt", 20), ("granite", 16)]


def test_a_label_that_the_filter_hides_is_never_changed(analyst, scene):
    rows = [(*row, year) for year in (2020, 2021) for row in scene.features]
    layer = analyst.add(scene.write_labels(rows, fields=("class", "year")))
    layer.setSubsetString("year = 2021")
    analyst.find(scene.raster, layer)
    analyst.press("a")
    layer.setSubsetString("year = 2020")
    assert "Not applied" in analyst.apply()
    layer.setSubsetString("")
    analyst.apply()
    assert list(zip(classes_at(layer, 3, 15, "year"), classes_at(layer, 3, 15))) == [
        (2020, "basalt"),
        (2021, "granite"),
    ]


@pytest.mark.parametrize("with_june", [False, True])
def test_a_decision_on_one_scene_leaves_the_labels_of_the_other(analyst, scene, export, with_june):
    june, july = (shutil.copy(scene.raster, scene.folder / f"{name}.tif") for name in ("june", "july"))
    labels = scene.write_labels([(*row, s) for s in ("june", "july") for row in scene.features], fields=("class", "on"))
    others = [analyst.add(june, "Spring").id()] * with_june
    analyst.find(analyst.add(july, "Sentinel summer"), labels, SCENES=others, SCENE_FIELD="on")
    decide(analyst, 3, 15, "wa")
    assert np.count_nonzero(analyst.cursor.states.action) == 12
    outputs = export("labels", "out.gpkg"), clean(analyst, scene)["OUTPUT"]
    analyst.apply()
    for result in (*outputs, analyst.labels):
        assert dict(zip(classes_at(result, 3, 15, "on"), classes_at(result, 3, 15))) == {
            "june": "basalt",
            "july": "granite",
        }


def test_a_label_of_every_scene_is_decided_on_all_and_the_card_says_so(analyst, scene):
    later = analyst.add(scene.write_raster(scene.cube + 1), "later")
    analyst.find(scene.raster, scene.labels, SCENES=[later.id()])
    assert "and 1 more scene" in analyst.page.card.facts.text()
    analyst.press("a")
    assert np.bincount(analyst.cursor.samples.scene[analyst.cursor.states.action > 0]).tolist() == [12, 12]


def test_the_fields_that_follow_the_class_change_with_it(analyst, scene, export):
    rows = [*scene.features[:-1], (scene.features[-1][0], "basalt")]
    rows = [(*row, NAMES.index(row[1]) + 1, row[1][:2], f"site {n}", "AB"[n % 2]) for n, row in enumerate(rows)]
    analyst.find(scene.raster, scene.write_labels(rows, fields=("class", "class_code", "short", "site", "by")))
    analyst.press("a")
    outputs = export("labels", "out.gpkg"), clean(analyst, scene)["OUTPUT"]
    assert "new class's values in: “class_code”, “short”." in analyst.apply()
    for result in (*outputs, analyst.labels):
        values = [classes_at(result, 50, 40, field)[0] for field in ("class", "class_code", "short", "site", "by")]
        assert values == ["shale", 3, "sh", "site 11", "B"]


def test_a_new_class_keeps_one_number_that_no_hidden_feature_has(analyst, scene):
    rows = [(wkt, NAMES.index(name) + 1) for wkt, name in scene.features] + [(box(0, 0, 1, 1), 4)]
    layer = analyst.add(scene.write_labels(rows))
    layer.setSubsetString("class != 4")
    analyst.find(scene.raster, layer)
    for col in (4, 24):
        name_class(analyst, col, 4, "shadow")
        assert "“shadow” has the code 5" in analyst.apply()
        analyst.find()
    assert classes_at(layer, 4, 4) + classes_at(layer, 24, 4) + classes_at(clean(analyst, scene)["OUTPUT"], 4, 4) == [
        5,
        5,
        5,
    ]


@pytest.mark.parametrize("applied", [False, True])
def test_decisions_follow_their_labels_into_a_reprojected_shapefile_in_another_order(dock, scene, labels, applied):
    dock.press("aa")
    if applied:
        dock.apply()
    copy = scene.path(".shp")
    gdal.VectorTranslate(copy, labels, SQLStatement="SELECT * FROM labels ORDER BY fid DESC", dstSRS="EPSG:4326")
    result = scene.detect("check", LABELS=copy, REVIEW=str(dock.review.session.file.path))
    assert "2 review decisions: 140 pixels relabelled" in result.log


def test_clean_takes_the_scores_from_before_an_apply_with_its_review(dock, scene, labels):
    raster = scene.detect("check", LABELS=labels)["OUTPUT"]
    dock.press("a")
    dock.apply()
    cleaned = clean(dock, scene, CONFIDENCE=raster)["OUTPUT"]
    assert (classes_at(cleaned, 50, 40), classes_at(cleaned, 3, 15)) == (["shale"], [])


def test_the_decisions_of_a_second_qgis_are_loaded_before_any_more_are_made(dock):
    corner = QgsGeometry.fromWkt(box(2, 14, 4, 3)).asWkb().data()
    ReviewFile(dock.review.session.file.path).add([Decision(corner, Action.EXCLUDE, "basalt", pixels=12)])
    dock.press("a")
    wait(lambda: dock.review and dock.cursor.history.done)
    assert "Another QGIS" in dock.status
    dock.press("a")
    assert [each.action.value for each in dock.review.session.file.read().decisions] == [
        "exclude",
        "relabel",
    ]


@pytest.mark.parametrize("undo", [False, True])
def test_a_pixel_between_two_holes_is_not_overlooked(dock, undo):
    for cols in ((4, 6), (5,)):
        for col in cols:
            decide(dock, col, 4, "x")
        dock.apply()
    if undo:
        dock.press("z")
        dock.apply()
    assert [classes_at(dock.labels, col, 4) for col in (4, 5, 6)] == [[], ["basalt"] * undo, []]


def test_a_closed_line_in_a_shapefile_loses_a_pixel_and_gets_it_back(analyst, scene):
    corners = [(0.5, 0.5), (9.5, 0.5), (9.5, 9.5), (0.5, 9.5)]
    loops = [("LINESTRING " + ring([(x + 20 * n + 4, y + 24) for x, y in corners]), NAMES[n]) for n in range(3)]
    gdal.VectorTranslate(path := scene.path(".shp"), scene.write_labels(loops))
    analyst.find(scene.raster, path)
    decide(analyst, 13, 28, "x")
    analyst.apply()
    assert classes_at(analyst.labels, 13, 28) == []
    analyst.press("z")
    analyst.apply()
    assert classes_at(analyst.labels, 13, 28) == ["basalt"]


def test_a_cut_leaves_the_drawn_vertices_exactly_where_they_were(analyst, scene, labels, export):
    gdal.VectorTranslate(degrees := scene.path(".gpkg"), labels, dstSRS="EPSG:4326")
    analyst.find(scene.raster, degrees)
    decide(analyst, 6, 5, "x")
    before, after = (read_features(each)[0]["geometry"] for each in (degrees, export("labels", "out.gpkg")))
    assert set(after.GetGeometryRef(0).GetGeometryRef(0).GetPoints()) == set(before.GetGeometryRef(0).GetPoints())


@pytest.mark.parametrize("ending", [".geojson", ".gpkg"])
def test_a_cut_piece_repeats_no_value_that_must_be_unique(analyst, scene, ending):
    rows = [(*row, number) for number, row in enumerate(scene.features, 1)]
    path = scene.write_labels(rows, fields=("class", "id" if ending == ".geojson" else "site"))
    if ending == ".geojson":
        given, path = path, scene.path(ending)
        gdal.VectorTranslate(path, given)
    else:
        ogr.Open(path, True).ExecuteSQL("CREATE UNIQUE INDEX one ON labels(site)")
    analyst.find(scene.raster, path)
    analyst.press("a")
    analyst.apply()
    assert sorted(each.attributes()[-1] for each in QgsVectorLayer(path).getFeatures()) == list(range(1, 14))


def test_only_fields_that_truly_follow_the_class_change(analyst, scene, export):
    kinds = {"basalt": "flow", "granite": "pluton", "shale": "bed"}
    rows = [
        (*row, NAMES.index(row[1]) + 1, "dyke" if n == 4 else kinds[row[1]]) for n, row in enumerate(scene.features)
    ]
    analyst.find(scene.raster, scene.write_labels(rows, fields=("class", "id", "unit")))
    analyst.press("a")
    result = export("labels", "out.gpkg")
    assert classes_at(result, 3, 15, "id") + classes_at(result, 3, 15, "unit") == [2, "flow"]


def test_a_fine_pixel_does_not_change_a_coarse_scene_unless_it_holds_the_centre(analyst, scene):
    gdal.Warp(coarse := scene.path(".tif"), scene.raster, xRes=90, yRes=90)
    analyst.find(scene.raster, scene.labels, SCENES=[analyst.add(coarse, "coarse").id()])
    for col, expected in ((5, [1]), (4, [2, 1])):
        samples = analyst.cursor.samples
        analyst.cursor.pick(int(np.flatnonzero((samples.row == col) & (samples.col == col))[0]))
        analyst.press("x")
        assert np.bincount(samples.scene[analyst.cursor.states.action > 0]).tolist() == expected


def test_a_decision_on_a_selection_survives_a_comment_and_spares_an_unselected_twin(analyst, scene):
    rows = [(*row, year, "") for year in (2020, 2021) for row in scene.features]
    analyst.choose(scene.raster, scene.write_labels(rows, fields=("class", "year", "comment")))
    analyst.labels.selectByIds(list(range(13, 25)))
    analyst.start.selected_only.setChecked(True)
    analyst.find()
    analyst.press("a")
    edit(analyst.labels, lambda: analyst.labels.changeAttributeValue(14, 3, "checked"))
    assert classes_at(clean(analyst, scene)["OUTPUT"], 3, 15) == ["basalt", "granite"]
    edit(analyst.labels, lambda: analyst.labels.deleteFeature(14))
    assert classes_at(clean(analyst, scene)["OUTPUT"], 3, 15) == ["basalt"]


def test_decisions_go_on_after_the_filter_has_hidden_an_applied_piece(analyst, scene):
    layer = analyst.add(scene.labels)
    layer.setSubsetString("class != 'shale'")
    analyst.find(scene.raster, layer)
    analyst.click_pixel(4, 4)
    analyst.review.picker.chosen.emit("shale")
    analyst.apply()
    analyst.settle()
    decide(analyst, 8, 8, "x")
    analyst.apply()
    assert (classes_at(scene.labels, 4, 4), classes_at(scene.labels, 8, 8)) == (["shale"], [])


def test_an_apply_to_an_export_leaves_the_decisions_in_force_for_the_original(dock, scene, labels, export):
    dock.press("a")
    dock.find(dock.raster, str(export("labels", "out.gpkg")), review=dock.review.session.file.path)
    decide(dock, 50, 40, "x")
    dock.apply()
    cleaned = clean(dock, scene, LABELS=labels)["OUTPUT"]
    assert (classes_at(cleaned, 50, 40), classes_at(cleaned, 51, 40)) == ([], ["shale"])


def test_an_undo_does_not_lose_a_note_that_was_typed_on_a_piece(analyst, scene):
    analyst.find(scene.raster, scene.write_labels([(*row, "") for row in scene.features], fields=("class", "note")))
    analyst.press("a")
    analyst.apply()
    edit(analyst.labels, lambda: analyst.labels.changeAttributeValue(13, 2, "a dyke"))
    analyst.press("z")
    assert ("Not taken back" in analyst.apply(), classes_at(analyst.labels, 3, 15, "note")) == (True, ["a dyke"])


def test_no_key_decides_while_a_misfit_is_on_show(dock):
    dock.press("a")
    edit(dock.labels, lambda: dock.labels.changeAttributeValue(12, 1, "granite"))
    dock.apply()
    misfits = dock.page.finish.misfits
    misfits.itemClicked.emit(misfits.item(0))
    dock.press("x", dock.page)
    assert len(dock.review.session.file.read().decisions) == 1


def test_apply_refuses_what_the_layer_could_not_save(analyst, scene):
    layer = analyst.add(scene.write_labels([(*row, "gr\ufffds") for row in scene.features], fields=("class", "rock")))
    layer.addExpressionField('upper("class")', QgsField("unit", QVariant.String))
    for field, message in (("unit", "virtual or joined"), ("class", "garbled")):
        analyst.find(scene.raster, layer, CLASS_FIELD=field)
        analyst.press("a")
        assert (message in analyst.apply(save=False), layer.isModified()) == (True, False)


def test_objects_among_the_properties_of_a_geojson_file_are_exported(analyst, scene, export):
    gdal.VectorTranslate(path := scene.path(".geojson"), scene.labels)
    content = json.loads(Path(path).read_text())
    for feature in content["features"]:
        feature["properties"] |= {"photos": ["a.jpg"], "gps": {"hdop": 1.5}}
    Path(path).write_text(json.dumps(content))
    analyst.find(scene.raster, path)
    first = read_features(export("labels", "out.gpkg"))[0]
    assert (json.loads(first["photos"]), json.loads(first["gps"])) == (["a.jpg"], {"hdop": 1.5})


class TestAReviewThatTheDockOf020Wrote:
    """A wrong polygon round a right one, a wrong corner, an undone exclusion, two excluded pixels, unsure and keep."""

    @pytest.fixture
    def given(self, scene):
        slanted = f"POLYGON ({ring([(1.7, 13.6), (18.2, 14.3), (17.6, 22.4), (2.2, 21.7)])})"
        rows = [scene.features[0], (slanted, "basalt"), *scene.features[2:-1], (scene.features[-1][0], "basalt")]
        labels = scene.write_labels([*rows, (box(46, 40, 3, 3), "basalt")])
        return labels, shutil.copy(WRITTEN_BY_0_2_0, scene.folder)

    def pixels(self, scene, labels):
        rows = read_features(scene.detect(LABELS=str(labels), PIXELS=scene.path(".gpkg"))["PIXELS"])
        return Counter(row["class"] for row in rows)

    def test_clean_reads_it_without_a_raster_and_leaves_it_unchanged(self, scene, given):
        labels, review = given
        cleaned = run("clean", LABELS=labels, CLASS_FIELD="class", REVIEW=review, OUTPUT=scene.path(".gpkg"))["OUTPUT"]
        assert self.pixels(scene, cleaned) == {
            "basalt": 4 * 128 - 12 + 9,
            "granite": 4 * 128 + 12 - 2,
            "shale": 4 * 128,
        }
        assert Path(review).read_bytes() == WRITTEN_BY_0_2_0.read_bytes()

    def test_the_dock_converts_it_whole(self, analyst, scene, given, export):
        def rows(path):
            with closing(sqlite3.connect(path)) as database:
                return database.execute("SELECT * FROM decisions").fetchall()

        before = rows(given[1])
        analyst.find(scene.raster, given[0], review=given[1])
        assert [row[: len(before[0])] for row in rows(given[1])] == before
        assert {"seen in the field", "grès ‘rosé’"} <= {value for row in before for value in row}
        assert all(each.label and each.grid for each in ReviewFile(Path(given[1])).read().decisions)
        assert self.pixels(scene, export("labels", "out.gpkg")) == {"basalt": 509, "granite": 522, "shale": 512}
        analyst.press("zzzzz")
        assert self.pixels(scene, export("labels", "none.gpkg")) == self.pixels(scene, given[0])

    def test_what_it_had_applied_is_not_applied_to_a_new_label(self, analyst, scene, given, export):
        labels, review = given
        applied = run("clean", LABELS=labels, CLASS_FIELD="class", REVIEW=review, OUTPUT=scene.path(".gpkg"))["OUTPUT"]
        analyst.find(scene.raster, applied, review=review)
        assert [each.fit for each in analyst.cursor.history.decisions][1:4] == [Fit.PRESENT] * 3
        draw(analyst.labels, f"MULTI{box(24, 4, 2, 1).replace('((', '(((')})", "granite")
        assert classes_at(export("labels", "out.gpkg"), 24, 4) == ["granite"]
