from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsFillSymbol,
    QgsProcessingException,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsVectorLayer,
)

from support.disk import room_for
from support.files import TRANSFORM, read_raster
from support.scene import HEIGHT, NAMES, WIDTH, WRONG, Log, run

LEARNERS = ("spatial forest", "forest", "svm", "logistic")
TRUTH = np.tile(np.arange(WIDTH) // 20 + 1, (HEIGHT, 1))
TRUTH[WRONG] = 2


def classify(scene, **parameters):
    inputs = {"INPUT": scene.raster, "LABELS": scene.labels, "CLASS_FIELD": "class", "TREES": 12, "DEPTH": 3}
    return run("classify", **{**inputs, "OUTPUT": scene.path(".tif"), **parameters})


def codes(result):
    return np.nan_to_num(read_raster(result["OUTPUT"])[0])


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_map_its_probabilities_and_entropy_agree(scene, learner):
    result = classify(scene, LEARNER=learner, PROBABILITY=scene.path(".tif"), ENTROPY=scene.path(".tif"))
    chances = read_raster(result["PROBABILITY"])
    expected = TRUTH.copy()
    if learner == "spatial forest":  # it can tell the wrong corner by its neighbourhood, and so may follow its label
        expected[WRONG] = codes(result)[WRONG]
    np.testing.assert_array_equal(codes(result), expected)
    np.testing.assert_array_equal(codes(classify(scene, LEARNER=learner)), expected)
    np.testing.assert_array_equal(chances.argmax(axis=0) + 1, expected)
    np.testing.assert_allclose(chances.sum(axis=0), 1, atol=1e-5)
    expected = -(chances * np.log(chances + 1e-30)).sum(axis=0) / np.log(3)
    np.testing.assert_allclose(read_raster(result["ENTROPY"])[0], expected, atol=1e-5)
    image = gdal.Open(result["PROBABILITY"])
    assert tuple(image.GetRasterBand(number).GetDescription() for number in (1, 2, 3)) == NAMES
    assert image.GetGeoTransform() == TRANSFORM


def test_the_map_has_the_names_and_the_colours_of_the_labels(scene):
    layer = QgsVectorLayer(scene.labels)
    red = QgsRendererCategory("shale", QgsFillSymbol.createSimple({"color": "#ff0000"}), "shale")
    layer.setRenderer(QgsCategorizedSymbolRenderer("class", [red]))
    path = classify(scene, LABELS=layer)["OUTPUT"]
    (band,) = gdal.Info(path, format="json")["bands"]
    assert band["categories"] == ["", *NAMES]
    assert band["colorTable"]["entries"][3] == [255, 0, 0, 255]
    styled = QgsRasterLayer(path)
    assert [(each.value, each.label) for each in styled.renderer().classes()] == list(enumerate(NAMES, 1))


@pytest.mark.parametrize("options", [["TILED=YES"], ["BLOCKYSIZE=7"], ["TILED=YES", "BLOCKXSIZE=48", "BLOCKYSIZE=80"]])
def test_no_data_in_gives_no_data_out_in_every_block(scene, options):
    cube, expected = np.tile(scene.cube, (1, 14, 10)), np.tile(TRUTH, (14, 10))
    cube[1, 60:600, 70:], cube[:, 650, 5], cube[3, 660, 9] = np.nan, 0, -9999
    expected[60:600, 70:] = expected[650, 5] = expected[660, 9] = 0
    raster = scene.write_raster(cube, options=options)
    result = classify(scene, INPUT=raster, LEARNER="logistic", PROBABILITY=scene.path(".tif"))
    np.testing.assert_array_equal(codes(result), expected)
    np.testing.assert_array_equal(np.isnan(read_raster(result["PROBABILITY"])[2]), expected == 0)
    assert result["PIXEL_COUNT"] == np.count_nonzero(expected)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("weight", "winner"), [(0.05, "shale"), (20.0, "slate"), (0.0, "shale")])
def test_weights_settle_ground_that_has_two_labels(scene, learner, weight, winner):
    features = [(*each, 1.0) for each in scene.features] + [(shape, "slate", weight) for shape, _ in scene.features[8:]]
    labels = scene.write_labels(features, fields=("class", "weight"))
    result = classify(scene, LABELS=labels, WEIGHT_FIELD="weight", LEARNER=learner)
    assert np.median(codes(result)[:, 40:]) == {"shale": 3, "slate": 4}[winner]
    assert ("has any weight: slate" in result.log) == (weight == 0)


def test_whole_number_classes_and_a_code_field_keep_their_codes(scene):
    code = {"basalt": 700, "granite": 20, "shale": 3}
    labels = scene.write_labels([(*each, code[each[1]]) for each in scene.features], fields=("class", "code"))
    for parameters in ({"CLASS_FIELD": "code"}, {"CODE_FIELD": "code"}):
        np.testing.assert_array_equal(
            codes(classify(scene, LABELS=labels, LEARNER="forest", **parameters)), np.array([0, 700, 20, 3])[TRUTH]
        )


def test_each_scene_gets_a_map(scene):
    other = scene.write_raster(scene.cube[:, ::-1].copy())
    result = classify(scene, SCENES=[other], LEARNER="svm")
    np.testing.assert_array_equal([read_raster(path)[0] for path in result["OUTPUTS"]], [TRUTH, TRUTH[::-1]])


def test_weighted_labels_from_clean_train_as_they_are(scene):
    inputs = {"LABELS": scene.labels, "CLASS_FIELD": "class", "CONFIDENCE": scene.detect()["OUTPUT"]}
    cleaned = run("clean", **inputs, MODE="weight", OUTPUT="TEMPORARY_OUTPUT")
    fields = {name: cleaned[name] for name in ("WEIGHT_FIELD", "CODE_FIELD")}
    np.testing.assert_array_equal(codes(classify(scene, LABELS=cleaned["OUTPUT"], **fields)), TRUTH)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("WEIGHT_FIELD", -1.0, "numbers of 0 or more"),
        ("WEIGHT_FIELD", "heavy", "Feature 1 has “heavy”"),
        ("WEIGHT_FIELD", 0.0, "Fewer than two classes"),
        ("CODE_FIELD", 4, "one whole number of its own"),
    ],
)
def test_refusals_name_the_cause(scene, field, value, message):
    labels = scene.write_labels([(*each, value) for each in scene.features], fields=("class", "extra"))
    with pytest.raises(QgsProcessingException, match=message):
        classify(scene, LABELS=labels, **{field: "extra"})


@pytest.mark.parametrize("percent", [12, 90])
def test_cancelling_leaves_no_output(scene, percent):
    log, folder = Log(), scene.folder / "out"
    log.progressChanged.connect(lambda done: done >= percent and log.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        classify(scene, feedback=log, OUTPUT=str(folder / "map.tif"), PROBABILITY=str(folder / "chances.tif"))
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("share", [0.3, 0.999])
def test_a_disk_that_fills_while_threads_compress_leaves_no_output(scene, share):
    inputs = {"INPUT": scene.write_raster(np.tile(scene.cube, (1, 14, 10))), "LEARNER": "logistic"}
    needed = Path(classify(scene, **inputs, PROBABILITY=scene.path(".tif"))["PROBABILITY"]).stat().st_size
    folder = scene.folder / "out"
    with room_for(int(share * needed)), pytest.raises(QgsProcessingException, match="Cannot write"):
        classify(scene, **inputs, OUTPUT=str(folder / "map.tif"), PROBABILITY=str(folder / "chances.tif"))
    assert list(folder.iterdir()) == []
