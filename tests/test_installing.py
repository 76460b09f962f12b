"""The product as users get it: the ZIP through qgis_process, and the core through pip."""

import configparser
import json
import subprocess
import sys
import zipfile

import pytest
from qgis.core import (
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
)

from support import ROOT
from support.command import Profile
from support.files import read_features

NOTEBOOK = """
import sys
import numpy as np
from second_opinion.plugin.core.api import Samples, check, pwem, requery
spectra = np.random.default_rng(0).normal(size=(200, 3)) + np.repeat([0, 9], 100)[:, None]
labels = np.repeat(["rock", "ice"], 100)
labels[7] = "ice"
print([int(detect(Samples.of(spectra, labels)).confidence.argmin()) for detect in (check, pwem, requery)])
print(sys.modules["second_opinion"].__file__, "qgis" in sys.modules or "osgeo" in sys.modules)
"""


def succeed(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    succeed("git", "clone", "-q", ROOT, folder)
    return folder


@pytest.fixture(scope="module")
def archive(clone):
    succeed("make", "-s", "zip", cwd=clone)
    return next((clone / "dist").glob("second_opinion-*.zip"))


@pytest.fixture
def profile(archive, tmp_path):
    return Profile(tmp_path / "profile", archive)


def inputs(scene):
    return {"INPUT": scene.raster, "LABELS": scene.labels, "CLASS_FIELD": "class", "OUTPUT": scene.path(".tif")}


def test_the_zip_holds_the_plugin_alone(archive):
    names = zipfile.ZipFile(archive).namelist()
    assert {name.split("/")[0] for name in names} == {"second_opinion"}
    assert {"second_opinion/LICENSE", "second_opinion/metadata.txt"} <= set(names)
    assert not [name for name in names if "/tests/" in name or "/." in name or name.endswith(".pyc")]


def test_the_plugin_and_the_wheel_have_one_version():
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt")
    assert f'\nversion = "{metadata["general"]["version"]}"\n' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("algorithm", ["check", "pwem", "requery"])
def test_each_detector_runs_from_the_zip_alone_and_in_a_model(scene, profile, algorithm):
    assert profile.run(algorithm, **inputs(scene))["PIXEL_COUNT"] == 12 * 128
    step = QgsProcessingModelChildAlgorithm(f"secondopinion:{algorithm}")
    step.setChildId("score")
    for name in ("INPUT", "LABELS", "CLASS_FIELD"):
        step.addParameterSources(name, [QgsProcessingModelChildParameterSource.fromStaticValue(inputs(scene)[name])])
    output = QgsProcessingModelOutput("suspects")
    output.setChildOutputName("SUSPECTS")
    step.setModelOutputs({"suspects": output})
    model, path, suspects = QgsProcessingModelAlgorithm("score"), scene.path(".model3"), scene.path(".gpkg")
    model.addChildAlgorithm(step)
    model.updateDestinationParameters()
    model.toFile(path)
    profile.run(path, **{model.destinationParameterDefinitions()[0].name(): suspects})
    assert read_features(suspects)[0]["feature"] == 2


def test_a_refusal_exits_non_zero_with_no_traceback(scene, profile):
    done = profile.attempt("check", **{**inputs(scene), "CLASS_FIELD": "unit"})
    assert (done.returncode, "has no field" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_a_class_raster_serves_as_labels_on_the_command_line(scene, profile):
    codes = scene.write_raster(1 + (scene.cube[1:2] > 150).astype("uint8"))
    assert profile.run("pwem", **{**inputs(scene), "LABELS": codes})["PIXEL_COUNT"] == scene.cube[0].size


def test_without_scikit_learn_the_rest_works_and_requery_says_how_to_install_it(scene, profile):
    (profile.folder / "sitecustomize.py").write_text("import sys\nsys.modules.update(sklearn=None, threadpoolctl=None)")
    profile.environment["PYTHONPATH"] = f"{profile.folder}:{profile.environment.get('PYTHONPATH', '')}"
    for algorithm in ("check", "pwem"):
        assert profile.run(algorithm, **inputs(scene))["SUSPECT_COUNT"] > 0
    done = profile.attempt("requery", **inputs(scene))
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "needs scikit-learn" in done.stderr
    assert "install" in done.stderr


def test_runs_side_by_side_do_not_collide(scene, profile):
    # In a new profile, QGIS processes race to create its authentication database, and the loser prints a warning.
    profile.run("pwem", **inputs(scene))
    commands = [profile.command("pwem", **inputs(scene), SUSPECTS=scene.path(".gpkg"), COUNT=n) for n in (1, 2, 3)]
    running = [subprocess.Popen(each, env=profile.environment, stdout=subprocess.PIPE) for each in commands]
    results = [json.loads(each.communicate()[0])["results"] for each in running]
    assert [len(read_features(each["SUSPECTS"])) for each in results] == [1, 2, 3]


def test_loading_the_plugin_imports_nothing_heavy():
    script = "from support import session; import sys; session.start(); print(*sys.modules); session.leave(0)"
    loaded = set(succeed(sys.executable, "-c", script).split())
    assert "second_opinion.plugin.processing.provider" in loaded
    assert not loaded & {"scipy", "sklearn", "second_opinion.plugin.core.samples", "second_opinion.ui"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_gives_a_working_core_outside_the_checkout(clone, tmp_path, source):
    pip, offline = (sys.executable, "-m", "pip", "-q"), ("--no-deps", "--no-index", "--no-build-isolation")
    wanted = f"git+{clone.as_uri()}"
    if source == "wheel":
        succeed(*pip, "wheel", *offline, "--wheel-dir", tmp_path, clone)
        wanted = next(tmp_path.glob("*.whl"))
    succeed(*pip, "install", *offline, "--target", tmp_path / "site", wanted)
    found, origin = succeed(sys.executable, "-c", NOTEBOOK, cwd=tmp_path / "site").splitlines()
    assert found == "[7, 7, 7]"
    assert origin == f"{tmp_path / 'site' / 'second_opinion' / '__init__.py'} False"
