"""The preprocessing of Sung and Poggio, which Rowley, Baluja and Kanade share (their section 2.1)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..faces import Floats
from ..isa import core
from .frames import Positions, checked_positions, checked_windows, stacked
from .pyramid import Level

MAX_PIXELS = 1024


class Lighting:
    """Lighting correction, then histogram equalisation, for windows of the shape of `mask`.

    The plane that best fits the masked pixels, with coefficients in 64ths of a grey level, is taken
    from every pixel, leaving whole levels from -128 to 127. Each then becomes its mid-rank among the
    masked pixels, from -1 to 1; a flat window becomes zeros.

    Args:
        mask: Height x width, true for the pixels that the plane and the histogram are taken from.
        plane: False to equalise only.

    Example:
        inputs = Lighting(np.ones((20, 20), bool))(windows)
    """

    def __init__(self, mask: ArrayLike, plane: bool = True) -> None:
        self.mask: NDArray[np.bool_] = np.array(mask, bool)
        if self.mask.ndim != 2 or self.mask.size > MAX_PIXELS or not self.mask.any():
            raise ValueError(f"a mask must have two axes, at most {MAX_PIXELS} pixels and one that is true")
        height, width = self.mask.shape
        rows, columns = np.indices((height, width)).reshape(2, -1)
        basis = np.stack([2 * columns - (width - 1), 2 * rows - (height - 1), np.ones_like(rows)])
        masked = basis * self.mask.ravel()
        ramps = np.zeros((5, -(-self.mask.size // 16) * 16), np.int16)
        ramps[:, : self.mask.size] = np.concatenate([masked, basis[:2]])
        fit = np.zeros((3, 4))
        if plane:
            fit[:, :3] = 64 * np.linalg.pinv(masked @ basis.T)
            fit[:, 3] = 1e-7  # so that an exact half rounds up, whatever the last bit of the inverse
            fit[2, 3] += 32 - 128 * 64
        pixels = np.flatnonzero(self.mask).astype(np.int32)
        scattered = pixels[np.argsort(pixels * 0.618 % 1)]  # neighbours share bins, and would wait on them
        self.tables = (width, height, ramps, fit, scattered)

    def at(self, level: Level, positions: Positions) -> Floats:
        """N x height x width: the preprocessed windows at `positions` of `level`."""
        height, width = self.mask.shape
        positions = checked_positions(level, positions, width, height)
        out = np.empty((len(positions), height * width), np.float32)
        core.light_windows(level, positions, self.tables, out)
        return out.reshape(-1, height, width)

    def __call__(self, windows: ArrayLike) -> Floats:
        """N x height x width: `windows`, of grey levels from 0 to 255, preprocessed."""
        return self.at(*stacked(checked_windows(windows, *self.mask.shape[::-1])))
