"""Dialogs that ask for a file, or about one."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFileDialog, QMessageBox, QWidget

from patchlens.core.errors import InputError
from patchlens.core.storage.destination import check_destination
from patchlens.viewer.window.session import Session

Answer = QMessageBox.StandardButton


def ask_where_to_save(
    parent: QWidget, session: Session, title: str, start: Path, kind: str, inputs: Iterable[Path]
) -> Path | None:
    """A file for a result. One that is part of the open source or of `inputs` is refused."""
    if (path := ask_for_file_name(parent, title, start, kind)) is None:
        return None
    sources = [session.project.source] if session.is_open else []
    try:
        check_destination(path, [*sources, *inputs], session.project.reading if sources else None)
    except InputError as error:
        session.report(error)
        return None
    return path


def ask_for_file_name(parent: QWidget, title: str, suggestion: Path, kind: str) -> Path | None:
    """Only the dialog, for callers that check the destination themselves.

    It adds the suggestion's suffix before it asks whether to overwrite.
    """
    dialog = QFileDialog(parent, title, str(suggestion), f"{kind} (*{suggestion.suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggestion.suffix)
    files = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return Path(files[0]) if files else None


def ask(parent: QWidget, title: str, text: str, answers: Mapping[Answer, str]) -> int:
    """A question with a button for each answer, labelled as given. The first is the default."""
    question = QMessageBox(QMessageBox.Icon.Question, title, text, parent=parent)
    question.setTextFormat(Qt.TextFormat.PlainText)
    for answer, label in answers.items():
        if (button := question.addButton(answer)) and label:
            button.setText(label)
    question.setDefaultButton(next(iter(answers)))
    chosen = question.exec()
    question.deleteLater()
    return chosen
