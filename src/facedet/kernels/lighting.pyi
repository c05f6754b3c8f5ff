from typing import Any

import numpy as np
from numpy.typing import NDArray

def light_windows(
    level: NDArray[np.uint8], positions: NDArray[np.int32], tables: tuple[Any, ...], out: NDArray[np.float32]
) -> None: ...
