"""Small parts of the dock. Class names and notes are the user's own text, so none of these reads markup."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from html import escape

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QRect, QRectF, QSize, Qt
from qgis.PyQt.QtGui import QColor, QFontMetrics, QIcon, QPainter, QPaintEvent, QPalette, QPixmap
from qgis.PyQt.QtWidgets import (
    QAction,
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

GAP = 4
_INK = "secondOpinionInk"
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter


class Line(QLabel):
    """One line that is cut short, and never widens the dock."""

    def __init__(self, text: str = "", bold: bool = False, strength: float = 1.0) -> None:
        super().__init__()
        self._strength = strength
        self.shorten: Callable[[str, QFontMetrics, int], str] | None = None  # in place of cutting off its end
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setStyleSheet("font-weight: bold" if bold else "")
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(tip(text))

    def paintEvent(self, _: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setPen(ink(self, self._strength))
        text = self.shorten(self.text(), painter.fontMetrics(), self.width()) if self.shorten else self.text()
        draw_text(painter, self.contentsRect(), text)


def paragraph(text: str = "") -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setIndent(0)
    label.setMinimumWidth(1)  # or a long path would widen the dock
    label.setText(text)
    return label


def tip(text: str) -> str:
    """Qt takes a tooltip for markup whenever it looks like some."""
    return f"<qt>{escape(text)}</qt>" if text else ""


def draw_text(painter: QPainter, box: QRect | QRectF, text: str) -> None:
    painter.drawText(box, LEFT, painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width())))


def ink(widget: QWidget, strength: float = 1.0) -> QColor:
    """The theme's text colour, or a fainter one. QGIS's dark themes give it to labels alone, so one is asked."""
    label = widget.findChild(QLabel, _INK, Qt.FindChildOption.FindDirectChildrenOnly)
    if label is None:
        label = QLabel(widget, objectName=_INK, visible=False)
        label.ensurePolished()
    colour = QColor(label.palette().color(QPalette.ColorGroup.Active, QPalette.ColorRole.WindowText))
    colour.setAlphaF(strength)
    return colour


def is_dark(widget: QWidget) -> bool:
    return ink(widget).lightnessF() > 0.5


def swatch(colour: QColor) -> QIcon:
    picture = QPixmap(24, 24)
    picture.fill(Qt.GlobalColor.transparent)
    painter = QPainter(picture)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QColor(128, 128, 128))
    painter.setBrush(colour)
    painter.drawRoundedRect(2, 2, 20, 20, 4, 4)
    painter.end()
    return QIcon(picture)


def narrow(combo: QComboBox) -> QComboBox:
    combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo.setMinimumContentsLength(3)
    combo.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return combo


def chooser(help_text: str, choices: Mapping[str, object]) -> QComboBox:
    """It leaves the keyboard with the review."""
    combo = narrow(QComboBox())
    combo.setToolTip(help_text)
    combo.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    for text, value in choices.items():
        combo.addItem(text, value)
    return combo


def tool_button(action: QAction) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    button.setAutoRaise(True)
    button.setIconSize(QSize(18, 18))
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button


def menu_button(icon: str, help_text: str, menu: QMenu) -> QToolButton:
    button = tool_button(QAction(QgsApplication.getThemeIcon(icon), help_text, menu))
    button.setMenu(menu)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return button


def row(*parts: QWidget | QLayout | None) -> QHBoxLayout:
    """None stands for empty space that stretches."""
    return _filled(QHBoxLayout(), parts)


def column(*parts: QWidget | QLayout | None, margin: int = 0) -> QVBoxLayout:
    layout = _filled(QVBoxLayout(), parts)
    layout.setContentsMargins(margin, margin, margin, margin)
    return layout


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def _filled(layout: QBoxLayout, parts: tuple[QWidget | QLayout | None, ...]) -> QBoxLayout:
    layout.setSpacing(GAP)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
