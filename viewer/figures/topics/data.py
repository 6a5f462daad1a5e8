"""A data set's overview as panels and sentences, and the figures of its pictures."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from patchlens.core.arrays import evenly, white_level
from patchlens.core.base.scheme import group_text
from patchlens.core.base.table import Table
from patchlens.core.data.dataset import MODEL_LABELLED, Skipped
from patchlens.core.data.folders.tree import natural_key
from patchlens.core.data.preview import by_cause
from patchlens.core.data.summary import ClassSummary
from patchlens.core.errors import InputError
from patchlens.core.prepare.box import Box
from patchlens.core.results.overview import ALL, EXCLUDED, POOR, UNLABELLED, Overview, overview_of
from patchlens.core.results.sweep import under_conditions
from patchlens.core.settings import Setting
from patchlens.core.study.photos import ShownPhoto
from patchlens.core.study.study import Study
from patchlens.core.text import as_sentence, counted, some_of
from patchlens.viewer.figures.choices import CLASSES, classes_named
from patchlens.viewer.figures.colours import AMBER, ORANGE
from patchlens.viewer.figures.kind import Kind, NoChoices
from patchlens.viewer.figures.panel import Outline, Panel, Strokes
from patchlens.viewer.figures.sheet import Gallery, Sheet
from patchlens.viewer.figures.topics.captions import source_caption
from patchlens.viewer.figures.topics.classes import spoken
from patchlens.viewer.figures.topics.pictures import picture_panel, role_of, row_panel

FADED_TO, FADED_FRACTION = 128, 0.6
MODEL_MARK = "≈ "  # before a model-labelled picture's class


def state_of(study: Study, row: int) -> str:
    """Which side of the split a picture is on, or why it takes no part."""
    name, label = str(study.data.names[row]), str(study.labels[row])
    if name in study.project.excluded:
        return "excluded"
    if study.is_poor_match(name):
        return "a poor match, not used"
    if label in study.project.excluded_classes:
        return "its class takes no part"
    return MODEL_LABELLED if study.data.is_model_labelled[row] else role_of(study, row)


def tile_panel(study: Study, row: int) -> Panel:
    """A thumbnail: struck out if excluded, framed if a poor match, faded if its class is out."""
    name, label = str(study.data.names[row]), str(study.labels[row])
    caption = MODEL_MARK + label if study.data.is_model_labelled[row] else label or "–"
    panel = replace(
        row_panel(study, row, caption),
        title=label or "no label",
        details=(state_of(study, row), name),
    )
    height, width = study.data.shape
    if name in study.project.excluded:
        cross = np.array([[0, 0, width, height], [0, height, width, 0]], float)
        return replace(_faded(panel), strokes=(Strokes(cross, ORANGE, max(height, width) / 30),))
    if study.is_poor_match(name):
        return replace(panel, outlines=(Outline(0, 0, height, width, AMBER, "poor", bold=True),))
    return _faded(panel) if label in study.project.excluded_classes else panel


def _faded(panel: Panel) -> Panel:
    levels = (np.arange(256) * (1 - FADED_FRACTION) + FADED_TO * FADED_FRACTION).astype(np.uint8)
    return replace(panel, pixels=levels.take(panel.pixels))


def picture_facts(study: Study, row: int) -> tuple[str, str, str]:
    data = study.data
    label, own = str(study.labels[row]), str(study.loaded.data.labels[row])
    by_hand = f" (set by hand; the source says {own or 'nothing'})" if label != own else ""
    if data.origins[row] == MODEL_LABELLED:
        by_hand = ""
    grouped = " (set by hand)" if data.names[row] in study.project.groups else ""
    return (
        f"Label: {label or 'none'}{by_hand} · {state_of(study, row)}",
        f"Name: {data.names[row]}",
        f"Group: {data.groups[row]}{grouped}",
    )


def photo_panel(photo: ShownPhoto) -> Panel:
    height, width = photo.shape
    panel = picture_panel(photo.pixels, white_level(photo.pixels))
    return Panel(panel.pixels, title=photo.name.rpartition("/")[2], details=(f"{height}×{width}",))


def box_of(study: Study, photo: ShownPhoto) -> tuple[Box | None, str]:
    """A photo's box, and a sentence on where it comes from."""
    framing, name = study.project.framing, photo.name
    box, match = study.loaded.boxes.get(name, photo.box), study.loaded.matches.get(name)
    if name in framing.boxes:
        return box, "This box was set or accepted by hand."
    if name in framing.references:
        return box, "This box is a reference."
    if match and match.poor:
        return box, f"A poor match (score {match.score:.2f}). Accept or correct it to use it."
    if match:
        return box, f"Found with a score of {match.score:.2f}."
    if box:
        return box, "This is the fixed crop." if framing.crop else "This box is from the table."
    return None, "The whole photo is used. Drag on it to draw a box."


def mean_panel(overview: Overview, each: ClassSummary) -> Panel:
    panel = picture_panel(each.mean, overview.study.data.white)
    return replace(panel, caption=each.name, title=each.name, details=(class_counts(each),))


def class_counts(each: ClassSummary) -> str:
    return f"{counted(each.pictures, 'picture')} in {counted(each.groups, 'group')}"


