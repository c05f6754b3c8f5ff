"""Apply a window classifier at every position and scale of a picture."""

from collections.abc import Callable, Iterator
from math import ceil, floor, hypot
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .detector import Search
from .faces import Floats
from .hits import Hits, turn
from .merging import DISTANCE
from .parallel import map_tasks
from .pyramid import STEP, Level, levels, warp
from .screen import Screen
from .windows import Frame, Positions, lattice

Classifier = Callable[[Level, Positions], Floats]
"""The margins of the windows at some positions of a level: N, or classifiers x N. Above 0 is a face."""

TILE = 240
"""Positions along each side of one task."""

BATCH = 16384
"""The most windows that a classifier is given at once."""

ROLLS = range(-160, 181, 20)
"""The angles that `any_angle` tries. A classifier is trained on faces up to 10 degrees from upright."""


class _Tile(NamedTuple):
    roll: int
    level: int
    top: int
    left: int
    side: int


def _tiles(level: Level, index: int, roll: int, frame: Frame, stride: int) -> Iterator[_Tile]:
    """Squares that cover the level's positions, on axes turned by `roll`."""
    height, width = level.shape
    side = min(TILE, 2 * min(level.shape)) if roll else TILE  # turned, a thin picture fills little of a tile
    side += -side % stride
    if roll == 0:
        corners = lattice(range(0, width - frame.width + 1, side), range(0, height - frame.height + 1, side))
    else:
        outline = turn(np.array([[0, 0], [width, 0], [0, height], [width, height]]), -roll)
        spans = zip(outline.min(axis=0), outline.max(axis=0) - min(frame[:2]), strict=True)
        corners = lattice(*(range(floor(low), ceil(high) + 1, side) for low, high in spans))
        centres = turn(corners + (np.array(frame[:2]) + side) / 2, roll)
        corners = corners[_within(centres, level, -hypot(side, side) / 2)]
    return (_Tile(roll, index, top, left, side) for left, top in corners.tolist())


def _within(points: NDArray[np.float64], level: Level, border: float) -> NDArray[np.bool_]:
    return ((points > border - 1e-6) & (points < np.array(level.shape[::-1]) - border + 1e-6)).all(axis=1)


class Scanner(NamedTuple):
    """A classifier, the windows that it takes, and the positions at which it is asked."""

    classify: Classifier
    frame: Frame
    stride: int = 1
    screen: Screen | None = None

    def scan(self, grey: Level, search: Search) -> Hits:
        """The accepted windows, of the levels and angles that `search` needs. Its threshold plays no part."""
        pyramid = levels(grey, self.frame.width, self.frame.height)
        rolls = ROLLS if search.any_angle else [0]
        narrowest, widest = self.frame.box[2], self.frame.box[3 if search.any_angle else 2]
        reach = STEP ** (DISTANCE + 1)  # the votes of a face that is just within the limits
        tiles: list[_Tile] = []
        windows = 0
        for index, level in enumerate(pyramid):
            if widest * STEP**index * reach >= search.min_size and (
                narrowest * STEP**index / reach <= search.max_size
            ):
                rows, columns = (np.array(level.shape) - self.frame[1::-1]) // self.stride + 1
                windows += int(rows) * int(columns) * len(rolls)
                tiles += (t for roll in rolls for t in _tiles(level, index, roll, self.frame, self.stride))
        parts = map_tasks(lambda tile: self._scan_tile(pyramid[tile.level], tile), tiles, search.threads)
        nothing = self.classify(np.zeros(self.frame[1::-1], np.uint8), np.zeros((1, 2), np.int32))[..., :0]
        found = [batch for part in parts for batch in part]
        cells = np.concatenate([np.empty((0, 4), np.int64), *(cells for cells, _ in found)])
        margins = np.concatenate([nothing, *(margins for _, margins in found)], axis=-1)
        order = np.lexsort(cells.T[::-1])
        return Hits(self.frame, (grey.shape[1], grey.shape[0]), cells[order], margins[..., order], windows)

    def _positions(self, level: Level, left: int, top: int, side: int) -> Positions:
        columns = range(left, min(left + side, level.shape[1] - self.frame.width + 1), self.stride)
        rows = range(top, min(top + side, level.shape[0] - self.frame.height + 1), self.stride)
        return self.screen.select(level, columns, rows, self.frame) if self.screen else lattice(columns, rows)

    def _turned(self, level: Level, tile: _Tile) -> tuple[Level, Positions, NDArray[np.int64]]:
        """The part of the tile that shows the level, made upright; its positions; and its corner."""
        height, width = level.shape
        outline = turn(np.array([[0, 0], [width, 0], [0, height], [width, height]]), -tile.roll)
        corner, size = np.array([tile.left, tile.top]), np.array(self.frame[:2])
        extent = np.minimum(
            tile.side - 1 + size, np.ceil(outline.max(axis=0)) - corner + size.max() - size.min()
        )
        mapping = turn(np.vstack([np.eye(2), corner]), tile.roll).T
        upright = warp(level, mapping, *np.maximum(extent, size).astype(int))[0]
        positions = self._positions(upright, 0, 0, tile.side)
        inside = _within(turn(positions + corner + size / 2, tile.roll), level, size.min() / 2)
        return upright, positions[inside], corner

    def _scan_tile(self, level: Level, tile: _Tile) -> list[tuple[NDArray[np.int64], Floats]]:
        if tile.roll:
            level, positions, corner = self._turned(level, tile)
        else:
            positions, corner = self._positions(level, tile.left, tile.top, tile.side), np.zeros(2, np.int64)
        found = []
        for first in range(0, len(positions), BATCH):
            margins = self.classify(level, positions[first : first + BATCH])
            hit = np.flatnonzero((np.atleast_2d(margins) > 0).any(axis=0))
            if len(hit):
                cells = np.empty((len(hit), 4), np.int64)
                cells[:, :2], cells[:, :1:-1] = tile[:2], positions[first + hit] + corner
                found.append((cells, margins[..., hit]))
        return found
