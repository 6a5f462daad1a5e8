"""Seeded mutations of the samples: `python -m tests.core.storage.fuzz FOLDER COUNT [SEED]`.

Each mutant must load and work, or be refused in one line, within the caps on time and memory.
"""

import faulthandler
import io
import json
import random
import sys
import tracemalloc
from pathlib import Path

import numpy as np

from patchlens.core.decisions.model import detector_of
from patchlens.core.errors import InputError
from patchlens.core.storage.models import load_model, pictures_inside
from patchlens.core.study.project_files import load_project
from tests.core.storage.editing import DOCUMENT, members_of, write_members
from tests.core.storage.examples import SAMPLES

SECONDS = 30
MEMORY = 100 << 20
PROBES = "probe", "maxpool", "pooling"
ODD_VALUES = [
    *(None, True, -1, 0, 1, 3, 10**5, 10**9, 10**400, 0.5, 1e-300, 1e308, float("nan")),
    *("", "x", "edges", "color", "pca", "../x", "\0", "\ud800", "a\nb"),
    *([], [[]], [1, 2], [10**5, 10**5], {}, {"array": "arrays/1.npy"}, {"objects": [1, None]}),
]
ODD_ARRAYS = [
    lambda a: a[:0],
    lambda a: a[:1],
    lambda a: a[..., :1],
    lambda a: a[None],
    lambda a: a.T,
    lambda a: a.ravel(),
    lambda a: np.resize(a, ()),
    lambda a: np.concatenate([a, a]),
    lambda a: np.zeros_like(a),
    lambda a: np.zeros((0, 10**9), a.dtype),
    lambda a: np.full(a.shape, -7),
    lambda a: np.full(a.shape, 3000),
    lambda a: np.full(a.shape, 10**9),
    lambda a: np.full(a.shape, 1e300),
    lambda a: np.full(a.shape, np.nan),
    lambda a: np.ones(a.shape, bool),
    lambda a: np.ones(a.shape, np.float16),
    lambda a: np.zeros(a.shape, "i4,i4"),
    lambda a: a.astype(str),
    lambda a: a.astype(object),
]


def scrambled(content, rng):
    start = rng.randrange(len(content))
    stop = rng.choice([start, start + 1, start + 4, len(content)])
    return content[:start] + rng.randbytes(rng.choice([0, 1, 4])) + content[stop:]


def places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


def mutate(sample, path, rng):
    """Whether only raw bytes were changed, which the checksums must notice."""
    members, way = members_of(sample), rng.random()
    name = rng.choice(sorted(members))
    if way < 0.2:
        path.write_bytes(scrambled(sample.read_bytes(), rng))
        return True
    if way < 0.3:
        members[name] = scrambled(members[name][:128], rng) + members[name][128:]
    elif way < 0.65 or name == DOCUMENT:
        document = json.loads(members[DOCUMENT])
        holder, key = rng.choice(list(places(document)))
        holder[key] = rng.choice(ODD_VALUES)
        if rng.random() < 0.15:
            del holder[key]
        members[DOCUMENT] = json.dumps(document)
    else:
        np.save(buffer := io.BytesIO(), rng.choice(ODD_ARRAYS)(np.load(io.BytesIO(members[name]))))
        members[name] = buffer.getvalue()
    write_members(path, members)
    return False


def used(path):
    """What a person gets from the file, in a form that can be compared."""
    if path.suffix == ".plp":
        return {**vars(load_project(path)), "source": None}
    model = load_model(path)
    images = np.random.default_rng(0).random((3, *model.shape_))
    scores, distances = model.decision_function(images), detector_of(model).scores(images)
    assert np.isfinite([*scores.ravel(), *distances, detector_of(model).threshold()]).all()
    if aligner := model.framer.aligner:
        aligner.locate(np.random.default_rng(0).random((32, 32)))
    return model.predict(images).tolist(), scores.tolist(), pictures_inside(model)


def uses_network(model):
    return b'"dinov2"' in members_of(model)[DOCUMENT] or model.stem.startswith(PROBES)


def fuzz(folder, count, seed=0):
    """How many mutants were refused."""
    models = [each for each in sorted(SAMPLES.glob("*/*.plm")) if not uses_network(each)]
    projects = sorted(SAMPLES.glob("*/*.plp"))
    refused = 0
    for number in range(seed, seed + count):
        rng = random.Random(number)
        sample = rng.choice(models if number % 4 else projects)
        path = folder / f"mutant{sample.suffix}"
        is_raw = mutate(sample, path, rng)
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        tracemalloc.reset_peak()
        try:
            result = used(path)
            assert not is_raw or result == used(sample), "damage went unnoticed"
        except InputError as error:
            assert str(path) in str(error), (number, error)  # noqa: PT017
            assert "\n" not in str(error), (number, error)  # noqa: PT017
            refused += 1
        except Exception as error:
            raise AssertionError(f"mutant {number} of {sample.name}") from error
        assert tracemalloc.get_traced_memory()[1] < MEMORY, f"mutant {number} of {sample.name}"
    return refused


def cap_memory():
    """Beyond the measured cap, a hard one where the system has it keeps the machine safe."""
    tracemalloc.start()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


if __name__ == "__main__":
    cap_memory()
    print(fuzz(Path(sys.argv[1]), *map(int, sys.argv[2:])))
