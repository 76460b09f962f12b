"""From the odds of each possible mistake to each pixel's doubt, and to the mistakes worth naming."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from . import evidence
from .judges import Judges
from .panel import Panel

LEAST_DOUBT = 0.08  # for a place in the queue
_STEP = 0.3  # a piece inside a suspect is one of its own where it is this much more in doubt


@dataclass(frozen=True)
class Verdicts:
    """One value for each of the rows judged."""

    doubt: np.ndarray  # the probability that the label is wrong
    mistake: np.ndarray  # a row that names the mistake that the pixel would be part of; -1 for none
    near_rim: np.ndarray  # within two pixels of its polygon's outline


def on_points(panel: Panel, judges: Judges, rows: np.ndarray) -> Verdicts:
    doubt = _probability(judges.point.odds(evidence.of_points(panel, rows))) * ~panel.samples.confirmed[rows]
    return Verdicts(doubt, np.where(doubt >= LEAST_DOUBT, rows, -1), np.ones(len(rows), bool))


def on_polygons(panel: Panel, judges: Judges, rows: np.ndarray) -> Verdicts:
    """A pixel's odds of being wrong are the sum of the odds of its polygon and of every piece that holds it."""
    block = evidence.of_polygons(panel, rows)
    tree, count, confirmed = block.tree, len(rows), panel.samples.confirmed[rows]
    odds = np.zeros(len(tree.parent), np.float32)
    odds[block.parts] = judges.part.odds(block.part_evidence)
    whole = judges.whole.odds(block.whole_evidence)
    if confirmed.any():  # what holds a confirmed pixel is not wrong as a whole
        odds[tree.sums(confirmed) > 0] = 0
        whole[block.body[confirmed]] = 0

    body = tree.spread_up(block.body)
    named_doubt = _probability(whole)[body]
    named = np.where(named_doubt >= LEAST_DOUBT, len(odds) + body, -1)

    def name_if_it_stands_out(nodes: np.ndarray) -> None:
        doubt = _probability(odds[nodes])
        stands_out = doubt >= np.where(named[nodes] < 0, LEAST_DOUBT, named_doubt[nodes] + _STEP)
        named[nodes[stands_out]], named_doubt[nodes[stands_out]] = nodes[stands_out], doubt[stands_out]

    tops = np.flatnonzero(tree.parent < 0)
    odds[tops] += whole[body[tops]]
    name_if_it_stands_out(tops)
    for nodes, parents in tree.downwards():
        odds[nodes] += odds[parents]
        named[nodes], named_doubt[nodes] = named[parents], named_doubt[parents]
        name_if_it_stands_out(nodes)
    mistake = _joined(named[:count], named_doubt[:count] >= 0.5, block.links)
    first_row = np.zeros(mistake.max() + 1, int)
    first_row[mistake] = rows
    mistake = np.where(named[:count] < 0, -1, first_row[mistake])
    return Verdicts(_probability(odds[:count]), mistake, _near_rim(block.links, count))


def _probability(odds: np.ndarray) -> np.ndarray:
    return odds / (1 + odds)


def _joined(named: np.ndarray, likely: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Likely mistakes that touch are one mistake."""
    first, second = named[links[:, likely[links[0]] & likely[links[1]]]] + 1
    apart = first != second
    graph = sparse.csr_matrix((apart[apart], (first[apart], second[apart])), (named.max() + 2,) * 2)
    return connected_components(graph, directed=False)[1][named + 1]


def _near_rim(links: np.ndarray, count: int) -> np.ndarray:
    rim = np.bincount(links.ravel(), minlength=count) < 4
    rim[links[:, rim[links[0]] | rim[links[1]]]] = True
    return rim
