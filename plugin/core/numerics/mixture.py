"""Gaussian mixtures by EM, with several values of k fitted at once.

Each pixel is expanded once into its moments (1, x, and the products x_i x_j). A component's log density is linear
in those, so the E-step and the M-step of every component of every mixture are one matrix product each.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import log, pi
from typing import NamedTuple

import numpy as np

from ..enums import Covariance
from ..progress import SILENT, Progress
from .linalg import product

RIDGE = 1e-3  # added to each variance; the columns are expected to have a variance near 1
_CATCH_UP_STEPS = 3  # a mixture is given up if it would still trail after so many more steps like its last
_LOG_2_PI = log(2 * pi)
_LOWEST_LOG = -50.0  # smaller responsibilities would be denormal in float32, which is very slow


@dataclass(frozen=True)
class Moments:
    """The expansion for a table with this many columns."""

    columns: int
    covariance: Covariance = Covariance.FULL

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        if self.covariance is Covariance.DIAGONAL:
            return np.arange(self.columns), np.arange(self.columns)
        left, right = np.triu_indices(self.columns)
        return left, right

    def __len__(self) -> int:
        return 1 + self.columns + len(self.pairs[0])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(pixels, columns) -> (moments, pixels)"""
        expanded = np.empty((len(self), len(x)), x.dtype)
        expanded[0] = 1
        linear = expanded[1 : 1 + self.columns]
        linear[:] = x.T
        start = 1 + self.columns
        for index, count in enumerate(np.bincount(self.pairs[0])):
            np.multiply(linear[index], linear[index : index + count], out=expanded[start : start + count])
            start += count
        return expanded

    def coefficients(self, sums: np.ndarray, total: np.ndarray) -> np.ndarray:
        """The M-step: from each component's summed moments, the coefficients of log(weight * density).

        The mean of (1, x)(1, x)' has the determinant of the covariance, and its inverse holds all the coefficients.
        """
        layout, size = self._layout, sums[:, 0] + 1e-10
        matrix = (sums / size[:, None])[:, layout.moment_at]
        matrix[:, 0, 0] = 1
        if self.covariance is Covariance.DIAGONAL:
            matrix = np.where(layout.moment_at < 0, matrix[:, :, :1] * matrix[:, :1], matrix)
        inverse, half_log_determinant = _invert(matrix + layout.ridge)
        coefficients = inverse[:, layout.left, layout.right] * layout.factor
        coefficients[:, 0] += np.log(size / total) - half_log_determinant + (1 - self.columns * _LOG_2_PI) / 2
        return coefficients

    @cached_property
    def _layout(self) -> _Layout:
        side = 1 + self.columns
        left, right = np.r_[np.zeros(side, int), 1 + self.pairs[0]], np.r_[np.arange(side), 1 + self.pairs[1]]
        moment_at = np.full((side, side), -1)
        moment_at[left, right] = moment_at[right, left] = np.arange(len(left))
        ridge = np.diag(np.r_[0, np.full(self.columns, RIDGE)])
        return _Layout(left, right, moment_at, np.where(left == right, -0.5, -1.0), ridge)


class _Layout(NamedTuple):
    """How the moments lie in the matrix (1, x)(1, x)'."""

    left: np.ndarray  # each moment's row
    right: np.ndarray  # and column
    moment_at: np.ndarray  # -1 for a product that a diagonal covariance lacks
    factor: np.ndarray  # from an entry of the inverse to that moment's coefficient
    ridge: np.ndarray


@dataclass(frozen=True)
class Mixture:
    coefficients: np.ndarray  # (components, moments)
    bic: float

    def __len__(self) -> int:
        return len(self.coefficients)

    def responsibilities(self, expanded: np.ndarray) -> np.ndarray:
        """P(component | pixel), as (components, pixels)."""
        return Stacked.of([self]).responsibilities(expanded)


