import shutil
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr
from qgis.core import QgsProcessingException, QgsVectorLayer

from second_opinion.plugin.layers.review.file import ReviewFile
from second_opinion.plugin.review.decisions import Action, Decision
from support.files import CRS, box, point, read_features, reference, ring
from support.scene import HEIGHT, WIDTH, WRONG, Log, run

CORNER = box(2, 14, 4, 3)  # the ground of WRONG


def clean(scene, **parameters):
    return run("clean", **{"LABELS": scene.labels, "CLASS_FIELD": "class", "OUTPUT": scene.path(".gpkg"), **parameters})


def confidence(scene, values=None, wrong=0.25):
    if values is None:
        values = np.full((HEIGHT, WIDTH), 0.875, np.float32)
        values[WRONG] = wrong
    return scene.write_raster(values[None].astype(np.float32), nodata=-1)


def review(scene, *decisions):
    path = Path(scene.path(".gpkg"))
    drawn = [(ogr.CreateGeometryFromWkt(wkt), *rest) for wkt, *rest in decisions]
    made = [Decision(bytes(each.ExportToWkb()), *rest, pixels=round(each.GetArea() / 900)) for each, *rest in drawn]
    ReviewFile.create(path, reference(CRS).ExportToWkt()).add(made)
    return str(path)


def burnt(scene, path, shape=(HEIGHT, WIDTH)):
    """The class code of each pixel, by GDAL's rasteriser."""
    image = gdal.Open(scene.write_raster(np.zeros((1, *shape), np.int32)), gdal.GA_Update)
    gdal.Rasterize(image, path, attribute="class_code")
    return image.ReadAsArray()


def pixels(features):
    return [(each["class"], round(each["geometry"].GetArea() / 900, 6)) for each in features]


@pytest.mark.parametrize(("detector", "threshold"), [("check", 0.6), ("pwem", 0.75), ("requery", 0.5)])
def test_the_wrong_corner_is_cut_away_at_the_threshold_of_the_method(scene, detector, threshold):
    result = clean(scene, CONFIDENCE=scene.detect(detector)["OUTPUT"], SUMMARY=scene.path(".gpkg"))
    assert (result["THRESHOLD_USED"], result["KEPT_COUNT"], result["DROPPED_COUNT"]) == (threshold, 1524, 12)
    assert not burnt(scene, result["OUTPUT"])[WRONG].any()
    summary = [
        [row[name] for name in ("class", "class_code", "kept", "dropped")] for row in read_features(result["SUMMARY"])
    ]
    assert summary == [["basalt", 1, 500, 12], ["granite", 2, 512, 0], ["shale", 3, 512, 0]]


@pytest.mark.parametrize("crs", [CRS, "EPSG:4326"])
def test_drawn_polygons_lose_exactly_the_doubted_pixels_and_the_rest_keep_their_shape(scene, crs):
    corners = [[(2.3, 3.1), (21.7, 1.2), (25.1, 28.4), (4.9, 32.6)], [(30.2, 3.3), (55.7, 6.2), (41.1, 40.4)]]
    drawn = [(f"POLYGON ({ring(each)})", name, note) for each, name, note in zip(corners, "ab", ("one", "two"))]
    labels = scene.path(".gpkg")
    gdal.VectorTranslate(labels, scene.write_labels(drawn, fields=("class", "note")), dstSRS=crs)
    values = np.ones((HEIGHT, WIDTH))
    everything = burnt(scene, clean(scene, LABELS=labels, CONFIDENCE=confidence(scene, values))["OUTPUT"])
    values[:, :28] = np.random.default_rng(0).random((HEIGHT, 28))
    result = clean(scene, LABELS=labels, CONFIDENCE=confidence(scene, values), THRESHOLD=0.5)
    np.testing.assert_array_equal(burnt(scene, result["OUTPUT"]), everything * (values >= 0.5))
    assert result["KEPT_COUNT"] == np.count_nonzero(everything * (values >= 0.5))
    cut, whole = read_features(result["OUTPUT"])
    assert (cut["note"], cut["geometry"].IsValid(), whole["note"]) == ("one", True, "two")
    assert whole["geometry"].GetGeometryRef(0).ExportToWkb() == read_features(labels)[1]["geometry"].ExportToWkb()


