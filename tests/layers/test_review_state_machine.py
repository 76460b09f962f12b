"""Random decisions and edits in one live session, held against a model that knows only which pixels each label has."""

import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine
from osgeo import gdal
from qgis.core import QgsCoordinateTransformContext, QgsFeature, QgsGeometry, QgsVectorLayer

from second_opinion.plugin.core.detectors.registry import Detector
from second_opinion.plugin.core.progress import SILENT
from second_opinion.plugin.core.samples import row_and_col
from second_opinion.plugin.core.scores import Scores
from second_opinion.plugin.data.grid import Grid
from second_opinion.plugin.data.rasterise import rasterise
from second_opinion.plugin.data.scenes import RasterSource
from second_opinion.plugin.layers.editing.corrections import Corrections
from second_opinion.plugin.layers.editing.edit_buffer import LayerEditor, apply_corrections
from second_opinion.plugin.layers.geometry import Projector, flat, from_wkb, shapes, single_parts
from second_opinion.plugin.layers.inputs.job import SamplingJob
from second_opinion.plugin.layers.inputs.sources import FeatureSource
from second_opinion.plugin.layers.review.reviewed import match_job, run_reviewed
from second_opinion.plugin.layers.review.session import Session
from second_opinion.plugin.layers.review.settings import Settings
from second_opinion.plugin.layers.review.watcher import LayerWatcher
from second_opinion.plugin.review.cursor import Scope
from second_opinion.plugin.review.decisions import Action, Fit, apply_decisions
from support.files import CRS, TRANSFORM, reference, ring, write_labels, write_raster
from support.scene import run

CODES = {"a": 1, "b": 2, "c": 3}
SIDE = 16
OFFSETS = {"june": 0, "july": 2}  # by how many pixels each scene starts before the first, on both axes
FIXED = 2  # labels that nothing touches, so that two classes are always left


class Decided(NamedTuple):
    step: int
    tag: int
    pixels: frozenset  # all that it may ever change
    action: Action
    old: str
    new: str


@dataclass
class Version:
    """A feature as it was drawn, or as a hand edit left it."""

    parts: list  # (class, pixels)
    rows: Counter  # what the layer holds without any decision
    decisions: dict = field(default_factory=dict)  # the part of each that fits, by its id

    def states(self, decided, undone):
        """For each part and pixel: its class, and whether it is excluded."""
        states = [dict.fromkeys(pixels, (name, False)) for name, pixels in self.parts]
        for number, part in sorted(self.decisions.items()):
            step, _, pixels, action, old, new = decided[number]
            for pixel in pixels if step not in undone else ():
                assert states[part].get(pixel, [None])[0] == old, (
                    "a decision was forced on a label that it does not fit"
                )
                states[part][pixel] = new or old, action is Action.EXCLUDE
        return states

    def result(self, decided, undone):
        states = self.states(decided, undone)
        return {(name, pixel) for own in states for pixel, (name, excluded) in own.items() if not excluded}


def random_shape(rng, kind):
    """On quarter pixels, so that vertices and edges often meet centres and corners exactly."""
    corner = rng.integers(4, 4 * (SIDE - 8), 2) / 4
    if kind == "point":
        return "POINT ({} {})".format(*gdal.ApplyGeoTransform(TRANSFORM, *(corner / 3 + 1)))
    if kind == "line":
        return "LINESTRING " + ring((corner + rng.integers(0, 22, (3, 2)) / 4).tolist()).rsplit(",", 1)[0] + ")"
    width, height = rng.choice([0.25, 2, 3.5, 5], 2, p=[0.1, 0.2, 0.3, 0.4])
    corners = corner + [[0, 0], [width, 0], [width, height], [0, height]] + rng.integers(0, 3, (4, 2)) / 4 * (width > 1)
    return f"POLYGON ({ring(corners.tolist())})" if height > 1 else f"POLYGON ({ring((corner + SPECK).tolist())})"


