"""The GeoPackage that holds a review. Its format is in docs/review-file.md.

It is written through SQLite itself, which makes each change one transaction, a change of format too.
"""

from __future__ import annotations

import json
import re
import sqlite3
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from osgeo import osr

from ...core.errors import SecondOpinionError
from ...review.decisions import Action, Decision, Label, PixelGrid, Skip, Version
from ..geometry import from_wkb, to_wkb

FORMAT_VERSION = 2
_SETTINGS = "second_opinion_review"
_TEXT_COLUMNS = {
    "old": "old_class",
    "new": "new_class",
    "scene": "scene",
    "note": "note",
    "who": "who",
    "when": "decided",
    "kind": "kind",
    "suggested": "suggested",
    "reason": "reason",
    "feature_name": "feature_name",
}
_WRITE_WAIT, _READ_WAIT = 0.25, 5.0  # seconds for a lock; a key press must not freeze the dock
_ADVICE = "It may be read-only, moved, or locked by another program, such as a sync client or a second QGIS."
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)  # by the code in the header of a GeoPackage geometry
_SCHEMA_BYTES = 1 << 20

ClassTable = Mapping[str, Mapping[str, Any]]  # by class name: values by field name


class EditState(str, Enum):
    UNSAVED = "unsaved"  # in a layer's edit buffer
    SAVED = "saved"
    DISCARDED = "discarded"
    EXPORTED = "exported"


@dataclass(frozen=True)
class Edit:
    """What an Apply or an export made of one label, and all that is needed to take it back."""

    label: Label
    pieces: Sequence[Label]
    decisions: Sequence[int]  # the ids of those that it carried out
    family: int  # within a batch, the same for the labels of one feature
    position: int  # among the parts of that feature
    sibling: Label | None  # a part of the feature that stayed as it was
    wkb_type: int  # of the feature
    attributes: Mapping[str, Any]  # of the feature, as JSON holds them
    written: ClassTable  # the values that pieces of other classes got instead
    batch: str = ""  # the same for all the edits of one Apply or export
    state: EditState = EditState.UNSAVED
    file: Path | None = None  # of the layer
    changes: tuple[str, ...] = ()  # as for a label


@dataclass(frozen=True)
class Renaming:
    old: str
    new: str
    merges: bool  # the layer already had the new class
    old_values: Mapping[str, Any]  # of the fields that were written, by name
    new_values: Mapping[str, Any]


@dataclass(frozen=True)
class Move:
    crs: str  # of the labels, as WKT
    east: float  # in that CRS
    north: float


_KINDS: dict[str, type[Renaming | Move]] = {"rename": Renaming, "move": Move}


class LayerChange(NamedTuple):
    """An edit of the whole layer that the dock made, and that the decisions follow."""

    batch: str
    state: EditState
    what: Renaming | Move


@dataclass(frozen=True)
class Review:
    decisions: list[Decision]  # those in force, oldest first
    crs: str  # WKT of their outlines; empty where there is none
    undone: list[Decision] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)  # oldest first
    classes: ClassTable = field(default_factory=dict)  # of those that the layer did not have
    skips: list[Skip] = field(default_factory=list)  # those in force
    layer_changes: list[LayerChange] = field(default_factory=list)  # oldest first, the discarded ones too
    bookmark: str = ""  # where the dock was
    revision: int = 0  # rises whenever the decisions in force change


class ReviewChanged(SecondOpinionError):
    def __init__(self) -> None:
        super().__init__("Another QGIS has changed this review, so your last action was not saved. Please repeat it.")


def is_review_file(path: Path) -> bool:
    """Also while it is locked, after a kill in mid-write, or cut short."""
    if not path.is_file():
        return False
    try:
        with closing(_connect(path, "immutable=1")) as database:
            return _SETTINGS in _tables(database)
    except sqlite3.Error:
        with path.open("rb") as file:
            start = file.read(_SCHEMA_BYTES)
        return start.startswith(b"SQLite") and bool(re.search(rb'CREATE TABLE "?' + _SETTINGS.encode(), start))


