"""What is on show, in words: what the imagery says of the label, the two classes, and why."""

from __future__ import annotations

from typing import NamedTuple

from qgis.core import QgsFeature
from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QColor, QFont, QPainter, QPaintEvent, QResizeEvent
from qgis.PyQt.QtWidgets import QGridLayout, QLabel, QSizePolicy, QWidget

from ...plugin.core.enums import Kind
from ...plugin.core.messages import counted
from ...plugin.layers.review.sites import QueuedSite, SiteState
from ...plugin.layers.review.table_errors import TableError, TableKind
from ...plugin.review.assessment import Assessment
from ...plugin.review.cursor import Scope, Target
from ...plugin.review.queue import Item, Picked, State, state_of
from ...plugin.review.verdict import Verdict
from ..widgets.basic import GAP, RIGHT, Line, draw_text, ink, paragraph, swatch, tip
from ..widgets.plot import small_font
from . import texts
from .legend import Legend
from .model import ReviewModel, Subject
from .site_panel import TITLES, round_notice, site_text

TINTS = {  # they differ for colour-blind readers too
    Assessment.PROBABLY_WRONG: "#d7301f",
    Assessment.WORTH_A_GLANCE: "#f0a800",
    Assessment.CANNOT_TELL: "#8c8c8c",
    Assessment.SUPPORTED: "#1b9e9e",
    Assessment.UNSCORED: "#8c8c8c",
}
TABLE_TINT, _DECIDED_TINT, _PLAIN_TINT = "#8e63ce", "#3b82d0", "#8c8c8c"
_SITE_TINT = "#4c9f38"
_REASON_LINES = 2  # at least
_JUST_EDITED, _UNDECIDED = "Just edited", "Undecided part"
_NAMED = 3  # features of an error of the table


class Content(NamedTuple):
    title: str
    text: str
    tint: str = _PLAIN_TINT
    detail: str = ""  # beside the title
    classes: tuple[tuple[str, str], ...] = ()  # up to two, each with its caption
    facts: tuple[str, ...] = ()


