"""The numbers behind the reports, as tables for a spreadsheet."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsWkbTypes

from ..core.evaluation import Evaluation
from ..core.oracle import Findings
from .fields import fields, known
from .tables import Table


def plain_table(columns: dict[str, type], rows: Iterable[list[Any]]) -> Table:
    """Without geometry."""
    shapeless = [(QgsGeometry(), row) for row in rows]
    return Table(fields(columns), QgsWkbTypes.Type.NoGeometry, QgsCoordinateReferenceSystem(), shapeless)


def evaluation_table(result: Evaluation) -> Table:
    measures = ("precision", "recall", "f_measure", "mistaken", "unlabelled", "free")
    rows = (
        [result.study.target, name, float(c), *(known(getattr(outcome, measure)[index]) for measure in measures)]
        for name, outcome in result.outcomes.items()
        for index, c in enumerate(result.study.c_values)
    )
    return plain_table({"target": str, "variant": str, **dict.fromkeys(("c", *measures), float)}, rows)


def experiment_table(findings: Findings) -> Table:
    rows = (
        [name, done, known(found), known(findings.accuracy[name][done])]
        for name, curve in findings.found.items()
        for done, found in enumerate(curve)
    )
    return plain_table({"method": str, "round": int, "found": float, "accuracy": float}, rows)
