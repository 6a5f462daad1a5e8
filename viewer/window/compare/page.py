"""Every method on the same splits."""

from functools import partial

from patchlens.core.evaluation.comparison import Comparison, compare
from patchlens.core.study.study import Study
from patchlens.viewer.window.page import Page
from patchlens.viewer.window.session import Session
from patchlens.viewer.window.widgets.controls import Text, card, row


class ComparePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._table = Text()
        self.lay_out(row(), card(self._table))

    def start(self, study: Study) -> None:
        methods = {name: study.build(name) for name in ("similarity", "svm")}
        work = partial(compare, study.data, methods, study.project.seed)
        self.lane.stream("Comparing methods", work, self._show, self.fail)

    def _show(self, result: Comparison) -> None:
        self._table.setText("\n".join(f"{name}: {result.verdict(name)}" for name in result.names))
        self.set_status(result.caption)
        self.reveal()
