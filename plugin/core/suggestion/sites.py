"""The sites whose labels would teach a classifier most, each with its reason. docs/methods.md has the method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..enums import SiteKind
from ..errors import MAX_SITES, SecondOpinionError, require_whole_number
from ..messages import counted
from ..numerics.groups import members, one_each, places_in_group
from ..numerics.linalg import own, product, scatter_within, squared_distances, with_floor
from ..numerics.threads import one_blas_thread
from ..progress import SILENT, Progress
from ..samples import MAX_SIDE, Samples, place, row_and_col
from .candidates import REACH, Candidates, Describer, SceneWindow, draw_candidates

_CANDIDATES, _CANDIDATES_PER_SITE = 1500, 6
_REFERENCES, _REFERENCES_PER_CLASS = 600, 8
_BLOCK_WEIGHTS = (1.0, 0.7, 0.6, 1.3, 0.9)  # the pixel; then the means and the variances at each scale
_POSITION_WEIGHT = 0.6
_SHRINKAGE = 1.0  # of the scatter within classes, which two polygons a class cannot estimate well
_RIDGE = 0.1
_MIN_DOUBT = 0.02
_DOUBT_POWER = 1.2
_SHORTAGE_DOUBT, _UNLIKE_DOUBT = 0.1, 0.4  # at least, however clear the scores are
_CONFUSED_FACTOR = 1.5
_EVEN_SHARE = 0.4  # of the ground that looks like each class
_LEEWAY = 1.4  # in the log of a local variance
_SPACING = 0.75  # of that of a square grid of as many sites
_UNLIKE_FACTOR = 2.0
_FEW_LABELS = 5
_NOWHERE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Site:
    scene: int
    row: int
    col: int
    kind: SiteKind
    likely: str  # the class that the ground is most like
    second: str  # and the next
    labels: int  # how many polygons, lines and points the likely class has

    @property
    def reason(self) -> str:
        if self.kind is SiteKind.UNLIKE:
            return f"This ground is like nothing labelled yet. The nearest class is “{self.likely}”."
        if self.kind is SiteKind.CONFUSED:
            return f"This could be “{self.likely}” or “{self.second}”. The labels do not tell them apart here."
        if self.labels < _FEW_LABELS:
            return f"This looks like “{self.likely}”, which has only {counted(self.labels, 'label')}."
        return f"This looks like “{self.likely}”, which has few labels near here or on such ground."


def suggest_sites(
    samples: Samples,
    windows: Sequence[SceneWindow],
    count: int,
    *,
    taken: np.ndarray = _NOWHERE,
    skipped: np.ndarray = _NOWHERE,
    seed: int = 0,
    progress: Progress = SILENT,
) -> list[Site]:
    """The most useful first. There are fewer than `count` where the unlabelled ground has no room for more.

    Parameters
    ----------
    samples : the labels so far, with their imagery.
    windows : tile the ground to search. Of many, only some are read.
    taken : the places of further pixels that need no label.
    skipped : the places of earlier sites. New ones keep their distance from these, as from each other.
    """
    require_whole_number("count", count, 1)
    if count > MAX_SITES:
        raise SecondOpinionError(f"Ask for at most {MAX_SITES} sites. Label some, and then ask for more.")
    if samples.imagery is None:
        raise SecondOpinionError("Sites can be suggested only for labels on an image.")
    samples.require_two_classes()
    labels = label_counts(samples)
    rng = np.random.default_rng([seed, int(labels.sum())])  # so that each round reads other parts of a large scene
    with one_blas_thread():
        describer = Describer(samples, samples.imagery)
        taken = np.concatenate([place(samples.row, samples.col, samples.scene), taken])
        pool = max(_CANDIDATES, _CANDIDATES_PER_SITE * count)
        candidates = draw_candidates(describer, samples, windows, taken, pool, rng, progress.part(0.05, 0.7))
        if candidates is None:
            return []
        references = samples.only(_reference_rows(samples, rng))
        features = describer.of_samples(references, progress.part(0.7, 0.85))
        model = _Model(references, features, candidates, describer.blocks)
        # A class with far fewer labels than the others is easily overlooked, so it counts as doubtful and less covered.
        shortage = np.clip(np.median(labels) / 2 / np.maximum(labels, 1), 1, 4)[model.reasons.nearest]
        doubt = np.max([model.doubt, _SHORTAGE_DOUBT * (shortage - 1), _UNLIKE_DOUBT * model.reasons.unlike], axis=0)
        need = candidates.area * doubt
        fitness = doubt * candidates.room**2 * _evenness(candidates.features[:, describer.blocks[2]], model.likely)
        width = (2 * REACH + 1) * max(map(describer.step, np.unique(candidates.scene)))
        spacing = _Spacing(candidates, skipped, max(_SPACING * np.sqrt(candidates.area.sum() / count), width), width)
        chosen = _cover(model.likeness, model.covered / shortage, need, fitness, spacing, count, progress.part(0.9, 1))
    return [_site(index, candidates, model, samples.classes, labels) for index in chosen]


def label_counts(samples: Samples) -> np.ndarray:
    """The polygons, lines and points of each class."""
    return np.bincount(one_each(samples.feature, samples.label), minlength=len(samples.classes))


def _reference_rows(samples: Samples, rng: np.random.Generator) -> np.ndarray:
    """The classes take turns, and within each its labels do, so that a small one is never left out."""
    count = max(_REFERENCES, _REFERENCES_PER_CLASS * len(samples.classes))
    sizes = np.bincount(samples.feature)
    rows = np.flatnonzero(rng.random(len(samples), np.float32) * sizes[samples.feature] < count)
    rows = rng.permutation(rows)
    rows = rows[np.argsort(places_in_group(samples.feature[rows]), kind="stable")]
    return np.sort(rows[np.argsort(places_in_group(samples.label[rows]), kind="stable")[:count]])


class _Model:
    """What the labels say of the candidates. Its arrays have a row for each."""

    def __init__(self, references: Samples, features: np.ndarray, candidates: Candidates, blocks: list[slice]) -> None:
        label, count = references.label, len(references)
        features = np.vstack([features, candidates.features])
        features -= features.mean(axis=0)
        weighed = [
            features[:, each] * (weight / _spread(features[:, each])) for each, weight in zip(blocks, _BLOCK_WEIGHTS)
        ]
        points = _whitened(np.hstack(weighed), label)
        position = np.vstack([_position(references), _position(candidates)])
        position = (position - position[count:].mean(axis=0)) / max(_spread(position[count:, :2]), 1)
        position[:, 2] = np.r_[references.scene, candidates.scene]  # another scene is as far as this one is wide
        points = np.hstack([points, (_POSITION_WEIGHT * position).astype(np.float32)])
        self.likeness, to_references = _kernel(points[count:], points[count:]), _kernel(points, points[:count])
        self.covered = to_references[count:].max(axis=1)  # by the most similar label
        gram, targets = to_references[:count] + _RIDGE * np.eye(count), np.eye(len(references.classes))[label]
        scores = product(to_references[count:], linalg.solve(gram, targets, assume_a="pos").astype(np.float32))
        self.likely, shares = scores.argmax(axis=1), np.maximum(scores, 1e-12)
        self.doubt = (1 + _MIN_DOUBT - shares.max(axis=1) / shares.sum(axis=1)) ** _DOUBT_POWER
        self.reasons = _Reasons.of(_whitened(features[:, blocks[1]], label), references)


class _Reasons(NamedTuple):
    """From the ground itself and not its position, since the analyst compares it with the classes' spectra."""

    nearest: np.ndarray  # class
    second: np.ndarray
    confused: np.ndarray
    unlike: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, references: Samples) -> _Reasons:
        """`points` are the references and then the candidates."""
        count = len(references)
        distance = np.sqrt(np.abs(squared_distances(points, points[:count])))
        label_gap, class_gap = (
            np.median(np.where(group[:, None] == group, np.inf, distance[:count]).min(axis=1))
            for group in (references.feature, references.label)
        )
        by_class = members(references.label, len(references.classes))
        to_class = np.column_stack([distance[count:, rows].min(axis=1, initial=np.inf) for rows in by_class])
        nearest, second = np.argsort(to_class, axis=1)[:, :2].T
        first_gap, second_gap = own(to_class, nearest), own(to_class, second)
        confused = second_gap < _CONFUSED_FACTOR * np.maximum(first_gap, min(label_gap, class_gap / 2))
        # The second limit is for very even labels, from which any trace of a neighbouring class would stand out.
        return cls(nearest, second, confused, first_gap > max(_UNLIKE_FACTOR * label_gap, class_gap / 2))


