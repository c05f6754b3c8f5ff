"""The candidate network, which lets a scan skip hopeless windows."""

import numpy as np

from .pyramid import Level
from .retina import FRAME, SIDE, Network, Retina
from .windows import Frame, Positions, lattice

CELL = 4
"""The network looks at one window in each square of this many positions a side."""


class Screen:
    """A retinal network that responds to a face up to two pixels off the centre of its window.

    It serves any frame whose eyes are about 9 to 11 pixels apart.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.retina = Retina([network])

    def select(self, level: Level, columns: range, rows: range, frame: Frame) -> Positions:
        """The positions of `lattice(columns, rows)` at which a window of `frame` may hold a face."""
        if min(level.shape) < SIDE or not columns or not rows:
            return lattice(columns, rows)
        x, y = (
            np.arange(columns.start, columns.stop, columns.step),
            np.arange(rows.start, rows.stop, rows.step),
        )
        probes = lattice(range(x[0], x[-1] + 1, CELL), range(y[0], y[-1] + 1, CELL))
        probes += np.array([(frame.width - SIDE) // 2, round(frame.eye_row - FRAME.eye_row)]) + CELL // 2
        np.clip(probes, 0, [level.shape[1] - SIDE, level.shape[0] - SIDE], out=probes)
        passed = (self.retina.at(level, probes) > 0).reshape(-1, (x[-1] - x[0]) // CELL + 1)
        chosen = np.flatnonzero(passed.take((x - x[0]) // CELL, axis=1).take((y - y[0]) // CELL, axis=0))
        return np.column_stack([x[chosen % len(x)], y[chosen // len(x)]]).astype(np.int32)
