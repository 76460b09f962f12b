from pathlib import Path

import numpy as np
import pytest
from qgis.core import QgsApplication

from support import ROOT
from support.command import Profile
from support.files import read_raster
from support.scene import WRONG, make_cube

MODELS = ROOT / "resources" / "models"


def listed_models():
    algorithms = QgsApplication.processingRegistry().providerById("secondopinion").algorithms()
    return {each.displayName(): each for each in algorithms if hasattr(each, "childAlgorithms")}


def test_both_models_are_in_the_toolbox_whole_and_valid(plugin):
    for _ in range(2):
        models = listed_models()
        assert set(models) == {"Check, clean and classify", "Sulfur study"}
        for model in models.values():
            assert model.validate() == (True, [])
            assert len(model.destinationParameterDefinitions()) == 3
            for child in model.childAlgorithms().values():  # QGIS would pass over a parameter that was renamed
                assert all(child.algorithm().parameterDefinition(name) for name in child.parameterSources())
        QgsApplication.processingRegistry().providerById("secondopinion").refreshAlgorithms()


@pytest.fixture
def inputs(scene):
    scenes = {"INPUT": scene.raster, "SCENES": scene.write_raster(make_cube(1))}
    return {**scenes, "CLASS_FIELD": "class", "classify:Map": scene.path(".tif")}


def test_check_clean_and_classify_runs_from_the_command_line(scene, inputs):
    outputs = {"clean:Labels": "TEMPORARY_OUTPUT", "check:Suspects": "TEMPORARY_OUTPUT"}
    Profile(scene.folder / "profile").run(
        MODELS / "check_clean_classify.model3", **inputs, **outputs, LABELS=scene.labels
    )
    codes = read_raster(inputs["classify:Map"])[0]
    assert (codes[WRONG] == 2).all()
    assert np.bincount(codes.astype(int).ravel()).tolist() == [0, 948, 972, 960]


def test_the_sulfur_study_runs_from_the_command_line(scene, inputs):
    labels = scene.write_labels([(shape, name if name == "basalt" else "sulfur") for shape, name in scene.features])
    outputs = {"evaluate:Report": scene.path(".html"), "pwem:Confidence": "TEMPORARY_OUTPUT"}
    Profile(scene.folder / "profile").run(MODELS / "sulfur_study.model3", **inputs, **outputs, LABELS=labels)
    report = Path(outputs["evaluate:Report"]).read_text("utf-8")
    for words in (
        "find “bright sulfur”",
        "filtered by pwem-literal<",
        "filtered by pwem<",
        "dark sulfur were not tested",
    ):
        assert words in report
    assert read_raster(inputs["classify:Map"])[0][0, ::20].tolist() == [1, 3, 2]
