"""The check's accuracy. Each scene is scored by an error model that was fitted without it: see `make error-model`."""

import argparse
import json
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from second_opinion.plugin.core.detectors.check import audit, check
from second_opinion.plugin.core.detectors.check.diagnostics import ErrorRates
from second_opinion.plugin.core.detectors.check.error_model import ErrorModel
from second_opinion.plugin.core.enums import Support
from second_opinion.plugin.core.samples import Samples
from second_opinion.plugin.core.scores import TIERS
from training import scenes
from training.examples import CACHE, FIRST_SEED, file_without, samples_of

from ..tables import print_table
from .referee import cases, drawn, measures, peers

KIND_NAMES = {"training": "training polygons", "map": "whole map", "stations": "stations"}


@cache
def error_model(scene):
    return ErrorModel.read(file_without(next(fold for fold, names in enumerate(scenes.FOLDS) if scene in names)))


def run(scene, case):
    samples = samples_of(case)
    return samples, check(samples, error_model=error_model(scene))


class Figures:
    """Values by figure and scene. A figure is the mean of its scenes' means."""

    def __init__(self):
        self._values = defaultdict(lambda: defaultdict(list))

    def add(self, figure, scene, value):
        self._values[figure][scene].append(value)

    def of(self, figure, scene):
        return float(np.mean(self._values[figure][scene])) if scene in self._values[figure] else "–"

    @property
    def named(self):
        return [figure for figure in self._values if isinstance(figure, str)]

    def __getitem__(self, figure):
        return float(np.mean([np.mean(each) for each in self._values[figure].values()]))


class PeerScores:
    """cleanlab's scores are seeded, so they are kept in a file and worked out only where it lacks them."""

    def __init__(self, path):
        self._path, self._known = path, json.loads(path.read_text()) if path.exists() else {}

    def of(self, scene, kind, seed, case):
        key = f"{scene} {kind} {seed} ({case.wrong.sum()} of {len(case.wrong)} wrong)"
        if key not in self._known:
            self._known[key] = peers.judge(case)
            self._path.write_text(json.dumps(self._known))
        return self._known[key]


def ranking(protocol, load, seeds, saved, more=lambda *_: ()):
    """The figures, and for each kind of error a row of ours, cleanlab's default and its best set-up, by measure."""
    figures, set_ups = Figures(), ()
    for scene, kind, seed in ((a, b, c) for a in protocol.SCENES for b in protocol.KINDS for c in seeds):
        case = protocol.plant(load(scene), scene, kind, seed)
        if not case.mistakes:
            continue
        (samples, scores), set_ups = run(scene, case), saved.of(scene, kind, seed, case)
        queue = (np.isin(np.arange(len(samples)), each.pixels) for each in scores.suspects)
        ours = {"ap": measures.average_precision(case, scores.confidence), "found": measures.found(case, queue)}
        for who, values in {"ours": ours, **set_ups}.items():
            for name, value in values.items():
                figures.add((name, kind, who), scene, value)
        for figure, value in more(load(scene), kind, case, samples, scores):
            figures.add(figure, "all" if "contacts" in figure else scene, value)  # some scenes have very few

    def cells(name, kind):
        best = max(figures[name, kind, who] for who in set_ups)
        return figures[name, kind, "ours"], figures[name, kind, peers.DEFAULT], best

    return figures, [[KIND_NAMES.get(kind, kind), *cells("ap", kind), *cells("found", kind)] for kind in protocol.KINDS]


def claims(reference, kind, case, samples, scores):
    """Whether what the check says holds: its suggestions, tiers, support, ranges and contacts."""
    truth = drawn.grid(reference)
    true, unit = truth[case.row, case.col], np.full(len(samples.classes), -1)
    unit[samples.label[~case.wrong]] = true[~case.wrong]
    if kind != "map":
        offers = [each for each in scores.suspects[: 2 * case.mistakes] if each.suggested is not None]
        right = sum((true[each.pixels] == unit[each.suggested]).mean() > 0.5 for each in offers)
        yield "suggestions that are right", right / max(len(offers), 1)
        yield "mistakes that a suggestion mends", min(right / case.mistakes, 1)
    for tier, words in TIERS.items():
        if items := [case.wrong[each.pixels].mean() > 0.5 for each in scores.suspects if each.probable == tier]:
            yield f"“{words}” suspects that are mostly wrong", np.mean(items)
    for support in Support:
        if (said := scores.support == support).any():
            yield f"wrong pixels where the imagery {support.words}", case.wrong[said].mean()
    overall = ErrorRates.overall_and_by_class(samples, scores)[0]
    yield "ranges that hold the true error rate", overall.low[0] <= case.wrong.mean() <= overall.high[0]
    if kind == "map":
        yield from contact_claims(truth, unit, audit.contact_stretches(samples, scores))


