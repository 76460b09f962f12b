"""Redraws the experiments of both papers with the plugin's own code, and writes their plots as HTML.

PWEM paper: accuracy against noise (its Figure 1), and Table 1, on UCI Segmentation.
Re-query paper: Figures 3 to 5, on Digits, Shuttle and MNIST's test set.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from second_opinion.plugin.core.api import (
    Cleaning,
    Experiment,
    Learner,
    Metric,
    Samples,
    Training,
    plant_noise,
    pwem,
    run_experiment,
    train,
    training_weights,
)
from second_opinion.plugin.core.numerics.projection import principal_components
from second_opinion.plugin.report.charts import lines
from second_opinion.plugin.report.experiment_report import experiment_report
from second_opinion.plugin.report.page import Page

from ..tables import print_table

# The paper does not print its expert's rules. These pair the classes that look alike in an outdoor photograph.
CONFUSABLE = [("sky", "cement"), ("cement", "path"), ("foliage", "grass"), ("window", "brickface", "foliage")]
NOISES = {"random": (), "rule-based": CONFUSABLE}
PAPER = {  # Table 1, Segmentation: the mean for mislabelled and for clean examples, at 10, 20 and 30%
    "random": [(0.45, 0.82), (0.46, 0.77), (0.47, 0.73)],
    "rule-based": [(0.39, 0.83), (0.45, 0.78), (0.53, 0.74)],
}
# File, training and test sizes, the share of the errors that Figure 5 asks for, and principal components kept.
REQUERY = {
    "Digits": ("tab_optdigits/optdigits.npz", 3_000, 500, 0.5, None),
    "Shuttle": ("tab_shuttle/shuttle.npz", 30_000, 10_000, 0.1, None),
    "MNIST": ("tab_mnist_test/mnist_test.npz", 8_000, 2_000, 0.05, 50),
}


def load(path, components=None):
    with np.load(path) as table:
        x, names = table["X"].astype(np.float32), table["class_names"][table["y"]]
    return Samples.of(principal_components(x, components)(x) if components else x, names)


def divided(samples, training, test, seed):
    order = np.random.default_rng(seed).permutation(len(samples))
    return samples.subset(order[:training]), samples.subset(order[training : training + test])


def table(page, title, headers, rows):
    page.heading(title)
    page.table(headers, rows)


def table_1(page, samples, repeats=5):
    rows = []
    for kind, confusable in NOISES.items():
        for share, paper in zip((0.1, 0.2, 0.3), PAPER[kind]):
            scores = {balanced: ([], []) for balanced in (False, True)}
            for seed in range(repeats):
                noisy = plant_noise(samples, share, confusable, seed)
                wrong = noisy.label != samples.label
                for balanced, (mislabelled, clean) in scores.items():
                    confidence = pwem(noisy, balanced=balanced, seed=seed).confidence
                    mislabelled.extend(confidence[wrong])
                    clean.extend(confidence[~wrong])
            cells = [", ".join(f"{np.mean(own):.2f} ({np.std(own):.2f})" for own in pair) for pair in scores.values()]
            rows.append([f"{kind}, {share:.0%}", "{:.2f}, {:.2f}".format(*paper), *cells])
    title = "Table 1: mean confidence (deviation) of mislabelled, clean examples"
    headers = ["Label noise", "Paper", "Literal PWEM", "Balanced PWEM"]
    table(page, title, headers, rows)
    print_table("pwem-table-1", headers, rows)


def accuracy_against_noise(page, samples, repeats=3):
    shares, curves = (0, 0.1, 0.2, 0.3, 0.4), {}
    for seed in range(repeats):
        training, test = divided(samples, 1_500, 810, seed)
        for (kind, confusable), step in ((noise, step) for noise in NOISES.items() for step in range(len(shares))):
            noisy = plant_noise(training, shares[step], confusable, seed)
            confidence = pwem(noisy, balanced=False, seed=seed).confidence
            weights = {
                "as labelled": None,
                "filtered at 0.75": training_weights(confidence, Cleaning.FILTER, 0.75),
                "weighted": training_weights(confidence, Cleaning.WEIGHT),
            }
            for variant, weight in weights.items():
                for learner in (Learner.SVM, Learner.FOREST):
                    model = train(noisy, weight, Training(learner, trees=30, seed=seed))
                    right = np.array(model.classes)[model.predict(test.spectra)] == np.array(test.classes)[test.label]
                    curve = curves.setdefault(f"{learner.value}, {kind}, {variant}", np.zeros(len(shares)))
                    curve[step] += right.mean() / repeats
    rows = [[name, *(f"{each:.1%}" for each in curves[name])] for name in sorted(curves)]
    headers = ["Training", *(f"{share:.0%} noise" for share in shares)]
    table(page, "Accuracy on clean test labels", headers, rows)
    print_table("pwem-noise", headers, (row for row in rows if row[0].startswith("forest")))
    as_labelled = {name: curve for name, curve in curves.items() if name.endswith("as labelled")}
    page.figure(lines(shares, as_labelled, "Wrong labels", "Accuracy", x_form=".0%", y_form=".0%"))


def figures_3_to_5(page, name, data, out, trials):
    file, training, test, goal, components = REQUERY[name]
    experiment = replace(Experiment(list(Metric)), goal=goal, trials=trials)
    findings = run_experiment(*divided(load(data / file, components), training, test, 0), experiment)
    (out / f"{name.lower()}.html").write_text(experiment_report(findings, f"Figures 3 to 5: {name}"), "utf-8")
    rows = [
        [
            method,
            ", ".join(f"{found[done]:,.0f}" for done in (1, 5, 10, 30)),
            ", ".join(f"{100 * findings.accuracy[method][done]:.1f}" for done in (0, 5, 10, 30)),
            ", ".join("–" if np.isnan(each) else f"{each:.3g}" for each in findings.needed[method]),
        ]
        for method, found in findings.found.items()
    ]
    headers = ["Metric", "Found by round 1, 5, 10, 30", "Accuracy (%) at round 0, 5, 10, 30"]
    title = f"{name}: {findings.planted[experiment.noise]:,} errors among {findings.pixels:,} labels"
    table(page, title, [*headers, f"Rounds to find {goal:.0%}, at 10 to 50% noise"], rows)
    found = {method: round(float(own[5])) for method, own in findings.found.items()}
    return [name, findings.pixels, findings.planted[experiment.noise], *found.values()]


def main(data, out, trials):
    out.mkdir(parents=True, exist_ok=True)
    page = Page("The papers' experiments", "Figures 3 to 5 are in the files beside this one.")
    segmentation = load(data / "tab_segment/segment.npz")
    table_1(page, segmentation)
    accuracy_against_noise(page, segmentation)
    rows = (figures_3_to_5(page, name, data, out, trials) for name in REQUERY)
    print_table("requery", ["Data", "Labels", "Wrong", *(metric.value for metric in Metric)], rows)
    (out / "papers.html").write_text(page.html(), "utf-8")
    print(f"\nThe plots are in {out}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[3] / "build" / "papers")
    parser.add_argument("--trials", type=int, default=1, help="of Figures 3 to 5; the paper takes 10")
    main(**vars(parser.parse_args()))
