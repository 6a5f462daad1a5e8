"""The class names and the split of a YOLO set, from its data.yaml or its list of names."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from patchlens.core.data.annotations.document import Reader
from patchlens.core.data.entries import refusing
from patchlens.core.data.folders.patterns import pattern_of
from patchlens.core.data.folders.tree import File, folder_of, folders_above
from patchlens.core.data.tables.text_files import decoded, read_bytes, read_lines
from patchlens.core.data.vocabulary import part_in, split_of
from patchlens.core.errors import AmbiguousSourceError
from patchlens.core.text import some_of

NAME_LIST = re.compile(r"(^|/)(_?(classes|labels|obj)\.txt|[^/]*\.(names|labels))$", re.I)
SET_KEY = re.compile(rb"""(?m)(^(\xef\xbb\xbf)?|^\{|, )["']?(names|nc)["']? *:""")
YAML = ("yaml", "yml")


class Config(NamedTuple):
    file: File
    names: dict[str, str]  # by class number
    settings: Mapping[str, Any]  # all of a data.yaml


def read_configs(files: Sequence[File], encoding: str) -> list[Config]:
    named = (file for file in files if file.suffix in YAML or NAME_LIST.search(file.name))
    return [config for file in named if (config := _read(file, encoding))]


def config_for(folder: str, configs: Sequence[Config]) -> Config | None:
    """The one that shares most of its path with `folder`, and of those the nearest to the top."""

    def closeness(config: Config) -> tuple[int, int, bool, bool]:
        parts, own = config.file.name.split("/")[:-1], folder.split("/")
        shared = max(n for n in range(len(parts) + 1) if parts[:n] == own[:n])
        is_yaml = config.file.suffix in YAML
        return shared, -len(parts), config.file.name.endswith("data.yaml"), is_yaml

    named = [config for config in configs if config.names] or configs
    best = max(map(closeness, named), default=None)
    rivals = [config for config in named if closeness(config) == best]
    if any(config.names != rivals[0].names for config in rivals):
        choices = {}
        for config in rivals:
            others = ", ".join(pattern_of(o.file.name)[:-1] for o in rivals if o is not config)
            classes = some_of([*config.names.values()])
            choices[others] = f"the classes of {config.file.name}: {classes}"
        raise AmbiguousSourceError("Several files name the YOLO classes.", "exclude", choices)
    return rivals[0] if rivals else None


def splits_in(config: Config, photos: Sequence[str], reader: Reader) -> dict[str, str]:
    """The side of each photo that a data.yaml names, by its folder or in a list of photos."""
    below: dict[str, list[str]] = {}  # the photos that each path stands for
    for name in photos:
        for path in name, *folders_above(name):
            below.setdefault(path, []).append(name)
    lists = {file.name: file for file in reader.files if file.suffix == "txt"}
    home, root = folder_of(config.file.name), _slashed(str(config.settings.get("path", "")))
    roots = [posixpath.join(home, end) for end in _endings(root)]
    bases = [*roots, home, posixpath.dirname(home)]

    def named_by(path: str) -> Iterator[str]:
        if listed := lists.get(_resolved(path, bases, lists)):
            reader.used.append(listed)
            own_bases = [folder_of(listed.name), *bases]
            for line in read_lines(listed, reader.encoding):
                yield from below.get(_resolved(line, own_bases, below), ())
        else:
            yield from below.get(_resolved(path, bases, below), ())

    sides: dict[str, str] = {}
    # Many sets give the test folder as val too. What is also under train is no test picture.
    for part in ("val", "test", "train"):
        for key, value in config.settings.items():
            if part_in(key) == part:
                paths = value if isinstance(value, list) else [value]
                named = (name for path in paths for name in named_by(str(path)))
                sides |= dict.fromkeys(named, split_of(part))
    return sides


def _resolved(path: str, bases: Sequence[str], known: Mapping[str, Any]) -> str:
    """The path in the source that `path` means, or "". Its start may be another computer's."""
    for ending in _endings(_slashed(path)):
        for base in bases:
            if (joined := posixpath.normpath(posixpath.join(base, ending))) in known:
                return joined
    return ""


def _endings(path: str) -> Iterator[str]:
    """`path` with ever less of its start. A missing test/images must not become images."""
    while path:
        yield path
        first, _, path = path.partition("/")
        if part_in(first) and not part_in(path):
            return


def _slashed(path: str) -> str:
    return path.strip().replace("\\", "/")


def _read(file: File, encoding: str) -> Config | None:
    import yaml

    if file.suffix not in YAML:
        return Config(file, _numbered(read_lines(file, encoding)), {})
    content = read_bytes(file)
    if not SET_KEY.search(content):
        return None
    with refusing(file.name, "Mend it, or exclude it."):
        # This loader builds nothing but text, lists and mappings, so a class called no stays no.
        data = yaml.load(decoded(content, file, encoding).text, yaml.BaseLoader)
    if not isinstance(data, dict) or not data.keys() & {"names", "nc"}:
        return None
    return Config(file, _numbered(data.get("names")), data)


def _numbered(names: Any) -> dict[str, str]:
    if not isinstance(names, list | dict):  # missing, or the path of a list of names
        return {}
    numbered = enumerate(names) if isinstance(names, list) else names.items()
    return {str(number): name.strip() for number, name in numbered if isinstance(name, str)}
