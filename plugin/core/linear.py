"""One-versus-all linear classifiers, fitted by scikit-learn and kept as plain arrays."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .choices import Learner
from .progress import SILENT, Progress
from .scikit import require_scikit_learn
from .threads import in_threads

_MOST_NEWTON_COLUMNS = 256  # a Newton step costs the square of the columns
_LARGEST_LOGIT = 60.0  # keeps exp within float32


@dataclass(frozen=True)
class Hyperplanes:
    """One for each class. Tables are (classes, pixels), which makes sums over classes quick."""

    theta: np.ndarray  # (classes, columns)
    intercept: np.ndarray  # (classes, 1)
    sigmoid: np.ndarray  # (2, classes, 1): slope and offset from a decision value to a logit

    def decisions(self, x: np.ndarray) -> np.ndarray:
        values = self.theta.astype(x.dtype) @ x.T
        values += self.intercept.astype(x.dtype)
        return values

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        """Each class's probability against the rest, scaled to sum to 1."""
        slope, offset = self.sigmoid.astype(decisions.dtype)
        against = decisions * -slope - offset
        np.exp(np.clip(against, -_LARGEST_LOGIT, _LARGEST_LOGIT, out=against), out=against)
        against += 1
        chance = np.reciprocal(against, out=against)
        chance /= chance.sum(axis=0)
        return chance


def fit_hyperplanes(
    x: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray | None = None,
    *,
    learner: Learner = Learner.LOGISTIC,
    c: float = 1.0,
    start: Hyperplanes | None = None,
    progress: Progress = SILENT,
) -> Hyperplanes:
    """`x` is standardised and every class number occurs in `label`. `start` only makes a logistic fit quicker."""
    require_scikit_learn()
    from sklearn import config_context
    from sklearn.svm import LinearSVC

    x = np.asarray(x, np.float64, order="C" if learner is Learner.SVM else "F")

    def fit_class(index: int) -> np.ndarray:
        member = (label == index).astype(np.int8)
        with config_context(assume_finite=True):
            if learner is Learner.SVM:
                model = LinearSVC(C=c, dual=False, tol=1e-3).fit(x, member, weight)
                sigmoid = _logistic(1, 1.0).fit(model.decision_function(x)[:, None], member, weight)
                return np.r_[model.coef_[0], model.intercept_, sigmoid.coef_[0], sigmoid.intercept_]
            model = _logistic(x.shape[1], c)
            if start is not None:
                model.coef_, model.intercept_ = start.theta[[index]], start.intercept[index]
            model.fit(x, member, weight)
            return np.r_[model.coef_[0], model.intercept_, 1.0, 0.0]

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")  # stopping early is harmless here, as in the paper
        fitted = np.array(list(in_threads(fit_class, range(label.max() + 1), progress)))
    return Hyperplanes(fitted[:, :-3], fitted[:, -3:-2], fitted[:, -2:].T[:, :, None])


def _logistic(columns: int, c: float) -> Any:
    from sklearn.linear_model import LogisticRegression

    solver = "newton-cholesky" if columns <= _MOST_NEWTON_COLUMNS else "lbfgs"
    return LogisticRegression(C=c, solver=solver, warm_start=True)
