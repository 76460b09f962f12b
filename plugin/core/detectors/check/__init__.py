"""The default detector. docs/check.md says how it works."""

from .detector import CheckScores, check, check_label
from .model import Likeness, Model

__all__ = ["CheckScores", "Likeness", "Model", "check", "check_label"]
