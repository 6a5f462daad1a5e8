"""YOLO: a text file for each photo, with an object on each line.

A line holds a class number, and then a box, four corners or a polygon, in fractions of the photo's
size. Keypoints may follow a box, and a confidence and a track's number may follow any of them.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from patchlens.core.data.annotations.document import (
    FRACTIONS,
    Annotation,
    Instance,
    Reader,
    instance,
)
from patchlens.core.data.annotations.regions import Outline, outline, pairs
from patchlens.core.data.annotations.yolo_config import Config, config_for, read_configs, splits_in
from patchlens.core.data.folders.tree import File, folder_of
from patchlens.core.data.tables.text_files import read_bytes
from patchlens.core.errors import InputError

FRACTION = rb"-?([01](\.\d*)?|\.\d+|\d\.?\d*e-\d+)(e\+0+)?"
# A class number and four fractions. Other text files beside photos hold pixels, or words.
LINE = re.compile(rb"(?m)^(\xef\xbb\xbf)?[ \t]*\d[\d.e+]*([ \t]+%s(?!\S)){4}" % FRACTION)
SAMPLE = 100  # files of a folder, from which the form of its long lines is told
MARGIN = 0.02  # of the photo's size: how far a keypoint may lie outside its box


class Yolo(Reader):
    title, suffix, is_per_photo = "YOLO", "txt", True

    def __init__(self, files: Sequence[File], encoding: str) -> None:
        super().__init__(files, encoding)
        self._configs: dict[str, Config | None] = {}
        self._long_lines: dict[str, tuple[bool, bool]] = {}

    def recognises(self, content: bytes) -> bool:
        return LINE.search(content) is not None

    def read(self, file: File, content: bytes) -> list[Annotation]:
        instances = [self._instance(words, folder_of(file.name)) for words in _lines(content)]
        return [Annotation("", instances, FRACTIONS)]

    def splits(self, photos: Sequence[str]) -> dict[str, str]:
        used = {config.file.name: config for config in self._configs.values() if config}
        # The names may come from a list, and the split from a data.yaml that only counts them.
        configs = [config for config in used.values() if config.settings] or [
            config for config in self._all_configs if config.settings and not config.names
        ]
        found = (splits_in(config, photos, self) for config in configs)
        return {name: side for sides in found for name, side in sides.items()}

    def _instance(self, words: list[str], folder: str) -> Instance:
        number, *numbers = words
        if re.fullmatch(r"\d+\.\d*(e\+0\d)?", number):  # as numpy.savetxt writes it
            number = f"{float(number):g}"
        if not number.isdecimal():
            return Instance("", problem="its line does not start with a class number")
        config = self._config(folder)
        if config and config.names and number not in config.names:
            problem = f"its class {number} is not among those of {config.file.name}"
            return Instance(number, problem=problem)
        if len(numbers) > 5:
            has_keypoints, has_tracks = self._form_of_long_lines(folder)
            if has_keypoints:
                numbers = numbers[:4]
            elif has_tracks and len(numbers) % 2 == 0:
                numbers = numbers[:-2]
        if len(numbers) % 2:  # a confidence or a track's number
            numbers = numbers[:-1]
        label = config.names.get(number, number) if config else number
        found = instance(label, lambda: [_outline(numbers)])
        if any(abs(value) >= 2 for point in found.points for value in point):
            return Instance(label, problem="its numbers are not fractions of the photo's size")
        return found

    @cached_property
    def _all_configs(self) -> list[Config]:
        return read_configs(self.files, self.encoding)

    @cached_property
    def _files_by_folder(self) -> dict[str, list[File]]:
        files = defaultdict(list)
        for file in self.files:
            if file.suffix == self.suffix:
                files[folder_of(file.name)].append(file)
        return files

    def _config(self, folder: str) -> Config | None:
        if folder not in self._configs:
            config = self._configs[folder] = config_for(folder, self._all_configs)
            if config:
                self.used.append(config.file)
            self.report.notes.append(
                f"Class names come from {config.file.name}."
                if config and config.names
                else "Classes are numbers, as no data.yaml or classes.txt names them."
            )
        return self._configs[folder]

    def _form_of_long_lines(self, folder: str) -> tuple[bool, bool]:
        """Whether they have keypoints, and whether they end in a confidence and a track."""
        if folder not in self._long_lines:
            config = self._config(folder)
            settings = config.settings if config else {}
            lines = self._sample(folder)
            self._long_lines[folder] = (
                "kpt_shape" in settings or _show_keypoints(lines, folder, bool(settings)),
                all(_ends_in_track(numbers) for numbers in lines if len(numbers) % 2 == 0),
            )
        return self._long_lines[folder]

    def _sample(self, folder: str) -> list[list[float]]:
        """The numbers after the class, on the long lines of some files in `folder`."""
        contents = map(read_bytes, self._files_by_folder[folder])
        lines: list[list[float]] = []
        for content in islice(filter(self.recognises, contents), SAMPLE):
            with suppress(ValueError):  # reported when the file's own turn comes
                lines += [[*map(float, words[1:])] for words in _lines(content) if len(words) > 6]
        return lines


def _lines(content: bytes) -> list[list[str]]:
    return [words for line in content.decode("utf-8-sig").splitlines() if (words := line.split())]


def _outline(numbers: list[str]) -> Outline:
    if len(numbers) > 4:
        return outline(pairs(numbers))
    x, y, width, height = map(float, numbers)
    return outline([(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)])


def _ends_in_track(numbers: list[float]) -> bool:
    confidence, track = numbers[-2:]
    return track.is_integer() and (track > 1 or (track == 1 and 0 < confidence < 1))


def _show_keypoints(lines: list[list[float]], folder: str, has_yaml: bool) -> bool:
    """Whether lines are boxes with keypoints, though no data.yaml says so, and not polygons."""
    if len({len(numbers) for numbers in lines}) != 1:
        return False
    count = len(lines[0]) - 4
    thirds = {value for numbers in lines for value in numbers[6::3]}
    if count % 3 == 0 and thirds <= {0, 1, 2}:  # each says whether its keypoint is visible
        return True
    # Up to five numbers after a box also make a triangle or a turned box, which are commoner.
    if has_yaml or count < 6:
        return False
    if all(_lie_in_box(numbers, step=2) for numbers in lines):
        raise InputError(
            f"The lines in {folder or 'the YOLO files'} may be polygons, or boxes with keypoints. "
            "Add a data.yaml with the names of the classes, and with kpt_shape for keypoints."
        )
    return all(_lie_in_box(numbers, step=3) for numbers in lines)


def _lie_in_box(numbers: list[float], step: int) -> bool:
    """Whether the points after the first four numbers lie in the box that those four give."""
    x, y, width, height = numbers[:4]
    points = [numbers[at : at + 2] for at in range(4, len(numbers) - step + 1, step)]
    is_in_photo = max(abs(x - 0.5) + width / 2, abs(y - 0.5) + height / 2) <= 0.5 + MARGIN
    return is_in_photo and all(
        abs(across - x) <= width / 2 + MARGIN and abs(down - y) <= height / 2 + MARGIN
        for across, down in points
        if across or down  # a hidden keypoint is 0, 0
    )
