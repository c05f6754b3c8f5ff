import numpy as np
from numpy.typing import NDArray

def rank_levels(ranks: NDArray[np.float32], out: NDArray[np.uint8]) -> None:
    """Mid-ranks between -1 and 1 as levels from 0 to 31."""

def cell_means(windows: NDArray[np.uint8], columns: NDArray[np.int32], out: NDArray[np.float32]) -> None:
    """The mean of each cell of N x H x W windows, into `out` (N x rows x columns). `columns` is W of scratch."""

def region_histograms(windows: NDArray[np.uint8], out: NDArray[np.float32]) -> None:
    """Each region's share of levels 0-3, 4-7, ... 28-31, into `out` (N x rows x columns x 8).

    A region is at most 255 pixels wide.
    """

def texture_correlations(
    windows: NDArray[np.uint8],
    translations: NDArray[np.int32],
    padded: NDArray[np.int16],
    table: NDArray[np.int64],
    out: NDArray[np.float32],
) -> None:
    """The correlation of each window with itself at K translations, into `out` (N x K).

    A translation is (dx, dy), shorter than the window, with dy > 0, or dy = 0 and dx >= 0. `padded` is
    (H + 1) x (W + the largest |dx|) zeros, or wider, and `table` is (H + 1) x (W + 1) zeros. A window holds at
    most 32,768 pixels.
    """
