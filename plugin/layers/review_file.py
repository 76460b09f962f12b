"""The GeoPackage that holds a review's decisions. Its format is in docs/review-file.md."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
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
}


@dataclass(frozen=True)
class Review:
    decisions: list[Decision]  # those in force, oldest first
    crs: str  # WKT of their ground; empty where there is none


def is_review_file(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with gdal_errors(""):
            store = gdal.OpenEx(str(path), gdal.OF_VECTOR, ["GPKG"])
            return store is not None and store.GetLayerByName(_SETTINGS) is not None
    except SecondOpinionError:
        return False


class ReviewFile:
    """Opened anew for each change and closed at once, so the file is always whole and may be copied or moved."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def create(cls, path: Path, crs: str) -> ReviewFile:
        with gdal_errors(f"Cannot create the review file “{path}”. Choose a folder that you can write to."):
            store = gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown)
            decisions = store.CreateLayer(_DECISIONS, osr.SpatialReference(crs) if crs else None, ogr.wkbMultiPolygon)
            for name in ("step", "undone"):
                decisions.CreateField(ogr.FieldDefn(name, ogr.OFTInteger))
            for name in ("action", *_TEXT_FIELDS.values()):
                decisions.CreateField(ogr.FieldDefn(name, ogr.OFTString))
            settings = store.CreateLayer(_SETTINGS, geom_type=ogr.wkbNone)
            for name in ("key", "value"):
                settings.CreateField(ogr.FieldDefn(name, ogr.OFTString))
            for key, value in (("format_version", str(FORMAT_VERSION)), ("crs", crs)):
                row = ogr.Feature(settings.GetLayerDefn())
                row["key"], row["value"] = key, value
                settings.CreateFeature(row)
            store.FlushCache()
        return cls(path)

    def read(self) -> Review:
        with self._opened(gdal.OF_READONLY, f"Cannot read the review file “{self.path}”.") as store:
            rows = sorted(
                (row for row in store.GetLayerByName(_DECISIONS) if not row["undone"]), key=ogr.Feature.GetFID
            )
            return Review([_decision(row) for row in rows], _settings(store)["crs"])

    def add(self, decisions: Sequence[Decision], step: int) -> None:
        """All of them or none. Their ground is in the file's CRS."""
        with self._opened(gdal.OF_UPDATE, f"The decision was not saved: cannot write to “{self.path}”.") as store:
            layer = store.GetLayerByName(_DECISIONS)
            store.StartTransaction()
            for decision in decisions:
                row = ogr.Feature(layer.GetLayerDefn())
                row.SetGeometry(ogr.CreateGeometryFromWkb(decision.ground))
                row["step"], row["undone"], row["action"] = step, 0, decision.action.value
                for attribute, name in _TEXT_FIELDS.items():
                    row[name] = getattr(decision, attribute)
                layer.CreateFeature(row)
            store.CommitTransaction()

    @contextmanager
    def _opened(self, mode: int, failure: str) -> Iterator[gdal.Dataset]:
        with gdal_errors(failure):
            store = gdal.OpenEx(str(self.path), gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR | mode)
            if store.GetLayerByName(_SETTINGS) is None:
                raise SecondOpinionError(
                    f"“{self.path.name}” is not a review file. Choose the one that the dock saved."
                )
            if int(_settings(store)["format_version"]) > FORMAT_VERSION:
                raise SecondOpinionError(f"“{self.path.name}” was saved by a newer Second Opinion. Update the plugin.")
            yield store


def _settings(store: gdal.Dataset) -> dict[str, str]:
    return {row["key"]: row["value"] or "" for row in store.GetLayerByName(_SETTINGS)}


def _decision(row: ogr.Feature) -> Decision:
    texts = {attribute: row[name] or "" for attribute, name in _TEXT_FIELDS.items()}
    return Decision(bytes(row.GetGeometryRef().ExportToIsoWkb()), Action(row["action"]), **texts)
