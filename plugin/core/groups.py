"""Rows grouped by a small non-negative integer, such as a class or a feature number."""

from __future__ import annotations

import numpy as np


def number_by_appearance(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """New numbers from 0 in order of first appearance, and the old number of each new one."""
    first = np.full(group.max(initial=-1) + 1, len(group))
    first[group[::-1]] = np.arange(len(group))[::-1]
    old = np.argsort(first, kind="stable")[: np.count_nonzero(first < len(group))]
    new = np.zeros(len(first), np.int32)
    new[old] = np.arange(len(old))
    return new[group], old


def members(group: np.ndarray, count: int = 0) -> list[np.ndarray]:
    """The row indices of each group, in row order; at least `count` groups."""
    ends = np.cumsum(np.bincount(group, minlength=count))
    return np.split(np.argsort(group, kind="stable"), ends[:-1]) if len(ends) else []


def means(group: np.ndarray, values: np.ndarray, count: int = 0) -> np.ndarray:
    """Each group's mean, leaving out NaN; NaN for a group with no value."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(group, np.where(known, values, 0), count) / np.bincount(group, known, count)


def at_most(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """A random `most` of the rows, in row order, or all of them where there are no more."""
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def stratified(group: np.ndarray, most_each: int, rng: np.random.Generator) -> np.ndarray:
    """Row indices, with at most `most_each` from each group."""
    return np.sort(np.concatenate([at_most(rows, most_each, rng) for rows in members(group)]))
