"""The layout of a review."""

from __future__ import annotations

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QResizeEvent
from qgis.PyQt.QtWidgets import QAction, QDialog, QMenu, QSplitter, QTabWidget, QWidget

from ..evidence.evidence_panel import EvidencePanel
from ..widgets.basic import GAP, Line, column, menu_button, row, scrolling, tool_button
from . import texts
from .card import Card
from .decision_bar import DecisionBar, KeyButton
from .finish import FinishPanel
from .model import ReviewModel
from .progress_panel import ProgressPanel
from .queue_panel import QueuePanel
from .site_panel import SitePanel, site_position

_TALL = 43  # lines of text; a shorter dock has no room for the evidence and the queue together
_LEEWAY = 7  # lines, so that a message does not rearrange the page
_ENLARGED = 52, 38  # the width and height of the evidence in its own window, in lines of text


class EvidenceWindow(QDialog):
    """QGIS's dark themes give a plain window no background."""

    def __init__(self, enlarge: QAction, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Tool, windowTitle="Second Opinion: evidence")
        self._enlarge = enlarge
        self.setLayout(column(margin=GAP))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.resize(*(lines * self.fontMetrics().height() for lines in _ENLARGED))

    def reject(self) -> None:
        self._enlarge.setChecked(False)


class ReviewPage(QWidget):
    def __init__(self, model: ReviewModel) -> None:
        super().__init__()
        self._model, commands = model, model.commands
        self.position, self.card, self.bar = Line(), Card(model), DecisionBar(model)
        self.fix = KeyButton.of(commands.fix)
        self.evidence, self.queue = EvidencePanel(model), QueuePanel(model)
        self.progress, self.finish = ProgressPanel(model), FinishPanel(model)
        self.sites, self._at_sites = SitePanel(model), False
        self.enlarged = EvidenceWindow(commands.enlarge, self)
        self.tabs = QTabWidget(documentMode=True, usesScrollButtons=False, focusPolicy=Qt.FocusPolicy.NoFocus)
        self.tabs.tabBar().setStyleSheet("QTabBar::tab { padding: 5px 6px; min-width: 0 }")  # all fit a narrow dock
        self.tabs.setElideMode(Qt.TextElideMode.ElideRight)
        tabs = {
            "Evidence": self.evidence,
            "Queue": self.queue,
            "Sites": self.sites,
            "Progress": self.progress,
            "Finish": scrolling(self.finish),
        }
        for title, widget in tabs.items():
            self.tabs.addTab(widget, title)
        self.tabs.setCornerWidget(self.queue.filter)
        self._split, self._split_by_hand = QSplitter(Qt.Orientation.Vertical), False
        self._split.setChildrenCollapsible(False)
        self._split.addWidget(self.tabs)
        moves = (commands.previous, commands.next, commands.undo, commands.redo, commands.inspect)
        head = row(self.position, *map(tool_button, moves), menu_button("/mActionOptions.svg", "More", self._menu()))
        head.setSpacing(0)
        self.setLayout(column(head, self.card, self.fix, self._split, self.bar))
        self.layout().setContentsMargins(GAP, 0, GAP, 0)
        self.layout().setSpacing(2)
        self.layout().setStretch(3, 1)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._split.splitterMoved.connect(self._keep_split)
        commands.enlarge.toggled.connect(self._place_evidence)
        model.changed.connect(self._follow)

    def resizeEvent(self, _: QResizeEvent) -> None:
        self._place_evidence()

    def _follow(self) -> None:
        sites = self._model.sites
        self.position.setText(site_position(sites) if sites.in_front else texts.position(self._model.cursor))
        if sites.active != self._at_sites and self.tabs.currentWidget() in (self.queue, self.sites):
            self.tabs.setCurrentWidget(self.sites if sites.active else self.queue)
        self._at_sites = sites.active
        self.fix.set_title(texts.fix(self._model))
        self.fix.setVisible(self._model.fix is not None)

    def _keep_split(self) -> None:
        self._split_by_hand = True

    def _place_evidence(self) -> None:
        """In its own window, above the tabs, or among them."""
        evidence, enlarged = self.evidence, self._model.commands.enlarge.isChecked()
        tall = self.height() >= (_TALL - _LEEWAY * (self._split.count() > 1)) * self.fontMetrics().height()
        if (enlarged or tall) and self.tabs.indexOf(evidence) >= 0:
            self.tabs.removeTab(0)
        if enlarged:
            self.enlarged.layout().addWidget(evidence)
        elif tall:
            self._split.insertWidget(0, evidence)
            self._split.setStretchFactor(0, 1)
            self._split.setStretchFactor(1, 0)
        elif self.tabs.indexOf(evidence) < 0:
            self.tabs.insertTab(0, evidence, "Evidence")
            self.tabs.setCurrentIndex(0)
        if enlarged or tall:
            evidence.show()
        if self.enlarged.isVisible() and not enlarged:
            self.activateWindow()
            self.setFocus()
        if enlarged and not self.enlarged.isVisible() and not self.enlarged.testAttribute(Qt.WidgetAttribute.WA_Moved):
            corner, screen = self.mapToGlobal(self.rect().topLeft()), self.screen().availableGeometry()
            beside = corner.x() - self.enlarged.width() - 3 * GAP
            self.enlarged.move(beside if beside >= screen.left() else corner.x() + self.width() + 3 * GAP, corner.y())
        self.enlarged.setVisible(enlarged)
        if tall and not enlarged and not self._split_by_hand:
            below = max(
                self.queue.wanted_height + self.tabs.tabBar().sizeHint().height() + 2, self._split.height() * 2 // 5
            )
            self._split.setSizes([self._split.height() - self._split.handleWidth() - below, below])

    def _menu(self) -> QMenu:
        menu, commands = QMenu(self), self._model.commands
        for group in (
            [commands.sites, commands.score, commands.scope, commands.reshape, commands.rename, commands.move],
            [commands.zoom, commands.outline, commands.own_style, commands.composite],
            [commands.view, commands.enlarge, commands.plain_chips],
            [commands.log, commands.leave],
        ):
            menu.addActions(group)
            menu.addSeparator()
        return menu
