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
    keys = group.astype(np.uint16, copy=False) if len(ends) <= 1 << 16 else group  # numpy sorts these in linear time
    return np.split(np.argsort(keys, kind="stable"), ends[:-1]) if len(ends) else []


def means(group: np.ndarray, values: np.ndarray, count: int = 0) -> np.ndarray:
    """Each group's mean, leaving out NaN; NaN for a group with no value."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(group, np.where(known, values, 0), count) / np.bincount(group, known, count)


def quantiles(group: np.ndarray, values: np.ndarray, share: float) -> np.ndarray:
    """For each group, the value that this share of its rows lie below. No group may be empty."""
    size = np.bincount(group)
    return values[np.lexsort((values, group))[np.cumsum(size) - size + (share * size).astype(int)]]


def at_most(rows: np.ndarray, maximum: int, rng: np.random.Generator) -> np.ndarray:
    """A random `maximum` of the rows, in row order, or all of them where there are no more."""
    return rows if len(rows) <= maximum else np.sort(rng.choice(rows, maximum, replace=False))


def stratified(group: np.ndarray, max_each: int, rng: np.random.Generator) -> np.ndarray:
    """Row indices, with at most `max_each` from each group."""
    return np.sort(np.concatenate([at_most(rows, max_each, rng) for rows in members(group)]))


def weighted_sample(group: np.ndarray, max_each: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A stratified sample, and weights that give each group its full size again."""
    rows = stratified(group, max_each, rng)
    sizes = np.bincount(group)
    return rows, np.maximum(sizes / max_each, 1.0)[group[rows]]


def largest(values: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """The `count` of `rows` with the largest values, the largest first. Ties go in row order."""
    if len(rows) > count:
        candidates = values[rows]
        rows = rows[candidates >= np.partition(candidates, -count)[-count]]
    return rows[np.argsort(-values[rows], kind="stable")[:count]]


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`arange(start, start + count)` for each pair, joined."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """A mask of the rows that differ from the row before in any column."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def in_longer_runs(starts: np.ndarray) -> np.ndarray:
    """From `run_starts`, a mask of the rows whose run has more than one row."""
    return ~(starts & np.r_[starts[1:], True])


def places_in_group(group: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows are of its group."""
    order = np.argsort(group, kind="stable")
    places = np.empty(len(group), int)
    places[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return places


def one_each(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each group, the value of its last row; 0 for a group that has none."""
    picked = np.zeros(group.max() + 1, values.dtype)
    picked[group] = values
    return picked


def look_up(ascending: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An index into `ascending` for each wanted value, and a mask of those that are really there."""
    index = np.minimum(np.searchsorted(ascending, wanted), len(ascending) - 1)
    return index, ascending[index] == wanted


def rows_of(ascending: np.ndarray, number: int) -> slice:
    """Those of one group, where the rows are sorted by group."""
    return slice(*np.searchsorted(ascending, [number, number + 1]))
