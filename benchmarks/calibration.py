"""How often a detection with each score is right, on WIDER and FDDB."""

import numpy as np

from facedet.evaluation import Table, detect_all, read_fddb, read_wider, score_fddb, score_wider
from photos import shared_folder

BANDS = (0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.85, 0.95), (0.95, np.inf)


def share_right(curve, low, high):
    found, false = np.subtract(curve.at_threshold(low), curve.at_threshold(high))
    return f"{found / max(found + false, 1):.2f} of {found + false}"


if __name__ == "__main__":
    wider, fddb = (
        read_wider(shared_folder() / "testsets/wider-val"),
        read_fddb(shared_folder() / "testsets/fddb"),
    )
    curves = (
        score_wider(wider, detect_all(wider, "convnet"))["hard"],
        score_fddb(fddb, detect_all(fddb, "convnet")),
    )
    rows = [[f"{low} to {min(high, 1)}", *(share_right(c, low, high) for c in curves)] for low, high in BANDS]
    print(Table("Share of detections that are right", ["Score", "WIDER hard", "FDDB"], rows))
