from typing import Any

import numpy as np
from numpy.typing import NDArray

def retina_windows(
    level: NDArray[np.uint8],
    positions: NDArray[np.int32],
    tables: tuple[Any, ...],
    starts: NDArray[np.int32],
    pairs: NDArray[np.int32],
    weights: NDArray[np.int16],
    units: NDArray[np.float32],
    owners: NDArray[np.int32],
    biases: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None: ...
