"""Simulated tables of pixels, for the numeric core."""

import numpy as np

from second_opinion.plugin.core.samples import Samples


def clouds(sizes=(300, 300, 300), bands=4, apart=6.0, noise=0.1, seed=0):
    """One Gaussian cloud a class. Returns the spectra, the given labels and the true ones."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    centres = rng.normal(size=(len(sizes), bands))
    centres *= apart / np.linalg.norm(centres, axis=1, keepdims=True)
    given = truth.copy()
    flipped = rng.choice(len(truth), round(noise * len(truth)), replace=False)
    given[flipped] = (truth[flipped] + rng.integers(1, len(sizes), len(flipped))) % len(sizes)
    return centres[truth] + rng.normal(size=(len(truth), bands)), given, truth


def polygons(apart=6.0, classes=3, each=6, size=40, bands=4):
    rng = np.random.default_rng(0)
    feature = np.repeat(np.arange(classes * each), size)
    label = feature // each
    spectra = rng.normal(size=(len(label), bands)) + apart * np.eye(classes, bands)[label]
    where = {"feature": feature, "row": 2 * feature, "col": np.arange(len(label)) % size}
    return Samples.of(spectra, np.array(list("abcdef"))[label], **where)
