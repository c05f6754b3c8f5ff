"""Brighten dark pictures before they are searched."""

from dataclasses import dataclass
from math import log

import numpy as np

from .arrays import Picture, from_array
from .boxes import overlaps
from .detector import Detector, Search
from .faces import Faces

DARK, WELL_LIT = 48, 96
"""A picture whose mean level is under the first is brought towards the second."""
STRONGEST_GAMMA = 0.35
SHADOW_WHITE, SHADOW_GAMMA = 64, 0.6
"""The curve that recovered most faces in held-out corpus photos darkened 8 and 25 times."""
SAME_FACE = 0.4


def _curved(picture: Picture, white: float, gamma: float) -> Picture:
    table = (255 * np.minimum(np.arange(256) / white, 1) ** gamma).round().astype(np.uint8)
    levels = from_array(picture).tobytes().translate(table.tobytes())  # several times as fast as indexing
    return np.frombuffer(levels, np.uint8).reshape(picture.shape)


def brightness(picture: Picture) -> float:
    """The mean level of a grid of samples."""
    return float(picture[:: len(picture) // 32 + 1, :: picture.shape[1] // 32 + 1].mean())


def exposed(picture: Picture) -> Picture:
    """The picture, brightened if it is dark. No level is clipped, so a lit face on a dark stage survives."""
    mean = brightness(picture)
    if not 0 < mean < DARK:
        return picture
    white = max(int(picture.max()), DARK)
    return _curved(picture, white, min(max(log(WELL_LIT / 255) / log(mean / white), STRONGEST_GAMMA), 1))


@dataclass(frozen=True)
class AlsoInShadows(Detector):
    """Searches a picture as it is, and again with its shadows stretched over the whole range."""

    detector: Detector
    threshold: float

    def find(self, picture: Picture, search: Search) -> Faces:
        plain = self.detector.find(picture, search)
        search = search._replace(any_angle=search.any_angle and brightness(picture) < DARK)
        shadows = self.detector.find(_curved(picture, SHADOW_WHITE, SHADOW_GAMMA), search)
        shadows = shadows[shadows.scores >= search.threshold]
        known = plain.boxes[plain.scores >= search.threshold]
        both = plain, shadows[overlaps(shadows.boxes, known).max(axis=1, initial=0) <= SAME_FACE]
        points = [faces.landmarks for faces in both if faces.landmarks is not None]
        faces = Faces(
            plain.size,
            np.concatenate([faces.boxes for faces in both]),
            np.concatenate([faces.scores for faces in both]),
            np.concatenate(points) if points else None,
            np.concatenate([faces.rolls for faces in both]),
        )
        return faces[np.argsort(-faces.scores, kind="stable")]
