"""The evidence for the pixels on show: their spectrum or a scatter plot, and pictures of them and of the classes."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np
from qgis.core import QgsApplication, QgsGeometry, QgsProject
from qgis.PyQt.QtCore import Qt, QTimer, pyqtSignal
from qgis.PyQt.QtGui import QResizeEvent
from qgis.PyQt.QtWidgets import QAction, QStackedWidget, QWidget

from ...plugin.review.contrast import composite
from ...plugin.review.spectra import ClassSignature, Pixels, SpectrumView
from ..review.model import ReviewModel, Subject
from ..widgets.basic import GAP, chooser, column, row, tool_button
from .chips import Chip, ChipReader, ChipView, Composite, RasterChannel, Square
from .scatter_plot import ScatterPlot
from .spectrum_plot import Series, SpectrumPlot, band_title

_MIN_CHIP = 21  # raster pixels across
_CHIP_CONTEXT = 1.5
_SCATTER = "scatter"
_VIEWS = {
    "Spectrum": SpectrumView.VALUES.value,
    "Continuum removed": SpectrumView.CONTINUUM.value,
    "Standardised": SpectrumView.STANDARDISED.value,
    "Scatter plot": _SCATTER,
}
_STYLES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine)  # of the classes' lines


class EvidencePanel(QWidget):
    composed = pyqtSignal(object)  # with the `Composite` of the pictures, when that changes

    def __init__(self, model: ReviewModel) -> None:
        super().__init__()
        self._model, commands, settings = model, model.commands, model.session.settings
        self._scenes, self._extras = (
            settings.rasters(name, QgsProject.instance()) for name in ("SCENES", "EXTRA_RASTERS")
        )
        self.rasters = [*self._scenes, *self._extras[1:]]
        self._turns: Counter[str] = Counter()  # how often the user has asked for another example of each class
        self._signatures: dict[str, ClassSignature] | None = None
        self._composites: dict[tuple[int, tuple[str, ...]], Composite] = {}  # by scene and classes
        self.composite: Composite | None = None
        self.plot, self.scatter, self.reader = SpectrumPlot(), ScatterPlot(), ChipReader(self.rasters, self)
        self.chips = [ChipView(self.reader, model.legend.fitted) for _ in range(1 + len(_STYLES))]
        self.views = chooser(commands.view.toolTip(), _VIEWS)
        self.third = chooser("Compare with a third class", {})
        self._plots = QStackedWidget()
        for plot in (self.plot, self.scatter):
            self._plots.addWidget(plot)
        unzoom = QAction(QgsApplication.getThemeIcon("/mActionZoomFullExtent.svg"), "Show all bands", self)
        buttons = list(map(tool_button, (unzoom, commands.composite, commands.enlarge)))
        buttons[0].hide()
        head = row(self.views, self.third, *buttons)
        head.setStretch(0, 4)
        head.setStretch(1, 3)
        self.setLayout(column(head, self._plots, row(*self.chips)))
        for layout in (head, self.layout()):
            layout.setSpacing(2)
        for index, share in ((1, 3), (2, 2)):
            self.layout().setStretch(index, share)
        self._restyle = QTimer(self, singleShot=True, interval=0)
        self._restyle.timeout.connect(self._follow_rasters)
        for layer in self._scenes:
            layer.rendererChanged.connect(self._restyle.start)
            layer.styleChanged.connect(self._restyle.start)
        self.views.currentIndexChanged.connect(self._show_view)
        commands.view.triggered.connect(self._next_view)
        unzoom.triggered.connect(lambda: self.plot.zoom(None))
        self.plot.zoomed.connect(buttons[0].setVisible)
        self.chips[0].clicked.connect(commands.zoom.trigger)
        for view in self.chips[1:]:
            view.clicked.connect(self._show_another)
        for signal in (model.changed, model.restyled, self.third.activated, commands.plain_chips.toggled):
            signal.connect(self._follow)

    def close_files(self) -> None:
        self._restyle.stop()
        self.reader.close()

    def resizeEvent(self, _: QResizeEvent) -> None:
        """Square pictures as wide as they may be, but the plot keeps the larger share."""
        side = min((self.width() - 2 * GAP) // 3, int(0.32 * self.height()))
        for view in self.chips:
            view.setMaximumHeight(max(view.minimumSizeHint().height(), side + self.fontMetrics().height()))

    def _follow(self) -> None:
        model, subject, signatures = self._model, self._model.subject, self._model.cursor.signatures
        if signatures is not self._signatures:
            self._follow_signatures(signatures)
        names = [] if subject is None else [subject.first, subject.second, self.third.currentData()]
        names = [name for name in dict.fromkeys(names) if name in signatures]
        series = [
            Series(signatures[name].spectra, model.legend.colour(name), style, model.legend.abbreviated(name))
            for name, style in zip(names, _STYLES)
        ]
        series += [] if subject is None else [Series(subject.pixels.spectra)]
        chips = [] if subject is None else self._chips(subject, names)
        self.plot.show_series(series)
        self.scatter.show_series(series)
        self.reader.want([chip.square for chip in chips] + self._upcoming())
        for index, view in enumerate(self.chips):
            view.show_chip(chips[index] if index < len(chips) else None)
        self.chips[-1].setVisible(len(chips) == len(self.chips))

    def _follow_signatures(self, signatures: dict[str, ClassSignature]) -> None:
        first, self._signatures, self._composites = self._signatures is None, signatures, {}
        sampled, third = self._model.session.sampled, self.third.currentData()
        typical = [each.spectra for each in signatures.values()] or [sampled.samples.spectra[:1]]
        self.plot.set_bands(sampled.all_bands, sampled.band_indices, np.concatenate(typical))
        continuum = self.views.model().item(self.views.findData(SpectrumView.CONTINUUM.value))
        continuum.setEnabled(self.plot.spectra.has_continuum)
        if first:
            self.views.setCurrentIndex(self.views.findData(self.plot.spectra.first_view.value))
        names = ["", *(name for name in self._model.legend.names if name in signatures)]
        if names != [self.third.itemData(index) for index in range(self.third.count())]:
            self.third.clear()
            for name in names:
                self.third.addItem(name or "Add a class", name)
            self.third.setCurrentIndex(max(0, self.third.findData(third)))
            self.third.view().setMinimumWidth(self.third.view().sizeHintForColumn(0) + 6 * GAP)

    def _follow_rasters(self) -> None:
        self.reader.follow_styles()
        self._follow()

    def _next_view(self) -> None:
        later = ((self.views.currentIndex() + step) % len(_VIEWS) for step in range(1, len(_VIEWS)))
        self.views.setCurrentIndex(next(index for index in later if self.views.model().item(index).isEnabled()))

    def _show_view(self) -> None:
        view = self.views.currentData()
        self._plots.setCurrentWidget(self.scatter if view == _SCATTER else self.plot)
        if view != _SCATTER:
            self.plot.set_view(SpectrumView(view))

    def _show_another(self) -> None:
        if chip := self.sender().chip:
            self._turns[chip.caption] += 1
            self._follow()

    def _chips(self, subject: Subject, names: list[str]) -> list[Chip]:
        model, pair = self._model, names[:2]
        if (own := self._composite(subject.pixels.scene, pair)) != self.composite and own:
            self.composite = own
            self.composed.emit(own)
        bands = "" if own is None or model.commands.plain_chips.isChecked() else f" {own.title}."
        caption = "Suspect" if model.targets and not model.cursor.picked else "Selected"
        chips = [
            self._chip(subject.pixels, subject.geometry, pair)._replace(
                caption=caption, help_text=f"Click to bring the map back here.{bands}"
            )
        ]
        for name, style in zip(names, _STYLES):
            examples = model.cursor.signatures[name].examples
            rows = examples[[self._turns[name] % len(examples)]]
            chip = self._chip(Pixels.of(model.cursor.samples, rows), model.session.locator.geometry(rows), pair)
            help_text = f"A typical pixel of “{name}”. Click for another.{bands}"
            chips.append(
                chip._replace(caption=name, help_text=help_text, colour=model.legend.colour(name), style=style)
            )
        return chips

    def _chip(self, pixels: Pixels, geometry: QgsGeometry, classes: list[str]) -> Chip:
        return Chip(self._square(pixels, classes), self._model.session.locator.to_scene[pixels.scene](geometry), "", "")

    def _upcoming(self) -> list[Square]:
        """The picture of the next suspect, to be read ahead."""
        cursor = self._model.cursor
        slot = None if cursor.slot is None else cursor.queue.next_open(cursor.slot + 1)
        if slot is None or slot < 0:
            return []
        entry = cursor.queue.entry(slot)
        classes = [
            name for name in (entry.item.given, entry.item.suggested or entry.item.rival) if name in cursor.signatures
        ]
        return [self._square(Pixels.of(cursor.samples, entry.rows), classes)]

    def _square(self, pixels: Pixels, classes: list[str]) -> Square:
        grid, down, across = self._model.session.sampled.stacks[pixels.scene].grid, pixels.row, pixels.col
        x, y = grid.to_map((across.min() + across.max() + 1) / 2, (down.min() + down.max() + 1) / 2)
        _, a, b, _, c, d = grid.transform
        side = max(_MIN_CHIP, _CHIP_CONTEXT * (max(np.ptp(down), np.ptp(across)) + 1)) * max(
            math.hypot(a, c), math.hypot(b, d)
        )
        own = None if self._model.commands.plain_chips.isChecked() else self._composite(pixels.scene, classes)
        return Square(self._scenes[pixels.scene].id(), float(x - side / 2), float(y - side / 2), float(side), own)

    def _composite(self, scene: int, classes: list[str]) -> Composite | None:
        """The same for both orders of the classes, so that their colours do not change places."""
        key, sampled = (scene, tuple(sorted(classes))), self._model.session.sampled
        if classes and key not in self._composites:
            bands, layers = sampled.stacks[scene].bands, [self._scenes[scene], *self._extras[1:]]
            order = np.array([band.wavelength or 1e6 + index for index, band in enumerate(bands)])
            chosen = composite([self._model.cursor.signatures[name].spectra for name in key[1]], order)
            channels = (
                RasterChannel(layers[bands[c].raster].id(), bands[c].number, low, high) for c, low, high in chosen
            )
            titles = (band_title(sampled.all_bands, sampled.band_indices[each.column]) for each in chosen)
            self._composites[key] = Composite(tuple(channels), "Red {}, green {}, blue {}".format(*titles))
        return self._composites.get(key)
