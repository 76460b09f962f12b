"""Scenes beyond the referee's eight. None of them is used to fit the check."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from second_opinion.plugin.core.datasets import glacier

from .referee.cases import Case, read_scene

_TEAMLUCC = "teamlucc_landsat5/derived/L5TSR_2001.tif", "teamlucc_landsat5/derived/labels.gpkg"


def stale_labels(data: Path) -> Case:
    """Labels drawn for 1986 on the image of 2001. Those drawn for 2001 are the answer."""
    old, new = (read_scene(*(data / path for path in _TEAMLUCC), field) for field in ("class_1986", "class_2001"))
    wrong = old.label != new.label
    return replace(old, wrong=wrong, mistakes=len(np.unique(old.feature[wrong])))


def glacier_map() -> Case:
    """A band across the simulated sample, with its rock, ice and sulfur mapped in sheets of 50 by 50 pixels."""
    scene = glacier()
    row, col = np.nonzero(np.isin(scene.truth, ("rock", "ice", "sulfur")))
    in_band = (row >= 50) & (row < 150) & (col >= 50) & (col < 250)
    row, col = row[in_band], col[in_band]
    label = np.unique(scene.truth[row, col], return_inverse=True)[1]
    region = sum(ndimage.label(scene.truth == name)[0] for name in ("rock", "ice", "sulfur"))
    feature = np.unique(np.c_[label, region[row, col], row // 50, col // 50], axis=0, return_inverse=True)[1]
    return Case(scene.cube, row, col, label, feature.ravel(), np.zeros(len(row), bool))


def unseen(data: Path) -> tuple[dict[str, Case], dict[str, Case]]:
    """Scenes labelled by polygons, and by points."""

    def read(folder: str, raster: str, labels: str, field: str) -> Case:
        return read_scene(data / folder / raster, data / folder / labels, field)

    polygons = {
        "diamantina, earlier map": read("geo_diamantina", "derived/stack.tif", "lito_Sirgas.shp", "Unidades"),
        "mufrocks": _coarser(read("geo_mufrocks", "Cropped_Colombia_Area_3.tiff", "Geologia_Valle.shp", "Cod"), 8),
    }
    points = {
        "leipzig": read("leipzig_sentinel2", "leipzig_raster.tif", "leipzig_points.gpkg", "land_cover"),
        "satellite": _table(data / "tab_satellite/satellite.npz"),
        "segment": _table(data / "tab_segment/segment.npz"),
    }
    return polygons, points


def _coarser(case: Case, step: int) -> Case:
    case.keep((case.row % step == 0) & (case.col % step == 0))
    return replace(case, cube=case.cube[:, ::step, ::step], row=case.row // step, col=case.col // step)


def _table(path: Path) -> Case:
    with np.load(path) as table:
        cube, label = table["X"].T[:, None, :].astype(np.float32), table["y"].astype(int)
    each = np.arange(len(label))
    return Case(cube, 0 * each, each, label, each, np.zeros(len(label), bool))
