"""Errors that the attribute table shows by itself, whatever the imagery says. They lead the queue."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from hashlib import sha256

import numpy as np
from qgis.core import QgsGeometry, QgsRectangle, QgsUnitTypes

from ...core.classes import class_name
from ...core.detectors.check import Model
from ...core.errors import SecondOpinionError
from ...core.messages import counted
from ...data.grid import Grid
from ...review.queue import Item
from ...review.spectra import ClassSignature, Pixels
from ...review.verdict import likeliest_class
from ..editing.label_table import LabelTable
from ..fields import plain
from ..geometry import Projector, to_wkb
from ..inputs.value_maps import value_map
from .locator import Locator
from .reviewed import ReviewSamples

_MIN_WORD = 5  # letters; shorter words that differ by one, such as “silt” and “salt”, are mostly different words
_MAX_LISTED_EMPTY = 20  # more features without a class than this were left so on purpose, and make one item
_MAX_SHOWN = 50  # features of one error, on the map
_ROMAN = re.compile("[ivx]+")


class TableKind(str, Enum):
    """Review files hold the values."""

    TYPO = "typo"
    NO_CLASS = "no class"
    SWAPPED = "swapped coordinates"
    SHIFTED = "shifted layer"


MANY_EMPTY = f"{TableKind.NO_CLASS.value}: many"  # the id of that item


@dataclass(frozen=True)
class TableError:
    item: Item
    geometry: QgsGeometry  # where to show it, in the review's CRS
    features: Sequence[int] = ()  # indices into the layer as it is
    pixels: Pixels | None = None
    offset: tuple[float, float] = (0.0, 0.0)  # east and north, in the main raster's map units

    @property
    def kind(self) -> TableKind:
        return TableKind(self.item.kind)


class AllSwapped(SecondOpinionError):
    """No review can start, but one edit would mend that."""

    def __init__(self, name: str, fids: Sequence[int]) -> None:
        super().__init__(f"No label of “{name}” lies on the raster, but they would if X and Y were swapped.")
        self.fids = fids


def swapped_features(table: LabelTable, grids: Sequence[Grid]) -> list[int]:
    """Those that lie on no raster, and would if their x and y changed places."""
    boxes = (
        Projector(grid.crs, table.source.crs, table.context)(
            QgsGeometry.fromRect(QgsRectangle(*grid.extent)).densifyByCount(8)
        )
        for grid in grids
    )
    extents = [box.boundingBox() for box in boxes if not box.isEmpty()]
    swapped = {table.feature_of(part) for box in extents for part in table.parts_near(box, swapped=True)}
    placed = {table.feature_of(part) for box in extents for part in table.parts_near(box)} if swapped else set()
    return sorted(swapped - placed)


def is_misspelling(rare: str, usual: str) -> bool:
    """Whether they differ only in accents and punctuation, or by one slip in one long word."""
    own, other = _words(rare), _words(usual)
    if "".join(own) == "".join(other):
        return rare.casefold() != usual.casefold() and len("".join(own)) >= _MIN_WORD and not re.search(r"\d", rare)
    different = [pair for pair in zip(own, other) if pair[0] != pair[1]]
    if len(own) != len(other) or len(different) != 1:
        return False
    one, two = different[0]
    start = len(os.path.commonprefix([one, two]))
    end = len(os.path.commonprefix([one[start:][::-1], two[start:][::-1]]))
    left, right = one[start : len(one) - end], two[start : len(two) - end]
    slip = max(len(left), len(right)) == 1 or (len(left) == 2 and left == right[::-1])
    return slip and (left + right).isalpha() and len(two) >= _MIN_WORD and not _ROMAN.fullmatch(two)


def shifted_layer(source: ReviewSamples, locator: Locator, offset: tuple[float, float]) -> TableError:
    """`offset` is the move that would bring the labels on to the imagery."""
    crs = locator.to_scene[0].target
    unit = QgsUnitTypes.toAbbreviatedString(crs.mapUnits()) if crs.isValid() else "map units"
    moves = (
        f"{abs(length):.4g} {unit} {names[length < 0]}"
        for length, names in zip(offset, (("east", "west"), ("north", "south")))
        if length
    )
    reason = f"The labels fit the imagery better if they all move {' and '.join(moves)}."
    middle = source.sampled.part[len(source.sampled.part) // 2]
    geometry = locator.from_labels(source.matched.table.geometry_of(middle))
    return TableError(_item(TableKind.SHIFTED, "{:.6g} {:.6g}".format(*offset), reason), geometry, offset=offset)


class TableErrors:
    def __init__(self, source: ReviewSamples, locator: Locator, earlier: Sequence[TableError] = ()) -> None:
        """The pixels of the `earlier` ones are not read again."""
        self._source, self._table, self._locator = source, source.matched.originals.layer, locator
        same_bands = (each for each in earlier if each.pixels and each.pixels.spectra.shape[1] == source.band_count)
        self._earlier = {(each.item.id, to_wkb(each.geometry)): each.pixels for each in same_bands}

    def find(self, signatures: dict[str, ClassSignature], model: Model | None) -> list[TableError]:
        """None for labels that are a copy, such as those of a class raster, since they cannot be mended here."""
        if self._table.source.is_copy:
            return []
        return [*self._swapped(), *self._typos(), *self._without_class(signatures, model)]

    def _swapped(self) -> Iterator[TableError]:
        features = swapped_features(self._table, [stack.grid for stack in self._source.sampled.stacks])
        if features:
            geometry = self._geometry(features)
            reason = f"Off the raster, but on it with X and Y swapped: {counted(len(features), 'feature')}."
            item = _item(TableKind.SWAPPED, _digest(geometry), reason)
            geometry.get().swapXy()
            names = {self._table.labels.names[index] for index in features}
            yield self._error(replace(item, given=names.pop() if len(names) == 1 else ""), features, geometry)

    def _typos(self) -> Iterator[TableError]:
        table, field = self._table, self._table.source.fields[self._table.column]
        if field.isNumeric():
            return
        counts, offered = Counter(table.labels.names), set(value_map(field).values())
        for rare in sorted(set(self._source.sampled.samples.classes) & counts.keys() - offered):
            usual = (name for name, count in counts.most_common() if name and count >= 2 * counts[rare])
            if meant := next(
                (name for name in usual if abs(len(name) - len(rare)) < 3 and is_misspelling(rare, name)), ""
            ):
                features = [index for index, name in enumerate(table.labels.names) if name == rare]
                own, other = (counted(counts[name], "feature") for name in (rare, meant))
                reason = f"“{rare}” ({own}) may be a misspelling of “{meant}” ({other})."
                item = replace(_item(TableKind.TYPO, rare, reason), given=rare, suggested=meant)
                yield self._error(item, features, self._geometry(features))

    def _without_class(self, signatures: dict[str, ClassSignature], model: Model | None) -> Iterator[TableError]:
        table, labels = self._table, self._table.labels
        empty = [
            i
            for i, name in enumerate(labels.names)
            if not name and not class_name(plain(table.features[i][table.column]))
        ]
        empty = [index for index in empty if self._is_on_a_raster(labels.geometries[index])]
        if len(empty) > _MAX_LISTED_EMPTY:
            reason = (
                f"{len(empty):,} features have no class, so they are left out. A class that you choose goes to all."
            )
            geometry = self._locator.from_labels(self._geometry(empty))
            yield TableError(replace(_item(TableKind.NO_CLASS, "", reason), id=MANY_EMPTY), geometry, empty)
            return
        for index in empty:
            item = _item(TableKind.NO_CLASS, _digest(labels.geometries[index]), "It has no class, so it is left out.")
            error = self._error(item, [index], labels.geometries[index])
            if error.pixels and (nearest := likeliest_class(error.pixels, signatures, model)):
                reason = f"{item.reason} Its pixels are most like “{nearest}”."
                error = replace(error, item=replace(item, suggested=nearest, reason=reason))
            yield error

    def _is_on_a_raster(self, geometry: QgsGeometry) -> bool:
        moved = self._locator.from_labels(geometry)
        pairs = zip(self._locator.to_scene, self._source.sampled.stacks)
        return not moved.isEmpty() and any(
            project(moved).intersects(QgsRectangle(*stack.grid.extent)) for project, stack in pairs
        )

    def _geometry(self, features: Sequence[int]) -> QgsGeometry:
        return QgsGeometry.collectGeometry([self._table.labels.geometries[index] for index in features[:_MAX_SHOWN]])

    def _error(self, item: Item, features: Sequence[int], geometry: QgsGeometry) -> TableError:
        geometry = self._locator.from_labels(geometry)
        pixels = self._earlier.get((item.id, to_wkb(geometry))) or self._locator.read(geometry)
        return TableError(item, geometry, features, pixels)


def _item(kind: TableKind, subject: str, reason: str) -> Item:
    return Item(np.zeros(0, int), "", kind=kind.value, reason=reason, id=f"{kind.value}: {subject}")


def _digest(geometry: QgsGeometry) -> str:
    """Of its bounds, which saving in any format leaves as they are."""
    return sha256(geometry.boundingBox().toString(6).encode()).hexdigest()[:16]


def _words(name: str) -> list[str]:
    letters = (each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each))
    return re.findall(r"[^\W_]+", "".join(letters))
