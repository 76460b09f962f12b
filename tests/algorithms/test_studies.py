"""Split, band selection, evaluation and the test of the detectors, through Processing."""

import re
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr
from qgis.core import QgsProcessingException

from second_opinion.plugin.layers.review.file import ReviewFile
from second_opinion.plugin.review.decisions import Action, Decision
from support.files import CRS, TRANSFORM, box, read_features, read_raster, reference
from support.scene import BOXES, WRONG, run


def study(scene, algorithm, **parameters):
    inputs = {"INPUT": scene.raster, "LABELS": scene.labels, "CLASS_FIELD": "class"}
    return run(algorithm, **{**inputs, "REPORT": scene.path(".html"), "OUTPUT": scene.path(".gpkg"), **parameters})


def evaluate(scene, **parameters):
    result = study(
        scene, "evaluate", **{"TARGET": "granite", "METHODS": ["pwem"], "C_STEPS": 2, "FOLDS": 4, **parameters}
    )
    return result, {row["variant"]: row for row in read_features(result["OUTPUT"]) if row["c"] == 100}


@pytest.mark.parametrize("name", ["rock", 5])
def test_split_cuts_a_polygon_where_its_ground_changes(scene, name):
    other = type(name)(9)
    labels = scene.write_labels([(box(10.4, 2, 19.8, 8), name), (box(2, 26, 9, 8), name), (box(42, 2, 16, 40), other)])
    result = study(scene, "split", LABELS=labels)
    rows = [
        (each["class"], each["split_from"], each["geometry"].GetArea() / 900)
        for each in read_features(result["OUTPUT"])
    ]
    bright, dark = f"bright {name}", f"dark {name}"
    assert sorted(rows[:2]) == [(bright, str(name), pytest.approx(81.6)), (dark, str(name), pytest.approx(76.8))]
    assert rows[2:] == [(dark, str(name), 72), ("9", "9", 640)]
    assert (result["BRIGHTEST"], result["DARKER"], result["PARTS"]) == (bright, dark, f"{bright}, {dark}")


def test_a_class_with_one_look_stays_whole(scene):
    result = study(scene, "split", CLASSES="shale")
    assert (result["SPLIT_COUNT"], result["BRIGHTEST"], result["DARKER"]) == (0, "shale", "")
    assert [each["class"] for each in read_features(result["OUTPUT"])] == [name for _, name in scene.features]


def test_selected_bands_are_numbered_as_the_user_sees_them(scene):
    noise = np.random.default_rng(1).normal(100, 8, (3, *scene.cube.shape[1:])).astype(np.float32)
    cube = np.concatenate([np.ones_like(noise[:1]), noise[:2], scene.cube[2:3], noise[2:]])
    extra = scene.write_raster(scene.cube[3:4])
    inputs = {"INPUT": scene.write_raster(cube), "EXTRA_RASTERS": [extra]}
    result = study(scene, "selectbands", **inputs, COUNT=2, OUTPUT=scene.path(".tif"))
    assert sorted(result["BEST_BANDS"].split(", ")) == ["4", "6"]
    np.testing.assert_array_equal(read_raster(result["OUTPUT"]), scene.cube[2:4])
    assert gdal.Open(result["OUTPUT"]).GetRasterBand(1).GetDescription().endswith("band 4")
    assert "in 2 bands" in scene.detect(**inputs, BANDS=result["BEST_BANDS"]).log


def test_evaluate_counts_false_positives_on_each_kind_of_ground(scene):
    free = scene.cube[:, :, 40:].copy()
    free[:, :1, :7] = scene.cube[:, :1, 20:27]
    result, rows = evaluate(scene, FREE_SCENES=[scene.write_raster(free)])
    assert list(rows) == ["original", "filtered by pwem", "weighted by pwem"]
    for row in rows.values():  # the wrong corner is never filtered out of the test
        assert (row["recall"], row["mistaken"], row["unlabelled"], row["free"]) == (1, 12, 20 * 48 - 512, 7)
        assert row["f_measure"] == pytest.approx(1024 / 1036, abs=1e-6)
    assert result["ORIGINAL_F"] == pytest.approx(1024 / 1036, abs=1e-6)
    assert evaluate(scene, IGNORED="basalt")[1]["original"]["f_measure"] == 1
    assert evaluate(scene, BUFFER=31)[1]["original"]["unlabelled"] == 20 * 48 - 512


def test_evaluate_compares_reviewed_labels(scene):
    path, corner = Path(scene.path(".gpkg")), bytes(ogr.CreateGeometryFromWkt(box(2, 14, 4, 3)).ExportToWkb())
    ReviewFile.create(path, reference(CRS).ExportToWkt()).add([Decision(corner, Action.RELABEL, "basalt", "granite")])
    assert evaluate(scene, REVIEW=str(path))[1]["reviewed"]["mistaken"] == 12
    assert {row["mistaken"] for row in evaluate(scene, REVIEW=str(path), TEST_REVIEWED=True)[1].values()} == {0}


def test_evaluate_holds_out_whole_scenes(scene):
    swapped = np.concatenate([scene.cube[:, :, :20], scene.cube[:, :, 40:], scene.cube[:, :, 20:40]], axis=2)
    east = (600_000.0, *TRANSFORM[1:])
    labels = scene.write_labels(scene.features + [(box(*place, east), name) for *place, name in BOXES])
    result, rows = evaluate(scene, LABELS=labels, SCENES=[scene.write_raster(swapped, transform=east)])
    assert rows["original"]["recall"] == 0
    assert "Each of 2 scenes was held out" in Path(result["REPORT"]).read_text("utf-8")


