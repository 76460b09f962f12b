"""What a user gets from cleanlab: out of the box, and set up by someone who knows spatial data."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

import numpy as np
from scipy import sparse, spatial
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.preprocessing import StandardScaler

from . import measures
from .cases import Case

DEFAULT = "logistic shuffled pixel"  # cleanlab's own default model and folds, on standardised bands


def judge(case: Case) -> dict[str, dict[str, float]]:
    """Both measures for 2 models x 2 ways to fold x scoring by pixel, by patch or by polygon mean."""
    from cleanlab.rank import get_label_quality_scores

    warnings.simplefilter("ignore")
    bands = StandardScaler().fit_transform(case.spectra)
    reduced = PCA(20, random_state=0).fit_transform(bands) if bands.shape[1] > 20 else bands
    models = {
        "logistic": (LogisticRegression(max_iter=200), bands),
        "forest": (RandomForestClassifier(100, min_samples_leaf=2, random_state=0), reduced),
    }
    folds = {
        "shuffled": list(StratifiedKFold(5, shuffle=True, random_state=0).split(bands, case.label)),
        "grouped": list(StratifiedGroupKFold(5, shuffle=True, random_state=0).split(bands, case.label, case.feature)),
    }
    neighbours = _neighbours(case)
    results = {}
    for model_name, (model, x) in models.items():
        for fold_name, splits in folds.items():
            held_out = np.zeros((len(x), case.label.max() + 1))
            for train, test in splits:
                if len(test) and len(np.unique(case.label[train])) > 1:
                    model.fit(x[train], case.label[train])
                    held_out[np.ix_(test, model.classes_)] = model.predict_proba(x[test])
            by_pixel = get_label_quality_scores(case.label, held_out)
            by_feature = np.bincount(case.feature, by_pixel) / np.bincount(case.feature)
            pixels = np.arange(len(x))
            results[f"{model_name} {fold_name} pixel"] = {
                "ap": measures.average_precision(case, by_pixel),
                "found": measures.found(case, (pixels == i for i in np.argsort(by_pixel))),
            }
            smooth = neighbours @ by_pixel / (neighbours @ np.ones(len(x)))
            results[f"{model_name} {fold_name} patch"] = {
                "ap": measures.average_precision(case, smooth),
                "found": measures.found(case, _patches(neighbours, smooth)),
            }
            results[f"{model_name} {fold_name} polygon"] = {
                "ap": measures.average_precision(case, by_feature[case.feature]),
                "found": measures.found(case, (case.feature == f for f in np.argsort(by_feature))),
            }
    return results


def _neighbours(case: Case) -> sparse.csr_matrix:
    """Links each pixel to its 3 x 3 surroundings within the same feature."""
    tree = spatial.cKDTree(np.c_[case.row, case.col, 10 * case.feature])
    pairs = tree.sparse_distance_matrix(tree, 1.5, output_type="ndarray")
    return sparse.csr_matrix((np.ones(len(pairs)), (pairs["i"], pairs["j"])))


def _patches(neighbours: sparse.csr_matrix, quality: np.ndarray) -> Iterator[np.ndarray]:
    """Connected runs of low quality, the one with the most doubt in total first."""
    low = quality < 0.4
    patch = np.full(len(low), -1)
    count, patch[low] = sparse.csgraph.connected_components(neighbours[low][:, low])
    doubt = np.bincount(patch[low], 1 - quality[low], count)
    return (patch == number for number in np.argsort(-doubt))
