"""Fits the check's three judges together, by the log loss of each pixel's summed odds."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import sparse

from second_opinion.plugin.core.detectors.check import predictors
from second_opinion.plugin.core.detectors.check.ensemble import Ensemble
from second_opinion.plugin.core.detectors.check.error_model import ErrorModel, Network
from second_opinion.plugin.core.detectors.check.regions import Regions
from second_opinion.plugin.core.progress import SILENT
from second_opinion.plugin.core.samples import Samples

# For each judge: its rectified terms, its weight decay and its first guess at the log odds.
SHAPES = {"point": (4, 1e-4, -3), "whole": (0, 2e-4, -4), "part": (12, 3e-4, -6)}
EPOCHS, CASES_A_STEP, RATE = 20, 6, 0.02


@dataclass(frozen=True)
class Example:
    """A weighted sample of one case's pixels, and the evidence on all that holds them."""

    predictors: dict[str, predictors.Predictors]  # by judge
    holds: dict[str, sparse.csr_matrix]  # by judge: (pixels, things judged)
    wrong: np.ndarray
    weight: np.ndarray  # adds up to about 1

    def doubt(self, error_model: ErrorModel) -> np.ndarray:
        odds = sum(self.holds[name] @ getattr(error_model, name).odds(table) for name, table in self.predictors.items())
        return odds / (1 + odds)


def example(samples: Samples, wrong: np.ndarray, rng: np.random.Generator, pixels: int = 1000) -> Example:
    regions = Regions.of(samples)
    ensemble = Ensemble(samples, regions, rng, SILENT)
    # Wrong pixels, and right ones that look wrong, are few and matter most.
    odd = 1.1 - ensemble.linear.votes(ensemble.pixels(np.arange(len(wrong))))[np.arange(len(wrong)), samples.label]
    chance = np.minimum(pixels * np.where(wrong, 0.2 / max(wrong.sum(), 1), 0.8 * odd / odd[~wrong].sum()), 1)
    picked = rng.random(len(wrong)) < chance
    tables, holds = {}, {}

    def add(network: str, table: predictors.Predictors, rows: np.ndarray, holding: sparse.spmatrix) -> None:
        place = sparse.identity(len(wrong), np.float32, "csc")[:, rows].tocsr()[picked]
        holding = (place @ holding).tocsc()
        used = np.diff(holding.indptr) > 0
        tables[network] = {name: values[used].astype(np.float32) for name, values in table.items()}
        holds[network] = holding[:, used].tocsr().astype(np.float32)

    for rows in regions.in_blocks(regions.size == 1, len(wrong) + 1):
        add("point", predictors.of_points(ensemble, rows), rows, sparse.identity(len(rows)))
    for rows in regions.in_blocks(regions.size > 1, len(wrong) + 1):
        block = predictors.of_polygons(ensemble, rows)
        pixel = node = np.arange(len(rows))
        add("whole", block.whole_predictors, rows, sparse.csr_matrix((np.ones(len(rows)), (pixel, block.region))))
        pairs = []
        while len(node):
            pairs.append([pixel, node])
            node = block.tree.parent[node]
            pixel, node = pixel[node >= 0], node[node >= 0]
        pixel, node = np.hstack(pairs)
        add("part", block.part_predictors, rows, sparse.csc_matrix((np.ones(len(node)), (pixel, node)))[:, block.parts])
    return Example(tables, holds, wrong[picked], (1 / chance[picked] / len(wrong)).astype(np.float32))


