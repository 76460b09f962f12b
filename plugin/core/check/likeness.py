"""What each suspect looks like: another class, or no class at all."""

from __future__ import annotations

import numpy as np

from ..groups import means, members, places_in_group
from ..progress import Progress
from ..threads import blocks, in_threads
from .arrays import group_centres, group_sums, others_only
from .panel import Panel

_PIXELS_SEEN, _PIXELS_SEEN_IN_ALL = 32, 30_000
_USUAL = 0.9  # the share of a class's own pixels that count as like it


def likeness(
    panel: Panel, rows: np.ndarray, item: np.ndarray, label: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """For each item, the other class that it is most like, and whether it is far from both that and its own.

    `item` numbers the suspect of each of the panel's `rows`, and `label` is each suspect's.
    """
    count, most = len(label), min(_PIXELS_SEEN, _PIXELS_SEEN_IN_ALL // len(label))
    size = np.bincount(item)
    seen = places_in_group(item) % np.ceil(size / most).astype(int)[item] == 0
    pixels, item = panel.pixels(rows[seen]), item[seen]

    def votes(block: slice) -> np.ndarray:
        return group_sums(item[block], panel.opinions(pixels[block]).consensus, count)

    rival = others_only(np.asarray(sum(in_threads(votes, blocks(len(item), 2048), progress))), label).argmax(axis=1)
    remoteness = panel.student.remoteness(panel.sample.points, panel.sample.label)
    usual = np.array([np.quantile(remoteness[rows], _USUAL) for rows in members(panel.sample.label)])
    beyond_own, beyond_rival = (
        means(item, panel.student.remoteness(pixels.points, each[item])) - usual[each] for each in (label, rival)
    )
    centres = group_centres(item, pixels.points, np.ones(len(item)), count)
    as_polygon = np.log(panel.peers.distances(centres, rival, size, np.zeros(count, bool))[0] + 0.05)
    # A few pixels may stray by chance, so they must lie further out.
    return rival, (beyond_own > 0) & (beyond_rival + as_polygon / 2 > 0.1 + 0.5 / size)
