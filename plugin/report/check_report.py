"""The report of the default detector."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.classes import natural_order
from ..core.detectors.check import CheckScores, diagnostics
from ..core.detectors.check.diagnostics import ErrorRates, Tally
from ..core.detectors.check.suspects import MAX_SUSPECTS
from ..core.enums import Support
from ..core.messages import counted, listed
from ..core.numerics.groups import largest, means
from ..core.samples import Samples
from ..core.scores import DOUBTFUL, TIERS, Suspect
from . import charts
from .colours import SUPPORT_COLOURS
from .map_figure import MapPreview, map_figure
from .page import Page, made_today, number

_MAX_CHARTED, _MAX_ROWS, _MAX_SCENES = 25, 15, 4
_MAP_CELLS = 200  # along the longer side, so that a single pixel shows
_SPECTRA_A_CHART = 8


@dataclass(frozen=True)
class CheckInputs:
    given: Mapping[str, str]  # what was checked, by the title of each input
    feature_names: Sequence[str]  # by feature number
    wavelengths: Sequence[float | None]  # of each band
    scenes: Sequence[tuple[str, float, float, bool]]  # the name, aspect, metres a pixel, and whether south is up
    offset_message: str = ""


def check_report(samples: Samples, scores: CheckScores, inputs: CheckInputs) -> str:
    overall, by_class = ErrorRates.overall_and_by_class(samples, scores)
    size = f"{counted(len(samples), 'labelled pixel')} in {counted(len(samples.classes), 'class')}"
    page = Page("Label check", f"{size}. {made_today()}")
    if inputs.offset_message:
        page.note(inputs.offset_message)
    _summary(page, scores, overall)
    _overview(page, samples, scores, inputs)
    _error_rates(page, samples, scores, by_class)
    _worst_features(page, samples, scores, inputs.feature_names)
    _spectra(page, samples, scores, inputs.wavelengths)
    _confusion(page, samples, scores)
    _double_classes(page, samples, scores)
    _not_assessed(page, samples, scores)
    page.heading("Inputs")
    page.table(["Input", "Value"], inputs.given.items())
    return page.html()


def _range(rates: ErrorRates, index: int) -> str:
    return "–" if np.isnan(rates.estimate[index]) else f"{rates.low[index]:.1%} to {rates.high[index]:.1%}"


def _summary(page: Page, scores: CheckScores, overall: ErrorRates) -> None:
    tiers = Counter(suspect.probable for suspect in scores.suspects)
    rate = {f"estimated error rate ({_range(overall, 0)})": number(overall.estimate[0], ".1%")}
    page.facts({**rate, **{f"suspects {words}": tiers[tier] for tier, words in TIERS.items()}})
    against, unsure, agrees = (np.mean(scores.support == each) for each in Support)
    page.paragraph(
        f"The imagery supports {agrees:.0%} of the labelled pixels and contradicts {against:.0%}. For {unsure:.0%} it "
        "cannot tell: those labels are not confirmed by this check, and a mistake there may go unseen."
    )
    if len(scores.suspects) >= MAX_SUSPECTS:
        page.note("The queue is full. Review it and check again to see the next suspects.")


def _overview(page: Page, samples: Samples, scores: CheckScores, inputs: CheckInputs) -> None:
    page.heading("Where the suspects are")
    colours = {TIERS[True]: SUPPORT_COLOURS[Support.CONTRADICTED], TIERS[False]: "#f2a93b"}
    colours |= {f"imagery {each.words}": SUPPORT_COLOURS[each] for each in (Support.CANNOT_TELL, Support.SUPPORTED)}
    state = np.where(scores.support == Support.SUPPORTED, 3, 2)
    for suspect in reversed(scores.suspects):
        state[suspect.pixels] = not suspect.probable
    first = np.array([each.pixels[len(each.pixels) // 2] for each in scores.suspects[:_MAX_ROWS]], int)
    for scene in np.unique(samples.scene)[:_MAX_SCENES]:
        (name, aspect, metres, south_up), own = inputs.scenes[scene], samples.scene == scene
        row, col = samples.row * (-1 if south_up else 1), samples.col
        step = max(np.ptp(row[own]), np.ptp(col[own])) // _MAP_CELLS + 1
        row, col = ((each - each[own].min()) // step + 2 for each in (row, col))
        cells = np.full((row[own].max() + 3, col[own].max() + 3), -1)
        for shown in (3, 2, 1, 0):  # the worst is drawn last
            cells[row[own & (state == shown)], col[own & (state == shown)]] = shown
        numbered = np.where(own[first, None], np.c_[row[first], col[first]] + 0.5, np.nan).tolist()
        figure = map_figure(MapPreview(cells, colours, aspect, metres * step, numbered))
        page.figure(figure, f"The labels on “{name}”. The numbers are the ranks of the first suspects.")


def _error_rates(page: Page, samples: Samples, scores: CheckScores, rates: ErrorRates) -> None:
    page.heading("Estimated error rate by class")
    page.paragraph(
        "The rate is the mean probability that a pixel's label is wrong. It is learnt from these labels. It misses "
        "mistakes that the imagery does not show, so read it together with the share that the imagery supports. "
        "Labels that a classifier made from similar imagery agree with it even where they are wrong, so their rate "
        "can be far too low. Test those against field data, with “Assess a map's accuracy”."
    )
    suspects = Counter(int(samples.label[suspect.pixels[0]]) for suspect in scores.suspects)
    shares, sizes = [means(samples.label, scores.support == each) for each in reversed(Support)], samples.class_sizes
    page.table(
        ["Class", "Pixels", "Error rate", "Likely range", "Supported", "Cannot tell", "Contradicted", "Suspects"],
        [
            [
                samples.classes[label],
                sizes[label],
                number(rates.estimate[label], ".1%"),
                _range(rates, label),
                *(number(share[label], ".0%") for share in shares),
                suspects[label],
            ]
            for label in np.argsort(-rates.estimate, kind="stable").tolist()
        ],
    )


def _spectra(page: Page, samples: Samples, scores: CheckScores, wavelengths: Sequence[float | None]) -> None:
    page.heading("The classes' spectra")
    signatures, along, names = scores.model.signatures, np.array(wavelengths, float), samples.band_names
    titles, caption = ("Wavelength (nm)", "Value"), "The mean of each class, with little weight on doubtful labels."
    if np.isnan(along).any():
        signatures, along = (signatures - signatures.mean(axis=0)) / scores.model.spread, np.arange(len(along)) + 1
        titles = "Band", "Deviations from the classes' mean"
        caption += " The bands may have different units, so each is scaled by its deviation within a class."
    order = np.argsort(along)
    named = [names[band] for band in order] if names and titles[0] == "Band" else []
    shown = largest(samples.class_sizes, np.arange(len(signatures)), 3 * _SPECTRA_A_CHART).tolist()
    shown.sort(key=lambda label: natural_order(samples.classes[label]))
    for some in np.array_split(shown, -(-len(shown) // _SPECTRA_A_CHART)):
        series = {samples.classes[label]: signatures[label, order] for label in some}
        page.figure(charts.lines(along[order], series, *titles, x_names=named), caption)
    if len(shown) < len(signatures):
        page.paragraph(f"Only the {len(shown)} largest classes are shown.")


def _cells(tally: Tally, index: int) -> list[object]:
    return [tally.pixels[index], number(tally.error_rate[index], ".1%"), number(tally.doubtful_share[index], ".1%")]


def _worst_features(page: Page, samples: Samples, scores: CheckScores, names: Sequence[str]) -> None:
    page.heading("Worst features")
    first: dict[int, Suspect] = {}
    for suspect in scores.suspects:
        first.setdefault(int(samples.feature[suspect.pixels[0]]), suspect)
    if not first:
        page.paragraph("No feature holds a suspect.")
        return
    tally = Tally.of(samples.feature, scores.confidence)
    page.paragraph("Of the features that hold a suspect, those with the most pixels that are expected to be wrong.")
    page.table(
        ["Feature", "Class", "Pixels", "Error rate", f"Under {DOUBTFUL}", "Its first suspect"],
        [
            [
                names[feature],
                samples.classes[samples.label[first[feature].pixels[0]]],
                *_cells(tally, feature),
                first[feature].reason,
            ]
            for feature in largest(tally.errors, np.array(list(first)), _MAX_ROWS).tolist()
        ],
    )


def _confusion(page: Page, samples: Samples, scores: CheckScores) -> None:
    page.heading("Which class is taken for which")
    shares, doubt = diagnostics.confusion(samples, scores)
    involved = shares.sum(axis=0) + shares.sum(axis=1) - 2 * shares.diagonal()
    shown = sorted(largest(involved, np.arange(len(shares)), _MAX_CHARTED), key=samples.classes.__getitem__)
    names = [samples.classes[label] for label in shown]
    table = shares[np.ix_(shown, shown)].round(2)
    page.figure(
        charts.matrix(names, names, table, ".0%", row_title="Labelled as", column_title="Looks like"),
        "The share of each class's pixels that look most like each class, by a model that did not see the "
        "labels around them."
        + (f" Only the {len(shown)} most confused classes are shown." if len(shown) < len(shares) else ""),
    )
    page.heading("Classes that are confused")
    pairs = diagnostics.confused_pairs(shares)
    if not pairs:
        page.paragraph(f"Less than {diagnostics.CONFUSED:.0%} of each class looks like any one other class.")
        return
    page.paragraph(
        f"Every pair where {diagnostics.CONFUSED:.0%} or more of one class looks like the other. Where the classes "
        "look alike, the labels may well be right: many units differ in ways that these bands do not show. Other "
        "bands, such as radiometrics or elevation, may tell them apart. A mix-up between them is hard to find."
    )
    causes, lone = ("the classes look alike", "wrong labels"), diagnostics.lone_classes(samples)
    page.table(
        ["Labelled as", "Looks like", "Share", "Chance that those labels are wrong", "Likely cause"],
        [
            [
                *(samples.classes[label] for label in pair),
                *(number(table[pair], ".0%") for table in (shares, doubt)),
                "one polygon only, and no other to learn from"
                if pair[0] in lone
                else causes[int(doubt[pair] > DOUBTFUL)],
            ]
            for pair in pairs
        ],
    )


def _double_classes(page: Page, samples: Samples, scores: CheckScores) -> None:
    page.heading("Classes that look like two")
    splits = diagnostics.double_classes(samples, scores)
    if splits:
        page.paragraph(
            "Their trusted pixels fall into two clusters with a gap between, as sunlit and shaded or fresh and "
            "weathered ground would. The labels may well be right, but a classifier can gain from splitting them."
        )
        page.table(
            ["Class", "Brighter pixels", "Darker pixels", "Deviations apart"],
            [
                [samples.classes[label], *split.sizes, number(split.separation, ".1f")]
                for label, split in splits.items()
            ],
        )
    else:
        page.paragraph("None was found.")
    if len(samples.classes) > diagnostics.MAX_CLASSES_SPLIT:
        page.paragraph(f"Only the {diagnostics.MAX_CLASSES_SPLIT} largest classes were tried.")


def _not_assessed(page: Page, samples: Samples, scores: CheckScores) -> None:
    page.heading("What was not assessed")
    if scores.not_assessed:
        page.table(["Class", "Why"], scores.not_assessed.items())
    else:
        page.paragraph("Every labelled pixel that has data was assessed.")
    lone = (samples.classes[label] for label in diagnostics.lone_classes(samples))
    if names := [f"“{name}”" for name in lone if name not in scores.not_assessed]:
        page.note(
            f"Drawn as one polygon only: {listed(names)}. Its parts were checked, but with no other polygon to compare "
            "it with, a wrong name on the whole of it would pass. Draw a second one."
        )
