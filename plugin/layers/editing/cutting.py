"""Labels divided along the edges of their pixels, so that each piece labels exactly the pixels of its group.

Polygons are cut in pixel coordinates, snapped, where every cut is exact. An overlay is slow, so it cuts only the
patches that meet a polygon's boundary. The others are traced, and put in as holes. The array work is done for many
polygons at once, each as a scene of its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
from qgis.core import QgsGeometry, QgsRectangle, QgsWkbTypes
from qgis.PyQt.QtGui import QTransform

from ...core.errors import SecondOpinionError
from ...core.numerics.groups import look_up, members, run_starts
from ...core.progress import Progress
from ...core.samples import MAX_SIDE, place, row_and_col
from ...data.grid import Grid, Window
from ...data.rasterise import along_line, along_rings, rasterise
from ...data.vectorise import SCENE_PLACES, PixelSet, Rings, multipolygon, trace, vertices, with_holes
from ..geometry import POLYGONS, flat, from_wkb, shapes, single_parts, to_wkb
from .parts import Footprint, Part

_MAX_RUNS = 3_000  # stretches of pixels in one overlay, which cannot be cancelled
_BATCH_PIXELS, _BATCH_POLYGONS = 50_000, 300
_SNAP = 2.0**-22  # pixels; a vertex just off a pixel's edge would leave a spike
_REACH = MAX_SIDE // 2
_PIXELS = Grid(1, 1, (0, 1, 0, 0, 0, 1), "")
_ENDLESS = _PIXELS.cut(Window(-_REACH, -_REACH, MAX_SIDE, MAX_SIDE))
_NEIGHBOURS = place(*np.indices((3, 3)).reshape(2, -1) - 1)

Pieces = list[tuple[int, Part]]  # each with its group


@dataclass(frozen=True)
class Cut:
    index: int  # of the part, in its footprint
    group: np.ndarray  # a number for each of the part's pixels
    main: int  # the group that also takes the area that has no pixel, such as what lies beyond the raster


def divide(footprint: Footprint, index: int, group: np.ndarray, main: int, progress: Progress) -> Pieces:
    return divide_many(footprint, [Cut(index, group, main)], progress)[index]


def divide_many(
    footprint: Footprint, cuts: Sequence[Cut], progress: Progress, only_main: bool = False
) -> dict[int, Pieces]:
    """By the index of the part. With `only_main`, the pieces of the other groups are left out."""
    pieces: dict[int, Pieces] = {}
    batch: list[_Polygon] = []
    total, done, waiting = sum(len(cut.group) for cut in cuts) or 1, 0, 0
    for count, cut in enumerate(cuts, 1):
        part, group = footprint.parts[cut.index], cut.group
        low, high = (int(group.min()), int(group.max())) if len(group) else (cut.main, cut.main)
        if low == high and (low == cut.main or cut.index not in footprint.clipped):
            pieces[cut.index] = [(low, part)]
        elif part.geometry.type() == POLYGONS:
            batch.append(_Polygon(footprint, cut))
        else:
            pieces[cut.index] = _divide_line(footprint, cut)
        waiting += len(group)
        if waiting >= _BATCH_PIXELS or len(batch) == _BATCH_POLYGONS or count == len(cuts):
            _cut_polygons(footprint.grid, batch, only_main, progress.part(done / total, (done + waiting) / total))
            pieces.update((each.cut.index, each.pieces(only_main, progress)) for each in batch)
            batch, done, waiting = [], done + waiting, 0
    return {cut.index: [each for each in pieces[cut.index] if each[0] == cut.main or not only_main] for cut in cuts}


def merged(polygons: Sequence[QgsGeometry]) -> list[QgsGeometry]:
    union = QgsGeometry.unaryUnion(list(map(_valid, polygons))) if len(polygons) > 1 else None
    return list(polygons) if union is None else _polygons(_done(union))


def joined_lines(lines: Sequence[QgsGeometry]) -> list[QgsGeometry]:
    """Saving a shapefile would join those that meet, which would then pass for a hand edit."""
    joined = single_parts(QgsGeometry.collectGeometry(list(lines)).mergeLines())
    return joined if 0 < len(joined) < len(lines) else list(lines)


def _divide_line(footprint: Footprint, cut: Cut) -> Pieces:
    grid, part, own = footprint.grid, footprint.parts[cut.index], footprint.places[footprint.rows_of(cut.index)]
    drawn, pieces = QgsGeometry(part.geometry.constGet().segmentize()), defaultdict(list)
    for line in single_parts(footprint.to_grid(QgsGeometry(drawn))):
        start, row, col = along_line(shapes([flat(line)]), grid)
        inside = (row >= 0) & (row < grid.height) & (col >= 0) & (col < grid.width)
        rows, found = look_up(own, place(row * inside, (col * inside).astype(np.int64)))
        numbers = np.where(found & inside, cut.group[rows], cut.main)
        firsts = np.flatnonzero(run_starts(numbers))
        ends = [0.0, *start[firsts[1:]].tolist(), line.length()]
        for number, first, last in zip(numbers[firsts].tolist(), ends, ends[1:]):
            pieces[number].append(QgsGeometry(line.constGet().curveSubstring(first, last)))
    if len(pieces) == 1:
        return [(number, part) for number in pieces]
    return [
        (number, replace(part, geometry=footprint.to_labels(each, near=drawn), tile=""))
        for number, singles in pieces.items()
        for each in singles
    ]


@dataclass
class _Tile:
    """A polygon, or a piece of one that has too many runs for one overlay. All is in pixels."""

    name: str
    shape: QgsGeometry
    main: int
    places: np.ndarray  # the pixels of the other groups
    group: np.ndarray
    overlaid: dict[int, list[QgsGeometry]] = field(default_factory=dict)  # by group
    traced: dict[int, list[Rings]] = field(default_factory=lambda: defaultdict(list))
    holes: list[bytes] = field(default_factory=list)  # for the main group's overlaid polygons
    beside_holes: np.ndarray | None = None  # a main pixel for each

    def holes_of_each(self) -> list[list[bytes]]:
        polygons = self.overlaid.get(self.main, [])
        large = [each.area() > 4 for each in polygons]  # a hole has a pixel on each side
        if self.beside_holes is None or sum(large) == 1:
            return [self.holes if each else [] for each in large]
        runs = rasterise(shapes(polygons), _ENDLESS)
        order, beside = np.argsort(runs.start), self.beside_holes + _REACH * (MAX_SIDE + 1)
        owner = runs.part[order[np.searchsorted(runs.start[order], beside, side="right") - 1]]
        return [[self.holes[each] for each in own.tolist()] for own in members(owner, len(polygons))]


class _Polygon:
    """One part's way into pixels, and its pieces' way back."""

    def __init__(self, footprint: Footprint, cut: Cut) -> None:
        self.cut, self._footprint, self._part = cut, footprint, footprint.parts[cut.index]
        self.own = footprint.places[footprint.rows_of(cut.index)]
        self._drawn = QgsGeometry(self._part.geometry.constGet().segmentize())
        self._in_pixels = _in_pixels(footprint.grid, footprint.to_grid(QgsGeometry(self._drawn)))
        others, snapped = cut.group != cut.main, _valid(self._in_pixels.snappedToGrid(_SNAP, _SNAP))
        self.tiles = list(_halved(_Tile(self._part.tile, snapped, cut.main, self.own[others], cut.group[others])))

    def pieces(self, only_main: bool, progress: Progress) -> Pieces:
        numbers = {number for each in self.tiles for number in (*each.overlaid, *each.traced)}
        if len(numbers) == 1 and not only_main:
            return [(numbers.pop(), self._part)]
        pieces: Pieces = []
        for tile in progress.cancel_only.over(self.tiles):
            singles = [
                (number, self._to_labels(each, self._own_vertices(each), holes))
                for number, own in tile.overlaid.items()
                for each, holes in zip(own, tile.holes_of_each() if number == tile.main else [[]] * len(own))
            ]
            for number, own in tile.traced.items():
                singles += [(number, each) for each in single_parts(self._to_labels(from_wkb(multipolygon(own))))]
            pieces += [(number, Part(self._part.feature, self._part.name, each, tile.name)) for number, each in singles]
        return pieces

    @cached_property
    def _originals(self) -> dict[complex, complex]:
        snapped, exact = np.round(_vertices(self._in_pixels) / _SNAP) * _SNAP, _vertices(self._drawn)
        return dict(zip(snapped.tolist(), exact.tolist())) if len(snapped) == len(exact) else {}

    def _own_vertices(self, piece: QgsGeometry) -> list[tuple[int, complex]]:
        """The label's own vertices go back exactly where they were, since its neighbours share them."""
        originals = self._originals
        return [(index, originals[each]) for index, each in enumerate(_vertices(piece).tolist()) if each in originals]

    def _to_labels(
        self, piece: QgsGeometry, exact: Iterable[tuple[int, complex]] = (), holes: Sequence[bytes] = ()
    ) -> QgsGeometry:
        west, a, b, north, c, d = self._footprint.grid.transform
        piece = from_wkb(with_holes(to_wkb(piece), holes)) if holes else piece
        piece.transform(QTransform(a, c, b, d, west, north))
        moved = self._footprint.to_labels(piece, near=self._drawn)
        for index, vertex in exact if moved.constGet().nCoordinates() == piece.constGet().nCoordinates() else ():
            moved.moveVertex(vertex.real, vertex.imag, index)
        return moved


