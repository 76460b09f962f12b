"""A whole review in the QGIS desktop, from an empty project to the exports, with a crash in the middle."""

import csv

import numpy as np
import pytest
from desktop.screen import Desktop, class_map, export
from osgeo import gdal
from qgis.core import Qgis

from second_opinion.plugin.layers.review.file import ReviewFile
from support import ROOT
from support.files import read_features

SHOTS = ROOT / "build" / "screenshots" / Qgis.version().split("-")[0]


@pytest.fixture
def desktop(tmp_path):
    with Desktop(tmp_path, SHOTS) as desktop:
        yield desktop


def decide(desktop, *keys):
    """Returns what was on show."""
    shown, before = desktop.ask("shown()"), desktop.ask("decisions()")
    desktop.press(*keys)
    desktop.wait(f"decisions() == {before + 1} and settled()")
    return shown


def test_a_review_survives_a_crash_and_exports_what_was_decided(desktop):
    folder = desktop.home / "Documents" / "Second Opinion" / "Simulated sample"
    image, labels = folder / "simulated_glacier.tif", folder / "simulated_labels.gpkg"
    review, project = folder / "simulated_labels_class_review.gpkg", desktop.home / "glacier.qgz"

    desktop.start()
    assert not desktop.ask("[name for name in sys.modules if name.startswith('second_opinion.ui')]")
    desktop.click("centre(menu_button())")
    desktop.wait("bool(controller()) and controller().dock.start.isVisible()")
    desktop.shot("1-start")
    desktop.click("centre(controller().dock.start.demo)")
    desktop.wait("settled()")
    desktop.shot("2-first-suspect")
    given = class_map(labels, image)
    expected = given.copy()

    def settle(shown, name):
        expected[tuple(np.transpose(shown["pixels"]))] = name

    accepted = decide(desktop, "a")
    settle(accepted, accepted["other"])
    mistaken = decide(desktop, "x")
    desktop.press("ctrl+z")
    desktop.wait("decisions() == 1")
    assert desktop.ask("shown()") == mistaken
    decide(desktop, "k")
    settle(decide(desktop, "x"), "")
    desktop.press("c")
    desktop.wait("review().picker.search.hasFocus()")
    desktop.type("moraine")
    desktop.wait("review().picker.search.text() == 'moraine'")
    desktop.shot("3-new-class")
    settle(decide(desktop, "Return"), "moraine")
    desktop.press("m")
    desktop.type("ask at the spring")
    unsure = decide(desktop, "Return", "u")
    assert desktop.ask("project.write(" + repr(str(project)) + ")")

    # A click on the map inspects a pixel, and the keys still work afterwards.
    row, col = desktop.ask("shown()")["pixels"][0]
    desktop.click(f"on_map(*{gdal.ApplyGeoTransform(gdal.Open(str(image)).GetGeoTransform(), col + 0.5, row + 0.5)})")
    desktop.wait("review().cursor.picked and canvas.hasFocus()")
    picked = decide(desktop, "3")
    assert picked["pixels"] == [[row, col]]
    settle(picked, "sulfur")
    desktop.press("n")
    desktop.wait("not review().cursor.picked")
    decide(desktop, "k")

    before = desktop.ask("(id(review().cursor.signatures), shown())")
    desktop.press("g")
    desktop.wait(f"id(review().cursor.signatures) != {before[0]} and settled()")
    assert desktop.ask("shown()") == before[1]
    desktop.press("n")
    last = desktop.wait(f"shown() != {before[1]} and shown()")
    desktop.wait("not review()._bookmark.isActive()")
    desktop.click("tab('Queue')")
    desktop.shot("4-queue")
    desktop.kill()

    desktop.start(project)
    desktop.wait("settled()")
    assert (desktop.ask("shown()"), desktop.ask("status()")) == (last, "Resumed with 7 decisions.")
    desktop.ask("set_dock_width(320)")
    desktop.wait("controller().dock.width() == 320 and settled()")
    desktop.shot("5-resumed")
    settle(decide(desktop, "x"), "")
    desktop.click("tab('Progress')")
    desktop.wait("'in 8 inspections' in page().progress.words.text()")
    desktop.shot("6-progress")
    desktop.click("tab('Finish')")
    for button in ("labels", "log", "unsure"):
        export(desktop, button)
    desktop.shot("7-finish")

    layer = "review().session.settings.layer('LABELS', project)"
    count = desktop.ask(f"{layer}.featureCount()")
    desktop.click("centre(page().finish.apply)")
    desktop.wait(f"{layer}.isModified() and settled()")
    assert "moraine" in desktop.ask(f"[each['class'] for each in {layer}.getFeatures()]")
    desktop.press("ctrl+z")
    desktop.wait(f"not {layer}.isModified()")
    assert desktop.ask(f"({layer}.featureCount(), decisions(), {layer}.rollBack())") == [count, 8, True]
    assert desktop.quit() == 0

    assert np.array_equal(class_map(folder / "simulated_labels_class_corrected.gpkg", image), expected)
    assert np.array_equal(class_map(labels, image), given)
    with (folder / "simulated_labels_class_log.csv").open(encoding="utf-8-sig") as file:
        actions = [each["action"] for each in csv.DictReader(file)]
    assert actions == ["relabel", "keep", "exclude", "relabel", "unsure", "relabel", "keep", "exclude"]
    (mark,) = read_features(folder / "simulated_labels_class_unsure.gpkg")
    assert (mark["class"], mark["note"]) == (unsure["given"], "ask at the spring")
    assert len(ReviewFile(review).read().decisions) == 8
