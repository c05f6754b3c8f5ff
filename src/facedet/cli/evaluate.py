"""`facedet evaluate`: score a method on test sets or on labelled photos."""

import argparse
from pathlib import Path
from typing import Any


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score a method on CMU/MIT, FDDB, WIDER or your own labelled photos",
        description="Score a method. A published one is also set beside its paper's figures on CMU/MIT.",
    )
    parser.add_argument(
        "sets", nargs="+", type=Path, metavar="SET", help="a set's folder, a folder of them, or a labels file"
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--method", default="convnet")
    choice.add_argument("--model", type=Path)
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--any-angle", action="store_true")
    parser.add_argument("--threads", type=int)
    parser.add_argument(
        "--curves", type=Path, metavar="FILE", help="draw the curves to a .png, .svg or .pdf file"
    )
    parser.add_argument(
        "--held-out", action="store_true", help="of labelled photos, only those that training keeps out"
    )
    parser.add_argument(
        "--no-papers",
        dest="papers",
        action="store_false",
        help="skip the papers' tables, which scan every window",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from ..evaluation.report import evaluate, find_sets
    from ..files import replacing
    from ..methods import load_model

    # Whatever can be refused is refused before the long work.
    if args.curves:
        from ..evaluation.plots import plot_curves

        if args.curves.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ValueError(f"{args.curves}: --curves takes a .png, .svg or .pdf file")
    places = dict.fromkeys(place for path in args.sets for _, place in find_sets(path))
    method = load_model(args.model) if args.model else args.method
    options = {"any_angle": args.any_angle, "threads": args.threads}

    reports = []
    for place in places:
        for report in evaluate(place, method, args.threshold, args.held_out, args.papers, True, **options):
            print(*report.tables, sep="\n\n", end="\n\n", flush=True)
            reports.append(report)
    if args.curves:
        with replacing(args.curves) as partial:
            plot_curves(reports).savefig(partial, format=args.curves.suffix[1:].lower(), dpi=120)
    return 0
