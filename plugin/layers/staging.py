"""Outputs are written out of sight and moved into place together, so a failed run leaves nothing that looks done."""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from types import TracebackType
from uuid import uuid4

from qgis.core import QgsProviderRegistry

from ..core.errors import SecondOpinionError
from ..core.wording import listed
from .review_file import is_review_file

_STALE_ENDINGS = (".aux.xml", ".ovr", "-wal", "-shm")  # would describe the file that is replaced
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qix")


class Staging:
    def __init__(self, inputs: Iterable[Path] = ()) -> None:
        self._inputs = {identity for path in inputs for identity in _identities(path)}
        self._claimed: set[object] = set()
        self._folders: dict[Path, Path] = {}

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            if error is None:
                for final, folder in self._folders.items():
                    _move_into_place(folder, final)
        finally:
            for folder in self._folders.values():
                shutil.rmtree(folder, ignore_errors=True)

    def claim(self, final: Path) -> None:
        """Refuse an unsafe or unwritable target before the work starts."""
        refuse_review_file(final)
        if self._inputs & _identities(final):
            raise SecondOpinionError(f"The output “{final}” is also an input. Choose another name for it.")
        if self._claimed & _identities(final):
            raise SecondOpinionError(f"Two outputs are both set to “{final}”. Give each a file of its own.")
        if final.exists() and not (final.is_file() and os.access(final, os.W_OK)):
            raise SecondOpinionError(f"Cannot replace “{final}”: it is read-only, or a folder. Choose another name.")
        _refuse_database(final)
        try:
            # Not mkdtemp: on Windows its files would stay private to their owner after the move.
            folder = final.with_name(f".unfinished-{uuid4().hex[:8]}")
            folder.mkdir(parents=True)
        except OSError as error:
            message = f"Cannot write to the folder “{final.parent}” ({error.strerror}). Choose another folder."
            raise SecondOpinionError(message) from error
        self._folders[final] = folder
        self._claimed |= _identities(final)

    def path(self, final: Path) -> Path:
        """Where to write what is to become `final`. Files written beside it move with it."""
        if final not in self._folders:
            self.claim(final)
        return self._folders[final] / final.name

    def style_path(self, final: Path) -> Path | None:
        """Where to write the style of `final`. None if a file of the same name but another ending has a claim to it."""
        ours = {".qml", ".html", final.suffix, *(_SHAPEFILE_PARTS if final.suffix == ".shp" else ())}
        others = (*final.parent.glob(f"{glob.escape(final.stem)}.*"), *takewhile(final.__ne__, self._folders))
        if any(other.with_suffix("") == final.with_suffix("") and other.suffix not in ours for other in others):
            return None
        return self.path(final).with_suffix(".qml")


def refuse_review_file(path: Path) -> None:
    if is_review_file(path):
        raise SecondOpinionError(f"“{path}” holds review decisions, so no output may go there. Choose another name.")


def _refuse_database(path: Path) -> None:
    """A GeoPackage of several layers is never an earlier output, and replacing it would lose them all."""
    if path.suffix.lower() in (".gpkg", ".sqlite") and path.is_file():
        names = [each.name() for each in QgsProviderRegistry.instance().querySublayers(str(path))]
        if len(names) > 1:
            raise SecondOpinionError(
                f"“{path}” holds several layers ({listed(names)}), which the output would replace. "
                "Choose a new file, or add a layer to it with Save to GeoPackage."
            )


def _identities(path: Path) -> set[object]:
    """Equal for two spellings of one file, and for two parts of one shapefile."""
    whole = path.with_suffix(".shp") if path.suffix.lower() in _SHAPEFILE_PARTS else path
    inode = {(whole.stat().st_dev, whole.stat().st_ino)} if whole.exists() and whole.stat().st_ino else set()
    return {os.path.normcase(whole.resolve()), *inode}


def _move_into_place(folder: Path, final: Path) -> None:
    written = sorted(folder.iterdir(), key=lambda file: file.name != final.name)
    try:
        for file in written:
            file.replace(final.with_name(file.name))
            if file.name == final.name:
                stale = [final.with_name(final.name + ending) for ending in _STALE_ENDINGS]
                for old in stale + [final.with_suffix(".qix")] * (final.suffix.lower() == ".shp"):
                    old.unlink(missing_ok=True)
    except OSError as error:
        raise SecondOpinionError(
            f"Cannot replace “{final}” ({error.strerror}). If it is open, remove it from the project or close it, "
            "or choose another name."
        ) from error
