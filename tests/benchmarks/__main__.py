"""Run by hand: `python -m tests.benchmarks DATA [NAME ...]`. See docs/benchmarks.md.

DATA is a folder of public data that is not part of patchlens. `sets/` holds an `.npz` file for each
set, with `images`, `labels`, `groups` and `split`. `folders/` holds samples of `bioid`, `orl`,
`gtsrb` and `daimler` as picture files, and `photos/bioid` whole frames with their `.eye` files.
`growth`, `tasks` and `wide` generate their own pictures.

These aligned sets shaped the defaults: the BioID Face Database (its subjects and sittings are
model-labelled), the Olivetti Research Laboratory's faces (Samaria and Harter, 1994), the German
Traffic Sign Recognition Benchmark (Stallkamp et al., 2011), INRIA Person (Dalal and Triggs, 2005)
and the Daimler pedestrian benchmark (Munder and Gavrila, 2006).

So did these unaligned ones: CIFAR-10 (Krizhevsky, 2009), the NEU surface defect database, white
blood cells (Zheng et al., 2018), ELPV (Buerhop-Lutz, Deitsch et al.), DeepPCB (Tang et al.) and
magnetic tile defects (Huang et al.).

Held back were ants and bees from ImageNet, BCCD's boxes, and samples of three sets on GitHub:
priya-dwivedi's parking spaces, four classes of brain MRI in Shyam-daniel's testing12, and
frobertpixto's hand-drawn shapes. All are unaligned, with sides of 48 to 224 pixels.

`labelling` takes every set in `sets/`. Its figures are from NEU, INRIA, Daimler, notMNIST (Bulatov)
and three sets on GitHub: ardamavi's sign language digits, EdjeElectronics's playing cards and
MahmudulAlam's blood count.

`defects/` holds a source in MVTec's layout for each set. Its figures are from 50 good and 50
defective pictures each of MVTec AD's bottle (Bergmann et al., 2019), DeepPCB's board 13000, the
ball screws of BSData, AITEX's fabric, and brain scans with and without a tumour. These sets
shaped the method: KolektorSDD (Tabernik et al.), the magnetic tiles, MVTec's transistor, ELPV's two
kinds of cell, DeepPCB's board 00041, GFDD's insulators, MTOC's lenses, MathWorks's pillQC, and the
aliens and cookies of Amazon Lookout for Vision.
"""

import argparse
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

NAMES = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
HEADER = "| work | patchlens | peer | against | peer / ours | target |\n" + "| --- " * 6 + "|"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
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
