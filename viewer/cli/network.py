"""`patchlens network`: the pretrained network's weights, and the cache of its features."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from patchlens.core.features.network.cache import CACHE, cache_folder
from patchlens.core.features.network.weights import weights_folder
from patchlens.core.features.registry import network
from patchlens.viewer.cli.console import one_line, show


def add_arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--download", action="store_true", help=f"Download the weights of {network().checkpoint}."
    )
    source.add_argument(
        "--weights",
        type=Path,
        metavar="FOLDER",
        help="Check the model.safetensors in this folder, and keep a copy of it.",
    )
    parser.add_argument("--clear-cache", action="store_true", help="Delete all cached features.")


def run(arguments: Namespace) -> None:
    checkpoint = network().checkpoint
    if arguments.weights:
        checkpoint.install(arguments.weights)
    if arguments.download and not checkpoint.find():
        checkpoint.download()
    if arguments.clear_cache:
        CACHE.clear()
    if path := checkpoint.find():
        checkpoint.check(path)
    absent = f"not on this machine. Add --download, or put them in {weights_folder()}"
    used, bound = CACHE.disk_usage() / 1e6, CACHE.disk_bytes / 1e6
    lines = (
        f"Network: {checkpoint}",
        f"Weights: {path or absent}",
        f"Cached features: {used:,.0f} of {bound:,.0f} MB in {cache_folder()}",
    )
    show("\n".join(map(one_line, lines)))
