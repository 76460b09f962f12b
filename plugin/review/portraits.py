"""What each class looks like: spectra for its envelope, and typical pixels for its chips."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.groups import look_up, members
from ..core.places import MOST_SIDE, place
from ..core.samples import Samples
from ..core.scores import DOUBTFUL

_MOST_SPECTRA = 300
_MOST_EXAMPLES = 6
_STEPS = np.array([-8, -4, -2, -1, 0, 1, 2, 4, 8])
_AROUND = (_STEPS[:, None] * MOST_SIDE + _STEPS).ravel()


@dataclass(frozen=True)
class Portrait:
    spectra: np.ndarray  # (pixels, bands) spread over the class's trusted pixels
    median: np.ndarray  # (bands,)
    examples: np.ndarray  # rows, the most typical first, each from another feature


def spread(rows: np.ndarray) -> np.ndarray:
    """Few enough to plot at once, from all over."""
    return rows[:: -(-len(rows) // _MOST_SPECTRA)]


def portraits(samples: Samples, confidence: np.ndarray, origin: np.ndarray) -> dict[str, Portrait]:
    """`origin` holds the number by which each row is known outside."""
    places = place(samples.row, samples.col, samples.scene)
    trusted = ~(confidence < DOUBTFUL)  # also where it was not assessed
    found = {}
    for name, own in zip(samples.classes, members(samples.label)):
        rows = spread(own[trusted[own]] if trusted[own].any() else own)
        spectra = samples.spectra[rows]
        median = np.median(spectra, axis=0)
        distance = _distances(spectra, median, spectra.std(axis=0))
        # A chip shows the ground round a pixel, so one well inside its polygon is better than one at the edge.
        near, labelled = look_up(places, places[rows, None] + _AROUND)
        alike = labelled & (samples.label[near] == samples.label[rows, None]) & trusted[near]
        best = rows[np.lexsort((distance, -alike.sum(axis=1), distance > np.median(distance)))]
        firsts = np.sort(np.unique(samples.feature[best], return_index=True)[1])[:_MOST_EXAMPLES]
        found[name] = Portrait(spectra, median, origin[best[firsts]])
    return found


def closest_class(spectrum: np.ndarray, among: dict[str, Portrait], but: str) -> str:
    """The class to compare with where the method suggests none. Empty if there is no other."""
    names = [name for name in among if name != but]
    if not names:
        return ""
    medians = np.array([among[name].median for name in names])
    scale = np.std([each.median for each in among.values()], axis=0)
    return names[int(_distances(medians, spectrum, scale).argmin())]


def _distances(spectra: np.ndarray, to: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.square((spectra - to) / np.where(scale > 0, scale, 1)).sum(axis=1)
