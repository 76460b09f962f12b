"""The check where it can read the image around the labels. All scenes are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from second_opinion.plugin.core.detectors.check import audit, check, check_label, classifiers
from second_opinion.plugin.core.detectors.check.diagnostics import ErrorRates
from second_opinion.plugin.core.enums import ContactFinding, Kind, Support
from second_opinion.plugin.core.imagery import ArrayImagery
from second_opinion.plugin.core.samples import Samples


def cube_of(truth, gap=6.0, bands=6):
    means = np.random.default_rng(99).normal(0, gap, (truth.max() + 1, bands))
    noise = np.random.default_rng(0).normal(0, 1, (*truth.shape, bands))
    return (100 + means[truth] + noise).transpose(2, 0, 1).astype(np.float32)


def samples_of(cube, label, feature):
    row, col = np.nonzero(feature >= 0)
    samples = Samples.of(cube[:, row, col].T, label[row, col], feature=feature[row, col], row=row, col=col)
    return replace(samples, imagery=ArrayImagery([cube]))


def squares(side=10, classes=3):
    """Thirty-six square polygons, each in a field of its own."""
    field = np.kron(np.arange(36).reshape(6, 6), np.ones((side + 4, side + 4), int))
    inside = np.tile(np.pad(np.ones((side, side), bool), 2), (6, 6))
    return np.random.default_rng(1).permutation(36)[field] % classes, np.where(inside, field, -1)


def run(truth, label, feature, **options):
    cube = cube_of(truth, **options)
    samples = samples_of(cube, label, feature)
    return samples, check(samples)


@pytest.mark.parametrize("wrong", [0, 40, 70])
def test_many_errors_look_like_many(wrong):
    truth, feature = np.repeat(np.arange(2), 20)[None].repeat(20, 0), np.full((20, 40), -1)
    feature[::2, ::2] = np.arange(200).reshape(10, 20)
    swapped = np.isin(feature, np.random.default_rng(0).permutation(200)[:wrong])
    samples, scores = run(truth, truth ^ swapped, feature)
    probable = [each for each in scores.suspects if each.probable]
    assert all(swapped[samples.row[each.pixels], samples.col[each.pixels]] for each in probable)
    first = np.array([each.pixels[0] for each in scores.suspects[:wrong]], int)
    assert swapped[samples.row[first], samples.col[first]].sum() == wrong
    assert len(probable) >= 0.75 * wrong
    assert ErrorRates.overall_and_by_class(samples, scores)[0].estimate[0] == pytest.approx(wrong / 200, abs=0.05)


@pytest.mark.parametrize("rows", [3, 6, 7, 8])
@pytest.mark.parametrize("scale", [1, 10])
def test_the_wrong_part_of_a_polygon_is_outlined(rows, scale):
    label, feature = squares(10 * scale)
    truth = label.copy()
    truth[: 2 + rows * scale, : 4 + 10 * scale] = (label[2, 2] + 1) % 3
    samples, scores = run(truth, label, feature)
    first, wrong = scores.suspects[0], np.flatnonzero((truth != label)[samples.row, samples.col])
    assert first.pixels.tolist() == wrong.tolist()
    assert (first.kind, first.probable, samples.classes[first.suggested]) == (Kind.PART, True, str(truth[2, 2]))
    assert not any(each.probable for each in scores.suspects[1:])


def test_imagery_that_shows_nothing_supports_nothing():
    label, feature = squares()
    blind, clear = (run(label, label, feature, gap=gap)[1] for gap in (0, 6))
    assert np.mean(blind.support == Support.CANNOT_TELL) > 0.9
    assert np.mean(clear.support == Support.SUPPORTED) > 0.99


def test_ground_of_no_class_gets_no_suggestion():
    label, feature = squares()
    truth = label.copy()
    truth[:7, :9] = 3
    first = run(truth, label, feature)[1].suspects[0]
    assert (first.kind, first.suggested) == (Kind.FOREIGN, None)


@pytest.mark.parametrize(
    ("spectra", "labels", "unknown"),
    [
        (np.ones((8, 3)), [0, 1] * 4, 2),
        ([[1.0], [2.0]], [0, 1], 2),
        (np.arange(9.0)[:, None], [0] * 4 + [1] * 4 + [2], 1),
        (np.repeat([[0.0, 5], [1, 5]], 6, axis=0), [0] * 6 + [1] * 6, 0),
    ],
)
def test_tiny_and_constant_inputs(spectra, labels, unknown):
    samples = Samples.of(spectra, labels)
    scores = check(samples)
    assert len(scores.not_assessed) == unknown
    assert (
        np.isnan(scores.confidence) == np.isin(np.array(samples.classes)[samples.label], list(scores.not_assessed))
    ).all()


def test_a_kept_model_judges_new_labels_and_any_pixel():
    truth, feature = squares()
    cube = cube_of(truth)
    model = check(samples_of(cube, truth, np.where(feature == 20, -1, feature))).model
    for number in (20, 7):
        only = np.where(feature == number, 0, -1)
        assert check_label(model, samples_of(cube, truth, only)).confidence.min() > 0.8
        first = check_label(model, samples_of(cube, (truth + 1) % 3, only)).suspects[0]
        assert (first.kind, model.samples.classes[first.suggested]) == (Kind.WHOLE, str(truth[only == 0][0]))
    row, col = np.nonzero(feature == 20)
    likeliest = model.probabilities(cube[:, row, col].T, 0 * row, row, col).probability.argmax(axis=1)
    assert {model.samples.classes[each] for each in likeliest} == {str(truth[row[0], col[0]])}


@pytest.mark.parametrize("move", [(0, 0), (3, -2), (-9, 6)])
def test_a_moved_map_is_reported_once(move):
    truth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(4, 120, 120)), (0, 6, 6)).argmax(axis=0)
    label = ndimage.shift(truth, move, order=0, cval=-1)
    scores = run(truth, label, label)[1]
    assert scores.offset == (-move[0], -move[1])
    assert sum(each.probable for each in scores.suspects) <= 3


@pytest.mark.parametrize("side", [1, 3, 10])
def test_holding_out_equals_a_fit_without_the_region(side):
    truth, feature = squares(side)
    ensemble = run(truth, truth, feature, gap=0.7)[1].model.ensemble
    references, kernels = ensemble.references, ensemble._ridge._kernels
    gram = np.concatenate([table.astype(float) for _, table in kernels.in_chunks(references)], axis=1)
    held = references.region == references.region[-1]
    ridge = np.diag(classifiers.KernelRidge.RIDGE / ensemble.trust[~held])
    for table, votes in zip(gram, ensemble.reference_votes.kernel_without_region):
        slopes = np.linalg.solve(table[~held][:, ~held] + ridge, np.eye(3)[references.label[~held]])
        assert votes[held] == pytest.approx(table[held][:, ~held] @ slopes, abs=2e-3)


def test_labels_scattered_over_a_mosaic_read_only_their_own_ground():
    truth, feature = squares()
    cube, read = cube_of(truth), []
    near = samples_of(cube, np.where(feature == 7, (truth + 1) % 3, truth), feature)

    class Mosaic:
        def read(self, scene, top, left, height, width):
            read.append(height * width)
            top, left = (each - (each + 100) // 7800 * 7800 for each in (top, left))
            return ArrayImagery([cube]).read(0, top, left, height, width)

    far = replace(near, row=near.row + near.row // 14 * 7800, col=near.col + near.col // 14 * 7800)
    scores = check(replace(far, imagery=Mosaic()))
    assert (far.feature[scores.suspects[0].pixels] == 7).all()
    assert sum(read) < 100 * len(far)


def test_a_label_of_a_class_that_the_model_lacks_gets_no_verdict():
    truth, feature = squares()
    model = run(truth, truth, feature)[1].model
    assert check_label(model, samples_of(cube_of(truth), truth + 5, np.where(feature == 7, 0, -1))) is None


def test_a_reason_names_the_deciding_bands():
    truth, feature = squares()
    cube = cube_of(0 * truth)
    cube[[1, 4]] += 8 * (truth == 1)
    cube[2] += 8 * (truth == 2)
    wrong = feature == feature[(truth == 1) & (feature >= 0)][0]
    samples = replace(samples_of(cube, np.where(wrong, 0, truth), feature), band_names=("U", "K", "Z", "B", "Th", "R"))
    assert check(samples).suspects[0].reason == "The polygon looks more like “1” than “0”: K and Th are high for “0”."


def strata():
    return (np.arange(160) // 40)[None].repeat(120, 0)


@pytest.mark.parametrize(("columns", "into"), [(slice(80, 86), "1"), (slice(74, 80), "2")])
def test_a_misplaced_stretch_of_contact_is_moved_to_the_edge_in_the_image(columns, into):
    truth, label = strata(), strata()
    label[40:60, columns] = int(into)
    samples, scores = run(truth, label, label, gap=2)
    stretches = audit.contact_stretches(samples, scores)
    moved = [each for each in stretches if each.finding is ContactFinding.MOVE]
    assert moved
    assert all(40 <= each.edges[..., 0].min() <= each.edges[..., 0].max() <= 60 for each in moved)
    assert (samples.classes[moved[0].move_into], moved[0].pixels) == (into, pytest.approx(6, abs=1.5))
    far = [each for each in stretches if set(each.classes) != {1, 2}]
    assert {each.finding for each in far} == {ContactFinding.SUPPORTED}
    assert {column for each in far for column in each.edges[..., 1].ravel()} == {40, 120}
    assert sum(len(each.edges) for each in far) == 240


def test_imagery_that_shows_nothing_moves_no_contact():
    findings = [each.finding for each in audit.contact_stretches(*run(strata(), strata(), strata(), gap=0))]
    assert ContactFinding.MOVE not in findings
    assert findings.count(ContactFinding.CANNOT_TELL) >= 0.8 * len(findings)


def test_a_body_inside_a_unit_is_unmapped_and_a_strip_along_its_contact_is_not():
    truth, label = strata(), strata()
    truth[20:30, 55:65], truth[70:100, 76:80] = 3, 2
    samples, scores = run(truth, label, label)
    assert sum(each.probable for each in scores.suspects) == 2
    (body,) = [each for each in audit.unmapped_bodies(samples, scores) if each.probable]
    assert (truth[samples.row[body.pixels], samples.col[body.pixels]] == 3).sum() == len(body.pixels) == 100


@pytest.mark.parametrize("side", [10, 20])
def test_a_clouded_polygon_is_like_no_class(side):
    truth, feature = squares(side)
    cube = cube_of(truth)
    cube[:, feature == 7] += 60
    samples = samples_of(cube, truth, feature)
    scores, clouded = check(samples), samples.feature == 7
    first = scores.suspects[0]
    assert (first.kind, first.probable, first.suggested) == (Kind.FOREIGN, True, None)
    assert first.pixels.tolist() == np.flatnonzero(clouded).tolist()
    assert (scores.support[clouded] == Support.CONTRADICTED).all()


@pytest.mark.parametrize(("side", "apart"), [(2, 1), (3, 3), (10, 1)])
def test_the_points_of_one_site_do_not_vouch_for_each_other(side, apart):
    truth, site = squares()
    row, col = (np.indices(truth.shape) - 2) % 14
    is_point = (row % apart == 0) & (col % apart == 0) & (np.maximum(row, col) < side * apart)
    points = np.where(is_point, np.arange(truth.size).reshape(truth.shape), -1)
    samples, scores = run(truth, np.where(site == 7, (truth + 1) % 3, truth), points)
    assert np.array_equal(scores.confidence < 0.5, site[samples.row, samples.col] == 7)


def test_rows_that_a_table_holds_twice_do_not_vouch_for_each_other():
    truth = np.repeat(np.arange(3), 100)
    label = np.where(np.arange(300) % 10 == 0, (truth + 1) % 3, truth)
    scores = check(Samples.of(cube_of(truth[None])[:, 0].T.repeat(2, axis=0), label.repeat(2)))
    assert np.array_equal(scores.confidence < 0.5, (label != truth).repeat(2))


def test_two_classes_that_are_often_swapped_beside_a_clean_one():
    truth = np.repeat(np.arange(3), 200)
    label = np.where(np.arange(600) % 3 == 0, np.array([1, 0, 2])[truth], truth)
    scores = check(Samples.of(cube_of(truth[None])[:, 0].T, label))
    assert np.array_equal(scores.confidence < 0.5, label != truth)


def test_a_move_hides_no_mistake_that_it_would_not_mend():
    truth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(4, 120, 120)), (0, 6, 6)).argmax(axis=0)
    feature, label = truth.copy(), truth.copy()
    even = ndimage.maximum_filter(truth, 17) == ndimage.minimum_filter(truth, 17)
    row, col = np.argwhere(even[20:100, 20:100])[0] + 20
    inside = np.s_[row - 2 : row + 3, col - 2 : col + 3]
    feature[inside], label[inside] = 4, (truth[row, col] + 1) % 4
    samples, scores = run(truth, *(ndimage.shift(each, (0, 6), order=0, cval=-1) for each in (label, feature)))
    assert scores.offset == (0, -6)
    assert (samples.row[scores.suspects[0].pixels].mean(), len(scores.suspects[0].pixels)) == (row, 25)


@pytest.mark.parametrize(("moved", "offset"), [((4, 4), (0, -4)), ((4, 0), (0, 0)), ((0, 4), (0, 0))])
def test_a_layer_is_moved_only_where_all_scenes_call_for_it(moved, offset):
    truth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(4, 90, 90)), (0, 5, 5)).argmax(axis=0)
    cubes = np.array([np.roll(cube_of(truth), -each, axis=2) for each in moved])
    scene, row, col = np.indices((2, 90, 84)).reshape(3, -1)
    label = truth[row, col]
    samples = Samples.of(cubes[scene, :, row, col], label, feature=label, row=row, col=col, scene=scene)
    scores = check(replace(samples, imagery=ArrayImagery(cubes)))
    assert scores.offset == offset
    assert scores.scene_offsets == {number: (0, -each) for number, each in enumerate(moved) if each}


def test_a_coarse_grid_misses_neither_a_small_patch_nor_a_thin_strip():
    label = (np.arange(600) // 200)[None].repeat(600, 0)
    truth = label.copy()
    truth[100:160, 200:202], truth[401:405, 501:504] = 0, 0
    samples, scores = run(truth, label, label)
    assert scores.model.step.min() >= 4
    assert np.array_equal(scores.confidence < 0.5, (truth != label).ravel())
    assert [(len(each.pixels), each.suggested) for each in scores.suspects if each.probable] == [(120, 0), (12, 0)]
    first = audit.contact_stretches(samples, scores)[0]
    assert (first.finding, first.move_into, first.pixels) == (ContactFinding.MOVE, 1, 2)


def test_two_labels_on_one_pixel_cannot_both_be_likely():
    truth, feature = squares()
    samples = samples_of(cube_of(truth, gap=0), truth, feature)
    rows = np.r_[np.arange(len(samples)), np.flatnonzero(samples.feature == 7)]
    copy, twice = np.arange(len(rows)) >= len(samples), samples.only(rows)
    twice = replace(twice, label=(twice.label + copy) % 3, feature=np.where(copy, 36, twice.feature))
    confidence = check(twice).confidence
    assert (confidence[copy] + confidence[twice.feature == 7] <= 1.0001).all()
