"""A round of suggested sites within a review. A site is done once a label lies on it, or it has been skipped."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np
from qgis.core import QgsGeometry, QgsPointXY, QgsWkbTypes

from ...core.errors import SecondOpinionError
from ...core.progress import Progress
from ...core.samples import place
from ...core.suggestion.candidates import REACH, native_width
from ...core.suggestion.sites import Site, label_counts
from ...data.sampling.sampler import Sampled
from ...review.changes import Change, announces
from ...review.cursor import PauseReason
from ...review.decisions import apply_decisions
from ...review.queue import Item
from ...review.spectra import Pixels, spread
from ..geometry import POLYGONS, flat, to_wkb
from ..outputs.tables import Table
from ..workflows.suggestion import SITE, SiteFinder
from .locator import Locator
from .session import Session

_RADIUS = REACH + 0.3  # pixels; it takes the square within reach, less its corners
_POINTS = QgsWkbTypes.GeometryType.PointGeometry


class SiteState(Enum):
    OPEN = "to do"
    LABELLED = "labelled"
    SKIPPED = "skipped"


@dataclass(eq=False)
class QueuedSite:
    rank: int
    site: Site
    shape: QgsGeometry  # of the label that one key would add, in the review's CRS
    pixels: Pixels  # under that shape
    is_drawn: bool = False  # the analyst has given it that shape
    taken: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # places under it that had a label then
    state: SiteState = SiteState.OPEN
    given: str = ""  # its class, once it is labelled

    @property
    def id(self) -> str:
        return f"{SITE}: {self.site.scene} {self.site.row} {self.site.col}"


class SiteQueue:
    """It has a place of its own, so the place among the suspects is kept meanwhile."""

    def __init__(self, session: Session) -> None:
        self._session, self._cursor, self.announcer = session, session.cursor, session.announcer
        self.sites: list[QueuedSite] = []
        self.searching = False
        self.active = False  # the analyst is working through the sites, though a verdict may be on show
        self._last: QueuedSite | None = None  # that was on show
        self.announcer.listeners.insert(0, self._follow)

    @property
    def in_front(self) -> bool:
        """Whether the card is about the sites: one of them, the search, or the end of the round."""
        return self._cursor.pause_reason is PauseReason.SITE

    @property
    def current(self) -> QueuedSite | None:
        return self._last if self.in_front else None

    @property
    def open(self) -> list[QueuedSite]:
        return [each for each in self.sites if each.state is SiteState.OPEN]

    @property
    def geometry_type(self) -> QgsWkbTypes.GeometryType:
        """Of new labels: that of the last one."""
        return self._session.matched.table.labels.parts[1][-1].type()

    @announces(Change.CURSOR)
    def search(self, count: int) -> Callable[[Progress], list[QueuedSite]]:
        """Work for another thread, on the labels and decisions as they are now. Its result goes to `take`."""
        session, history, kind = self._session, self._cursor.history, self.geometry_type
        sampled, locator, crs = session.sampled, session.locator, session.matched.review.crs
        decisions, under, skips, finder = history.decisions, history.under, history.skips, self._finder()
        self.sites, self.searching = [], True
        self.go(None)

        def work(progress: Progress) -> list[QueuedSite]:
            corrected, remains = apply_decisions(sampled.samples, decisions, under, sampled.small)
            sites = finder.find(corrected.subset(remains), count, skips, crs, progress=progress.part(0, 0.9))
            ranked = enumerate(progress.part(0.9, 1).over(sites), 1)
            return [QueuedSite(rank, site, *_small_label(site, kind, sampled, locator)) for rank, site in ranked]

        return work

    @announces(Change.CURSOR)
    def take(self, sites: list[QueuedSite]) -> None:
        """The first goes on show, unless the analyst has turned to something else."""
        self.sites, self.searching = sites, False
        self._read_states()
        if self.in_front:
            self.go_on()

    @announces(Change.CURSOR)
    def go(self, site: QueuedSite | None) -> None:
        self._last, self.active = site, True
        self._cursor.pause(PauseReason.SITE, site.pixels if site else None)

    def go_on(self) -> None:
        """To the site that was on show if that is still to do, or else to the next such one."""
        rank, waiting = self._last.rank if self._last else 0, self.open
        self.go(next((each for each in waiting if each.rank >= rank), waiting[0] if waiting else None))

    def step(self, forwards: bool) -> bool:
        """False where the key is for the queue of suspects."""
        if (current := self.current) is not None:
            self.go(self.sites[(self.sites.index(current) + (1 if forwards else -1)) % len(self.sites)])
        elif self.active and not self.in_front:
            self.go_on()
        elif self.active and not forwards and self.sites:
            self.go(self.sites[-1])
        else:
            return False
        return True

    @announces(Change.CURSOR)
    def skip(self, site: QueuedSite) -> None:
        self._session.skip(Item(np.zeros(0, int), "", kind=SITE, id=site.id), to_wkb(site.shape))
        site.state = SiteState.SKIPPED
        self.go_on()

    def reshape(self, site: QueuedSite, drawn: QgsGeometry) -> None:
        """`drawn` is in the labels' CRS."""
        shape = self._session.locator.from_labels(flat(drawn), near=site.shape)
        if (pixels := self._session.locator.read(shape)) is None:
            raise SecondOpinionError("The raster has no data there. Press E to draw again.")
        taken = self._session.source.by_part.places[self._session.locator.rows_in(shape)]
        if np.isin(place(pixels.row, pixels.col, np.full(len(pixels.row), pixels.scene)), taken).all():
            raise SecondOpinionError("That ground already has a label. Press E to draw again.")
        site.shape, site.pixels, site.is_drawn, site.taken = shape, pixels, True, taken
        self.go(site)

    def label_of(self, site: QueuedSite) -> tuple[QgsGeometry, str]:
        """Its shape in the labels' CRS, and its scene's name if there are several."""
        session, stacks = self._session, self._session.sampled.stacks
        shape = session.locator.from_labels.reversed()(site.shape, near=session.matched.table.geometry_of(0))
        return shape, stacks[site.pixels.scene].name if len(stacks) > 1 else ""

    def labelled(self, site: QueuedSite, name: str) -> None:
        """At once, before the layer has been read again."""
        site.state, site.given = SiteState.LABELLED, name
        self.go_on()

    def require_open(self) -> QueuedSite:
        if self.current is None or self.current.state is not SiteState.OPEN:
            raise SecondOpinionError("This site is already done. Z takes back your last step.")
        return self.current

    def exporting(self) -> Callable[[str], Table]:
        """The sites that are still to do, for a file with the given ending."""
        finder, ranked = self._finder(), [(each.rank, each.site) for each in self.open]
        return lambda ending: finder.table(ranked, ending)

    def _finder(self) -> SiteFinder:
        return SiteFinder(self._session.sampled, self._session.source.job.context)

    def _follow(self, change: Change) -> None:
        """Also after an undo or a redo, in the dock or in QGIS."""
        cursor = self._cursor
        if self.sites and change & (Change.LABELS | Change.DECISIONS):
            before = self.open
            self._read_states()
            reopened = [each for each in self.open if each not in before]
            settled = self._last in before and self._last not in self.open
            verdict_on_show = cursor.pause_reason is PauseReason.DRAWN or cursor.drawn is not None
            if self.active and reopened:
                self.go(reopened[0])
            elif (self.in_front and not self.sites) or (self.active and settled and not verdict_on_show):
                self.go_on()
        if not cursor.picked:
            self.active = False

    def _read_states(self) -> None:
        states, samples = self._cursor.states, self._cursor.samples
        corrected = replace(samples, label=states.label, classes=tuple(states.classes))
        counts = dict(zip(states.classes, label_counts(corrected).tolist()))
        if not all(each.site.likely in counts and each.site.second in counts for each in self.sites):
            self.sites = []  # a class has been renamed or merged, so the reasons no longer hold
        if not self.sites:
            return
        skipped = {skip.item for skip in self._cursor.history.skips}
        for each, rows in zip(self.sites, self._session.locator.rows_under([to_wkb(one.shape) for one in self.sites])):
            is_new = ~np.isin(self._session.source.by_part.places[rows], each.taken)
            rows = rows[is_new & (samples.scene[rows] == each.pixels.scene)]
            each.site = replace(each.site, labels=counts[each.site.likely])
            each.given = states.name(rows[len(rows) // 2]) if len(rows) else ""
            each.state = (
                SiteState.LABELLED if len(rows) else SiteState.SKIPPED if each.id in skipped else SiteState.OPEN
            )


def _small_label(
    site: Site, kind: QgsWkbTypes.GeometryType, sampled: Sampled, locator: Locator
) -> tuple[QgsGeometry, Pixels]:
    """A disc of pixels, a short line or a point, in the review's CRS."""
    stack = sampled.stacks[site.scene]
    radius = 0 if kind == _POINTS else _RADIUS * native_width(sampled.samples.native_grids, site.scene)
    down, across = np.indices((2 * int(radius) + 1,) * 2).reshape(2, -1) - int(radius)
    row, col = site.row + down, site.col + across
    under = (np.hypot(down, across) <= radius) & ((down == 0) | (kind == POLYGONS))
    under &= (row >= 0) & (row < stack.grid.height) & (col >= 0) & (col < stack.grid.width)
    row, col = row[under], col[under]
    spectra = stack.read_pixels(row, col)
    pixels = Pixels(site.scene, row, col, spread(spectra[~np.isnan(spectra).any(axis=1)]))
    if kind == POLYGONS:
        return locator.outline_on(site.scene, row, col), pixels
    x, y = stack.grid.to_map(col[[0, -1]] + 0.5, row[[0, -1]] + 0.5)
    ends = list(map(QgsPointXY, x.tolist(), y.tolist()))
    shape = QgsGeometry.fromPointXY(ends[0]) if kind == _POINTS else QgsGeometry.fromPolylineXY(ends)
    return locator.to_scene[site.scene].reversed()(shape), pixels
