import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from qgis.core import QgsFeature, QgsGeometry, QgsRasterLayer, QgsVectorLayer

from second_opinion.plugin.core.detectors import check as check_module
from second_opinion.plugin.layers.inputs.sources import ORIGIN
from second_opinion.plugin.layers.review.file import ReviewFile
from second_opinion.ui.start.guesses import guess_labels
from support.dock import wait
from support.files import point, write_labels
from support.scene import BOXES, HEIGHT, NAMES, WIDTH


def reopen(analyst, path):
    analyst.project.clear()
    assert analyst.review is None
    analyst.project.read(str(path))
    analyst.controller.show()
    analyst.settle()


def test_the_layers_and_the_field_are_guessed(analyst, scene):
    analyst.add(scene.write_raster(scene.cube[:1]), "elevation")
    image = analyst.add(scene.raster, "image")
    analyst.add(scene.write_labels([(point(1, 1), "camp")]), "camps")
    rows = [(shape, number, "x", name) for number, (shape, name) in enumerate(scene.features)]
    labels = analyst.add(scene.write_labels(rows, fields=("id", "remark", "Lithology")), "mapped")
    analyst.add(scene.write_labels([(point(1, 1), "well")]), "wells")
    wait(lambda: analyst.start.labels.currentLayer() is labels)
    parameters = analyst.start.settings.parameters
    assert (parameters["INPUT"], parameters["CLASS_FIELD"]) == (image.id(), "Lithology")
    analyst.find()
    assert analyst.page.card.other.name.text() == "granite"


def test_suspects_opened_without_their_style_are_not_taken_for_the_labels(analyst, scene, tmp_path):
    suspects = str(tmp_path / "geology.gpkg")
    scene.detect(OUTPUT=str(tmp_path / "geology.tif"), SUSPECTS=suspects)
    labels = analyst.add(scene.labels, "mapped")
    opened = analyst.add(suspects, "geology")
    assert not opened.customProperty(ORIGIN)
    assert guess_labels(analyst.project, opened) is labels


def test_suspects_that_lost_a_field_are_not_taken_for_the_labels(analyst, scene):
    suspects = scene.path(".gpkg")
    scene.detect(SUSPECTS=suspects)
    labels = analyst.add(scene.labels, "mapped")
    opened = analyst.add(suspects, "geology")
    assert opened.dataProvider().deleteAttributes([opened.fields().indexOf("scene")])
    opened.updateFields()
    assert guess_labels(analyst.project, opened) is labels


def test_one_click_goes_from_an_empty_project_to_the_samples_first_suspect(analyst, home):
    analyst.start.demo.click()
    analyst.settle()
    assert sorted(layer.name() for layer in analyst.project.mapLayers().values()) == [
        "Simulated glacier",
        "Simulated labels",
    ]
    assert analyst.cursor.current is not None
    assert analyst.review.session.file.path.is_relative_to(home)


def test_bad_input_gives_a_message_and_no_review_file(analyst, scene):
    analyst.find()
    assert analyst.status.startswith("Choose a raster")
    analyst.find(scene.raster, scene.write_labels([*scene.features[:4], (point(-9, -9), "shale")]))
    assert "two classes" in analyst.status
    assert (analyst.review, analyst.start.isEnabled(), list(scene.folder.glob("*review*"))) == (
        None,
        True,
        [],
    )
    analyst.find(scene.raster, scene.labels, review=scene.labels)
    assert "is not a review file" in analyst.status


def test_without_scikit_learn_only_requery_is_refused(analyst, scene, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("sklearn.")] + ["sklearn"]:
        monkeypatch.setitem(sys.modules, name, None)
    analyst.find(scene.raster, scene.labels, "requery")
    assert "needs scikit-learn" in analyst.status
    for algorithm in ("check", "pwem"):
        analyst.find(analyst.raster, analyst.labels, algorithm)
        analyst.press("kg")
        analyst.settle()
        assert analyst.status.startswith("Saved")
        analyst.press("z")


