"""GDAL's failures as messages for the user, whether or not its exceptions are switched on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from osgeo import gdal

from ..core.errors import SecondOpinionError


@contextmanager
def gdal_errors(message: str) -> Iterator[None]:
    """Raise `message`, with GDAL's own words after it, if a GDAL call in the block fails."""
    failures: list[str] = []

    def collect(level: int, _: int, text: str) -> None:
        if level >= gdal.CE_Failure:
            failures.append(text)

    gdal.PushErrorHandler(collect)
    try:
        yield
    except RuntimeError as error:
        failures.append(str(error))
    except (AttributeError, TypeError):  # with exceptions off, a failed call returns None
        if not failures:
            raise
    finally:
        gdal.PopErrorHandler()
    if failures:
        raise SecondOpinionError(f"{message} (GDAL: {failures[0].strip()})")