def contact_claims(truth, unit, stretches):
    """A stretch is misplaced where the reference has no contact along most of it."""
    misplaced, right_side = defaultdict(list), []
    for each in stretches:
        row, col = each.edges[:, 0].T
        down, across = (each.edges[:, 1] - each.edges[:, 0]).T
        sides = np.array([truth[row, col], truth[row - across, col - down]])
        misplaced[each.finding].append(np.mean(sides[0] == sides[1]) > 0.5)
        if each.move_into is not None and misplaced[each.finding][-1]:
            right_side.append(np.mean(sides == unit[each.move_into]) < 0.5)
    for finding, found in misplaced.items():
        yield from ((f"misplaced contacts among those marked “{finding.value}”", each) for each in found)
    yield from (("misplaced contacts that are moved the right way", each) for each in right_side)


def rates_and_offsets(figures, seeds):
    for name in drawn.SCENES:
        scene = scenes.mapped(name)
        truth = drawn.grid(scene)
        figures.add("unmoved maps with no alarm", name, np.abs(run(name, scene)[1].offset).max() <= 1.5)
        for seed in seeds:
            for share in (0, 0.1, 0.3):
                rng = np.random.RandomState(seed)
                labels = drawn.stations(truth, cases._confuser(scene, rng), rng, 600, share)
                scores = run(name, drawn.case_of(scene.cube, truth, *labels, True))[1]
                figures.add(f"estimated error rate at a true {share:.0%}", name, 1 - np.nanmean(scores.confidence))
            if (case := drawn.plant(scene, name, "offset", seed)).mistakes:
                move = np.array(run(name, case)[1].offset)
                found = move.any() and np.abs(move + drawn.shift(name, seed)).max() <= 1.5
                figures.add("moved maps whose offset is found", name, found)


def real_errors():
    """Nothing is fitted to the two tables. Each of their regions is checked alone, as a table with no positions."""

    def row(name, wrong, doubt):
        return [name, wrong.mean(), doubt.mean(), average_precision_score(wrong, doubt), roc_auc_score(wrong, doubt)]

    for folder, title in (("audit", "analysts' crop labels"), ("oldmap", "an older crop map")):
        with np.load(scenes.Data.folder / f"tab_deafrica_{folder}" / "data.npz") as file:
            spectra, given, true, region = (file[key] for key in ("X", "y_noisy", "y_true", "region"))
        doubt = np.zeros(len(given))
        for rows in (region == each for each in np.unique(region)):
            doubt[rows] = 1 - check(Samples.of(spectra[rows], given[rows])).confidence
        yield row(f"Digital Earth Africa, {title}", (given != true)[true >= 0], doubt[true >= 0])
    case = scenes.stale_labels()
    yield row("teamlucc, polygons of 1986 on the image of 2001", case.wrong, 1 - run("teamlucc", case)[1].confidence)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", nargs="+", default=[0, 1, 2], type=int, choices=range(FIRST_SEED))
    parser.add_argument("--peer-scores", type=Path, default=CACHE / "peers.json", help="what it lacks needs cleanlab")
    options = parser.parse_args()
    scenes.Data.folder, saved = options.data, PeerScores(options.peer_scores)
    headers = ["Errors in", "AP", "cleanlab", "its best set-up", "Found", "cleanlab", "its best set-up"]
    figures, rows = ranking(drawn, scenes.mapped, options.seeds, saved, claims)
    print_table("check-drawn", headers, rows)
    by_scene = ([name, *(figures.of(("ap", kind, "ours"), name) for kind in drawn.KINDS)] for name in drawn.SCENES)
    print_table("check-scenes", ["AP", *KIND_NAMES.values()], by_scene)
    rates_and_offsets(figures, options.seeds)
    print_table("check-claims", ["Figure", "Mean"], ([name, figures[name]] for name in figures.named))
    print_table("check-real", ["Labels", "True error rate", "Estimate", "AP", "AUROC"], real_errors())
    print_table("check-pasted", headers, ranking(cases, scenes.published, options.seeds, saved)[1])


if __name__ == "__main__":
    main()
