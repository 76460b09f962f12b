"""Class names as values of the user's own class field."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from qgis.core import QgsField

from ..core.class_names import class_name
from .fields import plain


class ClassValues:
    """Call it with a class name. A class that the field already holds gets the value that it has there.

    A number field cannot hold a new name such as “shadow”, so that class gets the next free whole number.
    Tell the user what `numbered` holds. Pass the `new_names` that will be asked for, to keep their numbers free.
    """

    def __init__(self, field: QgsField, values: Iterable[Any], new_names: Iterable[str] = ()) -> None:
        self._field = field
        self._values = {class_name(value): value for value in map(plain, values)}
        self.numbered: dict[str, int] = {}
        for name in new_names:
            if (number := self._number(name)) is not None:
                self._values.setdefault(name, number)

    def __call__(self, name: str) -> Any:
        if name not in self._values:
            value = self._number(name) if self._field.isNumeric() else name
            if value is None:
                taken = (each for each in self._values.values() if isinstance(each, (int, float)) and each == each)
                value = self.numbered[name] = int(max([0, *taken])) + 1
            self._values[name] = value
        return self._values[name]

    def _number(self, name: str) -> float | None:
        """None where the field cannot hold the name as the number that it spells."""
        try:
            value = self._field.convertCompatible(name)
        except ValueError:
            return None
        return value if isinstance(value, (int, float)) and math.isfinite(value) and class_name(value) == name else None
