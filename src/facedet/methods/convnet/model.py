"""The two networks, arbitrated into faces."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...detector import Model, Search
from ...faces import Faces, Floats
from ...images import Picture, read_picture
from ...isa import core
from ...modelfile import ModelFile
from .check import check
from .exposure import brightened
from .layers import CHECK_CELLS
from .network import Network
from .octaves import Octaves, build_octaves
from .scan import propose, suppress

OVERLAP, INSIDE = 0.35, 0.8
"""A face is dropped if it overlaps a better one by this much, or has this share of itself inside one."""

TILTED, HOPEFUL = 20.0, -2.5
"""A candidate with this much roll, and at least this logit, is looked at again, turned upright."""
TURNED_COST = 1.4
"""What a logit loses in a turned picture: most faces are upright, and each turn brings its own false ones."""


@dataclass(frozen=True, eq=False)
class ConvNet(Model):
    """A cheap network scans every octave, and a second checks each box that it proposes.

    Attributes:
        floors: The logits from which the scan proposes a box: for its fine head, then for its coarse
            head on octaves 0, 1 and the rest. Coarse octaves are small, so they can afford low floors.
        arbiter: Logistic weights on both networks' logits and the face's size (see
            `kernels/verdicts.pxi`), fitted so that a score is the chance of being right.
    """

    kind = "convnet"

    scanner: Network = field(repr=False)
    checker: Network = field(repr=False)
    floors: NDArray[np.float64]
    arbiter: Floats = field(repr=False)
    threshold: float
    record: dict[str, Any] = field(repr=False)

    def __post_init__(self) -> None:
        if [self.scanner.strides[head] for head in self.scanner.heads] != [4, 2] or self.scanner.period != 4:
            raise ValueError(
                "the scanning network needs heads at strides of 16 and 8 pixels, and none coarser"
            )
        if not self.checker.strides[-1] == self.checker.period == CHECK_CELLS:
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

    def candidates(self, octaves: Octaves, search: Search) -> tuple[Floats, Floats]:
        """The verdict on each proposal, and its evidence: see `check`."""
        threads = search.threads
        proposals = propose(self.scanner, octaves, self.floors, search.min_size, search.max_size, threads)
        look = partial(check, self.checker, self.arbiter, octaves)
        verdicts, evidence = look(proposals, proposals[:, 4], False, threads)
        (tilted,) = ((np.abs(verdicts[:, 5]) > TILTED) & (verdicts[:, 4] > HOPEFUL)).nonzero()
        if len(tilted):  # its box stays: the second one is not parallel to the picture's sides
            again, evidence[tilted] = look(verdicts[tilted], proposals[tilted, 4], True, threads)
            verdicts[tilted, 4:] = again[:, 4:]
        return verdicts, evidence

    def find(self, picture: Picture, search: Search) -> Faces:
        found = self.candidates(brightened(build_octaves(picture, search.threads)), search)[0]
        size = picture.shape[1], picture.shape[0]
        if search.any_angle:
            for _ in range(3):
                found, picture = _turned(found, picture.shape[1]), np.rot90(picture)
                octaves = brightened(build_octaves(read_picture(picture), search.threads))
                more = self.candidates(octaves, search)[0]
                more[:, 4] -= TURNED_COST
                found = np.vstack([found, more])
            found = _turned(found, picture.shape[1])  # the fourth turn is upright again
        return as_faces(found, size, search.threshold)


def _turned(found: Floats, width: int) -> Floats:
    """The same rows after their picture is turned a quarter counter-clockwise."""
    turned = found.take([1, 0, 3, 2, 4, 5, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14], axis=1)
    downs = [1, 7, 9, 11, 13, 15]
    turned[:, downs] = width - turned[:, downs]
    turned[:, 5] = (turned[:, 5] + 270) % 360 - 180
    return turned


def as_faces(verdicts: Floats, size: tuple[int, int], threshold: float) -> Faces:
    """One face for each group of overlapping verdicts that reaches the threshold."""
    rows = verdicts.take(suppress(verdicts, OVERLAP, INSIDE)[0], axis=0)
    rows = rows[: core.finish_faces(rows, *size, threshold)]
    return Faces(size, rows[:, :4], rows[:, 4], rows[:, 6:], rows[:, 5])
