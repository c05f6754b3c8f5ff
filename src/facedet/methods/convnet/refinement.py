"""The refinement stages: each scores a crop of a detection, improves its box and places the landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..._support.angles import wrapped
from ...detector.modelfile import ModelFile
from ...faces import Floats
from ...isa import core
from .columns import (
    CROP_ACROSS,
    HEAD_LOGIT,
    HEAD_OFFSET_X,
    HEAD_POINTS,
    LOG_SIZE,
    LOGIT,
    MIRRORED_POINTS,
    ROLL,
)
from .network import HEAD_UNIT, Network
from .octaves import CELL, CELL_BYTES, Octaves

TILTED = 20.0
"""Degrees. The crop of a detection with more roll than this is turned upright."""
LOWEST_TILTED_LOGIT = -2.5
"""A tilted detection from this logit up goes on to the next stage, whatever its uncertainty band."""
BAND_RISE = 0.7
"""Logits. A band starts this much higher for each halving of a face under 64 pixels, which shows less."""
LARGEST_SETTING = 1000
"""No logit, weight or margin in a model file is further from zero."""


class CropSize(NamedTuple):
    """A crop spans `scale` face sizes plus `margin` pixels: a tiny face is known by its surroundings."""

    scale: float
    margin: float


class Band(NamedTuple):
    """An uncertainty band: the logits between which a detection is worth another stage."""

    low: float
    high: float


EVERY_LOGIT = Band(-LARGEST_SETTING, LARGEST_SETTING)
NEVER = float(LARGEST_SETTING)
"""A logit that no network reaches."""


def _unmirrored(heads: NDArray[np.int32]) -> NDArray[np.int32]:
    """The outputs for some crops, from those for their mirror images."""
    result = heads.copy()
    result[..., HEAD_OFFSET_X] *= -1
    points = heads[..., HEAD_POINTS].reshape(-1, 5, 2)[:, MIRRORED_POINTS] * [-1, 1]
    result[..., HEAD_POINTS] = points.reshape(-1, 1, 1, 10)
    return result


def _way_back(detections: Floats, previous: Floats) -> Floats:
    """What to add to detections to give them the previous boxes, landmarks and rolls."""
    changes = previous - detections
    changes[:, ROLL], changes[:, LOGIT] = wrapped(changes[:, ROLL]), 0
    return changes


@dataclass(frozen=True, eq=False)
class Stage:
    """One refinement stage.

    Attributes:
        network: Reduces a crop to one output.
        crop_size: How far its crops reach.
        calibration: Logistic weights on the evidence (see kernels/columns.pxi), fitted so that a score is
            the chance of a face.
        band: Which detections of the stage before come to this one. The first stage takes every proposal.
        mirrored_from: From this logit of its own, the network also sees the crop's mirror image, and its two
            outputs are averaged.
        moves_askew_boxes: Whether a crop that is turned by other than quarter turns gives a new box. If not,
            it gives a score and landmarks alone.
        own_share: Its weight in an average of its box, landmarks and roll with those of the stage before.
    """

    network: Network
    crop_size: CropSize
    calibration: Floats
    band: Band = EVERY_LOGIT
    mirrored_from: float = NEVER
    moves_askew_boxes: bool = True
    own_share: float = 1.0

    def __post_init__(self) -> None:
        if self.network.strides[-1] != self.network.period:
            raise ValueError("a refinement network must reduce a crop to one output")
        if not (0 < self.crop_size.scale <= 100 and 0 <= self.crop_size.margin <= LARGEST_SETTING):
            raise ValueError(f"a refinement stage's {self.crop_size} is out of range")
        if np.abs([*self.calibration, *self.band, self.mirrored_from]).max() > LARGEST_SETTING:
            raise ValueError("a refinement stage's calibration or one of its bounds is out of range")
        if not 0 <= self.own_share <= 1:
            raise ValueError(f"a refinement stage's own share is from 0 to 1, not {self.own_share}")

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        """The stage's part of a model file."""
        return {
            **self.network.arrays(name),
            f"{name}.crop_size": np.array(self.crop_size, np.float64),
            f"{name}.calibration": self.calibration,
            f"{name}.band": np.array(self.band, np.float64),
            f"{name}.mirrored_from": np.array(self.mirrored_from, np.float64),
            f"{name}.moves_askew_boxes": np.array(self.moves_askew_boxes, np.int32),
            f"{name}.own_share": np.array(self.own_share, np.float64),
        }

    @classmethod
    def from_file(cls, file: ModelFile, name: str) -> Self:
        """The stage that `arrays` saved under this name."""
        return cls(
            Network.from_file(file, name),
            CropSize(*file.array(f"{name}.crop_size", np.float64, 2).tolist()),
            file.array(f"{name}.calibration", np.float32, core.EVIDENCE_COLUMNS),
            Band(*file.array(f"{name}.band", np.float64, 2).tolist()),
            float(file.array(f"{name}.mirrored_from", np.float64)),
            bool(file.array(f"{name}.moves_askew_boxes", np.int32)),
            float(file.array(f"{name}.own_share", np.float64)),
        )

    def admits(self, detections: Floats, evidence: Floats) -> NDArray[np.intp]:
        """The positions of the detections, from the stage before, that this stage looks at."""
        logits = detections[:, LOGIT]
        tilted = (np.abs(detections[:, ROLL]) > TILTED) & (logits > LOWEST_TILTED_LOGIT)
        uncertain = (logits > self.band.low - BAND_RISE * evidence[:, LOG_SIZE]) & (logits < self.band.high)
        return (tilted | uncertain).nonzero()[0]

    def run(self, octaves: Octaves, previous: Floats, proposal_logits: Floats) -> tuple[Floats, Floats]:
        """A new detection for each previous one or proposal, and the evidence that its logit weighs."""
        count, side = len(previous), self.network.period
        pixels = CELL * side
        crops = np.empty((count, core.CROP_COLUMNS), np.float32)
        core.aim_crops(previous, self.crop_size.scale / pixels, self.crop_size.margin / pixels, TILTED, crops)
        heads = self._heads(octaves, crops)
        if self.mirrored_from < NEVER:
            again = (heads[:, 0, 0, HEAD_LOGIT] * HEAD_UNIT >= self.mirrored_from).nonzero()[0]
            mirrored = crops[again]
            mirrored[:, CROP_ACROSS] *= -1
            heads[again] = heads[again] // 2 + _unmirrored(self._heads(octaves, mirrored)) // 2
        detections = np.empty((count, core.DETECTION_COLUMNS), np.float32)
        evidence = np.empty((count, core.EVIDENCE_COLUMNS), np.float32)
        core.read_detections(
            heads,
            crops,
            side,
            previous,
            proposal_logits,
            self.calibration,
            self.moves_askew_boxes,
            evidence,
            detections,
        )
        if self.own_share < 1:
            detections += (1 - self.own_share) * _way_back(detections, previous)
            detections[:, ROLL] = wrapped(detections[:, ROLL])
        return detections, evidence

    def _heads(self, octaves: Octaves, crops: Floats) -> NDArray[np.int32]:
        side = self.network.period
        cells = np.empty((len(crops), side, side, CELL_BYTES), np.uint8)
        core.sample_cells(octaves.pixels, octaves.levels[None], crops, cells)
        core.normalise_cells(cells)
        return self.network(cells)


class Refined(NamedTuple):
    """What the cascade makes of some proposals, a row for each."""

    detections: Floats
    evidence: Floats
    reached_last: NDArray[np.intp]
    """The positions of those that the last stage looked at."""


def refine(stages: Sequence[Stage], octaves: Octaves, proposals: Floats) -> Refined:
    """Run the cascade: the first stage on every proposal, and each later one on what it admits."""
    proposal_logits = proposals[:, LOGIT]
    detections, evidence = stages[0].run(octaves, proposals, proposal_logits)
    admitted = np.arange(len(proposals))
    for stage in stages[1:]:
        admitted = stage.admits(detections, evidence)
        if len(admitted):
            previous = detections.take(admitted, axis=0)
            detections[admitted], evidence[admitted] = stage.run(octaves, previous, proposal_logits[admitted])
    return Refined(detections, evidence, admitted)
