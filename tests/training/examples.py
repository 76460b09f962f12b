"""The cases that the error model is fitted on, and the evidence on each."""

from __future__ import annotations

import pickle  # noqa: TID251 (a cache of the fit's own, which does not ship)
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy.referee import cases, drawn
from benchmarks.accuracy.referee.cases import Case
from second_opinion.plugin.core.detectors.check.error_model import Graph
from second_opinion.plugin.core.detectors.check.fitted_model import Model
from second_opinion.plugin.core.detectors.check.regions import Regions
from second_opinion.plugin.core.imagery import ArrayImagery
from second_opinion.plugin.core.samples import Samples
from support import ROOT

from . import drawing, planting, scenes

CACHE = ROOT / "build" / "training"
FIRST_SEED = 100  # of the first referee's own kinds; lower seeds are for measuring only
DRAW = {"stations": drawing.stations, "polygons": drawing.training_polygons, "map": drawing.whole_map}
# Cases of each kind in DRAW, for each scene.
DRAWN = dict.fromkeys(("diamantina", "pines", "potsdam", "carolina"), (110, 60, 55))
DRAWN |= dict.fromkeys(("salinas", "mufrocks", "sistan", "landsat5", "sentinel2", "leipzig", "teamlucc"), (30, 14, 10))
DRAWN |= {"simulated": (500, 270, 220)}
PASTED = {"polygon": 8, "intrusion": 9, "foreign": 9, "mixed": 10, "points": 8}
PASTED |= {"blobs": 4, "soft": 3, "most": 5, "strips": 2, "lumped": 2, "swaps": 4, "both": 2}
PASTED_KINDS = ("blobs", "soft", "most", "intrusion", "foreign", "foreign", "mixed", "mixed")
PASTED_ON_MAPS = dict.fromkeys(("mufrocks", "leipzig", "teamlucc", "carolina"), 25) | {"simulated": 330}
SIMULATED_POLYGONS = "simulated polygons"
POLYGON_KINDS = ("drawn", "drawn", "mixed", "mixed", "polygon", "swaps", "most")
TABLE_CASES = 40


@dataclass(frozen=True)
class Example:
    """The points of one case, or its polygons."""

    scene: str
    kind: str
    names: list[list[str]]  # for pixels, and for segments
    tables: list[np.ndarray]  # for each level, (things judged, predictors) float16
    graph: Graph | None
    wrong: np.ndarray
    weight: np.ndarray  # adds up to the share of the case's pixels that are here


def samples_of(case: Case) -> Samples:
    samples = Samples.of(case.spectra, case.label, feature=case.feature, row=case.row, col=case.col)
    return replace(samples, imagery=ArrayImagery([case.cube]))


def examples_of(scene: str, kind: str, case: Case, rng: np.random.Generator) -> list[Example]:
    samples = samples_of(case)
    if kind == "table" or rng.random() < 0.08:
        samples = replace(samples, imagery=None, has_positions=samples.feature.max() + 1 < len(samples))
    if rng.random() < 0.12:
        samples = replace(samples, confirmed=_confirmed(case, rng))
    regions, found = Regions.of(samples), []
    model = Model(samples, regions, np.ones(len(regions.size), int), rng)
    for which in (regions.size == 1, regions.size > 1):
        for rows in regions.in_blocks(which, len(samples) + 1):
            evidence = model.evidence(model.labelled(rows))
            tables = [np.array(list(each.values()), np.float16).T.copy() for each in evidence.predictors]
            names, weight = [list(each) for each in evidence.predictors[:2]], ~samples.confirmed[rows] / len(samples)
            graph = evidence.segments and Graph.of(evidence.segments, evidence.links)
            found.append(Example(scene, kind, names, tables, graph, case.wrong[rows], weight.astype("f4")))
    return found