SPECK = np.array([[0.05, 0.05], [0.2, 0.05], [0.2, 0.2]])


def random_features(rng, kind, multipart):
    rows = []
    for tag in range(FIXED + 7):
        shape = QgsGeometry.fromWkt(rows[-1][0] if tag > FIXED and rng.random() < 0.2 else random_shape(rng, kind))
        if multipart and not shape.isMultipart():
            other = QgsGeometry.fromWkt(random_shape(rng, kind))
            shape = QgsGeometry.collectGeometry([shape, other] if other.distance(shape) > 1 else [shape])
        if tag < FIXED:
            shape = QgsGeometry.fromWkt(random_shape(np.random.default_rng(1), kind))
            shape.translate(30 * 20 * (tag + 1), 0)
            shape = QgsGeometry.collectGeometry([shape, *[moved(shape, 0, -30)] * (kind == "point")][: 1 + multipart])
            shape = shape if multipart else single_parts(shape)[0]
        name = "ab"[tag] if tag < FIXED else str(rng.choice(list(CODES)))
        rows.append((shape.asWkt(), name, CODES[name], str(rng.choice(["", *OFFSETS])) if tag >= FIXED else "", tag))
    return rows


def moved(shape, east, north):
    copy = QgsGeometry(shape)
    copy.translate(east, north)
    return copy


def no_suspects(samples, progress):
    return Scores(np.ones(len(samples), np.float32), [], {})


class WithoutSuspects(Settings):
    detector = Detector("none", "", "", lambda _: no_suspects, {})


