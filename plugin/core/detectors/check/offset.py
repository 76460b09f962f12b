"""Whether the labels as a whole lie beside the ground that they describe, as after a wrong datum."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product as every

import numpy as np

from ...imagery import Imagery, read_around
from ...neighbourhood import Neighbourhood, tiles
from ...numerics.groups import (
    at_most,
)
from ...numerics.linalg import (
    group_sums,
    own,
    product,
    softmax,
    with_floor,
)
from ...progress import Progress
from ...samples import Samples, place

Move = tuple[int, int]  # rows and columns

REACH = 24  # pixels; a longer move is not looked for
_MARGIN, _MAX_SCENES = 32, 8
_PIXELS, _TILES, _COMPONENTS = 12_000, 8, 16
_PART = 10  # the side of the squares that must agree
_MIN_T, _MIN_T_OF_A_MAP = (4.0, 4.5), (1.2, 3.6)  # of the gain, and of the peak
_MIN_PARTS = 10  # that the move makes a difference to, so that one mistake cannot call for it
_MIN_GAIN = 0.02  # of the labels' disagreement with the imagery


def offsets(
    samples: Samples, neighbourhood: Neighbourhood | None, rng: np.random.Generator, progress: Progress
) -> dict[int, Move]:
    """For each of the first few scenes that hold two classes."""
    found = {}
    for scene, stage in progress.split(np.flatnonzero(np.bincount(samples.scene))[:_MAX_SCENES].tolist()):
        own_samples = samples.only(samples.scene == scene)
        if neighbourhood and samples.imagery and np.ptp(own_samples.label):
            found[scene] = _offset(own_samples, neighbourhood, samples.imagery, rng, stage)
    return found


def common_move(moves: Sequence[Move]) -> Move:
    """That of the first, if every scene calls for about the same. Otherwise no move of the layer would help."""
    return moves[0] if moves and all(any(each) for each in moves) and np.ptp(moves, axis=0).max() <= 1 else (0, 0)


def _offset(
    samples: Samples, neighbourhood: Neighbourhood, imagery: Imagery, rng: np.random.Generator, progress: Progress
) -> Move:
    """The move that would bring the labels on to one scene, or (0, 0) where its parts agree on none."""
    trial = _Trial(samples, neighbourhood, imagery, rng, progress.part(0, 0.8))
    tried = {move: trial.separation(move) for move in progress.part(0.8, 1).over(_around((0, 0), 2, 4))}
    while True:  # uphill only: where the imagery shows little, some far move always fits by chance
        best = max(tried, key=tried.__getitem__)
        untried = [move for move in _around(best, 1, 2) if move not in tried and max(map(abs, move)) <= REACH]
        if not untried:
            break
        tried.update({move: trial.separation(move) for move in untried})
    # Along parallel beds any move fits, so take the shortest that gains nearly as much.
    enough = tried[best] - 0.05 * (tried[best] - tried[0, 0])
    best = min((move for move in tried if tried[move] >= enough), key=lambda move: np.hypot(*move))
    return best if best != (0, 0) and trial.agrees_on(best) else (0, 0)


def _around(centre: Move, step: int, far: int) -> list[Move]:
    steps = sorted(range(-far, far + 1, step), key=abs)  # so that a tie goes to the shortest
    return [(centre[0] + down, centre[1] + across) for down, across in every(steps, steps)]


class _Trial:
    """A sample of the labelled pixels, with the imagery as far around them as a move can reach."""

    def __init__(
        self,
        samples: Samples,
        neighbourhood: Neighbourhood,
        imagery: Imagery,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        rows = at_most(np.arange(len(samples)), 20 * _PIXELS, rng)
        found = [rows[each] for each in tiles(samples.scene[rows], samples.row[rows], samples.col[rows])]
        found = [found[each] for each in at_most(np.arange(len(found)), _TILES, rng)]
        labelled = sum(map(len, found)) * len(samples) / len(rows)
        share = _PIXELS / sum(map(len, found))
        found = [at_most(each, int(len(each) * share) + 1, rng) for each in found]
        windows, places, widths, start, area = [], [], [], 0, 1
        for rows in progress.over(found):
            window, row, col = read_around(
                imagery, samples.scene[rows[0]], samples.row[rows], samples.col[rows], _MARGIN
            )
            windows.append(neighbourhood.components(window)[:_COMPONENTS].reshape(-1, window[0].size).T)
            places.append(start + row * window.shape[2] + col)
            widths.append(np.full(len(rows), window.shape[2]))
            start += window[0].size
            area += np.isfinite(window[0, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]).sum()
        self._cover = labelled / area
        rows, values = np.concatenate(found), np.ascontiguousarray(np.vstack(windows))
        self._valid, self._values = np.isfinite(values[:, 0]), np.nan_to_num(values)
        self._place, self._width = np.concatenate(places), np.concatenate(widths)
        self._label = np.unique(samples.label[rows], return_inverse=True)[1]
        self._part = np.unique(place(samples.row[rows] // _PART, samples.col[rows] // _PART), return_inverse=True)[1]

    def separation(self, move: Move) -> float:
        """The log determinant of the total scatter, less that of the scatter within classes."""
        _, total, within = self._scatter(self._at(move))
        return float(np.linalg.slogdet(total)[1] - np.linalg.slogdet(within)[1])

    def agrees_on(self, move: Move) -> bool:
        """Whether, in many parts of the scene, the labels fit better after the move than before it or beyond it."""
        down, across = np.clip(2 * np.array(move), -_MARGIN, _MARGIN).tolist()
        before, after, further = (np.bincount(self._part, self._fit(each)) for each in ((0, 0), move, (down, across)))
        gain, peak = after - before, 2 * after - before - further
        if gain.sum() < _MIN_GAIN * (len(self._label) - before.sum()):
            return False
        if np.abs(gain).sum() ** 2 < _MIN_PARTS * (gain @ gain):
            return False
        # A map has contacts all around its units, so chance peaks are rare. Scattered labels can slide about.
        min_gain, min_peak = _MIN_T_OF_A_MAP if self._cover > 0.4 and max(map(abs, move)) > 1 else _MIN_T
        return _t(gain) >= min_gain and _t(peak) >= min_peak

    def _at(self, move: Move) -> np.ndarray:
        """A pixel that would move on to no data stays, so that all moves are scored on as many pixels."""
        there = self._place + move[0] * self._width + move[1]
        return self._values.take(np.where(self._valid[there], there, self._place), 0)

    def _scatter(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The classes' centres, and the total and within-class covariances."""
        count = np.bincount(self._label)
        centres = group_sums(self._label, points, len(count)) / count[:, None]
        squares, mean = product(points.T, points) / len(points), count @ centres / len(points)
        within = squares - (centres.T * count) @ centres / len(points)
        return centres, with_floor(squares - np.outer(mean, mean), 0.001), with_floor(within, 0.001)

    def _fit(self, move: Move) -> np.ndarray:
        """The probability of each pixel's label, by a linear discriminant."""
        points = self._at(move)
        centres, _, within = self._scatter(points)
        slopes = np.linalg.solve(within, centres.T)
        scores = points @ slopes - (centres.T * slopes).sum(axis=0) / 2 + np.log(np.bincount(self._label))
        return own(softmax(scores), self._label)


def _t(gains: np.ndarray) -> float:
    """Their sum, in units of what it would be if their signs were chance."""
    return float(gains.sum() / np.sqrt(gains @ gains + 1e-9))
