"""Shared by the tests and the benchmarks. Importing it makes the checkout importable as `second_opinion`."""

import importlib.util
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def register(root):
    spec = importlib.util.spec_from_file_location("second_opinion", Path(root, "__init__.py"))
    sys.modules["second_opinion"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["second_opinion"])


if "second_opinion" not in sys.modules:
    register(ROOT)
