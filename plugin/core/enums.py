"""Fixed sets of choices, and the reading of option values. Scripts and stored files hold the values as they are."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, IntEnum
from typing import Any, TypeVar

from .errors import SecondOpinionError

Choice = TypeVar("Choice", bound=Enum)


class Kind(str, Enum):
    """What sort of mistake a suspect is. The values are written to outputs and review files."""

    WHOLE = "whole polygon"
    PART = "part of a polygon"
    EDGE = "mixed edge"
    FOREIGN = "like no class"
    PIXEL = "single pixel"
    OVERLAP = "overlap"


class SiteKind(str, Enum):
    """Why a site is worth labelling. The values are written to outputs and review files."""

    CONFUSED = "confused classes"
    THIN = "few labels"
    UNLIKE = "new ground"


class Support(IntEnum):
    """What the imagery says about a label. The values are those of the support raster."""

    CONTRADICTED = 1
    CANNOT_TELL = 2
    SUPPORTED = 3

    @property
    def words(self) -> str:
        return ("contradicts the label", "cannot tell", "supports the label")[self - 1]


class ContactFinding(str, Enum):
    """What the imagery says about a stretch of contact. The values are written to outputs."""

    MOVE = "move"
    CANNOT_TELL = "cannot tell"
    SUPPORTED = "supported"


class _Option(str, Enum):
    """Its values may be typed in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> _Option:
        for member in cls:
            if str(value).strip().casefold() == member.value.casefold():
                return member
        raise SecondOpinionError(f"{cls.__name__} cannot be “{value}”. Choose from: {', '.join(e.value for e in cls)}.")


class Metric(_Option):
    MNM = "MNM"
    MM = "MM"
    USE = "USE"
    USMS = "USMS"
    QBC = "QBC"
    KNN = "KNN"
    RAND = "RAND"


class Learner(_Option):
    LOGISTIC = "logistic"
    SVM = "svm"
    FOREST = "forest"
    SPATIAL = "spatial forest"


class Automatic(_Option):
    """The first of a list of choices, where the rest of the input decides."""

    AUTOMATIC = "automatic"


class Covariance(_Option):
    FULL = "full"
    DIAGONAL = "diagonal"


class LetterCase(_Option):
    """What to do with class names that differ only in letter case."""

    AUTOMATIC = "automatic"
    SAME = "same class"
    DIFFERENT = "different classes"


class CodeZero(_Option):
    """What the code 0 of a class raster means."""

    AUTOMATIC = "automatic"
    CLASS = "a class"
    UNLABELLED = "unlabelled"


class Cleaning(_Option):
    FILTER = "filter"
    WEIGHT = "weight"
    BOTH = "filter and weight"


class Method(_Option):
    """For the Python API: the ids of the detectors whose confidence can clean labels."""

    CHECK = "check"
    PWEM = "pwem"
    PWEM_LITERAL = "pwem-literal"


def typed_options(defaults: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Each option in the type of its default, which it takes where it is missing. Projects store options as text."""
    return {
        name: default if values.get(name) in (None, "") else _typed(name, values[name], type(default))
        for name, default in defaults.items()
    }


def _typed(name: str, value: Any, kind: Any) -> Any:
    if kind is bool:
        return str(value).lower() not in ("false", "0", "no", "off")
    try:
        return round(float(value)) if kind is int and not isinstance(value, int) else kind(value)
    except (TypeError, ValueError, OverflowError):
        raise SecondOpinionError(f"{name} must be a number, and not “{value}”.") from None
