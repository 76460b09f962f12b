"""Classes numbered, as maps and other programs need them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from .class_names import natural_order

LARGEST_CODE = 65_535


def class_codes(names: Iterable[str], given: Mapping[str, int] | None = None) -> dict[str, int]:
    """A positive whole number for each class, ascending. With none `given`, a name that is such a number keeps it."""
    ordered = sorted(set(names), key=natural_order)
    own = {name: int(name) for name in ordered if re.fullmatch("[1-9][0-9]*", name) and int(name) <= LARGEST_CODE}
    codes = dict(given or own)
    taken = set(codes.values())
    free = (code for code in range(1, LARGEST_CODE + 1) if code not in taken)
    codes.update(zip([name for name in ordered if name not in codes], free))
    return dict(sorted(codes.items(), key=lambda item: item[1]))
