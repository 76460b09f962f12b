"""Runs inside the QGIS desktop, and answers the test's questions about what is on the screen."""

import json
import os
import sys
import traceback
from pathlib import Path

import qgis.utils
from qgis.core import QgsProject, QgsRectangle
from qgis.PyQt.QtCore import QEvent, QPoint, Qt, QTimer
from qgis.PyQt.QtGui import QCursor
from qgis.PyQt.QtWidgets import QAction, QApplication, QDialog, QDockWidget, QLineEdit, QToolButton

FOLDER = Path(os.environ["PROBE_FOLDER"])
iface, project = qgis.utils.iface, QgsProject.instance()
window, canvas = iface.mainWindow(), iface.mapCanvas()


def record(*error):
    with (FOLDER / "errors").open("a") as file:
        traceback.print_exception(*error, file=file)


def controller():
    return qgis.utils.plugins["second_opinion"].controller


def review():
    return controller() and controller().review


def page():
    return review().page


def centre(widget, point=None):
    on_screen = widget.mapToGlobal(widget.rect().center() if point is None else point)
    return on_screen.x(), on_screen.y()


def pointer_is_at(place):
    QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    return QCursor.pos() == QPoint(*place)


def box(widget):
    return (*centre(widget, QPoint(0, 0)), widget.width(), widget.height())


def menu_button():
    action = window.findChild(QAction, "secondOpinionReview")
    return iface.pluginToolBar().widgetForAction(action)


def tab(title):
    bar = page().tabs.tabBar()
    return centre(bar, bar.tabRect([bar.tabText(index) for index in range(bar.count())].index(title)).center())


def on_map(x, y):
    point = canvas.getCoordinateTransform().transform(x, y)
    return centre(canvas, QPoint(round(point.x()), round(point.y())))


def on_pixel(col, row):
    return on_map(*review().session.sampled.stacks[0].grid.to_map(col, row))


def show_pixels(left, top, right, bottom):
    to_map = review().session.sampled.stacks[0].grid.to_map
    canvas.setExtent(QgsRectangle(*to_map(left, bottom), *to_map(right, top)))
    canvas.refresh()


def labels():
    return review().model.labels


def action(name):
    return action_of(window.findChild(QAction, name))


def action_of(wanted):
    """Where its button is."""
    buttons = window.findChildren(QToolButton)
    return centre(next(each for each in buttons if each.defaultAction() is wanted and each.isVisible()))


def queue_row(position):
    table = page().queue.table
    return centre(table.viewport(), table.visualRect(table.model().index(position, 1)).center())


def open_dialog():
    """The form of a new feature is not modal."""
    shown = (each for each in QApplication.topLevelWidgets() if isinstance(each, QDialog) and each.isVisible())
    return QApplication.activeModalWidget() or next(shown, None)


def class_editor():
    """In a feature's form, where the class follows the id."""
    return [each for each in open_dialog().findChildren(QLineEdit) if each.isVisible()][1]


def queue():
    """The class and the size of each item that is to do."""
    entries = map(review().cursor.queue.entry, review().cursor.queue.open)
    return [(each.item.given, len(each.rows)) for each in entries]


def card():
    return page().card.banner.title


def verdict():
    """On the label that was just drawn: the card's title, its class, the pixels outlined, and what Q does."""
    return card(), page().card.given.name.text(), len(review().model.drawn.rows), page().fix.shown_title


def settled():
    if (
        not review()
        or controller().worker.busy
        or review().edit_reader.busy
        or review().scorer.busy
        or canvas.isDrawing()
    ):
        return False
    panel = page().evidence
    return all(panel.reader.image(view.chip.square) is not None for view in panel.chips if view.chip)


def shown():
    cursor, names = review().cursor, page().card
    rows = cursor.targets()[-1].rows
    pixels = sorted(zip(cursor.samples.row[rows].tolist(), cursor.samples.col[rows].tolist()))
    return {"given": names.given.name.text(), "other": names.other.name.text(), "pixels": pixels}


def decisions():
    return len(review().cursor.history.decisions)


def status():
    return controller().dock.status.text


def hide_browser():
    window.findChild(QDockWidget, "Browser").hide()


def set_dock_width(width):
    window.resizeDocks([controller().dock], [width], Qt.Orientation.Horizontal)


def form():
    """Whether a dialog is open. Without a window manager, nothing else gives it the keyboard."""
    dialog = open_dialog()
    if dialog:
        dialog.activateWindow()
    return bool(dialog) and dialog.isActiveWindow()


def fill_screen():
    window.setGeometry(QApplication.primaryScreen().geometry())
    window.activateWindow()


def answer(names=globals()):  # noqa: B008
    question = FOLDER / "question"
    if question.exists():
        code = question.read_text()
        question.unlink()
        try:
            reply = {"value": eval(code, names)}
        except Exception:  # noqa: BLE001
            reply = {"error": traceback.format_exc()}
        (FOLDER / "draft").write_text(json.dumps(reply, default=repr))
        (FOLDER / "draft").replace(FOLDER / "reply")


sys.excepthook = record
timer = QTimer(window, interval=20, timeout=answer)
timer.start()