class Banner(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.detail, self._tint = "", "", QColor()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(self.fontMetrics().height() + 6)

    def show_content(self, content: Content) -> None:
        self.title, self.detail, self._tint = content.title, content.detail, QColor(content.tint)
        self.setAccessibleName(f"{self.title} {self.detail}")
        self.setToolTip(tip(self.detail))
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        painter, box, wash = QPainter(self), QRectF(self.rect()), QColor(self._tint)
        wash.setAlphaF(0.2)
        painter.fillRect(box, wash)
        painter.fillRect(QRectF(0, 0, GAP, box.height()), self._tint)
        bold = QFont(self.font())
        bold.setBold(True)
        painter.setFont(bold)
        painter.setPen(ink(self))
        box.adjust(2 * GAP, 0, -GAP, 0)
        draw_text(painter, box, self.title)
        box.adjust(painter.fontMetrics().horizontalAdvance(self.title) + GAP, 0, 0, 0)
        painter.setFont(
            self.font() if self.fontMetrics().horizontalAdvance(self.detail) < box.width() else small_font(self)
        )
        painter.drawText(
            box, RIGHT, painter.fontMetrics().elidedText(self.detail, Qt.TextElideMode.ElideRight, int(box.width()))
        )


class NamedClass:
    def __init__(self, legend: Legend) -> None:
        self._legend = legend
        self.caption, self.swatch, self.name = Line(strength=0.65), QLabel(), Line(bold=True)
        self.name.shorten = legend.fitted

    def show_class(self, caption: str, name: str) -> None:
        self.caption.setText(caption)
        self.name.setText(name)
        self.swatch.clear()
        if name:
            self.swatch.setPixmap(swatch(self._legend.colour(name)).pixmap(self.name.fontMetrics().height() - 3))


class Card(QWidget):
    def __init__(self, model: ReviewModel) -> None:
        super().__init__()
        self._model = model
        self.banner, self.given, self.other = Banner(), NamedClass(model.legend), NamedClass(model.legend)
        self.facts, self.reason = Line(strength=0.65), paragraph()
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._text_lines = _REASON_LINES
        grid, metrics = QGridLayout(self), self.fontMetrics()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(GAP)
        grid.setVerticalSpacing(1)
        grid.addWidget(self.banner, 0, 0, 1, 3)
        for line, named in enumerate((self.given, self.other), 1):
            for place, widget in enumerate((named.caption, named.swatch, named.name)):
                grid.addWidget(widget, line, place)
        grid.addWidget(self.facts, 3, 0, 1, 3)
        grid.addWidget(self.reason, 4, 0, 1, 3)
        grid.setColumnMinimumWidth(0, metrics.horizontalAdvance("Suggested") + GAP)
        grid.setColumnStretch(2, 1)
        grid.setRowStretch(4, 1)
        model.changed.connect(self._follow)
        model.restyled.connect(self._follow)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._text_lines = _REASON_LINES
            self._fit()

    def _follow(self) -> None:
        model = self._model
        if model.targets and model.subject:
            content = self._of_target(model.targets[-1], model.subject)
        elif (drawn := model.session.drawn) and drawn.verdict and model.subject:
            content = self._of_verdict(drawn.feature, drawn.verdict, model.subject)
        elif error := model.session.table_error:
            content = self._of_error(error)
        elif site := model.sites.current:
            content = self._of_site(site)
        elif model.sites.in_front:
            content = Content(*round_notice(model.sites))
        elif model.subject:
            content = self._of_unlabelled(model.subject)
        else:
            content = Content(*texts.notice(model))
        self.banner.show_content(content)
        for index, named in enumerate((self.given, self.other)):
            named.show_class(*content.classes[index] if index < len(content.classes) else ("", ""))
            for widget in (named.caption, named.swatch, named.name):
                widget.setVisible(index < len(content.classes))
        self.facts.setText(" · ".join(filter(None, content.facts)))
        self.facts.setVisible(bool(self.facts.text()))
        self.reason.setText(content.text)
        self._fit()

    def _fit(self) -> None:
        """All of the text shows. One spare line is kept, so that the evidence does not jump from key to key."""
        line = self.fontMetrics().lineSpacing()
        above = sum(not each.isHidden() for each in (self.given.name, self.other.name, self.facts))
        needed = max(_REASON_LINES, -(-self.reason.heightForWidth(self.width()) // line) + above - 3)
        self._text_lines = min(max(self._text_lines, needed), needed + 1)
        self.setFixedHeight(
            self.banner.height() + 3 * (self.facts.sizeHint().height() + 1) + self._text_lines * line + 2
        )

    def _of_target(self, target: Target, subject: Subject) -> Content:
        session, cursor, (item, rows, _) = self._model.session, self._model.cursor, target
        locator, state = session.locator, state_of(cursor.states, rows, item.given)
        scene, more_scenes = locator.scene_name(rows[0]), locator.scene_count(rows[0]) - 1
        is_rest = item.kind in (Picked.LABEL, Kind.WHOLE) and cursor.scope is Scope.ITEM and len(rows) < len(item.rows)
        facts = (
            _JUST_EDITED * (cursor.drawn is not None),
            session.name_of(locator.feature(rows[0])),
            _UNDECIDED if is_rest else texts.kind(item.kind),
            counted(len(rows), "pixel"),
            # A label that counts on several scenes has one class on all of them.
            f"{scene} and {counted(more_scenes, 'more scene')}" if more_scenes else scene,
        )
        classes = _classes(item, subject, "Now" * (state is State.RELABELLED))
        if state is not State.OPEN and (decision := self._model.last_decision):
            note = f"Note: {decision.note}" if decision.note else ""
            return Content(
                f"✓ {texts.STATES[state]}", note, _DECIDED_TINT, texts.signature(decision), classes=classes, facts=facts
            )
        confidence = cursor.mean_confidence(rows)
        assessment = cursor.assessment(item, rows)
        detail = texts.chance(assessment, confidence, session.settings.detector.calibrated)
        reason = "The next decision applies to the outlined pixels." if item.kind == Picked.AREA else item.reason
        if subject.like and item.kind == Picked.PIXEL:
            reason = texts.like(subject.like, self._model.legend.abbreviated)
        elif subject.like:
            reason = f"{reason} {texts.like(subject.like, self._model.legend.abbreviated)}"
        return Content(texts.ASSESSMENTS[assessment], reason, TINTS[assessment], detail, classes=classes, facts=facts)

    def _of_verdict(self, feature: QgsFeature, verdict: Verdict, subject: Subject) -> Content:
        item, assessment = verdict.item, Assessment(verdict.item.assessment)
        facts = (
            _JUST_EDITED,
            self._model.session.name_of(feature),
            texts.kind(item.kind),
            counted(len(item.rows), "pixel"),
        )
        detail = texts.chance(assessment, float(verdict.confidence[item.rows].mean()), calibrated=True)
        return Content(
            texts.ASSESSMENTS[assessment],
            item.reason,
            TINTS[assessment],
            detail,
            classes=_classes(item, subject),
            facts=facts,
        )

    def _of_error(self, error: TableError) -> Content:
        session, item = self._model.session, error.item
        features = [session.matched.originals.layer.features[index] for index in error.features[:_NAMED]]
        names = filter(None, map(session.name_of, features))
        return Content(
            texts.kind(item.kind),
            f"{item.reason} {texts.MENDS[error.kind][1]}"
            if self._model.can_edit and not self._model.fix
            else item.reason,
            TABLE_TINT,
            "all labels" if error.kind is TableKind.SHIFTED else "error in the table",
            classes=tuple(each for each in (("Labelled", item.given), ("Suggested", item.suggested)) if each[1]),
            facts=(", ".join(names),),
        )

    def _of_site(self, queued: QueuedSite) -> Content:
        site, text = queued.site, site_text(queued, self._model.can_edit)
        if queued.state is not SiteState.OPEN:
            given = (("Labelled", queued.given),) if queued.given else ()
            return Content(f"✓ {queued.state.value.capitalize()}", text, _DECIDED_TINT, classes=given)
        facts = "Not yet labelled", counted(len(queued.pixels.row), "pixel")
        classes = ("Nearest", site.likely), ("Second", site.second)
        return Content("Label here", text, _SITE_TINT, TITLES[site.kind], classes=classes, facts=facts)

    def _of_unlabelled(self, subject: Subject) -> Content:
        pixels = subject.pixels
        like = texts.like(subject.like, self._model.legend.abbreviated) if subject.like else ""
        return Content(
            "Unlabelled pixel",
            f"{like} Press N to go on with the queue.".strip(),
            classes=tuple(zip(("Nearest", "Next"), filter(None, (subject.first, subject.second)))),
            facts=(f"Row {pixels.row[0]:,}, column {pixels.col[0]:,}",),
        )


def _classes(item: Item, subject: Subject, caption: str = "") -> tuple[tuple[str, str], ...]:
    caption = caption or ("Suggested" if item.suggested else "Compare")
    return (("Labelled", item.given), (caption, subject.second))[: 1 + bool(subject.second)]
