"""A round of suggested sites in the QGIS desktop, from two polygons a class."""

import numpy as np
from desktop.screen import Desktop, class_map
from osgeo import gdal
from qgis.core import Qgis

from support import ROOT
from support.files import TRANSFORM, box, read_features, write_labels, write_raster
from support.scene import NAMES, make_cube

SHOTS = ROOT / "build" / "screenshots" / Qgis.version().split("-")[0]
SITE = "review().model.sites.current"


def test_drawing_labelling_and_skipping_sites(tmp_path):
    with Desktop(tmp_path, SHOTS) as desktop:
        image = write_raster(desktop.home / "image.tif", make_cube())
        few = [(box(20 * stripe + 6, row, 5, 5), NAMES[stripe]) for stripe in range(3) for row in (4, 38)]
        labels = write_labels(desktop.home / "labels.gpkg", few)
        before = class_map(labels, image)
        desktop.start(image, labels)
        desktop.click("centre(menu_button())")
        desktop.wait("bool(controller()) and controller().dock.start.isVisible()")
        desktop.click("centre(controller().dock.start.find)")
        desktop.wait("settled()")
        desktop.press("j")
        places = []
        for rank, how in enumerate(("key", "draw", "skip"), 1):
            desktop.wait(f"bool({SITE}) and {SITE}.rank == {rank} and settled()")
            col, row = desktop.ask(f"({SITE}.site.col, {SITE}.site.row)")
            places.append((row, col))
            if how == "draw":
                desktop.press("e")
                desktop.wait("canvas.hasFocus()")
                for across, down, button in ((0, 0, 1), (2, 0, 1), (2, 2, 1), (0, 2, 1), (0, 2, 3)):
                    desktop.click(f"on_map(*{gdal.ApplyGeoTransform(TRANSFORM, col + across, row + down)})", button)
                desktop.wait(f"{SITE}.is_drawn and page().hasFocus()")
            desktop.press("x" if how == "skip" else col // 20 + 1)
        desktop.wait(f"{SITE}.rank == 4 and settled()")
        desktop.shot("sites")
        desktop.click("action('mActionSaveLayerEdits')")
        desktop.wait("not labels().isModified() and settled()")
        assert desktop.quit() == 0

    after = class_map(labels, image)
    assert [after[place] for place in places] == [NAMES[col // 20] for _, col in places[:2]] + [""]
    assert len(read_features(labels)) == 8 and 21 < np.count_nonzero(after != before) <= 21 + 4
