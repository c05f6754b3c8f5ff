"""Stage two: the checking network looks at each proposal, refines its box and places the landmarks."""

import numpy as np

from ...faces import Floats
from ...isa import core
from ...parallel import map_tasks
from .layers import CHECK_CELLS, VIEW_MARGIN, VIEW_SCALE
from .network import HEAD_UNIT, STRIPS, Network
from .octaves import CELL, CELL_BYTES, Octaves

VIEW = CELL * CHECK_CELLS
"""A view's side in its own pixels."""
UNIT = VIEW / 4
"""The network's unit of length, in a view's pixels."""
TASK_VIEWS = 50 * STRIPS


def view_steps(sizes: Floats, pixel: Floats | float = 1.0) -> Floats:
    """The picture's pixels to one of the view's, for faces of these sizes. Training enlarges `pixel`."""
    return sizes * (VIEW_SCALE / VIEW) + pixel * (VIEW_MARGIN / VIEW)


def check(network: Network, octaves: Octaves, proposals: Floats, threads: int = 1) -> Floats:
    """A row for each proposal: centre, width, height, logit, then five points."""
    views = np.zeros((len(proposals), 7), np.float32)
    steps = view_steps(np.sqrt(proposals[:, 2:3] * proposals[:, 3:4]))
    views[:, :2], views[:, 2::3], views[:, 6:] = proposals[:, :2], steps, steps
    share = min(TASK_VIEWS, STRIPS * max(-(-len(views) // (STRIPS * threads)), 1))

    def look(first: int) -> Floats:
        some = views[first : first + share]
        cells = np.empty((len(some), CHECK_CELLS, CHECK_CELLS, CELL_BYTES), np.uint8)
        core.sample_cells(octaves.pixels, octaves.levels[None], some, cells)
        core.normalise_cells(cells)
        return network(cells)[:, 0, 0].astype(np.float32)

    outputs = np.concatenate(map_tasks(look, range(0, len(views) or 1, share), threads)) * np.float32(
        HEAD_UNIT
    )
    found = outputs[:, [1, 2, 3, 4, 0, *range(5, 15)]]
    steps *= UNIT
    found[:, :2] = found[:, :2] * steps + proposals[:, :2]
    found[:, 2:4] = np.exp(found[:, 2:4].clip(-2, 2)) * steps
    found[:, 5:] = found[:, 5:] * steps + np.tile(proposals[:, :2], 5)
    return np.ascontiguousarray(found)
