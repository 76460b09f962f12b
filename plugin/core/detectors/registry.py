"""The detectors by id. Processing, the dock and the experiments all build them from here.

QGIS loads this file at its start, so each detector is imported only when it is built.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ..dependencies import require_scikit_learn
from ..enums import Covariance, Learner, Metric, typed_options
from ..errors import SecondOpinionError
from ..progress import Progress

if TYPE_CHECKING:
    import numpy as np

    from ..samples import Samples
    from ..scores import Scores

    Detect = Callable[[Samples, Progress], Scores]

Options = Mapping[str, Any]  # by the name of the Processing parameter; values may be text
_USUAL_BATCH = 20


@dataclass(frozen=True)
class Detector:
    id: str  # also that of its Processing algorithm
    title: str
    summary: str
    load: Callable[[Options], Callable[..., Scores]]  # gives a function of `samples` and `progress=`
    defaults: Options
    threshold: float = 0.5  # cleaning drops the pixels with less confidence
    calibrated: bool = False  # its confidences add up to the expected number of right labels
    batch_option: str = ""  # of a detector that asks in rounds: the option that sets their size

    def build(self, options: Options | None = None, **keywords: Any) -> Detect:
        """A function for any thread. Options that are missing get their defaults, and unknown ones are ignored.

        The `keywords` go to the detector's own function.
        """
        from ..scores import on_native_pixels

        detect = self.load(typed_options(self.defaults, options or {}))
        return lambda samples, progress: on_native_pixels(samples, partial(detect, progress=progress, **keywords))

    def batch(self, options: Options | None = None) -> int:
        """How many decisions a review takes before it scores the labels again."""
        return typed_options(self.defaults, options or {}).get(self.batch_option, _USUAL_BATCH)

    def confidence(self, samples: Samples, seed: int, progress: Progress) -> np.ndarray:
        """With the default options and no messages, which would repeat for each fold or round."""
        return self.build({"SEED": seed})(samples, Progress(progress.show, progress.cancelled)).confidence

    def variant(self, id: str, **defaults: Any) -> Detector:
        return replace(self, id=id, defaults={**self.defaults, **defaults})


def _check(options: Options) -> Callable[..., Scores]:
    from .check import check

    return partial(check, seed=options["SEED"])


def _pwem(options: Options) -> Callable[..., Scores]:
    from .pwem import pwem

    return partial(
        pwem,
        k_range=(options["K_MIN"], options["K_MAX"]),
        covariance=options["COVARIANCE"],
        balanced=options["BALANCED"],
        max_bands=options["MOST_BANDS"],
        starts=options["STARTS"] or None,
        suspects=options["COUNT"],
        seed=options["SEED"],
    )


def _requery(options: Options) -> Callable[..., Scores]:
    from .requery import Requery

    require_scikit_learn()
    return Requery(options["METRIC"], options["LEARNER"], options["BATCH"], options["SEED"])


CHECK = Detector(
    "check",
    "Check labels",
    "Finds wrong polygons, parts, edges and pixels, and says why.",
    _check,
    {"SEED": 0},
    threshold=0.6,  # above 0.5, since a wrong label harms training more than a lost one does
    calibrated=True,
)
PWEM = Detector(
    "pwem",
    "Score labels by clustering (PWEM)",
    "Clusters each pair of classes, and lists the pixels that cluster with the other class.",
    _pwem,
    {
        "COUNT": 100,
        "K_MIN": 2,
        "K_MAX": 4,
        "COVARIANCE": Covariance.FULL,
        "BALANCED": True,
        "MOST_BANDS": 12,
        "STARTS": 0,  # by the number of classes
        "SEED": 0,
    },
    threshold=0.75,  # the paper's; PWEM scores wrong labels near 0.5
)
REQUERY = Detector(
    "requery",
    "Re-query labels by margin",
    "Trains a linear classifier, and lists the most doubtful pixels in rounds.",
    _requery,
    {"METRIC": Metric.MNM, "BATCH": 100, "LEARNER": Learner.LOGISTIC, "SEED": 0},
    batch_option="BATCH",
)
DETECTORS = (CHECK, PWEM, REQUERY)
# What the experiments compare. Saved models hold positions in this list, so add to its end.
METHODS = (
    CHECK,
    PWEM,
    PWEM.variant("pwem-literal", BALANCED=False),
    *(REQUERY.variant(metric.value, METRIC=metric) for metric in Metric),
)


def detector(id: str) -> Detector:
    """One of `DETECTORS` or `METHODS`, in any letter case."""
    known = {each.id.casefold(): each for each in (*DETECTORS, *METHODS)}
    if not isinstance(id, str) or id.casefold() not in known:
        raise SecondOpinionError(f"There is no method “{id}”. Choose from: {', '.join(d.id for d in known.values())}.")
    return known[id.casefold()]


def default_threshold(method: str) -> float:
    """The confidence below which cleaning drops a pixel.

    Parameters
    ----------
    method : "check", "pwem", "pwem-literal" or "requery".
    """
    return detector(method).threshold