def test_a_large_speckled_polygon_comes_out_in_valid_tiles(scene):
    values = np.random.default_rng(0).random((160, 150))
    raster = confidence(scene, values)
    labels = scene.write_labels([(f"POLYGON ({ring([(0.3, 2.1), (149.7, -9.2), (141.1, 158.4), (4.9, 152.6)])})", "a")])
    everything = burnt(scene, clean(scene, LABELS=labels, CONFIDENCE=raster, THRESHOLD=0)["OUTPUT"], values.shape)
    result = clean(scene, LABELS=labels, CONFIDENCE=raster, THRESHOLD=0.5)
    np.testing.assert_array_equal(burnt(scene, result["OUTPUT"], values.shape), everything * (values >= 0.5))
    assert [each["geometry"].IsValid() for each in read_features(result["OUTPUT"])] == [True, True]


def test_lines_points_and_small_polygons_are_filtered_too(scene):
    raster = confidence(scene)
    line = scene.write_labels([("LINESTRING (500015 4999535, 500285 4999535)", "a")])
    (cut,) = read_features(clean(scene, LABELS=line, CONFIDENCE=raster, THRESHOLD=0.5)["OUTPUT"])
    assert cut["geometry"].Length() == 270 - 120
    for shape in (point, lambda col, row: box(col + 0.1, row + 0.1, 0.2, 0.2)):
        labels = scene.write_labels([(shape(3, 15), "a"), (shape(9, 15), "b")])
        kept = read_features(clean(scene, LABELS=labels, CONFIDENCE=raster, THRESHOLD=0.5)["OUTPUT"])
        assert [each["class"] for each in kept] == ["b"]


def test_a_right_outcrop_on_top_of_its_host_stays(scene):
    scene.cube[:, 28:31, 6:9] = scene.cube[:, 2:5, 44:47]
    labels = scene.write_labels([*scene.features, (box(6, 28, 3, 3), "shale")])
    raster = scene.detect("check", INPUT=scene.write_raster(scene.cube), LABELS=labels)["OUTPUT"]
    features = pixels(read_features(clean(scene, LABELS=labels, CONFIDENCE=raster)["OUTPUT"]))
    assert (features[2], features[-1]) == (("basalt", 119), ("shale", 9))


@pytest.mark.parametrize("options", [{}, {"MODE": "filter and weight"}])
def test_a_class_that_scores_low_throughout_keeps_most_of_its_labels_unless_a_threshold_is_set(scene, options):
    values = np.full((HEIGHT, WIDTH), 0.875)
    values[:, 40:] = np.random.default_rng(0).uniform(0, 0.4, (HEIGHT, 20))
    values[WRONG] = 0.45
    raster = confidence(scene, values)
    for threshold, minimum, maximum in ((None, 0.7 * 512, 511), (0.5, 0, 0)):
        result = clean(scene, CONFIDENCE=raster, THRESHOLD=threshold, SUMMARY=scene.path(".gpkg"), **options)
        basalt, granite, shale = (row["kept"] for row in read_features(result["SUMMARY"]))
        assert (basalt, granite, minimum <= shale <= maximum) == (500, 512, True)
        assert ("“shale” has low scores overall" in result.log) == (threshold is None)


def test_scores_of_other_labels_are_refused_but_serve_for_some_of_the_same(scene):
    raster = scene.detect("check")["OUTPUT"]
    changed = scene.write_labels([*scene.features[:-1], (scene.features[-1][0], "basalt")])
    with pytest.raises(QgsProcessingException, match=r"other labels. The class of 128 pixels has changed"):
        clean(scene, LABELS=changed, CONFIDENCE=raster)
    with pytest.raises(QgsProcessingException, match="scores none of their pixels"):
        clean(scene, LABELS=scene.write_labels([(box(0, 0, 9, 1), "basalt")]), CONFIDENCE=raster)
    assert clean(scene, LABELS=scene.write_labels(scene.features[4::-1]), CONFIDENCE=raster)["DROPPED_COUNT"] == 12


def test_scores_of_other_decisions_are_refused(scene):
    raster = scene.detect(REVIEW=review(scene, (CORNER, Action.KEEP, "basalt")))["OUTPUT"]
    with pytest.raises(QgsProcessingException, match="those given here differ"):
        clean(scene, CONFIDENCE=raster, REVIEW=review(scene, (box(2, 2, 1, 1), Action.KEEP, "basalt")))


