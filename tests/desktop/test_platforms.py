"""In the QGIS desktop: running again from the dialog under the Windows rule for open files, and a Russian keyboard."""

import subprocess

import pytest
from desktop.screen import Desktop
from qgis.core import Qgis

from support import ROOT
from support.files import box, write_labels, write_raster
from support.scene import BOXES, make_cube

SHOTS = ROOT / "build" / "screenshots" / Qgis.version().split("-")[0]
HELPERS = f"""
import types
import processing
from qgis.PyQt.QtWidgets import QTextEdit
sys.path.append({str(ROOT / "tests")!r})
from support.windows import refuse_open_files
refuse_open_files(types.SimpleNamespace(setattr=setattr))

def run_in_dialog(name, **parameters):
    global dialog, outcome
    outcome = []
    dialog = processing.createAlgorithmDialog("secondopinion:" + name, parameters)
    dialog.algorithmFinished.connect(lambda succeeded, _: outcome.append(succeeded))
    dialog.show()
    QTimer.singleShot(0, dialog.runButton().click)

def layer_of(ending):
    (layer,) = [each for each in project.mapLayers().values() if ending in each.source()]
    return layer
"""


@pytest.fixture
def desktop(tmp_path):
    with Desktop(tmp_path, SHOTS) as desktop:
        yield desktop


def test_the_dialog_replaces_outputs_that_are_on_the_map(desktop):
    image = write_raster(desktop.home / "image.tif", make_cube())
    outputs = {name: str(desktop.home / name) for name in ("confidence.tif", "suspects.gpkg", "map.tif")}

    def run(algorithm, basalt, **parameters):
        features = [(box(*place), name.replace("basalt", basalt)) for *place, name in BOXES]
        labels = write_labels(desktop.home / f"{algorithm}_{basalt}.gpkg", features)
        desktop.ask(f"run_in_dialog({algorithm!r}, INPUT={image!r}, LABELS={labels!r}, **{parameters!r})")
        assert desktop.wait("outcome") == [True], desktop.ask("dialog.findChild(QTextEdit, 'txtLog').toPlainText()")
        desktop.ask("dialog.close()")
        desktop.wait("not canvas.isDrawing()")

    desktop.start()
    desktop.ask(f"exec({HELPERS!r}, globals())")
    for basalt, count in (("basalt", 3), ("tuff", 5)):
        run("pwem", basalt, OUTPUT=outputs["confidence.tif"], SUSPECTS=outputs["suspects.gpkg"], COUNT=count)
        run("classify", basalt, OUTPUT=outputs["map.tif"], LEARNER="logistic")
        assert desktop.ask("len(list(layer_of('suspects').getFeatures()))") == count
        desktop.ask("iface.showAttributeTable(layer_of('suspects')) and None")
    assert desktop.ask("[each.label for each in layer_of('map.tif').renderer().classes()]") == [
        "granite",
        "shale",
        "tuff",
    ]
    assert desktop.ask("[layer.isValid() for layer in project.mapLayers().values()]") == [True] * 3
    assert not list(desktop.home.glob(".unfinished*"))
    desktop.shot("run_again")
    assert desktop.quit() == 0


def test_the_keys_work_on_a_russian_keyboard(desktop):
    subprocess.run(["setxkbmap", "ru"], env=desktop.environment, check=True)
    desktop.start()
    desktop.click("centre(menu_button())")
    desktop.wait("bool(controller()) and controller().dock.start.isVisible()")
    desktop.click("centre(controller().dock.start.demo)")
    desktop.wait("settled()")
    for key, decisions in (("Cyrillic_el", 1), ("Cyrillic_che", 2), ("Cyrillic_ya", 1)):  # on K, X and Z
        desktop.press(key)
        desktop.wait(f"decisions() == {decisions} and settled()")
