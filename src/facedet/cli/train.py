"""`facedet train`."""

import argparse
import errno
import os
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from ..methods import load_model
from ..training import options
from .common import add_class_argument, say

if TYPE_CHECKING:
    from ..labels import Photo


def _add_effort(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--effort", type=float, default=1.0, help="multiplies the amount of training (default: 1)"
    )


def _add_screen(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--screen",
        choices=options.SCREEN_SOURCES,
        default=options.SCREEN_SOURCES[0],
        help="the network that skips most windows: train one (default), use the shipped one, or use none",
    )


def _add_clusters(parser: argparse.ArgumentParser) -> None:
    each = "give one value, or one each for the picture, histogram and texture features"
    parser.add_argument(
        "--clusters",
        type=int,
        nargs="+",
        default=options.DUTA_JAIN_CLUSTERS,
        metavar="N",
        help=f"the number of clusters; {each} (default: %(default)s)",
    )
    parser.add_argument(
        "--rule",
        choices=options.RADIUS_RULES,
        default=options.RADIUS_RULES[0],
        help="how to set a cluster's radius: to hold a share of its members (default), "
        "or as a fraction of the largest distance of a member",
    )
    parser.add_argument(
        "--fraction",
        type=float,
        nargs="+",
        metavar="P",
        help=f"that share (default: {options.RADIUS_SHARES}) "
        f"or fraction (default: {options.RADIUS_OF_LARGEST}); {each}",
    )


def _add_convnet(parser: argparse.ArgumentParser) -> None:
    from ..training.convnet_designs import DESIGNS

    parser.add_argument(
        "--start-from",
        metavar="MODEL",
        help="fine-tune convnet, convnet-large or a model file; with --design, use it as initial weights",
    )
    parser.add_argument(
        "--design",
        choices=DESIGNS,
        help="train a whole model with the layers of convnet (default) or of convnet-large (large)",
    )
    parser.add_argument(
        "--stages-from",
        metavar="MODEL",
        help="reuse this model's refinement stages, and train only the networks that it lacks",
    )
    training, tuning = options.TRAINING_STEPS, options.FINE_TUNING_STEPS
    parser.add_argument(
        "--scan-steps",
        type=int,
        metavar="N",
        help=f"batches for the proposal network (default: {training.scan}, or {tuning.scan} to fine-tune)",
    )
    parser.add_argument(
        "--check-steps",
        type=int,
        metavar="N",
        help=f"batches for each refinement stage (default: {training.check}, or {tuning.check} to fine-tune)",
    )
    parser.add_argument(
        "--device", choices=options.DEVICES, default="cpu", help="cuda trains on an NVIDIA GPU (default: cpu)"
    )
    parser.add_argument(
        "--batch-multiple",
        type=int,
        default=1,
        metavar="N",
        help="make each batch N times as large; a GPU needs 8 or more to be busy (default: 1)",
    )
    parser.add_argument(
        "--work-folder",
        default=options.WORK_FOLDER,
        metavar="DIR",
        help="holds decoded photos, and checkpoints from which a rerun resumes (default: %(default)s)",
    )


TRAINERS = {
    "convnet": ("convnet", [_add_convnet]),
    "rowley": ("rowley", [_add_effort]),
    "sung-poggio": ("sung_poggio", [_add_effort, _add_screen]),
    "duta-jain": ("duta_jain", [_add_clusters, _add_screen]),
}
"""Each method's module in `facedet.training`, and what adds the options of that module's `train`."""


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "train",
        help="train or fine-tune a detector on labelled photos",
        description="Train a detector. `facedet train METHOD --help` lists the method's options.",
    )
    parser.add_argument("method", choices=TRAINERS, metavar="METHOD", help=", ".join(TRAINERS))
    parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="CORPUS -o MODEL [options]")
    parser.set_defaults(run=run)


def _parser(method: str) -> argparse.ArgumentParser:
    """The options that every method has."""
    parser = argparse.ArgumentParser(prog=f"facedet train {method}")
    parser.add_argument("corpus", metavar="CORPUS", help="a labels file, or a folder of labelled photos")
    add_class_argument(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the .npz file to write"
    )
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress bars")
    return parser


def _check_output(path: Path) -> None:
    """Fail before training, not after it. Only a model is ever replaced."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and path.stat().st_size:
        try:
            load_model(path)
        except ValueError as error:
            raise ValueError(f"will not replace {error}") from None
    path.parent.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=path.parent).close()


def _training_photos(corpus: str, face_classes: list[str] | None) -> "list[Photo]":
    """The labelled photos. An exported set's val and test splits are left for `facedet evaluate`."""
    from ..labels import read_corpus

    photos = read_corpus(corpus, face_classes)
    training = [photo for photo in photos if photo.split not in ("val", "test")]
    if 0 < len(training) < len(photos):
        say(f"Leaving out the val and test splits: {len(photos) - len(training):,} of {len(photos):,} photos")
    return training or photos


def run(args: argparse.Namespace) -> int:
    module, option_groups = TRAINERS[args.method]
    parser = _parser(args.method)
    for add_options in option_groups:
        add_options(parser)
    settings = vars(parser.parse_args(args.arguments))
    corpus, output, seed, quiet = (settings.pop(name) for name in ("corpus", "output", "seed", "quiet"))
    if seed < 0:
        parser.error("the seed cannot be negative")
    trainer = import_module(f"..training.{module}", __package__)
    _check_output(output)
    photos = _training_photos(corpus, settings.pop("face_classes"))
    trainer.train(photos, seed, not quiet, **settings).save(output)
    return 0