def test_pixels_that_were_not_assessed_or_are_of_other_classes_stay(scene):
    assert clean(scene, CONFIDENCE=confidence(scene, wrong=-1))["DROPPED_COUNT"] == 0
    assert clean(scene, CONFIDENCE=confidence(scene), CLASSES="Granite; shale")["DROPPED_COUNT"] == 0
    assert clean(scene, CONFIDENCE=confidence(scene), THRESHOLD=0)["DROPPED_COUNT"] == 0


def test_the_output_opens_drawn_by_class(scene):
    layer = QgsVectorLayer(clean(scene, CONFIDENCE=confidence(scene))["OUTPUT"])
    assert layer.renderer().classAttribute() == "class_code"
    assert [each.label() for each in layer.renderer().categories()] == ["basalt", "granite", "shale"]


def test_an_emptied_class_is_named(scene):
    result = clean(scene, CONFIDENCE=confidence(scene), CLASSES="shale", THRESHOLD=0.9)
    assert result["EMPTIED_COUNT"] == 1
    assert "Nothing is left of: shale." in result.log
    result = clean(scene, CONFIDENCE=confidence(scene, wrong=-1), CLASSES="basalt", THRESHOLD=0.9)
    assert "Only pixels that were not assessed are left of: basalt." in result.log


@pytest.mark.parametrize(
    ("parameters", "weights"),
    [
        ({"MODE": "weight"}, {0.25: 12, 0.875: 1524}),
        ({"MODE": "filter and weight"}, {0.875: 1524}),
        ({"MODE": "weight", "CLASSES": "basalt"}, {0.25: 12, 0.875: 500, 1: 1024}),
        ({"POINTS": True}, {None: 1524}),
    ],
)
def test_points_carry_their_weight(scene, parameters, weights):
    points = read_features(clean(scene, CONFIDENCE=confidence(scene), **parameters)["OUTPUT"])
    found = [each.get("weight") for each in points]
    assert {weight: found.count(weight) for weight in set(found)} == weights
    assert (points[0]["class"], points[0]["geometry"].GetPoint_2D()) == ("basalt", (500_075, 4_999_925))


def test_a_review_alone_relabels_and_excludes(scene):
    decisions = [
        (CORNER, Action.RELABEL, "basalt", "granite"),
        (box(2, 2, 16, 8), Action.EXCLUDE, "basalt"),
        (box(2, 26, 3, 3), Action.KEEP, "basalt"),
    ]
    features = read_features(clean(scene, REVIEW=review(scene, *decisions))["OUTPUT"])
    assert pixels(features[:3]) == [("basalt", 116), ("granite", 12), ("basalt", 128)]
    assert [each["class_code"] for each in features[:2]] == [1, 2]
    assert (
        features[2]["geometry"].GetGeometryRef(0).ExportToWkt()
        == read_features(scene.labels)[2]["geometry"].ExportToWkt()
    )


@pytest.mark.parametrize("action", [Action.RELABEL, Action.KEEP])
def test_the_filter_spares_what_was_decided_after_the_check(scene, action):
    decided = review(scene, (box(2, 14, 2, 3), action, "basalt", "granite"))
    result = clean(scene, CONFIDENCE=confidence(scene), REVIEW=decided)
    codes = burnt(scene, result["OUTPUT"])
    assert codes[WRONG].tolist() == [[2 if action is Action.RELABEL else 1] * 2 + [0, 0]] * 3
    assert all(each["geometry"].IsValid() for each in read_features(result["OUTPUT"]))


def test_scores_of_corrected_labels_need_their_review(scene):
    decided = review(scene, (CORNER, Action.RELABEL, "basalt", "granite"))
    raster = scene.detect(REVIEW=decided)["OUTPUT"]
    with pytest.raises(QgsProcessingException, match="Give the same Review"):
        clean(scene, CONFIDENCE=raster)
    assert (burnt(scene, clean(scene, CONFIDENCE=raster, REVIEW=decided)["OUTPUT"])[WRONG] == 2).all()


def test_codes_are_positive_and_a_new_name_gets_a_number_in_a_number_field(scene):
    labels = scene.write_labels([(box(2, 14, 8, 8), 7), (box(22, 2, 8, 8), 0), (box(42, 2, 8, 8), -3), (None, 7)])
    result = clean(scene, LABELS=labels, REVIEW=review(scene, (CORNER, Action.RELABEL, "7", "shadow")))
    codes = {each["class"]: each["class_code"] for each in read_features(result["OUTPUT"])}
    assert codes == {7: 7, 8: 8, 0: 1, -3: 2}
    assert "“shadow” has the code 8" in result.log
    assert "Left out 1 feature: empty geometry. Feature ids: 4." in result.log