class Desk(RuleBasedStateMachine):
    kind = ""

    @initialize(
        seed=st.integers(0, 10**6),
        crs=st.sampled_from([CRS, "EPSG:4326"]),
        ending=st.sampled_from([".gpkg", ".shp"]),
        multipart=st.booleans(),
    )
    def draw(self, seed, crs, ending, multipart):
        self.folder, rng = Path(tempfile.mkdtemp()), np.random.default_rng(seed)
        self.scenes, wkt = [], reference(CRS).ExportToWkt()
        for name, offset in OFFSETS.items():
            transform = (TRANSFORM[0] - 30 * offset, 30, 0, TRANSFORM[3] + 30 * offset, 0, -30)
            cube = rng.normal(100, 10, (3, SIDE + offset, 4 * SIDE)).astype(np.float32)
            self.scenes.append(
                RasterSource(write_raster(self.folder / f"{name}.tif", cube, transform=transform), name, wkt)
            )
        fields = ("class", "code", "scene", "tag")
        drawn = write_labels(self.folder / "drawn.gpkg", random_features(rng, self.kind, multipart), fields=fields)
        self.path = str(self.folder / f"labels{ending}")
        gdal.VectorTranslate(self.path, drawn, dstSRS=crs)
        self.layer, self.grid = QgsVectorLayer(self.path), Grid(4 * SIDE, SIDE, TRANSFORM, wkt)
        self.to_grid = Projector.onto(self.layer.crs(), self.grid, QgsCoordinateTransformContext())
        self.versions = {each["tag"]: self.version_of([each]) for each in self.layer.getFeatures()}
        self.decided, self.undone, self.fitting_when_saved = {}, set(), set()
        self.hand_edits = 0
        self.watcher = LayerWatcher(self.layer, ["class", "scene"])
        self.reopen()

    def teardown(self):
        if hasattr(self, "layer"):
            self.layer.rollBack()
            self.watcher.close()
            del self.layer, self.session
            shutil.rmtree(self.folder)

    def job(self):
        return SamplingJob(self.scenes, FeatureSource.of_layer(self.layer), "class", scene_field="scene")

    def pixels(self, geometry):
        places = rasterise(shapes([self.to_grid(flat(geometry))]), self.grid).pixels()[1]
        return frozenset(zip(*(axis.tolist() for axis in row_and_col(places))))

    def features(self, tag):
        return [each for each in self.layer.getFeatures() if each["tag"] == tag]

    def version_of(self, own):
        parts = [(each["class"], self.pixels(part)) for each in own for part in single_parts(each.geometry())]
        return Version(parts, exactly(own))

    def labelled(self, features):
        return {(each["tag"], each["class"], pixel) for each in features for pixel in self.pixels(each.geometry())}

    def expected(self):
        return {
            (tag, *each) for tag, version in self.versions.items() for each in version.result(self.decided, self.undone)
        }

    def corrections(self):
        return Corrections(match_job(self.job(), self.session.file.read(), SILENT), SILENT)

    @rule()
    def reopen(self):
        self.session = Session(self.job(), WithoutSuspects(review=str(self.folder / "review.gpkg")))

    def follow(self):
        """As the dock does. No step of the history is lost."""
        session, history = self.session, self.session.cursor.history
        steps = [[step.number for step in own] for own in (history.done, history.undone)]
        session.withdraw(self.watcher.changed_labels)
        assert session.take(session.updating(self.watcher.edits())(SILENT))
        self.watcher.mark_read()
        history = session.cursor.history
        assert [[step.number for step in own] for own in (history.done, history.undone)] == steps

    def follow_hand_edit(self, tags):
        """The session may choose which decisions still fit. `Version.states` then checks that they do."""
        self.follow()
        matched = self.session.matched
        for tag in tags:
            own = [index for index, each in enumerate(matched.table.features) if each["tag"] == tag]
            parts = [part for index in own for part in matched.table.parts_of(index)]
            self.versions[tag] = version = self.version_of([matched.table.features[index] for index in own])
            for each in (*matched.decisions, *matched.undone):
                if each.fit is Fit.FITS and self.decided[each.id].tag == tag:
                    version.decisions[each.id] = parts.index(matched.part_of[each.label.id])

    def fitting(self):
        fits = (number for version in self.versions.values() for number in version.decisions)
        return {number for number in fits if self.decided[number].step not in self.undone}

    @rule(
        seed=st.integers(0, 10**6),
        action=st.sampled_from(
            [Action.RELABEL, Action.RELABEL, Action.EXCLUDE, Action.EXCLUDE, Action.KEEP, Action.UNSURE]
        ),
        whole=st.booleans(),
        times=st.integers(1, 3),
    )
    def decide(self, seed, action, whole, times):
        rng, session = np.random.default_rng(seed), self.session
        cursor, sampled, table = session.cursor, session.sampled, session.matched.table
        free = [row for row in range(len(sampled.fid)) if session.locator.feature(row)["tag"] >= FIXED]
        for row in rng.choice(free, times).tolist() if free else ():
            same = np.flatnonzero(
                (cursor.samples.feature == cursor.samples.feature[row]) & (rng.random(len(sampled.fid)) < 0.4)
            )
            for number, each in enumerate({row, *same.tolist()} if not whole else [row]):
                cursor.pick(each, add=number > 0)
            cursor.scope = Scope.POLYGON if whole else Scope.PIXEL
            tag, part = session.locator.feature(row)["tag"], int(sampled.part[row])
            version = self.versions[tag]
            shown = table.name_of(part), self.pixels(table.geometry_of(part))
            alike = [each for each in table.parts_of(table.feature_of(part)) if each < part]
            skip = sum((table.name_of(each), self.pixels(table.geometry_of(each))) == shown for each in alike)
            index = [number for number, each in enumerate(version.parts) if each == shown][skip]
            offset = list(OFFSETS.values())[cursor.samples.scene[row]]
            rows = np.concatenate([each.rows for each in cursor.targets()])
            outlined = set(
                zip((cursor.samples.row[rows] - offset).tolist(), (cursor.samples.col[rows] - offset).tolist())
            )
            states = version.states(self.decided, self.undone)[index]
            step = session.decide(action, str(rng.choice([*CODES, "d"])) if action is Action.RELABEL else "")
            for each in step.decisions:
                meant = states if whole else outlined & self.pixels(self.to_grid.reversed()(from_wkb(each.geometry)))
                pixels = frozenset(pixel for pixel in meant if states[pixel][0] == each.old)
                self.decided[each.id] = Decided(step.number, tag, pixels, each.action, each.old, each.new)
                version.decisions[each.id] = index
            assert whole or set().union(*(self.decided[each.id].pixels for each in step.decisions)) == outlined

    @precondition(lambda self: self.session.cursor.history.done)
    @rule(times=st.integers(1, 4))
    def undo(self, times):
        for _ in range(min(times, len(self.session.cursor.history.done))):
            self.undone.add(self.session.undo().number)

    @precondition(lambda self: self.session.cursor.history.undone)
    @rule()
    def redo(self):
        self.undone.remove(self.session.redo().number)

    @rule(then=st.sampled_from(["wait", "save", "save", "undo"]))
    def apply(self, then):
        corrections = self.corrections()
        if corrections.any:
            apply_corrections(self.layer, corrections, corrections.edits(False), self.session.file)
        assert self.labelled(self.layer.getFeatures()) == self.expected()
        assert not self.corrections().any
        self.follow()
        if then == "save":
            self.save()
        elif then == "undo" and corrections.any:
            self.layer.undoStack().undo()
            self.follow()

    @precondition(lambda self: self.layer.isEditable())
    @rule()
    def save(self):
        assert not self.layer.isEditable() or self.layer.commitChanges(), self.layer.commitErrors()
        self.follow()
        self.fitting_when_saved = self.fitting()

    @precondition(lambda self: self.layer.isEditable())
    @rule()
    def discard(self):
        self.layer.rollBack()
        self.follow_hand_edit(list(self.versions))
        assert {
            each for each in self.fitting_when_saved if self.decided[each].step not in self.undone
        } <= self.fitting()

    @rule(
        choice=st.integers(0, 100),
        how=st.sampled_from(["move", "nudge a vertex", "nudge a vertex", "pull a vertex", "delete", "add", "set back"]),
        then=st.sampled_from(["wait", "wait", "undo", "undo and redo"]),
    )
    def edit_by_hand(self, choice, how, then):
        tags = (
            sorted({self.decided[each].tag for each in self.fitting()} if choice % 4 else ())
            or sorted(self.versions)[FIXED:]
        )
        tag = tags[choice % len(tags)]
        version, own = self.versions[tag], self.features(tag)
        was_relabelled = len(version.parts) == len(own) == 1 and own[0]["class"] != version.parts[0][0]
        if not own or (how == "set back" and not was_relabelled):
            return
        as_drawn, before, fitting = exactly(own) == version.rows, self.expected(), self.fitting()
        agreed = self.labelled(own) == {each for each in before if each[0] == tag}
        self.hand_edits += 1
        self.layer.startEditing()
        self.layer.beginEditCommand(how)
        added = self.change(own[choice % len(own)], how, version.parts[0][0])
        self.layer.endEditCommand()
        self.follow_hand_edit([tag, *added])
        edited, after = self.versions[tag], self.expected()
        if as_drawn and how != "set back":
            assert edited.rows == exactly(self.features(tag))
            pixels = [own for _, own in edited.parts]
            if len(pixels) == len(version.parts) and all(
                map(frozenset.issuperset, pixels, (p for _, p in version.parts))
            ):
                assert self.fitting() == fitting
        elif agreed and not version.decisions.keys() - fitting:
            assert self.labelled(self.features(tag)) == {each for each in after if each[0] == tag}
        if then != "wait":
            self.layer.undoStack().undo()
            self.follow_hand_edit([tag, *added])
            assert (self.expected(), self.fitting()) == (before, fitting)
        if then == "undo and redo":
            self.layer.undoStack().redo()
            self.follow_hand_edit([tag, *added])
            assert self.expected() == after
        if how == "set back":  # discarding it would leave a label that two versions could claim
            self.everything_agrees()
            self.save()

    def change(self, feature, how, first_class):
        """Returns the tags of any new features."""
        layer, geometry = self.layer, feature.geometry()
        pixel = 3e-4 if layer.crs().isGeographic() else 30
        step = 0.033 * self.hand_edits * pixel
        if how == "move":
            layer.changeGeometry(feature.id(), moved(geometry, step, -step))
        elif how.endswith("vertex"):
            reach = step + (how == "pull a vertex") * pixel
            geometry.moveVertex(geometry.vertexAt(0).x() - reach, geometry.vertexAt(0).y() + reach / 3, 0)
            if geometry.isGeosValid():
                layer.changeGeometry(feature.id(), geometry)
        elif how == "delete":
            layer.deleteFeature(feature.id())
        elif how == "set back":
            layer.changeAttributeValue(feature.id(), feature.fieldNameIndex("class"), first_class)
            layer.changeAttributeValue(
                feature.id(),
                feature.fieldNameIndex("code"),
                self.session.matched.values.of(first_class)[feature.fieldNameIndex("code")],
            )
        else:
            added = QgsFeature(layer.fields())
            added.setGeometry(moved(geometry, step, step))
            for name in ("class", "code", "scene"):
                added[name] = feature[name]
            added["tag"] = 100 + self.hand_edits
            layer.addFeature(added)
            return [added["tag"]]
        return []

    @rule(saved=st.booleans())
    def rename_a_class_and_back(self, saved):
        before, fitting = self.expected(), self.fitting()
        LayerEditor(self.layer, self.session.matched, self.session.file).rename("a", "z")
        self.follow()
        renamed = {(tag, name.replace("a", "z"), pixel) for tag, name, pixel in before}
        assert self.labelled(self.corrections().table.features) == renamed
        assert {each.id for each in self.session.matched.decisions if each.fit is Fit.FITS} == fitting
        if saved:
            self.save()
            LayerEditor(self.layer, self.session.matched, self.session.file).rename("z", "a")
            self.follow()
            self.save()
        else:
            self.layer.undoStack().undo()
            self.follow()

    @invariant()
    def everything_agrees(self):
        corrections, session, history = self.corrections(), self.session, self.session.cursor.history
        corrected = corrections.table
        assert self.labelled(corrected.features) == self.expected()
        assert all(each.geometry().isGeosValid() for each in corrected.features)
        codes = {(each["class"], each["code"]) for each in corrected.features}
        assert len(codes) == len(dict(codes)) == len({code for _, code in codes})
        for tag, version in self.versions.items():
            if all(self.decided[number].step in self.undone for number in version.decisions):
                assert exactly(each for each in corrected.features if each["tag"] == tag) == version.rows
        for decisions in (corrections.matched.decisions, history.decisions):
            assert {each.id for each in decisions if each.fit is Fit.FITS} == self.fitting()
        exported = rows_of(replace(self.job(), labels=corrected.source).run().samples)
        in_dock, remains = apply_decisions(
            session.sampled.samples, history.decisions, history.under, session.sampled.small
        )
        assert rows_of(in_dock.only(remains)) == exported
        assert rows_of(run_reviewed(self.job(), session.file.read(), SILENT).after.samples) == exported

    @rule()
    def clean(self):
        given = {"LABELS": self.layer, "CLASS_FIELD": "class", "REVIEW": str(self.session.file.path)}
        cleaned = run("clean", **given, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
        assert self.labelled(cleaned.getFeatures()) == self.expected()


def exactly(features):
    return Counter((each.geometry().asWkt(), each["class"], each["code"], each["scene"] or "") for each in features)


def rows_of(samples):
    names = np.array(samples.classes)[samples.label]
    return sorted(zip(*(column.tolist() for column in (samples.scene, samples.row, samples.col, names))))


@pytest.mark.parametrize("kind", ["polygon", "line", "point"])
def test_what_was_decided_is_what_comes_out(plugin, kind):
    limits = settings(
        max_examples=8,
        stateful_step_count=20,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_machine(type("Desk", (Desk,), {"kind": kind}), settings=limits)
