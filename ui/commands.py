"""What the analyst can do during the walk, and the key for each. QGIS's own plain keys, S, T and R, are left alone."""

from __future__ import annotations

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QObject
from qgis.PyQt.QtWidgets import QAction


class Commands(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.by_key: dict[str, QAction] = {}
        self.keep = self._add("K", "Keep", "Keep the given class")
        self.accept = self._add("A", "Accept", "Accept the suggested class")
        self.choose = self._add("C", "Class…", "Search the classes, or name a new one")
        self.exclude = self._add("X", "Exclude", "Leave this ground out of the training labels")
        self.unsure = self._add("U", "Unsure", "Leave the label, and list it for a field check")
        self.scope = self._add("W", "Scope", "Apply to the item, the whole polygon or one pixel")
        self.note = self._add("M", "Note", "Write a note")
        self.next = self._add("N", "Next", "Next", "/mActionArrowRight.svg")
        self.previous = self._add("P", "Previous", "Previous", "/mActionArrowLeft.svg")
        self.undo = self._add("Z", "Undo", "Undo", "/mActionUndo.svg")
        self.redo = self._add("Y", "Redo", "Redo", "/mActionRedo.svg")
        self.score = self._add("G", "Score again", "Score again with your decisions", "/mActionRefresh.svg")
        self.frame = self._add("F", "Zoom to it", "Bring the map back to this suspect")
        self.outline = self._add("H", "Hide the outline", "Hide or show the outline")
        self.outline.setCheckable(True)
        self.fills = self._add("L", "Show the labels' fill", "Draw the labels in their own style, or as outlines")
        self.fills.setCheckable(True)
        self.inspect = self._add("I", "Inspect", "Click a labelled pixel to inspect it", "/mActionIdentify.svg")
        self.inspect.setCheckable(True)
        self.view = self._add("V", "Spectrum view", "Values, continuum removed or standardised")
        self.log = QAction("Log of this run", self)
        self.leave = QAction("Change layers or method…", self)

    def _add(self, key: str, title: str, help_text: str, icon: str = "") -> QAction:
        action = self.by_key[key] = QAction(f"{title}\t{key}", self)
        action.setIconText(title)
        action.setData(key)
        action.setToolTip(f"{help_text} ({key})")
        if icon:
            action.setIcon(QgsApplication.getThemeIcon(icon))
        return action
