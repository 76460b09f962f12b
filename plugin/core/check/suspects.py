"""The review queue: what kind each mistake is, what it looks like, and which is asked first."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..choices import Kind
from ..groups import means, members
from ..progress import Progress
from ..samples import Samples
from ..scores import Suspect
from ..threads import blocks, in_threads
from .arrays import group_sums, others_only, places_in_group
from .panel import Panel
from .verdicts import Verdicts

MOST_SUSPECTS = 5000
_PIXELS_SEEN, _PIXELS_SEEN_IN_ALL = 32, 30_000  # of each suspect, to tell what it looks like
_STRANGE = 2.0  # times the distance to other labels within which 95% of pixels lie
_MOST_OF_A_PAIR = 2  # suspects between two classes that cannot be told apart, unless they are all but certain
_CERTAIN = 0.9
_SIZE_POWER, _CLASS_POWER, _BODY_POWER = 0.3, 0.15, 0.5


@dataclass(frozen=True)
class _Mistakes:
    """One entry each."""

    pixels: list[np.ndarray]  # rows of the panel's samples
    doubt: np.ndarray
    worth: np.ndarray


def queue(
    samples: Samples,
    stand_in: np.ndarray,
    panel: Panel,
    verdicts: Verdicts,
    inseparable: np.ndarray,
    progress: Progress,
) -> list[Suspect]:
    """`stand_in` gives each pixel's row in the panel's samples, to which the verdicts refer."""
    name = np.where(samples.reviewed, -1, verdicts.mistake[stand_in])
    rows = np.flatnonzero(name >= 0)
    if not len(rows):
        return []
    size = np.bincount(name[rows])
    doubt = np.bincount(name[rows], verdicts.doubt[stand_in[rows]]) / np.maximum(size, 1)
    worth = doubt * size**_SIZE_POWER
    named = np.flatnonzero(size)
    named = named[_spread_out(worth[named], panel, named)[:MOST_SUSPECTS]]
    number = np.full(len(size), -1)
    number[named] = np.arange(len(named))
    rows = rows[number[name[rows]] >= 0]
    item = number[name[rows]]
    size, doubt, worth = size[named], doubt[named], worth[named]
    progress(0.2)

    label, body = panel.samples.label[named], panel.bodies.of_pixel[named]
    rival, strange = _looks(panel, stand_in[rows], item, label, progress.part(0.2, 0.9))
    share = size / np.bincount(panel.bodies.of_pixel[stand_in])[body]
    thick = means(panel.bodies.of_pixel, verdicts.near_rim.astype(np.float32))[body] < 0.8
    along_rim = thick & (means(item, verdicts.near_rim[stand_in[rows]].astype(np.float32)) >= 0.95)
    blurred = inseparable[label, rival] & ~strange
    pair = np.minimum(label, rival).astype(np.int64) * len(samples.classes) + np.maximum(label, rival)
    unsure = blurred & (doubt < _CERTAIN)
    dropped = unsure & (places_in_group(np.where(unsure, pair, -1)) >= _MOST_OF_A_PAIR)

    suspects = []
    for index, pixels in enumerate(members(item)):
        if not dropped[index]:
            kind = _kind(panel.bodies.size[body[index]] == 1, share[index], along_rim[index], strange[index])
            given, other = samples.classes[label[index]], samples.classes[rival[index]]
            reason = _reason(kind, share[index], given, other, blurred[index])
            suggested = None if kind is Kind.FOREIGN else int(rival[index])
            suspects.append(Suspect(rows[pixels], kind, reason, float(worth[index]), suggested))
    return suspects


def _spread_out(worth: np.ndarray, panel: Panel, rows: np.ndarray) -> np.ndarray:
    """The order of asking. Each suspect is worth less for those of its class and its polygon that come before it."""
    order = np.argsort(-worth, kind="stable")
    crowding = (1 + places_in_group(panel.samples.label[rows[order]])) ** _CLASS_POWER
    crowding *= (1 + places_in_group(panel.samples.feature[rows[order]])) ** _BODY_POWER
    return order[np.argsort(-worth[order] / crowding, kind="stable")]


def _looks(
    panel: Panel, rows: np.ndarray, item: np.ndarray, label: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """For each item, the other class that it is most like, and whether it is far from every class."""
    most = min(_PIXELS_SEEN, _PIXELS_SEEN_IN_ALL // len(label))
    seen = places_in_group(item) % -(-np.bincount(item) // most)[item] == 0
    rows, item = rows[seen], item[seen]

    def look(block: slice) -> tuple[np.ndarray, np.ndarray]:
        pixels = panel.pixels(rows[block])
        votes = sum(each.votes(pixels) for each in (panel.linear, panel.student, panel.kernel, panel.neighbours))
        return group_sums(item[block], votes, len(label)), panel.neighbours.nearest(pixels)

    votes, distances = zip(*in_threads(look, blocks(len(rows), 4096), progress))
    usual = np.quantile(panel.neighbours.nearest(panel.sample[:: 1 + len(panel.sample) // 1000]), 0.95)
    strange = means(item, np.log(np.concatenate(distances) / usual)) > np.log(_STRANGE)
    return others_only(sum(votes), label).argmax(axis=1), strange


def _kind(point: bool, share: float, along_rim: bool, strange: bool) -> Kind:
    if strange:
        return Kind.FOREIGN
    if point:
        return Kind.PIXEL
    if share > 0.5:
        return Kind.WHOLE
    return Kind.EDGE if along_rim else Kind.PART


def _reason(kind: Kind, share: float, given: str, other: str, blurred: bool) -> str:
    part = f"{share:.0%}" if share >= 0.01 else "Under 1%"
    if kind is Kind.FOREIGN:
        subject = "This ground" if share > 0.5 else f"{part} of the polygon differs from the rest and"
        return f"{subject} is like no labelled class: perhaps shadow, cloud, vegetation or an unmapped unit."
    reason = {
        Kind.PIXEL: f"This pixel looks like {other}, not {given}",
        Kind.WHOLE: f"The polygon looks more like {other} than like the other {given} labels",
        Kind.PART: f"{part} of the polygon differs from the rest and looks like {other}",
        Kind.EDGE: f"The edge looks like {other}: mixed pixels, or a contact drawn too far out",
    }[kind]
    return reason + (", though the imagery hardly tells these two apart." if blurred else ".")