def _confirmed(case: Case, rng: np.random.Generator) -> np.ndarray:
    """Some right points, polygons, or parts of polygons."""
    side = rng.choice([4, 10, 1000])
    part = np.unique(np.c_[case.feature, case.row // side, case.col // side], axis=0, return_inverse=True)[1].ravel()
    return (rng.random(part.max() + 1) < rng.uniform(0.02, 0.3))[part] & ~case.wrong


def training_cases(name: str, rng: np.random.Generator) -> Iterator[tuple[str, Case]]:
    for (kind, draw), count in zip(DRAW.items(), DRAWN.get(name, ())):
        for _ in range(count):
            side = int(scenes.log_uniform(50, 130, rng) if kind == "map" else scenes.log_uniform(70, 220, rng))
            image = drawing.variant(scenes.mapped_image(name, rng), side, rng)
            if (
                image.truth.max() > 0
                and (image.truth >= 0).sum() > 1000
                and np.bincount(image.truth[image.truth >= 0]).max() < 0.9 * (image.truth >= 0).sum()
            ):
                yield kind, draw(image, rng)
    for kind, count in PASTED.items() if name in cases.SCENES else ():
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            scene = scenes.published(name)
            scene = planting.variant(scene, rng) if seed % 3 else scene
            yield from _pasted(scene, name, kind, seed, rng)
    for seed, kind in enumerate(rng.choice(PASTED_KINDS, PASTED_ON_MAPS.get(name, 0)), FIRST_SEED):
        image = drawing.variant(scenes.mapped_image(name, rng), int(rng.integers(50, 95)), rng)
        if image.truth.max() >= 3:
            scene = drawn.case_of(image.cube, image.truth, image.truth, drawn.polygons(image.truth), 0)
            yield from _pasted(planting.variant(scene, rng), name, kind, seed, rng)
    for seed, kind in enumerate(rng.choice(POLYGON_KINDS, 420) if name == SIMULATED_POLYGONS else (), FIRST_SEED):
        scene = drawing.training_polygons(drawing.variant(scenes.simulated(rng), 150, rng), rng)
        if kind == "drawn":
            yield "polygons", scene
        elif not scene.wrong.all():
            scene.keep(~scene.wrong)
            scene.label = np.unique(scene.label, return_inverse=True)[1]
            yield from _pasted(scene, name, kind, seed, rng)
    for _ in range(TABLE_CASES if name in scenes.TABLES else 0):
        yield "table", table_case(*scenes.table(name), rng)


def _pasted(scene: Case, name: str, kind: str, seed: int, rng: np.random.Generator) -> Iterator[tuple[str, Case]]:
    sizes = np.bincount(scene.label)
    if len(sizes) < 3:
        return
    if kind in planting.KINDS:
        yield "pasted", planting.plant(scene, kind, rng)
    elif np.any((sizes >= 50) & (sizes < sizes.max())):  # the referee needs such a class, to make it foreign
        yield "pasted", cases.plant(scene, name, kind, seed)


def table_case(spectra: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> Case:
    classes = rng.permutation(np.argsort(-np.bincount(truth))[: rng.integers(3, 11)])[: rng.integers(2, 11)]
    rows = rng.permutation(np.flatnonzero(np.isin(truth, classes)))[: int(scenes.log_uniform(100, 2000, rng))]
    bands = rng.permutation(spectra.shape[1])[: int(scenes.log_uniform(3, 2 * spectra.shape[1], rng))]
    spectra, truth = spectra[np.ix_(rows, bands)], np.unique(truth[rows], return_inverse=True)[1]
    given = drawing.flipped(truth, drawing.confuser(spectra, truth, rng), rng) if truth.max() else truth
    each = np.arange(len(rows))
    return Case(spectra.T[:, None], 0 * each, each, given, each, given != truth)


def file_without(fold: int) -> Path:
    """The error model that saw none of a fold's scenes."""
    return CACHE / f"error_model_without_{fold}.json"


def examples() -> list[Example]:
    """Made once for each scene. Delete build/training after any change to the predictors."""
    found = []
    for name in (*DRAWN, SIMULATED_POLYGONS, *scenes.TABLES):
        file, rng = CACHE / "examples" / f"{name}.pickle", np.random.default_rng(zlib.crc32(name.encode()))
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            made = [
                each
                for index, (kind, case) in enumerate(training_cases(name, rng))
                if len(np.unique(case.label)) > 1
                for each in examples_of(name, kind, case, np.random.default_rng([zlib.crc32(name.encode()), index]))
            ]
            file.write_bytes(pickle.dumps(made))
        found += pickle.loads(file.read_bytes())
    return found
