"""Benchmarks, in three groups: speed, accuracy and papers. `make benchmark` runs them."""

import support  # noqa: F401  (registers the checkout as `second_opinion`)
