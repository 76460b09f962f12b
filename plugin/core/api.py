"""The public Python API. It needs no QGIS: see docs/python-api.md."""

from .check import check
from .choices import Covariance, Kind, Learner, Metric
from .errors import Cancelled, SecondOpinionError
from .progress import Progress
from .pwem import pwem
from .requery import Requery, requery
from .samples import Samples
from .scores import Scores, Suspect

__all__ = [
    "Cancelled",
    "Covariance",
    "Kind",
    "Learner",
    "Metric",
    "Progress",
    "Requery",
    "Samples",
    "Scores",
    "SecondOpinionError",
    "Suspect",
    "check",
    "pwem",
    "requery",
]