def _whitened(points: np.ndarray, label: np.ndarray) -> np.ndarray:
    """The labelled rows come first. What varies within a class then counts for less, and the whole spread is 1."""
    count = len(label)
    within = with_floor(scatter_within(label, points[:count], np.full(count, 1 / count)), _SHRINKAGE)
    points = product(points, np.linalg.cholesky(np.linalg.inv(within)).astype(points.dtype))
    return (points / _spread(points)).astype(np.float32)


def _spread(points: np.ndarray) -> float:
    return max(float(np.sqrt(points.var(axis=0).sum())), 1e-6)


def _position(pixels: Samples | Candidates) -> np.ndarray:
    return np.column_stack([pixels.row, pixels.col, pixels.scene]).astype(float)


def _kernel(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    table = squared_distances(points, others)
    np.sqrt(np.clip(table, 0, 900, out=table), out=table)
    return np.exp(np.negative(table, out=table), out=table)


def _evenness(log_variance: np.ndarray, likely: np.ndarray) -> np.ndarray:
    """Up to 1, and near 0 on a contact. It is judged within each class, since some are rough throughout."""
    excess = np.zeros(len(likely))
    for rows in filter(len, members(likely)):
        usual = np.quantile(log_variance[rows], _EVEN_SHARE, axis=0)
        excess[rows] = np.maximum(log_variance[rows] - usual - _LEEWAY, 0).sum(axis=1)
    return np.exp(-(np.minimum(excess, 10) ** 2))


class _Spacing:
    """Keeps sites apart by `wanted` pixels while there is room, and always by `minimum`."""

    def __init__(self, candidates: Candidates, earlier: np.ndarray, wanted: float, minimum: float) -> None:
        self._candidates, self._wanted, self._minimum = candidates, wanted, minimum
        self._distance = np.full(len(candidates), np.inf)
        for scene, row, col in zip(earlier // MAX_SIDE**2, *row_and_col(earlier)):
            self._keep_from(scene, row, col)

    def add(self, index: int) -> None:
        self._keep_from(self._candidates.scene[index], self._candidates.row[index], self._candidates.col[index])

    def allowed(self) -> np.ndarray:
        return self._distance >= max(min(self._wanted, self._distance.max() / 2), self._minimum)

    def _keep_from(self, scene: int, row: int, col: int) -> None:
        own = self._candidates
        np.minimum(self._distance, np.hypot(own.row - row, own.col - col), out=self._distance, where=own.scene == scene)


def _cover(
    likeness: np.ndarray,
    covered: np.ndarray,
    need: np.ndarray,
    fitness: np.ndarray,
    spacing: _Spacing,
    count: int,
    progress: Progress,
) -> list[int]:
    """Greedy facility location: each site most raises the likeness of needy ground to its most similar label."""
    covered, need = covered.astype(np.float32), (need / need.sum()).astype(np.float32)
    gain = np.einsum("i,ij->j", need, np.maximum(likeness - covered[:, None], 0)).astype(np.float64)
    chosen: list[int] = []
    while len(chosen) < count and (allowed := spacing.allowed()).any():
        progress(len(chosen) / count)
        chosen.append(best := int(np.where(allowed, gain * fitness, -np.inf).argmax()))
        spacing.add(best)
        rows = np.flatnonzero(likeness[best] > covered)
        before, after = covered[rows, None], likeness[best, rows, None]
        gain -= np.einsum("i,ij->j", need[rows], np.clip(likeness[rows], before, after) - before)
        covered[rows] = after[:, 0]
    return chosen


def _site(index: int, candidates: Candidates, model: _Model, classes: Sequence[str], labels: np.ndarray) -> Site:
    likely, second, confused, unlike = (each[index] for each in model.reasons)
    return Site(
        scene=int(candidates.scene[index]),
        row=int(candidates.row[index]),
        col=int(candidates.col[index]),
        kind=SiteKind.UNLIKE if unlike else SiteKind.CONFUSED if confused else SiteKind.THIN,
        likely=classes[likely],
        second=classes[second],
        labels=int(labels[likely]),
    )
