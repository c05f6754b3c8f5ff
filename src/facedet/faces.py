"""What a detector returns."""

from collections.abc import Iterator, Sequence
from math import ceil, floor
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float32]


class Face:
    """One face.

    Attributes:
        box: x, y, width and height as ints, clipped to the picture.
        score: From 0 to 1.
        landmarks: 5 x 2 points (eyes, nose, mouth corners; the viewer's left first), or None.
        roll: Tilt in degrees, counter-clockwise as seen.
    """

    __slots__ = ("box", "landmarks", "roll", "score")

    def __init__(
        self, box: tuple[int, int, int, int], score: float, landmarks: Floats | None = None, roll: float = 0.0
    ) -> None:
        self.box = box
        self.score = score
        self.landmarks = landmarks
        self.roll = roll

    def as_dict(self) -> dict[str, Any]:
        """The face in plain types, rounded, ready for JSON."""
        points = None if self.landmarks is None else self.landmarks.astype(float).round(1).tolist()
        score, roll = round(self.score, 4), round(self.roll, 1)
        return {"box": list(self.box), "score": score, "landmarks": points, "roll": roll}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Face) and self.as_dict() == other.as_dict()

    def __hash__(self) -> int:
        return hash(self.box)

    def __repr__(self) -> str:
        return f"Face(box={self.box}, score={self.score:.3f}, roll={self.roll:.0f})"


class Faces(Sequence[Face]):
    """The faces of one picture, best first. `np.asarray(faces)` is N x 5: x, y, width, height, score.

    Attributes:
        size: The upright picture's width and height.
        boxes: N x 4 sub-pixel x, y, width and height. They may pass the picture's edge.
        scores: N scores.
        landmarks: N x 5 x 2 points, or None where the method gives none.
        rolls: N tilts in degrees.
    """

    __slots__ = ("boxes", "landmarks", "rolls", "scores", "size")

    def __init__(
        self,
        size: tuple[int, int],
        boxes: ArrayLike = (),
        scores: ArrayLike = (),
        landmarks: ArrayLike | None = None,
        rolls: ArrayLike | None = None,
    ) -> None:
        self.size = size
        self.boxes: Floats = np.asarray(boxes, np.float32).reshape(-1, 4)
        self.scores: Floats = np.asarray(scores, np.float32)
        self.landmarks = None if landmarks is None else np.asarray(landmarks, np.float32).reshape(-1, 5, 2)
        self.rolls: Floats = np.zeros_like(self.scores) if rolls is None else np.asarray(rolls, np.float32)

    def __len__(self) -> int:
        return len(self.scores)

    @overload
    def __getitem__(self, index: int) -> Face: ...
    @overload
    def __getitem__(self, index: slice | NDArray[Any]) -> "Faces": ...
    def __getitem__(self, index: int | slice | NDArray[Any]) -> "Face | Faces":
        """One face by position, or several by a slice, a mask or an array of positions."""
        landmarks = None if self.landmarks is None else self.landmarks[index]
        if not isinstance(index, int | np.integer):
            return Faces(self.size, self.boxes[index], self.scores[index], landmarks, self.rolls[index])
        x, y, width, height = self.boxes[index].tolist()
        left, right = _pixel_span(x, width, self.size[0])
        top, bottom = _pixel_span(y, height, self.size[1])
        box = (left, top, right - left, bottom - top)
        return Face(box, float(self.scores[index]), landmarks, float(self.rolls[index]))

    def __iter__(self) -> Iterator[Face]:
        return (self[index] for index in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.column_stack([self.boxes, self.scores]).astype(dtype or np.float32, copy=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Faces) and self.size == other.size and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Faces({list(self)})"


def _pixel_span(start: float, length: float, limit: int) -> tuple[int, int]:
    """The nearest run of whole pixels inside 0..limit, at least one long."""
    first = min(max(floor(start + 0.5), 0), limit - 1)
    return first, max(min(ceil(start + length - 0.5), limit), first + 1)
