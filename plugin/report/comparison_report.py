"""The report of Evaluate the gain from cleaning, where no target is named."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.classes import natural_order
from ..core.enums import Learner
from ..core.evaluation.cleaning_gain import ORIGINAL
from ..core.evaluation.label_comparison import LabelComparison
from ..core.messages import listed
from .charts import bars
from .gain_report import describe_variants
from .map_report import LEARNERS, NOT_INDEPENDENT, describe_blend, describe_change, missed_classes, points
from .page import Page, number


def comparison_lines(result: LabelComparison) -> list[str]:
    """One for each variant."""
    return [
        f"{name.capitalize()} ({result.kept[name]:.1%} kept): accuracy {own.overall:.1%}, "
        f"mean F-measure {own.mean_f_measure:.3f}." + (f" {describe_change(change)}" if name != ORIGINAL else "")
        for name, (own, change) in result.variants.items()
    ]


def comparison_report(result: LabelComparison, scenes: Sequence[str]) -> str:
    study, variants, original = result.study, result.variants, result.variants[ORIGINAL].held_out
    page = Page("Does cleaning give a better map?", f"Labelled on: {listed(scenes)}")
    page.paragraph(_answer(result))
    page.table(
        ["Training labels", "Kept", "Accuracy", "Change, in points", "Mean F-measure"],
        (
            [
                name,
                number(result.kept[name], ".1%"),
                number(own.overall, ".1%"),
                number(None) if name == ORIGINAL else points(change),
                number(own.mean_f_measure, ".3f"),
            ]
            for name, (own, change) in variants.items()
        ),
    )
    page.paragraph(
        "All figures are on held-out labels. Each ± is half of the 95% interval, with each group of touching labels "
        "as one observation. The mean F-measure gives every class the same weight."
    )
    page.note(NOT_INDEPENDENT)
    if missed := missed_classes(original):
        page.note(" ".join(["With the original labels:", *missed]))

    page.heading("The F-measure of each class")
    order = sorted(np.flatnonzero(~np.isnan(original.recall)), key=lambda index: natural_order(original.classes[index]))
    names = [original.classes[index] for index in order]
    page.figure(
        bars(names, {name: own.f_measure[order] for name, (own, _) in variants.items()}, ".3f"),
        "The harmonic mean of precision and recall: 0 if the class is never found, and 1 if it is mapped perfectly.",
    )
    if untested := [name for name in original.classes if name not in names and name not in study.ignored]:
        page.paragraph(f"These classes have too few labels to be tested: {listed(untested)}.")

    page.heading("How it was measured")
    page.paragraph(
        f"Each of {result.folds} groups of sites was held out in turn, and a {LEARNERS[Learner(study.learner)]} was "
        "trained on the rest. "
        + (f"{describe_blend(result.blend)} " if result.blend else "")
        + "The detectors saw only the training labels. A site is a group of nearby labels of one class. Pixels that "
        "overlap or touch a held-out pixel, on any scene, were not used for training."
    )
    describe_variants(page, study, result.tested_on_review)
    return page.html()


def _answer(result: LabelComparison) -> str:
    changes = {name: change for name, (_, change) in result.variants.items()}
    better = [name for name, change in changes.items() if change.value > change.margin]
    worse = [name for name, change in changes.items() if change.value < -change.margin]
    if better:
        best = max(better, key=lambda name: changes[name].value)
        return f"Yes. The best training labels are those {best}, by {points(changes[best])} points of accuracy."
    answer = f"No. The map is worse with the labels {listed(worse)}." if worse else "No change is larger than chance."
    return answer + (not result.tested_on_review) * (
        " Wrong labels stay in the test, which hides some of the gain. After a review, test on the reviewed labels."
    )
