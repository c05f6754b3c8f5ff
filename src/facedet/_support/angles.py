"""Angles in degrees."""

from typing import Any

from numpy.typing import NDArray


def wrapped(degrees: NDArray[Any]) -> NDArray[Any]:
    """The same directions, from -180 up to 180."""
    return (degrees + 180) % 360 - 180
