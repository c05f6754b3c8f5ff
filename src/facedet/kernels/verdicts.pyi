import numpy as np
from numpy.typing import NDArray

from ..faces import Floats

def aim_views(boxes: Floats, scale: float, margin: float, tilted: float, views: Floats) -> None: ...
def read_verdicts(
    outputs: NDArray[np.int32],
    views: Floats,
    unit: float,
    boxes: Floats,
    scan_logits: Floats,
    arbiter: Floats,
    evidence: Floats,
    verdicts: Floats,
) -> None: ...
def finish_faces(verdicts: Floats, width: float, height: float, threshold: float) -> int: ...
