"""Brighten dark pictures, whose detail the scan's 7 bits would lose."""

from math import log

import numpy as np

from ...isa import core
from .octaves import Octaves

DARK, WELL_LIT = 48, 96
"""A picture whose mean level is under the first is brought towards the second."""
DIMMEST_WHITE, STRONGEST_GAMMA = 12, 0.7


def brightened(octaves: Octaves) -> Octaves:
    """The same octaves, changed in place if dark. Highlights are kept, so a face on a dark stage survives."""
    pixels, levels = octaves
    coarse = min(max(int(levels[0, 1]).bit_length() // 2 - 5, 0), len(levels) - 1)  # about 1,000 pixels
    sample = pixels[levels[coarse, 0] : levels[coarse, 1]]
    mean = int(sample.sum()) / len(sample)
    if not 0 < mean < DARK:
        return octaves
    white = max(int(pixels[: levels[0, 1]].max()), DIMMEST_WHITE, mean + 1)
    gamma = min(max(log(WELL_LIT / 255) / log(mean / white), STRONGEST_GAMMA), 1)
    values = np.arange(256)
    colour_gain = 255 / white * gamma**0.5
    tables = [255 * (values / white) ** gamma, 128 + (values - 128) * colour_gain, values * colour_gain]
    core.map_octaves(pixels, levels, np.clip(tables, 0, 255).round().astype(np.uint8))
    return octaves
