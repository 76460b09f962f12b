"""The fitted rules that turn evidence into the odds of a mistake. `benchmarks.fit_check` writes their numbers."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..products import product
from .evidence import Evidence

FILE = Path(__file__).with_name("judges.json")


@dataclass(frozen=True)
class Judge:
    """Log odds are linear in the evidence, plus a few rectified terms."""

    names: list[str]
    low: np.ndarray  # (evidence,) beyond the range seen in fitting, evidence counts as at its end
    high: np.ndarray
    slopes: np.ndarray  # (1 + terms, evidence): the linear term first
    offsets: np.ndarray  # (1 + terms,)
    weights: np.ndarray  # (terms,)

    def odds(self, evidence: Evidence) -> np.ndarray:
        table = np.array([evidence[name] for name in self.names], np.float32)
        terms = product(self.slopes, np.clip(table, self.low[:, None], self.high[:, None], out=table))
        terms += self.offsets[:, None]
        return np.exp(np.clip(terms[0] + self.weights @ np.maximum(terms[1:], 0), -30, 12))


@dataclass(frozen=True)
class Judges:
    point: Judge
    whole: Judge
    part: Judge


@cache
def shipped() -> Judges:
    def judge(names: list[str], **numbers: list[float]) -> Judge:
        return Judge(names, **{name: np.array(values, np.float32) for name, values in numbers.items()})

    return Judges(**{name: judge(**fields) for name, fields in json.loads(FILE.read_text("utf-8")).items()})
