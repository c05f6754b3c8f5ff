"""`facedet detect`."""

from typing import Any


def add_parser(commands: Any) -> None:
    """Add the command."""
