"""A review's decisions applied to the label features themselves, as review/decisions.py applies them to pixels."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsGeometry,
    QgsSpatialIndex,
)

from ..review.decisions import Action, Decision
from .cutting import Pixels, cut, joined, like, repaired, single_parts
from .geometry import Projector, from_wkb
from .pixel_grids import pixel_grids
from .review_file import Review
from .scene_names import same_scene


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
        self._pixels = [grid and Pixels(grid, to_review) for grid in pixel_grids(grounds)]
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
