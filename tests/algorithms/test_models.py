from pathlib import Path

import numpy as np
import pytest
from qgis.core import QgsApplication, QgsProcessingModelAlgorithm

from support import ROOT
from support.command import Profile
from support.files import read_raster
from support.scene import WRONG, make_cube, run

# Users keep their own copies of the models that 0.2.0 shipped.
FOLDERS = pytest.mark.parametrize(
    "models", [ROOT / "resources" / "models", Path(__file__).parent / "models_0_2_0"], ids=["shipped", "0.2.0"]
)


def listed_models():
    algorithms = QgsApplication.processingRegistry().providerById("secondopinion").algorithms()
    return {each.displayName(): each for each in algorithms if hasattr(each, "childAlgorithms")}


def test_both_models_are_in_the_toolbox_whole_and_valid(plugin):
    for _ in range(2):
        models = listed_models()
        assert set(models) == {"Check, clean and classify", "Sulfur study"}
        for model in models.values():
            assert model.validate() == (True, [])
        assert sorted(len(model.destinationParameterDefinitions()) for model in models.values()) == [3, 4]
        QgsApplication.processingRegistry().providerById("secondopinion").refreshAlgorithms()


@FOLDERS
@pytest.mark.parametrize("name", ["check_clean_classify", "sulfur_study"])
def test_model_builder_calls_a_saved_model_valid(plugin, models, name):
    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(models / f"{name}.model3"))
    assert model.validate() == (True, [])
    for child in model.childAlgorithms().values():  # QGIS would pass over a parameter that was renamed
        assert all(child.algorithm().parameterDefinition(name) for name in child.parameterSources())


@pytest.fixture
def inputs(scene):
    scenes = {"INPUT": scene.raster, "SCENES": scene.write_raster(make_cube(1))}
    return {**scenes, "CLASS_FIELD": "class", "classify:Map": scene.path(".tif")}


@FOLDERS
def test_check_clean_and_classify_runs_from_the_command_line(scene, inputs, models):
    outputs = {"clean:Labels": "TEMPORARY_OUTPUT", "check:Suspects": "TEMPORARY_OUTPUT"}
    Profile(scene.folder / "profile").run(
        models / "check_clean_classify.model3", **inputs, **outputs, LABELS=scene.labels
    )
    codes = read_raster(inputs["classify:Map"])[0]
    assert (codes[WRONG] == 2).all()
    assert np.bincount(codes.astype(int).ravel()).tolist() == [0, 948, 972, 960]


@FOLDERS
def test_the_sulfur_study_runs_from_the_command_line(scene, inputs, models):
    labels = scene.write_labels([(shape, name if name == "basalt" else "sulfur") for shape, name in scene.features])
    outputs = {"evaluate:Report": scene.path(".html"), "pwem:Confidence": "TEMPORARY_OUTPUT"}
    Profile(scene.folder / "profile").run(models / "sulfur_study.model3", **inputs, **outputs, LABELS=labels)
    report = Path(outputs["evaluate:Report"]).read_text("utf-8")
    for words in (
        "find “bright sulfur”",
        "filtered by pwem-literal<",
        "filtered by pwem<",
        "dark sulfur were not tested",
    ):
        assert words in report
    assert read_raster(inputs["classify:Map"])[0][0, ::20].tolist() == [1, 3, 2]


def test_the_sulfur_study_maps_the_rare_class_that_the_literal_formula_scores_low(scene):
    sample = run("sample", IMAGE=scene.path(".tif"), OUTPUT=scene.path(".gpkg"))
    inputs = {"INPUT": sample["IMAGE"], "LABELS": sample["OUTPUT"], "CLASS_FIELD": "class", "TARGET": "sulfur"}
    outputs = {name: scene.path(".tif") for name in ("pwem:Confidence", "classify:Map")}
    run("Sulfur study", **inputs, **outputs, **{"evaluate:Report": scene.path(".html")})
    bright_sulfur = np.count_nonzero(read_raster(outputs["classify:Map"]) == 1)
    assert 150 < bright_sulfur < 400
