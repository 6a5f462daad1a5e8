"""What is known of the set in words, and what was skipped."""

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


class Facts(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._overview: Overview | None = None
        self._html = ""
        self.tabs, self.text = Tabs(TABS), QPlainTextEdit()
        self.text.setReadOnly(True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.text.setTabChangesFocus(True)
        self.text.setAccessibleName("Facts about the pictures")
        self.text.setFont(small(self.font()))
        make_flat(self.text)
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
        html = "".join(
            f"<p><b>{escape(heading)}</b><br>{'<br>'.join(map(escape, lines))}<br></p>"
            for heading, lines in sections
        )
        if html != self._html or not html:
            self._html = html
            self.text.clear()
            self.text.appendHtml(html or "Nothing was skipped.")
            self.text.moveCursor(QTextCursor.MoveOperation.Start)
