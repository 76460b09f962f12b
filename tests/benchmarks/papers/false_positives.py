"""The PWEM paper's section 6 on real scenes: how far filtering a rare class cuts its false positives.

The target is each scene's rarest class that has three polygons. Hyperspectral scenes are cut to their 12 best bands.
The linear SVM weighs all classes alike, since it otherwise overlooks the target on most of the scenes.
A quarter of the target's labels lie on the ground of other classes, as the paper found for sulfur.
Only the target is filtered, as in the paper. Recall and false positives are counted on held-out polygons, leaving out
the planted errors. The perfect filter trains without them.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from second_opinion.plugin.core.api import Ground, Method, Reviewed, Samples, Study, evaluate, select_bands
from second_opinion.plugin.core.datasets import glacier

from ..accuracy.referee import cases
from ..tables import print_table
from .rare_class import plant_in_rare_class, rare_class

SCENES = [name for name in cases.SCENES if name != "salinas"]  # which has one polygon a class
VARIANTS = {
    "Literal PWEM": "filtered by pwem-literal",
    "Balanced PWEM": "filtered by pwem",
    "Perfect filter": "reviewed",
}
METHODS = (Method.PWEM_LITERAL, Method.PWEM)
C_VALUES, FOLDS, BANDS = (0.1, 1, 10), 3, 12


def real_case(scene, seed, options):
    case = plant_in_rare_class(scene, seed)
    samples = Samples.of(case.spectra, case.label, feature=case.feature, row=case.row, col=case.col)
    bands = sorted(select_bands(samples, BANDS).bands)
    open_ground = np.isfinite(scene.cube).all(axis=0)
    open_ground[scene.row, scene.col] = False
    target = str(rare_class(scene))
    study = Study(target, methods=METHODS, cleaned=[target], c_values=C_VALUES, folds=FOLDS, seed=seed, **options)
    chosen = replace(samples, spectra=np.ascontiguousarray(samples.spectra[:, bands]))
    unlabelled = [Ground(scene.cube[bands][:, open_ground].T)]
    return medians(evaluate(chosen, study, unlabelled=unlabelled, reviewed=Reviewed(chosen, ~case.wrong, tests=True)))


def simulated_sulfur(seed, options, scenes=7):
    """Seven scenes, each held out in turn, and two without sulfur."""
    made = [glacier(10 * seed + number) for number in range(scenes)]
    labels = [(number, label) for number, scene in enumerate(made) for label in scene.labels]
    sizes = [len(label.row) for _, label in labels]
    scene, name = (
        np.repeat([number for number, _ in labels], sizes),
        np.repeat([each.name for _, each in labels], sizes),
    )
    row, col = (np.concatenate([getattr(label, axis) for _, label in labels]) for axis in ("row", "col"))
    order = np.lexsort((col, row, scene))
    scene, name, row, col, feature = (
        each[order] for each in (scene, name, row, col, np.repeat(range(len(sizes)), sizes))
    )
    cubes, truths = np.array([each.cube for each in made]), np.array([each.truth for each in made])
    spectra, where = cubes[scene, :, row, col], {"feature": feature, "row": row, "col": col, "scene": scene}
    samples = Samples.of(spectra, name, **where)
    open_ground = truths != "sulfur"
    open_ground[scene, row, col] = False
    study = Study("sulfur", methods=METHODS, cleaned=["sulfur"], c_values=C_VALUES, seed=seed, **options)
    free = [Ground(glacier(10 * seed + n, sulfur=False).cube.reshape(BANDS, -1).T) for n in (scenes, scenes + 1)]
    truth = Reviewed(samples, truths[scene, row, col] == name, tests=True)
    unlabelled = [Ground(cube[:, own].T) for cube, own in zip(cubes, open_ground)]
    return medians(evaluate(samples, study, unlabelled=unlabelled, free=free, reviewed=truth))


def medians(result):
    """For the original labels and each variant: recall, and false positives on each kind of ground."""
    outcomes = [result.outcomes[name] for name in ("original", *VARIANTS.values())]
    return np.array([[np.median(own) for own in (o.recall, o.mistaken, o.unlabelled, o.free)] for o in outcomes])


def changes(table):
    """For each variant: the change in recall, and the share cut of each kind of false positive."""
    with np.errstate(invalid="ignore", divide="ignore"):
        cuts = np.where(table[0, 1:] >= 1, 1 - table[1:, 1:] / table[0, 1:], np.nan)
    return np.column_stack([table[1:, 0] - table[0, 0], cuts])


def cells(title, change, column):
    return [title, *("–" if np.isnan(row[column]) else f"{row[column]:.0%} / {100 * row[0]:+.1f}" for row in change)]


def rows(data, scenes, seeds, options):
    real = []
    for name in scenes:
        scene = cases.load(data, name)
        real.append(changes(np.mean([real_case(scene, seed, options) for seed in seeds], axis=0))[:, :3])
    yield cells(f"Held-out labels, mean of {len(scenes)} real scenes", np.nanmean(real, axis=0), 1)
    yield cells("Unlabelled ground of those scenes", np.nanmean(real, axis=0), 2)
    sulfur = changes(simulated_sulfur(seeds[0], options))
    yield cells("Unlabelled ground, simulated sulfur scenes", sulfur, 2)
    yield cells("Simulated scenes without sulfur", sulfur, 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenes", nargs="+", default=SCENES, choices=SCENES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--threshold", type=float, help="in place of 0.75")
    given = parser.parse_args()
    table = rows(given.data, given.scenes, given.seeds, {"threshold": given.threshold, "balanced": True})
    print_table("pwem-false-positives", ["False positives on", *VARIANTS], table)
