"""The eight ways in which cameras store a picture, by their EXIF numbers."""

from typing import Any

from numpy.typing import NDArray

STEPS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
"""To stand a picture upright: whether to swap its axes, and then the steps through its rows and columns."""


def upright(stored: NDArray[Any], orientation: int) -> NDArray[Any]:
    """A view of the stored pixels as they are meant to be seen."""
    swap, down, across = STEPS[orientation]
    return (stored.swapaxes(0, 1) if swap else stored)[::down, ::across]
