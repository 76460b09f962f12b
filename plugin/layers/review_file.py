"""The GeoPackage that holds a review's decisions. Its format is in docs/review-file.md."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from osgeo import gdal, ogr, osr

from ..core.errors import SecondOpinionError
from ..data.errors import gdal_errors
from ..review.decisions import Action, Decision

FORMAT_VERSION = 1
_SETTINGS, _DECISIONS = "second_opinion_review", "decisions"
_TEXT_FIELDS = {
    "old": "old_class",
    "new": "new_class",
    "scene": "scene",
    "note": "note",
    "who": "who",
    "when": "decided",
    "kind": "kind",
    "suggested": "suggested",
    "reason": "reason",
}
_LOCK_WAIT = "SQLITE_BUSY_TIMEOUT", "250"  # milliseconds; GDAL's own 5 s would freeze the dock
_ADVICE = "It may be read-only, moved, or locked by another program, such as a sync client or a second QGIS."


@dataclass(frozen=True)
class Review:
    decisions: list[Decision]  # those in force, oldest first
    crs: str  # WKT of their ground; empty where there is none
    steps: list[int] = field(default_factory=list)  # of each decision; those of one step are undone together
    bookmark: str = ""  # where the dock was


def is_review_file(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with gdal_errors(""):
            store = gdal.OpenEx(str(path), gdal.OF_VECTOR, ["GPKG"])
            return store is not None and store.GetLayerByName(_SETTINGS) is not None
    except SecondOpinionError as error:
        return "database is locked" in str(error)  # it cannot be told, so it must not be replaced


class ReviewFile:
    """Opened anew for each change and closed at once, so the file is always whole and may be copied or moved."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def create(cls, path: Path, crs: str) -> ReviewFile:
        with gdal_errors(f"Cannot create the review file “{path}”. Choose a folder that you can write to."):
            options = ["ADD_GPKG_OGR_CONTENTS=NO"]  # GDAL's row counts would double the writes for each decision
            store = gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown, options)
            store.StartTransaction()
            decisions = store.CreateLayer(_DECISIONS, osr.SpatialReference(crs) if crs else None, ogr.wkbMultiPolygon)
            for name in ("step", "undone", "pixels"):
                decisions.CreateField(ogr.FieldDefn(name, ogr.OFTInteger))
            for name in ("action", *_TEXT_FIELDS.values()):
                decisions.CreateField(ogr.FieldDefn(name, ogr.OFTString))
            decisions.CreateField(ogr.FieldDefn("confidence", ogr.OFTReal))
            settings = store.CreateLayer(_SETTINGS, geom_type=ogr.wkbNone)
            for name in ("key", "value"):
                settings.CreateField(ogr.FieldDefn(name, ogr.OFTString))
            for key, value in (("format_version", str(FORMAT_VERSION)), ("crs", crs), ("bookmark", "")):
                row = ogr.Feature(settings.GetLayerDefn())
                row["key"], row["value"] = key, value
                settings.CreateFeature(row)
            store.CommitTransaction()
            store.FlushCache()
        return cls(path)

    def read(self) -> Review:
        with self._opened(f"Cannot read the review file “{self.path}”. It may be moved, locked or damaged.") as store:
            rows = sorted(
                (row for row in store.GetLayerByName(_DECISIONS) if not row["undone"]), key=ogr.Feature.GetFID
            )
            settings = _settings(store)
            steps = [row["step"] for row in rows]
            return Review([self._decision(row) for row in rows], settings["crs"], steps, settings["bookmark"])

    def add(self, decisions: Sequence[Decision], step: int | None = None) -> int:
        """All of them or none, as the next step unless one is given. Their ground is in the file's CRS."""
        with self._changing("The decision was not saved") as store:
            layer = store.GetLayerByName(_DECISIONS)
            if step is None:
                last = store.ExecuteSQL("SELECT MAX(step) FROM decisions")
                step = int(last.GetNextFeature().GetField(0) or 0) + 1
                store.ReleaseResultSet(last)
            for decision in decisions:
                row = ogr.Feature(layer.GetLayerDefn())
                row.SetGeometry(ogr.ForceToMultiPolygon(ogr.CreateGeometryFromWkb(decision.ground)))
                row["step"], row["undone"], row["action"] = step, 0, decision.action.value
                row["pixels"], row["confidence"] = decision.pixels, decision.confidence
                for attribute, name in _TEXT_FIELDS.items():
                    row[name] = getattr(decision, attribute)
                layer.CreateFeature(row)
        return step

    def set_undone(self, step: int, undone: bool) -> None:
        """An undone step stays in the file, so that nothing is ever lost."""
        with self._changing("Nothing was undone" if undone else "Nothing was redone") as store:
            layer = store.GetLayerByName(_DECISIONS)
            layer.SetAttributeFilter(f"step = {step:d}")
            for row in list(layer):
                row["undone"] = int(undone)
                layer.SetFeature(row)

    def set_bookmark(self, bookmark: str) -> None:
        with self._changing("Your place in the queue was not saved") as store:
            layer = store.GetLayerByName(_SETTINGS)
            for row in [row for row in layer if row["key"] == "bookmark"]:
                row["value"] = bookmark
                layer.SetFeature(row)

    @contextmanager
    def _changing(self, loss: str) -> Iterator[ogr.DataSource]:
        failure = f"{loss}: cannot write to “{self.path}”. {_ADVICE}"
        gdal.SetThreadLocalConfigOption(*_LOCK_WAIT)
        try:
            with self._opened(failure, update=True) as store:
                with gdal_errors(failure):  # raises before the commit, so that no half step is kept
                    store.ReleaseResultSet(store.ExecuteSQL(f"PRAGMA busy_timeout = {_LOCK_WAIT[1]}"))
                    store.StartTransaction()
                    yield store
                store.CommitTransaction()
        finally:
            gdal.SetThreadLocalConfigOption(_LOCK_WAIT[0], None)

    @contextmanager
    def _opened(self, failure: str, update: bool = False) -> Iterator[ogr.DataSource]:
        with gdal_errors(failure):
            store = ogr.Open(str(self.path), update)
        if store is None:
            raise SecondOpinionError(failure)
        with gdal_errors(failure):
            try:
                if store.GetLayerByName(_SETTINGS) is None:
                    raise SecondOpinionError(
                        f"“{self.path.name}” is not a review file. Choose the one that the dock saved."
                    )
                if int(_settings(store)["format_version"]) > FORMAT_VERSION:
                    raise SecondOpinionError(
                        f"“{self.path.name}” was saved by a newer Second Opinion. Update the plugin."
                    )
                yield store
            finally:
                # An error's traceback would keep the file open, and locked. Close came with GDAL 3.8.
                (store.Close if hasattr(store, "Close") else store.Destroy)()

    def _decision(self, row: ogr.Feature) -> Decision:
        if row.GetGeometryRef() is None or row["action"] not in list(Action):
            raise SecondOpinionError(
                f"Row {row.GetFID()} of the decisions in “{self.path.name}” has no geometry or no known action. "
                "Mend or delete that row."
            )
        return Decision(
            bytes(row.GetGeometryRef().ExportToIsoWkb()),
            Action(row["action"]),
            confidence=row["confidence"],
            pixels=row["pixels"] or 0,
            **{attribute: row[name] or "" for attribute, name in _TEXT_FIELDS.items()},
        )


def _settings(store: ogr.DataSource) -> dict[str, str]:
    return {row["key"]: row["value"] or "" for row in store.GetLayerByName(_SETTINGS)}
