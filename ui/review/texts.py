"""The review in words. No logic reads them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Container, Sequence

from qgis.PyQt.QtCore import QDateTime, QLocale, Qt

from ...plugin.core.enums import Kind
from ...plugin.core.messages import counted, listed
from ...plugin.layers.review.table_errors import TableKind
from ...plugin.layers.workflows.suggestion import SITE
from ...plugin.review.assessment import Assessment
from ...plugin.review.cursor import Cursor, PauseReason
from ...plugin.review.decisions import Action, Decision, Fit
from ...plugin.review.history import Step
from ...plugin.review.queue import Picked, State
from ...plugin.review.verdict import LikeClasses
from .model import Fix, ReviewModel

# By the value that files hold: its title, and a shorter one for the queue.
KINDS = {
    Kind.WHOLE.value: ("Whole polygon", "polygon"),
    Kind.PART.value: ("Part of a polygon", "part"),
    Kind.EDGE.value: ("Mixed edge", "edge"),
    Kind.FOREIGN.value: ("Like no class", "unlike"),
    Kind.PIXEL.value: ("Single pixel", "pixel"),
    Kind.OVERLAP.value: ("Overlap", "overlap"),
    Picked.PIXEL.value: ("Picked on the map", "picked"),
    Picked.AREA.value: ("Drawn on the map", "drawn"),
    Picked.LABEL.value: ("Whole label", "label"),
    TableKind.TYPO.value: ("Possible typo", "typo"),
    TableKind.NO_CLASS.value: ("Empty class", "empty"),
    TableKind.SWAPPED.value: ("Swapped coordinates", "swapped"),
    TableKind.SHIFTED.value: ("Shifted layer", "shifted"),
}
STATES = {
    State.OPEN: "To do",
    State.KEPT: "Kept",
    State.RELABELLED: "Relabelled",
    State.EXCLUDED: "Excluded",
    State.UNSURE: "Unsure",
}
ASSESSMENTS = {
    Assessment.PROBABLY_WRONG: "Probably wrong",
    Assessment.WORTH_A_GLANCE: "Worth a glance",
    Assessment.CANNOT_TELL: "Cannot tell",
    Assessment.SUPPORTED: "Fits its class",
    Assessment.UNSCORED: "Not yet scored",
}
TIERS = (Assessment.PROBABLY_WRONG, Assessment.WORTH_A_GLANCE)
MENDS = {  # what accepting does: in the queue, and on the card
    TableKind.TYPO: ("", "A merges the two classes. K keeps both."),
    TableKind.NO_CLASS: ("", "Choose its class, or press K to leave it."),
    TableKind.SWAPPED: ("swap X, Y", "A swaps them. K leaves them."),
    TableKind.SHIFTED: ("move all", "A moves the whole layer. K leaves it."),
}
_NEXT = "Press N to go on with the queue."
_PAUSE_TEXTS = {
    PauseReason.MISFIT: ("Decision does not fit", f"Its label has changed. Click a pixel to decide again. {_NEXT}"),
    PauseReason.EDITED: ("Label edited", f"It is being scored again. {_NEXT}"),
    PauseReason.CLEARED: ("Label edited", f"It has been scored again, and nothing in it is suspect now. {_NEXT}"),
    PauseReason.DRAWN: ("Label edited", "It is being read."),
    PauseReason.UNUSED: (
        "Label not used",
        f"It has no class, or lies where the raster has no data or is masked. {_NEXT}",
    ),
    PauseReason.GONE: ("Label removed", f"It has been deleted, hidden or moved off the raster. {_NEXT}"),
    PauseReason.MENDED: ("Error mended", _NEXT),
}
_FEW_LABELS = 3  # of one class
_MIN_UNDECIDABLE = 0.05
_MAX_LIKE, _MIN_SHARE = 3, 0.01  # classes that a pixel is like, and the probability of each


def kind(value: str, short: bool = False) -> str:
    return KINDS.get(value, (value.capitalize(), value))[short]


def percent(share: float) -> str:
    if math.isnan(share):
        return "–"
    return ">99%" if share > 0.995 else "<1%" if share <= 0.005 else f"{share:.0%}"


def chance(assessment: Assessment, confidence: float, calibrated: bool) -> str:
    """It names the label, so that nobody takes it for the chance that the suggestion is right.

    Where the imagery cannot tell, a small figure would be read as “right”.
    """
    if assessment is Assessment.CANNOT_TELL:
        return "not scored" if math.isnan(confidence) else "it may be right or wrong"
    if math.isnan(confidence):
        return ""
    doubt = percent(1 - confidence)
    return f"{doubt} chance of a wrong label" if calibrated else f"doubt about the label: {doubt}"


def like(classes: LikeClasses, short: Callable[[str], str]) -> str:
    if classes.foreign:
        return f"It is like no labelled class. The nearest is “{short(next(iter(classes.shares)))}”."
    first, *others = (f"“{short(name)}” ({percent(share)})" for name, share in list(classes.shares.items())[:_MAX_LIKE])
    others = others[: sum(share >= _MIN_SHARE for share in classes.shares.values()) - 1]
    return f"By the imagery alone, it is most like {first}" + (f", then {', '.join(others)}." if others else ".")


def undecidable(cursor: Cursor) -> str:
    """So that an empty queue is not read as proof. It ends with a space, unless it is empty."""
    share = cursor.undecidable_share()
    return f"The imagery cannot tell whether {percent(share)} of the unreviewed pixels are right. " * (
        share >= _MIN_UNDECIDABLE
    )


def fix(model: ReviewModel) -> str:
    """The title of the button."""
    item = model.drawn
    if item is None or model.fix is None:
        return ""
    if item.kind == TableKind.SWAPPED:
        return "Swap X and Y"
    return {
        Fix.ACCEPT: f"Label it “{model.legend.abbreviated(item.suggested)}”",
        Fix.CHOOSE: "Choose its class…",
        Fix.CUT: "Cut the outlined part out",
    }[model.fix]


def signature(decision: Decision) -> str:
    when = QDateTime.fromString(decision.when, Qt.DateFormat.ISODate).toLocalTime()
    return ", ".join(
        filter(None, (decision.who, QLocale(QLocale.Language.English).toString(when, "d MMM yyyy, HH:mm")))
    )


def position(cursor: Cursor) -> str:
    queue = cursor.queue
    at, left = None if cursor.picked else queue.position(cursor.slot), f"{len(queue.open):,} to do"
    if len(cursor.chosen) > 1:
        return f"{len(cursor.chosen):,} selected"
    return left if at is None else f"{at + 1:,} of {len(queue.shown):,} · {left}"


def step(done: Step) -> str:
    if done.skip and done.skip.kind == SITE:
        return "site skipped"
    return f"left as it is ({kind(done.skip.kind).lower()})" if done.skip else decided(done.decisions)


def decided(decisions: Sequence[Decision]) -> str:
    first, pixels = decisions[0], counted(sum(each.pixels for each in decisions), "pixel")
    if len({(each.action, each.old, each.new) for each in decisions}) > 1:
        return f"{counted(len(decisions), 'decision')}, {pixels}"
    phrases = {
        Action.KEEP: f"kept “{first.old}”",
        Action.RELABEL: f"“{first.old}” → “{first.new}”",
        Action.EXCLUDE: f"excluded “{first.old}”",
        Action.UNSURE: f"unsure of “{first.old}”",
    }
    return f"{phrases[first.action]}, {pixels}"


def overridden(lost: Sequence[Decision], classes: Container[str]) -> str:
    """`classes` are those that the labels have after the edit."""
    text = f"Your edit overrides {counted(len(lost), 'decision')}. The Finish tab has the list."
    if all(each.label is None or each.label.name in classes for each in lost):
        return text
    return f"{text} To rename a class and keep its decisions, undo, and choose Rename in the dock's menu."


def after_undo(decisions: Sequence[Decision], applied: Container[int]) -> str:
    """Empty where the layer never showed them."""
    changing = [each for each in decisions if each.changes_label]
    if any(each.fit is not Fit.FITS for each in changing):
        return "The label has been edited since that decision, so it stays as it is."
    return "Apply again to take it back in the layer too." if any(each.id in applied for each in changing) else ""


def notice(model: ReviewModel) -> tuple[str, str]:
    """A title and a text, for when nothing is on show."""
    cursor, view = model.cursor, model.cursor.queue.view
    if model.trouble:
        return "Waiting for the labels", f"{model.trouble} G reads them again."
    if cursor.is_withdrawn:
        return "Label edited", "It is being read again."
    if cursor.pause_reason in _PAUSE_TEXTS:
        return _PAUSE_TEXTS[cursor.pause_reason]
    if model.scoring:
        return "Scoring again", "Your decisions and edits may bring new suspects to light."
    if view.filters:
        return "Nothing to do", "The queue's filter hides the other items."
    if len(cursor.queue.open):
        return "Queue", _NEXT
    if cursor.history.done:
        return "All suspects are decided", f"{undecidable(cursor)}Export or apply your corrections in the Finish tab."
    counts = Counter(model.session.matched.table.labels.names[i] for i in model.session.matched.table.labels.parts[0])
    if few := [f"“{name}”" for name in model.legend.names if counts[name] < _FEW_LABELS]:
        return (
            "No suspects so far",
            f"{undecidable(cursor)}Draw more labels of {listed(few)}, in several places, or press J to be shown where.",
        )
    return "No suspects", f"{undecidable(cursor)}Go on drawing, press J for sites to label next, or click any pixel."
