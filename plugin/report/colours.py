"""Colours for classes and chart series."""

from __future__ import annotations

from colorsys import hls_to_rgb

from ..core.enums import Support

SUPPORT_COLOURS = {Support.CONTRADICTED: "#c4122f", Support.CANNOT_TELL: "#bdbdbd", Support.SUPPORTED: "#4b94c9"}
# Okabe and Ito's set, then Paul Tol's muted one: both are made for colour-blind readers.
_SAFE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#f0e442",
    "#882255", "#44aa99", "#999933", "#aa4499", "#117733", "#ddcc77",
)  # fmt: skip
_GOLDEN_TURN = 0.381966
_LIGHTNESS = (0.35, 0.75, 0.55)


def colour(index: int) -> str:
    """As #rrggbb. Beyond the safe ones, neighbours in the list differ in both hue and lightness."""
    if index < len(_SAFE):
        return _SAFE[index]
    channels = hls_to_rgb(index * _GOLDEN_TURN % 1, _LIGHTNESS[index % len(_LIGHTNESS)], 0.6)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
