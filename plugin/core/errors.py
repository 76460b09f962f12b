"""The errors that reach the user, and the limits, far above real use, beyond which input is refused."""

from __future__ import annotations

from numbers import Integral

MAX_CLASSES = 500
MAX_SITES = 500  # suggested in one run
MAX_BANDS = 2_000
MAX_PIXELS = 50_000_000
MAX_VALUES = 1_000_000_000  # labelled pixels times bands: 4 GB in memory


class SecondOpinionError(Exception):
    """Something the user can correct. The message names the cause and says what to do."""


class Cancelled(SecondOpinionError):
    def __init__(self) -> None:
        super().__init__("Cancelled. No output was written.")


EXPECTED_ERRORS = (SecondOpinionError, OSError, MemoryError, ModuleNotFoundError)  # any other is a bug


def message_of(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer labels or bands at a time."
    if isinstance(error, ModuleNotFoundError):
        return f"This QGIS does not have the Python package {error.name}. Install it."
    return str(error)


def require_whole_number(name: str, value: object, minimum: int = 1) -> int:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise SecondOpinionError(f"{name} must be a whole number of {minimum} or more, and not {value!r}.")
    return int(value)
