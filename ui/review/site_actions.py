"""What the keys do at the suggested sites: find a round, draw, give a class, skip and export."""

from __future__ import annotations

from functools import partial

from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...plugin.core.messages import counted
from ...plugin.layers.review.sites import QueuedSite
from ..dock import Status
from ..map.redraw import Redraw
from ..worker import Worker
from .finish import Finisher
from .layer_actions import LayerActions
from .model import ReviewModel
from .review_page import ReviewPage
from .tasks import EditReader


class SiteActions(QObject):
    moved = pyqtSignal()  # to another site

    def __init__(
        self,
        model: ReviewModel,
        page: ReviewPage,
        status: Status,
        *,
        edit_reader: EditReader,
        layer_actions: LayerActions,
        finisher: Finisher,
    ) -> None:
        super().__init__(model)
        self._model, self._sites, self._page, self._status = model, model.sites, page, status
        self._edit_reader, self._layer_actions, self._finisher = edit_reader, layer_actions, finisher
        self._shown: QueuedSite | None = None
        self._worker = Worker()  # its own, so that neither the search nor the scores cancel the other
        self._worker.failed.connect(self._failed)
        model.commands.sites.triggered.connect(status.guarded(self._switch))
        page.sites.find.clicked.connect(status.guarded(self._search))
        page.sites.export.clicked.connect(status.guarded(self._export))
        page.sites.chosen.connect(self._choose)
        page.sites.count.editingFinished.connect(page.setFocus)
        model.changed.connect(self._follow)

    def close(self) -> None:
        self._worker.close()

    def decide(self, name: str) -> None:
        """Give the site on show this class or, with none, skip it."""
        site = self._sites.require_open()
        if not name:
            self._sites.skip(site)
            self._status.say(f"Saved: site {site.rank} skipped")
            return
        self._layer_actions.add_label(*self._sites.label_of(site), name)
        self._edit_reader.start(with_verdict=False)  # the site was chosen because the classifier is unsure there
        self._sites.labelled(site, name)

    def draw(self) -> Redraw:
        site = self._sites.require_open()
        redraw = self._layer_actions.new_gesture()
        redraw.replace(self._sites.geometry_type, partial(self._sites.reshape, site))
        return redraw

    def _switch(self) -> None:
        if self._sites.current:
            self._model.cursor.step(True)
            self.moved.emit()
        elif self._sites.open or self._sites.searching:
            self._sites.go_on()
        else:
            self._search()

    def _search(self) -> None:
        self._edit_reader.catch_up()
        count = self._page.sites.count.value()
        self._page.setFocus()
        self._status.say("")
        self._worker.run("Finding sites", self._sites.search(count), partial(self._found, count))

    def _found(self, count: int, sites: list[QueuedSite]) -> None:
        self._sites.take(sites)
        if len(sites) < count:
            room = f"room for only {counted(len(sites), 'site')}" if sites else "no room for a site"
            self._status.announce(
                f"There is {room}. The rest of the raster is labelled, skipped, masked or without data."
            )

    def _failed(self, message: str) -> None:
        self._sites.take([])
        self._status.fail(message)

    def _choose(self, position: int) -> None:
        self._sites.go(self._sites.sites[position])
        self._page.setFocus()
        self.moved.emit()

    def _export(self) -> None:
        self._finisher.export("Sites to label", "sites", (".gpx", ".kml", ".gpkg", ".csv"), self._sites.exporting())

    def _follow(self) -> None:
        """The map goes with the site on show, also where an undo or a new label has changed that."""
        shown, self._shown = self._shown, self._sites.current
        if self._shown is not None and self._shown is not shown:
            self.moved.emit()
