"""Pixels under labels of different classes. One of the labels must be wrong, whatever a detector says."""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from ..enums import Kind
from ..numerics.groups import members, run_starts
from ..samples import Samples, place
from ..scores import AnyScores, Suspect


def with_overlaps(samples: Samples, scores: AnyScores) -> AnyScores:
    """Add one suspect for each pair of features in conflict. They take turns with the detector's own suspects."""
    overlaps = _overlap_suspects(samples, scores.confidence)
    if not overlaps:
        return scores
    asked = np.zeros(len(samples), bool)
    asked[np.concatenate([suspect.pixels for suspect in overlaps])] = True
    others = [
        # A wrong polygon stays whole, since one decision settles all of it.
        suspect if suspect.kind is Kind.WHOLE else replace(suspect, pixels=suspect.pixels[~asked[suspect.pixels]])
        for suspect in scores.suspects
        if not asked[suspect.pixels].all()
    ]
    in_turn = [suspect for turn in zip_longest(overlaps, others) for suspect in turn if suspect]
    return replace(scores, suspects=sorted(in_turn, key=lambda suspect: suspect.probable is False))


def conflicts(samples: Samples) -> np.ndarray:
    """(pairs, 2) rows that give one pixel different classes."""
    places = place(samples.row, samples.col, samples.scene)
    order = np.argsort(places, kind="stable")
    again = np.flatnonzero(~run_starts(places[order]))
    pairs = np.column_stack([order[again - 1], order[again]])
    return pairs[samples.label[pairs[:, 0]] != samples.label[pairs[:, 1]]]


def _overlap_suspects(samples: Samples, confidence: np.ndarray) -> list[Suspect]:
    pairs = conflicts(samples)
    sides = np.column_stack([samples.feature[pairs], samples.label[pairs], samples.reviewed[pairs]])
    suspects = []
    for group in members(np.unique(sides, axis=0, return_inverse=True)[1].ravel()):
        weaker, other = sorted(
            pairs[group].T, key=lambda rows: (samples.reviewed[rows[0]], np.nan_to_num(confidence[rows], nan=1).mean())
        )
        sliver = samples.native_centre is not None and not samples.native_centre[weaker].any()  # of native pixels
        if not samples.reviewed[weaker[0]] and not sliver:
            suggested = int(samples.label[other[0]])
            reason = f"This area is also labelled “{samples.classes[suggested]}”, by another feature."
            suspects.append(Suspect(weaker, Kind.OVERLAP, reason, float(len(weaker)), suggested, True))
    return sorted(suspects, key=lambda suspect: -suspect.score)
