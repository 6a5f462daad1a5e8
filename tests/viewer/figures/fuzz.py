"""Seeded mutations of a recipe: `python -m tests.viewer.figures.fuzz FOLDER COUNT [SEED]`.

Each is redone. It gives a figure or one line, within a cap on memory, and writes nothing else.
"""

import io
import json
import random
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from urllib.parse import quote, unquote

from patchlens.viewer.cli.main import main
from tests.core.storage.examples import SAMPLES
from tests.core.storage.fuzz import ODD_VALUES, cap_memory, places, scrambled

FIGURES = "discriminant.svg", "mistakes.pdf", "regions.png"
VALUES = [*ODD_VALUES, "sweep", "regions", "all", "1-999999999", "../../out.png", "W" * 5000, 2400]


def mutant(sample, rng):
    head, rest = sample.split(b"patchlens-recipe/1 ")
    text, tail = rest.split(b";", 1)
    if rng.random() < 0.25:
        return head + scrambled(b"patchlens-recipe/1 " + text + b";", rng) + tail
    recipe = json.loads(unquote(text))
    holder, key = rng.choice(list(places(recipe)))
    holder[key] = rng.choice(VALUES)
    if rng.random() < 0.15:
        del holder[key]
    return head + b"patchlens-recipe/1 " + quote(json.dumps(recipe)).encode() + b";" + tail


def fuzz(folder, count, seed=0):
    """How many mutants were refused."""
    shutil.copytree(SAMPLES / "pictures", folder / "pictures")
    (folder := folder / "figures").mkdir()
    samples, refused = [SAMPLES / "0.1.1" / name for name in FIGURES], 0
    for number in range(seed, seed + count):
        rng = random.Random(number)
        (folder / "mutant").write_bytes(mutant(rng.choice(samples).read_bytes(), rng))
        with redirect_stderr(io.StringIO()) as said, redirect_stdout(io.StringIO()):
            status = main(["figure", "--redo", f"{folder}/mutant", "-o", f"{folder}/new.png"])
        assert status in (0, 1), (number, said.getvalue())
        assert not status or said.getvalue().count("\n") == 1, (number, said.getvalue())
        assert "not enough memory" not in said.getvalue(), number
        assert {each.name for each in folder.iterdir()} <= {"mutant", "new.png"}, number
        refused += status
    return refused


if __name__ == "__main__":
    cap_memory()
    print(fuzz(Path(sys.argv[1]), *map(int, sys.argv[2:])))