class ReviewFile:
    """Opened anew for each change and closed at once, so the file is always whole and may be copied or moved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.revision: int | None = None  # where it is set, decisions are refused once another program has made any

    @classmethod
    def create(cls, path: Path, crs: str) -> ReviewFile:
        """A review that is already there stays as it is."""
        file, wgs84 = cls(path), osr.SpatialReference()
        wgs84.ImportFromEPSG(4326)
        values = {"crs": crs, "srs": 100_000 if crs else -1, "definition": crs or "undefined"}
        failure = f"Cannot create the review file “{path}”. Choose a folder that you can write to."
        with file._transaction(failure, "rwc") as database:
            if not _tables(database):
                _upgrade(database, 0, values | {"wgs84": wgs84.ExportToWkt()})
            file._settings(database)
        return file

    def exists(self) -> bool:
        """A kill while it was being created leaves an empty file."""
        if not self.path.exists():
            return False
        with self._transaction(self._unreadable) as database:
            return bool(_tables(database))

    def read(self) -> Review:
        with self._transaction(self._unreadable) as database:
            settings, tables = self._settings(database), _tables(database)

            def rows(table: str, query: str) -> list[dict[str, Any]]:
                return [dict(row) for row in database.execute(query)] if table in tables else []

            systems = {row["id"]: row["wkt"] for row in rows("reference_systems", "SELECT * FROM reference_systems")}
            grids = {
                row["id"]: PixelGrid(
                    row["width"], row["height"], tuple(json.loads(row["transform"])), systems[row["crs"]]
                )
                for row in rows("grids", "SELECT * FROM grids")
            }
            labels = {row["id"]: _label(row, systems) for row in rows("labels", "SELECT * FROM labels")}
            decided = rows("decisions", "SELECT * FROM decisions ORDER BY fid")
            classes = rows("classes", "SELECT * FROM classes")
            edits = rows("edits", "SELECT * FROM edits WHERE state != 'discarded' ORDER BY id")
            versions = defaultdict(list)
            for row in rows("carried_over", "SELECT * FROM carried_over ORDER BY id"):
                versions[row["decision"]].append(Version(labels[row["label"]], bool(row["whole"])))
            for row in decided:
                row["versions"] = tuple(versions[row["fid"]])
            changes = rows("layer_changes", "SELECT * FROM layer_changes ORDER BY id")
            return Review(
                decisions=[self._decision(row, labels, grids) for row in decided if not row["undone"]],
                crs=settings["crs"],
                undone=[self._decision(row, labels, grids) for row in decided if row["undone"] and row.get("label")],
                skips=list(map(_skip, rows("skips", "SELECT * FROM skips WHERE NOT undone ORDER BY id"))),
                layer_changes=list(map(_layer_change, changes)),
                edits=[self._edit(row, labels) for row in edits],
                classes={row["name"]: json.loads(row["field_values"]) for row in classes},
                bookmark=settings["bookmark"],
                revision=int(settings.get("revision", 0)),
            )

    def add(self, decisions: Sequence[Decision], classes: ClassTable | None = None) -> list[Decision]:
        """All of them or none, as the next step. Returns them with their ids and that step's number."""
        saved = []
        with self._deciding("The decision was not saved") as database:
            step = _next_step(database)
            srs = database.execute("SELECT srs_id FROM gpkg_geometry_columns WHERE table_name = 'decisions'").fetchone()
            for decision in decisions:
                geometry = from_wkb(decision.geometry)
                geometry.convertToMultiType()
                values = {column: getattr(decision, name) for name, column in _TEXT_COLUMNS.items()}
                values |= {"geom": struct.pack("<2sBBi", b"GP", 0, 1, srs[0]) + to_wkb(geometry), "step": step}
                values |= {"action": decision.action.value, "pixels": decision.pixels}
                values |= {"confidence": decision.confidence, "changes": json.dumps(decision.changes)}
                row = database.execute(
                    "INSERT INTO decisions (geom, step, undone, pixels, action, old_class, new_class, scene, note,"
                    " who, decided, kind, suggested, reason, confidence, label, grid, whole, feature_name, changes)"
                    " VALUES (:geom, :step, 0, :pixels, :action, :old_class, :new_class, :scene, :note, :who, :decided,"
                    " :kind, :suggested, :reason, :confidence, :label, :grid, :whole, :feature_name, :changes)",
                    values | _save_target(database, decision),
                )
                saved.append(replace(decision, id=row.lastrowid or 0, step=step))
            _save_classes(database, classes or {})
        return saved

    def add_skip(self, skip: Skip) -> Skip:
        """As the next step, whose number it gets."""
        with self._deciding("The decision was not saved") as database:
            step = _next_step(database)
            row = step, skip.geometry, skip.kind, skip.item, skip.note, skip.who, skip.when
            database.execute("INSERT INTO skips VALUES (NULL, ?, 0, ?, ?, ?, ?, ?, ?)", row)
        return replace(skip, step=step)

    def carry_over(self, versions: Mapping[int, Version], edits: Sequence[Edit]) -> None:
        """`versions` go by the ids of their decisions. `edits` describe applied labels as a hand edit left them."""
        with self._deciding("Your decisions were not carried over to the edited label") as database:
            for decision, (label, whole) in versions.items():
                row = decision, _save_label(database, label), int(whole)
                database.execute("INSERT INTO carried_over VALUES (NULL, ?, ?, ?)", row)
            for edit in edits:
                # The layer may have been saved since that edit was read.
                (state,) = database.execute("SELECT state FROM edits WHERE batch = ?", (edit.batch,)).fetchone()
                self._save_edit(database, replace(edit, state=EditState(state)))

    def add_layer_change(self, what: Renaming | Move, batch: str) -> None:
        kind = next(name for name, own in _KINDS.items() if isinstance(what, own))
        with self._changing("The change was not made") as database:
            row = batch, EditState.UNSAVED.value, kind, json.dumps(asdict(what))
            database.execute("INSERT INTO layer_changes VALUES (NULL, ?, ?, ?, ?)", row)

    def set_undone(self, step: int, undone: bool) -> None:
        """An undone step stays in the file, so that nothing is ever lost."""
        with self._deciding("Nothing was undone" if undone else "Nothing was redone") as database:
            database.execute("UPDATE decisions SET undone = ? WHERE step = ?", (int(undone), step))
            database.execute("UPDATE skips SET undone = ? WHERE step = ?", (int(undone), step))

    def complete(self, decisions: Sequence[Decision], classes: ClassTable) -> None:
        """Store the labels, grids and class values that were found for decisions of format version 1."""
        with self._changing("The review was not brought up to date") as database:
            for each in decisions:
                database.execute(
                    "UPDATE decisions SET label = :label, grid = :grid, whole = :whole"
                    " WHERE fid = :id AND label IS NULL",
                    _save_target(database, each) | {"id": each.id},
                )
            _save_classes(database, classes)

    def add_edits(self, edits: Sequence[Edit], batch: str, state: EditState, layer_file: Path | None) -> None:
        """An export replaces its file, and so all that was known of that file."""
        file = self._relative(layer_file)
        with self._changing("The edits were not recorded") as database:
            if state is EditState.EXPORTED:
                for row in database.execute("SELECT * FROM edits WHERE file = ?", (file,)).fetchall():
                    own = [*json.loads(row["pieces"]), row["sibling"]]
                    database.executemany("DELETE FROM labels WHERE id = ?", [(each,) for each in own])
                database.execute("DELETE FROM edits WHERE file = ?", (file,))
            for edit in edits:
                self._save_edit(database, replace(edit, batch=batch, state=state, file=layer_file))

    def set_edit_state(self, batch: str, state: EditState) -> None:
        with self._changing("The state of the applied decisions was not recorded") as database:
            database.execute("UPDATE edits SET state = ? WHERE batch = ?", (state.value, batch))
            database.execute("UPDATE layer_changes SET state = ? WHERE batch = ?", (state.value, batch))

    def set_bookmark(self, bookmark: str) -> None:
        with self._changing("Your place in the queue was not saved") as database:
            database.execute("UPDATE second_opinion_review SET value = ? WHERE key = 'bookmark'", (bookmark,))

    @property
    def _unreadable(self) -> str:
        return f"Cannot read the review file “{self.path}”. It may be moved, locked or damaged."

    @contextmanager
    def _deciding(self, loss: str) -> Iterator[sqlite3.Connection]:
        with self._changing(loss) as database:
            revision = int(self._settings(database)["revision"])
            if self.revision not in (None, revision):
                raise ReviewChanged
            yield database
            database.execute("UPDATE second_opinion_review SET value = ? WHERE key = 'revision'", (str(revision + 1),))
        if self.revision is not None:
            self.revision += 1

    @contextmanager
    def _changing(self, loss: str) -> Iterator[sqlite3.Connection]:
        with self._transaction(f"{loss}: cannot write to “{self.path}”. {_ADVICE}", "rw") as database:
            _upgrade(database, int(self._settings(database)["format_version"]), {})
            yield database

    @contextmanager
    def _transaction(self, failure: str, writing: str = "") -> Iterator[sqlite3.Connection]:
        """A reader opens it for writing too, where it may, so that SQLite can roll back a write that was killed."""
        try:
            wait = _WRITE_WAIT if writing else _READ_WAIT
            with closing(_connect(self.path, f"mode={writing or 'rw'}", wait)) as database:
                database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise SecondOpinionError(f"{failure} (SQLite: {error})") from None

    def _settings(self, database: sqlite3.Connection) -> dict[str, str]:
        if _SETTINGS not in _tables(database):
            raise SecondOpinionError(f"“{self.path.name}” is not a review file. Choose the one that the dock saved.")
        settings = {key: value or "" for key, value in database.execute("SELECT key, value FROM second_opinion_review")}
        if int(settings["format_version"]) > FORMAT_VERSION:
            raise SecondOpinionError(f"“{self.path.name}” was saved by a newer Second Opinion. Update the plugin.")
        return settings

    def _decision(self, row: dict[str, Any], labels: Mapping[str, Label], grids: Mapping[int, PixelGrid]) -> Decision:
        if row["geom"] is None or row["action"] not in list(Action):
            raise SecondOpinionError(
                f"Row {row['fid']} of the decisions in “{self.path.name}” has no geometry or no known action. "
                "Correct or delete that row."
            )
        texts: dict[str, Any] = {name: row.get(column) or "" for name, column in _TEXT_COLUMNS.items()}
        return Decision(
            row["geom"][8 + _ENVELOPE_BYTES[row["geom"][3] >> 1 & 7] :],
            Action(row["action"]),
            confidence=row["confidence"],
            pixels=row["pixels"] or 0,
            label=labels.get(row.get("label", "")),
            grid=grids.get(row.get("grid", 0)),
            whole=bool(row.get("whole")),
            versions=row["versions"],
            changes=_changes(row),
            id=row["fid"],
            step=row["step"],
            **texts,
        )

    def _edit(self, row: dict[str, Any], labels: Mapping[str, Label]) -> Edit:
        return Edit(
            label=labels[row["label"]],
            pieces=[labels[each] for each in json.loads(row["pieces"])],
            decisions=json.loads(row["decisions"]),
            sibling=labels.get(row["sibling"]),
            attributes=json.loads(row["attributes"]),
            written=json.loads(row["written"]),
            state=EditState(row["state"]),
            file=(self.path.parent / row["file"]).resolve() if row["file"] else None,
            changes=_changes(row),
            **{name: row[name] for name in ("batch", "family", "position", "wkb_type")},
        )

    def _save_edit(self, database: sqlite3.Connection, edit: Edit) -> None:
        label, sibling, *pieces = (_save_label(database, each) for each in (edit.label, edit.sibling, *edit.pieces))
        made = edit.batch, edit.state.value, self._relative(edit.file), label, json.dumps(pieces)
        source = json.dumps(edit.decisions), edit.family, edit.position, sibling, edit.wkb_type
        values = map(json.dumps, (edit.attributes, edit.written, edit.changes))
        database.execute(
            "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*made, *source, *values)
        )

    def _relative(self, file: Path | None) -> str:
        """So that the folder may be moved."""
        if file is None:
            return ""
        file, folder = file.resolve(), self.path.parent.resolve()
        for steps, ancestor in enumerate((folder, *folder.parents)):
            if file.is_relative_to(ancestor):
                return "../" * steps + file.relative_to(ancestor).as_posix()
        return str(file)  # on another drive