def fit(examples: Sequence[Example], without: Collection[tuple[str, str]] = (), seed: int = 0) -> ErrorModel:
    """`without` lists (judge, evidence) to leave out."""
    rng = np.random.default_rng(seed)
    learners = {
        network: _Learner(
            network, [each.predictors[network] for each in examples if network in each.predictors], without, seed
        )
        for network in SHAPES
    }
    tables = [
        {network: learners[network].standard(table) for network, table in each.predictors.items()} for each in examples
    ]
    held_by = [{network: holds.T for network, holds in each.holds.items()} for each in examples]
    order = np.concatenate([rng.permutation(len(examples)) for _ in range(EPOCHS)])
    batches = np.array_split(order, len(order) // CASES_A_STEP)
    for step, batch in enumerate(batches):
        for index in batch:
            each = examples[index]
            passes = {network: learners[network].forward(table) for network, table in tables[index].items()}
            odds = sum(each.holds[network] @ passes[network][0] for network in passes) + 1e-12
            slope = each.weight * (odds / (1 + odds) - each.wrong) / odds / len(batch)
            for network, (own_odds, terms) in passes.items():
                learners[network].backward(tables[index][network], terms, (held_by[index][network] @ slope) * own_odds)
        for learner in learners.values():
            learner.step(RATE * min(1, 2 * (1 - step / len(batches))))
    return ErrorModel(**{network: learner.network() for network, learner in learners.items()})


class _Learner:
    """One judge on standardised evidence, with Adam's running moments."""

    def __init__(self, network, tables, without, seed) -> None:
        rng = np.random.default_rng(seed)
        terms, self.decay, guess = SHAPES[network]
        kept = [(network, name) not in without for name in tables[0]]
        self.names = list(compress(tables[0], kept))
        seen = np.array([np.concatenate([table[name][::3] for table in tables]) for name in self.names])
        self.low, self.high = np.quantile(seen, [0.0002, 0.9998], axis=1).astype(np.float32)
        self.mean, self.scale = seen.mean(axis=1), seen.std(axis=1) + 1e-3
        # The last column is the offset. The others start alike whatever is left out, so that ablations compare.
        slopes = rng.normal(0, 1 / np.sqrt(len(kept)), (1 + terms, len(kept) + 1))[:, [*kept, True]]
        slopes[0], slopes[:, -1] = 0, [guess] + [0] * terms
        self.values = [slopes.astype(np.float32), rng.normal(0, 0.1, terms).astype(np.float32)]
        self.gradient, self.moment, self.square = ([np.zeros_like(each) for each in self.values] for _ in range(3))
        self.decays = [np.full_like(each, self.decay) for each in self.values]
        self.decays[0][0] *= 0.3
        self.decays[0][:, -1] = 0
        self.steps = 0

    def standard(self, table: predictors.Predictors) -> np.ndarray:
        values = np.clip(np.column_stack([table[name] for name in self.names]), self.low, self.high)
        return np.vstack([((values - self.mean) / self.scale).T, np.ones(len(values), np.float32)])

    def forward(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        terms = self.values[0] @ table
        np.maximum(terms[1:], 0, out=terms[1:])
        return np.exp(np.clip(terms[0] + self.values[1] @ terms[1:], -30, 12)), terms

    def backward(self, table: np.ndarray, terms: np.ndarray, slope: np.ndarray) -> None:
        self.gradient[0][0] += table @ slope
        self.gradient[0][1:] += self.values[1][:, None] * (((terms[1:] > 0) * slope) @ table.T)
        self.gradient[1] += terms[1:] @ slope

    def step(self, rate: float) -> None:
        self.steps += 1
        for value, gradient, moment, square, decay in zip(
            self.values, self.gradient, self.moment, self.square, self.decays
        ):
            gradient += decay * value
            moment += 0.1 * (gradient - moment)
            square += 0.01 * (gradient**2 - square)
            value -= rate * moment / (1 - 0.9**self.steps) / (np.sqrt(square / (1 - 0.99**self.steps)) + 1e-8)
            gradient[:] = 0

    def network(self) -> Network:
        slopes = self.values[0][:, :-1] / self.scale
        offsets = self.values[0][:, -1] - slopes @ self.mean
        return Network(self.names, self.low, self.high, slopes, offsets, self.values[1])
