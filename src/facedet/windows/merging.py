"""Merging overlapping detections, as in section 2.2 of Rowley, Baluja and Kanade."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..boxes import intersections
from .hits import Detections, Doubles, Hits, turn
from .pyramid import STEP

DISTANCE = 2
"""How far a hit's vote reaches, in pixels of a level and in levels."""

OVERLAP = 0.3
"""The share of the smaller of two windows that they may have in common and both be faces."""


def neighbourhood_sums(hits: Hits, values: NDArray[Any], distance: int, rise: int) -> Doubles:
    """For each hit, the sum of the rows of `values` over the hits near it, `rise` levels above its own."""
    roll, level, y, x = hits.cells.T
    half = np.array([[hits.frame.height], [hits.frame.width]]) / 2
    y, x = np.floor((np.stack([y, x]) + half) / STEP**rise - half + 0.500001).astype(np.int64)

    def key(level: NDArray[Any], y: NDArray[Any], x: NDArray[Any]) -> NDArray[np.int64]:
        return (((roll << 8) + level << 23) + y << 23) + x

    # The cells are sorted, so each row of a neighbourhood is one run of them.
    keys = key(*hits.cells.T[1:])
    rows = key(level + rise, y + np.arange(-distance, distance + 1)[:, None], x)
    running = np.concatenate([np.zeros((1, values.shape[1])), np.cumsum(values, axis=0, dtype=float)])
    first, last = np.searchsorted(keys, rows - distance), np.searchsorted(keys, rows + distance, "right")
    return (running[last] - running[first]).sum(axis=0)


def collapse(hits: Hits, distance: int = DISTANCE) -> Detections:
    """Move each hit to the centroid of its neighbourhood, as strong as all the margins there."""
    values = np.column_stack([hits.centres(), hits.cells[:, 1], np.ones(len(hits.cells))])
    values *= np.maximum(hits.margins, 1e-3)[:, None]  # a running sum would lose anything much smaller
    rises = range(-DISTANCE, DISTANCE + 1)
    sums = np.sum([neighbourhood_sums(hits, values, distance, rise) for rise in rises], axis=0)
    means, rolls = sums[:, :3] / sums[:, 3:], hits.cells[:, 0].astype(float)
    return Detections(hits.frame, turn(means[:, :2], rolls), STEP ** means[:, 2], rolls, sums[:, 3])


def groups(
    boxes: NDArray[Any], belongs: Callable[[int, NDArray[np.intp]], NDArray[np.bool_]]
) -> Iterator[NDArray[np.intp]]:
    """Group boxes greedily: the first that is left takes, in order, the others for which `belongs` holds.

    `belongs(leader, others)` is asked only about boxes whose columns may overlap the leader's.
    """
    if not len(boxes):
        return
    left, width = boxes[:, 0] - float(boxes[:, 0].min()), boxes[:, 2].astype(float)
    widths, band = np.unique(4 ** np.ceil(np.log2(np.maximum(width, 1)) / 2), return_inverse=True)
    starts = np.arange(len(widths)) * (left.max() + 2 * widths[-1] + 1)
    order = np.argsort(starts[band] + left)  # by size, so that one large box does not widen every search
    keys = (starts[band] + left)[order]
    free = np.ones(len(boxes), bool)
    for leader in range(len(boxes)):
        if free[leader]:
            free[leader] = False
            runs = np.searchsorted(
                keys, [starts + left[leader] - widths, starts + left[leader] + width[leader]]
            )
            others = np.concatenate([order[first:last] for first, last in runs.T])
            others = others[free[others]]
            others = np.sort(others[belongs(leader, others)])
            free[others] = False
            yield np.concatenate([[leader], others])


def eliminate_overlaps(detections: Detections, overlap: float = OVERLAP) -> Detections:
    """Keep the strongest detection, drop those that overlap it, and so on. The result is strongest first."""
    ranked = detections.take(np.argsort(-detections.strengths, kind="stable"))
    windows = ranked.windows()
    areas = windows[:, 2] * windows[:, 3]

    def clashes(leader: int, others: NDArray[np.intp]) -> NDArray[np.bool_]:
        shared = intersections(windows[leader, None], windows[others])[0]
        return shared > overlap * np.minimum(areas[leader], areas[others])

    return ranked.take(np.array([group[0] for group in groups(windows, clashes)], np.intp))


def merge(hits: Hits, least: float = 0, distance: int = DISTANCE, overlap: float = OVERLAP) -> Detections:
    """Count and collapse, keep what is at least as strong as `least`, and eliminate overlaps."""
    collapsed = collapse(hits, distance)
    return eliminate_overlaps(collapsed.take(collapsed.strengths >= least), overlap)