class TestSeveralScenes:
    @pytest.fixture
    def inputs(self, scene):
        """The same labels on two images of one place. Only on the second is the corner wrong."""
        mended = scene.cube.copy()
        mended[(slice(None), *WRONG)] = scene.cube[:, 2:5, 2:6]
        june, july = (
            shutil.move(scene.write_raster(cube), scene.folder / name)
            for cube, name in ((mended, "june.tif"), (scene.cube, "july.tif"))
        )
        features = [(*feature, name) for name in ("june.tif", "JULY") for feature in scene.features]
        labels = scene.write_labels(features, fields=("class", "image"))
        return {"INPUT": str(june), "SCENES": [str(july)], "LABELS": labels, "SCENE_FIELD": "image"}

    @pytest.mark.parametrize("detector", ["check", "pwem", "requery"])
    def test_each_scene_gets_a_raster_of_its_own_labels(self, scene, inputs, detector):
        result = scene.detect(detector, **inputs)
        june, july = (gdal.Open(path).ReadAsArray() for path in result["OUTPUTS"])
        assert result["OUTPUTS"] == [result["OUTPUT"], result["OUTPUT"].replace(".tif", "_july.tif")]
        assert result["PIXEL_COUNT"] == 2 * 1536
        assert july[WRONG].max() < 0.75 < june[WRONG].min()
        assert (result.suspects[0]["scene"], result.suspects[0]["feature"]) == ("july", 14)

    def test_clean_finds_the_other_rasters_and_cuts_only_the_scene_in_doubt(self, scene, inputs):
        result = clean(scene, LABELS=inputs["LABELS"], CONFIDENCE=scene.detect(**inputs)["OUTPUT"])
        cut = [(each["image"], each["geometry"].GetArea() / 900) for each in read_features(result["OUTPUT"])]
        assert [each for each in cut if each[1] != 128] == [("JULY", 116)]

    def test_a_missing_raster_is_named_and_can_be_given(self, scene, inputs):
        first, second = scene.detect(**inputs)["OUTPUTS"]
        moved = shutil.move(second, scene.path(".tif"))
        result = clean(scene, LABELS=inputs["LABELS"], CONFIDENCE=first)
        assert "No confidence raster was found for: july" in result.log
        assert len(read_features(result["OUTPUT"])) == 24
        assert clean(scene, LABELS=inputs["LABELS"], CONFIDENCE=first, MORE_CONFIDENCE=[moved])["DROPPED_COUNT"] == 12

    def test_a_label_of_every_scene_is_cut_by_any_but_its_points_name_theirs(self, scene, inputs):
        raster = scene.detect(INPUT=inputs["INPUT"], SCENES=inputs["SCENES"])["OUTPUT"]
        assert pixels(read_features(clean(scene, CONFIDENCE=raster)["OUTPUT"]))[1] == ("basalt", 116)
        scenes = [each["scene"] for each in read_features(clean(scene, CONFIDENCE=raster, POINTS=True)["OUTPUT"])]
        assert (scenes.count("june"), scenes.count("july")) == (1536, 1524)


def test_refusals_name_the_cause(scene):
    far = scene.write_labels([(box(500, 500, 3, 3), "a")])
    for message, parameters in {
        "Give Review decisions": {},
        "Points and weights need": {"REVIEW": review(scene), "MODE": "weight"},
        "has 5 bands": {"CONFIDENCE": scene.raster},
        "outside 0 to 1": {"CONFIDENCE": scene.write_raster(scene.cube[:1])},
        "“slate” is not a class": {"CONFIDENCE": confidence(scene), "CLASSES": "shale, slate"},
        "No label lies on": {"CONFIDENCE": confidence(scene), "LABELS": far},
        "leaves no label": {"CONFIDENCE": confidence(scene), "THRESHOLD": 1},
        "also an input": {"CONFIDENCE": confidence(scene), "OUTPUT": scene.labels},
    }.items():
        with pytest.raises(QgsProcessingException, match=message):
            clean(scene, **parameters)


@pytest.mark.parametrize("percent", [10, 50, 85])
def test_cancelling_leaves_no_output(scene, percent):
    log, output = Log(), scene.folder / "out" / "clean.gpkg"
    log.progressChanged.connect(lambda done: done >= percent and log.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        clean(scene, feedback=log, CONFIDENCE=confidence(scene), OUTPUT=str(output))
    assert list(output.parent.iterdir()) == []
