import sys

import pytest
from qgis.PyQt.QtWidgets import QFileDialog

from support.dock import Analyst
from support.files import box
from support.scene import BOXES


@pytest.fixture
def home(plugin, tmp_path, monkeypatch):
    """Makes the test's own folder a lasting one, with a home and a temporary folder inside it."""
    for name, folder in {"HOME": "home", "XDG_CONFIG_HOME": "home/.config", "TMPDIR": "temp"}.items():
        (tmp_path / folder).mkdir()
        monkeypatch.setenv(name, str(tmp_path / folder))
    return tmp_path / "home"


@pytest.fixture
def analyst(home, monkeypatch):
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda *error: errors.append(error[1]))  # those raised in Qt's slots
    analyst = Analyst()
    yield analyst
    analyst.leave()
    if errors:
        raise errors[0]


@pytest.fixture
def labels(scene):
    """Beside the wrong corner of the scene, the last shale box is labelled basalt."""
    return scene.write_labels([*scene.features[:-1], (box(*BOXES[-1][:4]), "basalt")])


@pytest.fixture
def dock(analyst, scene, labels):
    """At the first suspect, with no scoring unless a test asks for it."""
    analyst.find(scene.raster, labels)
    analyst.page.progress.batch.setValue(0)
    return analyst


@pytest.fixture
def export(analyst, tmp_path, monkeypatch):
    def press(button, name):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / name), ""))
        getattr(analyst.page.finish, button).click()
        analyst.settle()
        return tmp_path / name

    return press