def _halved(tile: _Tile) -> Iterator[_Tile]:
    if len(tile.places) < _MAX_RUNS or np.count_nonzero(np.diff(tile.places) != 1) < _MAX_RUNS:
        yield tile
        return
    row, col = row_and_col(tile.places)
    by_row = np.ptp(row) > np.ptp(col)
    along = row if by_row else col
    middle = (int(along.min()) + int(along.max()) + 1) // 2
    before = QgsGeometry.fromRect(QgsRectangle(-_REACH, -_REACH, *((_REACH, middle) if by_row else (middle, _REACH))))
    halves = (tile.shape.intersection, along < middle), (tile.shape.difference, along >= middle)
    for side, (cut, half) in enumerate(halves):
        shape = QgsGeometry.collectGeometry(_polygons(_done(cut(before))))
        yield from _halved(_Tile(f"{tile.name}{side}", shape, tile.main, tile.places[half], tile.group[half]))


def _cut_polygons(grid: Grid, polygons: Sequence[_Polygon], only_main: bool, progress: Progress) -> None:
    """Fills in their tiles. A polygon of several tiles may be huge, so those go one at a time."""
    batches = [[(each, tile)] for each in polygons if len(each.tiles) > 1 for tile in each.tiles]
    single = [(each, each.tiles[0]) for each in polygons if len(each.tiles) == 1]
    slivered = set()
    for batch in progress.over(batches + [single] * bool(single)):
        _cut_tiles(grid, [tile for _, tile in batch], [each.own for each, _ in batch], only_main)
        pieces = [(each, piece) for each, tile in batch for own in tile.overlaid.values() for piece in own]
        slivered |= {each for each, _ in compress(pieces, ~_hold_a_centre([piece for _, piece in pieces]))}
    for each in slivered:
        _join_slivers(each.tiles, progress)


