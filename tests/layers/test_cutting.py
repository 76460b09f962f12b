import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransformContext, QgsGeometry

from second_opinion.plugin.core.progress import SILENT
from second_opinion.plugin.core.samples import row_and_col
from second_opinion.plugin.data.grid import Grid
from second_opinion.plugin.layers.editing.cutting import Cut, divide, divide_many
from second_opinion.plugin.layers.editing.parts import Footprint, Part
from second_opinion.plugin.layers.geometry import Projector, outline
from support.files import CRS, TRANSFORM, reference, ring

pytestmark = pytest.mark.usefixtures("plugin")
ROTATED = (500_000.0, 26.0, 15.0, 5_000_000.0, 15.0, -26.0)


def footprint_of(wkt, transform=TRANSFORM, crs=CRS, side=12):
    grid = Grid(side, side, transform, reference(CRS).ExportToWkt())
    to_grid = Projector.onto(QgsCoordinateReferenceSystem(crs), grid, QgsCoordinateTransformContext())
    return Footprint([Part(0, "a", to_grid.reversed()(QgsGeometry.fromWkt(wkt)))], None, grid, to_grid, SILENT)


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([TRANSFORM, ROTATED]), st.sampled_from([CRS, "EPSG:4326"]))
def test_each_piece_labels_exactly_the_pixels_of_its_group(seed, polygon, transform, crs):
    """The shapes cross themselves and the raster's edge, and often meet pixels' centres, edges and corners."""
    rng = np.random.default_rng(seed)
    corners = ring((rng.integers(-3, 28, (rng.integers(3, 6), 2)) / 2).tolist(), transform)
    whole = footprint_of(f"POLYGON ({corners})" if polygon else f"LINESTRING {corners}", transform, crs)
    group = rng.integers(0, 3, len(whole.places))
    pieces = divide(whole, 0, group, 0, SILENT)
    for number in range(3):
        own = Footprint([piece for each, piece in pieces if each == number], None, whole.grid, whole.to_grid, SILENT)
        assert np.unique(own.places).tolist() == whole.places[group == number].tolist()


@settings(max_examples=30)
@example(640413, 0.2, False)  # an edge passes exactly through the corner of a pixel
@example(220, 0.2, False)
@given(st.integers(0, 10**6), st.sampled_from([0.05, 0.2, 0.35, 0.6]), st.booleans())
def test_a_speckled_polygon_is_cut_into_valid_pieces_that_make_up_all_of_it(seed, share, with_hole):
    """Some polygons cross the raster's edge, and some have a hole that a ring of another group surrounds."""
    rng = np.random.default_rng(seed)
    corners = np.array([(0, 0), (40, 0), (40, 40), (0, 40)]) + rng.integers(-8, 8, (4, 2)) / 2
    hole = f", {ring([(19.2, 19), (21, 19.5), (20, 21.7)])}" if with_hole else ""
    whole = footprint_of(f"POLYGON ({ring(corners.tolist())}{hole})", side=40)
    from_centre = np.abs(np.array(row_and_col(whole.places)) - 20).max(axis=0)
    group = (rng.random(len(whole.places)) < share) * rng.integers(1, 3, len(whole.places))
    group = np.where(from_centre < 8, from_centre == 6, group) if seed % 2 else group
    pieces = divide(whole, 0, group, 0, SILENT)
    assert sum(piece.geometry.area() for _, piece in pieces) == pytest.approx(whole.parts[0].geometry.area())
    kept = divide_many(whole, [Cut(0, group, 0)], SILENT, only_main=True)[0]
    for number, among in [(0, kept), *((number, pieces) for number in np.unique(group))]:
        own = [piece for each, piece in among if each == number]
        assert QgsGeometry.collectGeometry([piece.geometry for piece in own]).isGeosValid()
        places = Footprint(own, None, whole.grid, whole.to_grid, SILENT).places
        assert np.sort(places).tolist() == whole.places[group == number].tolist()


@given(st.integers(0, 10**6))
def test_polygons_that_overlap_are_cut_together_as_they_are_one_by_one(seed):
    rng = np.random.default_rng(seed)
    corners = np.array([(0, 0), (20, 0), (20, 20), (0, 20)]) + rng.integers(-8, 8, (6, 4, 2)) / 2
    hole = ring([(9.2, 9), (11, 9.5), (10, 11.7)])
    each = [footprint_of(f"POLYGON ({ring(own.tolist())}, {hole})", side=20) for own in corners]
    groups = [(rng.random(len(one.places)) < 0.25).astype(int) for one in each]
    together = Footprint([one.parts[0] for one in each], None, each[0].grid, each[0].to_grid, SILENT)
    pieces = divide_many(together, [Cut(index, group, 0) for index, group in enumerate(groups)], SILENT)
    for index, (one, group) in enumerate(zip(each, groups)):
        alone = divide(one, 0, group, 0, SILENT)
        assert [(n, p.geometry.asWkt()) for n, p in pieces[index]] == [(n, p.geometry.asWkt()) for n, p in alone]


@given(st.integers(0, 10**6), st.floats(0.1, 0.9))
def test_an_outline_is_the_union_of_its_pixels(seed, share):
    row, col = np.nonzero(np.random.default_rng(seed).random((15, 15)) < share)
    grid = Grid(15, 15, TRANSFORM, "")
    union = QgsGeometry.unaryUnion([outline(grid, row[[each]], col[[each]]) for each in range(len(row))])
    assert outline(grid, row, col).isGeosValid()
    assert outline(grid, row, col).isGeosEqual(union)


def test_the_pieces_of_a_polygon_make_up_all_of_it():
    whole = footprint_of(f"POLYGON ({ring([(2.3, 3.1), (11.7, 1.2), (15.1, 8.4), (4.9, 10.6)])})")
    pieces = divide(whole, 0, np.random.default_rng(0).integers(0, 3, len(whole.places)), 0, SILENT)
    assert sum(piece.geometry.area() for _, piece in pieces) == pytest.approx(whole.parts[0].geometry.area())


def test_a_line_keeps_its_heights():
    line = footprint_of("LINESTRING Z (500015 4999895 0, 500195 4999895 180)")
    pieces = divide(line, 0, np.array([0, 0, 0, 1, 0, 0, 0]), 0, SILENT)
    heights = {(number, *(round(each.z()) for each in piece.geometry.vertices())) for number, piece in pieces}
    assert heights == {(0, 0, 75), (1, 75, 105), (0, 105, 180)}
