"""The check's own outputs, on simulated maps."""

from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from scipy import ndimage

from support.files import TRANSFORM, box, read_features, read_raster
from support.scene import HEIGHT, NAMES, WRONG

STRIPES = [(box(20 * stripe, 0, 20, HEIGHT), name) for stripe, name in enumerate(NAMES)]


def names_of(path):
    image = gdal.Open(path)
    image.GetGeoTransform()  # GDAL reads the .aux.xml only now
    return np.array(image.GetRasterBand(1).GetCategoryNames())[image.ReadAsArray()]


def test_support_and_looks_like_say_what_the_imagery_shows(scene):
    result = scene.detect("check", SUPPORT=scene.path(".tif"), LOOKS_LIKE=scene.path(".tif"))
    support, looks_like, labelled = *map(names_of, (result["SUPPORT"], result["LOOKS_LIKE"])), result.confidence >= 0
    assert set(support[WRONG].ravel()) == {"contradicts the label"}
    assert np.mean(support[labelled] == "supports the label") > 0.95
    assert np.array_equal(support != "", labelled)
    assert np.mean(looks_like[WRONG] == "granite") > 0.8
    assert set(looks_like[:, 40:].ravel()) == {"", "shale"}
    assert (result["OFFSET_X"], result["OFFSET_Y"]) == (0, 0)
    assert result.suspects[0]["verdict"] == "probably wrong"


def test_imagery_that_shows_nothing_is_not_drawn_as_support(scene):
    noise = scene.write_raster(np.random.default_rng(0).normal(100, 8, scene.cube.shape))
    support = read_raster(scene.detect("check", INPUT=noise, SUPPORT=scene.path(".tif"))["SUPPORT"])
    assert np.mean(support[support > 0] == 2) > 0.9


def test_contacts_and_bodies_of_a_map(scene):
    cube = scene.cube.copy()
    cube[:, :20, 40:45] = cube[:, :20, 30:35]  # granite reaches five pixels into the shale
    outputs = {"CONTACTS": scene.path(".gpkg"), "BODIES": scene.path(".gpkg")}
    result = scene.detect("check", INPUT=scene.write_raster(cube), LABELS=scene.write_labels(STRIPES), **outputs)
    first, *others = contacts = read_features(result["CONTACTS"])
    assert (first["finding"], first["move_into"], first["move_px"]) == ("move", "shale", pytest.approx(5, abs=1))
    assert {each["finding"] for each in others} == {"supported"}
    assert sum(each["length_px"] for each in contacts) == 2 * HEIGHT
    west, east, south, north = first["geometry"].GetEnvelope()
    assert west == east == TRANSFORM[0] + 40 * TRANSFORM[1]
    assert (north, south) == (TRANSFORM[3], TRANSFORM[3] + 20 * TRANSFORM[5])
    body = read_features(result["BODIES"])[0]
    assert (body["class"], body["suggested"], body["pixels"]) == ("basalt", "granite", 12)


@pytest.mark.parametrize("factor", [1, 3])
def test_a_shifted_map_is_reported_first_in_map_units(scene, factor):
    rng = np.random.default_rng(0)
    truth = ndimage.gaussian_filter(rng.normal(size=(4, 100, 100)), (0, 5, 5)).argmax(axis=0)
    cube = (100 + rng.normal(0, 6, (4, 5))[truth] + rng.normal(size=(100, 100, 5))).transpose(2, 0, 1)
    west, width, _, north, _, height = TRANSFORM
    fine = west, width / factor, 0, north, 0, height / factor
    image = scene.write_raster(cube.repeat(factor, axis=1).repeat(factor, axis=2), transform=fine)
    shifted = west + 3 * width, width, 0, north - 2 * height, 0, height
    labels = scene.write_raster(1 + truth[None].astype(np.uint8), transform=shifted)
    result = scene.detect("check", INPUT=image, LABELS=labels, REPORT=scene.path(".html"))
    assert (result["OFFSET_X"], result["OFFSET_Y"]) == pytest.approx((-3 * width, 2 * height), rel=0.02)
    assert sum(each["verdict"] == "probably wrong" for each in result.suspects) <= 3
    report = Path(result["REPORT"]).read_text("utf-8")
    assert report.index("shifted as a whole") < report.index("estimated error rate")
    assert "shifted as a whole" in result.log


def test_a_reason_names_bands_so_that_they_can_be_told_apart(scene):
    def describe(dataset):
        for number in range(1, 6):
            dataset.GetRasterBand(number).SetDescription(f"{400 + 100 * number} nm (simulated)")

    reason = scene.detect("check", INPUT=scene.write_raster(scene.cube, edit=describe)).suspects[0]["reason"]
    assert reason.endswith("500 nm and 700 nm are high for “basalt”.")
