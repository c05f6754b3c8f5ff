import numpy as np
from numpy.typing import NDArray

def cluster_distances(
    points: NDArray[np.float32],
    origin: NDArray[np.float32],
    axes: NDArray[np.int16],
    terms: NDArray[np.float32],
    scratch: NDArray[np.int16],
    out: NDArray[np.float32],
) -> None:
    """Two squared distances from each of N points to each of M clusters, into `out` (N x 2 x M).

    `axes` is M x K x D: orthogonal rows of length 32767 or 0, K a multiple of 4, D even and padded with
    zeros. `terms` is M x K x 3: the centroid's coordinate on the axis, measured from `origin`, and the weight
    of the squared gap along it in each distance. The second distance also takes all that the axes miss of
    `point - origin`. `scratch` is 17 x D zeros.
    """
