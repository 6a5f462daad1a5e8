"""Run by hand: `python -m tests.benchmarks DATA [NAME ...]`. See docs/benchmarks.md."""

import argparse
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

NAMES = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
HEADER = "| work | patchlens | peer | against | peer / ours | target |\n" + "| --- " * 6 + "|"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds sets/, folders/ and photos/")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    arguments = parser.parse_args()
    for name in arguments.names or NAMES:
        module = import_module(f"tests.benchmarks.bench_{name}")
        print(f"\n## {name}\n")
        with threadpool_limits(1):
            for place, row in enumerate(module.run(arguments.data)):
                if not place:
                    print(HEADER)
                peer = "" if row.peer is None else f"{row.peer:.4g} {row.unit}"
                ratio = f"{row.peer / row.ours:.2f}×" if row.peer and row.ours else ""
                cells = row.work, f"{row.ours:.4g} {row.unit}", peer, row.against, ratio, row.target
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
