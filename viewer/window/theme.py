"""The light and the dark theme, and the size of text."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QGuiApplication, QPalette
from PyQt6.QtWidgets import QApplication

from patchlens.viewer.figures.colours import BLUE, SKY

THEMES = ("system", "light", "dark")
TEXT_SIZES = (0.85, 1.0, 1.2, 1.4, 1.7, 2.0)  # times the system's

_Role = QPalette.ColorRole
# Each role's colour in the light and in the dark.
_COLOURS = {
    (_Role.Window,): ("#ECEEF1", "#121316"),
    (_Role.Base, _Role.ToolTipBase): ("#FFFFFF", "#2A2E34"),
    (_Role.AlternateBase,): ("#F5F6F8", "#32363D"),
    (_Role.Button,): ("#F8F9FA", "#3A3F47"),
    (_Role.Mid,): ("#C9CDD3", "#4A4F58"),
    (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText): ("#1C1F24", "#E7E9EC"),
    (_Role.PlaceholderText,): ("#5F6670", "#A2A9B3"),
    (_Role.Highlight, _Role.Accent, _Role.Link): (BLUE, SKY),
    (_Role.HighlightedText,): ("#FFFFFF", "#101214"),
}

BUTTON_STYLE = """
QPushButton { border: 1px solid palette(mid); border-radius: 4px; padding: 3px 10px;
              background: palette(button); }
QPushButton:hover, QPushButton:focus { border-color: palette(highlight); }
QPushButton:pressed { background: palette(mid); }
QPushButton:checked { background: palette(highlight); color: palette(highlighted-text); }
QPushButton:checked:focus { border-color: palette(text); }
"""
BAR_STYLE = """
QProgressBar { border: none; background: palette(alternate-base); max-height: 10px; }
QProgressBar::chunk { background: palette(highlight); }
"""
OFFER_STYLE = f"""{BUTTON_STYLE}
QPushButton {{ border-color: palette(highlight); color: palette(highlight); text-align: left; }}
"""
# Fusion derives this border from the window's colour, which hides it in the dark.
CHECK_BOX_STYLE = """
QCheckBox::indicator:unchecked { border: 1px solid palette(placeholder-text); border-radius: 2px; }
"""
TAB_STYLE = """
QTabBar::tab { padding: 5px 12px; border-bottom: 2px solid transparent;
               color: palette(placeholder-text); }
QTabBar::tab:hover { color: palette(text); }
QTabBar::tab:disabled { color: palette(mid); }
QTabBar::tab:selected { color: palette(text); border-bottom-color: palette(highlight); }
QTabBar::tab:selected:focus { background: palette(alternate-base); }
"""
SCROLL_WIDTH = 9
SCROLL_STYLE = f"""
QScrollBar {{ background: palette(base); }}
QScrollBar:vertical {{ width: {SCROLL_WIDTH}px; }}
QScrollBar:horizontal {{ height: {SCROLL_WIDTH}px; }}
QScrollBar::handle {{ background: palette(mid); border-radius: 3px; margin: 1px; }}
QScrollBar::handle:vertical {{ min-height: 24px; }}
QScrollBar::handle:horizontal {{ min-width: 24px; }}
QScrollBar::handle:disabled {{ background: none; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
"""


def apply_theme(theme: str) -> None:
    hints = QGuiApplication.styleHints()
    system_is_dark = hints is not None and hints.colorScheme() == Qt.ColorScheme.Dark
    is_dark = theme == "dark" or (theme == "system" and system_is_dark)
    palette = QPalette(QColor(_COLOURS[(_Role.Button,)][is_dark]))
    for roles, colours in _COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(colours[is_dark]))
    for role in _Role.WindowText, _Role.Text, _Role.ButtonText:
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor("#8A9099"))
    QApplication.setPalette(palette)
    for widget in QApplication.allWidgets():
        widget.setPalette(palette)
        # A style sheet looks its colours up once.
        if sheet := widget.styleSheet():
            widget.setStyleSheet(sheet)


def scale_text(by: float) -> None:
    """Make all text larger or smaller, also in the widgets that have a font of their own."""
    widgets = QApplication.allWidgets()
    # Read first, since a change spreads to the children.
    fonts = [each.font() for each in widgets]
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * by)
    QApplication.setFont(font)
    for widget, font in zip(widgets, fonts, strict=True):
        font.setPointSizeF(font.pointSizeF() * by)
        widget.setFont(font)
        # Every fixed size in the window is that of some text.
        if 0 < widget.minimumWidth() == widget.maximumWidth():
            widget.setFixedWidth(round(widget.minimumWidth() * by))
        if 0 < widget.minimumHeight() == widget.maximumHeight():
            widget.setFixedHeight(round(widget.minimumHeight() * by))
