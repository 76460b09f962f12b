"""Fits the error model by the log loss of each pixel, and writes error_model.json.

It also fits one model without each fold's scenes, for the benchmark. Run it with `make error-model`.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import sparse

from second_opinion.plugin.core.detectors.check.error_model import (
    FILE,
    ErrorModel,
    Graph,
    Inputs,
    Network,
    point_log_odds,
    polygon_log_odds,
)

from .examples import Example, examples, file_without
from .scenes import FOLDS, Data


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch: int  # cases a step
    rate: float
    decay: float
    fits: int


POINTS = Recipe(steps=1500, batch=16, rate=0.01, decay=0.6, fits=2)
POLYGONS = Recipe(steps=6000, batch=4, rate=0.008, decay=0.03, fits=2)
POINT_WIDTH, PIXEL_WIDTH, SEGMENT_WIDTH, LAST_WIDTH, ODDS = 24, 32, 48, 16, 3
MAP_WEIGHT = 1.4  # whole maps are the commonest labels, and the slowest cases to make
STACK_SHARE = 0.35  # of a point's log odds; the mix ranks better than either, on scenes that the network has not seen


def fit(known: Sequence[Example]) -> ErrorModel:
    known = [each for each in known if each.weight.sum() > 0]
    points = network([each for each in known if each.graph is None], POINTS)
    return ErrorModel(_with_stack(points), network([each for each in known if each.graph], POLYGONS))


def network(known: Sequence[Example], recipe: Recipe) -> Network:
    inputs = []
    for part, names in enumerate(known[0].names):
        seen = np.vstack([each.tables[part][:: 1 + len(each.tables[part]) // 60] for each in known]).astype("f4")
        low, high = np.quantile(seen, [0.0005, 0.9995], axis=0).astype("f4")
        seen = seen.clip(low, high)
        inputs.append(Inputs(names, low, high, seen.mean(axis=0, dtype="f8").astype("f4"), seen.std(axis=0) + 0.05))
    return Network(inputs, [_fitted(known, inputs, recipe, seed) for seed in range(recipe.fits)])


def _with_stack(points: Network) -> Network:
    """Mixes in the stack's own log odds, moved to the error rate that the paired stack counts."""
    inputs, signs = points.inputs[0], {"stack doubt": 1, "paired error rate": 1, "stack error rate": -1}
    slopes = STACK_SHARE * np.array([signs.get(name, 0) for name in inputs.names], np.float32)
    added = {"out": 0, "skip": slopes * inputs.scale, "out offset": slopes @ inputs.mean}
    weights = [each | {name: (1 - STACK_SHARE) * each[name] + added[name] for name in added} for each in points.weights]
    return Network(points.inputs, weights)


def _first_guess(inputs: list[Inputs]) -> dict[str, torch.Tensor]:
    def slopes(*shape: int) -> torch.Tensor:
        return torch.randn(shape) * 0.5 / max(shape[0], 16) ** 0.5

    def layer(name: str, columns: int, width: int) -> dict[str, torch.Tensor]:
        return {name: slopes(columns, width), f"{name} offset": torch.zeros(width)}

    columns = [len(each.names) for each in inputs]
    if len(inputs) == 1:
        last = {"out": slopes(POINT_WIDTH), "skip": torch.zeros(columns[0]), "out offset": torch.tensor(-2.5)}
        return layer("pixel", columns[0], POINT_WIDTH) | layer("mix", POINT_WIDTH, POINT_WIDTH) | last
    return {
        **layer("pixel", columns[0], PIXEL_WIDTH),
        **layer("segment", columns[1], SEGMENT_WIDTH),
        **layer("own", PIXEL_WIDTH, LAST_WIDTH),
        "mean": slopes(PIXEL_WIDTH, SEGMENT_WIDTH),
        "rest": slopes(PIXEL_WIDTH, SEGMENT_WIDTH),
        "odds": slopes(SEGMENT_WIDTH, ODDS),
        "odds offset": torch.tensor([-4.5] + [-2.5] * (ODDS - 1)),
        "summed": slopes(ODDS, LAST_WIDTH),
        "around": slopes(LAST_WIDTH),
        "out": slopes(LAST_WIDTH),
        "out offset": torch.tensor(0.0),
    }


def _fitted(known: Sequence[Example], inputs: list[Inputs], recipe: Recipe, seed: int) -> dict[str, np.ndarray]:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    weights = {name: each.requires_grad_() for name, each in _first_guess(inputs).items()}
    groups = [
        {
            "params": [each for name, each in weights.items() if name.endswith("offset") == offsets],
            "weight_decay": decay,
        }
        for offsets, decay in ((False, recipe.decay), (True, 0))
    ]
    optimiser = torch.optim.AdamW(groups, recipe.rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.rate, recipe.steps, pct_start=0.1)
    ranges = [[torch.from_numpy(getattr(each, name)) for name in ("low", "high", "mean", "scale")] for each in inputs]

    def log_odds(case: Example) -> torch.Tensor:
        tables = [
            torch.from_numpy(table).float().clamp_(low, high).sub_(mean).div_(scale)
            for table, (low, high, mean, scale) in zip(case.tables, ranges)
        ]
        if case.graph is None:
            return point_log_odds(weights, tables[0])
        return polygon_log_odds(weights, tables, Graph(*map(_Tracked, vars(case.graph).values())), torch)

    chance = np.array([each.weight.sum() * (MAP_WEIGHT if each.kind == "map" else 1) for each in known], float)
    for batch in np.random.default_rng(seed).choice(len(known), (recipe.steps, recipe.batch), p=chance / chance.sum()):
        cases = [known[index] for index in batch]
        wrong = torch.from_numpy(np.concatenate([each.wrong for each in cases])).float()
        weight = torch.from_numpy(np.concatenate([each.weight / each.weight.sum() for each in cases]))
        found = torch.cat([log_odds(each) for each in cases])
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(found, wrong, weight, reduction="sum").backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 0.5 * recipe.batch)
        optimiser.step()
        schedule.step()
    return {name: each.detach().numpy() for name, each in weights.items()}


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context, matrix, table):
        context.matrix = matrix
        return torch.from_numpy(matrix @ table.detach().numpy())

    @staticmethod
    def backward(context, gradient):
        return None, torch.from_numpy(context.matrix.T @ gradient.numpy())


@dataclass(frozen=True)
class _Tracked:
    """A scipy matrix whose products torch can differentiate, so that fitting runs the plugin's own network code."""

    matrix: sparse.spmatrix

    def __matmul__(self, table: torch.Tensor) -> torch.Tensor:
        return _SparseProduct.apply(self.matrix, table)


def write(model: ErrorModel, file: Path) -> None:
    def plain(numbers: dict) -> dict:
        return {
            name: each if name == "names" else np.round(np.float64(each), 4).tolist() for name, each in numbers.items()
        }

    parts = {
        name: {"inputs": [plain(vars(each)) for each in part.inputs], "weights": [plain(each) for each in part.weights]}
        for name, part in vars(model).items()
    }
    file.write_text(json.dumps(parts, separators=(",", ":")).replace('],"', '],\n"') + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    Data.folder = parser.parse_args().data
    known = examples()
    write(fit(known), FILE)
    for fold, names in enumerate(FOLDS):
        write(fit([each for each in known if each.scene not in names]), file_without(fold))


if __name__ == "__main__":
    main()
