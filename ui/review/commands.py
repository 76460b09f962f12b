"""What the analyst can do in a review, and the keys for it, heard in the dock and on the map.

QGIS's own plain keys, S, T and R, are left alone.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence

from qgis.core import QgsApplication
from qgis.gui import QgsMapCanvas, QgsMapTool
from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal
from qgis.PyQt.QtGui import QKeyEvent, QKeySequence
from qgis.PyQt.QtWidgets import QAbstractSpinBox, QAction, QApplication, QLineEdit, QWidget

CONTROL = QKeySequence("Ctrl+X").toString(QKeySequence.SequenceFormat.NativeText)[:-1].rstrip("+")  # ⌘ on macOS

_NOT_LATIN = range(0x370, 0x1E00)  # Greek, Cyrillic, Hebrew, Arabic, the Indic scripts, Thai and others
# What a US keyboard has at each place, by the code that the system gives that place.
_MAC = dict(enumerate("ASDFHGZXCV BQWERYT123465 97 80 OU IP LJ K    NM"))
_X11 = dict(enumerate("1234567890    QWERTYUIOP    ASDFGHJKL     ZXCVBNM", 10))
# For keys that come with no place, as from an on-screen keyboard: the standard Russian and Greek layouts.
_LETTERS = dict(
    zip("ЙЦУКЕНГШЩЗФЫВАПРОЛДЯЧСМИТЬΕΡΤΥΘΙΟΠΑΣΔΦΓΗΞΚΛΖΧΨΩΒΝΜ", "QWERTYUIOPASDFGHJKLZXCVBNMERTYUIOPASDFGHJKLZXCVBNM")
)
_MODIFIER = Qt.KeyboardModifier
_NOT_PLAIN = _MODIFIER.ControlModifier | _MODIFIER.AltModifier | _MODIFIER.MetaModifier


def latin_name(event: QKeyEvent) -> str:
    """On a layout of another script, the Latin letter that the same key carries."""
    if event.key() not in _NOT_LATIN:
        return QKeySequence(event.key()).toString()
    return _by_place(event).strip() or _LETTERS.get(chr(event.key()), "")


def _by_place(event: QKeyEvent) -> str:
    if sys.platform == "win32":
        return chr(event.nativeVirtualKey()) if ord("0") <= event.nativeVirtualKey() <= ord("Z") else ""
    if sys.platform == "darwin":
        return _MAC.get(event.nativeVirtualKey(), "")
    return _X11.get(event.nativeScanCode(), "")


class Commands(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.by_key: dict[str, QAction] = {}
        self.keep = self._add("K", "Keep", "Keep the label as it is")
        self.accept = self._add("A", "Accept", "Accept the suggestion")
        self.fix = self._add(
            "Q", "Correct", "Correct the label that you have just drawn, without leaving the drawing tool"
        )
        self.choose = self._add("C", "Class…", "Search the classes, or name a new one")
        self.exclude = self._add("X", "Exclude", "Leave these pixels out of the training labels")
        self.unsure = self._add("U", "Unsure", "Leave the label, and list it for a field check")
        self.scope = self._add(
            "W", "Change what a decision applies to", "Apply to the item, the whole label or one pixel"
        )
        self.area = self._add("D", "Area", "Draw the area that the next decision applies to")
        self.redraw = self._add("E", "Redraw", "Draw a new outline for this label")
        self.reshape = self._add("Shift+E", "Reshape this label", "Change part of its outline with QGIS's Reshape tool")
        self.sites = self._add("J", "Sites to label", "Go to the sites to label next, or back to the suspects")
        self.note = self._add("M", "Note", "Write a note")
        self.next = self._add("N", "Next", "Next", "/mActionArrowRight.svg")
        self.previous = self._add("P", "Previous", "Previous", "/mActionArrowLeft.svg")
        self.undo = self._add("Z", "Undo", "Undo", "/mActionUndo.svg")
        self.redo = self._add("Y", "Redo", "Redo", "/mActionRedo.svg")
        self.score = self._add("G", "Score again", "Score again with your decisions", "/mActionRefresh.svg")
        self.zoom = self._add("F", "Zoom to the suspect", "Bring the map back to this suspect")
        self.outline = self._add("H", "Hide the outline", "Hide or show the outline")
        self.own_style = self._add("L", "Show the labels in their own style", "Or as outlines with their class names")
        self.inspect = self._add("I", "Inspect", "Click any pixel to see its spectrum", "/mActionIdentify.svg")
        self.view = self._add("V", "Change the plot", "Spectrum, continuum removed, standardised or scatter plot")
        self.composite = self._add(
            "B", "Show these bands on the map", "Show the pictures' bands on the map", "/propertyicons/symbology.svg"
        )
        self.enlarge = self._add(
            "O", "Enlarge the evidence", "Open the evidence in a large window", "/mActionZoomIn.svg"
        )
        self.plain_chips = QAction("Draw the pictures in the raster's own style", self)
        self.rename = QAction("Rename or merge a class…", self)
        self.move = QAction("Move all labels…", self)
        self.log = QAction("Show the log", self)
        self.leave = QAction("Change layers or method…", self)
        for action in (self.outline, self.own_style, self.inspect, self.composite, self.enlarge, self.plain_chips):
            action.setCheckable(True)

    def _add(self, key: str, title: str, help_text: str, icon: str = "") -> QAction:
        action = self.by_key[key] = QAction(f"{title}\t{key}", self)
        action.setIconText(title)
        action.setData(key)
        action.setToolTip(f"{help_text} ({key})")
        if icon:
            action.setIcon(QgsApplication.getThemeIcon(icon))
        return action


def is_digitising(canvas: QgsMapCanvas) -> bool:
    tool = canvas.mapTool()
    return tool is not None and bool(tool.flags() & QgsMapTool.Flag.EditTool)


class Keys(QObject):
    """A shortcut would stop working after a click on the map, or clash with one that the user gave to QGIS."""

    digit = pyqtSignal(str)
    unavailable = pyqtSignal(QAction)

    def __init__(self, commands: Commands, page: QWidget, inside: Sequence[QWidget], canvas: QgsMapCanvas) -> None:
        super().__init__(page)
        self._commands, self._canvas = commands, canvas
        self.enabled = False
        for widget in (page, *inside, canvas):
            widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() not in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress) or not self._listening():
            return False
        respond = self._response(event, in_dock=watched is not self._canvas)
        if respond is None:
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress:
            respond()
        return True

    def _listening(self) -> bool:
        return self.enabled and not isinstance(QApplication.focusWidget(), (QLineEdit, QAbstractSpinBox))

    def _response(self, event: QKeyEvent, in_dock: bool) -> Callable[[], None] | None:
        commands = self._commands
        name = "" if event.modifiers() & _NOT_PLAIN else latin_name(event)
        shifted = commands.by_key.get(f"Shift+{name}") if event.modifiers() & _MODIFIER.ShiftModifier else None
        action = shifted or commands.by_key.get(name) or (self._dock_only(event) if in_dock else None)
        if not in_dock and is_digitising(self._canvas) and not (action is commands.fix and action.isEnabled()):
            return None
        if action is None and not (len(name) == 1 and name in "0123456789"):
            return None
        if event.isAutoRepeat() and action not in (commands.next, commands.previous):
            return lambda: None  # a key that is held down must not decide what nobody has seen
        if action is None:
            return lambda: self.digit.emit(name)
        return action.trigger if action.isEnabled() else lambda: self.unavailable.emit(action)

    def _dock_only(self, event: QKeyEvent) -> QAction | None:
        """On the map these stay QGIS's own."""
        commands = self._commands
        if event.matches(QKeySequence.StandardKey.Undo):
            return commands.undo
        if event.matches(QKeySequence.StandardKey.Redo):
            return commands.redo
        if event.modifiers() & (_NOT_PLAIN | _MODIFIER.ShiftModifier):
            return None
        if event.key() in (Qt.Key.Key_Right, Qt.Key.Key_Down):
            return commands.next
        return commands.previous if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Up) else None
