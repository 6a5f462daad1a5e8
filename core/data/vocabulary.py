"""The words that people use for columns, arrays and splits."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache


def word_list(text: str) -> list[str]:
    """The words of `text`: a long list is easier to read this way."""
    return text.split()


# In order of preference, and written as `plain` gives them.
FILE = word_list(
    "file filepath imagepath imgpath path relativepath relpath fullpath filename fname imagefile "
    "imagefilename imagename imgname imgfile image img picture photo imageid imgid datei "
    "dateiname bild fichier archivo name id"
)
LABEL = word_list(
    "label classname labelname class classlabel category categoryname target classid labelid "
    "categoryid classindex groundtruth truth gt gnd lbl klasse classe clase kategorie species "
    "diagnosis dx breed emotion"
)


ID_WORDS = word_list("id no nr num number name code uid uuid identifier idx index key ref")


def _identifiers(nouns: str, numbered: str = "") -> list[str]:
    """The column names for each noun, such as patient, patientid and idpatient.

    numbered : further nouns, which count only together with a word such as id
    """
    names = []
    for noun in word_list(f"{nouns} {numbered}"):
        if noun in word_list(nouns):
            names.append(noun)
        names += [*(noun + ending for ending in ID_WORDS), f"id{noun}"]
    return names


PATIENT = _identifiers("patient donor pid mrn paciente", "pat case animal mouse pt patienten")
# A person is the class in face recognition, and a group wherever something else is the class.
PERSON = _identifiers("subject person identity participant volunteer proband", "subj individual")
GROUP = PATIENT + _identifiers(
    "group track sequence seq session sitting video clip slide gruppe groupe grupo",
    "lesion specimen study series exam visit recording studyinstance seriesinstance",
)
GROUPS_FROM = ["groupsfrom"]  # in patchlens's own tables: what the groups were found from
SPLIT = word_list("split set subset partition usage phase datasplit traintest dataset")
EXCLUDE = ["exclude", "excluded"]

GOOD, DEFECTIVE = "good", "defective"  # the classes of photos without and with a mark
_GOOD_NAME = re.compile(
    r"(good|ok|okay|normal|pass|passed|sound|flawless|defectfree|nodefect|nondefect|nondefective"
    r"|notdefective)(parts?|samples?|images?|pictures|photos)?"
)
_DEFECT_NAME = re.compile(
    r"(bad|ng|nok|notok|notgood|abnormal|anomaly|anomalie|anomalous|defect|defective|fault|faulty"
    r"|fail|failed|reject|rejected|damaged|broken|crack|cracked|scratch|scratche|scratched)s?"
)

_PARTS = {
    **dict.fromkeys(["train", "training", "trainval", "trn"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], "val"),
    **dict.fromkeys(["test", "testing", "tst", "t10k", "holdout", "eval", "evaluation"], "test"),
}
_FILLERS = word_list(
    "set sets data dataset image images img imgs pictures photos seg final public private split "
    "label labels annotations list x y"
)
_NOT_OF_THE_NAME = re.compile(r"(?<=.)[(\[][^(\[]*[)\]]$|[\W_]")
_GLUED = r"(?i:\b[xy](?=(?:train|test|val|valid)\b)|\b(?:train|test|val|valid)(?=[xy]\b))"  # xtrain
_WORD = re.compile(_GLUED + r"|t10k|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")


def words_in(name: str) -> list[str]:
    """`trainImages_2` gives train, images and 2."""
    return [word.lower() for word in _WORD.findall(name)]


def folded(text: str) -> str:
    """The text in a form that ignores letter case, kinds of space and how accents are stored."""
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """A name without its case, spacing, punctuation and a unit or remark in brackets."""
    return _NOT_OF_THE_NAME.sub("", folded(name))


def rank(name: str, usual: list[str]) -> int | None:
    """The index of `name`, singular or plural, among the `usual` names."""
    word = plain(name)
    forms = (word, word.removesuffix("s"), word.removesuffix("es"))
    return next((usual.index(form) for form in forms if form in usual), None)


def best_named(names: Iterable[str], usual: list[str]) -> str | None:
    ranks = {name: index for name in names if (index := rank(name, usual)) is not None}
    return min(ranks, key=ranks.__getitem__, default=None)


def is_identifier(name: str) -> bool:
    """Whether a column's name is like plant_id, eid, "Wafer No" or case."""
    word = plain(name)
    return word.endswith("id") or f"{word}id" in GROUP or not {*words_in(name)}.isdisjoint(ID_WORDS)


def is_good_name(name: str) -> bool:
    """Whether the name of a class or a folder says that its parts have no defects."""
    return _GOOD_NAME.fullmatch(plain(name)) is not None or words_in(name)[-1:] == ["free"]


def is_defect_name(name: str) -> bool:
    return _DEFECT_NAME.fullmatch(plain(name)) is not None


def part_of(word: str) -> str:
    """Which of "train", "val" and "test" a single word means, or ""."""
    return _PARTS.get(word) or _PARTS.get(word.removesuffix("set"), "")


@lru_cache(maxsize=1024)
def split_of(name: str) -> str:
    """The side of the split that a name means: "test" for `seg_test`, and "" for `test tube`."""
    part = _part_named(name)
    return "train" if part == "val" else part


def _part_named(name: str) -> str:
    words = [word for word in words_in(name) if word not in _FILLERS and not word.isdigit()]
    return part_of(plain(name)) or part_of("".join(words))


@lru_cache(maxsize=1024)
def part_in(path: str) -> str:
    """Which of "train", "val" and "test" the innermost such folder of `path` names, or ""."""
    return next(filter(None, map(_part_named, reversed(path.split("/")))), "")


@lru_cache(maxsize=1024)
def part_mentioned(name: str) -> str:
    """Which of "train", "val" and "test" any word of `name` is, as in mnist_train, or ""."""
    return next(filter(None, map(part_of, words_in(name))), "")


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Maps rarer spellings to the commonest, such as Cat to cat. Single letters keep their case."""
    usual: dict[str, str] = {}
    ranked = [name for name, _ in Counter(names).most_common() if len(name) > 1]
    spelled = {name: usual.setdefault(folded(name), name) for name in ranked}
    return {name: spelling for name, spelling in spelled.items() if name != spelling}
