"""Stage two: the checking network looks at each proposal, refines its box and places the landmarks."""

import numpy as np

from ...faces import Floats
from ...isa import core
from ...parallel import map_tasks
from .layers import CHECK_CELLS, VIEW_MARGIN, VIEW_SCALE
from .network import STRIPS, Network
from .octaves import CELL, CELL_BYTES, Octaves

VIEW = CELL * CHECK_CELLS
"""A view's side in its own pixels."""
UNIT = VIEW / 4
"""The network's unit of length, in a view's pixels."""
TASK_VIEWS = 50 * STRIPS


def check(
    network: Network,
    arbiter: Floats,
    octaves: Octaves,
    boxes: Floats,
    logits: Floats,
    turned: bool,
    threads: int,
) -> tuple[Floats, Floats]:
    """Look at each box, given the scan's logit for it. If `turned`, the boxes are verdicts, seen upright.

    Returns:
        The verdicts: centre, width, height, the arbiter's logit, roll and five points.
        The evidence that the arbiter weighed.
    """
    count = len(boxes)
    views, verdicts, evidence = (np.empty((count, columns), np.float32) for columns in (7, 16, 5))
    core.aim_views(boxes, VIEW_SCALE / VIEW, VIEW_MARGIN / VIEW, turned, views)
    share = min(TASK_VIEWS, max(-(-count // threads), STRIPS))

    def look(first: int) -> None:
        part = slice(first, first + share)
        cells = np.empty((len(views[part]), CHECK_CELLS, CHECK_CELLS, CELL_BYTES), np.uint8)
        core.sample_cells(octaves.pixels, octaves.levels[None], views[part], cells)
        core.normalise_cells(cells)
        outputs = network(cells)[:, 0, 0]
        core.read_verdicts(outputs, views[part], UNIT, logits[part], arbiter, evidence[part], verdicts[part])

    map_tasks(look, range(0, count, share), threads)
    return verdicts, evidence