def _cut_tiles(grid: Grid, tiles: Sequence[_Tile], owns: Sequence[np.ndarray], only_main: bool) -> None:
    """`owns` are all the pixels of each one's polygon."""
    places, group = _numbered([each.places for each in tiles]), np.concatenate([each.group for each in tiles])
    own, clear = _numbered(owns), _clear_of_boundary(grid, tiles, places)
    outlines = defaultdict(list)
    for number in np.unique(group[~clear]).tolist():
        picked = places[~clear & (group == number)]
        for index, polygons in trace(PixelSet.of(_with_grazed(grid, own, picked))).by_scene().items():
            outlines[index].append((number, from_wkb(multipolygon(polygons))))
    for index, tile in enumerate(tiles):
        rest, left = tile.shape, _polygons(tile.shape)
        for number, outline in outlines[index]:
            if not only_main:
                tile.overlaid[number] = _overlaid(rest.intersection(outline))
            left = _overlaid(rest.difference(outline))
            rest = QgsGeometry.collectGeometry(left)
        tile.overlaid = {number: each for number, each in {tile.main: left, **tile.overlaid}.items() if each}
    if not clear.any():
        return
    around = trace(PixelSet.of(places[clear]).inverse())
    for index, ((_, *holes), *islands) in around.by_scene().items():
        tile, first = tiles[index], np.searchsorted(around.scene, index)
        tile.holes, tile.traced[tile.main] = holes, islands
        tile.beside_holes = around.inside[first + 1 : first + 1 + len(holes)] - index * SCENE_PLACES
    for number in () if only_main else np.unique(group[clear]).tolist():
        for index, polygons in trace(PixelSet.of(places[clear & (group == number)])).by_scene().items():
            tiles[index].traced[number] = polygons


def _numbered(places: Sequence[np.ndarray]) -> np.ndarray:
    return places[0] if len(places) == 1 else np.concatenate([each + n * SCENE_PLACES for n, each in enumerate(places)])


