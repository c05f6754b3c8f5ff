"""The `facedet` command."""

import argparse
import os
import sys
from collections.abc import Sequence

from . import blur, crop, detect, evaluate, train
from .common import describe, say

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    parser = argparse.ArgumentParser(prog="facedet", description="Find, crop and blur faces.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (detect, crop, blur, train, evaluate):
        command.add_parser(commands)
    args = parser.parse_args(argv)
    try:
        return args.run(args)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OSError, ValueError, ImportError, MemoryError) as error:
        say(f"facedet: {describe(error)}")
        return 1
    except KeyboardInterrupt:
        say("facedet: interrupted")
        return INTERRUPTED
