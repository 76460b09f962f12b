"""Fits the error model that the check ships with."""

import support  # noqa: F401  (registers the checkout as `second_opinion`)
