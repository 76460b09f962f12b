"""The small fitted networks that turn predictors into the log odds that a label is wrong."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .fitted_model import Evidence
from .predictors import Predictors
from .segments import Segments, smoother

FILE = Path(__file__).with_name("error_model.json")
Table = Any  # a numpy array, or whatever stands for one while the numbers are fitted


@dataclass(frozen=True)
class Inputs:
    """Predictors as a table. Beyond the range seen in fitting, one counts as at its end."""

    names: list[str]
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    scale: np.ndarray

    def __call__(self, predictors: Predictors) -> np.ndarray:
        table = np.array([predictors[name] for name in self.names], np.float32).T
        return (np.minimum(np.maximum(table, self.low), self.high) - self.mean) / self.scale


@dataclass(frozen=True)
class Graph:
    """Sparse matrices that carry values between pixels and segments."""

    holds: Any  # (pixels, segments) sums over the segments that hold a pixel
    mean: Any  # (segments, pixels)
    rest: Any  # (segments, segments) from the segments' means to those of the rest of their regions
    smooth: Any  # (pixels, pixels)

    @classmethod
    def of(cls, segments: Segments, links: np.ndarray) -> Graph:
        holds, size, whole, each = segments.holds, segments.size, segments.whole, np.arange(len(segments.size))
        mean = sparse.csr_matrix((1 / size[holds.indices], holds.indices, holds.indptr), holds.shape).T
        own = size / np.maximum(size[whole] - size, 1) * (whole != each)
        rest = sparse.csr_matrix((np.r_[1 + own, -own], (np.r_[each, each], np.r_[whole, each])))
        return cls(holds, mean, rest, smoother(links, holds.shape[0]))


def point_log_odds(weights: dict[str, Table], table: Table) -> Table:
    """Two ReLU layers with a skip connection."""
    hidden = _relu(table @ weights["pixel"] + weights["pixel offset"])
    hidden = hidden + _relu(hidden @ weights["mix"] + weights["mix offset"])
    return hidden @ weights["out"] + table @ weights["skip"] + weights["out offset"]


def polygon_log_odds(weights: dict[str, Table], tables: list[Table], graph: Graph, numerics: Any = np) -> Table:
    """Each segment gets the odds that it is a mistake, from its own predictors and the mean of what its pixels say.

    A pixel's odds are the sum over the segments that hold it, corrected by its own evidence and its neighbours'.
    """
    pixels, segments = tables
    hidden = _relu(pixels @ weights["pixel"] + weights["pixel offset"])
    mean = graph.mean @ hidden
    inner = segments @ weights["segment"] + mean @ weights["mean"] + (graph.rest @ mean) @ weights["rest"]
    log_odds = _relu(inner + weights["segment offset"]) @ weights["odds"] + weights["odds offset"]
    summed = numerics.log(graph.holds @ numerics.exp(log_odds.clip(-20, 12)))
    last = _relu(hidden @ weights["own"] + summed @ weights["summed"] + weights["own offset"])
    around = graph.smooth @ (graph.smooth @ (last @ weights["around"]))
    return summed[:, 0] + last @ weights["out"] + around + weights["out offset"]


def _relu(table: Table) -> Table:
    return table.clip(min=0)


@dataclass(frozen=True)
class Network:
    inputs: list[Inputs]  # for pixels and, in the network for polygons, for segments
    weights: list[dict[str, np.ndarray]]  # of several fits, whose log odds are averaged

    def tables(self, evidence: Evidence) -> list[np.ndarray]:
        return [inputs(each) for inputs, each in zip(self.inputs, evidence.predictors)]


@dataclass(frozen=True)
class ErrorModel:
    points: Network
    polygons: Network

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        """That each pixel's label is wrong."""
        if evidence.segments:
            tables, graph = self.polygons.tables(evidence), Graph.of(evidence.segments, evidence.links)
            fits = [polygon_log_odds(weights, tables, graph) for weights in self.polygons.weights]
        else:
            table = self.points.tables(evidence)[0]
            fits = [point_log_odds(weights, table) for weights in self.points.weights]
        return np.mean(fits, axis=0)

    @classmethod
    def read(cls, file: Path) -> ErrorModel:
        def arrays(numbers: dict[str, Any]) -> dict[str, Any]:
            return {name: each if name == "names" else np.array(each, np.float32) for name, each in numbers.items()}

        def network(inputs: list[dict[str, Any]], weights: list[dict[str, Any]]) -> Network:
            return Network([Inputs(**arrays(each)) for each in inputs], [arrays(each) for each in weights])

        return cls(**{name: network(**parts) for name, parts in json.loads(file.read_text("utf-8")).items()})


@cache
def shipped() -> ErrorModel:
    return ErrorModel.read(FILE)
