"""Geometry of boxes, each a row of x, y, width and height."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def intersections(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """The area that each box of `a` (rows) shares with each box of `b` (columns)."""
    low = np.maximum(a[:, None, :2], b[None, :, :2])
    high = np.minimum(a[:, None, :2] + a[:, None, 2:4], b[None, :, :2] + b[None, :, 2:4])
    sides = np.maximum(high - low, 0)
    return sides[..., 0] * sides[..., 1]


def overlaps(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """Intersection over union of each box of `a` (rows) with each box of `b` (columns)."""
    shared = intersections(a, b)
    return shared / np.maximum((a[:, 2] * a[:, 3])[:, None] + b[:, 2] * b[:, 3] - shared, 1e-9)
