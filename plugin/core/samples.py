"""What every detector takes: labelled pixels, one row each, and each pixel's place as one sortable number."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .classes import require_two_classes
from .errors import MAX_CLASSES, SecondOpinionError
from .imagery import Imagery, NativeGrids
from .messages import listed
from .numerics.groups import number_by_appearance
from .numerics.outliers import clip_outliers, frequent_fill

_BITS = 24
MAX_SIDE = 1 << _BITS
_MISSING = ("", "nan", "<NA>", "NaT")  # how numpy and pandas write a missing value
_PER_PIXEL = (
    "spectra",
    "label",
    "feature",
    "row",
    "col",
    "scene",
    "reviewed",
    "confirmed",
    "native_place",
    "native_centre",
)


def place(row: np.ndarray, col: np.ndarray, scene: np.ndarray | int = 0) -> np.ndarray:
    """Sorts by scene, then row, then column. The next pixel in a row has the next number."""
    return (np.asarray(scene, np.int64) * MAX_SIDE + np.asarray(row, np.int64)) * MAX_SIDE + col


def row_and_col(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return ((places >> _BITS) & (MAX_SIDE - 1)).astype(np.int32), (places & (MAX_SIDE - 1)).astype(np.int32)


def along_rows(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Made-up rows and columns, in which pixels are neighbours only if their `steps` differ by 1."""
    row, col = np.divmod(steps, MAX_SIDE // 2)
    return (2 * row).astype(np.int32), col.astype(np.int32)


@dataclass(frozen=True)
class Samples:
    """Build with `Samples.of`.

    Classes and features are numbered in order of appearance, so their names cannot change a result.
    A pixel under labels of different classes has one row for each.
    """

    spectra: np.ndarray  # (pixels, bands) float32, all finite
    label: np.ndarray  # index into `classes`
    classes: tuple[str, ...]
    feature: np.ndarray  # which single polygon, line or point gave the label: 0 to features - 1
    row: np.ndarray
    col: np.ndarray
    scene: np.ndarray  # which image; a feature lies on one
    reviewed: np.ndarray  # the analyst has seen it, so it is never asked again
    confirmed: np.ndarray  # reviewed, and its label is certain
    # Only for an image that was resampled to a finer grid; see data/read/native_resolution.py.
    native_place: np.ndarray | None = None  # the place of its native pixel, on the grid of those
    native_centre: np.ndarray | None = None  # it lies at the centre of that pixel
    native_grids: NativeGrids | None = None
    imagery: Imagery | None = None  # the same bands around the labels; None for a plain table
    band_names: tuple[str, ...] = ()  # as reasons give them; without any, bands go by number
    has_positions: bool = True  # False for a plain table, whose rows and columns are made up

    @classmethod
    def of(
        cls,
        spectra: ArrayLike,
        labels: ArrayLike,
        *,
        feature: ArrayLike | None = None,
        row: ArrayLike | None = None,
        col: ArrayLike | None = None,
        scene: ArrayLike | None = None,
        confirmed: ArrayLike | None = None,
    ) -> Samples:
        """From arrays, lists or pandas objects. Extreme values are capped, in a copy.

        Parameters
        ----------
        spectra : (pixels, bands) finite numbers.
        labels : (pixels,) class names or numbers, none of them missing.
        feature : (pixels,) the id of each pixel's polygon, line or point. By default each row is a point.
        row, col : (pixels,) each pixel's position in its image, counted from 0. Give both or neither.
        scene : (pixels,) the id of each pixel's image, if there are several.
        confirmed : (pixels,) True where the label is certain. Those rows are never suspects.
        """
        table = as_spectra(spectra, copy=True)
        count = len(table)
        if (row is None) != (col is None):
            raise SecondOpinionError("Give both row and col, or neither.")
        names, label = _distinct("labels", labels, count)
        if len(names) > MAX_CLASSES:
            raise SecondOpinionError(f"The labels have {len(names):,} classes, and the limit is {MAX_CLASSES}.")
        clip_outliers(table, label)
        if fill := frequent_fill(table):
            raise SecondOpinionError(
                f"Many rows hold {fill[1]:g} in column {fill[0]}, which looks like a NoData value. "
                "Drop those rows or that band first."
            )
        image = np.zeros(count, int) if scene is None else _distinct("scene", scene, count)[1]
        group = np.arange(count) if feature is None else _distinct("groups (feature)", feature, count)[1]
        if row is None or col is None:
            down, across = along_rows(2 * np.arange(count))  # apart, so that no two pixels are neighbours
        else:
            down, across = _whole_numbers("row", row, count, MAX_SIDE), _whole_numbers("col", col, count, MAX_SIDE)
        certain = np.zeros(count, bool) if confirmed is None else _whole_numbers("confirmed", confirmed, count, 2) > 0
        return cls(
            spectra=table,
            label=label,
            classes=tuple(map(str, names)),
            feature=np.unique(image.astype(np.int64) * count + group, return_inverse=True)[1],
            row=down,
            col=across,
            scene=image.astype(np.int16),
            reviewed=certain.copy(),
            confirmed=certain,
            has_positions=row is not None,
        ).renumbered()

    def __len__(self) -> int:
        return len(self.label)

    @property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.label, minlength=len(self.classes))

    def subset(self, which: np.ndarray) -> Samples:
        """The rows picked by a mask or by indices. Classes and features are numbered anew."""
        return self.only(np.asarray(which)).renumbered()

    def only(self, which: np.ndarray) -> Samples:
        """The same rows, with the numbers that they have here. A mask that picks all copies nothing."""
        if which.dtype == bool and which.all():
            return self
        columns = {name: getattr(self, name) for name in _PER_PIXEL}
        return replace(self, **{name: column[which] for name, column in columns.items() if column is not None})

    def renumbered(self) -> Samples:
        """With no unused class or feature number."""
        label, kept = number_by_appearance(self.label)
        classes = tuple(self.classes[index] for index in kept)
        return replace(self, label=label, classes=classes, feature=number_by_appearance(self.feature)[0])

    def require_classes(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.classes:
                known = listed([repr(each) for each in self.classes])
                raise SecondOpinionError(f"{name!r} is not a class of the labels. They are: {known}.")

    def require_two_classes(self) -> None:
        require_two_classes(self.classes)


def as_spectra(spectra: ArrayLike, copy: bool = False) -> np.ndarray:
    """A user's table as (pixels, bands) float32."""
    table = as_numbers("The spectra", spectra)
    if table.ndim != 2 or not table.size:
        raise SecondOpinionError("The spectra must be a table with one row per pixel and one column per band.")
    if not (finite := np.isfinite(table)).all():
        raise SecondOpinionError(
            f"The spectra hold NaN or infinite values, first in row {finite.all(axis=1).argmin()}. "
            "Drop those rows or bands first."
        )
    return np.array(table, order="C") if copy else table


def as_numbers(name: str, values: ArrayLike, dtype: Any = np.float32) -> np.ndarray:
    """Masked values become NaN."""
    try:
        with np.errstate(over="ignore"):
            return (
                np.ma.filled(values.astype(dtype), np.nan)
                if isinstance(values, np.ma.MaskedArray)
                else np.asarray(values, dtype)
            )
    except (TypeError, ValueError) as error:
        raise SecondOpinionError(f"{name} must be a dense array of numbers ({error}).") from None


def as_column(name: str, values: ArrayLike, count: int) -> np.ndarray:
    """One value for each row, in the user's own type."""
    array = np.asanyarray(values) if hasattr(values, "shape") else np.array(values, object)
    if array.shape not in ((count,), (count, 1)):
        raise SecondOpinionError(f"{name} must have one value for each of the {count} rows of spectra.")
    return array.reshape(count)


def _distinct(name: str, values: ArrayLike, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and each row's index into them."""
    array = as_column(name, values, count)
    if array.dtype == object or np.ma.is_masked(array):
        array = np.array(["" if value is None else str(value) for value in array.tolist()])
    distinct, index = np.unique(np.asarray(array), return_inverse=True)
    if (missing := np.isin(distinct.astype(str), _MISSING)[index]).any():
        raise SecondOpinionError(f"{name} has missing values, first in row {missing.argmax()}. Drop those rows first.")
    return distinct, index


def _whole_numbers(name: str, values: ArrayLike, count: int, limit: int) -> np.ndarray:
    numbers = as_numbers(name, as_column(name, values, count), np.float64)
    if not ((numbers >= 0) & (numbers < limit) & (numbers == np.floor(numbers))).all():
        raise SecondOpinionError(f"{name} must hold whole numbers from 0 to {limit - 1:,}.")
    return numbers.astype(np.int32)
