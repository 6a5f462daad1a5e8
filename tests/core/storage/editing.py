"""Changes to a saved file that keep its checksums right."""

import json
from zipfile import ZIP_DEFLATED, ZipFile

DOCUMENT = "patchlens.json"


def members_of(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members, compression=ZIP_DEFLATED):
    with ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def edit(path, keys, value):
    """Set what the chain of `keys` leads to in the file's JSON."""
    members = members_of(path)
    holder = document = json.loads(members[DOCUMENT])
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = value
    return write_members(path, members | {DOCUMENT: json.dumps(document)})
