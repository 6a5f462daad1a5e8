"""`patchlens info`: what a source, a project or a model holds, as text or JSON."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from patchlens.core.decisions.description import description_lines, name_of, numbers
from patchlens.core.results.overview import (
    EXCLUDED,
    POOR,
    UNLABELLED,
    Overview,
    overview_of,
    pictures_in_use,
)
from patchlens.core.storage.models import is_model_file, load_model
from patchlens.core.study.study import open_study
from patchlens.viewer.cli.arguments import add_seed, add_source, project_from
from patchlens.viewer.cli.console import one_line, show
from patchlens.viewer.figures.topics.data import class_counts, class_split, facts, skipped_lines

WIDEST_NAME = 30


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_seed(parser)
    parser.add_argument("--json", action="store_true", help="Print JSON in place of text.")


def run(arguments: Namespace) -> None:
    if is_model_file(arguments.source):
        model = load_model(arguments.source)
        text = "\n".join(map(one_line, [name_of(model), *description_lines(model)]))
        show(json.dumps(numbers(model), indent=2) if arguments.json else text)
        return
    overview = overview_of(open_study(project_from(arguments)))
    show(json.dumps(_record(overview), indent=2) if arguments.json else _text(overview))


def _text(overview: Overview) -> str:
    assert overview.summary is not None
    study, classes = overview.study, overview.summary.classes
    width = min(max((len(each.name) for each in classes), default=0), WIDEST_NAME)
    sections = {
        "Classes": [
            f"{each.name:<{width}}  {class_counts(each)}; {class_split(overview, each)}"
            for each in classes
        ],
        **facts(overview),
        "Skipped": skipped_lines(study.data.skipped),
    }
    if alternatives := study.data.alternatives:
        sections["Other readings"] = list(map(str, alternatives))
    lines = [f"{pictures_in_use(study)} · {'colour' if study.data.images.ndim == 4 else 'grey'}"]
    for heading, said in sections.items():
        lines += ["", heading, *(f"  {line}" for line in said or ["None."])]
    return "\n".join(map(one_line, lines))


def _record(overview: Overview) -> dict[str, Any]:
    summary, study = overview.summary, overview.study
    assert summary is not None
    data, names, split = study.data, study.data.names, study.split
    return {
        "images": summary.pictures,
        "classes": {each.name: each.pictures for each in summary.classes},
        "groups": summary.groups,
        "height": data.shape[0],
        "width": data.shape[1],
        "skipped": [each._asdict() for each in data.skipped],
        "color": data.images.ndim == 4,
        "groups_from": data.groups_from,
        "split": {
            "train": len(split.train),
            "test": len(split.test),
            "folds": len(split.folds),
            "basis": split.basis,
        },
        "unlabelled": len(overview.rows[UNLABELLED]),
        "excluded": names[overview.rows[EXCLUDED]].tolist(),
        "excluded_classes": sorted(study.project.excluded_classes),
        "poor_matches": names[overview.rows[POOR]].tolist(),
        "conflicts": [names[rows].tolist() for rows in summary.conflicts],
        "alternatives": [each._asdict() for each in data.alternatives],
        "notes": [*data.notes, *data.grouping.notes, *study.changes],
    }
