"""What is known of the set in words, and what was skipped."""

from collections.abc import Iterable
from html import escape

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QTextCursor
from PyQt6.QtWidgets import QPlainTextEdit, QWidget

from patchlens.core.data.preview import by_cause
from patchlens.core.results.overview import Overview
from patchlens.viewer.figures.topics.data import facts
from patchlens.viewer.window.widgets.controls import make_flat, small
from patchlens.viewer.window.widgets.layouts import Tabs, column

MOST_COPIES, MOST_SKIPPED = 3, 200
TABS = {
    "About": "The groups, the split, and how the source was read.",
    "Skipped": "What could not be used, and why.",
}


class Sections(QPlainTextEdit):
    """Lines of text under headings."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._html: str | None = None
        self.setReadOnly(True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.setTabChangesFocus(True)
        self.setAccessibleName(name)
        self.setFont(small(self.font()))
        make_flat(self)

    def show_sections(self, sections: Iterable[tuple[str, Iterable[str]]]) -> None:
        html = "".join(
            f"<p><b>{escape(heading)}</b><br>{'<br>'.join(map(escape, lines))}<br></p>"
            for heading, lines in sections
        )
        if html != self._html:  # or the scroll bar would jump back
            self._html = html
            self.clear()
            self.appendHtml(html)
            self.moveCursor(QTextCursor.MoveOperation.Start)


class Facts(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._overview: Overview | None = None
        self.tabs, self.text = Tabs(TABS), Sections("Facts about the pictures")
        self.setLayout(column(self.tabs, (self.text, 1)))
        self.tabs.currentChanged.connect(self._write)

    def show_overview(self, overview: Overview | None) -> None:
        self._overview = overview
        self._write()

    def _write(self) -> None:
        if self._overview is None:
            return
        skipped = self._overview.study.data.skipped
        self.tabs.set_text(1, f"Skipped ({len(skipped):,})")
        if self.tabs.currentIndex() == 0:
            sections = list(facts(self._overview, MOST_COPIES).items())
        else:
            causes = by_cause(skipped)
            sections = [(name, [reason]) for name, reason in causes[:MOST_SKIPPED]]
            if more := len(causes) - len(sections):
                sections.append((f"And {more:,} more", ["patchlens info --json lists all."]))
        self.text.show_sections(sections or [("Nothing was skipped.", [])])