def _clear_of_boundary(grid: Grid, tiles: Sequence[_Tile], places: np.ndarray) -> np.ndarray:
    """A mask of the pixels whose patch neither touches nor surrounds a ring. Only an overlay gives heights to a cut."""
    if any(QgsWkbTypes.coordDimensions(each.shape.wkbType()) > 2 for each in tiles):
        return np.zeros(len(places), bool)
    pixels, rings = PixelSet.of(places), shapes(each.shape for each in tiles)
    boundary = along_rings(rings, replace(grid, transform=_PIXELS.transform))
    patch = pixels.components(diagonal=True)
    clear = ~np.isin(patch, patch[pixels.runs_at((boundary[:, None] + _NEIGHBOURS).ravel())])
    if clear.any() and rings.ring[-1] > rings.part[-1]:
        around = PixelSet(pixels.start[clear], pixels.end[clear]).inverse()
        component, runs = around.components(), around.runs_at(boundary)
        enclosed = runs[~np.isin(component[runs], component[run_starts(around.scene)])]
        clear &= ~np.isin(pixels.scene, around.scene[enclosed])
    return np.repeat(clear, pixels.end - pixels.start)


def _with_grazed(grid: Grid, own: np.ndarray, picked: np.ndarray) -> np.ndarray:
    """And the pixels beside them whose centres the polygon does not hold. Left alone, those would make spikes."""
    near = np.unique(picked[:, None] + _NEIGHBOURS)
    row, col = row_and_col(near)
    return np.union1d(picked, near[(row < grid.height) & (col < grid.width) & ~look_up(own, near)[1]])


def _hold_a_centre(polygons: Sequence[QgsGeometry]) -> np.ndarray:
    found, holds = shapes(map(flat, polygons)), np.zeros(len(polygons), bool)
    holds[found.source[~rasterise(found, _ENDLESS).small]] = True
    return holds


def _join_slivers(tiles: Sequence[_Tile], progress: Progress) -> None:
    """A piece that holds no pixel's centre joins a neighbour. Alone, it would label the pixel under it."""

    def sort_out(polygons: list[QgsGeometry]) -> list[QgsGeometry]:
        """Leaves the others in the list, and returns the slivers."""
        holds = _hold_a_centre(polygons)
        slivers, polygons[:] = list(compress(polygons, ~holds)), compress(polygons, holds)
        return slivers

    groups = [polygons for each in tiles for polygons in each.overlaid.values()]
    slivers = [sliver for polygons in progress.cancel_only.over(groups) for sliver in sort_out(polygons)]
    for polygons in progress.cancel_only.over(groups):
        near = np.array(list(map(QgsGeometry.collectGeometry(polygons).boundingBoxIntersects, slivers)), bool)
        if polygons and near.any():
            polygons[:] = merged([*polygons, *compress(slivers, near)])
            slivers = [*compress(slivers, ~near), *sort_out(polygons)]
    for each in tiles:
        each.overlaid = {number: polygons for number, polygons in each.overlaid.items() if polygons}


def _in_pixels(grid: Grid, shape: QgsGeometry) -> QgsGeometry:
    west, a, b, north, c, d = grid.transform
    moved = QgsGeometry(shape)
    moved.translate(-west, -north)
    moved.transform(QTransform(*(each / (a * d - b * c) for each in (d, -c, -b, a)), 0, 0))
    return moved


def _vertices(polygon: QgsGeometry) -> np.ndarray:
    return np.empty(0, complex) if polygon.isMultipart() or polygon.isEmpty() else vertices(to_wkb(flat(polygon)))


def _overlaid(result: QgsGeometry) -> list[QgsGeometry]:
    """An edge through a pixel's corner leaves a gap of a rounding error, which would close on the map."""
    pieces, found = _polygons(_done(result)), shapes([flat(result)])
    if not (np.fmod(found.x, _SNAP).any() or np.fmod(found.y, _SNAP).any()):
        return pieces
    return [each for piece in pieces for each in _polygons(_valid(piece.snappedToGrid(_SNAP, _SNAP)))]


def _polygons(geometry: QgsGeometry) -> list[QgsGeometry]:
    return [part for part in single_parts(geometry) if part.type() == POLYGONS]


def _valid(polygon: QgsGeometry) -> QgsGeometry:
    return polygon if polygon.isGeosValid() else QgsGeometry.collectGeometry(_polygons(_done(polygon.makeValid())))


def _done(result: QgsGeometry) -> QgsGeometry:
    """QGIS returns an empty geometry where GEOS fails, which would pass for a label that is gone."""
    if result.isNull() and result.lastError():
        raise SecondOpinionError(f"A label could not be cut ({result.lastError()}). Run Fix Geometries on the labels.")
    return result
