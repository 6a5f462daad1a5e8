"""What the folders above a picture mean: a wrapper, a side of the split, a class or a sequence."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from patchlens.core.data.vocabulary import is_good_name, part_in, plain, split_of

SET_FOLDERS = {"data", "dataset", "datasets"}
CONTAINERS = {"images", "image", "img", "imgs", "pictures", "jpegimages", *SET_FOLDERS}
AUGMENTED = {"aug", "augmented", "augmentation"}
UNLABELLED = {"unlabeled", "unlabelled", "unsorted"}
STRAYS = 3  # so few pictures beside the classes are previews or figures
MOST = 0.8  # of the pictures: a folder such as images/ that holds them is the set


class FolderRole(NamedTuple):
    split: str
    folders: tuple[str, ...]  # the class, then its sub-folders

    @property
    def label(self) -> str:
        return self.folders[0] if self.folders and plain(self.folders[0]) not in UNLABELLED else ""

    def path(self, depth: int) -> str:
        """The path of the first `depth` folders, or "" if there are fewer.

        A folder such as images/ does not count, so cat/images/ is as deep as cat/.
        """
        inner = (folder for folder in self.folders[1:] if plain(folder) not in CONTAINERS)
        folders = [*self.folders[:1], *inner][:depth]
        return "/".join(filter(None, (self.split, *folders))) if len(folders) == depth else ""


Roles = dict[str, FolderRole]
ASIDE = FolderRole("", ("",))  # of a folder beside the set, whose pictures get no label
LOOSE = FolderRole("", ())  # of pictures that no folder sorts


def read_folders(counts: Mapping[str, int]) -> Roles:
    """The meaning of each folder, by its path. counts : how many pictures lie directly in each."""
    paths = {folder: tuple(filter(None, folder.split("/"))) for folder in counts}
    # aug/ beside images/ holds more of the same pictures, and is no class.
    containers = {
        path[:-1]: path for path in paths.values() if path and plain(path[-1]) in CONTAINERS
    }
    for folder, path in paths.items():
        if path and plain(path[-1]) in AUGMENTED:
            paths[folder] = containers.get(path[:-1], path)
    return _interpreted({folder: FolderRole("", path) for folder, path in paths.items()}, counts)


def _interpreted(roles: Roles, counts: Mapping[str, int]) -> Roles:
    while (unwrapped := _unwrapped(roles)) != roles:
        roles = unwrapped
    if inside := _without_strays(roles, counts) or _within_container(roles, counts):
        return dict.fromkeys(roles, ASIDE) | _interpreted(inside, counts)
    if all(role.split == "test" for role in roles.values()):  # a wrapper that is called test
        roles = {folder: FolderRole("", role.folders) for folder, role in roles.items()}
    if _is_split_at_top(roles):
        # Beside train/, images/ is something else. Beside test/ or val/ alone, it is for training.
        has_train = any(part_in(role.label) == "train" for role in roles.values())
        return {folder: _within_side(role, has_train) for folder, role in roles.items()}
    if all(split_of(role.folders[1]) for role in roles.values() if role.folders[1:]):
        return {folder: _without_split(role, 1) for folder, role in roles.items()}
    return roles


def _without_strays(roles: Roles, counts: Mapping[str, int]) -> Roles:
    """The roles of the sub-folders, if only a few pictures lie loose beside them. Else none."""
    inside = {folder: role for folder, role in roles.items() if role.folders}
    loose, every = _count(roles.keys() - inside.keys(), counts), _count(roles, counts)
    are_few = 0 < loose <= max(STRAYS, every / 20) and 2 * loose < every
    return inside if are_few else {}


def _count(folders: Iterable[str], counts: Mapping[str, int]) -> int:
    return sum(counts[folder] for folder in folders)


def _unwrapped(roles: Roles) -> Roles:
    """Look through a lone folder. Pictures beside it stop that only if it has no folders inside."""
    inner = [role.folders for role in roles.values() if role.folders]
    if len({folders[0] for folders in inner}) != 1:
        return roles
    if len(inner) < len(roles) and any(len(folders) == 1 for folders in inner):
        return roles
    side = split_of(inner[0][0])
    return {
        folder: FolderRole(side or role.split, role.folders[1:]) if role.folders else role
        for folder, role in roles.items()
    }


def _within_container(roles: Roles, counts: Mapping[str, int]) -> Roles:
    """The roles inside a folder such as images/, if it holds several folders or most pictures."""
    inside = {
        folder: role
        for folder, role in roles.items()
        if role.folders and plain(role.folders[0]) in CONTAINERS
    }
    deep = {folder: role for folder, role in inside.items() if role.folders[1:]}
    if len({role.folders for role in deep.values()}) > 1:
        inside = deep
    elif _count(inside, counts) < MOST * _count(roles, counts):
        return {}
    is_single = len({role.folders[0] for role in inside.values()}) == 1
    return inside if is_single and inside != roles and not _is_split_at_top(roles) else {}


def _is_split_at_top(roles: Roles) -> bool:
    """Whether the top folders are the sides of a split.

    A class may be called train too. So there must be a second side or a folder such as images/,
    or the sides must be the only folders, or the only ones that hold folders.
    """
    inner = [role.folders for role in roles.values() if role.folders]
    tops = {folders[0] for folders in inner}
    sides = set(filter(split_of, tops))
    deep = {folders[0] for folders in inner if folders[1:]}
    has_partner = len(sides) > 1 or any(plain(top) in CONTAINERS for top in tops - deep)
    return bool(sides) and (has_partner or sides in (tops, deep))


def _within_side(role: FolderRole, has_train: bool) -> FolderRole:
    if role.folders and not split_of(role.folders[0]):
        if role.split == "train" and not has_train:  # train/good beside train/test/good
            return role
        if is_good_name(role.folders[0]) and not has_train:  # good/ beside test/
            return FolderRole("train", role.folders)
        is_rest = not has_train and not role.folders[1:] and plain(role.folders[0]) in CONTAINERS
        return FolderRole("train", ()) if is_rest else ASIDE
    # The sides often have a wrapper each, as in train/train/ and test/images/.
    return _without_container(_without_split(role, 0))


def _without_split(role: FolderRole, depth: int) -> FolderRole:
    folders = role.folders
    if len(folders) <= depth:
        return role
    return FolderRole(split_of(folders[depth]), folders[:depth] + folders[depth + 1 :])


def _without_container(role: FolderRole) -> FolderRole:
    folders = role.folders
    is_repeat = len(folders) > 1 and split_of(folders[0]) == role.split
    if is_repeat or (folders and plain(folders[0]) in CONTAINERS):
        return _without_container(FolderRole(role.split, folders[1:]))
    return role