def _connect(path: Path, options: str, wait: float = _READ_WAIT) -> sqlite3.Connection:
    database = sqlite3.connect(f"file:{quote(str(path))}?{options}", wait, isolation_level=None, uri=True)
    database.row_factory = sqlite3.Row
    return database


def _tables(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}


@cache
def _schema() -> list[list[str]]:
    """For each format version, the statements that make it from the one before."""
    text = Path(__file__).with_name("schema.sql").read_text("utf-8")
    return [version.split(";")[:-1] for version in re.split(r"-- version \d+", text)[1:]]


def _upgrade(database: sqlite3.Connection, version: int, values: Mapping[str, Any]) -> None:
    for statements in _schema()[version:]:
        for statement in statements:
            database.execute(statement, values)


def _label(row: dict[str, Any], systems: Mapping[int, str]) -> Label:
    values = json.loads(row["field_values"])
    told_apart = {"fid": row["feature"], "values": values, "copies": row["copies"]}
    return Label(row["wkb"], systems[row["crs"]], row["class"], id=row["id"], changes=_changes(row), **told_apart)


def _changes(row: dict[str, Any]) -> tuple[str, ...]:
    return tuple(json.loads(row.get("changes") or "[]"))


def _skip(row: dict[str, Any]) -> Skip:
    return Skip(
        row["wkb"], when=row["decided"], **{name: row[name] for name in ("kind", "item", "note", "who", "step")}
    )


