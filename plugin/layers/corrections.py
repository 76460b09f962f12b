"""A review's decisions applied to the label features themselves, as review/decisions.py applies them to pixels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsGeometry,
    QgsSpatialIndex,
)

from ..core.class_names import class_name
from ..data.grid import Grid
from ..review.decisions import Action, Decision
from .cutting import Pixels, cut, joined, like, repaired, single_parts
from .geometry import Projector, from_wkb, shapes
from .review_file import Review

_MOST_PIXELS_AN_EDGE = 12  # of the shortest edge of an outline
_TOLERANCE = 1e-3  # pixels


@dataclass(frozen=True)
class Piece:
    geometry: QgsGeometry  # in the labels' CRS; multipart, unless it is the feature's own geometry
    name: str
    confirmed: bool


class _State(NamedTuple):
    name: str
    confirmed: bool = False
    excluded: bool = False  # such ground is still followed, since a later decision may bring it back

    def after(self, decision: Decision, certainty: bool) -> _State:
        name = decision.new if decision.action is Action.RELABEL else self.name
        confirmed = certainty and decision.action in (Action.KEEP, Action.RELABEL)
        return _State(name, confirmed, decision.action is Action.EXCLUDE)


class Corrections:
    def __init__(
        self, review: Review, labels_crs: QgsCoordinateReferenceSystem, context: QgsCoordinateTransformContext
    ) -> None:
        self._decisions = review.decisions
        to_review = Projector(labels_crs, review.crs, context)
        to_labels = to_review.reversed()
        grounds = [from_wkb(decision.ground) for decision in review.decisions]
        self._pixels = [grid and Pixels(grid, to_review) for grid in _pixel_grids(grounds)]
        self._grounds = [repaired(to_labels(ground)) for ground in grounds]
        self._index = QgsSpatialIndex()
        for number, ground in enumerate(self._grounds):
            if not ground.isEmpty():
                self._index.addFeature(number, ground.boundingBox())

    def apply(
        self, geometry: QgsGeometry, class_name: str, scene: str = "", *, certainty: bool = True
    ) -> list[Piece] | None:
        """None for a feature that no decision changes. Otherwise what is left of it, which may be nothing.

        There is one piece for each class and certainty. A part that is decided as a whole keeps its exact shape.
        Without `certainty`, nothing is marked as confirmed, so a label that was only kept counts as unchanged.
        """
        if geometry.isEmpty() or not self._index.intersects(geometry.boundingBox()):
            return None
        given = _State(class_name)
        by_state = defaultdict(list)
        for part in single_parts(geometry):
            for state, shape in self._decided(part, given, scene, certainty).items():
                by_state[state].append(shape)
        if list(by_state) == [given]:
            return None
        return [
            Piece(QgsGeometry(geometry) if len(by_state) == 1 else like(geometry, own), state.name, state.confirmed)
            for state, own in by_state.items()
            if not state.excluded
        ]

    def _decided(self, part: QgsGeometry, given: _State, scene: str, certainty: bool) -> dict[_State, QgsGeometry]:
        near = sorted(self._index.intersects(part.boundingBox()))
        near = [number for number in near if same_scene(self._decisions[number].scene, scene)]
        if not any(self._decisions[number].concerns(given.name) for number in near):
            return {given: part}
        shape = repaired(part)
        pieces = [(given, shape)]
        for number in near:
            decision, ground, before = self._decisions[number], self._grounds[number], pieces
            pieces = []
            for state, piece in before:
                meant = decision.concerns(state.name) and piece.boundingBox().intersects(ground.boundingBox())
                on, off = cut(piece, ground, self._pixels[number]) if meant else ([], [piece])
                pieces += [(state.after(decision, certainty), each) for each in on] + [(state, each) for each in off]
        states = dict.fromkeys(state for state, _ in pieces)
        if len(states) == 1:
            return dict.fromkeys(states, part)
        return {state: joined([piece for own, piece in pieces if own == state]) for state in states}


def same_scene(one: str, other: str) -> bool:
    """By layer name, file name or path. An empty name means every scene."""

    def spellings(name: str) -> set[str]:
        file = PureWindowsPath(name)
        return {class_name(each).casefold() for each in (name, file.name, file.stem)}

    return not one or not other or class_name(one).casefold() in spellings(other) or other.casefold() in spellings(one)


def _pixel_grids(grounds: Sequence[QgsGeometry]) -> list[Grid | None]:
    """For each ground that is outlined along pixel edges, a grid of those pixels. A review holds no raster."""
    steps = [_step(ground) for ground in grounds]
    finest = min((abs(step) for _, step in filter(None, steps)), default=1.0)

    def grid(corner: complex, step: complex) -> Grid:
        if _whole(np.array([abs(step) / finest])):  # a block of 4 x 4 pixels alone would pass for one pixel
            step *= finest / abs(step)
        return Grid(1, 1, (corner.real, step.real, step.imag, corner.imag, step.imag, -step.real), "")

    return [grid(*step) if step else None for step in steps]


def _step(ground: QgsGeometry) -> tuple[complex, complex] | None:
    """A corner, and the longest step along an edge that reaches every corner of the ground on a square grid."""
    outline = shapes([ground])
    corners = outline.x + 1j * outline.y
    edges = np.diff(corners)[np.diff(outline.ring) == 0]
    edges = edges[edges != 0]
    for pixels in range(1, _MOST_PIXELS_AN_EDGE + 1) if len(edges) else ():
        step = edges[np.abs(edges).argmin()] / pixels
        along = edges / step
        if _whole(along) and (np.minimum(np.abs(along.real), np.abs(along.imag)) < _TOLERANCE).all():
            return complex(corners[0]), complex(step)
    return None


def _whole(values: np.ndarray) -> bool:
    return bool((np.abs(values - np.round(values)) < _TOLERANCE).all())
