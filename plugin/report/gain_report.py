"""The report of Evaluate the gain from cleaning."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.detectors.registry import detector
from ..core.evaluation.cleaning_gain import ORIGINAL, Evaluation, Study
from ..core.messages import counted, listed
from .charts import lines
from .page import Page, number

_BACKGROUNDS = {
    "unlabelled": (
        "in unlabelled areas",
        "Unlabelled pixels that were mapped as the target. Some may really be the target, so also look at the recall.",
    ),
    "free": ("on scenes free of the target", "Every pixel mapped as the target there is a mistake."),
}


def summary_lines(result: Evaluation) -> list[str]:
    """One sentence for each variant, from its medians over C."""
    sentences = []
    for name, outcome in result.outcomes.items():
        line = (
            f"{name.capitalize()}: F-measure {np.median(outcome.f_measure):.3f}, recall {np.median(outcome.recall):.1%}"
        )
        for measure, (where, _) in _BACKGROUNDS.items():
            count, cut = np.median(getattr(outcome, measure)), result.cut(name, measure)
            if not np.isnan(count):
                change = "" if name == ORIGINAL or np.isnan(cut) else f" ({_change(cut):+.0%})"
                line += f", {count:,.1f} false positives per image {where}{change}"
        sentences.append(f"{line}.")
    return sentences


def overlooked(study: Study, instead: str) -> str:
    """Why the classifier finds next to none of the target."""
    if study.balanced:
        return (
            f"Even with the classes balanced, a linear classifier takes “{study.target}” for “{instead}”. It looks "
            "different at each of its sites, or these bands do not show it, so cleaning can change little. Label it in "
            "more places, or leave the target empty to compare all classes with the spatial forest."
        )
    return (
        f"A linear classifier finds next to none of “{study.target}”, and takes it mostly for “{instead}”. "
        "So the classes are balanced in this run, which finds more of it, with more false positives."
    )


def evaluation_report(
    result: Evaluation, scenes: Sequence[str], *, estimated: bool, tested_on_review: bool, notes: Sequence[str] = ()
) -> str:
    study, outcomes = result.study, result.outcomes
    page = Page(f"Does cleaning help to find “{study.target}”?", f"Labelled on: {listed(scenes)}")
    for note in notes:
        page.note(note)
    page.paragraph("Each figure is the median over the values of C. Changes are relative to the original labels.")
    measured = [each for each in _BACKGROUNDS if not np.isnan(getattr(outcomes[ORIGINAL], each)).all()]
    page.table(
        [
            "Training labels",
            "Target kept",
            "F-measure",
            "Recall",
            *(f"False positives {_BACKGROUNDS[m][0]}" for m in measured),
        ],
        (
            [
                name,
                number(outcome.target_kept, ".0%"),
                number(np.median(outcome.f_measure), ".3f"),
                number(np.median(outcome.recall), ".1%"),
                *(number(None if name == ORIGINAL else _change(result.cut(name, each)), "+.0%") for each in measured),
            ]
            for name, outcome in outcomes.items()
        ),
    )
    if empty := [name for name, outcome in outcomes.items() if not outcome.recall.any()]:
        page.note(f"These never find the target, so having no false positives is not a gain: {listed(empty)}.")
    page.heading("On the held-out labels")
    page.table(
        ["Training labels", "Median F-measure", "Best F-measure", "Median precision", "Median recall"],
        (
            [name, *(number(value, ".3f") for value in (np.median(o.f_measure), o.f_measure.max()))]
            + [number(np.median(values), ".1%") for values in (o.precision, o.recall)]
            for name, o in outcomes.items()
        ),
    )
    _sweep(page, result, "f_measure", "F-measure")
    for measure in measured:
        page.heading(f"False positives per image {_BACKGROUNDS[measure][0]}")
        page.paragraph(
            _BACKGROUNDS[measure][1]
            + " For a large image, they are estimated from a regular sample of pixels." * estimated
        )
        counts = {name: getattr(outcome, measure) for name, outcome in outcomes.items()}
        page.table(
            ["Training labels", "Median", "Best"],
            ([name, number(np.median(own), ",.1f"), number(own.min(), ",.1f")] for name, own in counts.items()),
        )
        _sweep(page, result, measure, "False positives per image")
    _protocol(page, result, tested_on_review)
    return page.html()


def _change(cut: float) -> float:
    return 0 - round(cut, 2)  # never prints as -0%


def _sweep(page: Page, result: Evaluation, measure: str, title: str) -> None:
    series = {name: getattr(outcome, measure) for name, outcome in result.outcomes.items()}
    page.figure(lines(result.study.c_values, series, "C", title, log_x=True))


def _protocol(page: Page, result: Evaluation, tested_on_review: bool) -> None:
    study = result.study
    page.heading("How it was measured")
    folds = counted(result.folds, "scene") if result.by_scene else f"{result.folds} groups of sites"
    page.paragraph(
        f"Each of {folds} was held out in turn, and a linear classifier was trained on the rest with "
        f"C = {listed([f'{c:g}' for c in study.c_values])}. The detectors saw only the training labels. "
        + f"The classifier saw the first {study.components} principal components of the bands. "
        * bool(study.components)
        + "Pixels that overlap or touch a held-out pixel, on any scene, were not used for training."
        + " A site is a group of nearby labels of one class." * (not result.by_scene)
    )
    describe_variants(page, study, tested_on_review)


def describe_variants(page: Page, study: Study, tested_on_review: bool) -> None:
    page.paragraph(
        "Every variant was tested on the same labels, "
        + ("as the review corrected them." if tested_on_review else "as you gave them.")
        + " They were never filtered, so disagreeing with a wrong label counts as an error."
        + (f" Pixels labelled {listed(study.ignored)} were not tested." if study.ignored else "")
    )
    cuts = [
        f"{method.threshold if study.threshold is None else study.threshold:g} for {method.id}"
        for method in map(detector, study.methods)
    ]
    page.paragraph(
        f"Filtering drops pixels with a confidence below {listed(cuts)}. Weighting gives each pixel the weight of its "
        f"confidence. Both were applied to {listed(study.cleaned) or 'every class'}."
    )
