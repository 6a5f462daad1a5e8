"""The controls above the Predict page: which model, its threshold, its file, and new pictures."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QFileDialog, QLabel, QWidget

from patchlens.core.decisions.description import name_of
from patchlens.core.decisions.model import Model
from patchlens.core.methods import METHODS
from patchlens.core.settings import declared
from patchlens.core.storage.models import MODEL_SUFFIX
from patchlens.core.study.project import Keeping
from patchlens.viewer.window.widgets.controls import Chooser, button, row
from patchlens.viewer.window.widgets.settings_form import SettingsForm


class PredictBar(QWidget):
    method_chosen = pyqtSignal(str)
    model_chosen = pyqtSignal(Path)
    pictures_chosen = pyqtSignal(list)

    def __init__(self, save: Callable[[], object]) -> None:
        super().__init__()
        self.methods = Chooser("The method to train, with its page's settings.", self._on_chosen)
        self.form = SettingsForm({"threshold": declared(Keeping)["threshold"]})
        self.save_button = button(
            "Save model…", "Write a model file. It contains the model's prototype pictures.", save
        )
        self.open_button = button("Open model…", "Show and use a saved model.", self._ask_for_model)
        self.files_button = button("Pictures…", "Choose files to decide on.", self._ask_for_files)
        self.folder_button = button(
            "Folder…", "Choose a folder to decide on.", self._ask_for_folder
        )
        model = QLabel("Model"), self.methods, self.save_button, self.open_button
        pictures = (
            QLabel("Drop new pictures here, or choose"),
            self.files_button,
            self.folder_button,
        )
        self.setLayout(row(row(*model), self.form, None, row(*pictures), spacing=16))

    def show_choice(self, method: str, opened: Model | None) -> None:
        """An opened model is listed after the methods, for as long as it is in use."""
        titles = [each.title for each in METHODS.values()]
        self.methods.set_options([*titles, name_of(opened)] if opened else titles)
        for place, each in enumerate(METHODS.values()):
            self.methods.setItemData(place, each.help, Qt.ItemDataRole.ToolTipRole)
        self.methods.setCurrentIndex(len(titles) if opened else list(METHODS).index(method))

    def show_model(self, model: Model | None) -> None:
        self.save_button.setEnabled(model is not None)
        self.form.setVisible(model is not None and model.has_threshold)
        if model:
            self.form.set_values({"threshold": model.estimator.threshold_})

    def _on_chosen(self) -> None:
        if self.methods.currentIndex() < len(METHODS):
            self.method_chosen.emit(list(METHODS)[self.methods.currentIndex()])

    def _ask_for_model(self) -> None:
        kind = f"patchlens model (*{MODEL_SUFFIX});;Any file (*)"
        if name := QFileDialog.getOpenFileName(self, "Open a model", "", kind)[0]:
            self.model_chosen.emit(Path(name))

    def _ask_for_files(self) -> None:
        if names := QFileDialog.getOpenFileNames(self, "Choose pictures to decide on")[0]:
            self.pictures_chosen.emit(list(map(Path, names)))

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Choose a folder to decide on"):
            self.pictures_chosen.emit([Path(name)])
