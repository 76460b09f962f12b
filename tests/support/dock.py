"""The review dock in a plain window with a map, for tests and benchmarks that need no desktop."""

import time

from qgis.core import QgsFeature, QgsGeometry, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsAdvancedDigitizingDockWidget, QgsMapCanvas
from qgis.PyQt.QtCore import QEvent, QPoint, Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QAction, QApplication, QMainWindow

from second_opinion.plugin.layers.review.settings import Settings
from second_opinion.ui.controller import Controller
from support.files import point

PATIENCE = 120  # seconds; only a failure waits this long
# The (row, col) of the two errors in the labels of the dock's tests.
CORNER = {(row, col) for row in range(14, 17) for col in range(2, 6)}
WRONG_BOX = {(row, col) for row in range(38, 46) for col in range(42, 58)}


class Window(QMainWindow):
    """As much of QGIS's interface as the dock uses."""

    def __init__(self):
        super().__init__()
        self.canvas, self.active, self.digitising = QgsMapCanvas(), None, None
        self.setCentralWidget(self.canvas)
        self.resize(1100, 900)

    def mainWindow(self):
        return self

    def mapCanvas(self):
        return self.canvas

    def activeLayer(self):
        return self.active

    def setActiveLayer(self, layer):
        self.active = layer
        self.canvas.setCurrentLayer(layer)

    def cadDockWidget(self):
        if self.digitising is None:
            self.digitising = QgsAdvancedDigitizingDockWidget(self.canvas)
            self.digitising.setParent(self)
        return self.digitising

    def actionPan(self):
        return QAction(self)


def wait(condition):
    deadline = time.monotonic() + PATIENCE
    while True:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if condition():
            return
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.001)


def classes_at(layer, col, row, field="class"):
    layer = layer if isinstance(layer, QgsVectorLayer) else QgsVectorLayer(str(layer))
    centre = QgsGeometry.fromWkt(point(col, row))
    return [each[field] for each in layer.getFeatures() if each.geometry().intersects(centre)]


class Analyst:
    def __init__(self):
        self.project, self.window = QgsProject.instance(), Window()
        self.canvas, self.controller = self.window.canvas, Controller(self.window)
        self.start = self.controller.dock.start
        self.window.show()
        self.window.activateWindow()
        self.controller.show()

    @property
    def review(self):
        return self.controller.review

    @property
    def cursor(self):
        return self.review.cursor

    @property
    def page(self):
        return self.review.page

    @property
    def status(self):
        return self.controller.dock.status.text

    @property
    def pixels(self):
        """The (row, col) of those on show."""
        rows = self.cursor.targets()[-1].rows
        return set(zip(self.cursor.samples.row[rows].tolist(), self.cursor.samples.col[rows].tolist()))

    def add(self, source, name="layer"):
        kind = QgsRasterLayer if str(source).endswith(".tif") else QgsVectorLayer
        return self.project.addMapLayer(kind(str(source), name))

    def choose(self, raster, labels, algorithm="check", review="", **parameters):
        """Each layer may be given as a file."""
        self.raster, self.labels = (self.add(each) if isinstance(each, str) else each for each in (raster, labels))
        self.canvas.setDestinationCrs(self.raster.crs())
        layers = {"INPUT": self.raster.id(), "LABELS": self.labels.id(), "CLASS_FIELD": "class"}
        self.start.show_settings(Settings(algorithm, {**layers, **parameters}, str(review)))

    def find(self, *arguments, **options):
        if arguments:
            self.choose(*arguments, **options)
        self.start.find.click()
        self.settle()

    def chips_drawn(self):
        panel = self.page.evidence
        return all(view.chip is None or panel.reader.image(view.chip.square) is not None for view in panel.chips)

    def follow(self):
        """Until the labels have been read again, but not yet scored."""
        wait(lambda: not self.review.edit_reader.busy)

    def settle(self):
        def idle():
            review = self.review
            return not review or (not review.edit_reader.busy and not review.scorer.busy and self.chips_drawn())

        wait(lambda: not self.controller.worker.busy and idle())

    def press(self, keys, widget=None):
        for key in keys:
            QTest.keyClick(widget or QApplication.focusWidget(), key)

    def edit(self, change, *arguments):
        """The labels, as one step of QGIS's Undo."""
        self.labels.startEditing()
        self.labels.beginEditCommand("edit")
        assert change(*arguments)
        self.labels.endEditCommand()

    def draw(self, wkt, name):
        feature = QgsFeature(self.labels.fields())
        feature.setGeometry(QgsGeometry.fromWkt(wkt))
        feature["class"] = name
        self.edit(self.labels.addFeature, feature)

    def apply(self, save=True):
        """Returns what the dock said."""
        self.page.finish.apply.click()
        self.settle()
        said = self.status
        assert not (save and self.labels.isEditable()) or self.labels.commitChanges()
        self.settle()
        return said

    def arrange(self, *titles):
        """Choose from the queue's filter menu, each by its title or by that of its submenu and its own."""
        for path in titles:
            self.page.queue.fill_menu()
            actions = self.page.queue.menu.actions()
            for title in path.split(" > "):
                action = next(each for each in actions if each.text() == title)
                actions = action.menu() and action.menu().actions()
            action.trigger()

    def click_pixel(self, row, col, modifier=Qt.KeyboardModifier.NoModifier, button=Qt.MouseButton.LeftButton):
        self.canvas.setExtent(self.raster.extent())
        x, y = self.review.session.sampled.stacks[0].grid.to_map(col + 0.5, row + 0.5)
        point = self.canvas.getCoordinateTransform().transform(x, y)
        place = QPoint(round(point.x()), round(point.y()))
        QTest.mouseClick(self.canvas.viewport(), button, modifier, place)

    def leave(self):
        if self.controller:
            self.controller.unload()
        self.canvas.setLayers([])
        self.canvas.unsetMapTool(self.canvas.mapTool())
        self.project.clear()
        self.window.deleteLater()
        wait(lambda: True)
