import numpy as np
import pytest
from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransformContext, QgsGeometry

from second_opinion.plugin.data.grid import Grid
from second_opinion.plugin.data.rasterise import rasterise
from second_opinion.plugin.layers.class_values import ClassValues
from second_opinion.plugin.layers.corrections import Corrections
from second_opinion.plugin.layers.fields import field
from second_opinion.plugin.layers.geometry import Projector, shapes, to_wkb
from second_opinion.plugin.layers.outlines import outline
from second_opinion.plugin.layers.review_file import Review
from second_opinion.plugin.review.decisions import Action, Decision
from support.files import CRS, TRANSFORM, box, point, reference, ring

pytestmark = pytest.mark.usefixtures("plugin")
GRID = Grid(100, 100, TRANSFORM, reference(CRS).ExportToWkt())
SLANTED = f"POLYGON ({ring([(2.3, 3.1), (21.7, 1.2), (25.1, 18.4), (4.9, 22.6)])})"
shape = QgsGeometry.fromWkt


def decide(ground, action=Action.RELABEL, old="a", new="b", scene=""):
    ground = shape(ground) if isinstance(ground, str) else ground
    return Decision(to_wkb(ground), action, old, new if action is Action.RELABEL else "", scene)


def corrections(*decisions, crs=CRS):
    review = Review(list(decisions), GRID.crs)
    return Corrections(review, QgsCoordinateReferenceSystem(crs), QgsCoordinateTransformContext())


def pixels(geometry):
    return sorted(divmod(place, 1 << 24) for place in rasterise(shapes([geometry]), GRID).pixels()[1].tolist())


def areas(pieces):
    return {(piece.name, piece.confirmed): round(piece.geometry.area() / 900, 6) for piece in pieces}


def test_a_feature_of_another_class_place_or_scene_is_untouched():
    fix = corrections(decide(box(0, 0, 2, 2), scene="June"))
    assert fix.apply(shape(box(0, 0, 5, 5)), "c") is None
    assert fix.apply(shape(box(2, 0, 5, 5)), "a") is None
    assert fix.apply(shape(box(0, 0, 5, 5)), "a", "july") is None
    assert areas(fix.apply(shape(box(0, 0, 5, 5)), "a", r"C:\images\june.tif")) == {("b", True): 4, ("a", False): 21}


def test_later_decisions_win():
    label, corner = shape(box(0, 0, 6, 6)), box(0, 0, 2, 3)
    excluded = decide(corner, Action.EXCLUDE)
    assert areas(corrections(excluded).apply(label, "a")) == {("a", False): 30}
    assert areas(corrections(excluded, decide(corner, Action.KEEP)).apply(label, "a")) == {
        ("a", True): 6,
        ("a", False): 30,
    }
    assert corrections(excluded, decide(corner, Action.UNSURE)).apply(label, "a") is None
    assert areas(corrections(decide(corner), decide(corner, old="b", new="c")).apply(label, "a"))["c", True] == 6
    assert corrections(decide(label, Action.EXCLUDE)).apply(label, "a") == []


@pytest.mark.parametrize("crs", [CRS, "EPSG:4326", "EPSG:31258"])
def test_a_whole_polygon_keeps_its_exact_geometry_and_spares_its_neighbour(crs):
    to_labels = Projector(
        QgsCoordinateReferenceSystem(CRS), QgsCoordinateReferenceSystem(crs), QgsCoordinateTransformContext()
    )
    label = to_labels(shape(SLANTED))
    neighbour = to_labels(shape(f"POLYGON ({ring([(21.7, 1.2), (40, 3), (25.1, 18.4)])})"))
    fix = corrections(decide(to_labels.reversed()(label)), crs=crs)
    (piece,) = fix.apply(label, "a")
    assert (to_wkb(piece.geometry), piece.name, piece.confirmed) == (to_wkb(label), "b", True)
    assert fix.apply(neighbour, "a") is None
    both = fix.apply(QgsGeometry.collectGeometry([label, neighbour]), "a")
    assert [to_wkb(piece.geometry.asGeometryCollection()[0]) for piece in both] == [to_wkb(label), to_wkb(neighbour)]


@pytest.mark.parametrize("columns", [6, 12, 99])
def test_pieces_hold_exactly_the_pixels_that_were_decided(columns):
    label = shape(SLANTED)
    decided = [(row, col) for row, col in pixels(label) if col < columns]
    pieces = corrections(decide(outline(GRID, *np.array(decided).T))).apply(label, "a")
    found = {piece.name: pixels(piece.geometry) for piece in pieces}
    assert found["b"] == decided
    assert found.get("a", []) == sorted(set(pixels(label)) - set(decided))
    assert sum(piece.geometry.area() for piece in pieces) == pytest.approx(label.area())


def test_lines_points_and_polygons_smaller_than_a_pixel():
    fix = corrections(decide(box(3, 3, 1, 1)))
    line = fix.apply(shape("LINESTRING Z (500015 4999895 7, 500195 4999895 7)"), "a")
    assert {piece.name: piece.geometry.length() for piece in line} == {"b": 30, "a": 150}
    assert [piece.name for piece in fix.apply(shape(point(3, 3)), "a")] == ["b"]
    assert fix.apply(shape("POINT (500120 4999895)"), "a") is None
    small = shape(box(3.7, 3.1, 0.4, 0.2))
    assert [(to_wkb(piece.geometry), piece.name) for piece in fix.apply(small, "a")] == [(to_wkb(small), "b")]
    assert fix.apply(shape(box(3.9, 3.1, 0.4, 0.2)), "a") is None


def test_an_invalid_polygon_is_cut_as_it_is_sampled():
    bow_tie = shape(f"POLYGON ({ring([(0, 0), (10, 9), (10, 0), (0, 9)])})")
    (piece,) = corrections(decide(box(0, 0, 5, 9), Action.EXCLUDE)).apply(bow_tie, "a")
    assert pixels(piece.geometry) == [(row, col) for row, col in pixels(bow_tie) if col >= 5]


def test_names_become_values_of_the_class_field():
    codes = ClassValues(field("unit", int), [3, None, 7], ["9"])
    assert [codes(name) for name in ("3", "shadow", "9", "2.5", "shadow")] == [3, 10, 9, 11, 10]
    assert codes.numbered == {"shadow": 10, "2.5": 11}
    assert ClassValues(field("unit", float), [1.0])("2.5") == 2.5
    assert ClassValues(field("unit", str), ["granite"], ["12"])("12") == "12"
