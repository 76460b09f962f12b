"""The default classifier of Classify, its report, and the outputs that generalise the map."""

import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsVectorLayer
from scipy import ndimage

from second_opinion.plugin.core import reduced_imagery
from second_opinion.plugin.core.learning import spatial_forest
from second_opinion.plugin.data.write import class_map
from support.files import box, point, read_features, read_raster
from support.scene import NAMES, run

SIDE, CELL = 150, 30
UNITS = (np.add.outer(np.arange(SIDE) // CELL, 2 * (np.arange(SIDE) // CELL)) % 3).astype(np.uint8)
LABELS = [
    (box(col + 10, row + 10, 10, 10), NAMES[UNITS[row, col]])
    for row in range(0, SIDE, CELL)
    for col in range(0, SIDE, CELL)
]


def image(units=UNITS, noise=1.0, seed=0):
    means = np.array([[0, 1, 0, 1], [1, 0, 0, 1], [0, 0, 1, 0]])
    cube = means[units].transpose(2, 0, 1) + np.random.default_rng(seed).normal(0, noise, (4, *units.shape))
    return (100 + cube).astype(np.float32)


def classify(scene, cube=None, labels=LABELS, options=None, **parameters):
    raster = scene.write_raster(image() if cube is None else cube, **(options or {}))
    inputs = {"INPUT": raster, "LABELS": scene.write_labels(labels), "CLASS_FIELD": "class", "TREES": 36}
    return run("classify", **{**inputs, "OUTPUT": scene.path(".tif"), **parameters})


def classes(result):
    return read_raster(result["OUTPUT"])[0] - 1


def report(result):
    return unescape(re.sub(r"<svg.*?</svg>", "", Path(result["REPORT"]).read_text("utf-8"), flags=re.S))


def test_the_neighbourhood_maps_noisy_units_far_better_than_single_pixels(scene):
    spatial, plain = classify(scene), classify(scene, LEARNER="forest")
    assert np.mean(classes(spatial) == UNITS) > 0.88
    assert np.mean(classes(plain) == UNITS) < 0.7
    assert plain["ACCURACY"] == pytest.approx(np.mean(classes(plain) == UNITS), abs=0.04)
    assert "smoothed over 1.5 and 4 pixels" in report(spatial)


def test_cover_that_changes_at_every_pixel_is_mapped_by_the_pixel_alone(scene):
    rng = np.random.default_rng(1)
    units = rng.integers(3, size=(60, 60))
    stations = [(point(col, row), NAMES[units[row, col]]) for row, col in rng.integers(60, size=(400, 2))]
    result = classify(scene, image(units, 0.3), stations)
    assert "each pixel alone" in report(result)
    assert np.mean(classes(result) == units) > 0.95


@pytest.mark.parametrize("labelled", [[(3, 5, 1, 12), (33, 5, 1, 12)], [(3, 1, 6, 5), (53, 1, 6, 5)]])
def test_dykes_one_pixel_wide_survive_the_neighbourhood(scene, labelled):
    dyke = np.zeros(UNITS.shape, bool)
    dyke[:, 3::CELL] = dyke[:7, :70] = True
    cube = np.concatenate([image(noise=0.6), image(noise=0.6, seed=1)[:2] + 4 * dyke])
    found = classes(classify(scene, cube, [*LABELS, *((box(*each), "trachyte") for each in labelled)], TREES=100))
    assert np.mean(found[CELL:][dyke[CELL:]] == 3) > 0.85
    assert np.mean((found == UNITS)[~dyke]) > 0.95


def test_nearby_labels_settle_units_that_look_the_same(scene):
    units = np.repeat([0, 2, 1], 50)[None].repeat(SIDE, axis=0)
    cube = image(np.where(units == 1, 0, units), 0.2)
    labels = [(box(col, row, 5, 5), NAMES[units[row, col]]) for row in range(5, SIDE, 16) for col in range(5, SIDE, 16)]
    nearby, alone = (np.mean(classes(classify(scene, cube, labels, NEARBY=each)) == units) for each in (True, False))
    assert nearby > 0.95
    assert alone < 0.85


def test_the_map_does_not_depend_on_the_blocks(scene, monkeypatch):
    cube = np.tile(image(), (1, 2, 2))
    cube[:, 120:135, 250:262] = np.nan
    whole = classify(scene, cube, PROBABILITY=scene.path(".tif"))
    monkeypatch.setattr(class_map, "_TILE", 37)
    monkeypatch.setattr("second_opinion.plugin.data.read.stack._TILE_SIDE", 16)
    options = {"options": ["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16"]}
    pieces = classify(scene, cube, options=options, PROBABILITY=scene.path(".tif"))
    differ = ~np.isclose(read_raster(pieces["PROBABILITY"]), read_raster(whole["PROBABILITY"]), 0, 1e-4, True)
    assert np.count_nonzero(differ.any(axis=0)) < 20  # rounding may carry a pixel across one tree's split
    np.testing.assert_array_equal(np.isnan(classes(pieces)), np.isnan(cube[0]))


def test_the_components_kept_for_many_bands_give_the_same_map(scene, monkeypatch):
    cube, mask = np.tile(image(), (1, 2, 2)), scene.write_labels([(box(250, 0, 9, 280), "cloud")])
    cube[:, 250:262, 120:135] = np.nan
    direct = classes(classify(scene, cube, MASK=mask))
    monkeypatch.setattr(spatial_forest, "_MANY_BANDS", 1)
    monkeypatch.setattr(reduced_imagery, "_MAX_BYTES", 4 << 20)  # so that blocks are dropped and read again
    kept = classes(classify(scene, cube, MASK=mask))
    assert np.isclose(kept, direct, equal_nan=True).mean() > 0.999


def test_very_many_labelled_values_are_studied_in_fewer_bands(scene, monkeypatch):
    monkeypatch.setattr(reduced_imagery, "_MAX_LABELLED_VALUES", 0)
    cube = np.concatenate([image(noise=3, seed=seed) for seed in range(16)])[np.arange(64).reshape(16, 4).T.ravel()]
    assert evaluate(scene, cube, LABELS, FOLDS=2)["FILTERED_ACCURACY"] > 0.9


def test_a_masked_cloud_is_classified_but_does_not_colour_its_neighbours(scene):
    mask, cloudy, gap = scene.write_labels([(box(62, 0, 6, SIDE), "cloud")]), image(), image()
    cloudy[:, :, 62:68], gap[:, :, 62:68] = 130, np.nan
    masked, clear = classes(classify(scene, cloudy, MASK=mask)), classes(classify(scene, gap))
    assert not np.isnan(masked).any()
    assert np.mean((masked == clear)[~np.isnan(clear)]) > 0.999


def test_an_upsampled_image_gets_the_neighbourhood_of_its_native_pixels(scene):
    cube = image().repeat(3, axis=1).repeat(3, axis=2)
    west, size, _, north, *_ = gdal.Open(scene.raster).GetGeoTransform()
    fine = classify(scene, cube, options={"transform": (west, size / 3, 0, north, 0, -size / 3)})
    assert np.mean(classes(fine)[1::3, 1::3] == UNITS) > 0.85


def test_the_report_has_the_figures_and_names_a_missed_class(scene):
    rare = [(box(col + 2, 2, 3, 3), "<b>dyke") for col in (0, 90)]  # on basalt, and no different from it
    result = classify(scene, image(noise=0.2), [*LABELS, *rare], LEARNER="logistic")
    page = report(result)
    missed = "The map misses most of “<b>dyke”: it finds 0% of its held-out pixels, and takes 100% for “basalt”."
    assert missed in page
    assert missed in result.log
    assert "<b>dyke" not in Path(result["REPORT"]).read_text("utf-8")
    for words in ("not an independent test", "Map class", "Labelled class", "The bands that mattered"):
        assert words in page
    basalt = re.search(r"<tr><td>basalt</td>(.*?)</tr>", page)[1]
    labelled, hectares = 100 * sum(name == "basalt" for _, name in LABELS), 0.09 * (classes(result) == 1).sum()
    expected = [f"{labelled}", f"{labelled / (labelled + 18):.1%}", "100.0%", f"{hectares:,.0f}"]
    assert re.findall(r">([^<]+)</td>", basalt)[:4] == expected


@pytest.mark.parametrize("learner", ["spatial forest", "forest", "svm"])
def test_the_band_that_separates_the_classes_comes_first(scene, learner):
    cube = np.random.default_rng(0).normal(100, 1, (5, SIDE, SIDE)).astype(np.float32)
    cube[3] += 3 * UNITS
    page = Path(classify(scene, cube, LEARNER=learner)["REPORT"]).read_text("utf-8")
    assert re.search(r"band (\d)", page.split("The bands that mattered")[1], re.I)[1] == "4"


def test_labels_too_few_to_hold_out_still_give_a_map(scene):
    labels = [(box(10, 10, 2, 1), "basalt"), (box(70, 10, 2, 1), "granite")]
    result = classify(scene, image(noise=0.05), labels)
    assert result["ACCURACY"] is None
    assert "too few to hold any out" in report(result)
    assert np.mean((classes(result) == UNITS)[UNITS < 2]) > 0.95


@pytest.mark.parametrize("code", [7, 3_000_000_000])
def test_the_minimum_mapping_unit_and_the_polygons_agree_with_the_map(scene, code):
    cube, number = image(noise=0.5), dict(zip(NAMES, (0, 2, code)))
    cube[:, 100:, 100:] = np.nan
    labels = [(shape, str(number[name])) for shape, name in LABELS]
    result = classify(scene, cube, labels, LEARNER="logistic", MIN_AREA=0.9, POLYGONS=scene.path(".gpkg"))
    stored = gdal.Open(result["OUTPUT"])
    codes, rows = stored.ReadAsArray(), read_features(result["POLYGONS"])
    assert (codes[100:, 100:] == stored.GetRasterBand(1).GetNoDataValue()).all()
    for each in number.values():
        sizes = np.bincount(ndimage.label(codes == each)[0].ravel())[1:]
        own = [row for row in rows if row["code"] == each]
        assert sizes.min() >= 10
        assert sorted(row["hectares"] for row in own) == pytest.approx(np.sort(sizes) * 0.09)
        assert {row["class"] for row in own} == {str(each)}
        assert f"(code {each}): {sizes.sum():,}" in result.log
    assert len(QgsVectorLayer(result["POLYGONS"]).renderer().categories()) == 3


def test_a_class_that_the_minimum_mapping_unit_removes_is_named(scene):
    cube, outcrops = image(noise=0.1), [(box(col, 2, 3, 3), "trachyte") for col in (2, 62, 122)]
    cube[0, 2:5, np.isin(np.arange(SIDE) % 60, (2, 3, 4))] += 5
    kept, lost = (classify(scene, cube, [*LABELS, *outcrops], MIN_AREA=each) for each in (0.5, 2))
    assert "unit removed" not in kept.log
    assert not (classes(lost) == 3).any()
    for text in (lost.log, report(lost)):
        assert "The minimum mapping unit removed 100% of “trachyte”. " in text


def test_the_mask_marks_ground_that_no_label_is_like(scene):
    cube = image(noise=0.2)
    cube[0, 20:40, 20:40] += 5
    cube[:, :3] = np.nan
    result = classify(scene, cube, UNLIKE=scene.path(".tif"))
    unlike = read_raster(result["UNLIKE"])[0]
    assert (unlike[20:40, 20:40] == 1).all()
    assert np.isnan(unlike[:3]).all()
    assert unlike[40:].mean() < 0.03


def test_accuracy_knows_the_labels_that_the_map_was_trained_on(scene):
    reference = scene.write_labels([*LABELS[:4], (box(2, 2, 4, 4), "basalt")])
    result = run("accuracy", MAP=classify(scene)["OUTPUT"], LABELS=reference, CLASS_FIELD="class")
    assert "trained on 4 of the 5 reference labels" in result.log


def evaluate(scene, cube, labels, **parameters):
    inputs = {"INPUT": scene.write_raster(cube), "LABELS": scene.write_labels(labels), "CLASS_FIELD": "class"}
    return run("evaluate", **inputs, REPORT=scene.path(".html"), OUTPUT=scene.path(".gpkg"), **parameters)


def test_evaluate_without_a_target_compares_all_classes(scene):
    wrong = [(LABELS[0][0], "shale"), *LABELS[1:]]
    result = evaluate(scene, image(noise=0.3), wrong, FOLDS=3)
    rows = read_features(result["OUTPUT"])
    variants = ("original", "filtered by check", "weighted by check")
    assert {(row["variant"], row["target"]) for row in rows} == {(v, name) for v in variants for name in NAMES}
    assert result["FILTERED_ACCURACY"] == pytest.approx(24 / 25, abs=0.01)  # the wrong polygon stays in the test
    assert result["FILTERED_ACCURACY"] >= result["ORIGINAL_ACCURACY"]
    assert "a spatial forest was trained" in report(result)
    with pytest.raises(QgsProcessingException, match="svm or logistic"):
        evaluate(scene, image(), LABELS, TARGET="shale", LEARNER="forest")


def test_a_target_that_the_classifier_overlooks_is_balanced(scene):
    cube = image(noise=0.2)
    cube[0] += 3 * (UNITS == 1) + 0.3 * (np.arange(SIDE) < 4)[:, None]
    rare = [(box(col, 0, 2, 3), "dyke") for col in (2, 20, 92, 110)]
    result = evaluate(scene, cube, [*LABELS, *rare], TARGET="dyke", METHODS=["pwem"], C_STEPS=1, FOLDS=2)
    assert "finds next to none of “dyke”, and takes it mostly for “basalt”" in report(result)
    assert result["ORIGINAL_F"] > 0
