import numpy as np
import pytest
from scipy import ndimage

from second_opinion.plugin.core.imagery import ArrayImagery, NativeGrids, NativeImagery
from second_opinion.plugin.core.neighbourhood import SCALES, Neighbourhood
from second_opinion.plugin.core.samples import Samples


@pytest.fixture
def cube():
    rng = np.random.default_rng(0)
    cube = ndimage.gaussian_filter(rng.normal(size=(5, 150, 170)), (0, 2, 2)) + rng.normal(0, 0.05, (5, 150, 170))
    cube[:, 60:70, 120:135] = np.nan
    return cube.astype(np.float32)


def test_means_are_gaussian_over_valid_pixels_across_tiles_and_at_the_edge(cube):
    row, col = np.nonzero(np.isfinite(cube[0]))
    imagery = ArrayImagery([cube])
    neighbourhood = Neighbourhood.fit(Samples.of(cube[:, row, col].T, row > 70, row=row, col=col), imagery)
    features = neighbourhood.at(imagery, 0 * row, row, col)
    first = neighbourhood.components(cube)[0]
    for scale, block in zip(SCALES, neighbourhood.blocks[::2]):
        total, weight = (
            ndimage.gaussian_filter(each, scale, mode="constant", truncate=int(3 * scale) / scale)[row, col]
            for each in (np.nan_to_num(first), np.isfinite(first).astype(float))
        )
        assert features[:, block.start] == pytest.approx(total / weight, abs=1e-4)


def test_an_upsampled_image_reads_as_it_was_before(cube):
    fine = cube.repeat(3, axis=1).repeat(5, axis=2)[:, 1:, 2:]
    grids = NativeGrids(np.array([[[1 / 3, 0, 1 / 3], [0, 1 / 5, 2 / 5]]]))
    window = 0, -4, -3, 160, 180
    np.testing.assert_array_equal(
        NativeImagery(ArrayImagery([fine]), grids).read(*window), ArrayImagery([cube]).read(*window)
    )
    assert grids.native(0, np.array([1, 2]), np.array([2, 3]))[1].tolist() == [0, 1]


def test_many_bands_give_the_same_features_in_whole_blocks_as_in_a_few_pixels():
    cube = np.random.default_rng(0).normal(size=(50, 256, 400)).astype(np.float32)
    cube[7, 100:140, 250:260] = np.nan
    row, col = (each[::50] for each in np.nonzero(np.isfinite(cube[7])))
    imagery = ArrayImagery([cube])
    neighbourhood = Neighbourhood.fit(Samples.of(cube[:, row, col].T, row > 70, row=row, col=col), imagery)
    near = np.hypot(row - 120, col - 255) < 30
    whole, few = (neighbourhood.at(imagery, 0 * row[at], row[at], col[at]) for at in (slice(None), near))
    assert whole[near] == pytest.approx(few, abs=1e-4)
