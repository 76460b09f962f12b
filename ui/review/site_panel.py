"""The Sites tab, which lists where to label next, and the words for a site."""

from __future__ import annotations

from qgis.PyQt.QtCore import QSize, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QListWidget, QListWidgetItem, QPushButton, QSizePolicy, QSpinBox, QWidget

from ...plugin.core.enums import SiteKind
from ...plugin.core.errors import MAX_SITES
from ...plugin.core.messages import counted
from ...plugin.layers.review.sites import QueuedSite, SiteQueue, SiteState
from ..widgets.basic import column, paragraph, row, swatch, tip
from .model import ReviewModel

TITLES = {SiteKind.CONFUSED: "two classes are confused", SiteKind.THIN: "few labels", SiteKind.UNLIKE: "new ground"}
_ABOUT = "Sites are the places where a new label would improve the map most. Each round learns from the one before."
_DONE = QColor("#858585")
_COUNT = 10


def site_text(queued: QueuedSite, can_edit: bool) -> str:
    if queued.state is SiteState.LABELLED:
        return "A label lies on this site. Press N for the next."
    if queued.state is SiteState.SKIPPED:
        return "It will not be suggested again. Press N for the next."
    if not can_edit:
        return f"{queued.site.reason} These labels cannot be edited here."
    return "Now give your outline its class." if queued.is_drawn else f"{queued.site.reason} Which class is it?"


def site_position(sites: SiteQueue) -> str:
    left = f"{len(sites.open):,} to do"
    return f"Site {sites.current.rank:,} of {len(sites.sites):,} · {left}" if sites.current else "Sites to label"


def round_notice(sites: SiteQueue) -> tuple[str, str]:
    """A title and a text, for when no site is on show."""
    if sites.searching:
        return "Finding sites", "These are the places where a new label would improve the map most."
    if not sites.sites:
        return "No sites", "Press J to look for sites, or N to go to the suspects."
    labelled = sum(each.state is SiteState.LABELLED for each in sites.sites)
    done = f"You have labelled {counted(labelled, 'site')} and skipped {len(sites.sites) - labelled:,}."
    save = " Save the layer's edits to keep the new labels." * bool(labelled)
    return "Round finished", f"{done}{save} Press J for more sites, or N to go to the suspects."


class SitePanel(QWidget):
    chosen = pyqtSignal(int)  # a place in the list

    def __init__(self, model: ReviewModel) -> None:
        super().__init__()
        self._model, self._sites = model, model.sites
        self.find, self.export = QPushButton(), QPushButton("Export…")
        self.find.setToolTip("Find sites for the labels as they are now")
        self.export.setToolTip("The sites that are still to do, for the field: GPX, KML, GeoPackage or CSV")
        self.count = QSpinBox(minimum=1, maximum=MAX_SITES, value=_COUNT, toolTip="Sites in a round")
        self.list, self._about = QListWidget(), paragraph(_ABOUT)
        self._about.setAlignment(Qt.AlignmentFlag.AlignTop)
        for widget in (self.find, self.export, self.list):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.find.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for widget in (self.list, self._about):
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.count.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setIconSize(QSize(10, 10))
        self.list.setUniformItemSizes(True)
        buttons = row(self.find, self.count, self.export)
        buttons.setStretch(0, 1)
        self.setLayout(column(buttons, self._about, self.list, margin=2))
        self.list.itemClicked.connect(lambda item: self.chosen.emit(self.list.row(item)))
        self._shown: list[tuple[str, str, str]] | None = None
        model.changed.connect(self._follow)
        model.restyled.connect(self._follow)

    def _follow(self) -> None:
        sites, legend = self._sites, self._model.legend
        self.find.setText("Finding…" if sites.searching else "New round" if sites.sites else "Suggest sites")
        self.find.setEnabled(not sites.searching)
        self.export.setEnabled(bool(sites.open))
        self._about.setVisible(not sites.sites)
        self.list.setVisible(bool(sites.sites))
        shown = [
            (self._line(each), each.site.reason, legend.colour(each.given).name() if each.given else "")
            for each in sites.sites
        ]
        if shown != self._shown:
            self._shown, scrolled = shown, self.list.verticalScrollBar().value()
            self.list.clear()
            for queued, (text, reason, colour) in zip(sites.sites, shown):
                item = QListWidgetItem(text, self.list)
                item.setSizeHint(QSize(0, self.fontMetrics().height() + 2))
                item.setToolTip(tip(reason))
                item.setIcon(swatch(QColor(colour or Qt.GlobalColor.transparent)))
                if queued.state is not SiteState.OPEN:
                    item.setForeground(_DONE)
            self.list.verticalScrollBar().setValue(scrolled)
        self.list.setCurrentRow(sites.sites.index(sites.current) if sites.current else -1)

    def _line(self, queued: QueuedSite) -> str:
        site, short = queued.site, self._model.legend.abbreviated
        if queued.state is not SiteState.OPEN:
            text = f"✓ labelled “{short(queued.given)}”" if queued.given else "skipped"
        elif site.kind is SiteKind.CONFUSED:
            text = f"“{short(site.likely)}” or “{short(site.second)}”?"
        else:
            text = f"few labels of “{short(site.likely)}”" if site.kind is SiteKind.THIN else "new ground"
        return f"{queued.rank}.  {text}"
