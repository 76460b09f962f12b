"""The default detector. docs/check.md says how it works."""

from .detector import CheckScores, check, check_label
from .fitted_model import ClassProbabilities, Model

__all__ = ["CheckScores", "ClassProbabilities", "Model", "check", "check_label"]
