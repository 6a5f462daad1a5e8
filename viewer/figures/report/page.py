"""From results to the HTML file. matplotlib and Jinja are first imported here."""

import re
from base64 import b64encode
from functools import partial
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from patchlens.core.data.folders import tree as data_files
from patchlens.core.progress import checkpoint
from patchlens.core.results.assessment import estimator_name
from patchlens.core.storage.atomic import atomic_write
from patchlens.core.study.study import Study
from patchlens.core.text import counted
from patchlens.viewer.figures.drawing.fonts import printable
from patchlens.viewer.figures.recipe import release
from patchlens.viewer.figures.report import sections
from patchlens.viewer.figures.report.good_parts import good_parts_section
from patchlens.viewer.figures.report.images import Images
from patchlens.viewer.figures.report.methods import References, methods_paragraph, opening
from patchlens.viewer.figures.report.prototypes import prototypes_section
from patchlens.viewer.figures.report.results import Results
from patchlens.viewer.figures.report.slider import slider_section
from patchlens.viewer.figures.topics.pictures import roles_of

# The folders of a path that is absolute or leaves the source: a table may name its pictures so,
# and a reason for a skip may quote them. A folder's name may hold single spaces between its words.
_FOLDERS = re.compile(
    r"""(?<![^\s'"“(\[])(?:file://)?(?:[A-Za-z]:|~|\.\.)?[/\\]+"""
    r"""(?:[^\s/\\<>:]+(?:\ [^\s/\\<>:]+)*[/\\]+)+"""
)


class Report(NamedTuple):
    html: str
    contents: str  # a sentence on which of the user's pictures are in it


def report_of(results: Results) -> Report:
    assessment, regions, sweep = results.assessment, results.regions, results.sweep
    study, model, images = assessment.study, assessment.model, Images()
    # Each section has the template of its name, and is left out if it has nothing to show.
    found = {
        "data": study and sections.data_section(study, assessment, images),
        "model": sections.model_section(results, images),
        "prototypes": regions and prototypes_section(regions, assessment, images),
        "smoothing": sweep and slider_section(sweep, results.is_swept, images),
        "parts": good_parts_section(assessment, images),
        "mistakes": sections.mistakes_section(assessment, images),
        "comparison": sections.comparison_section(results.evaluation),
    }
    contents, script, references = _contents(study, images), _source("script.js"), References()
    methods = methods_paragraph(results, references)  # first, so that it numbers the references
    pathlike = tuple(filter(_FOLDERS.match, map(str, model.estimator.classes_)))
    environment = Environment(
        loader=FunctionLoader(lambda name: re.sub(r"(?m)^ +", "", _source(f"{name}.html"))),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=partial(_shareable, pathlike),
        trim_blocks=True,
    )
    environment.globals.update(counted=counted, assessment=assessment, references=references)
    html = environment.get_template("page").render(
        sections={
            name: Markup(environment.get_template(name).render(variables))
            for name, variables in found.items()
            if variables
        },
        title=study.data.title if study else model.file.name if model.file else "A model",
        subtitle=assessment.name if study else estimator_name(model.estimator),
        opening=opening(assessment),
        methods=methods,
        contents=contents,
        names=study.data.names[sorted(images.rows)].tolist() if study else [],
        images=images.stored,
        release=release(),
        style=Markup(_source("style.css")),
        script=Markup(script),
        script_digest=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )
    return Report(html.lstrip(), contents)


def write_report(results: Results, path: Path) -> str:
    """Returns the sentence on which of the user's pictures the file contains."""
    report = report_of(results)
    checkpoint()
    with atomic_write(path) as file:
        file.write(report.html.encode())
    return report.contents


def _source(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text("utf-8")


def _shareable(classes: tuple[str, ...], value: Any) -> Any:
    """All text passes here on its way into the page, before it is escaped.

    classes : those whose names only look like paths, as Open Images' "/m/01g317" does
    """
    if not isinstance(value, str) or isinstance(value, Markup) or value.startswith("data:image/"):
        return value
    text = printable(data_files.printable(value))
    return _FOLDERS.sub(lambda at: at[0] if text.startswith(classes, at.start()) else "…/", text)


def _contents(study: Study | None, images: Images) -> str:
    parts = []
    if study:
        roles, counts = np.unique(roles_of(study)[sorted(images.rows)], return_counts=True)
        sides = ", ".join(f"{count:,} {role}" for role, count in zip(roles, counts, strict=True))
        total = counted(len(study.data), "picture")
        detail = ", some of them finer than the working size" if images.has_detail else ""
        parts.append(f"{len(images.rows):,} of the {total} ({sides}) with their names{detail}")
    if images.prototypes:
        parts.append(f"{counted(len(images.prototypes), 'picture')} kept in the model")
    means = "It also shows mean pictures." if study else "It may show the mean training picture."
    return f"The report contains {', and '.join(parts) or 'no single picture'}. {means}"
