"""The review queue: what kind each mistake is, and which is asked first."""

from __future__ import annotations

import numpy as np

from ..choices import Kind
from ..groups import means, members
from ..progress import Progress
from ..samples import Samples
from ..scores import Suspect
from .arrays import places_in_group
from .likeness import likeness
from .panel import Panel
from .reasons import reason
from .verdicts import Verdicts

MOST_SUSPECTS = 5000
MOST_OF_A_PAIR = 2  # suspects between two classes that the imagery cannot separate
_CERTAIN = 0.9  # a suspect in this much doubt is listed whatever its pair
_KINDS = (Kind.FOREIGN, Kind.PIXEL, Kind.WHOLE, Kind.EDGE, Kind.PART)  # a suspect is of the first that fits


def queue(
    samples: Samples,
    stand_in: np.ndarray,
    panel: Panel,
    verdicts: Verdicts,
    inseparable: np.ndarray,
    progress: Progress,
) -> list[Suspect]:
    """`stand_in` gives each pixel's row in the panel's samples, to which the verdicts refer."""
    rows, item, named = _in_order_of_asking(
        np.where(samples.reviewed, -1, verdicts.mistake[stand_in]), stand_in, panel, verdicts
    )
    if not len(rows):
        return []
    progress(0.2)
    judged, size = stand_in[rows], np.bincount(item)
    doubt, with_whole, near_rim = (
        np.bincount(item, values[judged]) / size for values in (verdicts.doubt, verdicts.with_whole, verdicts.near_rim)
    )
    label, body = panel.samples.label[named], panel.bodies.of_pixel[named]
    rival, foreign = likeness(panel, judged, item, label, progress.part(0.3, 0.9))
    body_size = np.bincount(panel.bodies.of_pixel[stand_in])[body]
    share = size / body_size
    has_inside = means(panel.bodies.of_pixel, verdicts.near_rim.astype(np.float32))[body] < 0.8
    whole, edge = (with_whole > 0.5) | (share > 0.9), has_inside & (near_rim >= 0.95)
    kind = np.argmax([foreign, body_size == 1, whole, edge, size > 0], axis=0)

    blurred = inseparable[label, rival] & ~foreign
    pair = np.minimum(label, rival).astype(np.int64) * len(samples.classes) + np.maximum(label, rival)
    unsure = blurred & (doubt < _CERTAIN)
    listed = ~unsure | (places_in_group(np.where(unsure, pair, -1)) < MOST_OF_A_PAIR)

    def suspect(index: int, pixels: np.ndarray) -> Suspect:
        given, other = samples.classes[label[index]], samples.classes[rival[index]]
        why = reason(_KINDS[kind[index]], share[index], given, other, blurred[index])
        suggested = None if foreign[index] else int(rival[index])
        return Suspect(rows[pixels], _KINDS[kind[index]], why, float(_worth(doubt[index], size[index])), suggested)

    return [suspect(index, pixels) for index, pixels in enumerate(members(item)) if listed[index]]


def _worth(doubt: np.ndarray, size: np.ndarray) -> np.ndarray:
    """A large mistake does more harm, but not in proportion: its pixels are near copies."""
    return doubt * np.sqrt(size)


def _in_order_of_asking(
    mistake: np.ndarray, stand_in: np.ndarray, panel: Panel, verdicts: Verdicts
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that are in a suspect, each one's place in the queue, and the row that names each suspect."""
    rows = np.flatnonzero(mistake >= 0)
    mistake = mistake[rows]
    size = np.bincount(mistake)
    named = np.flatnonzero(size)
    worth = _worth(np.bincount(mistake, verdicts.doubt[stand_in[rows]])[named] / size[named], size[named])
    order = np.argsort(-worth, kind="stable")
    named, worth = named[order], worth[order]
    # Each suspect counts for less, the more of its class and of its feature come before it.
    crowding = (1 + places_in_group(panel.samples.label[named])) ** 0.25
    crowding *= (1 + places_in_group(panel.samples.feature[named])) ** 0.5
    named = named[np.argsort(-worth / crowding, kind="stable")[:MOST_SUSPECTS]]
    place = np.full(len(size), -1)
    place[named] = np.arange(len(named))
    item = place[mistake]
    return rows[item >= 0], item[item >= 0], named