@dataclass(frozen=True)
class Stacked:
    """Several mixtures, one below another, so that one product serves all. Those of one size are best kept together."""

    coefficients: np.ndarray  # (components of all, moments)
    sizes: list[int]

    @classmethod
    def of(cls, mixtures: Sequence[Mixture]) -> Stacked:
        return cls(np.concatenate([each.coefficients for each in mixtures]), [len(each) for each in mixtures])

    def responsibilities(self, expanded: np.ndarray) -> np.ndarray:
        """(components of all, pixels)"""
        log_joint = product(self.coefficients.astype(expanded.dtype), expanded)
        for alike in _by_size(log_joint, self.sizes):
            _normalise(alike)
        return log_joint


class Problem(NamedTuple):
    """A table of pixels, and the mixtures to fit to it."""

    expanded: np.ndarray
    weight: np.ndarray
    starts: Sequence[np.ndarray]  # each a (components, pixels) table of first responsibilities
    pixels: int | None = None  # where the table is a sample of more, BIC is estimated for all of them
    # Groups of starts, numbered from 0, of which only the lowest BIC is wanted. One that trails stops early.
    rivals: np.ndarray | None = None


def fit_mixtures(
    moments: Moments,
    problems: Sequence[Problem],
    *,
    tolerance: float = 1e-3,
    max_steps: int = 100,
    progress: Progress = SILENT,
) -> list[list[Mixture]]:
    """For each problem, one mixture for each start. Small problems share their steps, which leaves less to Python."""
    dtype, counts = problems[0].expanded.dtype, [len(each.weight) for each in problems]
    starts = [start for each in problems for start in each.starts]
    ends = np.cumsum([len(each.starts) for each in problems])
    firsts = np.r_[0, ends[:-1]]
    own_rivals = [np.arange(len(each.starts)) if each.rivals is None else each.rivals for each in problems]
    running = np.argsort([len(start) for start in starts], kind="stable")
    rivals = np.concatenate([own + first for own, first in zip(own_rivals, firsts)])[running]
    sizes, problem = np.array([len(starts[index]) for index in running]), np.searchsorted(ends, running, side="right")
    pixels = np.array([each.pixels or count for each, count in zip(problems, counts)])[problem]
    weights = _padded([each.weight[None] / each.weight.mean() for each in problems], dtype)
    shares = _padded([starts[index] for index in running], dtype)
    penalty, totals = (sizes * len(moments) - 1) * np.log(pixels), np.array(counts)
    last, lowest = np.full(len(starts), -np.inf), np.full(len(starts), np.inf)
    fitted: dict[int, Mixture] = {}
    for step in range(1, max_steps + 1):
        progress.stop_if_cancelled()
        owner, sums = np.repeat(problem, sizes), np.empty((len(shares), len(moments)))
        active = [(n, np.flatnonzero(owner == n) if len(problems) > 1 else slice(None)) for n in set(problem.tolist())]
        for n, rows in active:
            sums[rows] = product(problems[n].expanded, (shares[rows, : counts[n]] * weights[n, : counts[n]]).T).T
        coefficients = moments.coefficients(sums, totals[owner]).astype(dtype)
        for n, rows in active:
            shares[rows, : counts[n]] = product(coefficients[rows], problems[n].expanded)
        logs = np.concatenate(
            [peak + np.log(total) for peak, total in map(_normalise, _by_size(shares, sizes.tolist()))]
        )
        likelihood = np.einsum("mp,mp->m", logs, weights[problem]) / totals[problem]
        gain, last, bic = np.abs(likelihood - last), likelihood, penalty - 2 * pixels * likelihood
        np.minimum.at(lowest, rivals, bic)
        settled = (
            (gain < tolerance) | (bic - lowest[rivals] > 2 * pixels * _CATCH_UP_STEPS * gain) | (step == max_steps)
        )
        if not settled.any():
            continue
        for index, end in zip(np.flatnonzero(settled), np.cumsum(sizes)[settled]):
            fitted[running[index]] = Mixture(coefficients[end - sizes[index] : end].copy(), float(bic[index]))
        if settled.all():
            break
        shares = shares[np.repeat(~settled, sizes)]
        running, rivals, sizes, problem, pixels, penalty, last = (
            each[~settled] for each in (running, rivals, sizes, problem, pixels, penalty, last)
        )
    return [[fitted[index] for index in range(first, end)] for first, end in zip(firsts, ends)]


