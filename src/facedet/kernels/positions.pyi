import numpy as np
from numpy.typing import NDArray

def positions_within(positions: NDArray[np.int32], last_x: int, last_y: int) -> bool: ...
def positions_beside(
    centres: NDArray[np.int32], visited: NDArray[np.uint8], out: NDArray[np.int32]
) -> int: ...