def _layer_change(row: dict[str, Any]) -> LayerChange:
    return LayerChange(row["batch"], EditState(row["state"]), _KINDS[row["kind"]](**json.loads(row["details"])))


def _next_step(database: sqlite3.Connection) -> int:
    last = database.execute("SELECT MAX(step) FROM (SELECT step FROM decisions UNION ALL SELECT step FROM skips)")
    return (last.fetchone()[0] or 0) + 1


def _save_target(database: sqlite3.Connection, decision: Decision) -> dict[str, Any]:
    number = None
    if grid := decision.grid:
        values = grid.width, grid.height, json.dumps(grid.transform), _save_crs(database, grid.crs)
        known = database.execute("SELECT id FROM grids WHERE (width, height, transform, crs) = (?, ?, ?, ?)", values)
        (number,) = known.fetchone() or [
            database.execute("INSERT INTO grids VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
        ]
    return {"label": _save_label(database, decision.label), "grid": number, "whole": int(decision.whole)}


def _save_label(database: sqlite3.Connection, label: Label | None) -> str | None:
    if label is None:
        return None
    crs, values = _save_crs(database, label.crs), json.dumps(label.values)
    row = label.id, label.wkb, crs, label.name, label.fid, values, label.copies, json.dumps(label.changes)
    database.execute("INSERT OR IGNORE INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    return label.id


def _save_crs(database: sqlite3.Connection, wkt: str) -> int:
    database.execute("INSERT OR IGNORE INTO reference_systems (wkt) VALUES (?)", (wkt,))
    return database.execute("SELECT id FROM reference_systems WHERE wkt = ?", (wkt,)).fetchone()[0]


def _save_classes(database: sqlite3.Connection, classes: ClassTable) -> None:
    rows = [(name, json.dumps(values)) for name, values in classes.items()]
    database.executemany("INSERT OR REPLACE INTO classes VALUES (?, ?)", rows)
