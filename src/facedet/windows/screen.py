"""The candidate network, which lets a scan skip hopeless windows."""

import numpy as np

from .frames import Frame, Positions, lattice
from .lighting import Lighting
from .pyramid import Level
from .retina import FRAME, SIDE, Network, Retina, preprocess

CELL = 4
"""The network looks at one window in each square of this many positions a side."""

quick_preprocess = Lighting(preprocess.mask & (np.add.outer(2 * np.arange(SIDE), np.arange(SIDE)) % 4 == 0))
"""The candidate network's histogram, the costliest step, counts only every fourth pixel."""


class Screen:
    """A retinal network that responds to a face up to two pixels off the centre of its window.

    It serves any frame whose eyes are about 9 to 11 pixels apart.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.retina = Retina([network], quick_preprocess)

    def select(self, level: Level, columns: range, rows: range, frame: Frame) -> Positions:
        """The positions of `lattice(columns, rows)` at which a window of `frame` may hold a face."""
        if min(level.shape) < SIDE or not columns or not rows:
            return lattice(columns, rows)
        x, y = (np.arange(span.start, span.stop, span.step, dtype=np.int32) for span in (columns, rows))
        left, top = (frame.width - SIDE + CELL) // 2, round(frame.eye_row - FRAME.eye_row) + CELL // 2
        across, down = np.arange(x[0], x[-1] + 1, CELL) + left, np.arange(y[0], y[-1] + 1, CELL) + top
        probes = np.empty((len(down), len(across), 2), np.int32)
        probes[..., 0] = np.minimum(np.maximum(across, 0), level.shape[1] - SIDE)
        probes[..., 1] = np.minimum(np.maximum(down, 0), level.shape[0] - SIDE)[:, None]
        passed = (self.retina.at(level, probes) > 0).reshape(probes.shape[:2])
        chosen = np.flatnonzero(passed.take((x - x[0]) // CELL, axis=1).take((y - y[0]) // CELL, axis=0))
        row, column = np.divmod(chosen, len(x))
        return np.column_stack([x[column], y[row]])