def class_split(overview: Overview, each: ClassSummary) -> str:
    if each.name in overview.study.project.excluded_classes:
        return "takes no part"
    if overview.study.split.folds:
        return f"{overview.trained[each.name]:,} in training"
    return f"{overview.trained[each.name]:,} in training, {overview.held_out[each.name]:,} held out"


def skipped_lines(skipped: Iterable[Skipped]) -> list[str]:
    """What could not be read, a line for each cause."""
    return [f"{name}: {reason}" for name, reason in by_cause(skipped)]


def facts(overview: Overview, most_copies: int | None = None) -> dict[str, list[str]]:
    """Lines under their headings: all that is known of a set but its classes and skipped files."""
    study, summary = overview.study, overview.summary
    data, split = study.data, study.split
    count = counted(summary.groups, "group") if summary else "Groups"
    groups = f"{count} from {data.groups_from}. {group_text(data.grouping.meanings)}"
    if summary and summary.groups == summary.pictures:
        groups = "No related pictures were found, so each picture counts as independent."
    trained = counted(len(split.train), "picture")
    sides = f"The model is trained on {trained} and tested on {len(split.test):,} others"
    if split.folds:
        sides = (
            f"The model is trained on {trained}. Its error is estimated by further models, each "
            "tested on the pictures that it was trained without"
        )
    unused = {state: overview.rows[state] for state in (UNLABELLED, EXCLUDED, POOR)}
    conflicts = summary.conflicts if summary else ()
    copies = [
        some_of([f"{data.names[row]} ({study.labels[row]})" for row in rows], 6)
        for rows in conflicts[:most_copies]
    ]
    if more := len(conflicts) - len(copies):
        copies.append(f"And {more:,} more.")
    sections = {
        "Groups": [groups, *data.grouping.notes],
        "Split": [f"{sides}: {split.basis}." if len(split.tested) else split.basis],
        "Not used": [
            f"{state.capitalize()}: {len(rows):,}" for state, rows in unused.items() if len(rows)
        ],
        "Copies with different labels": copies,
        "How it was read": [*data.notes, *study.changes],
    }
    return {heading: lines for heading, lines in sections.items() if lines}


def status_of(overview: Overview) -> str:
    """The whole set in one line. What there is none of is not named."""
    counts = {state: len(rows) for state, rows in overview.rows.items() if state != ALL}
    counts["skipped"] = len(overview.study.data.skipped)
    return " · ".join(f"{state.capitalize()}: {n:,}" for state, n in counts.items() if n)


@dataclass(frozen=True)
class TrainingChoices:
    classes: str = CLASSES.field("")
    most: int = Setting("Most pictures", "How many of each class are shown.", int, 1, 500).field(5)


def training_sheet(study: Study, choices: TrainingChoices) -> Sheet:
    """Figure 1 of the smoothing paper."""
    train, groups = study.split.train, []
    for label in classes_named(choices.classes, study.data.classes.tolist()):
        own = train[study.data.labels[train] == label]
        panels = [
            replace(row_panel(study, row, ""), key=f"{label}: {study.data.names[row]}")
            for row in evenly(own, choices.most).tolist()
        ]
        count = f" ({len(panels):,} of {len(own):,})" if len(panels) < len(own) else ""
        groups.append((spoken(label) + count, panels))
    split = as_sentence(f"{len(train):,} of them are for training. Split: {study.split.basis}")
    note = f"{source_caption(study)} {split}"
    return Sheet("Training pictures", {"pictures": Gallery(groups)}, note)


def classes_sheet(overview: Overview, _: NoChoices) -> Sheet:
    assert overview.summary is not None
    study, said = overview.study, facts(overview, 0)
    classes = [each for each in overview.summary.classes if each.name in study.data.classes]
    if not classes:
        raise InputError(f"No class of {study.data.title} takes part. Label some pictures first.")
    classes.sort(key=lambda each: natural_key(each.name))
    # With their own contrast, the means would hide that one class is darker than another.
    panels = [
        replace(
            mean_panel(overview, each),
            caption=f"{spoken(each.name)} (n\u00a0=\u00a0{each.pictures:,})",
            is_picture=False,
            key=each.name if len(classes) <= 6 else f"{each.name} ({each.pictures:,})",
        )
        for each in classes
    ]
    rows = [
        (name, pictures, groups, overview.trained[name], overview.held_out[name])
        for name, pictures, groups, *_ in classes
    ]
    return Sheet(
        "Mean picture and size of each class",
        {"means": Gallery([("", panels)])},
        f"{source_caption(study)} {said['Groups'][0]} {said['Split'][0]}",
        Table(("class", "pictures", "groups", "in training", "held out"), rows),
    )


CLASSES_KIND = Kind(
    "classes",
    "Classes",
    "Each class's mean picture, with its number of pictures.",
    NoChoices,
    lambda study, _: overview_of(study),
    classes_sheet,
    is_table=True,
)

TRAINING_KIND = Kind(
    "training",
    "Training pictures",
    "Training pictures of each class, as they were drawn and with any noise and shifts.",
    TrainingChoices,
    lambda study, _: under_conditions(study),
    training_sheet,
    has_conditions=True,
    remembered=("classes", "most"),
)
