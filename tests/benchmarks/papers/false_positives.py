"""The PWEM paper's section 6 on real scenes: how far filtering a rare class cuts its false positives.

The target is each scene's rarest class that has three polygons. Hyperspectral scenes are cut to their 12 best bands.
The linear SVM weighs all classes alike, since it otherwise overlooks the target on most of the scenes.
Two kinds of error are planted:
  rare    a quarter of the target's labels lie on other classes' ground, as the paper found for sulfur
  mixed   the referee's, which fall on any class, and often miss the target
Only the target is filtered, as in the paper. Recall and false positives are counted on held-out polygons, leaving out
the planted errors. "no errors" trains without the planted errors, and so shows what a perfect filter would gain.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from second_opinion.plugin.core.api import Ground, Method, Reviewed, Samples, Study, evaluate, select_bands
from second_opinion.plugin.core.datasets import glacier
from second_opinion.plugin.core.learning.subclasses import split_classes
from training.examples import samples_of

from ..accuracy.referee import cases
from .rare_class import plant_in_rare_class, rare_class

SCENES = [name for name in cases.SCENES if name != "salinas"]  # which has one polygon a class
VARIANTS = {
    "PWEM, literal": "filtered by pwem-literal",
    "PWEM, balanced": "filtered by pwem",
    "check": "filtered by check",
    "no errors": "reviewed",
}
METHODS = (Method.PWEM_LITERAL, Method.PWEM, Method.CHECK)
C_VALUES, FOLDS, BANDS = (0.1, 1, 10), 3, 12


def real_case(scene, name, kind, seed, options):
    case = plant_in_rare_class(scene, seed) if kind == "rare" else cases.plant(scene, name, kind, seed)
    samples = samples_of(case)
    bands = sorted(select_bands(samples, BANDS).bands)
    open_ground = np.isfinite(scene.cube).all(axis=0)
    open_ground[scene.row, scene.col] = False
    right = replace(case, label=case.label[~case.wrong], feature=case.feature[~case.wrong])
    target = str(rare_class(scene if kind == "rare" else right))
    study = Study(target, methods=METHODS, cleaned=[target], c_values=C_VALUES, folds=FOLDS, seed=seed, **options)
    chosen = replace(samples, spectra=np.ascontiguousarray(samples.spectra[:, bands]))
    unlabelled = [Ground(scene.cube[bands][:, open_ground].T)]
    return medians(evaluate(chosen, study, unlabelled=unlabelled, reviewed=Reviewed(chosen, ~case.wrong, tests=True)))


def simulated_sulfur(seed, options, split, scenes=7):
    """Seven scenes, each held out in turn, and two without sulfur. The target is all sulfur, or its bright part."""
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
    part, names = split_classes(Samples.of(spectra, name, **where), ["sulfur"])
    parts = names["sulfur"] if split else ["sulfur"]
    samples = Samples.of(spectra, np.where(name == "sulfur", np.array(parts)[part * split], name), **where)
    open_ground = truths != "sulfur"
    open_ground[scene, row, col] = False
    study = Study(parts[0], parts[1:], METHODS, cleaned=parts, c_values=C_VALUES, seed=seed, **options)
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


def show(title, before, change, columns):
    def cut(share):
        return "–" if np.isnan(share) else f"{share:.0%}"

    cells = [" / ".join([*(cut(row[column]) for column in columns), f"{100 * row[0]:+.1f}"]) for row in change]
    start = (
        "" if before is None else " / ".join([*(f"{before[column]:,.0f}" for column in columns), f"{before[0]:.0%}"])
    )
    print("| " + " | ".join([title, start, *cells]) + " |", flush=True)


def heading(text):
    print(f"\n{text}\n\n| Scene | Original | " + " | ".join(VARIANTS) + " |\n" + "|---" * (len(VARIANTS) + 2) + "|")


def main(data, scenes, kinds, seeds, **options):
    for kind in (kind for kind in kinds if kind != "simulated"):
        heading(f"Errors: {kind}. Cut on held-out labels / cut on unlabelled ground / change in recall, in points.")
        rows = []
        for name in scenes:
            scene = cases.load(data, name)
            table = np.mean([real_case(scene, name, kind, seed, options) for seed in seeds], axis=0)
            rows.append(changes(table)[:, :3])
            show(name, table[0], rows[-1], (1, 2))
        show("mean", None, np.nanmean(rows, axis=0), (1, 2))
    if "simulated" in kinds:
        heading("Simulated sulfur. Cut on unlabelled ground / cut on sulfur-free scenes / change in recall, in points.")
        for split in (False, True):
            table = simulated_sulfur(seeds[0], options, split)
            show(f"simulated {'bright ' * split}sulfur", table[0], changes(table), (2, 3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenes", nargs="+", default=SCENES, choices=SCENES)
    parser.add_argument(
        "--kinds", nargs="+", default=["rare", "mixed", "simulated"], choices=["rare", "mixed", "simulated"]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--unbalanced", dest="balanced", action="store_false", help="leave the classes their sizes")
    parser.add_argument("--threshold", type=float, help="for every method, in place of its own")
    main(**vars(parser.parse_args()))
