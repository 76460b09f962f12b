"""The review's own edits of the labels layer: errors of the table, renaming, moving, and correcting one label."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from qgis.core import QgsGeometry, QgsUnitTypes, QgsWkbTypes
from qgis.gui import QgisInterface, QgsDoubleSpinBox
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QWidget

from ...plugin.core.classes import class_name, is_class
from ...plugin.core.errors import SecondOpinionError
from ...plugin.core.messages import counted
from ...plugin.layers.editing.edit_buffer import LayerEditor, swap_coordinates
from ...plugin.layers.review.table_errors import TableError, TableKind
from ..map.redraw import Redraw
from ..widgets.basic import paragraph
from .model import ReviewModel
from .tasks import EditReader

_MAX_MOVE = 1e7


class _LayerStep(NamedTuple):
    """One of QGIS's own undo steps, which the dock's undo also reaches."""

    position: int  # in the layer's undo stack, once it is done
    title: str
    decisions: int  # how many steps the review had then
    text: str


class LayerActions(QObject):
    done = pyqtSignal(str)  # with what was done, in words

    def __init__(self, model: ReviewModel, iface: QgisInterface, edit_reader: EditReader) -> None:
        super().__init__(model)
        self._model, self._session, self._layer, self._edit_reader = model, model.session, model.labels, edit_reader
        self._iface = iface
        self._steps: list[_LayerStep] = []
        self.redraw: Redraw | None = None

    def mend(self, error: TableError, name: str = "") -> None:
        """`name` is a class in place of the suggested one."""
        name, table = name or error.item.suggested, self._session.matched.originals.layer
        fids = [table.labels.fids[index] for index in error.features]
        if error.kind is TableKind.TYPO:
            self.rename(error.item.given, name)
        elif error.kind is TableKind.SHIFTED:
            self.move(*error.offset)
        elif error.kind is TableKind.SWAPPED:
            self._edit(
                lambda _: swap_coordinates(self._layer, fids), f"swapped X and Y of {counted(len(fids), 'feature')}"
            )
        else:
            self._edit(
                lambda editor: editor.set_class(fids, name), f"{counted(len(fids), 'feature')} labelled “{name}”"
            )

    def set_class(self, rows: np.ndarray, name: str) -> bool:
        """Of the label that has these rows. False if its feature has other parts, which must keep theirs."""
        table, piece = self._session.matched.originals.layer, self._session.locator.piece_at(int(rows[0]))
        if piece is None or len(table.parts_of(table.feature_of(piece))) > 1:
            return False
        self._edit(lambda editor: editor.set_class([table.fid_of(piece)], name), f"labelled “{name}”")
        return True

    def add_label(self, shape: QgsGeometry, scene: str, name: str) -> None:
        self._edit(lambda editor: editor.add_label(shape, scene, name), f"added a label of “{name}”")

    def new_gesture(self) -> Redraw:
        self.redraw = Redraw(self._iface, self._layer, self)
        return self.redraw

    def cut_out(self, rows: np.ndarray) -> bool:
        """False if the layer could not hold what is left of their label."""
        piece = self._session.locator.piece_at(int(rows[0]))
        left = [] if piece is None else self._session.locator.without(piece, rows)
        if piece is None or not left or (len(left) > 1 and not QgsWkbTypes.isMultiType(self._layer.wkbType())):
            return False
        self._edit(lambda editor: editor.set_outline(piece, *left), f"cut out {counted(len(rows), 'pixel')}")
        return True

    def rename(self, old: str, new: str) -> None:
        self._edit_reader.catch_up()
        labels, new = self._session.matched.originals.layer.labels, class_name(new)
        same = self._session.matched.table.spelling(new)
        new = new if same == old else same  # a class may be given other letter case
        if not is_class(new) or new == old:
            raise SecondOpinionError(f"Give “{old}” another name, or choose a class to merge it with.")
        if old not in labels.names:
            self._session.relabel_class(old, new)
            return
        verb = "merged into" if new in labels.names else "renamed to"
        self._edit(lambda editor: editor.rename(old, new), f"“{old}” {verb} “{new}”")

    def move(self, east: float, north: float) -> None:
        """In the main raster's map units."""
        self._edit_reader.catch_up()
        offset = self._session.locator.offset_in_labels(east, north)
        self._edit(lambda editor: editor.move(*offset), f"all labels moved by {east:g}, {north:g}")

    def ask_to_rename(self, parent: QWidget) -> None:
        old, new, subject = QComboBox(), QComboBox(editable=True), self._model.subject
        for combo in (old, new):
            combo.addItems(self._model.legend.names)
        new.setCompleter(None)
        old.setCurrentText(subject.first if subject else "")
        new.setCurrentText(old.currentText())
        old.currentTextChanged.connect(new.setCurrentText)
        about = "Type a new name, or choose another class to merge the two. Your decisions follow."
        dialog = _ask(parent, "Rename or merge a class", about, {"Class": old, "New name": new})
        new.lineEdit().selectAll()
        new.setFocus()
        if dialog.exec():
            self.rename(old.currentText(), new.currentText())

    def ask_to_move(self, parent: QWidget) -> None:
        units = self._session.locator.to_scene[0].target.mapUnits()
        boxes = {title: QgsDoubleSpinBox() for title in ("East", "North")}
        for box in boxes.values():
            box.setRange(-_MAX_MOVE, _MAX_MOVE)
            box.setDecimals(7 if units == QgsUnitTypes.DistanceUnit.DistanceDegrees else 2)
            box.setClearValue(0)
            box.setSuffix(f" {QgsUnitTypes.toAbbreviatedString(units)}")
        about = "For labels that are shifted against the raster. Negative numbers move them west and south."
        dialog = _ask(parent, "Move all labels", about, boxes)
        if dialog.exec() and any(box.value() for box in boxes.values()):
            self.move(*(box.value() for box in boxes.values()))

    def start_redrawing(self, reshape: bool) -> Redraw:
        self._edit_reader.catch_up()
        if not self._model.targets:
            raise SecondOpinionError("That label has just been edited. Choose it again.")
        table = self._session.matched.originals.layer
        piece = self._session.locator.piece_at(int(self._model.targets[-1].rows[0]))
        if piece is None:
            raise SecondOpinionError("This label is no longer in the layer, since you have applied its exclusion.")

        def set_outline(outline: QgsGeometry) -> None:
            if self._edit_reader.pending or self._session.matched.originals.layer is not table:
                raise SecondOpinionError("The layer was edited while you were drawing, so the outline was not changed.")
            self._edit(lambda editor: editor.set_outline(piece, outline), "label redrawn")

        redraw = self.new_gesture()
        if reshape:
            redraw.reshape(table.fid_of(piece), lambda: self._note("label reshaped"))
        else:
            redraw.replace(table.geometry_of(piece).type(), set_outline)
        return redraw

    def undoable(self) -> _LayerStep | None:
        """The last thing that was done, if that is an edit from here which the layer can still undo."""
        return self._step_at(0)

    def redoable(self) -> _LayerStep | None:
        return self._step_at(1)

    def _step_at(self, ahead: int) -> _LayerStep | None:
        if not self._steps:
            return None
        stack, decisions = self._layer.undoStack(), len(self._model.cursor.history.done)
        wanted = stack.index() + ahead, stack.text(stack.index() + ahead - 1), decisions
        return next((step for step in reversed(self._steps) if step[:3] == wanted), None)

    def _edit(self, edit: Callable[[LayerEditor], None], text: str) -> None:
        edit(LayerEditor(self._layer, self._session.matched, self._session.file))
        self._iface.setActiveLayer(self._layer)  # QGIS's Undo and Save act on the active layer
        self._note(text)

    def _note(self, text: str) -> None:
        stack = self._layer.undoStack()
        self._steps.append(_LayerStep(stack.index(), stack.undoText(), len(self._model.cursor.history.done), text))
        self.done.emit(text)  # while the review still shows what the edit was about
        self._edit_reader.start()


def _ask(parent: QWidget, title: str, about: str, fields: dict[str, QWidget]) -> QDialog:
    dialog = QDialog(parent, windowTitle=title)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    form = QFormLayout(dialog)
    form.addRow(paragraph(about))
    for label, widget in fields.items():
        form.addRow(label, widget)
    form.addRow(buttons)
    dialog.setMinimumWidth(24 * dialog.fontMetrics().height())
    return dialog