def test_the_further_options_reach_the_sampling(analyst, scene):
    extra = analyst.add(scene.write_raster(scene.cube[:1] ** 2 * 1000))
    mask = analyst.add(scene.write_labels(scene.features[:1]))
    analyst.find(scene.raster, scene.labels, EXTRA_RASTERS=[extra.id()], MASK=mask.id(), BUFFER=30, BANDS="2-6")
    assert analyst.cursor.samples.spectra.shape == (11 * 14 * 6, 5)
    assert analyst.page.evidence.views.currentText() == "Standardised"


def test_labels_may_be_a_class_raster(analyst, scene, export):
    codes = np.zeros((1, HEIGHT, WIDTH), np.uint8)
    for col, row, width, height, name in BOXES:
        codes[0, row : row + height, col : col + width] = NAMES.index(name) + 1
    analyst.find(scene.raster, scene.write_raster(codes))
    analyst.press("a")
    assert "“1” → “2”, 12 pixels" in analyst.status
    assert not analyst.page.finish.apply.isEnabled()
    assert QgsVectorLayer(str(export("labels", "out.gpkg"))).featureCount() == 13


def test_a_toolbox_result_opens_with_its_settings(analyst, scene):
    result = scene.detect("pwem", COUNT=7, K_MAX=3, BANDS="1-4")
    analyst.add(result["SUSPECTS"], "Suspects")
    wait(lambda: analyst.start.results.count())
    analyst.start.open_result.click()
    analyst.settle()
    queue, session = analyst.cursor.queue, analyst.review.session
    opened = [session.locator.geometry(queue.entry(slot).rows).centroid().asPoint() for slot in queue.shown]
    assert [(each.x(), each.y()) for each in opened] == [
        each["geometry"].Centroid().GetPoint_2D() for each in result.suspects
    ]


@pytest.mark.parametrize("by_pixel", [False, True])
def test_a_moved_project_resumes_at_the_same_item(analyst, scene, labels, tmp_path, by_pixel):
    first, second = tmp_path / "first", tmp_path / "second place é"
    first.mkdir()
    analyst.find(shutil.copy(scene.raster, first), shutil.copy(labels, first))
    analyst.arrange("Pixel by pixel" if by_pixel else "By item")
    analyst.press("ann" if by_pixel else "a")
    showing, reason = analyst.pixels, analyst.page.card.reason.text()
    analyst.project.write(str(first / "map.qgz"))
    analyst.project.clear()
    first.rename(second)
    reopen(analyst, second / "map.qgz")
    assert (analyst.pixels, analyst.page.card.reason.text()) == (showing, reason)
    assert analyst.status == "Resumed with 1 decision."
    analyst.press("z")
    assert analyst.review.session.file.path.parent == second
    assert (analyst.review.session.file.read().decisions, analyst.page.card.other.name.text()) == (
        [],
        "shale",
    )


def test_a_missing_review_file_is_not_replaced_in_silence(dock, tmp_path):
    path = dock.review.session.file.path
    dock.project.write(str(tmp_path / "map.qgz"))
    dock.project.clear()
    path.unlink()
    reopen(dock, tmp_path / "map.qgz")
    assert ("is gone" in dock.status, dock.review, path.exists()) == (True, None, False)


def test_decisions_outlive_another_method_and_renumbered_features(dock, scene, labels):
    dock.press("ak")
    path = dock.review.session.file.path
    rows = [(each.geometry().asWkt(), each["class"]) for each in dock.labels.getFeatures()]
    dock.find(dock.raster, scene.write_labels(rows[::-1]), "pwem", review=path)
    cursor = dock.cursor
    assert np.count_nonzero(cursor.states.action) == 140
    assert [cursor.state(cursor.queue.entry(slot)).value for slot in range(3)] == ["relabelled", "kept", "to do"]


