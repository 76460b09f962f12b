"""The review queue: what kind each suspect is, what is said of it, and which is asked first."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...enums import Kind, Support
from ...numerics.groups import (
    means,
    members,
    one_each,
    places_in_group,
)
from ...numerics.linalg import squared_lengths
from ...samples import Samples
from ...scores import DOUBTFUL, Suspect
from .findings import SEPARABLE, PixelFindings
from .fitted_model import Model
from .regions import Regions

MAX_SUSPECTS = 5000
_KINDS = (Kind.FOREIGN, Kind.PIXEL, Kind.WHOLE, Kind.EDGE, Kind.PART)  # a suspect is of the first that fits
_SIZE_POWER, _CROWDING_POWER = 0.75, 0.1
_MAX_SUPPORTED = 0.95
_FAINT = 0.2  # among polygons, a suspect in less doubt, or a mere part, must stand to mend at least one pixel
_DISTINCT_BANDS = 20  # of more bands than this, neighbours say the same


def queue(model: Model, samples: Samples, found: PixelFindings, regions: Regions) -> list[Suspect]:
    """Those that are probably wrong, then those that are worth a glance; in each, the most harmful first."""
    rows = np.flatnonzero((found.suspect >= 0) & ~samples.reviewed)
    if not len(rows):
        return []
    item, count = found.suspect[rows], len(found.rival)
    size, doubt = np.bincount(item, minlength=count), np.nan_to_num(means(item, found.doubt[rows], count))
    a_row = np.resize(one_each(item, rows), count)
    region_size, label = regions.size[regions.of_pixel[a_row]], samples.label[a_row]
    share = size / region_size
    probable = doubt > DOUBTFUL
    worth_a_glance = (size * doubt >= 1) | (share > 0.5) & ((doubt > _FAINT) | (model.point_share > 0.2))
    # A large mistake does more harm, but not in proportion: its pixels are near copies.
    priority = doubt * size**_SIZE_POWER
    separable = model.separation[label, found.rival] >= SEPARABLE
    # A look at the imagery cannot settle a choice between two classes that it does not tell apart.
    worth_a_glance &= separable | (share <= 0.5) | (doubt > _FAINT)
    worth_a_glance &= means(item, found.support[rows] == Support.SUPPORTED, count) < _MAX_SUPPORTED
    listed = np.flatnonzero((size > 0) & (probable | worth_a_glance))
    listed = listed[np.argsort(-priority[listed], kind="stable")]
    # So that the first items show every class that has mistakes.
    priority[listed] /= (1 + probable[listed] * places_in_group(label[listed])) ** _CROWDING_POWER
    listed = listed[np.lexsort((-priority[listed], ~probable[listed]))][:MAX_SUSPECTS]
    kind = np.argmax([found.foreign & probable, region_size == 1, share > 0.9, found.on_edge, size > 0], axis=0)
    offered = (doubt * found.rival_chance > 1 - doubt) & (kind > 0)
    bands = model.samples.band_names or [f"band {number + 1}" for number in range(len(model.spread))]
    pixels, suspects = members(item, count), []
    for each in listed:
        its_rows, given, rival = rows[pixels[each]], label[each], int(found.rival[each])
        spectrum = samples.spectra[its_rows[:: 1 + len(its_rows) // 256]].mean(axis=0)
        seen = bool(found.seen[each] and kind[each] and (probable[each] or separable[each]))
        deciding = _deciding_bands(model, spectrum, given, rival if seen else None, bands)
        to_given, to_rival = squared_lengths((spectrum - model.signatures[[given, rival]]) / model.spread)
        names = samples.classes[given], samples.classes[rival]
        reason = _reason(_KINDS[kind[each]], share[each], *names, (seen, to_rival < to_given), deciding)
        if seen and not probable[each]:
            reason += f" “{names[0]}” can look like this too."
        if offered[each] and not seen:
            reason += f" The likeliest class is “{names[1]}”."
        suggested = rival if offered[each] else None
        suspects.append(
            Suspect(
                its_rows,
                _KINDS[kind[each]],
                reason,
                float(priority[each]),
                suggested,
                bool(probable[each]),
                rival if seen else None,
            )
        )
    return suspects


def _deciding_bands(model: Model, spectrum: np.ndarray, given: int, rival: int | None, bands: Sequence[str]) -> str:
    """Such as "K and Th are high": those furthest from the given class, and on the rival's side of it."""
    excess = (spectrum - model.signatures[given]) / model.spread
    if rival is not None:
        excess = excess * (excess * (model.signatures[rival] - model.signatures[given]) > 0)
    first = int(np.abs(excess).argmax())
    apart = np.abs(np.arange(len(bands)) - first) > len(bands) // _DISTINCT_BANDS
    furthest = [band for band in sorted({first, int((np.abs(excess) * apart).argmax())}) if abs(excess[band]) > 1]
    sides = {
        word: [bands[band] for band in furthest if sign * excess[band] > 0] for word, sign in (("high", 1), ("low", -1))
    }
    return " and ".join(
        f"{' and '.join(names)} {'are' if len(names) > 1 else 'is'} {word}" for word, names in sides.items() if names
    )


def _reason(kind: Kind, share: float, given: str, rival: str, like_rival: tuple[bool, bool], deciding: str) -> str:
    """`like_rival` is by the classifiers, and by the plain distance between the spectra that the analyst sees."""
    given, rival = f"“{given}”", f"“{rival}”"  # a class may be a bare number
    part = f"{share:.0%} of the polygon" if share >= 0.01 else "A speck of the polygon"
    subject = {Kind.PIXEL: "This pixel", Kind.WHOLE: "The polygon", Kind.EDGE: "The edge"}.get(kind, part)
    if kind is Kind.FOREIGN:
        line = f"{'This ground' if share > 0.9 else part} is like no labelled class"
    elif all(like_rival):
        line = f"{subject} looks more like {rival} than {given}"
    elif like_rival[0]:
        line = f"{subject} is near {given} in most bands, but its details and surroundings fit {rival} better"
    elif kind in (Kind.PART, Kind.EDGE):
        line = f"{subject} stands out from the rest, though it could still be {given}"
    else:
        line = f"{subject} could be {given}, but it differs from the other labels here"
    return f"{line}: {deciding} for {given}." if deciding else f"{line}."
