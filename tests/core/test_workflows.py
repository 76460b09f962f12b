"""The classifiers, the evaluation, band selection and the experiments with planted errors."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from second_opinion.plugin.core import evaluation
from second_opinion.plugin.core.api import (
    Experiment,
    Ground,
    Samples,
    SecondOpinionError,
    Study,
    Training,
    evaluate,
    hold_out,
    plant_noise,
    run_experiment,
    select_bands,
    train,
)
from second_opinion.plugin.core.class_codes import class_codes
from second_opinion.plugin.core.class_lists import named_classes
from second_opinion.plugin.core.folds import feature_folds
from second_opinion.plugin.core.forest import Forest


def polygons(apart=6.0, classes=3, each=6, size=40, bands=4):
    rng = np.random.default_rng(0)
    feature = np.repeat(np.arange(classes * each), size)
    label = feature // each
    spectra = rng.normal(size=(len(label), bands)) + apart * np.eye(classes, bands)[label]
    where = {"feature": feature, "row": 2 * feature, "col": np.arange(len(label)) % size}
    return Samples.of(spectra, np.array(list("abcdef"))[label], **where)


def test_the_forest_gives_scikit_learns_answer_although_it_stops_counting_early():
    samples = polygons(apart=1.5)
    whole = RandomForestClassifier(45, max_depth=6, random_state=0).fit(samples.spectra[::2], samples.label[::2])
    trees = [each.tree_ for each in whole.estimators_]
    forest = Forest(trees, [(t.value[:, 0] / t.value[:, 0].sum(axis=1, keepdims=True)).astype("f4") for t in trees])
    np.testing.assert_allclose(forest.probabilities(samples.spectra).T, whole.predict_proba(samples.spectra), atol=1e-5)
    np.testing.assert_array_equal(forest.predict(samples.spectra), whole.predict(samples.spectra))


@pytest.mark.parametrize("learner", ["forest", "svm", "logistic"])
def test_neither_the_unit_of_the_weights_nor_sampling_a_class_moves_its_share(learner):
    samples = polygons(apart=0, classes=2, size=200)
    weight = np.where(samples.label, 3.0, 1.0)
    training = Training(learner, trees=20, depth=2, most_pixels=400)
    one, other = (train(samples, weight * unit, training).probabilities(samples.spectra) for unit in (1, 1024))
    np.testing.assert_allclose(one, other, atol=1e-5)
    assert one[1].mean() == pytest.approx(0.75, abs=0.03)
    balanced = train(samples, weight, replace(training, balanced=True)).probabilities(samples.spectra)
    assert balanced[1].mean() == pytest.approx(0.5, abs=0.03)


def test_folds_never_divide_a_polygon_and_each_has_every_class():
    samples = polygons()
    fold = feature_folds(samples, 3, 0)
    assert len(set(zip(samples.feature, fold))) == 18
    assert np.bincount(3 * fold + samples.label).tolist() == [80] * 9


def test_cleaning_sees_only_the_training_fold(monkeypatch):
    samples, seen = polygons(), []

    def record(method, given, seed, progress):
        seen.append(set(given.row.tolist()))
        return np.ones(len(given), np.float32)

    monkeypatch.setattr(evaluation, "label_confidence", record)
    evaluate(samples, Study("a", c_values=[1], folds=3))
    fold = feature_folds(samples, 3, 0)
    assert seen == [set(samples.row[fold != number].tolist()) for number in range(3)]


def test_filtering_cuts_the_false_positives_that_wrong_labels_teach(monkeypatch):
    samples = polygons(each=12, size=30)
    wrong = samples.feature < 3  # on other ground, with the target's label
    spectra = samples.spectra - np.float32([0, 0, 0, 9]) * wrong[:, None]
    noisy = replace(samples, spectra=spectra, label=np.where(wrong, 2, samples.label))
    monkeypatch.setattr(evaluation, "label_confidence", lambda _, given, *__: np.where(given.row < 6, 0.1, 0.9))
    free = [Ground(spectra[wrong], 2.0), Ground(spectra[samples.label == 1])]
    result = evaluate(noisy, Study("c", c_values=[10, 100], folds=3), free=free)
    original, filtered = result.outcomes["original"], result.outcomes["filtered by check"]
    assert (original.free.tolist(), result.cut("filtered by check", "free")) == ([90, 90], 1)
    assert (original.recall.tolist(), filtered.recall.tolist()) == ([1, 1], [0.8, 0.8])
    assert filtered.target_kept == 0.8
    assert np.isnan(original.unlabelled).all()


def test_each_selected_band_is_the_best_given_those_before_it():
    rng = np.random.default_rng(3)
    label = np.repeat(np.arange(3), 1_500)
    spectra = (rng.normal(size=(4_500, 7)) * rng.uniform(0.7, 1.4, (3, 7))[label]) @ rng.normal(size=(7, 7))
    spectra += rng.normal(size=(3, 7))[label]

    def distance(bands):
        tables = [spectra[label == index][:, bands] for index in range(3)]
        found = []
        for one, other in combinations(tables, 2):
            gap, own = one.mean(axis=0) - other.mean(axis=0), [np.atleast_2d(np.cov(each.T)) for each in (one, other)]
            mean = (own[0] + own[1]) / 2
            spread = np.linalg.slogdet(mean)[1] - sum(np.linalg.slogdet(each)[1] for each in own) / 2
            found.append(2 - 2 * np.exp(-gap @ np.linalg.solve(mean, gap) / 8 - spread / 2))
        return np.mean(found)

    choice = select_bands(Samples.of(spectra, label), 4)
    for step in range(4):
        others = [band for band in range(7) if band not in choice.bands[:step]]
        assert choice.bands[step] == max(others, key=lambda band: distance([*choice.bands[:step], band]))
        assert choice.distance[step].mean() == pytest.approx(distance(choice.bands[: step + 1]), abs=0.02)


def test_bands_for_a_target_ignore_the_other_pairs():
    assert select_bands(polygons(), 1, target="c").bands == [2]


def test_noise_changes_the_share_asked_for_and_follows_the_rules():
    samples = polygons()
    assert np.count_nonzero(plant_noise(samples, 0.25).label != samples.label) == 180
    ruled = plant_noise(samples, 0.25, [["a", "c"]]).label
    assert np.count_nonzero(ruled != samples.label) == 180
    assert set(zip(samples.label, ruled)) == {(0, 0), (0, 2), (1, 1), (2, 2), (2, 0)}


def test_the_oracle_counts_errors_and_rounds():
    training, test = hold_out(polygons(), 300)
    assert len(training) == 300
    assert not set(training.row) & set(test.row)
    experiment = Experiment(["MNM", "RAND"], noise=0.2, levels=[0.2, 0.4], rounds=10, batch=30, goal=0.45)
    findings = run_experiment(training, test, experiment)
    assert findings.planted == {0.2: 60, 0.4: 120}
    assert findings.found["MNM"][:2].tolist() == [0, 30]
    assert findings.found["RAND"][-1] == 60  # ten rounds ask about every pixel once
    assert findings.needed["MNM"].tolist() == [1, 2]
    assert findings.accuracy["MNM"][-1] == 1
    assert np.isnan(run_experiment(training, test, replace(experiment, rounds=1)).needed["RAND"]).all()


def test_lists_of_classes_are_read_as_people_type_them():
    classes = ["Sandstone, red", "Sandstone", "Qa", "QA", "7"]
    assert named_classes(' sandstone, red;"QA", 7.0,\nSandstone,', classes, "") == [
        "Sandstone, red",
        "QA",
        "7",
        "Sandstone",
    ]
    with pytest.raises(SecondOpinionError, match="“qa” is not a class"):
        named_classes("qa", classes, "")


def test_codes_are_positive_and_distinct():
    assert class_codes(["unit 10", "2", "0", "unit 9"]) == {"0": 1, "2": 2, "unit 9": 3, "unit 10": 4}
    assert class_codes(["a", "2"], {"a": 2}) == {"2": 1, "a": 2}
