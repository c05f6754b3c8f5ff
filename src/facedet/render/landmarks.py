"""Give landmarks to faces that came as bare boxes, so that they can be aligned."""

import numpy as np

from .._support.angles import wrapped
from ..api import detect
from ..boxes import areas, best_overlaps, centres
from ..faces import Faces, Floats
from ..pictures.arrays import Picture

THRESHOLD = 0.2
"""A given box is known to hold a face, so a detection with this low a score may lend it landmarks."""
SAME_FACE = 0.3
"""The IoU above which a detection is of a given box's face. Detectors differ in the shape of their boxes."""
SAME_ROLL = 45
"""Where a face comes with a roll, the detection's must be within this many degrees of it."""
USUAL_LANDMARKS = np.array([-0.19 - 0.14j, 0.19 - 0.14j, 0.07j, -0.155 + 0.295j, 0.155 + 0.295j])
"""Where an upright frontal face has them, as x + iy from the centre of its box, in box sizes."""


def with_landmarks(picture: Picture, faces: Faces, threads: int | None) -> Faces:
    """`faces` with their own landmarks and rolls, or else the default detector's, or else the usual ones."""
    if faces.landmarks is not None:
        return faces
    landmarks, rolls = usual_landmarks(faces), faces.rolls.copy()
    found = detect(picture, threshold=THRESHOLD, any_angle=True, threads=threads) if len(faces) else faces
    if len(found) and found.landmarks is not None:
        nearest, ious = best_overlaps(faces.boxes, found.boxes)
        roll_gaps = np.abs(wrapped(found.rolls[nearest] - rolls))
        matched = (ious > SAME_FACE) & ((rolls == 0) | (roll_gaps < SAME_ROLL))
        landmarks[matched] = found.landmarks[nearest[matched]]
        rolls[matched] = found.rolls[nearest[matched]]
    return Faces(faces.size, faces.boxes, faces.scores, landmarks, rolls)


def usual_landmarks(faces: Faces) -> Floats:
    """Where frontal faces with these boxes and rolls would have their landmarks."""
    scales_and_turns = np.sqrt(areas(faces.boxes)) * np.exp(-1j * np.radians(faces.rolls))
    offsets = scales_and_turns[:, None] * USUAL_LANDMARKS
    return centres(faces.boxes)[:, None] + np.stack([offsets.real, offsets.imag], axis=-1, dtype=np.float32)
