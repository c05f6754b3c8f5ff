"""The windows that a scan accepted, and the detections that they become."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..faces import Faces, Floats
from .frames import Frame
from .pyramid import STEP

Doubles = NDArray[np.float64]


def turn(points: NDArray[Any], roll: float | NDArray[Any]) -> Doubles:
    """Rows of x and y, turned about the origin by `roll` degrees, counter-clockwise as seen."""
    cos, sin = np.cos(np.radians(roll)), np.sin(np.radians(roll))
    x, y = points[..., 0], points[..., 1]
    return np.stack([cos * x + sin * y, cos * y - sin * x], axis=-1)


class Detections(NamedTuple):
    """Windows at any position and scale, in the picture's coordinates."""

    frame: Frame
    centres: Doubles
    scales: Doubles
    rolls: Doubles
    strengths: Doubles

    def take(self, index: NDArray[Any]) -> "Detections":
        """Those that a mask or an array of positions picks."""
        return Detections(self.frame, *(array[index] for array in self[1:]))

    def windows(self) -> Doubles:
        """N x 4: the windows themselves, without their roll."""
        sides = self.scales[:, None] * [self.frame.width, self.frame.height]
        return np.hstack([self.centres - sides / 2, sides])

    def boxes(self) -> Doubles:
        """N x 4: upright boxes around the whole faces, taken as ellipses."""
        box = self.frame.box
        offset = box[:2] + box[2:] / 2 - [self.frame.width / 2, self.frame.height / 2]
        centres = self.centres + turn(offset, self.rolls) * self.scales[:, None]
        sides = np.hypot(*(turn(axis, self.rolls) for axis in np.diag(box[2:]))) * self.scales[:, None]
        return np.hstack([centres - sides / 2, sides])

    def faces(self, size: tuple[int, int], midpoint: float) -> Faces:
        """As faces, best first. A strength of `midpoint` scores 0.5."""
        best = self.take(np.argsort(-self.strengths, kind="stable"))
        return Faces(size, best.boxes(), best.strengths / (best.strengths + midpoint), None, best.rolls)


class Hits(NamedTuple):
    """The paper's pyramid of detections: every window that some classifier accepted."""

    frame: Frame
    size: tuple[int, int]
    """The picture's width and height."""
    cells: NDArray[np.int64]
    """N x 4, sorted: roll in degrees, level, and y and x of the corner on axes turned by that roll."""
    margins: Floats
    """N, or classifiers x N. Above 0 is a face."""
    windows: int
    """The number of windows on the grid, whether or not the scan skipped them."""

    def accepted(self, margins: NDArray[Any]) -> "Hits":
        """The hits where `margins`, one for each, is above 0, with those margins."""
        return self._replace(cells=self.cells[margins > 0], margins=margins[margins > 0])

    def centres(self) -> Doubles:
        """N x 2: the windows' centres, in pixels of the picture but on the turned axes."""
        corners = self.cells[:, :1:-1]
        return (corners + np.array([self.frame.width, self.frame.height]) / 2) * STEP ** self.cells[:, 1:2]

    def unmerged(self) -> Detections:
        """One detection a window, as strong as its highest margin."""
        rolls = self.cells[:, 0].astype(float)
        strengths = np.atleast_2d(self.margins).max(axis=0).astype(float)
        scales = np.power(STEP, self.cells[:, 1])
        return Detections(self.frame, turn(self.centres(), rolls), scales, rolls, strengths)

    def boxes(self) -> Doubles:
        """N x 4: each window, widened to a face box."""
        return self.unmerged().boxes()