def _padded(tables: Sequence[np.ndarray], dtype: np.dtype) -> np.ndarray:
    """One below another, with zeros after those that have fewer columns."""
    stacked, row = np.zeros((sum(map(len, tables)), max(table.shape[1] for table in tables)), dtype), 0
    for table in tables:
        stacked[row : row + len(table), : table.shape[1]] = table
        row += len(table)
    return stacked


def _invert(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of each matrix of moments, and half of its log determinant."""
    try:
        root = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:  # rounding, in a tight cluster far from the origin
        of_means = matrix[:, 1:, :1] * matrix[:, :1, 1:]
        variance, axes = np.linalg.eigh(matrix[:, 1:, 1:] - of_means)
        variance = np.maximum(variance, RIDGE)
        matrix[:, 1:, 1:] = (axes * variance[:, None]) @ axes.transpose(0, 2, 1) + of_means
        return np.linalg.inv(matrix), np.log(variance).sum(axis=1) / 2
    return np.linalg.inv(matrix), np.log(root.diagonal(0, 1, 2)).sum(axis=1)


def _by_size(table: np.ndarray, sizes: list[int]) -> Iterator[np.ndarray]:
    """(mixtures, components, pixels) views of a stacked table, one for each run of mixtures of one size."""
    end = 0
    for size, run in groupby(sizes):
        start, end = end, end + size * len(list(run))
        yield table[start:end].reshape(-1, size, table.shape[1])


def _normalise(log_joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn log densities into responsibilities in place. A pixel's likelihood is exp(peak) * total."""
    peak = log_joint.max(axis=1)
    log_joint -= peak[:, None]
    np.exp(np.maximum(log_joint, _LOWEST_LOG, out=log_joint), out=log_joint)
    total = log_joint.sum(axis=1)
    log_joint /= total[:, None]
    return peak, total


def k_means_starts(
    x: np.ndarray, weight: np.ndarray, ks: Sequence[int], rng: np.random.Generator, draws: int = 1, steps: int = 15
) -> list[np.ndarray]:
    """One-hot (k, pixels) tables from k-means, seeded as in k-means++: `draws` for the first k, then for the next."""
    columns = np.vstack([np.ones(len(x), x.dtype), x.T])
    weighted = (columns * weight).astype(x.dtype).T
    seeds = _seeds(columns, weight, max(ks), draws, rng)
    starts: list[np.ndarray] = []
    for k in ks:
        centres = seeds[:, :k].reshape(draws * k, -1)
        for _ in range(steps):
            nearness = _nearness(centres, columns).reshape(draws, k, -1)
            member = (nearness == nearness.max(axis=1, keepdims=True)).astype(x.dtype)
            sums = product(member.reshape(draws * k, -1), weighted)
            centres = sums[:, 1:] / np.maximum(sums[:, :1], 1e-10)
        starts.extend(member / member.sum(axis=1, keepdims=True))
    return starts


def _seeds(columns: np.ndarray, weight: np.ndarray, count: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """(draws, count, bands) pixels, each the likelier the further it lies from those before it."""
    x = columns[1:].T
    seeds, length = np.empty((draws, count, x.shape[1]), x.dtype), np.square(columns[1:]).sum(axis=0)
    distance = np.ones((draws, len(x)))
    for index in range(count):
        chance = np.cumsum(weight * distance, axis=1)
        seeds[:, index] = x[(chance < rng.random((draws, 1)) * chance[:, -1:]).sum(axis=1)]
        to_seed = np.maximum(length - 2 * _nearness(seeds[:, index], columns), 0)
        distance = np.minimum(distance, to_seed) if index else to_seed
    return seeds


def _nearness(centres: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(centres, pixels): half of the pixel's squared length less its squared distance."""
    return product(np.column_stack([-np.square(centres).sum(axis=1) / 2, centres]), columns)
