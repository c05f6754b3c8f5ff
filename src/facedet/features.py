"""The preprocessing and features of the published methods, as functions of arrays of windows.

Each takes N x height x width pixels and returns one row, or one window, for each, so it can be a step of a
scikit-learn Pipeline (wrap it in a FunctionTransformer). None is specific to faces.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .faces import Floats
from .isa import core
from .windows.frames import Windows, checked_windows
from .windows.lighting import MAX_PIXELS, Lighting

LEVELS = 32
"""The grey levels that Duta and Jain equalise a window to."""

TRANSLATIONS: NDArray[np.int32] = np.array(
    [(dx, dy) for dy in (0, 1, 2, 4) for dx in range(-3, 4) if dy or dx > 0]
    + [(dx, dy) for dy in (3, 6, 8) for dx in (-1, 0, 1)]
    + [(4, 0), (6, 0), (9, 0), (0, 5), (0, 10), (0, 13), (0, 18)],
    np.int32,
)
"""40 translations (dx, dy) of up to 18 pixels. Most are short: those tell faces from scenery best."""
TRANSLATIONS.flags.writeable = False


def _checked(windows: ArrayLike, levels: int = 256) -> Windows:
    array = np.asarray(windows)
    if array.ndim != 3 or not 0 < array.shape[1] * array.shape[2] <= MAX_PIXELS:
        raise ValueError(
            f"windows must be N x height x width, of 1 to {MAX_PIXELS} pixels each, not {array.shape}"
        )
    array = np.ascontiguousarray(checked_windows(array, array.shape[2], array.shape[1]))
    if levels < 256 and array.max(initial=0) >= levels:
        raise ValueError(f"windows must hold levels from 0 to {levels - 1}: call equalise first")
    return array


def _check_grid(windows: Windows, rows: int, columns: int) -> None:
    height, width = windows.shape[1:]
    if height % rows or width % columns:
        raise ValueError(f"a window {height} high and {width} wide does not divide into {rows} x {columns}")


@lru_cache(maxsize=16)
def equaliser(height: int, width: int) -> Lighting:
    """Histogram equalisation of whole windows of that size, with no lighting correction."""
    return Lighting(np.ones((height, width), bool), plane=False)


def to_levels(ranks: Floats) -> Windows:
    """Mid-ranks from -1 to 1, as `Lighting` gives them, as levels from 0 to 31."""
    out = np.empty(ranks.shape, np.uint8)
    core.rank_levels(np.ascontiguousarray(ranks, np.float32).reshape(-1), out.reshape(-1))
    return out


def correct_lighting(windows: ArrayLike, mask: ArrayLike | None = None) -> Floats:
    """Subtract the best-fitting plane, then equalise to -1..1, as Sung-Poggio and Rowley do.

    Args:
        windows: N x height x width grey levels from 0 to 255.
        mask: Height x width, true for the pixels to fit, rank against and return. None is all.

    Returns:
        N rows of the masked pixels.
    """
    windows = _checked(windows)
    lighting = Lighting(np.ones(windows.shape[1:], bool) if mask is None else mask)
    return lighting(windows).reshape(-1, lighting.mask.size).compress(lighting.mask.ravel(), axis=1)


def equalise(windows: ArrayLike) -> Windows:
    """Equalise each window's histogram to 32 levels: the start of all three of Duta and Jain's feature sets.

    A pixel's level is its mid-rank within the window. A flat window becomes 16 throughout.
    """
    windows = _checked(windows)
    return to_levels(equaliser(*windows.shape[1:])(windows))


def subsampled_picture(windows: ArrayLike) -> Floats:
    """Duta and Jain's first feature set: N x 48 means of equalised windows' cells, 8 high by 6 wide."""
    windows = _checked(windows)
    _check_grid(windows, 8, 6)
    out = np.empty((len(windows), 48), np.float32)
    core.cell_means(windows, out)
    return out


def region_histograms(windows: ArrayLike) -> Floats:
    """Their second: N x 96, the 8-bin histograms of equalised windows' 12 regions, 4 high by 3 wide.

    Each histogram sums to 1.
    """
    windows = _checked(windows, LEVELS)
    _check_grid(windows, 4, 3)
    out = np.empty((len(windows), 96), np.float32)
    core.region_histograms(windows, out)
    return out


def texture_correlations(windows: ArrayLike, translations: ArrayLike = TRANSLATIONS) -> Floats:
    """Their third: Gagalowicz's c_delta (equation 1), one column for each translation (dx, dy).

    It is the correlation coefficient of a window with its translated self, over their overlap, and 0 where
    either side is flat.
    """
    windows = _checked(windows)
    count, height, width = windows.shape
    moves = np.asarray(translations)
    if moves.ndim != 2 or moves.shape[1] != 2 or moves.dtype.kind not in "iu":
        raise ValueError("translations must be K x 2 whole numbers: dx and dy")
    if ((moves >= (width, height)) | (moves <= (-width, -height))).any():
        raise ValueError(f"a translation leaves no overlap in a window {height} high and {width} wide")
    moves = moves.astype(np.int32, order="C")
    moves[moves[:, 1] * width + moves[:, 0] < 0] *= -1  # a translation and its negative pair the same pixels
    stride = -(-(width + int(abs(moves[:, 0]).max(initial=0))) // 16) * 16
    padded, table = np.zeros((height + 1, stride), np.int16), np.zeros((height + 1, width + 1), np.int64)
    out = np.empty((count, len(moves)), np.float32)
    core.texture_correlations(windows, moves, padded, table, out)
    return out
