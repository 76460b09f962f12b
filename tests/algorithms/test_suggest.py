from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, osr
from qgis.core import QgsProcessingException, QgsVectorLayer

from support.files import CRS, TRANSFORM, box, read_features, reference
from support.scene import HEIGHT, NAMES, WIDTH, run

FEW = [(box(20 * stripe + 6, row, 4, 4), NAMES[stripe]) for stripe in range(3) for row in (4, 38)]


def suggest(scene, **parameters):
    inputs = {"INPUT": scene.raster, "LABELS": scene.write_labels(FEW), "CLASS_FIELD": "class", "COUNT": 8}
    return run("suggest", **{**inputs, "OUTPUT": scene.path(".gpkg"), **parameters})


def pixels(result):
    """(sites, 2) columns and rows."""
    inverse = gdal.InvGeoTransform(TRANSFORM)
    points = (each["geometry"].GetPoint_2D() for each in read_features(result["OUTPUT"]))
    return np.array([gdal.ApplyGeoTransform(inverse, *each) for each in points])


def test_sites_are_ranked_pixel_centres_with_reasons_and_a_style(scene):
    result = suggest(scene)
    sites = read_features(result["OUTPUT"])
    assert [site["rank"] for site in sites] == list(range(1, 9)) and result["SITE_COUNT"] == 8
    np.testing.assert_allclose(pixels(result) % 1, 0.5)
    assert all(site["likely"] in site["reason"] and site["class"] is None for site in sites)
    assert [site["likely"] for site in sites] == [NAMES[int(col) // 20] for col, _ in pixels(result)]
    layer = QgsVectorLayer(result["OUTPUT"])
    assert {site["kind"] for site in sites} <= {each.value() for each in layer.renderer().categories()}
    assert layer.labelsEnabled()


@pytest.mark.parametrize("keeps", [False, True])
@pytest.mark.parametrize("form", ["polygons", "raster"])
def test_sites_respect_the_mask_and_nodata(scene, form, keeps):
    area = np.zeros((1, HEIGHT, WIDTH), np.uint8)
    area[:, :24] = 1
    scene.cube[2, :, 50:] = -9
    mask = scene.write_raster(area) if form == "raster" else scene.write_labels([(box(0, 0, WIDTH, 24), "")])
    col, row = pixels(suggest(scene, INPUT=scene.write_raster(scene.cube, nodata=-9), MASK=mask, MASK_KEEPS=keeps)).T
    assert len(row) == 8 and ((row < 24) == keeps).all() and col.max() < 50


@pytest.mark.parametrize("output", ["GPX", "OUTPUT"])
def test_waypoints_are_the_same_sites_in_degrees(scene, output):
    sites = read_features(suggest(scene)["OUTPUT"])
    waypoints = read_features(suggest(scene, **{output: scene.path(".gpx")})[output])
    to_degrees = osr.CoordinateTransformation(reference(CRS), reference("EPSG:4326"))
    assert [(each["name"], each["desc"]) for each in waypoints] == [(f"Site {e['rank']}", e["reason"]) for e in sites]
    expected = [to_degrees.TransformPoint(*each["geometry"].GetPoint_2D())[:2] for each in sites]
    np.testing.assert_allclose([each["geometry"].GetPoint_2D() for each in waypoints], expected, atol=1e-7)


def test_waypoints_without_a_crs_are_refused_and_nothing_is_written(scene):
    placeless = {"INPUT": scene.write_raster(scene.cube, crs=None), "LABELS": scene.write_labels(FEW, crs=None)}
    output = scene.path(".gpkg")
    with pytest.raises(QgsProcessingException, match="no place on a GPS"):
        suggest(scene, **placeless, OUTPUT=output, GPX=scene.path(".gpx"))
    assert not Path(output).exists()


def test_a_scene_that_is_all_labelled_gives_no_site_and_says_why(scene):
    whole = scene.write_labels([(box(20 * stripe, 0, 20, HEIGHT), NAMES[stripe]) for stripe in range(3)])
    result = suggest(scene, LABELS=whole)
    assert read_features(result["OUTPUT"]) == [] and "room for 0 sites" in result.log


def test_a_further_scene_without_labels_gets_sites_in_its_own_place(scene):
    beside = scene.write_raster(scene.cube, transform=(TRANSFORM[0] + 30 * WIDTH, *TRANSFORM[1:]))
    result = suggest(scene, SCENES=[beside])
    on_second = [site["scene"] == Path(beside).stem for site in read_features(result["OUTPUT"])]
    assert on_second == (pixels(result)[:, 0] > WIDTH).tolist() and sum(on_second) >= 4