def test_names_stay_text_in_the_reports(scene):
    name = "<i>Qa</i>, & more"
    labels = scene.write_labels([(shape, name if own == "granite" else own) for shape, own in scene.features])
    for result in (
        evaluate(scene, LABELS=labels, TARGET=name, CLASSES=f"{name}, shale")[0],
        study(scene, "selectbands", LABELS=labels, OUTPUT=None),
        study(scene, "testdetectors", LABELS=labels, CONFUSABLE=[name, "shale"], METHODS=["MNM"], ROUNDS=1),
    ):
        page = Path(result["REPORT"]).read_text("utf-8")
        assert "&lt;i&gt;Qa&lt;/i&gt;" in page
        assert "<i>" not in page


def test_the_detectors_find_planted_errors_sooner_than_chance(scene):
    cube = scene.cube.copy()
    cube[(slice(None), *WRONG)] = scene.cube[:, 2:5, 2:6]
    result = study(scene, "testdetectors", INPUT=scene.write_raster(cube), MAX_PIXELS=600, ROUNDS=2, BATCH=30)
    found = {row["method"]: row["found"] for row in read_features(result["OUTPUT"]) if row["round"] == 1}
    assert min(found[name] for name in ("check", "pwem", "MNM")) >= 27
    assert found["RAND"] <= 10
    assert result["BEST_METHOD"] != "RAND"


@pytest.mark.parametrize(
    "text",
    [
        "class,looks like\nbasalt,shale\n",
        '\ufeffTitle;\r\n;\r\n"Basalt"; shale \r\n',
        "basalt\tshale",
        "1,basalt,shale,both dark",
        "A title alone\nbasalt,shale\n",
    ],
)
def test_confusable_classes_come_from_a_file(scene, text):
    path = Path(scene.path(".csv"))
    path.write_bytes(text.encode())
    result = study(scene, "testdetectors", CONFUSABLE_FILE=str(path), METHODS=["RAND"], ROUNDS=1)
    assert "added between basalt / shale." in Path(result["REPORT"]).read_text("utf-8")


def planted_between(scene, path, **parameters):
    result = study(scene, "testdetectors", CONFUSABLE_FILE=str(path), METHODS=["RAND"], ROUNDS=1, **parameters)
    return re.search(r"added between (.*?)\.", Path(result["REPORT"]).read_text("utf-8"))[1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("basalt;shale, red\n", "basalt / shale, red"),
        ('basalt,"shale, red"', "basalt / shale, red"),
        ("basalt,shale\nshale\tbasalt\tshale, red\n", "basalt / shale, shale / basalt / shale, red"),
    ],
)
def test_a_name_with_a_comma_and_a_longer_row_are_read_whole(scene, text, expected):
    labels = scene.write_labels([(shape, name.replace("granite", "shale, red")) for shape, name in scene.features])
    path = scene.folder / "pairs #1 & 100%.txt"
    path.write_text(text)
    assert planted_between(scene, path, LABELS=labels).replace(";", ",") == expected


@pytest.mark.parametrize(("ending", "driver"), [(".xlsx", "XLSX"), (".ods", "ODS")])
def test_confusable_classes_come_from_a_spreadsheet(scene, ending, driver):
    text, sheet = Path(scene.path(".csv")), scene.path(ending)
    text.write_text("basalt,shale,note\ngranite,shale,1\n")
    gdal.VectorTranslate(sheet, str(text), options=["-f", driver, "-oo", "AUTODETECT_TYPE=YES"]).FlushCache()
    assert planted_between(scene, sheet).replace(";", ",") == "basalt / shale, granite / shale"


def test_a_table_of_confusable_classes_is_refused_with_its_line_or_its_encoding(scene):
    path = Path(scene.path(".csv"))
    for content, message in ((b"basalt,shale\n\nshale,slate\n", "row 3"), (b"basalt,gr\xe8s\n", "not UTF-8")):
        path.write_bytes(content)
        with pytest.raises(QgsProcessingException, match=message):
            planted_between(scene, path)


def test_the_detectors_can_be_tested_on_units_of_one_polygon_each(scene):
    result = study(scene, "testdetectors", LABELS=scene.write_labels(scene.features[::4]), METHODS=["MNM"], ROUNDS=1)
    # A quarter of each 16 x 8 box is tested. One or two columns beside it are left out.
    trained = int(re.search(r"Training on (\d+) pixels, and testing on 96 others", result.log)[1])
    assert 3 * 80 <= trained <= 3 * 88


def test_refusals_name_the_cause(scene):
    few = scene.write_labels(scene.features[::4])
    for message, (algorithm, parameters) in {
        "“slate” is not a class": ("evaluate", {"TARGET": "slate"}),
        "must be labelled in at least two polygons": ("evaluate", {"LABELS": few, "TARGET": "shale"}),
        "is the target": ("evaluate", {"TARGET": "shale", "IGNORED": "shale"}),
        "needs the same bands": ("evaluate", {"FREE_SCENES": [scene.write_raster(scene.cube[:3])]}),
        "both as a labelled scene": ("evaluate", {"FREE_SCENES": [scene.raster]}),
        "needs Review decisions": ("evaluate", {"TEST_REVIEWED": True}),
        "row 2: “slate” is not a class": ("testdetectors", {"CONFUSABLE": ["basalt", "shale", "shale", "slate"]}),
    }.items():
        with pytest.raises(QgsProcessingException, match=message):
            study(scene, algorithm, **parameters)
