"""The report of Classify."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.classes import natural_order
from ..core.enums import Learner
from ..core.evaluation.accuracy import Estimate
from ..core.evaluation.cross_validation import HeldOut
from ..core.learning.map_model import MapModel
from ..core.learning.novelty import QUANTILE
from ..core.learning.spatial_forest import Hyperparameters
from ..core.messages import listed
from .accuracy_report import AssessedMap, area_form, made_today
from .charts import bars, lines
from .map_figure import map_figure
from .page import Number, Page, number

NOT_INDEPENDENT = (
    "Training labels are not an independent test. They tend to lie on clear ground, and cleaning removes the hard "
    "cases, so the map is usually less accurate than these figures say. For a figure to publish, run Assess a map's "
    "accuracy on a random sample."
)
LEARNERS = {
    Learner.SPATIAL: "spatial forest",
    Learner.FOREST: "random forest",
    Learner.SVM: "linear support vector machine",
    Learner.LOGISTIC: "logistic regression",
}
_BANDS_SHOWN = 15
_MUCH_UNLIKE = 0.1  # of the map
_MUCH_SIEVED = 0.5  # of a class


@dataclass(frozen=True)
class MapFacts:
    model: MapModel
    maps: Sequence[AssessedMap]  # one for each scene, all with the same classes
    bands: Sequence[str]
    unlike: float  # the share of the mapped pixels that is like no label
    min_area: float
    sieved: Mapping[str, float]  # the share of each class's pixels that the minimum mapping unit removed


def map_summary(model: MapModel) -> str:
    overall = model.held_out.overall
    if np.isnan(overall):
        return "The labels are too few to hold any out, so the accuracy is not known."
    found = f"{overall:.1%}."
    if model.earlier and not np.isnan(model.earlier.held_out.overall):
        before, change = model.earlier
        found = f"{before.overall:.1%} before the review, and {overall:.1%} after it. {describe_change(change)}"
    return f"Accuracy on held-out labels: {found} Training labels are not an independent test."


def points(change: Estimate) -> Number:
    value, margin = 100 * np.array(change)
    return number(None) if np.isnan(value) else Number(f"{round(value, 1) + 0:+.1f} ± {margin:.1f}")


def describe_change(change: Estimate) -> str:
    if np.isnan(change.value):
        return "The labels are too few to tell whether that is chance."
    if not change.value and not change.margin:
        return "Nothing changed."
    sure = "more than chance" if abs(change.value) > change.margin else "which may be chance"
    return f"The change is {points(change)} points, {sure}."


def missed_classes(held_out: HeldOut) -> list[str]:
    """One sentence for each class that the map mostly misses."""
    names, sentences = held_out.classes, []
    for index in sorted(held_out.missed, key=lambda each: natural_order(names[each])):
        taken = held_out.matrix[:, index] * (np.arange(len(names)) != index)
        sentences.append(
            f"The map misses most of “{names[index]}”: it finds {held_out.recall[index]:.0%} of its held-out pixels, "
            f"and takes {taken.max() / held_out.matrix[:, index].sum():.0%} for “{names[taken.argmax()]}”."
        )
    return sentences


def map_cautions(facts: MapFacts) -> list[str]:
    """What a reader must know before trusting the map."""
    model, held_out = facts.model, facts.model.held_out
    found = missed_classes(held_out)
    if found:
        advice = "Label it in more places, add bands that show it, or merge the two classes."
        found = [" ".join([*found, advice if len(found) == 1 else _SEVERAL_MISSED])]
    untested = [
        f"“{name}”"
        for name, recall in zip(held_out.classes, held_out.recall)
        if np.isnan(recall) and name in model.classifier.classes
    ]
    if untested and not np.isnan(held_out.overall):
        found.append(f"These classes have too few labels to be tested: {listed(untested)}.")
    if lost := [f"{share:.0%} of “{name}”" for name, share in facts.sieved.items() if share > _MUCH_SIEVED]:
        found.append(
            f"The minimum mapping unit removed {listed(lost)}. The accuracy is that before this step. "
            "Lower the unit to keep small or thin patches."
        )
    if facts.unlike >= _MUCH_UNLIKE:
        found.append(
            f"{facts.unlike:.0%} of the map is like no training label, so its class there is a guess. "
            "The output Pixels like no label shows where."
        )
    return found


_SEVERAL_MISSED = "Label these in more places, add bands that show them, or merge each with its look-alike."


def map_report(facts: MapFacts) -> str:
    model, first = facts.model, facts.maps[0]
    held_out, tested = model.held_out, not np.isnan(model.held_out.overall)
    alike = [each for each in facts.maps if each.in_hectares == first.in_hectares]
    areas = np.sum([each.areas for each in alike], axis=0)
    unit, form = "ha" if first.in_hectares else "pixels", area_form(areas, first.in_hectares)
    page = Page(f"The map of “{first.name}”", made_today())
    page.facts(
        {
            "accuracy on held-out labels": number(held_out.overall, ".1%"),
            "classes": len(first.classes),
            f"{unit} mapped": number(areas.sum(), form),
            "is like no label": number(facts.unlike, ".1%"),
        }
    )
    for caution in (NOT_INDEPENDENT if tested else map_summary(model), *map_cautions(facts)):
        page.note(caution)
    for each in facts.maps:
        page.figure(map_figure(each.preview), f"“{each.name}”: {each.description}")

    page.heading("Accuracy and area of each class")
    order = [held_out.classes.index(name) for name in first.classes]
    shares = held_out.precision, held_out.recall
    page.table(
        ["Class", "Tested pixels", "Precision", "Recall", f"Mapped area ({unit})", "Share of the map"],
        (
            [
                name,
                round(held_out.matrix[:, index].sum()),
                *(number(each[index], ".1%") for each in shares),
                number(area, form),
                number(area / (areas.sum() or 1), ".1%"),
            ]
            for name, index, area in zip(first.classes, order, areas)
        ),
    )
    page.paragraph(
        "Precision (user's accuracy) is the share of the pixels mapped as a class that are labelled so. Recall "
        "(producer's accuracy) is the share of a class's labelled pixels that the map finds. Areas are counted on the "
        "map, with its errors" + (f", and added up over {len(alike)} scenes." if len(alike) > 1 else ".")
    )
    if tested and model.earlier:
        page.heading("Before and after the review")
        before = model.earlier.held_out
        page.table(
            ["Class", "F-measure before", "F-measure after"],
            (
                [name, *(number(each.f_measure[index], ".3f") for each in (before, held_out))]
                for name, index in zip(first.classes, order)
            ),
        )
        page.paragraph(
            f"{map_summary(model)} Both maps were tested on the same pixels, with the labels as the review left "
            "them. The ± is half of the 95% interval. The F-measure is the harmonic mean of precision and recall."
        )
    if tested:
        page.heading("Confusion matrix, in held-out pixels")
        counts = held_out.matrix[np.ix_(order, order)].round().astype(np.int64)
        page.confusion_matrix(first.classes, counts, ",d", row_title="Map class", column_title="Labelled class")
    _bands(page, model, facts.bands)
    _method(page, facts)
    return page.html()


def _bands(page: Page, model: MapModel, titles: Sequence[str]) -> None:
    importance = model.band_importance
    page.heading("The bands that mattered")
    best = np.argsort(-importance, kind="stable")[:_BANDS_SHOWN]
    how = {
        Learner.SPATIAL: "what a forest on single pixels gains from its splits",
        Learner.FOREST: "what the forest gains from its splits",
    }.get(Learner(model.training.learner), "the model's slopes, on standardised bands")
    caption = f"Each band's share of {how}. Bands that are alike share their importance."
    page.figure(bars([titles[index] for index in best], importance[best], ".1%"), caption)
    if len(titles) > _BANDS_SHOWN:
        places = np.arange(1, len(titles) + 1)
        page.figure(lines(places, {"importance": importance}, "Place among the bands used", "Share", y_form=".1%"))


def describe_blend(blend: Hyperparameters) -> str:
    scales = " and ".join(f"{scale:g}" for scale in blend.scales)
    seen = f"each pixel and its neighbourhood, smoothed over {scales} pixels" if scales else "each pixel alone"
    return f"It looks at {seen}, and " + (
        "favours the classes that are labelled nearby." if blend.prior else "not at where the labels lie."
    )


def _method(page: Page, facts: MapFacts) -> None:
    model = facts.model
    page.heading("Method")
    page.paragraph(
        f"The classifier is a {LEARNERS[Learner(model.training.learner)]}, on {len(facts.bands):,} bands. "
        + (f"{describe_blend(model.blend)} That was chosen on the held-out labels. " if model.blend else "")
        + "Every class has the same weight in training. " * model.training.balanced
        + f"The random seed is {model.training.seed}."
    )
    if facts.min_area:
        unit = "ha" if facts.maps[0].in_hectares else "pixels"
        page.paragraph(
            f"Patches smaller than {facts.min_area:g} {unit} were merged into their largest neighbour. The areas are "
            "those after that step, and the accuracy is that before it."
        )
    page.paragraph(
        f"The labels were split into {model.folds} groups of sites. A site is a group of nearby labels of one class. "
        "Each group was classified by a smaller model that was trained on the others, without any pixel that touches "
        "the group. A class that lies in one place was cut into strips, which makes its figures too high. The map "
        "itself is trained on all the groups."
        + " Large classes were tested on a random sample, and their counts are scaled to their size."
        * model.subsampled
    )
    page.paragraph(
        "A pixel is like no label if its spectrum is further from the nearest labelled one than "
        f"{QUANTILE:.0%} of the held-out labels are."
    )
