"""The one option that scales a bootstrapped method's training."""

from argparse import ArgumentParser


def check_effort(effort: float) -> None:
    """Raise ValueError if it is out of range."""
    if not 0 < effort <= 100:
        raise ValueError(f"effort must be above 0 and at most 100, not {effort}")


def add_effort_argument(parser: ArgumentParser) -> None:
    """The `--effort` option."""
    parser.add_argument("--effort", type=float, default=1.0, help="scales the time spent (default: 1)")
