"""Extremely randomised trees on a pixel's spectrum and on its neighbourhood, mixed with the local prior."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import SecondOpinionError
from ..imagery import Imagery, NativeGrids, NativeImagery, read_around
from ..neighbourhood import MARGIN, SCALES, Neighbourhood, tiles
from ..numerics.threads import in_threads
from ..progress import Progress
from ..reduced_imagery import ReducedImagery
from ..samples import Samples
from .classifier import Training, TrainingSet
from .forest import Forest
from .local_prior import LocalPrior

MAX_BANDS = 40  # that the trees see as they are, beside the components
_MANY_BANDS = 48  # a margin reaches into the next blocks of a file, which are then too slow to unpack again
_TREE_PIXELS = 12_000
_MIN_CLASS_PIXELS = 300  # in a tree, however many classes there are
_MAX_MIN_LEAF = 6  # pixels; less where a class has few
_FLOOR = 0.005  # of a class's vote, so that the prior acts on every class
_TREES_PER_STEP = 12  # a multiple of every number of turns
MAJORITY = 0.5  # of the trees that see the pixel alone
_SOME_VOTES = 0.25  # for a distinct class; all the trees then vote
_DECIDED = 2.2  # the lead of the mean vote, times the root of the number of trees, at which more trees change nothing


class Hyperparameters(NamedTuple):
    """What the spatial hold-out chooses."""

    turns: tuple[int, ...]  # the trees take these scales in turn: 0 is the pixel alone, and 1 is the first of SCALES
    prior: float  # the power of the local prior
    distinct: tuple[int, ...] = ()  # the samples' classes that a pixel's own spectrum settles, whatever lies around it

    @property
    def scales(self) -> tuple[float, ...]:
        """In pixels."""
        return SCALES[: max(self.turns)]


class Components(ReducedImagery):
    """An image that is already projected on the neighbourhood's components."""


@dataclass(frozen=True)
class Features:
    """A pixel's components and some of its bands, then its neighbourhood at each scale."""

    neighbourhood: Neighbourhood
    bands: np.ndarray
    grids: NativeGrids | None  # the scales count native pixels
    imagery: Imagery  # that of the samples; `Components` where the bands are many

    @classmethod
    def fit(cls, samples: Samples, band_importance: np.ndarray) -> Features:
        """Of many bands, it takes the most important one in each stretch of the spectrum."""
        imagery, grids = samples.imagery, samples.native_grids
        if imagery is None:
            raise SecondOpinionError("The spatial forest needs the image. For a table, choose forest, svm or logistic.")
        if grids:
            row, col = grids.native(samples.scene, samples.row, samples.col)
            samples = replace(samples, row=row, col=col)
        neighbourhood = Neighbourhood.fit(samples, NativeImagery(imagery, grids) if grids else imagery)
        stretches = np.array_split(np.arange(len(band_importance)), min(len(band_importance), MAX_BANDS))
        bands = np.array([each[band_importance[each].argmax()] for each in stretches])
        if len(band_importance) >= _MANY_BANDS:
            imagery = Components(imagery, neighbourhood.projection)
        return cls(neighbourhood, bands, grids, imagery)

    @property
    def widths(self) -> list[int]:
        """The trees of each scale see this many of the first columns."""
        own = self.neighbourhood.axes.shape[1] + len(self.bands)
        return [own, *(own + block.stop for block in self.neighbourhood.blocks[1::2])]

    def margin(self, scene: int) -> int:
        """How far around a pixel the image is read."""
        if not self.grids:
            return MARGIN
        native_size = np.abs(np.linalg.inv(self.grids.transform[scene, :, :2])).sum(axis=1).max()
        return int((MARGIN + 1) * native_size) + 2

    def of_samples(self, samples: Samples, progress: Progress) -> np.ndarray:
        """(pixels, columns)"""
        table = np.empty((len(samples), self.widths[-1]), np.float32)

        def fill(rows: np.ndarray) -> None:
            where = int(samples.scene[rows[0]]), samples.row[rows], samples.col[rows]
            table[rows] = self.in_tile(samples.spectra[rows], self.imagery, *where)

        list(in_threads(fill, list(tiles(samples.scene, samples.row, samples.col)), progress))
        return table

    def in_tile(
        self, spectra: np.ndarray, imagery: Imagery | None, scene: int, row: np.ndarray, col: np.ndarray
    ) -> np.ndarray:
        """(pixels, columns) for pixels that lie close together. Without imagery, only the pixel's own columns."""
        columns = [self.neighbourhood.projection(spectra), spectra[:, self.bands]]
        if imagery:
            neighbourhood, count = self.neighbourhood, self.neighbourhood.axes.shape[1]
            if isinstance(imagery, Components):
                neighbourhood = Neighbourhood(np.zeros(count, np.float32), np.eye(count, dtype=np.float32))
            if self.grids:
                imagery, (row, col) = NativeImagery(imagery, self.grids), self.grids.native(scene, row, col)
            columns.append(neighbourhood.in_window(*read_around(imagery, scene, row, col, MARGIN)))
        return np.ascontiguousarray(np.hstack(columns), np.float32)


