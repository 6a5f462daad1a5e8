import subprocess
import sys
from pathlib import Path

MUTANTS = 200


def test_each_mutated_file_loads_or_is_refused_clearly(tmp_path):
    command = [sys.executable, "-m", "tests.core.storage.fuzz", tmp_path, str(MUTANTS)]
    run = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert MUTANTS / 2 < int(run.stdout) < MUTANTS
    assert {path.stem for path in tmp_path.iterdir()} == {"mutant"}
