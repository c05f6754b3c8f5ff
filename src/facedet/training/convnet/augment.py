"""Random changes of geometry and tone, and the labels as they appear afterwards."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...faces import Floats

Array = NDArray[Any]
OUTSIDE = 17 * [128] + 3 * [0]
"""A cell beyond the edge of its picture."""


class Chooser:
    """Draws positions in proportion to their weights."""

    def __init__(self, weights: Array) -> None:
        self.totals = np.cumsum(weights, dtype=float)

    def __call__(self, random: np.random.Generator, count: int) -> NDArray[np.int64]:
        return np.searchsorted(self.totals, random.random(count) * self.totals[-1], side="right")


def sometimes(random: np.random.Generator, share: float, values: Array, otherwise: Any = 0) -> Array:
    """`values` in a random share of the places."""
    return np.where(random.random(len(values)) < share, values, otherwise)


def random_axes(random: np.random.Generator, steps: Array, tilted: float) -> Array:
    """N x 2 x 2: each view's step across and step down, at times tilted, stretched or mirrored."""
    count = len(steps)
    slight = sometimes(random, 0.4, random.normal(0, 6, count))
    angles = np.radians(sometimes(random, tilted, random.uniform(-50, 50, count), slight))
    stretch = np.exp(sometimes(random, 0.5, random.normal(0, 0.07, count)))
    across = (
        np.stack([np.cos(angles), np.sin(angles)], 1) * (stretch * random.choice([-1, 1], count))[:, None]
    )
    down = np.stack([-np.sin(angles), np.cos(angles)], 1) / stretch[:, None]
    return np.stack([across, down], 1) * steps[:, None, None]


def make_views(centres: Array, axes: Array, detail: Array) -> Floats:
    """Rows in the form that `sample_cells` takes."""
    return np.column_stack([centres, axes.reshape(-1, 4), detail]).astype(np.float32)


def seen_boxes(boxes: Array, centres: Array, inverses: Array) -> Array:
    """Each box's centre and sides within its view. A tilted face gets the bounds of its turned ellipse."""
    middles = np.einsum("ni,nij->nj", boxes[:, :2] + boxes[:, 2:] / 2 - centres, inverses)
    return np.hstack([middles, np.sqrt(np.einsum("ni,nij->nj", boxes[:, 2:] ** 2, inverses**2))])


@cache
def _noise() -> Floats:
    return np.random.default_rng(0).standard_normal(1 << 21, np.float32)


def retone(random: np.random.Generator, cells: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Change the tones of some of the views. The networks are small, and do worse if all are changed."""
    chosen = random.permutation(len(cells))[: len(cells) * 2 // 5]
    cells[chosen] = _retoned(random, cells[chosen])
    return cells


def _retoned(random: np.random.Generator, cells: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The cells under other exposure, contrast, noise and colour; some lose their colour altogether."""
    count = len(cells)
    gain = np.exp(sometimes(random, 0.07, random.uniform(-1.7, -0.5, count), random.normal(0, 0.15, count)))
    lift = sometimes(random, 0.5, random.normal(3, 10, count)) * gain.clip(0, 1)
    bend = sometimes(random, 0.5, random.uniform(-0.5, 0.7, count))
    noise = sometimes(random, 0.25, random.exponential(4, count)) * np.sqrt(gain)
    vivid = sometimes(random, 0.65, np.exp(random.normal(0, 0.3, count))) * gain
    cast = sometimes(random, 0.3, random.normal(0, 12, count)) * vivid
    each = (values.astype(np.float32)[:, None, None] for values in (gain, lift, bend, noise, vivid, cast))
    gain, lift, bend, noise, vivid, cast = each

    toned = cells.astype(np.float32)
    whole = toned.reshape(count, 1, -1)
    whole *= gain * (1 + bend) - gain * bend / 255 * whole
    start = random.integers(len(_noise()) - whole.size)
    whole += noise * _noise()[start : start + whole.size].reshape(whole.shape) + (lift + 0.5)
    toned[..., 16] = (cells[..., 16] - np.float32(128)) * vivid + (cast + 128.5)
    toned[..., 17] = np.abs(cells[..., 17] * vivid + random.permutation(cast) * vivid)
    toned[..., 18:] = 0
    return toned.clip(0, 255, out=toned).astype(np.uint8)


def occlude(random: np.random.Generator, cells: Array, donors: Array) -> Array:
    """Cover part of some views with a patch of a donor."""
    side = cells.shape[1]
    for index in np.flatnonzero(random.random(len(cells)) < 0.1):
        height, width = random.integers(side // 4, side // 2 + 1, 2)
        top, left = random.integers(side + 1 - np.array([height, width]))
        donor = donors[random.integers(len(donors))]
        cells[index, top : top + height, left : left + width] = donor[:height, :width]
    return cells


def truncate(random: np.random.Generator, cells: Array) -> Array:
    """Blank one side of some views, as the edge of a picture does."""
    side = cells.shape[1]
    for index in np.flatnonzero(random.random(len(cells)) < 0.04):
        turned = np.rot90(cells[index], int(random.integers(4)))
        turned[: random.integers(side // 4, side // 2 + 1)] = OUTSIDE
    return cells
