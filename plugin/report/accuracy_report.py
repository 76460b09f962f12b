"""The report of Assess a map's accuracy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.evaluation.accuracy import Accuracy, Estimate
from ..core.messages import counted, listed
from .map_figure import MapPreview, map_figure
from .page import Number, Page, made_today, number

_FEW_OBSERVATIONS = 20  # in a class; below this the normal approximation is rough
_SOURCE = (
    "Olofsson, Foody, Herold, Stehman, Woodcock and Wulder (2014), Good practices for estimating area and assessing "
    "accuracy of land change, Remote Sensing of Environment 148, 42–57."
)


@dataclass(frozen=True)
class AssessedMap:
    name: str
    description: str
    classes: Sequence[str]  # with those that only the reference has
    areas: np.ndarray
    in_hectares: bool  # or else in pixels
    preview: MapPreview


@dataclass(frozen=True)
class Comparison:
    reference: str
    class_field: str
    kinds: Mapping[str, int]  # how many points, lines and polygons count
    labels: np.ndarray  # how many of those each class has
    accuracy: Accuracy
    is_drawn_sample: bool
    adjacent: int  # points on a pixel next to another's
    trained: int | None  # labels that the map was trained on; None where that is not known
    trained_fids: Sequence[int]
    independent: Accuracy | None  # without those labels, where there are both kinds


@dataclass(frozen=True)
class SamplePlan:
    sizes: np.ndarray  # by class
    margin: float
    minimum: int
    seed: int
    from_reference: bool


def area_form(areas: np.ndarray, in_hectares: bool) -> str:
    """With enough decimals for a small map."""
    return f",.{int(np.clip(4 - np.log10(max(areas.sum(), 1e-9)), 0, 6)) * in_hectares}f"


def summary(comparison: Comparison) -> str:
    return f"Overall accuracy: {_percent(comparison.accuracy.overall)}, from {_kinds(comparison)}."


def cautions(assessed: AssessedMap, comparison: Comparison) -> list[str]:
    """What a reader must know before trusting the figures."""
    found, accuracy, total = [], comparison.accuracy, int(comparison.labels.sum())
    if comparison.trained:
        rest = comparison.independent
        found.append(
            f"The map was trained on {comparison.trained:,} of the {counted(total, 'reference label')}, so this is not "
            "an independent test, and the figures are too high. "
            + (f"Without those, the overall accuracy is {_percent(rest.overall)}{_scope(rest)}. " if rest else "")
            + f"Feature ids: {listed(comparison.trained_fids)}."
        )
    if accuracy.unsampled.any():
        found.append(
            f"No reference label lies where the map shows: {_names(assessed, accuracy.unsampled)}. That is "
            f"{accuracy.mapped[accuracy.unsampled].sum():.1%} of the map. The accuracies are for the rest. The areas "
            "take that part as mapped, and their intervals are wider by its whole size."
        )
    if not (assessed.areas > 0).all():
        found.append(
            f"These reference classes are not on the map, so all their labels count as errors: "
            f"{_names(assessed, assessed.areas == 0)}. If the map has one under another name, make the names agree."
        )
    if (absent := (comparison.labels == 0) & ~accuracy.unsampled).any():
        found.append(f"These classes of the map are not in the reference: {_names(assessed, absent)}.")
    if comparison.adjacent > total / 2 and not comparison.is_drawn_sample:
        found.append(
            f"{comparison.adjacent:,} of the reference points lie on a pixel next to another. Unless they were drawn "
            "at random, they are not independent, and the intervals are too narrow. Use their polygons instead."
        )
    return found


def accuracy_report(assessed: AssessedMap, comparison: Comparison | None, plan: SamplePlan | None) -> str:
    page = Page(f"Accuracy and areas of “{assessed.name}”", made_today())
    unit, form = "ha" if assessed.in_hectares else "pixels", area_form(assessed.areas, assessed.in_hectares)
    facts = {f"{unit} mapped": number(assessed.areas.sum(), form), "classes": np.count_nonzero(assessed.areas)}
    if comparison:
        overall = {"overall accuracy, with its 95% interval": _percent(comparison.accuracy.overall)}
        page.facts({**overall, "reference labels": int(comparison.labels.sum()), **facts})
        for caution in cautions(assessed, comparison):
            page.note(caution)
    else:
        page.facts(facts)
        page.note("No reference labels were given, so the accuracy is not known yet.")
    page.figure(map_figure(assessed.preview), f"“{assessed.name}”: {assessed.description}")
    if comparison:
        _estimates(page, assessed, comparison, unit, form)
        _method(page, assessed, comparison)
    if plan:
        _plan(page, assessed, plan, unit, form)
    return page.html()


def _estimates(page: Page, assessed: AssessedMap, comparison: Comparison, unit: str, form: str) -> None:
    accuracy, classes, total = comparison.accuracy, assessed.classes, assessed.areas.sum()
    page.heading("Accuracy and area of each class")
    page.table(
        ["Class", "Reference labels", "User's accuracy", "Producer's accuracy"]
        + [f"{kind} area ({unit})" for kind in ("Mapped", "Estimated")],
        (
            [
                name,
                comparison.labels[index],
                *(_percent(each, index) for each in (accuracy.users, accuracy.producers)),
                number(assessed.areas[index], form),
                Number(" ± ".join(format(each[index] * total, form) for each in accuracy.area)),
            ]
            for index, name in enumerate(classes)
        ),
    )
    page.paragraph(
        "Each ± is half of the 95% confidence interval. User's accuracy is the share of a mapped class that really is "
        "that class. Producer's accuracy is the share of a real class that the map shows. The estimated area corrects "
        "the mapped area for both kinds of error, so it is the one to quote."
    )
    axes = {"row_title": "Map class", "column_title": "Reference class"}
    page.heading("Error matrix, in reference pixels")
    page.confusion_matrix(classes, accuracy.counts, ",d", **axes)
    page.heading("Error matrix, in percent of the map's area")
    page.confusion_matrix(classes, 100 * accuracy.proportions, ".2f", **axes)


def _method(page: Page, assessed: AssessedMap, comparison: Comparison) -> None:
    accuracy = comparison.accuracy
    page.heading("Method")
    page.paragraph(
        f"The reference is {_kinds(comparison)} of “{comparison.reference}”, with their class in the field "
        f"“{comparison.class_field}”. The estimators are stratified by the map's classes, and follow {_SOURCE}"
    )
    page.paragraph(
        "The reference was drawn as a stratified random sample, and each point is weighted by its stratum."
        if comparison.is_drawn_sample
        else "The estimates hold only if the reference is a random sample of the map, or of each of its classes. Sites "
        "that were chosen because they are clear or easy to reach make a map look better than it is."
    )
    if accuracy.counts.sum() > comparison.labels.sum():
        page.paragraph(
            "The estimates use every pixel under a polygon or a line. For the intervals, each polygon or line counts "
            "as one observation at most, since its pixels tend to be right or wrong together."
        )
    sampled = accuracy.observations > 0
    if (few := sampled & (accuracy.observations.round(6) < _FEW_OBSERVATIONS) & (accuracy.users.margin > 0)).any():
        page.paragraph(
            f"These map classes have fewer than {_FEW_OBSERVATIONS} independent observations, so their intervals are "
            f"rough: {_names(assessed, few)}."
        )
    if (agreeing := (np.count_nonzero(accuracy.counts, axis=1) == 1) & (accuracy.users.margin > 0)).any():
        page.paragraph(
            f"The reference labels all agree within these map classes: {_names(assessed, agreeing)}. The paper's "
            "formula would give an interval of 0 there, so two right and two wrong labels are added to its variance."
        )
    if comparison.trained is None:
        page.paragraph("The map's training labels are not known, so the reference was not checked against them.")
    elif not comparison.trained:
        page.paragraph("No reference label lies on a pixel that the map was trained on.")


def _plan(page: Page, assessed: AssessedMap, plan: SamplePlan, unit: str, form: str) -> None:
    page.heading("The random sample to label")
    page.paragraph(
        f"{counted(int(plan.sizes.sum()), 'point')} were drawn at random within the map's classes, with the seed "
        f"{plan.seed}. That aims at an overall accuracy within ± {plan.margin:.1%}, with at least {plan.minimum} "
        "points in each class that has so many pixels. It assumes "
        + ("accuracies like those above." if plan.from_reference else "that each class is 70% right.")
    )
    rows = zip(assessed.classes, assessed.areas, plan.sizes)
    page.table(
        ["Class", f"Mapped area ({unit})", "Share", "Points"],
        ([name, number(area, form), number(area / assessed.areas.sum(), ".1%"), n] for name, area, n in rows if area),
    )
    page.paragraph(
        "Hide the map, and fill in each point's field “class” from the field or from better imagery. Do not move the "
        "points, and do not train on them. They are in random order, so you may stop early. Then give them to this "
        "algorithm as the reference labels."
    )


def _percent(estimate: Estimate, index: int | tuple[()] = ()) -> Number:
    value, margin = (np.asarray(each)[index] for each in estimate)
    return number(None) if np.isnan(value) else Number(f"{100 * value:.1f} ± {min(margin, 1):.1%}")


def _scope(accuracy: Accuracy) -> str:
    share = 1 - accuracy.mapped[accuracy.unsampled].sum()
    return f", for classes that cover {share:.0%} of the map" if accuracy.unsampled.any() else ""


def _kinds(comparison: Comparison) -> str:
    return " and ".join(counted(count, kind) for kind, count in comparison.kinds.items())


def _names(assessed: AssessedMap, which: np.ndarray) -> str:
    return listed([f"“{assessed.classes[index]}”" for index in np.flatnonzero(which)])
