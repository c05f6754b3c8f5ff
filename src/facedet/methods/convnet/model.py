"""The two networks, arbitrated into faces."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...detector import Model, Search
from ...faces import Faces, Floats
from ...images import Picture, read_picture
from ...modelfile import ModelFile
from .check import check
from .layers import CHECK_CELLS
from .network import Network
from .octaves import Octaves, build_octaves
from .scan import propose, suppress

OVERLAP, INSIDE = 0.35, 0.8
"""A face is dropped if it overlaps a better one by this much, or has this share of itself inside one."""

ACROSS = np.array([[-1, 1], [1, 1], [0, 0], [-1, -1], [1, -1]], np.float32)
"""Each landmark's part in the face's left-to-right and chin-to-brow directions."""


def evidence(proposals: Floats, checked: Floats) -> Floats:
    """What the arbiter weighs: a constant, both networks' logits, how small the face is, and one product."""
    terms = np.ones((5, len(checked)), np.float32)
    terms[1], terms[2] = checked[:, 4], proposals[:, 4]
    terms[3] = np.log2((checked[:, 2] * checked[:, 3]).clip(8**2, 64**2)) / 2 - 6
    terms[4] = terms[1] * terms[3]
    return terms.T


@dataclass(frozen=True, eq=False)
class ConvNet(Model):
    """A cheap network scans every octave, and a second checks each box that it proposes.

    Attributes:
        floors: The logits from which the scan proposes a box: for its fine head, then for its coarse
            head on octaves 0, 1 and the rest. Coarse octaves are small, so they can afford low floors.
        arbiter: Logistic weights on `evidence`, fitted so that a score is the chance of being right.
    """

    kind = "convnet"

    scanner: Network = field(repr=False)
    checker: Network = field(repr=False)
    floors: NDArray[np.float64]
    arbiter: Floats = field(repr=False)
    threshold: float
    record: dict[str, Any] = field(repr=False)

    def __post_init__(self) -> None:
        strides = self.scanner.strides
        if [strides[head] for head in self.scanner.heads] != [4, 2] or any(4 % stride for stride in strides):
            raise ValueError(
                "the scanning network needs heads at strides of 16 and 8 pixels, and none coarser"
            )
        strides = self.checker.strides
        if strides[-1] != CHECK_CELLS or any(CHECK_CELLS % stride for stride in strides):
            raise ValueError("the checking network must reduce a view to one output")
        if not 0 <= self.threshold <= 1 or np.abs(self.arbiter).max() > 1000:
            raise ValueError("the threshold or the arbiter's weights are out of range")

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            **self.scanner.arrays("scan"),
            **self.checker.arrays("check"),
            "arbiter": self.arbiter,
            "floors": self.floors,
            "threshold": np.array(self.threshold, np.float64),
        }

    @classmethod
    def from_file(cls, file: ModelFile) -> Self:
        return cls(
            Network.from_file(file, "scan"),
            Network.from_file(file, "check"),
            file.array("floors", np.float64, 4),
            file.array("arbiter", np.float32, 5),
            float(file.array("threshold", np.float64)),
            file.record,
        )

    def candidates(self, octaves: Octaves, search: Search) -> Floats:
        """The checked proposals (see `check`), with the arbiter's logits."""
        proposals = propose(
            self.scanner, octaves, self.floors, search.min_size, search.max_size, search.threads
        )
        checked = check(self.checker, octaves, proposals, search.threads)
        checked[:, 4] = (evidence(proposals, checked) * self.arbiter).sum(1)
        return checked

    def find(self, picture: Picture, search: Search) -> Faces:
        found = self.candidates(build_octaves(picture, search.threads), search)
        size = picture.shape[1], picture.shape[0]
        if search.any_angle:
            for _ in range(3):
                found, picture = _turned(found, picture.shape[1]), np.rot90(picture)
                octaves = build_octaves(read_picture(picture), search.threads)
                found = np.vstack([found, self.candidates(octaves, search)])
            found = _turned(found, picture.shape[1])  # the fourth turn is upright again
        return as_faces(found, size, search.threshold)


def _turned(found: Floats, width: int) -> Floats:
    """The same rows after their picture is turned a quarter counter-clockwise."""
    turned = found[:, [1, 0, 3, 2, 4, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13]]
    downs = [1, 6, 8, 10, 12, 14]
    turned[:, downs] = width - turned[:, downs]
    return np.ascontiguousarray(turned)


def as_faces(found: Floats, size: tuple[int, int], threshold: float) -> Faces:
    """One face for each group of overlapping candidates that reaches the threshold, clipped to the picture."""
    found[:, 4] = 0.5 + 0.5 * np.tanh(found[:, 4].clip(-14, 14) / 2)
    found = found[found[:, 4] >= threshold]
    found = found[suppress(found, OVERLAP, INSIDE)[0]]
    half = found[:, 2:4] / 2
    corner = np.maximum(found[:, :2] - half, 0)
    sides = np.minimum(found[:, :2] + half, size, dtype=np.float32) - corner
    points = found[:, 5:].reshape(-1, 5, 2)
    axes = ACROSS.T @ points
    rolls = np.degrees(np.arctan2(-axes[:, 0, 1] - axes[:, 1, 0], axes[:, 0, 0] - axes[:, 1, 1]))
    faces = Faces(size, np.concatenate([corner, sides], 1), found[:, 4], points, rolls)
    return faces if not len(faces) or sides.min() > 0 else faces[sides.min(1) > 0]
