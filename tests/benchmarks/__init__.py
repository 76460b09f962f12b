"""Benchmarks. Run one from `tests/` with `python -m benchmarks.NAME`."""

import support  # noqa: F401  (registers the checkout as `second_opinion`)
