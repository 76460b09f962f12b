"""The grid and the label of a decision from a review file of format version 1, which stored neither."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from qgis.core import QgsCoordinateTransformContext

from ...core.enums import Kind
from ...data.grid import Grid, Window
from ...data.rasterise import Shapes, rasterise
from ...data.scenes import EVERY_SCENE, RasterSource, match_scenes
from ...review.decisions import Decision, Label
from ..geometry import Projector, from_wkb, shapes
from ..review.file import Review
from .decided_pixels import DecidedPixels, grid_of, stored_grid

_REACH = 1 << 18  # pixels from the outline to the edge of a grid that is rebuilt from it
_ROUNDING = 1e-3  # pixels


def with_grids(
    review: Review, scenes: Sequence[tuple[RasterSource, Grid]], context: QgsCoordinateTransformContext
) -> list[Decision]:
    """That of the scene, where the outline follows its pixels. Otherwise the outline and its pixel count give it."""
    onto = [Projector.onto(review.crs, grid, context) for _, grid in scenes]

    def grid(decision: Decision) -> Grid:
        geometry = from_wkb(decision.geometry)
        for project, (_, own) in zip(onto, scenes):
            outline = shapes([project(geometry)])
            corners = np.array(own.to_pixels(outline.x, outline.y))
            count = rasterise(outline, own).length.sum()
            if count and decision.pixels in (0, count) and (np.abs(corners - np.round(corners)) < _ROUNDING).all():
                return own
        rebuilt = _rebuilt_grid(shapes([geometry]), geometry.area(), decision.pixels, review.crs)
        return rebuilt.cut(Window(-_REACH, -_REACH, 2 * _REACH, 2 * _REACH))

    return [each if each.grid else replace(each, grid=stored_grid(grid(each))) for each in review.decisions]


def with_labels(
    decisions: Sequence[Decision],
    pixels: DecidedPixels,
    scenes: Sequence[RasterSource],
    label_of: Callable[[int], Label],
) -> list[Decision]:
    """Each with the label that was shown: the polygon that is its outline, or the smallest that holds its pixels."""
    table = pixels.table
    classes: dict[int, set[str]] = defaultdict(set)  # that earlier decisions gave each part

    def completed(decision: Decision) -> Decision:
        geometry, grid = pixels.outline_to_labels(from_wkb(decision.geometry)), grid_of(decision)
        under = _of_scene(decision, pixels.parts_on(decision), pixels, scenes)
        near = [part for part in under if decision.old in {table.name_of(part), *classes[part]}]
        places, same = pixels.places(decision), table.parts_like(geometry, pixels.tolerance)
        parts = whole = [part for part in near if part in same]
        if not whole:
            as_drawn = decision.kind == Kind.WHOLE.value and len(places) > 1
            holding = [p for p in near if pixels.runs(p, grid).cover(places).all() and (classes[p] or not as_drawn)]
            sizes = [(bool(pixels.runs(p, grid).small.any()), int(pixels.runs(p, grid).length.sum())) for p in holding]
            parts = [part for part, size in zip(holding, sizes) if size == min(sizes)]
        if not parts:
            # Applied by 0.2.0. It must not take a label that is drawn there later.
            gone = not table.source.is_partial and pixels.show_result(decision)
            return replace(decision, label=Label(b"", "", decision.old, copies=0)) if gone else decision
        if len(parts) > 1 and _scene_is_unknown(decision, parts, pixels, scenes):
            return decision
        part = max(parts, key=lambda part: decision.old in classes[part])
        classes[part].add(decision.outcome)
        return replace(decision, label=label_of(part), whole=bool(whole))

    return [each if each.label else completed(each) for each in decisions]


def _of_scene(decision: Decision, parts: list[int], pixels: DecidedPixels, scenes: Sequence[RasterSource]) -> list[int]:
    """Version 1 names the scene only where the run had several."""
    if decision.scene:
        (number,) = match_scenes([decision.scene], scenes)
        if scenes and number is None:
            return []
        scenes = [RasterSource(decision.scene, decision.scene) if number is None else scenes[number]]
    names = [pixels.table.labels.scenes[pixels.table.feature_of(part)] for part in parts]
    numbers = match_scenes(names, scenes) if scenes else [EVERY_SCENE] * len(parts)
    return [part for part, number in zip(parts, numbers) if number is not None]


def _scene_is_unknown(
    decision: Decision, parts: list[int], pixels: DecidedPixels, scenes: Sequence[RasterSource]
) -> bool:
    table = pixels.table
    if decision.scene:
        return not table.scene_field
    return len(scenes) != 1 and len({table.labels.scenes[table.feature_of(part)] for part in parts}) > 1


def _rebuilt_grid(outline: Shapes, area: float, pixels: int, crs: str) -> Grid:
    """An outline of pixels has their area, and edges that are whole numbers of them. Any grid suits other polygons."""
    corners = outline.x + 1j * outline.y
    edges = np.diff(corners)[np.diff(outline.ring) == 0]
    longest = edges[np.abs(edges).argmax()]
    along = longest / abs(longest)
    width = height = math.sqrt(area / max(pixels, 1)) or abs(longest)
    slack, turned, offsets = _ROUNDING * width, edges / along, (corners - corners[0]) / along
    if (np.minimum(np.abs(turned.real), np.abs(turned.imag)) < slack).all():
        across, down = (_common_step(np.abs(axis), slack) for axis in (offsets.real, offsets.imag))
        count = across * down * pixels / area if pixels else 1  # of pixels in one such cell
        if count > 0.5 and abs(count - round(count)) < _ROUNDING * count:
            splits = [(across / n, down * n / round(count)) for n in range(1, round(count) + 1) if not round(count) % n]
            width, height = min(splits, key=lambda size: abs(math.log(size[0] / size[1])))
    right, below = complex(along * width), complex(along * -1j * height)
    origin = complex(corners[0])
    return Grid(1, 1, (origin.real, right.real, below.real, origin.imag, right.imag, below.imag), crs)


def _common_step(lengths: np.ndarray, slack: float) -> float:
    def divisor(one: float, other: float) -> float:
        return one if other < slack else divisor(other, abs(math.remainder(one, other)))

    return reduce(divisor, np.unique(lengths).tolist())