def test_a_review_that_has_left_one_class_still_opens(analyst, scene):
    analyst.find(scene.raster, scene.write_labels([scene.features[0], scene.features[4]]), "pwem")
    analyst.press("wxg")
    analyst.settle()
    assert "two classes" in analyst.status
    analyst.find()
    assert "without your decisions" in analyst.status
    analyst.press("z")
    assert analyst.review.session.file.read().decisions == []


def memory_layer(scene):
    layer = QgsVectorLayer("Polygon?crs=EPSG:32633&field=class:string", "scratch", "memory")
    for shape, name in scene.features:
        feature = QgsFeature(layer.fields())
        feature.setGeometry(QgsGeometry.fromWkt(shape))
        feature["class"] = name
        layer.dataProvider().addFeature(feature)
    return layer


@pytest.mark.parametrize("labels_in", ["memory", "temp"])
@pytest.mark.parametrize("project_in", [None, "temp", "work"])
def test_the_review_file_never_goes_to_a_temporary_folder(analyst, scene, home, labels_in, project_in):
    if project_in:
        (scene.folder / project_in).mkdir(exist_ok=True)
        analyst.project.write(str(scene.folder / project_in / "map.qgz"))
    in_temp = write_labels(scene.folder / "temp" / "labels.gpkg", scene.features)
    analyst.find(scene.raster, in_temp if labels_in == "temp" else analyst.project.addMapLayer(memory_layer(scene)))
    analyst.press("a")
    expected = scene.folder / "work" if project_in == "work" else home / "Documents" / "Second Opinion"
    assert [len(ReviewFile(path).read().decisions) for path in expected.glob("*_review.gpkg")] == [1]


def test_a_temporary_folder_is_refused_when_chosen(analyst, scene):
    analyst.find(scene.raster, scene.labels, review=scene.folder / "temp" / "review.gpkg")
    assert ("is a temporary folder" in analyst.status, analyst.review) == (True, None)


@pytest.mark.parametrize("rescoring", [False, True])
@pytest.mark.parametrize("event", ["cancel", "remove labels", "remove raster", "close project", "unload"])
def test_anything_may_happen_in_mid_run(analyst, scene, monkeypatch, event, rescoring):
    real, hold, running, stopped = check_module.check, threading.Event(), threading.Event(), threading.Event()

    def slow_check(samples, seed, progress):
        try:
            while hold.is_set() and not stopped.wait(0.001):
                running.set()
                progress(0.5)
        finally:
            if running.is_set():
                stopped.set()
        return real(samples, seed=seed, progress=progress)

    monkeypatch.setattr(check_module, "check", slow_check)
    analyst.choose(scene.raster, scene.labels)
    path = Path(analyst.start.settings.review)
    if rescoring:
        analyst.find()
    hold.set()
    analyst.press("ag") if rescoring else analyst.start.find.click()
    wait(running.is_set)
    controller, project = analyst.controller, analyst.project
    {
        "cancel": controller.dock.status.cancel.trigger,
        "remove labels": lambda: project.removeMapLayer(analyst.labels.id()),
        "remove raster": lambda: project.removeMapLayer(analyst.raster.id()),
        "close project": project.clear,
        "unload": controller.unload,
    }[event]()
    assert (controller.review is not None) == (rescoring and event == "cancel")
    if event == "unload":
        analyst.controller = None
    wait(stopped.is_set)
    analyst.press("n", analyst.canvas)
    assert (len(ReviewFile(path).read().decisions) if path.exists() else None) == (1 if rescoring else None)
    assert (analyst.canvas.mapTool() is not None) == (rescoring and event == "cancel")


def test_the_field_list_follows_layers_that_arrive_together(analyst, scene):
    layers = [
        QgsRasterLayer(scene.raster, "z"),
        QgsVectorLayer(scene.write_labels(scene.features, fields=["rock"]), "a"),
    ]
    analyst.project.addMapLayers(layers)
    analyst.find(*layers, CLASS_FIELD="rock")
    assert analyst.review.session.source.job.class_field == "rock"
