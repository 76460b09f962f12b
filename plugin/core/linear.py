"""One-versus-all linear classifiers, fitted by scikit-learn and kept as plain arrays."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .choices import Learner
from .progress import SILENT, Progress
from .scikit import require_scikit_learn
from .threads import in_threads, one_blas_thread

_MOST_NEWTON_COLUMNS = 256  # a Newton step costs the square of the columns
_LARGEST_LOGIT = 60.0  # keeps exp within float32
_SETTLED_GAIN = 0.5  # in log likelihood; after a step this small, the next would be far smaller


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
        chance = _sigmoid(decisions * slope + offset)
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
    if start is not None and learner is Learner.LOGISTIC and x.shape[1] <= _MOST_NEWTON_COLUMNS:
        nudged = _nudged(start, x, label, weight, c, progress)
        if nudged is not None:
            return nudged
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


def _nudged(
    start: Hyperplanes, x: np.ndarray, label: np.ndarray, weight: np.ndarray | None, c: float, progress: Progress
) -> Hyperplanes | None:
    """A round of corrections moves a logistic fit so little that a Newton step or two reach the new optimum.

    That takes less time than scikit-learn spends on checking its input. None if the fit has moved too far.
    """
    columns = np.ones((x.shape[1] + 1, len(x)), np.float32)
    columns[:-1] = x.T
    weights = np.float32(c) if weight is None else (c * weight).astype(np.float32)
    penalty = np.r_[np.ones(x.shape[1]), 1e-6]  # the intercept goes free
    planes = np.hstack([start.theta, start.intercept])
    with one_blas_thread():
        for index, plane in enumerate(planes):
            last_gain = np.inf
            while last_gain > _SETTLED_GAIN:
                progress.stop_if_cancelled()
                chance = _sigmoid(plane.astype(np.float32) @ columns)
                gradient = columns @ (weights * (chance - (label == index))) + penalty * plane
                curvature = (columns * (weights * chance * (1 - chance))) @ columns.T + np.diag(penalty)
                step = np.linalg.solve(curvature, gradient)
                if not abs(step @ gradient) < last_gain / 2:
                    return None
                plane -= step
                last_gain = abs(step @ gradient)
    return replace(start, theta=planes[:, :-1], intercept=planes[:, -1:])


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    """In place."""
    np.exp(np.clip(np.negative(logits, out=logits), -_LARGEST_LOGIT, _LARGEST_LOGIT, out=logits), out=logits)
    logits += 1
    return np.reciprocal(logits, out=logits)


def _logistic(columns: int, c: float) -> Any:
    from sklearn.linear_model import LogisticRegression

    solver = "newton-cholesky" if columns <= _MOST_NEWTON_COLUMNS else "lbfgs"
    return LogisticRegression(C=c, solver=solver, warm_start=True)