def grow(
    table: np.ndarray,
    chosen: TrainingSet,
    given_weight: np.ndarray,
    widths: Sequence[int],
    training: Training,
    progress: Progress,
) -> Forest:
    """One tree for each of `widths`, on that many of the first columns. The arrays hold the pixels of `chosen`.

    A deep tree gives every label its own leaves, whatever its weight. So a light label is also left out of most trees.
    """
    from sklearn.tree import ExtraTreeClassifier

    sizes = np.bincount(chosen.label)
    chance = np.minimum(max(_TREE_PIXELS / len(sizes), _MIN_CLASS_PIXELS) / sizes, 1)[chosen.label]
    chance *= np.minimum(given_weight / np.quantile(given_weight, 0.75), 1)
    chance[np.lexsort((chance, chosen.label))[np.cumsum(sizes) - 1]] = 1  # every tree knows every class
    leaf = int(np.clip(sizes.min() // 6, 1, _MAX_MIN_LEAF))

    def one(index: int) -> Any:
        rng = np.random.default_rng([training.seed, index])
        rows = np.flatnonzero(rng.random(len(chance)) < chance)
        tree = ExtraTreeClassifier(
            max_depth=training.depth or None,
            min_samples_leaf=leaf,
            max_features="sqrt",
            random_state=rng.integers(2**31),
        )
        x = np.asfortranarray(table[rows, : widths[index]])
        return tree.fit(x, chosen.label[rows], chosen.weight[rows] / chance[rows], check_input=False).tree_

    return Forest.of(list(in_threads(one, range(len(widths)), progress)))


def blended(votes: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
    """(pixels, classes) probabilities, from the trees' mean votes and the local prior to its power."""
    product = (votes + np.float32(_FLOOR)) * prior
    return product / np.einsum("pc->p", product)[:, None]


def overruled(shares: np.ndarray, own_votes: np.ndarray, distinct: np.ndarray, level: float = MAJORITY) -> np.ndarray:
    """The pixels whose own spectrum has over `level` of the votes for a `distinct` column that loses in `shares`."""
    rows, which = np.nonzero(own_votes[:, distinct] > level)
    return rows[shares[rows].argmax(axis=1) != distinct[which]]


@dataclass(frozen=True)
class SpatialForest:
    classes: tuple[str, ...]
    features: Features
    blend: Hyperparameters
    forest: Forest
    prior: LocalPrior
    distinct: np.ndarray  # indices into `classes`

    def margin(self, scene: int) -> int:
        return self.features.margin(scene) if self.blend.scales else 0

    def probabilities(
        self, spectra: np.ndarray, imagery: Imagery, scene: int, row: np.ndarray, col: np.ndarray
    ) -> np.ndarray:
        """(pixels, classes) for pixels that lie close together. Each is the same whichever others are asked with it."""
        x = self.features.in_tile(spectra, imagery if self.blend.scales else None, scene, row, col)
        return self.of_features(x, scene, row, col)

    def of_features(self, x: np.ndarray, scene: int, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        prior = self.prior.in_tile(scene, row, col) ** np.float32(self.blend.prior) if self.blend.prior else None
        found, rows = np.empty((len(x), len(self.classes)), np.float32), np.arange(len(x))
        own, others, turns = np.zeros_like(found), np.zeros_like(found), self.blend.turns
        for trees in self._steps():
            for turn, scale in enumerate(turns):
                self.forest.add_votes(x, others if scale else own, slice(trees.start + turn, trees.stop, len(turns)))
            shares = blended((own + others) / np.float32(trees.stop), 1 if prior is None else prior[rows])
            is_open = _lead(shares) < _DECIDED / trees.stop**0.5
            if len(self.distinct):
                alone = own / np.float32(max(len(range(turns.index(0), trees.stop, len(turns))), 1))
                is_open[overruled(shares, alone, self.distinct, _SOME_VOTES)] = True
                settled = overruled(shares, alone, self.distinct)
                shares[settled] = blended(alone[settled], 1)
            found[rows], undecided = shares, np.flatnonzero(is_open)
            if not len(undecided):
                break
            rows, x = rows[undecided], x.take(undecided, axis=0)
            own, others = own.take(undecided, axis=0), others.take(undecided, axis=0)
        return found

    def _steps(self) -> Iterator[slice]:
        start, count = 0, len(self.forest.trees)
        while start < count:
            end = min(start + _TREES_PER_STEP * (1 + start // (3 * _TREES_PER_STEP)), count)
            yield slice(start, end)
            start = end


def _lead(shares: np.ndarray) -> np.ndarray:
    """Of each row's largest value over its second. By column, since numpy is slow along short rows."""
    first, second = np.zeros((2, len(shares)), np.float32)
    for column in np.ascontiguousarray(shares.T):
        np.maximum(second, np.minimum(first, column), out=second)
        np.maximum(first, column, out=first)
    return first - second
