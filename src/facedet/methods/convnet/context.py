"""Context: a doubtful face is more likely to be real among clear faces of its size, at its height.

A crop of a tiny or half-hidden face shows too little to decide on. But people stand and sit in rows, and
perspective gives the faces of one row the same size.
"""

from typing import NamedTuple

import numpy as np

from ...faces import Floats
from ...isa import core
from .columns import LOGIT

CLEAR_LOGIT = 1.5
"""A detection from this logit up supports others."""
ALONG_ROW = 30.0
ACROSS_ROW = 3.0
"""How far its support reaches, in face sizes."""
SIZE_GAP = 1 / 3
"""It gives none to a face whose size differs by this share of the two sizes' sum: one twice as large."""
HALF_SUPPORT = 0.7
"""The number of like neighbours that gives half the support of an endless crowd."""


class ContextWeights(NamedTuple):
    """What context adds to a detection's logit."""

    alone: float
    """With no like neighbour."""
    crowd: float
    """How much more in a dense crowd."""


NO_CONTEXT = ContextWeights(0.0, 0.0)


def crowding(detections: Floats) -> Floats:
    """From 0 for a detection with no like neighbour, towards 1 in a crowd. They are distinct, best first."""
    support = np.empty(len(detections), np.float32)
    clear = int(np.count_nonzero(detections[:, LOGIT] >= CLEAR_LOGIT))
    core.fill_support(detections, clear, ALONG_ROW, ACROSS_ROW, SIZE_GAP, support)
    return support / (support + HALF_SUPPORT)


def in_context(detections: Floats, weights: ContextWeights) -> Floats:
    """Distinct detections, best first, with their context added to their logits, and again best first."""
    logits = detections[:, LOGIT] + (weights.alone + weights.crowd * crowding(detections))
    order = (-logits).argsort(kind="stable")
    rescored = detections.take(order, axis=0)
    rescored[:, LOGIT] = logits.take(order)
    return rescored
